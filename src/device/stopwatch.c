#include "device/stopwatch.h"

#include "base/bits.h"
#include "base/machine.h"

#include <pthread.h>
#include <stdlib.h>
#include <utlist.h>

/* Fewer than these are left for the program's next wait to collect. */
enum { MANY_RUNNING = 512 };

/* A launch call that takes longer may have been waiting for its kernel, as with CUDA_LAUNCH_BLOCKING. */
enum { LONGEST_LAUNCH_US = 50 };

/* A context's events. They are used only while it is current, which proves that it has not been destroyed. */
typedef struct Clock {
    struct Clock *next;
    unsigned long long context;
    CUevent base;
    double base_us;
    Stopwatch *running, *spare;
    size_t running_count;
} Clock;

struct Stopwatch {
    Stopwatch *prev, *next;
    Clock *clock;
    CUstream stream;
    CUevent start, end;
    Step *step;
    double idle_since_us; /* 0 unless the stream had nothing to do while the launch was being made */
    double delay_us;      /* between the first event and the work */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Clock *clocks;

double stopwatch_now(void) { return (double)machine_nanoseconds() / MICROSECOND; }

/* An event in a stream of its own passes at once, which ties the device's time to the host's. */
static bool set_base(Clock *clock) {
    CUstream stream = NULL;
    if (device_native.cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING)) return false;
    CUresult result = device_native.cuEventCreate(&clock->base, CU_EVENT_DEFAULT);
    result = result ?: device_native.cuEventRecord(clock->base, stream);
    result = result ?: device_native.cuEventSynchronize(clock->base);
    clock->base_us = stopwatch_now();
    device_native.cuStreamDestroy(stream);
    return !result;
}

static Clock *current_clock(bool may_make) {
    unsigned long long context = 0;
    Clock *clock = NULL;
    if (device_native.cuCtxGetId(NULL, &context)) return NULL;
    LL_SEARCH_SCALAR(clocks, clock, context, context);
    if (clock || !may_make || !(clock = calloc(1, sizeof *clock))) return clock;
    clock->context = context;
    if (!set_base(clock)) return free(clock), NULL;
    LL_PREPEND(clocks, clock);
    return clock;
}

static Stopwatch *take_watch(Clock *clock) {
    Stopwatch *watch = clock->spare;
    if (watch) return clock->spare = watch->next, watch;
    watch = calloc(1, sizeof *watch);
    if (!watch) return NULL;
    watch->clock = clock;
    if (!device_native.cuEventCreate(&watch->start, CU_EVENT_DEFAULT) &&
        !device_native.cuEventCreate(&watch->end, CU_EVENT_DEFAULT))
        return watch;
    return free(watch), NULL;
}

/* False while the work is under way. Work that failed leaves its step pending for good. */
static bool try_collecting(Stopwatch *watch) {
    Clock *clock = watch->clock;
    float start_ms = 0, time_ms = 0;
    CUresult state = device_native.cuEventQuery(watch->end);
    if (state == CUDA_ERROR_NOT_READY) return false;
    if (!state && !device_native.cuEventElapsedTime(&start_ms, clock->base, watch->start) &&
        !device_native.cuEventElapsedTime(&time_ms, watch->start, watch->end)) {
        double delay_us = MAX(MIN(watch->delay_us, 1e3 * time_ms - 1), 0);
        watch->step->start_us = clock->base_us + 1e3 * start_ms + delay_us;
        watch->step->time_us = 1e3 * time_ms - delay_us;
        watch->step->is_pending = false;
    }
    DL_DELETE(clock->running, watch);
    clock->running_count--;
    LL_PREPEND(clock->spare, watch);
    return true;
}

Stopwatch *stopwatch_start(CUstream stream, bool is_launch) {
    pthread_mutex_lock(&lock);
    Clock *clock = current_clock(true);
    if (clock && clock->running_count >= MANY_RUNNING) try_collecting(clock->running);
    Stopwatch *watch = clock ? take_watch(clock) : NULL;
    pthread_mutex_unlock(&lock);
    if (!watch) return NULL;
    watch->stream = stream;
    bool is_idle = is_launch && !device_is_cpu() && !device_native.cuStreamQuery(stream);
    CUresult result = device_native.cuEventRecord(watch->start, stream);
    watch->idle_since_us = is_idle ? stopwatch_now() : 0;
    if (!result) return watch;
    stopwatch_stop(watch, NULL);
    return NULL;
}

void stopwatch_stop(Stopwatch *watch, Step *step) {
    Clock *clock = watch->clock;
    watch->delay_us = watch->idle_since_us ? MIN(stopwatch_now() - watch->idle_since_us, LONGEST_LAUNCH_US) : 0;
    bool runs = step && !device_native.cuEventRecord(watch->end, watch->stream);
    watch->step = step;
    pthread_mutex_lock(&lock);
    clock->running_count += runs;
    if (runs)
        DL_APPEND(clock->running, watch);
    else
        LL_PREPEND(clock->spare, watch);
    pthread_mutex_unlock(&lock);
}

/* A program that waits for each piece of work while far ahead in another stream must not cost a full pass each time. */
void stopwatch_collect(void) {
    enum { MOST_UNFINISHED = 16 };
    pthread_mutex_lock(&lock);
    Clock *clock = current_clock(false);
    unsigned unfinished = 0;
    for (Stopwatch *watch = clock ? clock->running : NULL, *next; watch && unfinished < MOST_UNFINISHED; watch = next) {
        next = watch->next;
        unfinished += !try_collecting(watch);
    }
    pthread_mutex_unlock(&lock);
}
