/* Counts what a warp reports. */
#include "base/machine.h"
#include "codegen/window.h"
#include "engine/host.h"
#include "model/recording/recorder.h"

typedef struct {
    RecordedBlock *block;
    const Probe *probe;
    const Access *accesses;
    ProbeState *state;
    uint32_t *slots; /* NULL unless the warp is being traced */
    uint32_t warp, active;
    Reach reach;
} Request;

/* All of a probe's accesses take the same passes, so only the first is tallied until the recording ends. */
static AccessTally *record_passes(const Request *request, uint32_t lanes, uint32_t passes, uint32_t least) {
    AccessTally *tally = &request->block->recorder->accesses[request->accesses->tally + request->reach];
    tally->requests++;
    tally->lanes += lanes;
    tally->units += passes;
    tally->excess += passes - least;
    for (uint32_t i = 0; request->slots && i < request->probe->access_count; i++)
        request->slots[i] = (TracedAccess){.count = passes, .is_shared = true}.bits;
    return tally;
}

static void record_shared(const Request *request, const Lanes *addresses) {
    Pattern *pattern = &request->state->pattern;
    if (!pattern_repeats_shared(pattern, addresses, request->active))
        pattern_of_shared(pattern, request->probe, addresses, request->active, request->accesses->offset);
    record_passes(request, pattern->lane_count, pattern->passes, pattern->least_passes)->retry_loads +=
        pattern->retry_loads;
}

/* A slice of L2 takes one sector at a time, and each further lane on the same address apart. */
static float atomic_cycles(const Request *request, Line line, uint32_t count) {
    const GpuTiming *t = request->block->recorder->recording->timing;
    const Pattern *pattern = &request->state->pattern;
    double again = request->probe->flags & ACCESS_FLOAT ? t->atomic_float_interval : t->atomic_address_interval;
    double cycles =
        count_sectors(line.sectors) * t->atomic_address_interval + pattern->repeated_sectors * again / count;
    return (float)(count == 1 ? MAX(cycles, pattern->passes * again) : cycles);
}

__attribute__((noinline)) static void count_contests(const Request *request, uint64_t first) {
    AtomicTally *atomics = atomics_of(request->block->recorder);
    for (uint32_t lanes = atomics ? request->active : 0; lanes; lanes &= lanes - 1)
        atomics->contests[bucket_of(first + request->state->pattern.distances.u64[trailing_zeros(lanes)])]++;
}

/* Most loads repeat a recent one of the block's, which L2 need not hear of again. Addresses with different strides
 * meet in one block of a family only. */
static bool was_just_read(const RecordedBlock *block, Line line, uint32_t stride) {
    RecentLine *recent = &block->recorder->recent[(line.number ^ line.number >> RECENT_BITS) & low_bits(RECENT_BITS)];
    uint32_t stamp = (uint32_t)block->number + (stride << 24);
    if (recent->number != line.number || recent->stamp != stamp) *recent = (RecentLine){line.number, 0, stamp};
    bool known = !(line.sectors & ~recent->sectors);
    recent->sectors |= line.sectors;
    return known;
}

/* `on_host` is memory that the GPU reaches over PCIe, and does not keep. */
static void record_lines(const Request *request, uint32_t index, const Line *lines, uint32_t count, bool on_host) {
    RecordedBlock *block = request->block;
    Recorder *recorder = block->recorder;
    uint32_t number = request->accesses[index].tally + request->reach, sectors = 0, bytes = 0;
    TracedLine *traced = request->slots ? trace_lines(block->trace, count, &request->slots[index]) : NULL;
    Pattern *pattern = &request->state->pattern;
    uint32_t passes = !traced           ? 0
                      : pattern->active ? pattern_bank_passes(pattern, request->probe->bytes)
                                        : (uint32_t)divide_up(request->probe->bytes, 4);
    DramTally *dram = &recorder->dram[number];
    uint32_t stride = block->precedent ? recorder->family->stride_of[request->accesses->probe] : 0;
    Visit visit = {.tally = number,
                   .reads = request->probe->kind != ACCESS_STORE,
                   .writes = probe_writes(request->probe),
                   .progress = progress_after(block->warp_ops[request->warp])};
    for (const Line *line = lines; line < lines + count; line++) {
        sectors += count_sectors(line->sectors);
        bytes += line->bytes;
        if (!visit.writes && !traced && was_just_read(block, *line, stride)) continue;
        visit.line = line->number;
        visit.sectors = line->sectors;
        visit.is_partial = !visit.reads && line->bytes < count_sectors(line->sectors) * SECTOR_BYTES;
        if (visit.is_partial) dram->partial_bytes += line->bytes;
        if (visit.reads && visit.writes) visit.atomic_cycles = atomic_cycles(request, *line, count);
        bool is_fresh = !on_host && visit_l2(recorder, &visit, block->wave).is_fresh;
        if (block->precedent && !on_host) precedent_note(block, stride, &visit);
        if (traced)
            *traced++ = (TracedLine){
                line->sectors, line->bytes >= LINE_BYTES, is_fresh, on_host, passes, visit.progress, line->number};
    }
    if (on_host) dram->host_bytes += sectors * SECTOR_BYTES;
    AccessTally *tally = &recorder->accesses[number];
    tally->requests++;
    tally->lanes += pattern->lane_count;
    tally->units += sectors;
    tally->lines += count;
    tally->bytes += bytes;
}

