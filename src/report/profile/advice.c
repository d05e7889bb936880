/* Advice. Each item is a change to the run's steps, and its gain is what playing them again with that change saves. */
#include "base/bits.h"
#include "model/step_costs.h"
#include "report/profile/parts.h"
#include "report/quantities.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_REMEDIES = 12,
    REMEMBERED_COPIES = 4096,
    MANY = 20, /* calls, before their number is worth a remark */
    SMALL_COPY_BYTES = 64 << 10,
    LARGE_COPY_BYTES = 1 << 20,
    CHUNKS = 8,
};

#define LEAST_PROGRAM_GAIN 0.03 /* of the cost after start-up */
#define LEAST_PROGRAM_GAIN_US 25
#define LEAST_KERNEL_GAIN 0.05 /* of the kernel's time */

typedef struct {
    Profile *profile;
    json_t *places; /* for each item so far, the call stack that is to give its line, or null */
} Adviser;

/* What a change has seen. It starts again with each process, but for the totals and the culprit. */
typedef struct {
    const Profile *profile;
    const GpuTiming *timing;
    double count, bytes, gain_us;
    json_t *culprit;
    double culprit_weight;

    const Process *process;
    struct {
        double weights[RECORD_MOST_SITES + 1];
        Step previous;
        uint64_t kernels, freed_bytes;
        struct KnownCopy {
            uint64_t digest, kernels;
            double return_us; /* of the copy out that brought this data to the host */
        } copies[REMEMBERED_COPIES];
    } seen;
} Trial;

static Trial *trial_in(void *data, const Process *process) {
    Trial *trial = data;
    if (trial->process != process) memset(&trial->seen, 0, sizeof trial->seen);
    trial->process = process;
    return trial;
}

static bool is_copy(const Step *step) { return step->kind == STEP_COPY_IN || step->kind == STEP_COPY_OUT; }

/* Counts a step that the change alters. The call site with the most of them, by time, gives the advice its line. */
static void blame(Trial *trial, const Step *step) {
    trial->count++;
    trial->bytes += (double)step->bytes;
    const KernelSummary *kernel = profile_kernel_of(trial->profile, trial->process, step);
    if (kernel && (double)kernel->launches > trial->culprit_weight) {
        trial->culprit_weight = (double)kernel->launches;
        trial->culprit = kernel->site;
    }
    if ((!is_copy(step) && step->kind != STEP_ALLOCATE) || !step->subject || step->subject > RECORD_MOST_SITES) return;
    double weight = trial->seen.weights[step->subject] +=
        step_call_us(trial->timing, step) + step_work_us(trial->timing, step);
    if (weight <= trial->culprit_weight) return;
    char key[16];
    snprintf(key, sizeof key, "%u", step->subject);
    trial->culprit_weight = weight;
    trial->culprit = json_object_get(trial->process->sites, key);
}

/* The changes. */

/* Each buffer is registered once. One that nothing has touched might as well come from cudaMallocHost. */
static bool pin(void *data, const Process *process, Step *step) {
    Trial *trial = trial_in(data, process);
    if (!is_copy(step) || !(step->flags & STEP_PAGEABLE) || step->bytes <= SMALL_COPY_BYTES) return true;
    blame(trial, step);
    Step pinning = {.bytes = step->bytes, .flags = step->flags & STEP_UNTOUCHED ? STEP_PINNED : STEP_PAGEABLE};
    for (pinning.kind = STEP_ALLOCATE; step->flags & STEP_NEW_BUFFER && pinning.kind <= STEP_FREE; pinning.kind++)
        step->host_us += (float)step_call_us(trial->timing, &pinning);
    step->flags &= ~(STEP_PAGEABLE | STEP_UNTOUCHED | (step->flags & STEP_ASYNCHRONOUS ? STEP_BLOCKS : 0));
    return true;
}

/* The same, with the pinning paid for already. */
static bool pin_large_copies(void *data, const Process *process, Step *step) {
    Trial *trial = trial_in(data, process);
    if (!is_copy(step)) return true;
    if (step->bytes < LARGE_COPY_BYTES) return false;
    step->flags &= ~(STEP_PAGEABLE | STEP_UNTOUCHED);
    blame(trial, step);
    return true;
}

