/* The steps of the sampled blocks' warps. */
#include "base/machine.h"
#include "model/recording/recorder.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_TRACED_LINES = 1 << 21 };

void trace_block(const RecordedBlock *block, uint32_t warp, uint32_t number) {
    const Recording *recording = block->recorder->recording;
    const ListedBlock *listed = &recording->listing->blocks.items[number];
    WarpTrace *trace = &block->trace->warps[warp];
    if (listed->spins && trace->count && trace->words[trace->block_at] == number) return;
    if (listed->spins) trace->spinning_since = machine_nanoseconds();
    uint32_t end = trace->count + 1 + listed->access_count;
    bool goes_on = trace->ops == trace->traced_ops && trace->ops < recording->most_traced_ops &&
                   block->trace->line_count < MOST_TRACED_LINES / recording->traced_count;
    trace->ops += listed->spins ? 0 : listed->ops.count;
    if (!goes_on || !make_room(&trace->words, &trace->capacity, end, sizeof *trace->words)) return;
    trace->traced_ops = trace->ops;
    trace->block_at = trace->count;
    trace->words[trace->count] = number;
    memset(trace->words + trace->count + 1, 0, listed->access_count * sizeof *trace->words);
    trace->count = end;
}

uint32_t *trace_slots(const RecordedBlock *block, uint32_t warp, const Probe *probe) {
    const WarpTrace *trace = &block->trace->warps[warp];
    if (!trace->count || trace->ops != trace->traced_ops || trace->words[trace->block_at] != probe->block) return NULL;
    return trace->words + trace->block_at + 1 + block->recorder->listing->accesses.items[probe->first_access].slot;
}

TracedLine *trace_lines(BlockTrace *trace, uint32_t count, uint32_t *slot) {
    uint32_t first = trace->line_count;
    if (first >= 2 * MOST_TRACED_LINES ||
        !make_room(&trace->lines, &trace->line_capacity, first + count, sizeof *trace->lines))
        return NULL;
    trace->line_count += count;
    *slot = (TracedAccess){.count = count, .first_line = first}.bits;
    return trace->lines + first;
}

void trace_straggler(RecordedBlock *block, uint64_t ops) {
    Recording *recording = block->recorder->recording;
    block->recorder->straggling = 2 * ops;
    BlockTrace *trace = calloc(1, sizeof *trace + recording->warp_count * sizeof *trace->warps);
    if (!trace) return;
    trace->warps = (WarpTrace *)(trace + 1);
    pthread_mutex_lock(&recording->lock);
    trace->next = recording->stragglers;
    recording->stragglers = block->trace = trace;
    pthread_mutex_unlock(&recording->lock);
}

void trace_free(const BlockTrace *trace, uint32_t warp_count) {
    free(trace->lines);
    for (uint32_t warp = 0; warp < warp_count; warp++) free(trace->warps[warp].words);
}
