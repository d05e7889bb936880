/* The way of a memory request: the SM's load/store unit and L1, the crossbar, L2 and DRAM. Each part has a queue, and a
 * request is done one latency after the last of them has started on it. */
#include "model/simulation/sm.h"

#include <cuda.h>
#include <math.h>

enum {
    QUEUED_CYCLES = 96,  /* of work that the load/store unit takes on before a warp must wait */
    POSTED_CYCLES = 600, /* the same, for stores on their way out */
    L1_WAYS = 4,
    L1_ENTRIES_PER_LINE = 2 * L1_WAYS,
    RECENT_CYCLES = 2000,
};

static bool is_fixed(const Workload *work, const Access *access, const Probe *probe) {
    if (access->line != work->scenario.line) return false;
    switch (work->scenario.fix) {
    case FIX_COALESCE: return probe->space <= IR_GLOBAL && probe->kind <= ACCESS_STORE;
    case FIX_PAD: return probe->space == IR_SHARED && probe->kind <= ACCESS_STORE;
    case FIX_CONSTANT: return probe->space == IR_CONST;
    case FIX_ATOMICS: return probe->kind == ACCESS_ATOMIC;
    default: return false;
    }
}

/* Turning round between reads and writes costs most when there are as many of each. */
static double mixing_penalty(const GpuTiming *t, double read, double written) {
    double even = 2 / t->dram_copy_bandwidth / (1 / t->dram_read_bandwidth + 1 / t->dram_write_bandwidth);
    return read + written > 0 ? 1 + (even - 1) * sqrt(2 * fmin(read, written) / (read + written)) : 1;
}

/* Random reads of a table miss at first, and less and less as it comes into L2. */
static void fade_misses(const Workload *work, AccessCost *cost, const AccessTally *tally, const DramTally *dram) {
    const Recording *recording = work->recording;
    double uses = (double)tally->lines / fmax((double)dram->fetches, 1),
           requests = (double)tally->requests / work->sharers;
    cost->weight = cost->fading = 1;
    bool is_whole =
        work->block_count == recording->blocks_per_sm && recording->longest_warp < recording->most_traced_ops;
    if (!is_scattered(dram, tally) || !is_whole || uses < 2 || requests < 2 ||
        recording->arrived_lines > l2_lines(recording->rehearsal->l2))
        return;
    cost->fading = exp(-uses / requests);
    cost->weight = requests * (1 - cost->fading) / (1 - exp(-uses));
}

static void share_dram_time(MemoryPath *path) {
    const Recording *recording = path->work->recording;
    const Listing *listing = recording->listing;
    const GpuTiming *t = path->timing;
    double fetched = 0, dirtied = 0;
    for (uint32_t i = 0; i < listing->tally_count; i++) {
        fetched += (double)recording->dram[i].fetched_sectors * SECTOR_BYTES;
        dirtied += ((double)recording->dram[i].dirtied_sectors -
                    recording->filled_share * (double)recording->dram[i].partial_sectors) *
                   SECTOR_BYTES;
    }
    double written = recording->written_back_bytes, penalty = mixing_penalty(t, fetched, written);
    /* What earlier launches left to write is charged to whatever pushes it out. */
    double own_share = dirtied > 0 ? fmin(written / dirtied, 1) : 0;
    double old_share = (written - own_share * dirtied) / fmax(fetched + dirtied, 1);
    for (uint32_t i = 0; i < listing->accesses.count; i++) {
        const DramTally *dram = &recording->dram[listing->accesses.items[i].tally];
        const AccessTally *tally = &recording->accesses[listing->accesses.items[i].tally];
        double filled = recording->filled_share * (double)dram->partial_sectors * SECTOR_BYTES;
        double read = (double)dram->fetched_sectors * SECTOR_BYTES,
               changed = (double)dram->dirtied_sectors * SECTOR_BYTES;
        double fetches = (double)dram->fetches, rows = (double)dram->rows;
        if (path->costs[i].is_fixed && path->work->scenario.fix == FIX_COALESCE) {
            fetches = (read = fmin(read, (double)tally->bytes)) / LINE_BYTES;
            changed = fmin(changed, (double)tally->bytes);
            rows = filled = 0;
        }
        double reading = read > 0 ? fmax(read / t->dram_read_bandwidth, rows / t->dram_random_read_rate) : 0;
        double writing = changed > 0 ? own_share * (1 - filled / changed) *
                                           fmax(changed / t->dram_write_bandwidth, rows / t->dram_random_read_rate)
                                     : 0;
        /* Filling goes by the sector, in no order but that of a row's own. */
        double filling = filled > 0
                             ? fmax(2 * filled / t->dram_copy_bandwidth,
                                    (is_scattered(dram, tally) ? 1 : fmin(2 * rows / (changed / SECTOR_BYTES), 1)) *
                                        filled / SECTOR_BYTES / t->dram_random_write_rate)
                             : 0;
        double nanoseconds = reading + writing + filling + old_share * (read + changed) / t->dram_write_bandwidth;
        fade_misses(path->work, &path->costs[i], tally, dram);
        path->costs[i].fetches = fetches / fmax((double)tally->requests, 1);
        path->costs[i].dram = nanoseconds * penalty * path->cycles_per_byte / fmax((double)tally->requests, 1);
    }
}