/* Bytes that crossed the link before the last kernel, or that came back since, need not be sent again. */
static bool keep_on_device(void *data, const Process *process, Step *step) {
    Trial *trial = trial_in(data, process);
    trial->seen.kernels += step_kinds[step->kind].part == PART_KERNELS;
    if (!is_copy(step) || !step->digest || step->bytes < SMALL_COPY_BYTES / 16) return true;
    struct KnownCopy *known = &trial->seen.copies[step->digest % REMEMBERED_COPIES];
    bool is_repeat = known->digest == step->digest && (known->kernels != trial->seen.kernels || known->return_us > 0);
    double return_us = known->return_us;
    *known = (struct KnownCopy){step->digest, trial->seen.kernels,
                                step->kind == STEP_COPY_OUT ? step_work_us(trial->timing, step) : 0};
    if (step->kind != STEP_COPY_IN || !is_repeat) return true;
    blame(trial, step);
    trial->gain_us += return_us;
    step->kind = STEP_COPY_DEVICE; /* they may belong at another address */
    step->flags &= ~STEP_BLOCKS;
    return true;
}

static bool batch_copies(void *data, const Process *process, Step *step) {
    Trial *trial = trial_in(data, process);
    Step previous = trial->seen.previous;
    trial->seen.previous = *step;
    if (!is_copy(step) || previous.kind != step->kind || MAX(step->bytes, previous.bytes) > SMALL_COPY_BYTES)
        return true;
    blame(trial, step);
    trial->gain_us -= (double)step->bytes / trial->timing->pageable_cached_bandwidth / 1e3;
    return false;
}

/* The first of a run of launches stands for the graph's. */
static bool launch_as_graphs(void *data, const Process *process, Step *step) {
    Trial *trial = trial_in(data, process);
    bool is_launch = step_kinds[step->kind].part == PART_KERNELS && !(step->flags & STEP_NO_CALL);
    bool follows_launch = trial->seen.kernels;
    if (is_launch || step->kind == STEP_WAIT || step->flags & STEP_BLOCKS) trial->seen.kernels = is_launch;
    if (!is_launch || !follows_launch) return true;
    blame(trial, step);
    step->flags |= STEP_NO_CALL;
    return true;
}

static bool wait_less(void *data, const Process *process, Step *step) {
    Trial *trial = trial_in(data, process);
    Step previous = trial->seen.previous;
    trial->seen.previous = *step;
    if (step->kind != STEP_WAIT || previous.kind != STEP_KERNEL) return true;
    blame(trial, &previous);
    return false;
}

static bool prefetch(void *data, const Process *process, Step *step) {
    Trial *trial = trial_in(data, process);
    const KernelSummary *kernel = profile_kernel_of(trial->profile, process, step);
    if (kernel && trial->count && !trial->culprit) trial->culprit = kernel->site;
    if (!(step->flags & STEP_ON_DEMAND)) return true;
    blame(trial, step);
    if (step->flags & STEP_UNTOUCHED) step->bytes = 0;
    step->flags &= ~STEP_ON_DEMAND;
    return true;
}

static bool reuse_allocations(void *data, const Process *process, Step *step) {
    Trial *trial = trial_in(data, process);
    if (step->flags & STEP_CHEAP) return true;
    if (step->kind == STEP_FREE) trial->seen.freed_bytes += step->bytes;
    if (step->kind != STEP_ALLOCATE || step->bytes > trial->seen.freed_bytes) return true;
    trial->seen.freed_bytes -= step->bytes;
    blame(trial, step);
    trial->gain_us +=
        step_call_us(trial->timing, &(Step){.kind = STEP_FREE, .bytes = step->bytes, .flags = step->flags});
    return false;
}

/* Advice about the program. */

static Trial *new_trial(const Profile *profile) {
    Trial *trial = arena_new(profile->arena, Trial);
    trial->profile = profile;
    trial->timing = &profile->model->timing;
    return trial;
}

static void add_advice(Adviser *adviser, Advice advice, json_t *place) {
    vec_push(adviser->profile->arena, &adviser->profile->advice, advice);
    json_array_append(adviser->places, place ? place : json_null());
}

static void advise_program(Adviser *adviser, const char *kind, const char *message, double gain_us, json_t *place) {
    const Totals *totals = &adviser->profile->totals;
    double before = totals->gpu_us - totals->parts_us[PART_STARTUP];
    if (gain_us < fmax(LEAST_PROGRAM_GAIN * before, LEAST_PROGRAM_GAIN_US)) return;
    if (report_is_in_command(adviser->profile->arena, place)) return;
    message = report_reword(adviser->profile->arena, message, place);
    add_advice(adviser, (Advice){kind, message, .gain_us = gain_us, before, fmax(before - gain_us, 0)}, place);
}

