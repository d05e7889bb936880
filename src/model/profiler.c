/* Runs a grid twice and lets the program see it once: a rehearsal with probes, and then the plain code, timed. The
 * rehearsal of a predictable kernel writes nothing. That of any other has its writes and output taken back. */
#include "base/machine.h"
#include "engine/host.h"
#include "engine/services.h"
#include "ir/kernel.h"
#include "model/study.h"

enum { HABIT_COUNT = 1 << 12 };

/* A launch that has been made before, after the same others. */
typedef struct {
    uint64_t key, count, arrived_lines;
    KernelProfile profile;
} Habit;

static struct {
    const GpuModel *gpu;
    bool cold, has_l2;
    L2 l2;
    UndoLog undo;
    pthread_mutex_t lock;
    atomic_uint running;
    uint64_t starts;
    atomic_uint_fast64_t copies;
    uint64_t history[2]; /* the keys of the latest launches and copies, for what L2 holds */
    Habit habits[HABIT_COUNT];
} profiler = {.lock = PTHREAD_MUTEX_INITIALIZER};

typedef struct {
    Study *study;
    Rehearsal rehearsal;
    Recording *recording;
    Console output;
    uint64_t habit_key;
    uint64_t start, copies; /* the profiler's counts when it began */
} Attempt;

void profiler_start(const GpuModel *model, bool cold) {
    profiler.gpu = model;
    profiler.cold = cold;
    profiler.has_l2 = l2_create(&profiler.l2, model);
    undo_create(&profiler.undo, machine_memory_bytes() / 4);
}

static void remember(uint64_t key) {
    profiler.history[1] = profiler.history[0];
    profiler.history[0] = key;
}

void profiler_note_copy(uint64_t address, uint64_t bytes, bool writes) {
    profiler.copies++;
    if (profiler.cold || !profiler.has_l2) return;
    pthread_mutex_lock(&profiler.lock);
    l2_pass_through(&profiler.l2, address, bytes, writes);
    remember(address * 31 + bytes);
    pthread_mutex_unlock(&profiler.lock);
}

static IrProgram *lower(const Launch *launch, Arena *arena) {
    return listing_instrument(&study_listing(((const Attempt *)launch->observer_data)->study)->source, arena);
}

static void *begin_grid(const ObservedGrid *grid, IrQuietRange quiet[IR_QUIET_RANGES]) {
    (void)quiet;
    Attempt *attempt = grid->launch->observer_data;
    pthread_mutex_lock(&profiler.lock);
    if (profiler.cold) l2_empty(&profiler.l2);
    attempt->recording = recording_begin(grid, study_listing(attempt->study), profiler.gpu, &attempt->rehearsal);
    pthread_mutex_unlock(&profiler.lock);
    return attempt->recording;
}

static void end_grid(void *recording) {
    pthread_mutex_lock(&profiler.lock);
    recording_end(recording);
    pthread_mutex_unlock(&profiler.lock);
}

static const Observer recorder = {.lower = lower,
                                  .lowers_for = IR_PROBED,
                                  .begin_grid = begin_grid,
                                  .end_grid = end_grid,
                                  .open_seat = recording_open_seat,
                                  .close_seat = recording_close_seat,
                                  .begin_block = recording_begin_block,
                                  .event = recording_event,
                                  .waiting = recording_waiting};

/* A habit is counted again at its 4th, 16th and 64th time and so on, since its data may have left or reached a slow
 * path. */
static bool is_milestone(uint64_t count) { return is_power_of_two(count) && trailing_zeros(count) % 2 == 0; }

static bool recall(Attempt *attempt, const Launch *launch, KernelProfile *profile) {
    uint64_t own = study_key(attempt->study, launch);
    attempt->habit_key = profiler.cold ? own : own + 3 * profiler.history[0] + 7 * profiler.history[1];
    remember(own);
    Habit *habit = &profiler.habits[attempt->habit_key % HABIT_COUNT];
    if (habit->key != attempt->habit_key || is_milestone(++habit->count)) return false;
    *profile = habit->profile;
    l2_age(&profiler.l2, habit->arrived_lines);
    return true;
}

