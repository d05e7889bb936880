#include "report/profile/estimate.h"

#include "model/step_costs.h"
#include "report/profile/parts.h"
#include "report/quantities.h"

enum { ESTIMATE_VERSION = 1 };

static double alone_us(const GpuTiming *timing, StepKind kind, uint64_t bytes, uint16_t flags) {
    Step step = {.kind = kind, .bytes = bytes, .flags = flags};
    bool is_work = step_kinds[kind].place != RUNS_ON_HOST;
    return step_call_us(timing, &step) + (is_work ? step_work_us(timing, &step) + 2 * signal_us(timing) : 0);
}

void estimate_predict(Estimate *estimate) {
    const GpuTiming *timing = &estimate->model->timing;
    for (BufferKind kind = 0; kind < BUFFER_KINDS; kind++) {
        double *parts = estimate->parts_us[kind];
        parts[PART_STARTUP] =
            timing->driver_init_time + timing->context_time + timing->first_launch_time + timing->exit_time;
        parts[PART_KERNELS] = timing->launch_and_sync_time +
                              (double)(estimate->bytes_in + estimate->bytes_out) / timing->dram_read_bandwidth / 1e3;
        parts[PART_ALLOCATION] = parts[PART_COPY_IN] = parts[PART_COPY_OUT] = 0;
        for (StepKind copy = STEP_COPY_IN; copy <= STEP_COPY_OUT; copy++) {
            uint64_t bytes = copy == STEP_COPY_IN ? estimate->bytes_in : estimate->bytes_out;
            if (!bytes) continue;
            parts[step_kinds[copy].part] =
                alone_us(timing, copy, bytes, kind == BUFFERS_PAGEABLE ? STEP_PAGEABLE | STEP_NEW_BUFFER : 0);
            for (StepKind call = STEP_ALLOCATE; call <= STEP_FREE; call++)
                parts[PART_ALLOCATION] += alone_us(timing, call, bytes, 0) +
                                          (kind == BUFFERS_PINNED ? alone_us(timing, call, bytes, STEP_PAGEABLE) : 0);
        }
    }
}

static double sum_from(const double *parts, StepPart first) {
    double sum = 0;
    for (StepPart part = first; part < PART_OTHER; part++) sum += parts[part];
    return sum;
}

typedef struct {
    const char *answer; /* "yes", "only_without_startup" or "no" */
    double once_us;     /* one job in a process of its own */
    double again_us;    /* each further job, with the buffers kept */
    double jobs;        /* the fewest that repay start-up; 0 if none do */
    const char *text;
} Judgement;

static Judgement judge(Arena *arena, const Estimate *estimate) {
    const double *pageable = estimate->parts_us[BUFFERS_PAGEABLE], *pinned = estimate->parts_us[BUFFERS_PINNED];
    BufferKind best = sum_from(pinned, 0) < sum_from(pageable, 0) ? BUFFERS_PINNED : BUFFERS_PAGEABLE;
    BufferKind best_again =
        sum_from(pinned, PART_COPY_IN) < sum_from(pageable, PART_COPY_IN) ? BUFFERS_PINNED : BUFFERS_PAGEABLE;
    double cpu = estimate->cpu_us, once = sum_from(estimate->parts_us[best], 0);
    double again = sum_from(estimate->parts_us[best_again], PART_COPY_IN),
           fixed = sum_from(estimate->parts_us[best_again], 0) - again;
    if (once < cpu)
        return (Judgement){
            "yes", once, again, 1,
            arena_format(
                arena, "A port can pay: it wins if its kernels take under %s, and could be at most %s times faster%s.",
                format_time(arena, cpu - once + estimate->parts_us[best][PART_KERNELS]),
                format_number(arena, cpu / once), sum_from(pageable, 0) < cpu ? "" : ". It needs pinned memory")};
    if (again >= cpu)
        return (Judgement){
            "no", once, again, 0,
            arena_format(arena,
                         "A port cannot pay: even with no start-up, moving the data takes %s. It would have to stay on "
                         "the GPU for more work than this.",
                         format_time(arena, again))};
    double jobs = floor(fixed / (cpu - again)) + 1;
    return (Judgement){
        "only_without_startup", once, again, jobs,
        arena_format(arena,
                     "A port cannot pay for its start-up. In one process that does %s or more, it can: each could "
                     "be at most %s times faster.",
                     format_count(arena, jobs, "such job", "such jobs"), format_number(arena, cpu / again))};
}

