/* The record itself, the host's own time, and the order that the program asks for. */
#include "driver/profiling.h"

#include "base/machine.h"
#include "engine/events.h"
#include "model/profiler.h"
#include "model/timeline.h"

API_HEADERS_BEGIN
#include "driver/extension.h"
API_HEADERS_END

#include <unistd.h>

_Static_assert(MOST_DEVICES <= (int)TIMELINE_DEVICES, "each device has a clock");

enum { FREE_BACKTRACES = 4096, WORTH_A_BACKTRACE = 64 << 10 };
enum { LONG_WORK = 100 * MICROSECOND, SLOW_START = 20 * MICROSECOND };

bool profiling;
_Thread_local bool profiling_ignores;
atomic_bool profiling_is_watched;

static Record *record;

/* The program's own time passes while none of its threads is in the driver. */
static struct {
    unsigned inside;
    uint64_t entered_at, left_at, unrecorded, excused;
} host;

/* The steps are played as soon as they are complete, for the program's events. */
static Timeline *timeline;
static const Step *unplayed, *end_of_steps;

static struct { uint32_t *spare, spare_count, made; } clocks = {.made = FIRST_FREE_CLOCK};

/* The host's time. */

void profiling_enter(void) {
    if (host.inside++) return;
    host.entered_at = machine_nanoseconds();
    uint64_t gap = host.entered_at - host.left_at, excused = MIN(gap, host.excused);
    host.unrecorded += gap - excused;
    host.excused -= excused;
}

/* Long work leaves the caches cold, as a GPU's would not, so the program is excused for a slow start after it. */
void profiling_leave(void) {
    if (--host.inside) return;
    host.left_at = machine_nanoseconds();
    if (host.left_at - host.entered_at > LONG_WORK) host.excused = SLOW_START;
}

void lockstepProfileIgnore(bool ignores) {
    if (!profiling || ignores == profiling_ignores) return;
    profiling_ignores = ignores;
    profiling_is_watched = true;
    driver_lock();
    (ignores ? profiling_enter : profiling_leave)();
    driver_unlock();
}

static uint64_t nanoseconds_of(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec;
}

/* The process's age would count a build that came before its exec, and its CPU time counts each thread. */
static uint64_t time_so_far(void) {
    unsigned long long ticks = 0;
    char line[1024] = "";
    FILE *file = fopen("/proc/self/stat", "re");
    const char *field = file && fgets(line, sizeof line, file) ? strrchr(line, ')') : NULL;
    for (int number = 2; field && number < 22; number++) field = strchr(field + 1, ' ');
    if (field) ticks = strtoull(field, NULL, 10);
    if (file) fclose(file);
    uint64_t age = nanoseconds_of(CLOCK_BOOTTIME) - ticks * (SECOND / (uint64_t)sysconf(_SC_CLK_TCK));
    return MIN(age, nanoseconds_of(CLOCK_PROCESS_CPUTIME_ID));
}

/* Steps. */

static void play(Timeline *target, Step step) { timeline_play(target, &step); }

static void play_complete_steps(void) {
    while (unplayed < end_of_steps && !unplayed->is_pending) play(timeline, *unplayed++);
}

Step *profiling_add(Step step) {
    if (profiling_ignores && step.kind != STEP_CONTEXT) return NULL;
    step.host_us = (float)host.unrecorded / MICROSECOND;
    host.unrecorded = 0;
    Step *added = record_add(record, step);
    if (!added) return NULL;
    if (!unplayed) unplayed = added;
    end_of_steps = added + 1;
    play_complete_steps();
    return added;
}

Step *profiling_add_in(const Stream *stream, Step step) {
    step.stream = stream->clock;
    step.device = (uint8_t)stream->context->device;
    if (stream->kind == STREAM_LEGACY) step.flags |= STEP_IN_LEGACY_STREAM;
    if (stream->kind == STREAM_BLOCKING) step.flags |= STEP_IN_BLOCKING_STREAM;
    if (queue_is_held_back()) step.flags |= STEP_NO_CALL;
    return profiling_add(step);
}

void profiling_note(json_t *note) {
    char *text = json_dumps(note, JSON_COMPACT | JSON_REAL_PRECISION(9));
    if (text) record_note(record, text);
    free(text);
    json_decref(note);
}

uint32_t profiling_site_of(uint64_t bytes) {
    static uint64_t calls;
    return !profiling_ignores && (calls++ < FREE_BACKTRACES || bytes >= WORTH_A_BACKTRACE) ? record_site(record) : 0;
}

void profiling_start(void) {
    const char *folder = getenv("LOCKSTEP_PROFILE");
    if (!folder || !*folder || observer) return;
    host.unrecorded = time_so_far();
    if (!(timeline = timeline_new(&setup.gpu)) || !(record = record_open(folder, false))) return;
    const char *cold = getenv("LOCKSTEP_COLD");
    profiler_start(&setup.gpu, cold && !strcmp(cold, "1"));
    profiling = true;
    profiling_add((Step){.kind = STEP_START});
    host.left_at = machine_nanoseconds();
}

