/* A launch's analysis as JSON. docs/model.md describes the fields. */
#include "base/json_text.h"
#include "base/kernel_name.h"
#include "model/analysis.h"

#include <cuda.h>
#include <math.h>

enum { LEAST_REPORTED_REGISTERS = 16 }; /* as the driver allots them */

static const char *const unit_names[] = {
#define UNIT(name) #name,
#include "model/units.def"
#undef UNIT
};

static const char *const state_names[] = {
#define STATE(name, words) words,
#include "model/simulation/states.def"
#undef STATE
};

static void set_count(json_t *object, const char *key, double value) {
    json_object_set_new_nocheck(object, key, json_integer(llround(value)));
}

static void set_ratio(json_t *object, const char *key, double part, double whole) {
    json_object_set_new_nocheck(object, key, json_real(whole > 0 ? round(part / whole * 1e6) / 1e6 : 0));
}

static void set_counters(json_t *object, const Counters *counters, bool zeros) {
#define COUNTER(name)                                                                                                  \
    if (zeros || counters->name > 0) set_count(object, #name, counters->name);
#include "model/counters.def"
#undef COUNTER
    set_ratio(object, "active_lanes", counters->thread_instructions, counters->instructions);
}

static json_t *at_line(const Analysis *analysis, uint32_t number) {
    const SourceLine *line = &analysis->recording->listing->lines.items[number];
    return json_pack("{s:o?, s:i}", "file", line->file ? json_text(line->file) : NULL, "line", (int)line->number);
}

static json_t *lines_as_json(const Analysis *analysis) {
    json_t *lines = json_array();
    const double *stalls = analysis->prediction.line_stalls;
    uint32_t count = analysis->recording->listing->lines.count;
    double all_stalls = 0;
    for (uint32_t i = 0; i < count; i++) all_stalls += stalls[i];
    for (uint32_t i = 0; i < count; i++) {
        if (analysis->lines[i].instructions <= 0) continue;
        json_t *line = at_line(analysis, i);
        set_counters(line, &analysis->lines[i], false);
        set_ratio(line, "stall_share", stalls[i], all_stalls);
        json_array_append_new(lines, line);
    }
    return lines;
}

static uint32_t first_line(const Analysis *analysis) {
    const SourceLine *lines = analysis->recording->listing->lines.items;
    const Ops *entry = &analysis->recording->listing->blocks.items->ops;
    uint32_t first = entry->items->line;
    vec_each(op, entry)
        if (!lines[first].file) first = op->line;
    return first;
}

static json_t *remedies_as_json(const Analysis *analysis) {
    static const char *const kinds[] = {[FIX_COALESCE] = "coalesce",     [FIX_PAD] = "pad",
                                        [FIX_CONSTANT] = "constant",     [FIX_LOCAL] = "local_memory",
                                        [FIX_ATOMICS] = "atomics",       [FIX_FP64] = "fp64",
                                        [FIX_DIVERGENCE] = "divergence", [FIX_BLOCK_SIZE] = "block_size"};
    json_t *remedies = json_array();
    vec_each(remedy, &analysis->remedies) {
        json_t *entry = at_line(analysis, remedy->scenario.threads ? first_line(analysis) : remedy->scenario.line);
        json_object_set_new(entry, "kind", json_string(kinds[remedy->scenario.fix]));
        set_ratio(entry, "time_us", remedy->time_us, 1);
        if (remedy->scenario.threads) set_count(entry, "threads", remedy->scenario.threads);
        json_array_append_new(remedies, entry);
    }
    return remedies;
}

/* It ends where the first warp's row is full. */
static json_t *picture_as_json(const Picture *picture) {
    uint32_t cycles = 0, limit = UINT32_MAX;
    for (unsigned i = 0; i < MOST_PICTURED_WARPS; i++) {
        cycles = MAX(cycles, picture->warps[i].end);
        if (picture->warps[i].count == MOST_PICTURED_STEPS) limit = MIN(limit, picture->warps[i].end);
    }
    cycles = MIN(cycles, limit);
    json_t *states = json_array(), *warps = json_array();
    for (WarpState state = 0; state < STATE_COUNT; state++)
        json_array_append_new(states, json_string(state_names[state]));
    for (unsigned i = 0; i < MOST_PICTURED_WARPS && picture->warps[i].count; i++) {
        json_t *steps = json_array();
        for (uint32_t k = 0, left = cycles; left; k++) {
            bool ended = k == picture->warps[i].count;
            uint32_t length = ended ? left : MIN(picture->warps[i].steps[k].cycles, left);
            json_array_append_new(steps, json_integer(ended ? STATE_idle : picture->warps[i].steps[k].state));
            json_array_append_new(steps, json_integer(length));
            left -= length;
        }
        json_array_append_new(warps, steps);
    }
    return json_pack("{s:I, s:o, s:o}", "cycles", (json_int_t)cycles, "states", states, "warps", warps);
}

static void set_time(json_t *object, const Analysis *analysis) {
    const Prediction *prediction = &analysis->prediction;
    json_t *utilization = json_object(), *stalls = json_object();
    Unit busiest = 0;
    for (Unit unit = 0; unit < UNIT_COUNT; unit++) {
        if (prediction->busy[unit] > prediction->busy[busiest]) busiest = unit;
        if (prediction->busy[unit] > 0)
            set_ratio(utilization, unit_names[unit], fmin(prediction->busy[unit], prediction->cycles),
                      prediction->cycles);
    }
    double waiting = 0, busy = fmin(prediction->busy[busiest], prediction->cycles);
    for (WarpState state = STATE_ready; state < STATE_idle; state++) waiting += prediction->states[state];
    for (WarpState state = STATE_ready; state < STATE_idle; state++)
        if (prediction->states[state] > 0) set_ratio(stalls, state_names[state], prediction->states[state], waiting);
    const GpuTiming *timing = &analysis->gpu->timing;
    double launching_us =
        timing->empty_kernel_time + (double)analysis->recording->block_count * timing->block_launch_interval / 1000;
    double busy_us = busy / gpu_cycles_per_ns(analysis->gpu) / 1000;
    const char *bottleneck = launching_us > 0.7 * prediction->time_us && launching_us > 1.5 * busy_us ? "launch"
                             : busy < prediction->cycles / 2                                          ? "latency"
                                                             : unit_names[busiest];
    set_ratio(object, "time_us", prediction->time_us, 1);
    json_object_set_new(object, "bottleneck", json_string(bottleneck));
    json_object_set_new(object, "utilization", utilization);
    set_ratio(object, "latency_hidden", busy, prediction->cycles);
    json_object_set_new(object, "stalls", stalls);
}

static void set_work(json_t *object, const Counters *total) {
    static const struct {
        const char *name;
        Unit unit;
    } kinds[] = {{"fp16", UNIT_fp16}, {"fp32", UNIT_fma}, {"fp64", UNIT_fp64}, {"tensor", UNIT_tensor}};
    json_t *flops = json_object(), *operations = json_object();
    double all = 0, dram_bytes = total->dram_read_bytes + total->dram_write_bytes;
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        set_count(flops, kinds[i].name, total->flops[kinds[i].unit]);
        all += total->flops[kinds[i].unit];
    }
    for (Unit unit = 0; unit <= UNIT_l1; unit++)
        set_count(operations,
                  unit == UNIT_issue ? "other"
                  : unit == UNIT_l1  ? "load_store"
                                     : unit_names[unit],
                  total->operations[unit]);
    set_counters(object, total, true);
    set_count(object, "dram_bytes", dram_bytes);
    set_count(object, "dram_read_bytes", total->dram_read_bytes);
    set_count(object, "dram_write_bytes", total->dram_write_bytes);
    set_count(object, "host_bytes", total->host_bytes);
    json_object_set_new(object, "operations", operations);
    json_object_set_new(object, "flops", flops);
    set_ratio(object, "arithmetic_intensity", all, dram_bytes);
}