/* A warp that has waited for a load stores a few fields with no other warp in between, and L1 joins them. */
static double merged_share(const Workload *work, const Access *access, const Probe *probe) {
    enum { FEW_FIELDS = 4, FEW_LINES = 8 };
    const Listing *listing = work->recording->listing;
    const AccessTally *tally = &work->recording->accesses[access->tally];
    if (probe->kind != ACCESS_STORE || probe->space > IR_GLOBAL || !listing->loads_global ||
        tally->lines > FEW_LINES * tally->requests)
        return 0;
    const Access *first = access, *end = access + 1;
    while (first->adjoins && access - first < WARP_SIZE) first--;
    while (end < listing->accesses.items + listing->accesses.count && end->adjoins && end - first < WARP_SIZE) end++;
    double fewness = fmin(FEW_FIELDS / (double)(end - first), 1);
    return access->adjoins ? fmin(work->gpu->timing.store_merge_share, 1) * fewness * fewness : 0;
}

MemoryPath memory_path_create(const Workload *work, Arena *arena) {
    const Recording *recording = work->recording;
    const Listing *listing = recording->listing;
    MemoryPath path = {work, &work->gpu->timing, .costs = arena_array(arena, AccessCost, listing->accesses.count)};
    path.cycles_per_byte = gpu_cycles_per_ns(work->gpu) * work->sharers;
    path.l1_lines = (uint64_t)fmin(
        fmax((path.timing->l1_bytes - (double)recording->residency.shared_bytes) / LINE_BYTES, 1), 1 << 16);
    uint64_t traced = 1;
    for (uint32_t i = 0; i < work->block_count; i++) traced += work->blocks[i].line_count;
    path.l1_mask = (uint32_t)low_bits(log2_ceil(MIN(path.l1_lines, traced) * L1_ENTRIES_PER_LINE));
    path.constants = arena_array(arena, ConstantLine, CONSTANT_LINES);
    path.l1 = arena_array(arena, L1Entry, path.l1_mask + 1);
    for (uint32_t i = 0; i < listing->accesses.count; i++) {
        const Access *access = &listing->accesses.items[i];
        const Probe *probe = &listing->probes.items[access->probe];
        const AccessTally *tally = &recording->accesses[access->tally];
        double requests = fmax((double)tally->requests, 1);
        AccessCost *cost = &path.costs[i];
        cost->is_fixed = is_fixed(work, access, probe);
        cost->kept_share = probe->space == IR_SHARED
                               ? 1 - (double)tally->excess / fmax((double)tally->units, 1)
                               : (double)tally->bytes / LINE_BYTES / fmax((double)tally->lines, 1);
        cost->merged_share = merged_share(work, access, probe);
        cost->passes = cost->is_fixed ? 1 : 1 + (double)tally->excess / requests;
    }
    share_dram_time(&path);
    return path;
}