/* Frames lie where no device memory does, and a block takes over those of the one whose place it gets. */
__attribute__((noinline)) static void record_local(const Request *request, const Lanes *addresses) {
    const Recording *recording = request->block->recorder->recording;
    uint64_t warp = request->block->number % recording->wave_blocks * recording->warp_count + request->warp;
    uint64_t first = (UINT64_C(1) << 41) + warp * divide_up(recording->local_bytes, sizeof(uint32_t));
    request->state->pattern.active = 0;
    request->state->pattern.lane_count = (uint32_t)__builtin_popcount(request->active);
    for (uint32_t i = 0; i < request->probe->access_count; i++) {
        Line lines[MOST_LINES];
        uint32_t count = lines_of_local(request->probe, addresses, request->active, request->accesses[i].offset, lines);
        for (uint32_t k = 0; k < count; k++) lines[k].number += first;
        record_lines(request, i, lines, count, false);
    }
}

static bool is_on_host(const Request *request, uint64_t address) {
    const Recorder *recorder = request->block->recorder;
    Allocation *last = &request->state->allocation;
    if (address - recorder->window < WINDOW_HALF) return false;
    if (address - last->address >= last->bytes && !memory_find(address, last)) return false;
    if (request->probe->flags & ACCESS_STRONG) recorder->recording->rehearsal->signals = true;
    return last->kind == MEMORY_PINNED || last->kind == MEMORY_REGISTERED;
}

static void record_global(const Request *request, const Probe *probe, const Lanes *addresses) {
    Recorder *recorder = request->block->recorder;
    Pattern *pattern = &request->state->pattern;
    bool repeats = pattern_repeats_global(pattern, addresses, request->active);
    if (!repeats) pattern_of_global(pattern, probe, addresses, request->active);
    uint64_t base = addresses->u64[__builtin_ctz(request->active)];
    UndoLog *undo = probe_writes(probe) ? recorder->recording->rehearsal->undo : NULL;
    bool on_host = is_on_host(request, base + (uint64_t)request->accesses->offset);
    for (uint32_t i = 0; i < probe->access_count; i++) {
        uint64_t first = base + (uint64_t)request->accesses[i].offset;
        Line lines[MOST_LINES];
        uint32_t count = lines_of_pattern(pattern, first, lines);
        record_lines(request, i, lines, count, on_host);
        if (!repeats && !pattern->ascends) recorder->dram[request->accesses[i].tally].scattered_lines += count;
        for (const Run *run = pattern->runs; undo && run < pattern->runs + pattern->run_count; run++)
            undo_note(undo, &recorder->cursor, first + (uint64_t)run->start, run->bytes);
        if (probe->kind != ACCESS_ATOMIC) continue;
        recorder->accesses[request->accesses[i].tally].excess += pattern->passes - 1;
        if (probe->flags & ACCESS_CONTESTS) count_contests(request, first);
    }
}

static Reach reach_of(const RecordedBlock *block, uint64_t address) {
    uint64_t within = address - block->places.block_area;
    return within >= IR_BLOCK_AREA_BYTES      ? REACHES_OWN_SPACE
           : within < IR_BLOCK_AREA_BYTES / 2 ? REACHES_SHARED
                                              : REACHES_LOCAL;
}

__attribute__((noinline)) static void record_generic(Request *request, const Lanes *addresses) {
    const RecordedBlock *block = request->block;
    uint32_t lanes[REACH_COUNT] = {0}, frame = block->recorder->recording->local_bytes;
    Lanes narrow;
    for (unsigned lane = 0; lane < WARP_SIZE; lane++) {
        uint64_t address = addresses->u64[lane];
        Reach reach = reach_of(block, address + (uint64_t)request->accesses->offset);
        lanes[reach] |= request->active & 1U << lane;
        uint64_t own_frame = block->places.local + (uint64_t)(request->warp * WARP_SIZE + lane) * frame;
        narrow.u32[lane] = (uint32_t)(address - (reach == REACHES_LOCAL ? own_frame : block->places.shared));
    }
    for (Reach reach = 0; reach < REACH_COUNT; reach++) {
        if (!(request->active = lanes[reach])) continue;
        request->reach = reach;
        if (reach == REACHES_OWN_SPACE) {
            record_global(request, request->probe, addresses);
            continue;
        }
        /* The pattern that is kept is that of the wide addresses. */
        request->state->pattern.active = 0;
        (reach == REACHES_SHARED ? record_shared : record_local)(request, &narrow);
        request->state->pattern.active = 0;
    }
}