static json_t *size_as_json(const uint32_t size[3]) {
    return json_pack("[I, I, I]", (json_int_t)size[0], (json_int_t)size[1], (json_int_t)size[2]);
}

json_t *analysis_as_json(const Analysis *analysis) {
    const Recording *recording = analysis->recording;
    const Launch *launch = recording->launch;
    char name[KERNEL_NAME_BYTES];
    kernel_name_readable(launch->kernel->ptx->name, name);
    json_t *object =
        json_pack("{s:o, s:o, s:o, s:o}", "kernel", json_text(name), "symbol", json_text(launch->kernel->ptx->name),
                  "grid", size_as_json(launch->grid), "block", size_as_json(launch->block));
    set_time(object, analysis);
    set_count(object, "registers", MAX(recording->needs.registers, LEAST_REPORTED_REGISTERS));
    set_count(object, "shared_bytes", (double)recording->needs.shared_bytes);
    set_count(object, "local_bytes", launch->kernel->ptx->local_bytes);
    uint64_t threads = round_up((uint64_t)recording->needs.threads, WARP_SIZE) * (uint64_t)recording->residency.blocks;
    set_ratio(object, "occupancy", (double)threads, GPU_ATTRIBUTE(analysis->gpu, MAX_THREADS_PER_MULTIPROCESSOR));
    json_object_set_new(object, "occupancy_limit", json_string(recording->residency.limit));
    set_count(object, "blocks_per_sm", recording->residency.blocks);
    set_ratio(object, "waves", (double)recording->block_count, (double)recording->wave_blocks);
    if (launch->kernel->ptx->is_debug_build) json_object_set_new(object, "debug_build", json_true());
    set_work(object, &analysis->total);
    set_count(object, "l2_bytes", analysis->prediction.l2_bytes);
    json_object_set_new(object, "lines", lines_as_json(analysis));
    json_object_set_new(object, "remedies", remedies_as_json(analysis));
    if (analysis->prediction.picture)
        json_object_set_new(object, "schedule", picture_as_json(analysis->prediction.picture));
    return object;
}