static Delay queue_up(MemoryPath *path, Unit unit, double now, double cycles, double latency) {
    double start = serve(&path->servers[unit], now, cycles);
    return (Delay){MAX(now, start - QUEUED_CYCLES), start + cycles - 1 + latency};
}

/* The first constant cache takes a line at a time from the second, which takes four from L2. */
static double fetch_constant(MemoryPath *path, uint32_t line, double now) {
    enum { FETCHED_LINES = 4 };
    const GpuTiming *t = path->timing;
    ConstantLine *own = &path->constants[line], *first = &path->constants[line - line % FETCHED_LINES];
    if (!first->fetched_at) first->fetched_at = now + (path->work->cold ? t->dram_latency : t->l2_latency);
    if (!own->number || (path->constant_count - own->number) * CONSTANT_LINE_BYTES >= t->constant_cache_bytes) {
        own->number = ++path->constant_count;
        own->arrives_at = fmax(now + t->constant_miss_latency, first->fetched_at);
    }
    return own->arrives_at;
}

static Delay read_constant(MemoryPath *path, const Probe *probe, const AccessCost *cost, TracedAccess traced,
                           double now) {
    const GpuTiming *t = path->timing;
    double passes = cost->is_fixed ? 1 : traced.count;
    Delay delay = probe->flags & ACCESS_UNIFORM
                      ? (Delay){now, now}
                      : queue_up(path, UNIT_constant, now, passes * t->constant_address_interval, t->constant_latency);
    if (probe->space == IR_CONST) delay.done = fmax(delay.done, fetch_constant(path, traced.first_line, now));
    if (probe->flags & ACCESS_UNIFORM) delay.accepted = delay.done;
    return delay;
}

static Delay access_banks(MemoryPath *path, const Probe *probe, const AccessCost *cost, double passes, double now) {
    const GpuTiming *t = path->timing;
    if (cost->is_fixed) passes *= cost->kept_share;
    /* Idle lanes save a wide access wavefronts, but no time. */
    passes = fmax(passes, ceil(probe->bytes / (probe->kind == ACCESS_LOAD ? 8.0 : 4.0)));
    if (probe->flags & ACCESS_RETRIES) {
        /* On one address, the block's other warps spoil tries too. */
        if (probe->flags & ACCESS_UNIFORM) passes *= (path->work->warps_taken + 1) / 2.0;
        Delay delay = queue_up(path, UNIT_l1, now, passes * (1 + 2 * t->shared_atomic_interval), 0);
        delay.done += passes * (2 * t->shared_latency + t->branch_latency);
        return delay;
    }
    double each = probe->kind == ACCESS_ATOMIC ? t->shared_atomic_interval : 1 / t->shared_wavefront_rate;
    return queue_up(path, UNIT_l1, now, passes * each, t->shared_latency);
}

/* As in L2, a line stays until a cacheful of others have been used. */
static L1Entry *look_up(MemoryPath *path, uint64_t line) {
    L1Entry *ways = &path->l1[scatter(line) >> 40 & path->l1_mask & ~(L1_WAYS - 1U)], *entry = ways;
    for (L1Entry *way = ways + 1; way < ways + L1_WAYS && entry->line != line; way++)
        if (way->line == line || way->used < entry->used) entry = way;
    uint64_t age = path->l1_clock - entry->used;
    if (entry->line != line || age > path->l1_lines)
        *entry = (L1Entry){.line = line, .used = ++path->l1_clock, .in_l2 = entry->line == line ? entry->in_l2 : 0};
    else if (age > path->l1_lines / 4)
        entry->used = ++path->l1_clock;
    return entry;
}

/* A line costs at least what one sector does. */
static double line_cost(uint32_t sectors, double line_rate, double sector_rate) {
    return SECTOR_BYTES * fmax(sectors / line_rate, 1 / sector_rate);
}

