/* List scheduling. A warp issues in order, so how many loads it has in flight is settled here: the instruction with the
 * longest way to go comes first, for as long as there are registers for the results. */
#include "model/listing/draft.h"

#include <stdlib.h>

enum {
    WINDOW = 192, /* how far ahead of its place an instruction may move */
    NEAR = 12,
    SPARED_REGISTERS = 10,
};

typedef struct {
    const DraftOp *draft;
    int32_t sources[MOST_SOURCES]; /* in the block, or -1 */
    uint32_t users_left;
    float latency, height, done_at;
    const Probe *probe;
    int64_t offset;
    int32_t follows; /* the latest access that it may not pass, or -1 */
    bool is_placed;
} Node;

typedef struct {
    uint32_t result;
    int32_t index;
} Place;

static int compare_places(const void *first, const void *second) {
    uint32_t x = ((const Place *)first)->result, y = ((const Place *)second)->result;
    return (x > y) - (x < y);
}

static const Place *find_place(const Place *places, uint32_t count, uint32_t result) {
    return bsearch(&(Place){.result = result}, places, count, sizeof *places, compare_places);
}

static void describe_access(const Draft *draft, Node *node) {
    const Access *access = &draft->listing->accesses.items[node->draft->op.access];
    const Probe *probe = node->probe = &draft->listing->probes.items[access->probe];
    const GpuTiming *timing = draft->source->timing;
    node->offset = access->offset;
    node->latency = (float)(probe->space <= IR_GLOBAL ? timing->l2_latency : timing->shared_latency);
    if (probe->kind == ACCESS_STORE || probe->flags & ACCESS_UNIFORM) node->latency = 1;
}

static bool only_reads(const Probe *probe) { return !probe_writes(probe) && !(probe->flags & ACCESS_STRONG); }

/* Stores keep their order, and different pointers may point at the same bytes. One that steps from trip to trip does
 * not meet itself. */
static bool may_conflict(const Draft *draft, const Node *first, const Node *second) {
    const Probe *x = first->probe, *y = second->probe;
    if (!x || (only_reads(x) && only_reads(y)) || (x->flags | y->flags) & ACCESS_READ_ONLY) return false;
    if (x->space != y->space) return x->space == IR_GENERIC || y->space == IR_GENERIC;
    if (x->base != y->base || (!only_reads(x) && !only_reads(y))) return true;
    const IrInst *base = draft->places.items[x - draft->listing->probes.items].address;
    if (first->draft->op.trip != second->draft->op.trip && base->op == IR_phi) return false;
    return first->offset < second->offset + y->bytes && second->offset < first->offset + x->bytes;
}

static void order_accesses(const Draft *draft, Node *nodes, uint32_t count) {
    for (int32_t i = 0; i < (int32_t)count; i++) {
        nodes[i].follows = -1;
        for (int32_t k = MAX(i - WINDOW, 0); nodes[i].probe && k < i; k++)
            if (may_conflict(draft, &nodes[k], &nodes[i])) nodes[i].follows = k;
    }
}

static Node *make_nodes(const Draft *draft, const DraftOps *ops, Place *places) {
    ClassCost costs[CLASS_COUNT];
    class_costs(draft->source->timing, costs);
    Node *nodes = arena_array(draft->arena, Node, ops->count);
    for (uint32_t i = 0; i < ops->count; i++) places[i] = (Place){ops->items[i].op.result, (int32_t)i};
    qsort(places, ops->count, sizeof *places, compare_places);
    for (uint32_t i = ops->count; i--;) {
        Node *node = &nodes[i];
        node->draft = &ops->items[i];
        node->latency = costs[node->draft->op.class].latency;
        if (node->draft->op.class == CLASS_access) describe_access(draft, node);
        node->height += node->latency;
        for (unsigned k = 0; k < MOST_SOURCES; k++) {
            const Place *place = find_place(places, ops->count, node->draft->op.sources[k]);
            node->sources[k] =
                place && place->index < (int32_t)i && !(node->draft->carried >> k & 1) ? place->index : -1;
            if (node->sources[k] < 0) continue;
            nodes[place->index].users_left++;
            nodes[place->index].height = MAX(nodes[place->index].height, node->height);
        }
    }
    order_accesses(draft, nodes, ops->count);
    return nodes;
}

/* How many more registers are in use after it. */
static int growth(const Node *nodes, const Node *node) {
    int more = node->users_left && !node->draft->is_used_elsewhere ? node->draft->width : 0;
    for (unsigned k = 0; k < MOST_SOURCES; k++) {
        const Node *source = node->sources[k] < 0 ? NULL : &nodes[node->sources[k]];
        if (source && source->users_left == 1 && !source->draft->is_used_elsewhere) more -= source->draft->width;
    }
    return more;
}

/* When its sources are there, or a negative time if one has no place yet. */
static float ready_at(const Node *nodes, const Node *node, float now) {
    for (unsigned k = 0; k < MOST_SOURCES; k++) {
        if (node->sources[k] < 0) continue;
        if (!nodes[node->sources[k]].is_placed) return -1;
        now = MAX(now, nodes[node->sources[k]].done_at);
    }
    return now;
}

static Node *pick(Node *nodes, uint32_t first, uint32_t count, float now, int free_registers) {
    Node *best = NULL;
    float best_time = 0;
    for (Node *node = &nodes[first]; node < nodes + MIN(count, first + WINDOW); node++) {
        if (node->is_placed) continue;
        if (node->draft->op.class >= CLASS_branch) break;
        bool must_wait = node->follows >= 0 && !nodes[node->follows].is_placed;
        bool is_quick_load = node->probe && node->probe->kind == ACCESS_LOAD && node->probe->space == IR_SHARED;
        float time = must_wait ? -1 : ready_at(nodes, node, now);
        /* A short wait is not worth the registers that arithmetic needs to overlap. */
        int spared = is_quick_load && node > nodes + first + NEAR ? SPARED_REGISTERS : 0;
        if (time < 0 || growth(nodes, node) > MAX(free_registers - spared, 0)) continue;
        if (best && (time > best_time || (time == best_time && node->height <= best->height))) continue;
        best = node;
        best_time = time;
    }
    return best ? best : &nodes[first];
}

Ops draft_order(const Draft *draft, const DraftOps *ops, uint32_t *registers) {
    if (!ops->count) return (Ops){0};
    Ops ordered = {arena_array(draft->kept, Op, ops->count), 0, ops->count};
    Place *places = arena_array(draft->arena, Place, ops->count);
    Node *nodes = make_nodes(draft, ops, places);
    int free_registers = (int)*registers, least_free = free_registers;
    float now = 0;
    for (uint32_t first = 0; ordered.count < ops->count;) {
        Node *node = pick(nodes, first, ops->count, now, free_registers);
        Op op = node->draft->op;
        now = ready_at(nodes, node, now) + 1;
        free_registers -= growth(nodes, node);
        least_free = MIN(least_free, free_registers);
        for (unsigned k = 0; k < MOST_SOURCES; k++) {
            if (node->sources[k] >= 0) nodes[node->sources[k]].users_left--;
            /* The last trip's value, which this trip has already replaced, is long there. */
            const Place *place = node->draft->carried >> k & 1 ? find_place(places, ops->count, op.sources[k]) : NULL;
            if (place && nodes[place->index].is_placed) op.sources[k] = 0;
        }
        node->is_placed = true;
        node->done_at = now + node->latency - 1;
        ordered.items[ordered.count++] = op;
        while (first < ops->count && nodes[first].is_placed) first++;
    }
    *registers -= (uint32_t)least_free;
    return ordered;
}