static const char *row_name(Arena *arena, const Estimate *estimate, StepPart part) {
    switch (part) {
    case PART_ALLOCATION: return "allocating and pinning";
    case PART_COPY_IN: return arena_format(arena, "copy in, %s", format_bytes(arena, (double)estimate->bytes_in));
    case PART_COPY_OUT: return arena_format(arena, "copy out, %s", format_bytes(arena, (double)estimate->bytes_out));
    case PART_KERNELS: return "kernels, at least";
    case PART_OTHER: return "on the GPU, at least";
    default: return part_names[part];
    }
}

void estimate_print(Arena *arena, const Estimate *estimate, FILE *out) {
    if (estimate->device)
        fprintf(out, "lockstep: measured on %s, but for the kernels and the exit, which are ", estimate->device);
    else
        fputs("lockstep: ", out);
    fprintf(out, "predicted for %s%s\n\n  %-26s  pageable    pinned\n", estimate->model->name,
            estimate->model->validated ? "" : " (not validated)", "");
    for (StepPart part = 0; part <= PART_OTHER; part++) {
        fprintf(out, "  %-26s", row_name(arena, estimate, part));
        for (BufferKind kind = 0; kind < BUFFER_KINDS; kind++) {
            const double *parts = estimate->parts_us[kind];
            fprintf(out, " %9s", format_time(arena, part == PART_OTHER ? sum_from(parts, 0) : parts[part]));
        }
        fputc('\n', out);
    }
    fprintf(out, "  %-26s %9s\n\n", "on the CPU now", format_time(arena, estimate->cpu_us));
    print_wrapped(out, 2, judge(arena, estimate).text);
    if (estimate->bytes_in + estimate->bytes_out > estimate->device_bytes)
        fprintf(out, "  The data exceeds the GPU's %s, so it would have to go in pieces.\n",
                format_bytes(arena, (double)estimate->device_bytes));
}

static json_t *describe_parts(const double *parts) {
    json_t *object = json_pack("{sf}", "gpu_us", sum_from(parts, 0));
    for (StepPart part = 0; part < PART_OTHER; part++)
        json_object_set_new(object, part_keys[part], json_real(parts[part]));
    return object;
}

json_t *estimate_as_json(Arena *arena, const Estimate *estimate) {
    Judgement judgement = judge(arena, estimate);
    return json_pack("{si s{so sb} so? sI sI sf so so s{ss sf sf so? ss}}",                                        //
                     "version", ESTIMATE_VERSION,                                                                  //
                     "gpu", "name", json_text(estimate->model->name), "validated", estimate->model->validated,     //
                     "measured_on", estimate->device ? json_text(estimate->device) : NULL,                         //
                     "bytes_in", (json_int_t)estimate->bytes_in, "bytes_out", (json_int_t)estimate->bytes_out,     //
                     "cpu_us", estimate->cpu_us,                                                                   //
                     "pageable", describe_parts(estimate->parts_us[BUFFERS_PAGEABLE]),                             //
                     "pinned", describe_parts(estimate->parts_us[BUFFERS_PINNED]),                                 //
                     "verdict", "can_pay", judgement.answer, "most_speedup", estimate->cpu_us / judgement.once_us, //
                     "most_speedup_without_startup", estimate->cpu_us / judgement.again_us,                        //
                     "break_even_jobs", judgement.jobs > 0 ? json_real(judgement.jobs) : NULL, "text", judgement.text);
}