static double pay_dram(MemoryPath *path, AccessCost *cost, double now) {
    double owed = cost->dram_owed, passed = fmax(now - path->dram_work_at, 0);
    cost->dram_owed = 0;
    path->dram_work = path->dram_work * RECENT_CYCLES / (RECENT_CYCLES + passed) + owed;
    path->dram_work_at += passed;
    return serve(&path->servers[UNIT_dram], now, owed) + owed / 2;
}

/* Half the channels hang on the other partition of L2, some are being refreshed, and all have queues. */
static double dram_latency(const MemoryPath *path, uint64_t line) {
    const GpuTiming *t = path->timing;
    uint64_t hash = scatter(line / CHANNEL_LINES);
    hash = (hash ^ hash >> 29) * UINT64_C(0xbf58476d1ce4e5b9);
    double side = hash >> 31 & 1 ? 0.5 : -0.5, chance = (double)(hash >> 32) * 0x1p-32;
    double refresh = fmax(1 - chance / t->dram_refresh_share, 0) - t->dram_refresh_share / 2;
    double load = fmin(path->dram_work / RECENT_CYCLES, 0.9);
    return t->dram_latency + side * (t->l2_far_latency - t->l2_latency) + refresh * t->dram_refresh_time +
           t->dram_queue_time * load * load / (1 - load);
}

/* Of the blocks that read a line at about the same time, only the first waits for DRAM. */
static bool waits_for_dram(MemoryPath *path, AccessCost *cost, TracedLine line) {
    if (!line.is_fresh) return false;
    if (cost->fetches_owed >= 0.5) {
        cost->fetches_owed -= 1;
        return true;
    }
    if (l2_was_asked_earlier(path->work->recording->rehearsal->l2, line.number, line.progress)) return false;
    path->followed = true;
    return path->work->leads;
}

/* In a larger grid, other blocks will have come to a page first. */
static double translate(MemoryPath *path, uint64_t line, double now) {
    enum { PAGE_LINES = (32 << 20) / LINE_BYTES };
    const GpuTiming *t = path->timing;
    if (!path->work->cold) return now;
    double *page_at = &path->pages_at[line / PAGE_LINES % COUNT_OF(path->pages_at)];
    if (!path->translated_at) *page_at = path->translated_at = now + t->translation_miss_latency;
    if (!*page_at && path->work->leads) *page_at = now + t->page_miss_latency;
    return fmax(now, fmax(path->translated_at, *page_at));
}

static double cross_pcie(MemoryPath *path, uint32_t sectors, double now) {
    const GpuTiming *t = path->timing;
    return serve(&path->servers[UNIT_pcie], now,
                 sectors * SECTOR_BYTES / t->pinned_to_device_bandwidth * path->cycles_per_byte);
}

/* Brings the sectors to the entry. */
static void fetch(MemoryPath *path, AccessCost *cost, TracedLine line, L1Entry *entry, uint32_t missing, double now) {
    const GpuTiming *t = path->timing;
    uint32_t sectors = count_sectors(missing), fetched = path->work->recording->rehearsal->l2->fetched[missing];
    bool from_dram = missing & ~entry->in_l2 && waits_for_dram(path, cost, line);
    now = translate(path, line.number, now);
    double start = serve(&path->servers[UNIT_crossbar], now,
                         line_cost(sectors, t->crossbar_read_rate, t->crossbar_sector_read_rate));
    double nanoseconds = line_cost(sectors, t->l2_read_bandwidth, t->l2_sector_read_bandwidth);
    if (from_dram) nanoseconds += count_sectors(fetched) * SECTOR_BYTES / t->l2_fill_bandwidth;
    start = fmax(start, serve(&path->servers[UNIT_l2], now, nanoseconds * path->cycles_per_byte));
    double paid = pay_dram(path, cost, now), done = start + t->l2_latency;
    if (line.is_on_host) done = fmax(start, cross_pcie(path, sectors, now)) + 3 * t->dram_latency;
    if (from_dram) done = fmax(start, paid) + dram_latency(path, line.number);
    path->l2_sectors += sectors;
    entry->arrives_at = fmaxf(entry->arrives_at, (float)done);
    entry->sectors |= missing;
    entry->in_l2 |= fetched;
}

