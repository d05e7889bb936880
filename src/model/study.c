#include "model/study.h"

#include "engine/code.h"
#include "model/analysis.h"
#include "model/registers.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

enum { KNOWN_LAUNCHES = 1 << 14, KEPT_PREDICTIONS = 8, MOST_REMEDIES = 16, PICTURES_PER_KERNEL = 3 };

/* Launches within this of each other, in all that decides their time, share a simulation. */
#define ALIKE 0.02

enum { FEATURE_OPS, FEATURE_UNITS, FEATURE_DRAM, FEATURE_LONGEST, FEATURE_BLOCKS, FEATURE_SHAPE, FEATURE_COUNT };

typedef struct {
    double features[FEATURE_COUNT];
    Prediction prediction;
    Remedy remedies[MOST_REMEDIES];
    uint32_t remedy_count;
} KeptPrediction;

struct Study {
    KernelNotes notes;
    Arena arena;
    Listing *listing;
    uint64_t number;
    uint32_t simulations;
    KeptPrediction kept[KEPT_PREDICTIONS];
};

static struct {
    struct {
        uint64_t signature;
        KernelProfile profile;
    } launches[KNOWN_LAUNCHES];
    uint32_t profile_count;
} known;

static void destroy(KernelNotes *notes) {
    arena_free(&((Study *)notes)->arena);
    free(notes);
}

typedef struct {
    Study *study;
    const GpuModel *gpu;
    ListingSource source;
} ListingJob;

static void list(void *data, Arena *scratch) {
    const ListingJob *job = data;
    Study *study = job->study;
    study->arena.boundary = scratch->boundary;
    Listing *listing = listing_make(&job->source, &study->arena, scratch);
    if (listing->may_spill) listing_add_spills(listing, spills_on(job->gpu, &job->source), &study->arena);
    for (KeptPrediction *kept = study->kept; kept < study->kept + KEPT_PREDICTIONS; kept++)
        kept->prediction.line_stalls = arena_array(&study->arena, double, listing->lines.count);
    study->listing = listing;
}

Study *study_of(const Launch *launch, const GpuModel *gpu, Error *error) {
    static atomic_uint_fast64_t count;
    KernelNotes *notes = launch->kernel->notes;
    if (notes) return (Study *)notes;
    Study *study = calloc(1, sizeof *study);
    if (!study) {
        error_set(error, STATUS_OUT_OF_MEMORY, "out of host memory");
        return NULL;
    }
    study->notes.destroy = destroy;
    study->number = count++;
    ListingJob job = {
        study, gpu, {launch->kernel->module->ptx, launch->kernel->ptx, &gpu->timing, 0, launch->stack_bytes}};
    job.source.registers = (uint32_t)occupancy_registers(registers_on(gpu, job.source.module, job.source.kernel));
    code_run_passes(list, &job, error);
    if (study->listing && atomic_compare_exchange_strong(&launch->kernel->notes, &notes, &study->notes)) return study;
    destroy(&study->notes);
    return (Study *)notes;
}

const Listing *study_listing(const Study *study) { return study->listing; }

static uint64_t shape_key(const Study *study, const Launch *launch) {
    uint64_t facts[] = {study->number, launch->dynamic_shared_bytes, (uint64_t)launch->carveout};
    uint64_t key = XXH3_64bits_withSeed(launch->grid, sizeof launch->grid, XXH3_64bits(facts, sizeof facts));
    key = XXH3_64bits_withSeed(launch->block, sizeof launch->block, key);
    return XXH3_64bits_withSeed(launch->cluster, sizeof launch->cluster, key);
}

uint64_t study_key(const Study *study, const Launch *launch) {
    uint64_t key = shape_key(study, launch);
    vec_each(input, &study->listing->inputs)
        if (input->offset + input->bytes <= launch->kernel->ptx->param_bytes)
            key = XXH3_64bits_withSeed((const char *)launch->params + input->offset, input->bytes, key);
    return key;
}

static double dram_bytes(const Recording *recording) {
    double bytes = recording->written_back_bytes;
    for (const DramTally *dram = recording->dram; dram < recording->dram + recording->listing->tally_count; dram++)
        bytes += ((double)dram->fetched_sectors + 2 * recording->filled_share * (double)dram->partial_sectors) *
                     SECTOR_BYTES +
                 (double)dram->host_bytes;
    return bytes;
}

/* What L2 holds depends a little on how the host's threads ran, so DRAM's traffic counts only to the percent. */
static uint64_t signature_of(const Study *study, const Recording *recording) {
    uint64_t facts[] = {shape_key(study, recording->launch), (uint64_t)(100 * log1p(dram_bytes(recording))),
                        (uint64_t)(20 * log1p(recording->hottest_atomics + (double)recording->spun))};
    size_t exact_bytes = (size_t)((const char *)recording->dram - (const char *)recording->blocks);
    return XXH3_64bits_withSeed(recording->blocks, exact_bytes, XXH3_64bits(facts, sizeof facts));
}