static void learn(const Attempt *attempt, const KernelProfile *profile) {
    Habit *habit = &profiler.habits[attempt->habit_key % HABIT_COUNT];
    uint64_t count = habit->key == attempt->habit_key ? habit->count : 1;
    *habit = (Habit){attempt->habit_key, count, attempt->recording->arrived_lines, *profile};
    habit->profile.details = NULL;
}

/* False if the launch needs no rehearsal. */
static bool enter(Attempt *attempt, const Launch *launch, KernelProfile *profile) {
    pthread_mutex_lock(&profiler.lock);
    bool is_alone = !profiler.running++, is_known = recall(attempt, launch, profile);
    attempt->rehearsal.l2 = &profiler.l2;
    const Listing *listing = study_listing(attempt->study);
    attempt->rehearsal.undo =
        is_alone && !listing->has_other_effects && !listing->is_predictable ? &profiler.undo : NULL;
    attempt->start = ++profiler.starts;
    attempt->copies = profiler.copies;
    pthread_mutex_unlock(&profiler.lock);
    return !is_known;
}

/* Not if another kernel, a copy or the host may have seen it at work, or given it what it waited for. */
static bool can_repeat(const Attempt *attempt) {
    const Rehearsal *rehearsal = &attempt->rehearsal;
    return rehearsal->undo && !rehearsal->undo->is_incomplete && !rehearsal->signals &&
           attempt->start == profiler.starts && !(rehearsal->polls && attempt->copies != profiler.copies);
}

/* Returns whether the plain code must run. It also reports the fault that a predictable kernel's rehearsal met. */
static bool conclude(Attempt *attempt, const Launch *launch, Status *status, KernelProfile *profile, Error *error) {
    pthread_mutex_lock(&profiler.lock);
    bool is_predictable = study_listing(attempt->study)->is_predictable, faulted = *status;
    bool repeats = is_predictable || can_repeat(attempt);
    if (!*status) {
        uint32_t float_mode = host_enter_float_mode(false);
        *status = study_launch(attempt->study, attempt->recording, profiler.gpu, profiler.cold, profile, error);
        host_leave_float_mode(float_mode);
    }
    if (!*status && is_predictable) learn(attempt, profile);
    repeats &= (!*status || (faulted && is_predictable)) && !(launch->cancel && *launch->cancel);
    if (attempt->rehearsal.undo) undo_finish(attempt->rehearsal.undo, repeats);
    pthread_mutex_unlock(&profiler.lock);
    if (!repeats) console_write(&((Services *)launch->owner)->console, attempt->output.text, attempt->output.length);
    console_destroy(&attempt->output);
    if (attempt->recording) recording_free(attempt->recording);
    return repeats;
}

Status profiler_run(const Launch *launch, KernelProfile *profile, double *cpu_us, Error *error) {
    if (!profiler.has_l2) return error_set(error, STATUS_OUT_OF_MEMORY, "no memory for the model of L2");
    Attempt attempt = {.study = study_of(launch, profiler.gpu, error), .output.limit = SIZE_MAX / 4};
    if (!attempt.study) return error->status;
    Launch probed = *launch;
    probed.observer = &recorder;
    probed.observer_data = &attempt;
    if (!study_listing(attempt.study)->has_other_effects) probed.console = &attempt.output;
    if (launch_prepare(&probed, error) || launch_prepare(launch, error)) return error->status;

    Status status = STATUS_OK;
    bool runs_plain = !enter(&attempt, launch, profile);
    if (!runs_plain) {
        Arena arena = {0};
        attempt.rehearsal.families = survey(launch, study_listing(attempt.study), &arena);
        status = launch_run(&probed, error);
        runs_plain = conclude(&attempt, launch, &status, profile, error);
        arena_free(&arena);
    }
    *cpu_us = -1;
    if (runs_plain) {
        uint64_t start = machine_nanoseconds();
        Status plain = launch_run(launch, error);
        if (plain && !status) json_decref(profile->details);
        status = plain ? plain : status;
        *cpu_us = (double)(machine_nanoseconds() - start) / MICROSECOND;
    }
    profiler.running--;
    return status;
}
