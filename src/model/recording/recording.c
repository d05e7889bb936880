/* The life of a recording: choosing the sample, giving each thread its tallies, and summing them. */
#include "model/recording/recorder.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    SAMPLED_WAVES = 3,
    LEAST_SAMPLE = 24,      /* blocks, where there are as many */
    LEAST_TRACED = 16,      /* blocks, so that there is a choice of small samples */
    LEAST_STRAGGLER = 500,  /* machine instructions */
    MOST_WEIGHED = 1 << 15, /* blocks */
    TRACED_OPS = 200 << 10, /* in the whole sample; and for each SM that has work, so many more: */
    TRACED_OPS_BY_SM = 8 << 10,
};

typedef struct {
    Recorder *recorder;
    RecordedBlock blocks[];
} RecordedSeat;

/* Whole waves are left out, so that the last is as full as it really is. */
static uint32_t sample_size(uint64_t blocks, uint32_t resident) {
    uint64_t least = round_up(MAX(SAMPLED_WAVES * resident, LEAST_SAMPLE), resident);
    return (uint32_t)(blocks <= least + resident ? blocks : least + (blocks - 1) % resident + 1);
}

/* One block from each stretch of the grid, at a place that does not fall in step with its rows. */
static BlockTrace *sample_of(const Recording *recording, uint64_t block) {
    uint64_t count = recording->traced_count, samples = count / recording->sample_count,
             blocks = recording->block_count;
    uint64_t stretch = divide_up(blocks, count), which = block / stretch, first = which * stretch;
    if (blocks < UINT32_MAX) {
        which = block * count / blocks;
        first = divide_up(which * blocks, count);
        stretch = divide_up((which + 1) * blocks, count) - first;
    }
    uint64_t place = (uint64_t)((unsigned __int128)scatter(which + 1) * stretch >> 64);
    return block == first + place ? &recording->traces[which % samples * recording->sample_count + which / samples]
                                  : NULL;
}

bool make_room(void *items, uint32_t *capacity, uint32_t wanted, size_t item_size) {
    if (wanted <= *capacity) return true;
    void *grown = reallocarray(*(void **)items, 2 * wanted, item_size);
    if (!grown) return false;
    *(void **)items = grown;
    *capacity = 2 * wanted;
    return true;
}

Recording *recording_begin(const ObservedGrid *grid, const Listing *listing, const GpuModel *gpu,
                           Rehearsal *rehearsal) {
    const Launch *launch = grid->launch;
    Recording start = {.listing = listing,
                       .launch = launch,
                       .rehearsal = rehearsal,
                       .timing = &gpu->timing,
                       .warp_count = grid->warp_count,
                       .cluster_blocks = grid->cluster_blocks,
                       .local_bytes = grid->local_bytes};
    start.needs =
        (BlockNeeds){(int)listing->source.registers, (int)(launch->block[0] * launch->block[1] * launch->block[2]),
                     launch->kernel->ptx->static_shared_bytes + launch->dynamic_shared_bytes, launch->carveout};
    start.residency = occupancy_of(gpu, start.needs);
    start.residency.blocks = MAX(start.residency.blocks, 1);
    start.block_count = (uint64_t)launch->grid[0] * launch->grid[1] * launch->grid[2];
    start.blocks_per_sm = divide_up(start.block_count, launch->sm_count);
    start.wave_blocks = (uint64_t)start.residency.blocks * launch->sm_count;
    start.sample_count = sample_size(start.blocks_per_sm, (uint32_t)start.residency.blocks);
    uint64_t warps = (uint64_t)start.sample_count * start.warp_count;
    start.most_traced_ops = (TRACED_OPS + TRACED_OPS_BY_SM * MIN(start.block_count, launch->sm_count)) / warps;
    start.traced_count = start.sample_count * (uint32_t)MIN(divide_up(LEAST_TRACED, start.sample_count),
                                                            start.block_count / start.sample_count);
    start.first_wave = rehearsal->l2->next_wave;
    rehearsal->l2->next_wave += (uint32_t)divide_up(start.block_count, start.wave_blocks) + 1;

    size_t trace_bytes = start.traced_count * (sizeof(BlockTrace) + start.warp_count * sizeof(WarpTrace));
    size_t work_bytes = start.block_count <= MOST_WEIGHED ? start.block_count * sizeof(BlockWork) : 0;
    Recording *recording = calloc(1, sizeof start + tally_bytes(listing) + trace_bytes + work_bytes);
    if (!recording) return NULL;
    *recording = start;
    recording->precedents = precedents_create(rehearsal->families);
    pthread_mutex_init(&recording->lock, NULL);
    recording->blocks = (BlockTally *)(recording + 1);
    recording->accesses = (AccessTally *)(recording->blocks + listing->blocks.count);
    recording->dram = (DramTally *)(recording->accesses + listing->tally_count);
    recording->traces = (BlockTrace *)(recording->dram + listing->tally_count);
    WarpTrace *traces = (WarpTrace *)(recording->traces + start.traced_count);
    for (uint32_t i = 0; i < start.traced_count; i++) recording->traces[i].warps = traces + i * start.warp_count;
    if (work_bytes) recording->block_work = (BlockWork *)((char *)recording->traces + trace_bytes);
    return recording;
}

