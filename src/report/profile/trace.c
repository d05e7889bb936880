/* A profile's timeline in the Trace Event format, which Perfetto and chrome://tracing open. */
#include "report/profile/parts.h"

#include <inttypes.h>
#include <stdlib.h>

/* Lanes. Each stream has one, in the order of their first work, until they run out and must share. */

/* Queued kernels overlap by less than this: see step_gap_us. */
#define LEAST_CLASH_US 1.5

typedef struct {
    SpanVisitor *visit;
    void *data;
    uint32_t count;
    uint64_t streams[MOST_LANES];
    double ends[MOST_LANES];
} Lanes;

static uint32_t lane_of(Lanes *lanes, const Step *step) {
    bool is_host_fault = step->kind == STEP_MIGRATE_OUT && step->flags & STEP_ON_DEMAND;
    if (step_kinds[step->kind].place == RUNS_ON_HOST || is_host_fault) return 0;
    uint64_t stream = (uint64_t)step->device << 32 | step->stream;
    uint32_t spare = 1;
    for (uint32_t lane = 1; lane < lanes->count; lane++) {
        /* A graph's branches share a stream, and run side by side. */
        if (lanes->streams[lane] == stream && step->start_us + step->time_us > lanes->ends[lane] &&
            lanes->ends[lane] - step->start_us < LEAST_CLASH_US)
            return lane;
        if (lanes->ends[lane] < lanes->ends[spare]) spare = lane;
    }
    if (lanes->count < MOST_LANES) spare = lanes->count++;
    lanes->streams[spare] = stream;
    return spare;
}

static void visit_span(void *data, const Step *step) {
    Lanes *lanes = data;
    if (step_kinds[step->kind].place == RUNS_ON_NOWHERE || step->time_us <= 0) return;
    uint32_t lane = lane_of(lanes, step);
    Step span = *step;
    double end = step->start_us + step->time_us;
    span.start_us = fmin(fmax(step->start_us, lanes->ends[lane]), end);
    span.time_us = end - span.start_us;
    lanes->ends[lane] = fmax(lanes->ends[lane], end);
    lanes->visit(lanes->data, &span, lane);
}

void profile_each_span(const Profile *profile, const Process *process, SpanVisitor *visit, void *data) {
    profile_each_step(profile, process, visit_span, &(Lanes){visit, data, .count = 1});
}

const char *lane_name(Arena *arena, const Step *step, uint32_t lane) {
    if (!lane) return "host";
    const char *device = step->device ? arena_format(arena, "GPU %u, ", step->device) : "";
    if (step->flags & STEP_IN_LEGACY_STREAM) return arena_format(arena, "%sdefault stream", device);
    /* Letters, because Perfetto adds a number of its own. */
    return arena_format(arena, "%sstream %c%.*s", device, 'A' + (lane - 1) % 26, (int)(lane - 1) / 26, "''");
}

const char *process_name(const Profile *profile, const Process *process) {
    Arena *arena = profile->arena;
    const RecordHeader *header = &process->header;
    const char *rank = header->rank < 0 ? "" : arena_format(arena, ", rank %d", header->rank);
    if (header->is_measured) return arena_format(arena, "%s%s (measured)", header->program, rank);
    return arena_format(arena, "%s%s (predicted for %s%s)", header->program, rank, profile->model->name,
                        profile->model->validated ? "" : ", not validated");
}

/* Writing. */

typedef struct {
    const Profile *profile;
    const Process *process;
    FILE *out;
    uint32_t pid;
    char **kernel_names; /* as JSON */
    bool is_named[MOST_LANES];
} Tracer;

static void write_name(const Tracer *tracer, const char *what, uint32_t lane, const char *name) {
    json_t *event = json_pack("{ss ss si si s{so}}", "ph", "M", "name", what, "pid", tracer->pid, "tid", lane + 1,
                              "args", "name", json_text(name));
    json_dumpf(event, tracer->out, JSON_COMPACT);
    json_decref(event);
}

static void write_span(void *data, const Step *step, uint32_t lane) {
    Tracer *tracer = data;
    FILE *out = tracer->out;
    const KernelSummary *kernel = profile_kernel_of(tracer->profile, tracer->process, step);
    if (!tracer->is_named[lane]) {
        fputs(",\n", out);
        write_name(tracer, "thread_name", lane, lane_name(tracer->profile->arena, step, lane));
    }
    tracer->is_named[lane] = true;
    /* Both ends are rounded, so that a span never passes the start of the next. */
    double start = round(step->start_us * 1e3) / 1e3, end = round((step->start_us + step->time_us) * 1e3) / 1e3;
    fprintf(out, ",\n{\"ph\":\"X\",\"pid\":%u,\"tid\":%u,\"ts\":" TIME_FORMAT ",\"dur\":" TIME_FORMAT, tracer->pid,
            lane + 1, TIME_PARTS(start), TIME_PARTS(end - start));
    if (kernel)
        fprintf(out, ",\"cat\":\"kernel\",\"name\":%s", tracer->kernel_names[kernel - tracer->profile->kernels.items]);
    else
        fprintf(out, ",\"cat\":\"%s\",\"name\":\"%s\"", lane ? "copy" : "host", step_kinds[step->kind].name);
    if (step->bytes)
        fprintf(out, ",\"args\":{\"bytes\":%" PRIu64 "%s}", step->bytes,
                step->flags & STEP_PAGEABLE ? ",\"pageable\":true" : "");
    fputc('}', out);
}

static void write_processes(const Profile *profile, uint32_t *pid, FILE *out) {
    char **names = arena_array(profile->arena, char *, profile->kernels.count);
    for (uint32_t i = 0; i < profile->kernels.count; i++) {
        json_t *name = json_text(profile->kernels.items[i].name);
        char *text = json_dumps(name, JSON_ENCODE_ANY);
        names[i] = arena_format(profile->arena, "%s", text ? text : "\"kernel\"");
        free(text);
        json_decref(name);
    }
    vec_each(process, &profile->processes) {
        fputs(*pid ? ",\n" : "\n", out);
        Tracer tracer = {profile, process, out, ++*pid, names, {0}};
        write_name(&tracer, "process_name", 0, process_name(profile, process));
        profile_each_span(profile, process, write_span, &tracer);
    }
}

void profile_write_trace(const Profile *profile, FILE *out) {
    uint32_t pid = 0;
    fputs("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[", out);
    if (profile->on_gpu) write_processes(profile->on_gpu, &pid, out);
    write_processes(profile, &pid, out);
    fputs("]}\n", out);
}
