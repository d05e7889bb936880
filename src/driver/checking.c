#include "driver/checking.h"

#include "base/machine.h"

API_HEADERS_BEGIN
#include "driver/extension.h"
API_HEADERS_END

#include <unistd.h>

enum { NAP = 20 * MICROSECOND };

struct StreamOrder {
    CheckClock clock;
    unsigned slot;
    bool is_unknown;
    CheckWork *waiting;
};

struct ContextOrder {
    CheckClock all, blocking;
};

bool checking;

static CheckClock everything;
static void (*finish)(void);
static pid_t process;

/* Out of memory, streams share a record, and so seem ordered. */
static struct StreamOrder *order_of(Stream *stream) {
    static struct StreamOrder shared;
    static unsigned streams;
    if (!stream->order && (stream->order = calloc(1, sizeof *stream->order)))
        stream->order->slot = streams++ % CHECK_SLOTS;
    return stream->order ? stream->order : &shared;
}

static struct ContextOrder *context_order(Context *context) {
    static struct ContextOrder shared;
    if (!context->order) context->order = calloc(1, sizeof *context->order);
    return context->order ? context->order : &shared;
}

static void spread(Stream *stream) {
    const CheckClock *clock = &order_of(stream)->clock;
    check_join(&everything, clock);
    check_join(&context_order(stream->context)->all, clock);
    if (stream->kind == STREAM_BLOCKING) check_join(&context_order(stream->context)->blocking, clock);
}

void checking_new_stream(Stream *stream) {
    static const Context *first;
    if (stream->kind == STREAM_INTERNAL) return;
    if (!first) first = stream->context;
    if (stream->kind != STREAM_LEGACY || stream->context != first) check_expect_streams();
}

void checking_order(Stream *stream) {
    Stream *legacy = stream->context->legacy;
    if (stream->kind == STREAM_LEGACY) check_join(&order_of(stream)->clock, &context_order(stream->context)->blocking);
    if (stream->kind == STREAM_BLOCKING && legacy) check_join(&order_of(stream)->clock, &order_of(legacy)->clock);
}

CheckClock checking_clock_at(Mark mark) {
    return mark.clock ? *mark.clock : mark.stream ? order_of(mark.stream)->clock : (CheckClock){0};
}

CheckClock checking_clock_of(const Context *context) {
    return !context ? everything : context->order ? context->order->all : (CheckClock){0};
}

void checking_follow(Stream *stream, Mark mark) {
    CheckClock clock = checking_clock_at(mark);
    check_join(&order_of(stream)->clock, &clock);
    if (mark.stream) order_of(stream)->is_unknown |= order_of(mark.stream)->is_unknown;
    spread(stream);
}

void checking_join(Stream *join, const Context *context) { order_of(join)->clock = checking_clock_of(context); }
void checking_follow_unknown(Stream *stream) { order_of(stream)->is_unknown = true; }

void checking_mark(Mark *mark) {
    if (mark->stream && (mark->clock = malloc(sizeof *mark->clock))) *mark->clock = order_of(mark->stream)->clock;
}

void checking_seen(Mark mark) {
    CheckClock clock = checking_clock_at(mark);
    check_host_knows(&clock);
}

void checking_submit(Stream *stream) {
    struct StreamOrder *order = order_of(stream);
    check_submit(&order->waiting, &order->clock, order->slot, order->is_unknown);
    spread(stream);
}

CheckWork *checking_next_work(Stream *stream) { return check_take(&order_of(stream)->waiting); }

static void nap(void) {
    driver_unlock();
    nanosleep(&(struct timespec){.tv_nsec = NAP}, NULL);
    driver_lock();
}

void checking_settle(Stream *stream) {
    Mark end = {.stream = stream, .count = stream->submitted};
    stream->references++;
    while (check_watches_host() && !mark_is_reached(end) && !check_work_is_blocked()) nap();
    queue_release(stream);
}

void checking_free_in(Stream *stream, uint64_t address) {
    checking_order(stream);
    check_free_after(address, &order_of(stream)->clock);
}

void lockstepReportCall(CUresult result, const char *error, const void *library) {
    bool sticky = result == CUDA_ERROR_ILLEGAL_ADDRESS || result == CUDA_ERROR_ASSERT ||
                  result == CUDA_ERROR_LAUNCH_TIMEOUT ||
                  (result >= CUDA_ERROR_HARDWARE_STACK_ERROR && result <= CUDA_ERROR_LAUNCH_FAILED);
    if (!checking || result == CUDA_ERROR_NOT_READY || result == CUDA_ERROR_DEINITIALIZED) return;
    const char *description = api_error_description((int)result);
    check_call_failed(error ? error : "an unknown error", description ? description : "", library, sticky);
}

/* Work that the program abandons is finished, so that it is checked. */
static void finish_work(int status, void *unused) {
    (void)unused;
    if (getpid() != process) return;
    if (status) check_forgive_leaks();
    if (driver_is_beneath()) return;
    driver_lock();
    check_host_waits(true);
    while (queue_has_work(NULL) && !check_work_needs_host()) nap();
    check_host_waits(false);
    check_host_knows(&everything);
    driver_unlock();
}

__attribute__((destructor)) static void finish_checking(void) {
    if (!checking || getpid() != process) return;
    check_owner_ends(NULL);
    check_finish();
    finish();
}

void checking_start(void (*shut_down)(void)) {
    const char *path = getenv("LOCKSTEP_FINDINGS");
    if (!path || !*path) return;
    checking = true;
    finish = shut_down;
    process = getpid();
    check_start(path);
    on_exit(finish_work, NULL);
}