__attribute__((noinline)) static void record_texture(const Request *request, const BuiltinCall *call) {
    Lanes addresses = {0};
    Probe probe = *request->probe;
    if ((probe.bytes = texel_addresses(call, &addresses))) record_global(request, &probe, &addresses);
}

static void record_constant(const Request *request, const Lanes *addresses) {
    const Probe *probe = request->probe;
    bool wide = probe->space == IR_CONST;
    uint32_t passes = probe->flags & ACCESS_UNIFORM ? 1 : distinct_addresses(addresses, wide, request->active);
    record_passes(request, (uint32_t)__builtin_popcount(request->active), passes, 1);
    for (uint32_t i = 0; wide && request->slots && i < probe->access_count; i++) {
        uint64_t address = addresses->u64[trailing_zeros(request->active)] + (uint64_t)request->accesses[i].offset;
        request->slots[i] |= (TracedAccess){.first_line = address / CONSTANT_LINE_BYTES % CONSTANT_LINES}.bits;
    }
}

static void record_clock(const Request *request) {
    if (!request->slots || !request->block->recorder->listing->blocks.items[request->probe->block].spins) return;
    uint64_t spun = machine_nanoseconds() - request->block->trace->warps[request->warp].spinning_since;
    *request->slots = (uint32_t)MIN(spun, UINT32_MAX);
    request->block->recorder->recording->spun = MAX(request->block->recorder->recording->spun, spun);
}

static void record_sleep(const Request *request, const Lanes *durations) {
    enum { LONGEST_SLEEP = MILLISECOND };
    uint32_t nanoseconds = MIN(durations->u32[trailing_zeros(request->active)], LONGEST_SLEEP);
    record_passes(request, 0, 0, 0)->units += nanoseconds;
    for (uint32_t i = 0; request->slots && i < request->probe->access_count; i++) request->slots[i] = nanoseconds;
}

static void record_access(RecordedBlock *block, uint32_t number, const BuiltinCall *call) {
    const Recorder *recorder = block->recorder;
    const Probe *probe = &recorder->listing->probes.items[number];
    uint32_t warp = call->first_thread / WARP_SIZE;
    Request request = {block,
                       probe,
                       &recorder->listing->accesses.items[probe->first_access],
                       &recorder->probes[number],
                       block->trace ? trace_slots(block, warp, probe) : NULL,
                       warp,
                       call->active & probe->lanes,
                       REACHES_OWN_SPACE};
    const Lanes *addresses = &call->arguments[1];
    if (!request.active) return;
    if (probe->space == IR_SHARED)
        record_shared(&request, addresses);
    else if (probe->kind == ACCESS_TEXTURE)
        record_texture(&request, call);
    else if (probe->space == IR_GLOBAL)
        record_global(&request, probe, addresses);
    else if (probe->kind == ACCESS_CLOCK)
        record_clock(&request);
    else if (probe->kind == ACCESS_SLEEP)
        record_sleep(&request, addresses);
    else if (probe->kind == ACCESS_DETOUR)
        record_passes(&request, (uint32_t)__builtin_popcount(request.active), 1, 1);
    else if (probe->space == IR_LOCAL)
        record_local(&request, addresses);
    else if (probe->space == IR_GENERIC)
        record_generic(&request, addresses);
    else
        record_constant(&request, addresses);
}

HOST_CLONES __attribute__((flatten)) void recording_event(const BuiltinCall *call) {
    RecordedBlock *block = call->observed;
    uint32_t kind = call->arguments[0].u32[0] & low_bits(EVENT_KIND_BITS),
             number = call->arguments[0].u32[0] >> EVENT_KIND_BITS;
    if (kind == EVENT_ACCESS) {
        record_access(block, number, call);
        return;
    }
    BlockTally *tally = &block->recorder->blocks[number];
    if (kind == EVENT_DIVERGED) {
        tally->diverged++;
        return;
    }
    uint32_t warp = call->first_thread / WARP_SIZE;
    tally->warps++;
    tally->lanes += (uint32_t)__builtin_popcount(call->active);
    const ListedBlock *listed = &block->recorder->listing->blocks.items[number];
    block->warp_ops[warp] += listed->spins ? 0 : listed->ops.count;
    if (block->warp_ops[warp] > block->recorder->straggling && !block->trace)
        trace_straggler(block, block->warp_ops[warp]);
    if (block->trace) trace_block(block, warp, number);
}