static Recorder *new_recorder(Recording *recording) {
    const Listing *listing = recording->listing;
    size_t head = round_up(sizeof(Recorder) + tally_bytes(listing), _Alignof(ProbeState));
    Recorder *recorder = aligned_alloc(_Alignof(ProbeState), head + listing->probes.count * sizeof(ProbeState));
    if (!recorder) return NULL;
    memset(recorder, 0, head);
    *recorder = (Recorder){recording->recorders,
                           pthread_self(),
                           recording,
                           listing,
                           memory_window(),
                           .l2.cache = recording->rehearsal->l2,
                           .straggling = LEAST_STRAGGLER,
                           .blocks = (BlockTally *)(recorder + 1),
                           .probes = (ProbeState *)((char *)recorder + head)};
    recorder->accesses = (AccessTally *)(recorder->blocks + listing->blocks.count);
    recorder->dram = (DramTally *)(recorder->accesses + listing->tally_count);
    for (ProbeState *state = recorder->probes; state < recorder->probes + listing->probes.count; state++) {
        state->pattern.active = 0;
        state->allocation = (Allocation){0};
    }
    return recording->recorders = recorder;
}

void *recording_open_seat(void *grid) {
    Recording *recording = grid;
    pthread_mutex_lock(&recording->lock);
    Recorder *recorder = recording->recorders;
    while (recorder && !pthread_equal(recorder->thread, pthread_self())) recorder = recorder->next;
    if (!recorder) recorder = new_recorder(recording);
    pthread_mutex_unlock(&recording->lock);
    uint32_t count = recording->cluster_blocks;
    size_t block_bytes = sizeof(RecordedBlock) + recording->warp_count * sizeof(uint64_t);
    RecordedSeat *seat = recorder ? calloc(1, sizeof *seat + count * block_bytes) : NULL;
    if (!seat) return NULL;
    seat->recorder = recorder;
    for (uint32_t i = 0; i < count; i++)
        seat->blocks[i] =
            (RecordedBlock){recorder, .warp_ops = (uint64_t *)(seat->blocks + count) + i * recording->warp_count};
    return seat;
}

void weigh_block(const RecordedBlock *block, uint64_t ops, uint64_t longest_warp) {
    Recorder *recorder = block->recorder;
    recorder->all_ops += ops;
    recorder->longest_warps += longest_warp;
    recorder->straggling = MAX(recorder->straggling, longest_warp + longest_warp / 2);
    recorder->longest_warp = MAX(recorder->longest_warp, longest_warp);
    if (ops && recorder->recording->block_work)
        recorder->recording->block_work[block->number] = (BlockWork){(float)ops, (float)longest_warp};
}

static void end_block(RecordedBlock *block) {
    uint64_t ops = 0, longest = 0;
    for (uint32_t warp = 0; warp < block->recorder->recording->warp_count; warp++) {
        longest = MAX(longest, block->warp_ops[warp]);
        ops += block->warp_ops[warp];
        block->warp_ops[warp] = 0;
    }
    weigh_block(block, ops, longest);
    if (block->precedent) precedent_end(block, ops, longest);
}

void recording_close_seat(void *opened) {
    RecordedSeat *seat = opened;
    for (uint32_t i = 0; i < seat->recorder->recording->cluster_blocks; i++) end_block(&seat->blocks[i]);
    free(seat);
}