static double bank_cycles(const MemoryPath *path, const AccessCost *cost, const TracedLine *lines, uint32_t count) {
    return (cost->is_fixed ? count : lines->bank_passes) / path->timing->l1_wavefront_rate;
}

static Delay load(MemoryPath *path, const Probe *probe, AccessCost *cost, const TracedLine *lines, uint32_t count,
                  double now) {
    const GpuTiming *t = path->timing;
    bool is_texture = probe->kind == ACCESS_TEXTURE;
    double start = fmax(now, path->servers[UNIT_l1].free_at), arrives = 0, cycles = 0;
    for (const TracedLine *line = lines; line < lines + count; line++) {
        L1Entry uncached = {0}, *entry = probe->flags & ACCESS_PAST_L1 ? &uncached : look_up(path, line->number);
        uint32_t missing = (cost->is_fixed && count < 4 ? 15U : line->sectors) & ~entry->sectors;
        if (missing) fetch(path, cost, *line, entry, missing, start + cycles);
        arrives = fmax(arrives, entry->arrives_at);
        cycles += 1 / (missing ? t->l1_miss_line_rate : t->l1_hit_line_rate);
    }
    cycles = fmax(fmax(cycles, t->l1_load_interval), bank_cycles(path, cost, lines, count));
    Delay delay = queue_up(path, UNIT_l1, now, cycles, t->l1_latency);
    if (is_texture) {
        delay = queue_up(path, UNIT_texture, now, WARP_SIZE / t->texture_rate, t->texture_latency);
        arrives += t->texture_latency - t->l1_latency;
    }
    delay.done = fmax(delay.done, arrives);
    return delay;
}

/* What a store puts on the crossbar, in sectors. Unless all of the line is written, a mask goes with it, and costs as
 * much as a sector. One that adds sectors to the line of an earlier one joins it. */
static uint32_t send_line(MemoryPath *path, TracedLine line) {
    for (TracedLine *earlier = path->leaving; earlier < path->leaving + MERGED_LINES; earlier++) {
        uint32_t more = count_sectors(line.sectors & ~earlier->sectors);
        if (earlier->number != line.number || !more) continue;
        earlier->sectors |= line.sectors;
        return more;
    }
    path->leaving[path->leaving_count++ % MERGED_LINES] = line;
    return count_sectors(line.sectors) + !line.is_whole;
}

static Delay store(MemoryPath *path, const Probe *probe, AccessCost *cost, const TracedLine *lines, uint32_t count,
                   double now) {
    const GpuTiming *t = path->timing;
    bool is_atomic = probe->kind == ACCESS_ATOMIC, is_fresh = false;
    double out = 0, l2 = 0, sectors = 0;
    for (const TracedLine *line = lines; line < lines + count; line++) {
        uint32_t own = cost->is_fixed && !is_atomic ? 4 : count_sectors(line->sectors);
        double bytes = SECTOR_BYTES * (is_atomic        ? own + 1
                                       : cost->is_fixed ? own
                                                        : send_line(path, *line) * (1 - cost->merged_share));
        out += bytes / t->crossbar_write_rate;
        l2 += bytes / t->l2_write_bandwidth * path->cycles_per_byte;
        sectors += own;
        is_fresh |= line->is_fresh;
        if (line->is_on_host) cross_pcie(path, own, now);
        if (!is_atomic) look_up(path, line->number)->sectors |= line->sectors;
    }
    path->l2_sectors += sectors;
    double passes = is_atomic && count == 1 ? cost->passes : 1;
    Server *l1 = &path->servers[UNIT_l1];
    Delay delay = queue_up(path, UNIT_l1, now,
                           fmax(count * passes / t->l1_miss_line_rate, bank_cycles(path, cost, lines, count)), 0);
    double start = fmax(serve(&path->servers[UNIT_crossbar_out], delay.done, out * passes),
                        serve(&path->servers[UNIT_l2], delay.done, l2));
    if (is_atomic)
        start = fmax(start, serve(&path->servers[UNIT_atomics], delay.done,
                                  sectors * passes / t->atomic_sector_rate * path->work->sharers));
    start = fmax(start, pay_dram(path, cost, delay.done));
    l1->free_at = fmax(l1->free_at, start - POSTED_CYCLES);
    delay.done =
        translate(path, lines->number, start) + (is_fresh ? t->dram_latency : (t->l2_latency + t->l2_far_latency) / 2);
    path->last_store_at = fmax(path->last_store_at, start);
    if (is_atomic && !path->first_atomic_at) path->first_atomic_at = delay.done;
    return delay;
}