static const struct {
    const char *kind;
    StepChange *change;
    StepPart needs; /* there is no point in trying without any of this */
    double least_count;
    bool counts_bytes;
    const char *before, *after; /* the message, around the amount */
} changes[] = {
    {"pin", pin, PART_COUNT, 1, true, "Pin the host's buffers: ",
     " crosses the link from or to pageable memory. Use cudaMallocHost or cudaHostRegister."},
    {"keep_on_device", keep_on_device, PART_COPY_IN, 1, true,
     "Keep data on the device: ", " that it was sent before, or had just sent back, is copied in again."},
    {"batch_copies", batch_copies, PART_COUNT, MANY, false,
     "Join small copies: ", " directly follow another in the same direction."},
    {"prefetch", prefetch, PART_COUNT, 1, true,
     "Prefetch managed memory: ", " moves by page faults. Use cudaMemPrefetchAsync."},
    {"fewer_launches", launch_as_graphs, PART_KERNELS, MANY, false, "Fuse kernels, or launch them as a graph: ",
     " launches come back to back, and the GPU waits for the host to send them."},
    {"fewer_waits", wait_less, PART_KERNELS, MANY, false,
     "Wait only where the host needs a result: ", " launches are each followed by a wait."},
    {"reuse_allocations", reuse_allocations, PART_ALLOCATION, MANY / 4.0, false,
     "Reuse memory: ", " allocations replace memory that was just freed. Keep it, or use cudaMallocAsync."},
};

static void try_changes(Adviser *adviser) {
    const Profile *profile = adviser->profile;
    const Totals *totals = &profile->totals;
    double worthwhile = LEAST_PROGRAM_GAIN * (totals->gpu_us - totals->parts_us[PART_STARTUP]);
    bool has_copies = totals->parts_us[PART_COPY_IN] + totals->parts_us[PART_COPY_OUT] > worthwhile / 4;
    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        if (changes[i].needs == PART_COUNT ? !has_copies : totals->parts_us[changes[i].needs] < worthwhile / 4)
            continue;
        Trial *trial = new_trial(profile);
        double gain = totals->gpu_us - profile_replay(profile, changes[i].change, trial).gpu_us;
        if (trial->count < changes[i].least_count) continue;
        const char *amount = changes[i].counts_bytes ? format_bytes(profile->arena, trial->bytes)
                                                     : format_count(profile->arena, trial->count, "", "");
        advise_program(adviser, changes[i].kind,
                       arena_format(profile->arena, "%s%s%s", changes[i].before, amount, changes[i].after),
                       gain + trial->gain_us, trial->culprit);
    }
}

/* Chunks in a pipeline take the time of its longest stage, and one chunk's time in the others. */
static void try_overlap(Adviser *adviser) {
    const Profile *profile = adviser->profile;
    if (profile->totals.bytes[PART_COPY_IN] + profile->totals.bytes[PART_COPY_OUT] < LARGE_COPY_BYTES) return;
    Trial *trial = new_trial(profile);
    Totals pinned = profile_replay(profile, pin_large_copies, trial);
    double in = pinned.parts_us[PART_COPY_IN], kernels = pinned.parts_us[PART_KERNELS],
           out = pinned.parts_us[PART_COPY_OUT];
    double hidden = (in + kernels + out - fmax(kernels, fmax(in, out))) * (CHUNKS - 1) / CHUNKS;
    double calls = (CHUNKS - 1) * trial->count * trial->timing->queued_copy_time;
    if (trial->count && kernels > 0 && pinned.overlap_us < hidden / 3)
        advise_program(
            adviser, "overlap",
            "Overlap copies and kernels: if the data can be split, send it in 8 chunks over several streams, "
            "with cudaMemcpyAsync. The gain is on top of pinning, which this needs.",
            hidden - pinned.overlap_us - calls, trial->culprit);
}

/* Advice about kernels. */

typedef struct {
    const Profile *profile;
    const KernelSummary *kernel;
    const json_t *remedy;
    double saved_us;
} Candidate;

static bool apply_remedy(void *data, const Process *process, Step *step) {
    const Candidate *candidate = data;
    if (profile_kernel_of(candidate->profile, process, step) == candidate->kernel)
        step->time_us *= 1 - candidate->saved_us / candidate->kernel->time_us;
    return true;
}

static const json_t *line_of(const Candidate *candidate) {
    size_t i;
    const json_t *line, *remedy = candidate->remedy;
    json_array_foreach(candidate->kernel->lines, i, line) {
        if (number_in(line, "line") == number_in(remedy, "line") &&
            !strcmp(text_in(line, "file"), text_in(remedy, "file")))
            return line;
    }
    return NULL;
}

/* A counter of loads and of stores together, for each request. */
static double per_request(Arena *arena, const json_t *line, const char *space, const char *counter) {
    double sum = 0, requests = 0;
    for (int stores = 0; stores < 2; stores++) {
        const char *prefix = arena_format(arena, "%s_%s_", space, stores ? "store" : "load");
        sum += number_in(line, arena_format(arena, "%s%s", prefix, counter));
        requests += number_in(line, arena_format(arena, "%srequests", prefix));
    }
    return sum / fmax(requests, 1);
}

