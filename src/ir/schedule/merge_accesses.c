/* Joins accesses that a thread makes to adjacent elements (a struct's fields, an unrolled loop) into one. Lanes that
 * are far apart then move several elements each, and lanes that interleave fill whole vectors. Needs host addresses,
 * and IR_SMALL_OBJECTS, under which indices i and i + 1 of valid accesses are adjacent. */
#include "ir/schedule/schedule.h"

#include <stdlib.h>

enum { WINDOW = 64, MOST_BYTES = 32 };

typedef struct {
    IrInst *access;
    IrInst *root; /* its index, less a constant */
    int64_t addend, offset;
    unsigned order;
} Member;

typedef struct {
    const IrShapes *shapes;
    IrFunction *function;
    Member members[WINDOW]; /* accesses of one kind with no conflicting one between them */
    unsigned count;
} Merger;

static Member describe(const Merger *merger, IrInst *access) {
    Member member = {access, access->args[IR_INDEX], 0, 0, merger->count};
    if (ir_adds_constant(merger->shapes, member.root)) {
        member.addend = ir_signed(member.root->args[1]);
        member.root = member.root->args[0];
    }
    member.offset = member.addend * access->scale + (int64_t)access->imm;
    return member;
}

static int compare_keys(const Member *a, const Member *b) {
    const IrInst *x = a->access, *y = b->access;
    uint64_t keys[][2] = {{x->args[IR_MASK]->id, y->args[IR_MASK]->id},
                          {x->args[IR_BASE]->id, y->args[IR_BASE]->id},
                          {a->root->id, b->root->id},
                          {a->root->imm, b->root->imm},
                          {x->scale, y->scale},
                          {x->element, y->element},
                          {x->flags, y->flags},
                          {x->space, y->space}};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (keys[i][0] != keys[i][1]) return keys[i][0] < keys[i][1] ? -1 : 1;
    return 0;
}

static int compare_members(const void *left, const void *right) {
    const Member *a = left, *b = right;
    int by_key = compare_keys(a, b);
    return by_key ? by_key : a->offset != b->offset ? (a->offset < b->offset ? -1 : 1) : (int)a->order - (int)b->order;
}

/* A load stands where the first of them did, and a store where the last did. */
static void join(Merger *merger, const Member *run, unsigned length, unsigned elements) {
    bool loads = run->access->op == IR_load;
    const Member *place = run;
    for (unsigned i = 1; i < length; i++)
        if ((run[i].order < place->order) == loads) place = &run[i];
    IrBuilder b = ir_before(merger->function, place->access);
    IrInst *index = ir_binary_imm(&b, IR_add, run->root, (uint64_t)run->addend), *joined = ir_clone(&b, run->access);
    joined->count = (uint8_t)elements;
    joined->arg_count = IR_VALUES;
    joined->args = arena_array(ir_arena(merger->function), IrInst *, IR_VALUES + elements);
    joined->args[IR_MASK] = run->access->args[IR_MASK];
    joined->args[IR_BASE] = run->access->args[IR_BASE];
    joined->args[IR_INDEX] = index;
    for (unsigned i = 0, first = 0; i < length; first += run[i++].access->count) {
        IrInst *access = run[i].access;
        for (unsigned k = 0; !loads && k < access->count; k++)
            joined->args[joined->arg_count++] = access->args[IR_VALUES + k];
        for (IrInst *result = access->next, *next; loads && result->op == IR_result && result->args[0] == access;
             result = next) {
            next = result->next;
            ir_replace(result, ir_result(&b, joined, first + (uint32_t)result->imm, result->type));
        }
        access->args[IR_MASK] = ir_bool(&b, false);
    }
}

static void flush(Merger *merger) {
    Member *members = merger->members;
    qsort(members, merger->count, sizeof *members, compare_members);
    /* Stores that may overlap must keep their order. */
    bool ordered = merger->count && members->access->op == IR_store;
    for (unsigned i = 1; ordered && i < merger->count; i++)
        if (compare_keys(&members[i - 1], &members[i]) ||
            members[i].offset <
                members[i - 1].offset + members[i - 1].access->count * ir_bytes(members->access->element))
            merger->count = 0;
    for (unsigned first = 0, end; first < merger->count; first = end) {
        unsigned size = ir_bytes(members[first].access->element), elements = members[first].access->count;
        for (end = first + 1; end < merger->count && !compare_keys(&members[first], &members[end]); end++) {
            unsigned more = elements + members[end].access->count;
            if (members[end].offset != members[first].offset + elements * size || more > IR_MAX_ELEMENTS ||
                more * size > MOST_BYTES)
                break;
            elements = more;
        }
        if (end - first > 1) join(merger, &members[first], end - first, elements);
    }
    merger->count = 0;
}

/* Lanes that already read one place, or one element after another, have nothing to gain. */
static bool would_gain(const Merger *merger, const IrInst *access) {
    int64_t stride = ir_lane_stride(merger->shapes, access);
    if (access->flags & IR_VOLATILE || ir_shape_of(merger->shapes, access->args[IR_INDEX]).table) return false;
    if (stride == IR_NO_STRIDE) return !ir_may_be_consecutive(merger->shapes, access);
    return stride > ir_bytes(access->element) || stride < -(int64_t)ir_bytes(access->element);
}

void ir_merge_accesses(const IrShapes *shapes) {
    Merger merger = {.shapes = shapes, .function = shapes->cfg.function};
    ir_each_block(block, merger.function) {
        for (IrInst *inst = block->first; inst; inst = inst->next) {
            if (!ir_has(inst, OP_MASKED)) continue;
            bool candidate = (inst->op == IR_load || inst->op == IR_store) && would_gain(&merger, inst);
            const IrInst *held = merger.count ? merger.members->access : NULL;
            bool passes = held && held->op == IR_load && inst->op == IR_load && !(inst->flags & IR_VOLATILE);
            bool joins = held && candidate && inst->op == held->op &&
                         (passes || !compare_keys(merger.members, (Member[]){describe(&merger, inst)}));
            if (held && ((!passes && !joins) || merger.count == WINDOW)) flush(&merger);
            if (candidate) merger.members[merger.count] = describe(&merger, inst);
            merger.count += candidate;
        }
        flush(&merger);
    }
}
