#include "model/analysis.h"

#include <math.h>

/* A fault is worth a simulation if it wastes this share of the launch's time in some unit, and a remedy is worth
 * telling if it saves as much. */
#define WORTHWHILE 0.05

enum { LINES_PER_FIX = 2 };

static void try_scenario(Analysis *analysis, Scenario scenario, Arena *arena) {
    Prediction fixed = {0};
    predict(analysis->recording, analysis->gpu, analysis->cold, scenario, arena, &fixed);
    if (fixed.time_us < (1 - WORTHWHILE) * analysis->prediction.time_us)
        vec_push(arena, &analysis->remedies, (Remedy){scenario, fixed.time_us});
}

/* Roughly, in cycles of one SM. */
static double waste(const Counters *line, Fix fix) {
    double sectors = line->global_load_sectors + line->global_store_sectors;
    double needed = (line->global_load_bytes + line->global_store_bytes) / SECTOR_BYTES;
    needed = fmax(needed, line->global_load_requests + line->global_store_requests);
    switch (fix) {
    case FIX_COALESCE: return sectors > 1.5 * needed ? 4 * (sectors - needed) : 0;
    case FIX_PAD: return line->shared_load_conflicts + line->shared_store_conflicts;
    case FIX_CONSTANT: return 2 * line->constant_replays;
    case FIX_LOCAL: return line->local_sectors;
    case FIX_ATOMICS: return 100 * (line->atomic_requests + line->atomic_conflicts);
    case FIX_FP64: return line->operations[UNIT_fp64];
    default: return line->divergent_branches * 100;
    }
}

/* The worst lines, or with `whole` the fix for all of them at once, told at the worst. */
static void try_lines(Analysis *analysis, Fix fix, bool whole, Arena *arena) {
    const Recording *recording = analysis->recording;
    double busy_sms = (double)MIN(recording->block_count, recording->launch->sm_count), limit = INFINITY;
    for (unsigned tries = 0; tries < (whole ? 1 : LINES_PER_FIX); tries++) {
        Scenario scenario = {.fix = fix};
        double worst = 0, all = 0;
        for (uint32_t line = 0; line < recording->listing->lines.count; line++) {
            double own = waste(&analysis->lines[line], fix);
            all += own;
            if (own <= worst || own >= limit) continue;
            worst = own;
            scenario.line = line;
        }
        if ((whole ? all : worst) / busy_sms <= WORTHWHILE * analysis->prediction.cycles) return;
        try_scenario(analysis, scenario, arena);
        limit = worst;
    }
}

/* Only threads that do not work together can be regrouped without rewriting the kernel. */
static void try_block_size(Analysis *analysis, Arena *arena) {
    const Recording *recording = analysis->recording;
    const Launch *launch = recording->launch;
    int threads = recording->needs.threads, better = 256;
    double all_threads = (double)recording->block_count * threads;
    while (better > 2 * WARP_SIZE && all_threads / better < launch->sm_count) better /= 2;
    bool is_fine = threads % WARP_SIZE == 0 && threads >= better && threads <= 2 * better;
    if (recording->listing->cooperates || is_fine || all_threads <= WARP_SIZE) return;
    try_scenario(analysis, (Scenario){.fix = FIX_BLOCK_SIZE, .threads = better}, arena);
}

void analysis_find_remedies(Analysis *analysis, Arena *arena) {
    const Counters *total = &analysis->total;
    const BlockTally *entry = analysis->recording->blocks;
    try_lines(analysis, FIX_COALESCE, false, arena);
    try_lines(analysis, FIX_PAD, false, arena);
    try_lines(analysis, FIX_CONSTANT, false, arena);
    try_lines(analysis, FIX_LOCAL, true, arena);
    try_lines(analysis, FIX_FP64, true, arena);
    if (total->atomic_conflicts > 0 || analysis->prediction.busy[UNIT_atomics] > analysis->prediction.cycles / 2)
        try_lines(analysis, FIX_ATOMICS, false, arena);
    if (total->thread_instructions * (double)entry->warps < 0.8 * total->instructions * (double)entry->lanes)
        try_lines(analysis, FIX_DIVERGENCE, true, arena);
    try_block_size(analysis, arena);
}
