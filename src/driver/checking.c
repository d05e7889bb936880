#include "driver/checking.h"

#include "base/machine.h"

API_HEADERS_BEGIN
#include "driver/extension.h"
API_HEADERS_END

#include <dlfcn.h>
#include <libgen.h>
#include <limits.h>
#include <unistd.h>

enum {
    SHORTEST_NAP = 20 * MICROSECOND,
    LONGEST_NAP = 5 * MILLISECOND,
    ALWAYS_AWAITED = 256, /* submissions, so that a short program's kernels are checked even if it then crashes */
};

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
static atomic_bool has_faulted;

/* Out of memory, streams share a record, and so seem ordered. */
static struct StreamOrder *order_of(Stream *stream) {
    static struct StreamOrder shared;
    static unsigned streams;
    if (!stream->order && (stream->order = calloc(1, sizeof *stream->order)))
        stream->order->slot = streams++ % CHECK_STREAM_SLOTS;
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

/* A node carries on the slot of a predecessor, unless another node has. */
typedef struct {
    CheckClock clock;
    unsigned slot;
    bool is_continued;
} NodeOrder;

struct GraphOrder {
    struct StreamOrder *stream;
    const Graph *graph;
    NodeOrder start;
    CheckClock end;
    NodeOrder nodes[]; /* by serial */
};

GraphOrder *checking_begin_graph(Stream *stream, const Graph *graph) {
    GraphOrder *order = malloc(sizeof *order + graph->slots * sizeof(NodeOrder));
    struct StreamOrder *own = order_of(stream);
    if (order) *order = (GraphOrder){own, graph, {own->clock, own->slot, false}, own->clock};
    return order;
}

void checking_begin_node(GraphOrder *graph, uint32_t index) {
    static unsigned branches;
    const Node *node = graph->graph->order[index];
    NodeOrder *continued = node->in || graph->start.is_continued ? NULL : &graph->start;
    graph->stream->clock = graph->start.clock;
    for (const Edge *edge = node->in; edge; edge = edge->next_in) {
        NodeOrder *before = &graph->nodes[edge->from->serial];
        check_join(&graph->stream->clock, &before->clock);
        if (!continued && !before->is_continued) continued = before;
    }
    if (continued) continued->is_continued = true;
    if (!continued) check_expect_streams();
    graph->stream->slot =
        continued ? continued->slot : CHECK_STREAM_SLOTS + branches++ % (CHECK_SLOTS - CHECK_STREAM_SLOTS);
}

void checking_end_node(GraphOrder *graph, uint32_t index) {
    graph->nodes[graph->graph->order[index]->serial] = (NodeOrder){graph->stream->clock, graph->stream->slot, false};
    check_join(&graph->end, &graph->stream->clock);
}

void checking_end_graph(GraphOrder *graph) {
    graph->stream->clock = graph->end;
    graph->stream->slot = graph->start.slot;
    free(graph);
}

void checking_submit(Stream *stream) {
    struct StreamOrder *order = order_of(stream);
    check_submit(&order->waiting, &order->clock, order->slot, order->is_unknown);
    spread(stream);
}

CheckWork *checking_next_work(Stream *stream) { return check_take(&order_of(stream)->waiting); }

/* Naps grow with the wait, which so ends a little late but costs next to nothing. */
static void nap(uint64_t waiting_since) {
    uint64_t length = MIN(SHORTEST_NAP + (machine_nanoseconds() - waiting_since) / 16, LONGEST_NAP);
    driver_unlock();
    nanosleep(&(struct timespec){.tv_nsec = (long)length}, NULL);
    driver_lock();
}

void checking_settle(Stream *stream) {
    Mark end = {.stream = stream, .count = stream->submitted};
    static unsigned submissions;
    bool is_early = submissions < ALWAYS_AWAITED;
    submissions += is_early;
    uint64_t start = machine_nanoseconds();
    stream->references++;
    while ((is_early || check_watches_host()) && !mark_is_reached(end) && !check_work_is_blocked()) nap(start);
    queue_release(stream);
}

void checking_free_in(Stream *stream, uint64_t address) {
    checking_order(stream);
    check_free_after(address, &order_of(stream)->clock);
}

/* Failed calls. */

static void report_call(const char *entry_point, CUresult result, const char *error, const void *library) {
    bool sticky = result == CUDA_ERROR_ILLEGAL_ADDRESS || result == CUDA_ERROR_ASSERT ||
                  result == CUDA_ERROR_LAUNCH_TIMEOUT ||
                  (result >= CUDA_ERROR_HARDWARE_STACK_ERROR && result <= CUDA_ERROR_LAUNCH_FAILED);
    if (!api_is_watched || result == CUDA_ERROR_NOT_READY || result == CUDA_ERROR_DEINITIALIZED) return;
    check_call_failed((CheckFailure){entry_point, error, api_error_description((int)result), library, sticky});
}

void lockstepReportCall(CUresult result, const char *error, const void *library) {
    report_call(NULL, result, error, library);
}

void lockstepReportEntry(const char *entry_point, const char *error, const void *library) {
    if (checking) check_call_failed((CheckFailure){entry_point, error, .library = library, .sticky = has_faulted});
}

/* Lockstep's other libraries lie in the folder above the driver's, and report their own callers' errors. */
static bool is_own_code(const void *address) {
    Dl_info driver, code;
    char folder[PATH_MAX], path[PATH_MAX];
    if (!dladdr(&everything, &driver) || !dladdr(address, &code) || !realpath(driver.dli_fname, folder) ||
        !realpath(code.dli_fname, path))
        return false;
    size_t length = strlen(dirname(dirname(folder)));
    return !strncmp(path, folder, length) && path[length] == '/';
}

/* These fail as their way of saying no. */
static bool is_question(const char *entry_point) {
    static const char *const prefixes[] = {"cuGetError", "cuPointerGetAttribute", "cuCtxGetDevice"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (!strncmp(entry_point, prefixes[i], strlen(prefixes[i]))) return true;
    return false;
}

void api_call_failed(const char *entry_point, int result, const void *caller) {
    if (result != CUDA_ERROR_NOT_READY && !is_question(entry_point) && !is_own_code(caller))
        report_call(entry_point, (CUresult)result, api_error_name(result), &everything);
}

/* Starting and finishing. */

__attribute__((constructor)) static void open_findings(void) {
    const char *path = getenv("LOCKSTEP_FINDINGS");
    if (path) check_open(path);
}

void checking_note_fault(void) {
    has_faulted = true;
    check_forgive_leaks();
}

/* Work that the program abandons is finished, so that it is checked. */
static void finish_work(int status, void *unused) {
    (void)unused;
    if (getpid() != process) return;
    if (status) check_forgive_leaks();
    if (driver_is_beneath()) return;
    driver_lock();
    check_host_waits(true);
    for (uint64_t start = machine_nanoseconds(); queue_has_work(NULL) && !check_work_needs_host();) nap(start);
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
    if (!api_is_watched) return;
    checking = true;
    finish = shut_down;
    process = getpid();
    check_start();
    on_exit(finish_work, NULL);
}
