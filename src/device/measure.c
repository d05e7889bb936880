#include "device/measure.h"

#include "base/machine.h"
#include "device/keep.h"
#include "device/staging.h"
#include "device/stopwatch.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>
#define HASH_NONFATAL_OOM 1
#include <uthash.h>

__attribute__((weak)) const bool device_is_measurable = true;

static Record *record; /* NULL in a forked child */
static void (*profile_ignore)(bool);

/* Calls of our own lie between these two, where neither a capture nor the CPU's profile sees them. */
typedef struct {
    CUstreamCaptureMode capture_mode;
    int error_number;
} Aside;

static Aside step_aside(void) {
    if (profile_ignore) profile_ignore(true);
    return (Aside){.error_number = errno, .capture_mode = capture_relax()};
}

static void step_back(Aside aside) {
    capture_restore(aside.capture_mode);
    if (profile_ignore) profile_ignore(false);
    errno = aside.error_number;
}

/* Calls that take their time on the host. */

static Step *add_host_step(StepKind kind, double start_us, uint64_t bytes) {
    Step step = {.kind = kind, .start_us = start_us, .time_us = stopwatch_now() - start_us, .bytes = bytes};
    return record ? record_add(record, step) : NULL;
}

/* The time since the step ended was spent on measuring. */
static void count_as_overhead(Step *step) {
    if (step) step->host_us = (float)(stopwatch_now() - step->start_us - step->time_us);
}

static void collect(void) {
    if (!record) return;
    Aside aside = step_aside();
    stopwatch_collect();
    step_back(aside);
}

static CUresult finish_host_call(StepKind kind, double start_us, uint64_t bytes, CUresult result) {
    Step *step = add_host_step(kind, start_us, bytes);
    if (kind != STEP_WAIT || !step) return result;
    collect();
    count_as_overhead(step);
    return result;
}

/* A reset waits for the context's work anyway, and then takes the events with it. */
static void before_reset(void) {
    if (!record) return;
    Aside aside = step_aside();
    if (!device_native.cuCtxSynchronize()) stopwatch_collect();
    step_back(aside);
}

/* Work in a stream. */

typedef struct {
    Stopwatch *watch; /* NULL if the work is not measured */
    Step step;
} Work;

static Work begin_work(StepKind kind, CUstream stream, uint64_t bytes, uint32_t subject) {
    Work work = {.step = {.kind = kind, .bytes = bytes, .subject = subject, .is_pending = true}};
    if (!record) return work;
    Aside aside = step_aside();
    unsigned long long id = 0;
    CUdevice device = 0;
    if (stream_is_running(stream) && !device_native.cuCtxGetDevice(&device) &&
        (stream == CU_STREAM_LEGACY || !device_native.cuStreamGetId(stream, &id)))
        work.watch = stopwatch_start(stream, step_kinds[kind].part == PART_KERNELS);
    work.step.stream = (uint32_t)id;
    work.step.device = (uint8_t)device;
    step_back(aside);
    return work;
}

static Step *end_work(const Work *work, CUresult result) {
    if (!work->watch) return NULL;
    Aside aside = step_aside();
    Step *step = result ? NULL : record_add(record, work->step);
    stopwatch_stop(work->watch, step);
    step_back(aside);
    return step;
}

static bool is_on_host(Place place) { return place == PLACE_PAGEABLE || place == PLACE_PINNED; }

static CUresult measure_copy(const Copy *copy) {
    CopyEnd target, source;
    if (!record || !copy_find_ends(copy, &target, &source)) return staging_copy(copy, &(bool){false});
    bool to_host = is_on_host(target.place), from_host = is_on_host(source.place), was_staged = false;
    StepKind kind = to_host ? from_host ? STEP_HOST_WORK : STEP_COPY_OUT : from_host ? STEP_COPY_IN : STEP_COPY_DEVICE;
    Aside aside = step_aside();
    uint32_t site = kind == STEP_COPY_OUT ? record_site(record) : 0;
    step_back(aside);
    Work work = begin_work(kind, copy->stream, volume_of(copy_extent(copy)), site);
    CUresult result = staging_copy(copy, &was_staged);
    if (target.place == PLACE_PAGEABLE || source.place == PLACE_PAGEABLE) work.step.flags |= STEP_PAGEABLE;
    if (was_staged) work.step.flags |= STEP_STAGED;
    Step *step = end_work(&work, result);
    if (step && kind == STEP_COPY_IN) keep_sample(copy, &source, step);
    if (!step || kind != STEP_COPY_OUT) return result;
    aside = step_aside();
    keep_copy(copy, &target, step);
    stopwatch_collect();
    step_back(aside);
    return result;
}

/* Launches of one kernel with one shape share a note. */
typedef struct {
    uint64_t key;
    uint32_t id;
    UT_hash_handle hh;
} Note;

typedef struct {
    uint32_t grid[3], block[3];
} Shape;