void *recording_begin_block(void *seat, uint64_t cluster, uint32_t rank, const ObservedBlock *places) {
    RecordedBlock *block = &((RecordedSeat *)seat)->blocks[rank];
    const Recording *recording = block->recorder->recording;
    end_block(block);
    block->places = *places;
    block->number = cluster * recording->cluster_blocks + rank;
    block->wave = recording->first_wave + (uint32_t)(block->number / recording->wave_blocks);
    block->trace = sample_of(recording, block->number);
    return !block->trace && recording->precedents && precedent_stands_in(block) ? NULL : block;
}

bool recording_waiting(void *seat, bool stuck) {
    if (!stuck) ((RecordedSeat *)seat)->recorder->recording->rehearsal->polls = true;
    return false;
}

static void add_counts(uint64_t *sums, const uint64_t *counts, size_t count) {
    for (size_t i = 0; i < count; i++) sums[i] += counts[i];
}

static void spread_passes(const Recording *recording) {
    const Listing *listing = recording->listing;
    vec_each(probe, &listing->probes) {
        if (probe->space == IR_GLOBAL || probe->space == IR_LOCAL) continue;
        const Access *accesses = &listing->accesses.items[probe->first_access];
        AccessTally *tallies = recording->accesses + (probe->space == IR_GENERIC ? REACHES_SHARED : 0);
        for (uint32_t i = 1; i < probe->access_count; i++) tallies[accesses[i].tally] = tallies[accesses->tally];
    }
}

/* Lines that share a bucket add to it, by about what the average bucket holds. */
static double find_hottest(const double *buckets) {
    double most = 0, sum = 0;
    for (uint32_t i = 0; i < 1 << ATOMIC_BUCKET_BITS; i++) {
        most = MAX(most, buckets[i]);
        sum += buckets[i];
    }
    return most - sum / (1 << ATOMIC_BUCKET_BITS);
}

/* Neighbours that write a sector between them do so in time; scattered stores do not. */
static void settle_writes(Recording *recording) {
    double dirtied = 0, partial = 0, covered = 0;
    for (uint32_t i = 0; i < recording->listing->tally_count; i++) {
        const DramTally *dram = &recording->dram[i];
        dirtied += (double)dram->dirtied_sectors * SECTOR_BYTES;
        partial += (double)dram->partial_sectors * SECTOR_BYTES;
        if (!is_scattered(dram, &recording->accesses[i])) covered += (double)dram->partial_bytes;
    }
    double filled = covered < 0.9 * partial ? fmax(partial - recording->timing->l2_partial_bytes, 0) : 0;
    recording->filled_share = filled / fmax(partial, 1);
    recording->written_back_bytes =
        l2_write_back(recording->rehearsal->l2, (double)recording->arrived_lines * LINE_BYTES, dirtied - filled);
}

void recording_end(Recording *recording) {
    AtomicTally *atomics = NULL;
    for (Recorder *recorder; (recorder = recording->recorders); free(recorder)) {
        recording->recorders = recorder->next;
        add_counts((uint64_t *)recording->blocks, (uint64_t *)recorder->blocks,
                   tally_bytes(recording->listing) / sizeof(uint64_t));
        recording->arrived_lines += recorder->l2.all_lines;
        recording->all_ops += recorder->all_ops;
        recording->longest_warps += recorder->longest_warps;
        recording->longest_warp = MAX(recording->longest_warp, recorder->longest_warp);
        for (uint32_t i = 0; atomics && recorder->atomics && i < 1 << ATOMIC_BUCKET_BITS; i++) {
            atomics->cycles[i] += recorder->atomics->cycles[i];
            atomics->contests[i] += recorder->atomics->contests[i];
        }
        if (atomics)
            free(recorder->atomics);
        else
            atomics = recorder->atomics;
    }
    precedents_settle(recording);
    recording->hottest_atomics = atomics ? find_hottest(atomics->cycles) : 0;
    recording->most_contests = atomics ? find_hottest(atomics->contests) : 0;
    free(atomics);
    spread_passes(recording);
    settle_writes(recording);
}

void recording_free(Recording *recording) {
    for (uint32_t i = 0; i < recording->traced_count; i++) trace_free(&recording->traces[i], recording->warp_count);
    for (BlockTrace *trace; (trace = recording->stragglers); free(trace)) {
        recording->stragglers = trace->next;
        trace_free(trace, recording->warp_count);
    }
    free(recording);
}