/* A warp wakes when the timer next passes a multiple of its request, rounded up to a power of two. */
static Delay sleep_for(const MemoryPath *path, uint32_t nanoseconds, double now) {
    double period = ldexp(gpu_cycles_per_ns(path->work->gpu), (int)log2_ceil(MAX(nanoseconds, 1)));
    double woken = (floor(now / period) + 1) * period;
    return (Delay){woken, woken};
}

Delay memory_path_access(MemoryPath *path, uint32_t access, TracedAccess traced, const TracedLine *lines, double now) {
    const Listing *listing = path->work->recording->listing;
    const Probe *probe = &listing->probes.items[listing->accesses.items[access].probe];
    AccessCost *cost = &path->costs[access];
    if (probe->space == IR_LOCAL && path->work->scenario.fix == FIX_LOCAL) return (Delay){now, now};
    if (probe->kind == ACCESS_CLOCK) return (Delay){now, now + traced.bits * gpu_cycles_per_ns(path->work->gpu)};
    if (probe->kind == ACCESS_SLEEP) return sleep_for(path, traced.bits, now);
    if (!traced.count) return queue_up(path, UNIT_l1, now, 1, 0); /* predicated off, but issued all the same */
    if (probe->space == IR_CONST || probe->space == IR_PARAM) return read_constant(path, probe, cost, traced, now);
    if (traced.is_shared) return access_banks(path, probe, cost, traced.count, now);
    uint32_t count = traced.count;
    if (cost->is_fixed && probe->kind != ACCESS_ATOMIC) count = (uint32_t)fmin(ceil(count * cost->kept_share), count);
    cost->dram_owed += cost->dram * cost->weight;
    cost->fetches_owed += cost->fetches * cost->weight;
    cost->weight *= cost->fading;
    bool writes = probe_writes(probe);
    return (writes ? store : load)(path, probe, cost, lines + traced.first_line, count, now);
}

/* Each word of a warp's frames is a line. Once those of the resident warps overflow L2, most soon go to DRAM. */
Delay memory_path_spill(MemoryPath *path, bool stores, uint32_t warp_slot, uint32_t word, double now) {
    if (path->work->scenario.fix == FIX_LOCAL) return (Delay){now, now};
    const Recording *recording = path->work->recording;
    uint64_t slots = recording->listing->spill_slots, number = (UINT64_C(3) << 40) + warp_slot * slots + word;
    double bytes =
        (double)(MIN(recording->block_count, recording->wave_blocks) * recording->warp_count * slots * LINE_BYTES);
    double missing = fmin(fmax(2 * (bytes / GPU_ATTRIBUTE(path->work->gpu, L2_CACHE_SIZE) - 1), 0), 1);
    AccessCost cost = {.dram_owed = missing * LINE_BYTES / path->timing->dram_copy_bandwidth * path->cycles_per_byte};
    TracedLine line = {.sectors = 15, .is_whole = true, .bank_passes = 1, .number = number};
    Probe probe = {stores ? ACCESS_STORE : ACCESS_LOAD, .space = IR_LOCAL};
    return (stores ? store : load)(path, &probe, &cost, &line, 1, now);
}

double memory_path_drained_at(const MemoryPath *path) {
    double last = path->last_store_at ? path->last_store_at + path->timing->store_drain_time : 0;
    for (Unit unit = 0; unit < UNIT_COUNT; unit++) last = fmax(last, path->servers[unit].free_at);
    return last;
}