static const char *explain_remedy(Arena *arena, const Candidate *candidate) {
    const json_t *line = line_of(candidate), *details = candidate->kernel->details;
    const char *kind = text_in(candidate->remedy, "kind");
    if (!strcmp(kind, "coalesce"))
        return arena_format(arena,
                            "Coalesce: a request here touches %.1f sectors for %.0f bytes. Give neighbouring threads "
                            "neighbouring addresses, through shared memory if need be.",
                            per_request(arena, line, "global", "sectors"), per_request(arena, line, "global", "bytes"));
    if (!strcmp(kind, "pad"))
        return arena_format(arena,
                            "Pad the shared array: bank conflicts make a request here take %.1f wavefronts. Add an "
                            "element to each row, or change the stride.",
                            per_request(arena, line, "shared", "wavefronts"));
    if (!strcmp(kind, "block_size"))
        return arena_format(arena,
                            "Use blocks of %.0f threads: with the present size, occupancy is %.0f%%, limited by %s.",
                            number_in(candidate->remedy, "threads"), 100 * number_in(details, "occupancy"),
                            text_in(details, "occupancy_limit"));
    if (!strcmp(kind, "divergence"))
        return arena_format(arena,
                            "Keep warps together: on average %.1f of 32 lanes are active in this kernel. Give the "
                            "threads of a warp work that takes the same path.",
                            number_in(details, "active_lanes"));
    if (!strcmp(kind, "atomics"))
        return "Spread the atomics, which queue at the same addresses here: combine values within a warp or a block "
               "first.";
    if (!strcmp(kind, "local_memory"))
        return "Keep this array in registers: it is in local memory. Index it by constants, by unrolling its loops.";
    if (!strcmp(kind, "fp64"))
        return "Use float if it is precise enough: double arithmetic holds this kernel back. Look for literals that "
               "lack an f.";
    if (!strcmp(kind, "constant"))
        return "Move this table to shared or global memory: lanes read different constant addresses, one at a time.";
    return arena_format(arena, "Fix `%s`.", kind);
}

static int most_saved_first(const void *left, const void *right) {
    double x = ((const Candidate *)left)->saved_us, y = ((const Candidate *)right)->saved_us;
    return (x < y) - (x > y);
}

static void try_remedies(Adviser *adviser) {
    const Profile *profile = adviser->profile;
    Vec(Candidate) candidates = {0};
    vec_each(kernel, &profile->kernels) {
        size_t i;
        const json_t *remedy;
        json_array_foreach(kernel->remedies, i, remedy) {
            double saved = number_in(remedy, "saved_us");
            if (saved > LEAST_KERNEL_GAIN * kernel->time_us)
                vec_push(profile->arena, &candidates, (Candidate){profile, kernel, remedy, saved});
        }
    }
    if (candidates.count) qsort(candidates.items, candidates.count, sizeof(Candidate), most_saved_first);
    candidates.count = MIN(candidates.count, MOST_REMEDIES);
    vec_each(candidate, &candidates) {
        const KernelSummary *kernel = candidate->kernel;
        const char *kind = text_in(candidate->remedy, "kind"), *file = text_in(candidate->remedy, "file");
        Frame frame = {*file ? file : NULL, (uint32_t)number_in(candidate->remedy, "line"), 0};
        double gain = profile->totals.gpu_us - profile_replay(profile, apply_remedy, candidate).gpu_us;
        add_advice(adviser,
                   (Advice){kind, explain_remedy(profile->arena, candidate), kernel->name, frame, fmax(gain, 0),
                            kernel->time_us, kernel->time_us - candidate->saved_us},
                   !frame.file || !strcmp(kind, "block_size") ? kernel->site : NULL);
    }
}

static int best_first(const void *left, const void *right) {
    const Advice *x = left, *y = right;
    double lead =
        x->gain_us != y->gain_us ? x->gain_us - y->gain_us : x->before_us - x->after_us - (y->before_us - y->after_us);
    return (lead < 0) - (lead > 0);
}

static Frame tidied(Arena *arena, Frame frame) {
    char path[PATH_MAX];
    if (strstr(frame.file, "/../") && realpath(frame.file, path)) frame.file = arena_format(arena, "%s", path);
    return frame;
}

void profile_advise(Profile *profile, AddressLookUp *look_up, const char *own_folder) {
    Adviser adviser = {profile, json_array()};
    try_remedies(&adviser);
    try_changes(&adviser);
    try_overlap(&adviser);
    const Frame *frames = report_read_places(profile->arena, adviser.places, look_up, own_folder);
    json_decref(adviser.places);
    for (uint32_t i = 0; i < profile->advice.count; i++)
        if (frames[i].file) profile->advice.items[i].frame = tidied(profile->arena, frames[i]);
    if (profile->advice.count) qsort(profile->advice.items, profile->advice.count, sizeof(Advice), best_first);
}