static void find_features(const Recording *recording, double features[FEATURE_COUNT]) {
    double units = recording->hottest_atomics + (double)recording->spun;
    for (uint32_t i = 0; i < recording->listing->tally_count; i++) units += (double)recording->accesses[i].units;
    features[FEATURE_OPS] = (double)recording->all_ops;
    features[FEATURE_UNITS] = units;
    features[FEATURE_DRAM] = dram_bytes(recording);
    features[FEATURE_LONGEST] = (double)recording->longest_warp;
    features[FEATURE_BLOCKS] = (double)recording->blocks_per_sm;
    features[FEATURE_SHAPE] = recording->needs.threads * sqrt(recording->residency.blocks);
}

static const KeptPrediction *find_alike(const Study *study, const double features[FEATURE_COUNT]) {
    for (const KeptPrediction *kept = study->kept; kept < study->kept + MIN(study->simulations, KEPT_PREDICTIONS);
         kept++) {
        bool alike = true;
        for (unsigned i = 0; i < FEATURE_COUNT; i++)
            alike &= fabs(kept->features[i] - features[i]) <= ALIKE * features[i];
        if (alike) return kept;
    }
    return NULL;
}

static void simulate(Study *study, Analysis *analysis, const double features[FEATURE_COUNT], Arena *arena) {
    KeptPrediction *kept = &study->kept[study->simulations % KEPT_PREDICTIONS];
    Prediction *prediction = &analysis->prediction;
    uint32_t line_count = study->listing->lines.count;
    prediction->line_stalls = arena_array(arena, double, line_count);
    if (study->simulations < PICTURES_PER_KERNEL) prediction->picture = arena_new(arena, Picture);
    predict(analysis->recording, analysis->gpu, analysis->cold, (Scenario){0}, arena, prediction);
    analysis_find_remedies(analysis, arena);

    double *stalls = memcpy(kept->prediction.line_stalls, prediction->line_stalls, line_count * sizeof *stalls);
    memcpy(kept->features, features, sizeof kept->features);
    kept->prediction = *prediction;
    kept->prediction.line_stalls = stalls;
    kept->prediction.picture = NULL;
    kept->remedy_count = MIN(analysis->remedies.count, MOST_REMEDIES);
    for (uint32_t i = 0; i < kept->remedy_count; i++) kept->remedies[i] = analysis->remedies.items[i];
    study->simulations++;
}

static void analyse(Study *study, Analysis *analysis, Arena *arena) {
    const Recording *recording = analysis->recording;
    analysis->lines = arena_array(arena, Counters, study->listing->lines.count);
    counters_by_line(recording, &analysis->gpu->timing, analysis->lines);
    analysis->total = counters_of(recording, analysis->lines);
    double features[FEATURE_COUNT];
    find_features(recording, features);
    const KeptPrediction *kept = find_alike(study, features);
    if (!kept) {
        simulate(study, analysis, features, arena);
        return;
    }
    analysis->prediction = kept->prediction;
    for (uint32_t i = 0; i < kept->remedy_count; i++) vec_push(arena, &analysis->remedies, kept->remedies[i]);
}

/* Another kernel can use the warp slots, and the time of the busiest unit, that this one leaves. */
static double gpu_share(const Analysis *analysis) {
    const Recording *recording = analysis->recording;
    const Prediction *prediction = &analysis->prediction;
    double share = (double)recording->block_count / (double)recording->wave_blocks;
    double sms = fmin((double)recording->block_count / recording->launch->sm_count, 1);
    for (Unit unit = 0; unit < UNIT_COUNT; unit++)
        share = fmax(share, prediction->busy[unit] / fmax(prediction->cycles, 1) * (unit < UNIT_l2 ? sms : 1));
    return fmin(share, 1);
}

static void make_profile(Study *study, Analysis *analysis, Arena *arena, KernelProfile *profile) {
    analyse(study, analysis, arena);
    json_t *details = analysis_as_json(analysis);
    if (!details) fail(arena->boundary, STATUS_OUT_OF_MEMORY, "out of host memory");
    *profile = (KernelProfile){known.profile_count++, analysis->prediction.time_us, gpu_share(analysis), details};
}

static Status try_profile(Study *study, Analysis *analysis, Arena *arena, KernelProfile *profile, Error *error) {
    Boundary boundary = {.error = error};
    arena->boundary = &boundary;
    Status status = setjmp(boundary.jump) ? error->status : (make_profile(study, analysis, arena, profile), STATUS_OK);
    arena->boundary = NULL;
    return status;
}

Status study_launch(Study *study, const Recording *recording, const GpuModel *gpu, bool cold, KernelProfile *profile,
                    Error *error) {
    uint64_t signature = signature_of(study, recording);
    __auto_type entry = &known.launches[signature % KNOWN_LAUNCHES];
    if (entry->signature == signature) {
        *profile = entry->profile;
        return STATUS_OK;
    }
    Arena arena = {0};
    Status status =
        try_profile(study, &(Analysis){.recording = recording, .gpu = gpu, .cold = cold}, &arena, profile, error);
    arena_free(&arena);
    if (status) return status;
    entry->signature = signature;
    entry->profile = *profile;
    entry->profile.details = NULL;
    return STATUS_OK;
}