void profiling_finish(void) {
    driver_lock();
    profiling_enter();
    Stream *join = queue_join(NULL);
    if (join) profiling_settle(join);
    queue_release(join);
    profiling_drained(NULL);
    profiling_leave_memory();
    profiling_leave();
    driver_unlock();
}

/* Clocks. */

uint32_t profiling_new_clock(void) { return clocks.spare_count ? clocks.spare[--clocks.spare_count] : clocks.made++; }

void profiling_free_clock(uint32_t clock) {
    if (clock < FIRST_FREE_CLOCK) return;
    uint32_t count = clocks.spare_count;
    uint32_t *spare = count & (count - 1) ? clocks.spare : realloc(clocks.spare, MAX(2 * count, 1) * sizeof *spare);
    if (spare) (clocks.spare = spare)[clocks.spare_count++] = clock;
}

static uint32_t clock_of(const Context *context) {
    return context ? CLOCK_OF_FIRST_DEVICE + (uint32_t)context->device : CLOCK_OF_ALL;
}

/* An internal stream is one that follows all of a context's work. */
void profiling_new_stream(Stream *stream) {
    if (stream->kind == STREAM_INTERNAL) {
        stream->clock = clock_of(stream->context);
        return;
    }
    stream->clock = profiling_new_clock();
    if (stream->kind == STREAM_LEGACY) profiling_add((Step){.kind = STEP_CONTEXT});
    profiling_add_in(stream, (Step){.kind = STEP_STREAM, .flags = stream->kind == STREAM_LEGACY ? STEP_NO_CALL : 0});
}

/* Waiting for a blocking stream does not wait for the legacy stream's later work. */
void profiling_waited_for(const Stream *stream) {
    if (stream->kind == STREAM_LEGACY)
        profiling_add_in(stream, (Step){.kind = STEP_WAIT});
    else
        profiling_waited_until(stream->clock);
}

void profiling_waited_until(uint32_t clock) { profiling_add((Step){.kind = STEP_WAIT, .stream = clock}); }
void profiling_drained(const Context *context) { profiling_waited_until(clock_of(context)); }

/* Work that is still pending belongs to other streams, and must be played again once its time is known. */
double profiling_elapsed_us(uint32_t from_clock, uint32_t to_clock) {
    play_complete_steps();
    Timeline *ahead = unplayed < end_of_steps ? timeline_copy(timeline) : NULL;
    for (const Step *step = unplayed; ahead && step < end_of_steps; step++) play(ahead, *step);
    const Timeline *known = ahead ? ahead : timeline;
    double elapsed = timeline_clock(known, to_clock) - timeline_clock(known, from_clock);
    timeline_free(ahead);
    return elapsed;
}

/* Graphs. The clock after the nodes' own holds the time at which the graph starts. */

static bool is_chain(const Graph *graph) {
    for (uint32_t i = 1; i < graph->count; i++) {
        const Edge *edge = graph->order[i]->in;
        while (edge && edge->from != graph->order[i - 1]) edge = edge->next_in;
        if (!edge) return false;
    }
    return true;
}

static void set_clock(uint32_t clock, uint32_t from) {
    profiling_add((Step){.kind = STEP_SET, .stream = clock, .subject = from});
}

static void follow_clock(const Stream *stream, uint32_t clock) {
    profiling_add_in(stream, (Step){.kind = STEP_FOLLOW, .subject = clock});
}

uint32_t *profiling_begin_graph(const Stream *stream, const Graph *graph) {
    uint32_t *made = stream->script || is_chain(graph) ? NULL : calloc(graph->slots + 1, sizeof *made);
    if (!made) return NULL;
    for (uint32_t i = 0; i <= graph->slots; i++) made[i] = profiling_new_clock();
    set_clock(made[graph->slots], stream->clock);
    return made;
}

void profiling_begin_node(const Stream *stream, const Node *node, const uint32_t *node_clocks) {
    set_clock(stream->clock, node_clocks[node->in ? node->in->from->serial : node->graph->slots]);
    for (const Edge *edge = node->in; edge && (edge = edge->next_in);)
        follow_clock(stream, node_clocks[edge->from->serial]);
}

void profiling_end_node(const Stream *stream, const Node *node, const uint32_t *node_clocks) {
    set_clock(node_clocks[node->serial], stream->clock);
}

void profiling_end_graph(const Stream *stream, const Graph *graph, uint32_t *node_clocks) {
    graph_each_node(node, graph) {
        if (!node->out) follow_clock(stream, node_clocks[node->serial]);
    }
    for (uint32_t i = 0; i <= graph->slots; i++) profiling_free_clock(node_clocks[i]);
    free(node_clocks);
}