static uint32_t find_note(const char *name, Shape shape, bool *is_new) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static Note *notes;
    uint64_t key = XXH3_64bits_withSeed(name, strlen(name), XXH3_64bits(&shape, sizeof shape));
    Note *note = NULL;
    pthread_mutex_lock(&lock);
    HASH_FIND(hh, notes, &key, sizeof key, note);
    *is_new = !note;
    if (!note && (note = malloc(sizeof *note))) {
        *note = (Note){.key = key, .id = HASH_COUNT(notes)};
        record_note_kernel(record, note->id, name, shape.grid, shape.block);
        HASH_ADD(hh, notes, key, sizeof key, note);
    }
    pthread_mutex_unlock(&lock);
    return note ? note->id : 0;
}

/* NVIDIA's driver loads a kernel at its first launch. Loading it beforehand keeps that out of the kernel's time. */
static Work begin_launch(CUfunction function, Shape shape, CUstream stream) {
    if (!record) return (Work){0};
    const char *name = NULL;
    bool is_new = false;
    Aside aside = step_aside();
    bool is_kernel = !device_native.cuKernelGetName(&name, (CUkernel)function);
    if (!is_kernel && device_native.cuFuncGetName(&name, function)) name = "kernel";
    uint32_t note = find_note(name, shape, &is_new);
    if (is_new && is_kernel && !device_is_cpu()) {
        double start_us = stopwatch_now();
        device_native.cuKernelGetFunction(&function, (CUkernel)function);
        add_host_step(STEP_LOAD, start_us, 0);
    }
    step_back(aside);
    return begin_work(STEP_KERNEL, stream, 0, note);
}

static Work begin_configured_launch(CUfunction function, const CUlaunchConfig *config, CUstream default_stream) {
    if (!config) return (Work){0};
    Shape shape = {{config->gridDimX, config->gridDimY, config->gridDimZ},
                   {config->blockDimX, config->blockDimY, config->blockDimZ}};
    return begin_launch(function, shape, config->hStream ?: default_stream);
}

static Work begin_graph(CUstream stream) {
    return record ? begin_work(STEP_LIBRARY, stream, 0, find_note("graph", (Shape){0}, &(bool){false})) : (Work){0};
}

/* The entry points. Each is defined twice, for the two meanings of stream 0. */

#define DEFINE_FOR_BOTH(DEFINE, ...)                                                                                   \
    DEFINE(legacy, device_native, CU_STREAM_LEGACY, __VA_ARGS__)                                                       \
    DEFINE(per_thread, device_native_per_thread, CU_STREAM_PER_THREAD, __VA_ARGS__)

#define DEFINE_HOST_CALL(table, native, zero, name, parameters, arguments, kind, bytes)                                \
    static CUresult table##_##name parameters {                                                                        \
        if (STEP_##kind == STEP_EXIT) before_reset();                                                                  \
        double start_us = stopwatch_now();                                                                             \
        return finish_host_call(STEP_##kind, start_us, bytes, native.name arguments);                                  \
    }

#define DEFINE_STREAM_CALL(table, native, zero, name, parameters, arguments, begin)                                    \
    static CUresult table##_##name parameters {                                                                        \
        CUstream default_stream = zero;                                                                                \
        Work work = begin;                                                                                             \
        CUresult result = native.name arguments;                                                                       \
        end_work(&work, result);                                                                                       \
        return result;                                                                                                 \
    }

#define HOST_CALL(...) DEFINE_FOR_BOTH(DEFINE_HOST_CALL, __VA_ARGS__)
#define STREAM_CALL(...) DEFINE_FOR_BOTH(DEFINE_STREAM_CALL, __VA_ARGS__)
#include "device/measured_calls.def"
#undef HOST_CALL
#undef STREAM_CALL

#define INSTALL(name) (device_driver.name = legacy_##name, device_driver_per_thread.name = per_thread_##name);

static void install(void) {
#define HOST_CALL(name, ...) INSTALL(name)
#define STREAM_CALL(name, ...) INSTALL(name)
#include "device/measured_calls.def"
#undef HOST_CALL
#undef STREAM_CALL
    copy_intercept(measure_copy, 0);
}

/* The command sees when the process is gone, and gives this step its length. */
static void note_exit(void) {
    if (!record) return;
    collect();
    record_add(record, (Step){.kind = STEP_EXIT, .start_us = stopwatch_now()});
}

static void stop(void) { record = NULL; }

void measure_start(uint64_t began) {
    const char *folder = getenv("LOCKSTEP_MEASURE");
    if (!folder || !*folder || !device_is_measurable || !(record = record_open(folder, true))) return;
    Step *start = add_host_step(STEP_START, (double)began / MICROSECOND, 0);
    keep_start(record);
    record_site(record); /* the first one loads the unwinder */
    count_as_overhead(start);
    profile_ignore = device_extension("lockstepProfileIgnore");
    pthread_atfork(NULL, NULL, stop);
    atexit(note_exit); /* after the driver's own, so it runs first */
    install();
}
