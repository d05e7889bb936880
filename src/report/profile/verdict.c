/* Which side wins, by how much, and what would change that. */
#include "report/profile/parts.h"
#include "report/quantities.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Closer than this, the model's error or another run could turn the result round. */
#define CLOSE 1.25

const char *const part_names[PART_COUNT] = {"start-up and exit", "allocations", "copies in",
                                            "kernels",           "copies out",  "the rest, less overlap"};
const char *const part_keys[PART_COUNT] = {"startup_us", "allocation_us", "copy_in_us",
                                           "kernel_us",  "copy_out_us",   "rest_us"};

double part_us(const Totals *totals, StepPart part) {
    if (part != PART_OTHER) return totals->parts_us[part];
    double rest = totals->gpu_us;
    for (int other = 0; other < PART_OTHER; other++) rest -= totals->parts_us[other];
    return rest;
}

double measured_kernel_us(const Profile *profile, const KernelSummary *kernel) {
    if (!profile->on_gpu) return -1;
    vec_each(measured, &profile->on_gpu->kernels)
        if (measured->launches == kernel->launches && !strcmp(measured->name, kernel->name)) return measured->time_us;
    return -1;
}

/* One side's time, and how much of it another pass over the data would take again. */
typedef struct {
    double all_us, pass_us;
} Side;

static Contest contest(Side cpu, Side gpu, bool cpu_is_lower_bound) {
    const char *winner = gpu.all_us < cpu.all_us ? "gpu" : cpu_is_lower_bound ? "unknown" : "cpu";
    double handicap = fmax(gpu.all_us - gpu.pass_us - (cpu.all_us - cpu.pass_us), 0);
    double passes = cpu.pass_us > gpu.pass_us ? handicap / (cpu.pass_us - gpu.pass_us) : -1;
    return (Contest){cpu.all_us, gpu.all_us, winner, cpu.all_us / fmax(gpu.all_us, 1e-3), passes};
}

static Side measured_side(const Profile *run, bool is_warm) {
    const Totals *totals = &run->totals;
    return (Side){totals->total_us - (is_warm ? totals->parts_us[PART_STARTUP] : 0), totals->parts_us[PART_KERNELS]};
}

static Contest contest_in(const Profile *profile, bool is_warm) {
    const Totals *totals = &profile->totals;
    bool is_unknown = totals->untimed_launches || !profile->kernels.count;
    if (profile->on_gpu)
        return contest(measured_side(profile->on_cpu, is_warm), measured_side(profile->on_gpu, is_warm), is_unknown);
    Side gpu = {totals->gpu_us - (is_warm ? totals->parts_us[PART_STARTUP] : 0), totals->pass_us};
    return contest((Side){totals->cpu_us, totals->cpu_us}, gpu, is_unknown);
}

static bool gpu_wins(Contest result) { return !strcmp(result.winner, "gpu"); }

static const char *outcome(Arena *arena, Contest result, bool is_measured) {
    double cpu_us = result.cpu_us;
    double ratio = gpu_wins(result) ? result.speedup : result.gpu_us / fmax(cpu_us, 1e-3);
    return arena_format(arena, "%s %s%s, %s times faster: %s against %s", gpu_wins(result) ? "GPU" : "CPU",
                        gpu_wins(result) && !is_measured ? "would win" : "wins", ratio < CLOSE ? " narrowly" : "",
                        format_number(arena, ratio), format_time(arena, fmin(cpu_us, result.gpu_us)),
                        format_time(arena, fmax(cpu_us, result.gpu_us)));
}

static const char *more_passes(Arena *arena, Contest result) {
    return format_count(arena, fmax(floor(result.passes), 1), "more pass", "more passes");
}

static const char *turning_point(Arena *arena, const Verdict *verdict) {
    Contest whole = verdict->whole, warm = verdict->warm;
    if (gpu_wins(whole))
        return arena_format(arena, "It would still win with %s%% of this work on the same data.",
                            format_number(arena, 100 * whole.passes));
    if (whole.passes < 0)
        return "More passes over the data would not change that: the kernels alone are no faster there.";
    return arena_format(arena, "The GPU would win after %s over the data, kept on the device%s.",
                        more_passes(arena, whole),
                        gpu_wins(warm) ? ""
                                       : arena_format(arena, " (%s without start-up)",
                                                      format_count(arena, fmax(floor(warm.passes), 1), "", "")));
}

Verdict profile_verdict(const Profile *profile) {
    Arena *arena = profile->arena;
    double untimed = (double)profile->totals.untimed_launches;
    Verdict verdict = {contest_in(profile, false), contest_in(profile, true), {0}};
#define SAY(...) vec_push(arena, &verdict.sentences, arena_format(arena, __VA_ARGS__))
    if (!profile->kernels.count) {
        SAY("No verdict: no kernel ran.");
    } else if (untimed > 0 && !gpu_wins(verdict.whole)) {
        SAY("No verdict: the GPU would take %s, and this CPU at least %s.", format_time(arena, verdict.whole.gpu_us),
            format_time(arena, verdict.whole.cpu_us));
        if (gpu_wins(verdict.warm)) SAY("Without start-up, the %s.", outcome(arena, verdict.warm, profile->on_gpu));
    } else {
        SAY("The %s.", outcome(arena, verdict.whole, profile->on_gpu));
        SAY("Without start-up, the %s.", outcome(arena, verdict.warm, profile->on_gpu));
        SAY("%s", turning_point(arena, &verdict));
    }
    if (untimed > 0)
        SAY("The CPU's time leaves out %s that could not safely run twice: a kernel that polls, allocates or launches.",
            format_count(arena, untimed, "launch", "launches"));
    vec_each(remark, &profile->remarks) SAY("%s", *remark);
#undef SAY
    return verdict;
}

json_t *profile_caveats(const Profile *profile) {
    Arena *arena = profile->arena;
    const GpuModel *model = profile->model;
    json_t *caveats = json_array();
    bool is_cut_short = false, is_debug_build = false;
    vec_each(kernel, &profile->kernels) is_debug_build |= json_is_true(json_object_get(kernel->details, "debug_build"));
    vec_each(process, &profile->processes) is_cut_short |= process->header.is_cut_short;
#define WARN(...) json_array_append_new(caveats, json_text(arena_format(arena, __VA_ARGS__)))
    if (!model->validated)
        WARN("This model is not validated: its predictions have not been compared with the card%s.",
             model->borrowed_timings
                 ? arena_format(arena, ", and %d of its timings are the H100's", model->borrowed_timings)
                 : "");
    if (profile->totals.unfinished_launches)
        WARN("Left out: %s that never finished.",
             format_count(arena, (double)profile->totals.unfinished_launches, "launch", "launches"));
    if (is_debug_build)
        WARN("Kernels built with -G are predicted as if they were optimised. A GPU runs them several times slower.");
    double load = 0;
    if (getloadavg(&load, 1) > 0 && load > 2 * (double)sysconf(_SC_NPROCESSORS_ONLN))
        WARN("This machine is busy (its load is %.0f), so the CPU's times may be too long.", load);
    if (is_cut_short) WARN("The disk filled, so the end of the run is missing. Set TMPDIR to a folder with more room.");
    if (profile->processes.count > 1) WARN("Times are sums over %u processes.", profile->processes.count);
#undef WARN
    return caveats;
}
