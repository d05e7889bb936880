#include "report/compare/breakdown.h"

#include "base/bits.h"

#include <stdlib.h>

/* An instant belongs to the first of these that is under way. */
typedef enum { USE_KERNELS, USE_DEVICE, USE_ALLOCATION, USE_STARTUP, USE_MEASURING, USE_REST, USE_COUNT } Use;

typedef struct {
    double at_us;
    Use use;
    int change;
} Edge;

typedef struct {
    Arena *arena;
    RunSpan span;
    Vec(Edge) edges;
    double parts_us[PART_COUNT];
    double origin_us; /* of the present process's steps */
    double exit_us;   /* when the present process began to exit, or 0 */
} Sweep;

static void add_span(Sweep *sweep, Use use, double start_us, double time_us) {
    if (time_us <= 0) return;
    vec_push(sweep->arena, &sweep->edges, (Edge){start_us, use, 1});
    vec_push(sweep->arena, &sweep->edges, (Edge){start_us + time_us, use, -1});
}

static void add_step(void *data, const Step *step) {
    Sweep *sweep = data;
    StepKindInfo kind = step_kinds[step->kind];
    double start_us = sweep->origin_us + step->start_us;
    add_span(sweep, USE_MEASURING, start_us + step->time_us, step->host_us);
    if (step->kind == STEP_EXIT && step->time_us == 0) sweep->exit_us = start_us; /* a reset has a length */
    if (kind.place != RUNS_ON_HOST) {
        sweep->parts_us[kind.part] += step->time_us;
        add_span(sweep, kind.part == PART_KERNELS ? USE_KERNELS : USE_DEVICE, start_us, step->time_us);
    } else if (kind.part != PART_OTHER) {
        add_span(sweep, kind.part == PART_STARTUP ? USE_STARTUP : USE_ALLOCATION, start_us, step->time_us);
    }
}

static int by_time(const void *left, const void *right) {
    double first = ((const Edge *)left)->at_us, second = ((const Edge *)right)->at_us;
    return (first > second) - (first < second);
}

static void share_out(Sweep *sweep, double uses_us[USE_COUNT]) {
    int under_way[USE_COUNT] = {0};
    double now = sweep->span.start_us;
    add_span(sweep, USE_REST, now, sweep->span.end_us - now);
    if (sweep->edges.count) qsort(sweep->edges.items, sweep->edges.count, sizeof(Edge), by_time);
    vec_each(edge, &sweep->edges) {
        Use use = 0;
        while (use < USE_REST && !under_way[use]) use++;
        double next = MIN(MAX(edge->at_us, now), sweep->span.end_us);
        uses_us[use] += next - now;
        now = next;
        under_way[edge->use] += edge->change;
    }
}

void breakdown_run(Profile *run, RunSpan span, double kernels_us) {
    Sweep sweep = {.arena = run->arena, .span = span};
    vec_each(process, &run->processes) {
        sweep.exit_us = 0;
        sweep.origin_us = process->origin_us;
        profile_each_step(run, process, add_step, &sweep);
        /* Much of what a GPU costs is paid after the program's last line, where only the command sees it. */
        if (process->header.pid == span.pid && sweep.exit_us)
            add_span(&sweep, USE_STARTUP, sweep.exit_us, span.end_us - sweep.exit_us);
    }
    double uses_us[USE_COUNT] = {0};
    share_out(&sweep, uses_us);

    Totals *totals = &run->totals;
    for (int part = 0; part < PART_COUNT; part++) totals->parts_us[part] = sweep.parts_us[part];
    totals->parts_us[PART_STARTUP] = uses_us[USE_STARTUP];
    totals->parts_us[PART_ALLOCATION] = uses_us[USE_ALLOCATION];
    if (kernels_us >= 0) totals->parts_us[PART_KERNELS] = uses_us[USE_KERNELS] = kernels_us;
    totals->host_us = uses_us[USE_REST];
    totals->gpu_us = uses_us[USE_KERNELS] + uses_us[USE_DEVICE] + uses_us[USE_ALLOCATION] + uses_us[USE_STARTUP];
    totals->total_us = totals->gpu_us + totals->host_us;
}
