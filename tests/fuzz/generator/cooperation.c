/* Threads working together: shuffles, votes, and tiles between barriers. */
#include "writer.h"

static void barrier(Writer *w) { line(w, "bar.sync 0"); }

static Value ballot(Writer *w, const Scope *scope, Value predicate) {
    return word(w, "vote.sync.ballot.b32", predicate, scope->members);
}

typedef enum { SHUFFLE_INDEX, SHUFFLE_UP, SHUFFLE_DOWN, SHUFFLE_BUTTERFLY, SHUFFLE_MODES } ShuffleMode;

static Value source_lane(Writer *w, ShuffleMode mode, Value amount, int width) {
    Value lane = named("%%lane"), segment = word(w, "and.b32", lane, number(-width));
    if (mode == SHUFFLE_INDEX) return word(w, "or.b32", segment, amount);
    Value source = word(w, mode == SHUFFLE_UP ? "sub.s32" : mode == SHUFFLE_DOWN ? "add.s32" : "xor.b32", lane, amount);
    Value inside = test(w, "setp.eq.s32", word(w, "and.b32", source, number(-width)), segment);
    return word(w, "selp.b32", source, lane, inside);
}

static Value shuffled(Writer *w, const Scope *scope, Value value, ShuffleMode mode, Value amount, int width) {
    static const char *const names[] = {"idx", "up", "down", "bfly"};
    Value result = fresh(w, WORD), in_range = fresh(w, PREDICATE);
    line(w, "shfl.sync.%s.b32 %s|%s, %s, %s, %d, %s", names[mode], result.text, in_range.text, value.text, amount.text,
         (32 - width) << 8 | (mode == SHUFFLE_UP ? 0 : 31), scope->members.text);
    if (scope->level >= WARP && w->threads % 32 == 0 && !w->features[EXITS])
        return chance(w, 15) ? word(w, "selp.b32", result, number(0), in_range) : result;

    /* What an absent lane gives is undefined, so it is thrown away. */
    Value present = ballot(w, scope, test(w, "mov.pred", number(1)));
    Value bit = word(w, "and.b32", word(w, "shr.u32", present, source_lane(w, mode, amount, width)), number(1));
    return word(w, "selp.b32", result, value, test(w, "setp.ne.s32", bit, number(0)));
}

void shuffle(Writer *w, const Scope *scope) {
    ShuffleMode mode = below(w, SHUFFLE_MODES);
    int width = pick_int(w, 32, 32, 32, 32, 16, 8, 2);
    Value value = operand(w, scope, DIVERGENT);
    if (chance(w, 25)) { /* a reduction or a scan */
        for (int step = width / 2; step > 0; step /= 2)
            value = word(w, "add.s32", value, shuffled(w, scope, value, mode, number(step), width));
        absorb(w, value);
        return;
    }
    Level level = pick_int(w, DIVERGENT, BLOCK);
    Value amount = chance(w, 55) ? number(below(w, width)) : fit(w, any_index(w, scope, level), width);
    absorb(w, shuffled(w, scope, value, mode, amount, width));
}

void vote(Writer *w, const Scope *scope) {
    int choice = below(w, 10);
    if (choice < 4) {
        absorb(w, ballot(w, scope, condition(w, scope, DIVERGENT)));
    } else if (choice < 7) {
        Value predicate = condition(w, scope, DIVERGENT);
        const char *opcode = pick_text(w, "vote.sync.any.pred", "vote.sync.all.pred", "vote.sync.uni.pred");
        absorb(w, word(w, "selp.b32", number(3), number(0), test(w, opcode, predicate, scope->members)));
    } else {
        int limit = pick_int(w, 4, 1 << 20);
        Value value = fit(w, operand(w, scope, DIVERGENT), limit);
        const char *opcode =
            pick_text(w, "match.any.sync.b32", "redux.sync.add.s32", "redux.sync.min.u32", "redux.sync.xor.b32");
        absorb(w, word(w, opcode, value, scope->members));
    }
}

void exchange_in_warp(Writer *w, const Scope *scope) {
    int tile = below(w, TILES);
    const TileUse *use = &scope->tiles[tile];
    bool cells_follow_threads = use->ownership.permutation == IN_ORDER && use->ownership.interleaved;
    line(w, "bar.warp.sync %s", scope->members.text);
    if (use->rule != TILE_OWNED || !cells_follow_threads) return;
    Place own = tile_place(w, tile, thread_number(w));
    store_word(w, own, variable(w));
    line(w, "bar.warp.sync %s", scope->members.text);
    Value neighbour = word(w, "xor.b32", thread_number(w), number(between(w, 1, 31)));
    absorb(w, load_word(w, tile_place(w, tile, word(w, "min.u32", neighbour, number(w->threads - 1)))));
    line(w, "bar.warp.sync %s", scope->members.text);
}

void count_at_barrier(Writer *w, const Scope *scope) {
    Value predicate = condition(w, scope, DIVERGENT);
    if (chance(w, 50))
        absorb(w, word(w, "bar.red.popc.u32", number(0), predicate));
    else
        absorb(w, word(w, "selp.b32", number(1), number(0), test(w, "bar.red.or.pred", number(0), predicate)));
}

void wait_under_predicate(Writer *w, const Scope *scope) {
    Value guard = condition(w, scope, BLOCK), predicate = condition(w, scope, DIVERGENT), target = variable(w);
    if (chance(w, 50))
        line(w, "@%s bar.red.popc.u32 %s, 0, %s", guard.text, target.text, predicate.text);
    else
        line(w, "@%s vote.sync.ballot.b32 %s, %s, -1", guard.text, target.text, predicate.text);
}

void phase(Writer *w, const Scope *scope) {
    Scope inner = *scope;
    inner.in_phase = true;
    inner.target_count = 0; /* a jump would miss the closing barrier */
    TileUse *use = &inner.tiles[pick_int(w, 0, 0, 0, 1, 1, 2)];
    use->rule =
        pick_int(w, TILE_READ_ONLY, TILE_READ_ONLY, TILE_OWNED, w->features[ATOMICS] ? TILE_ATOMIC : TILE_READ_ONLY);
    use->ownership = random_ownership(w, use->ownership.slots);
    use->atomic = commuting_atomic(w);
    barrier(w);
    Scope first = inner;
    first.size = 1;
    write_statement(w, &first, use_tile);
    write_statements(w, &inner, scope->size - 1);
    barrier(w);
}

/* Between barriers a statement may use a tile as it likes, whatever the rule outside. */
static void publish(Writer *w, int tile) {
    Place own = tile_place(w, tile, thread_number(w));
    store_word(w, own, variable(w));
}

typedef enum { STEP_HALVE, STEP_PAIR, STEP_SCAN, STEP_SORT, STEP_KINDS } StepKind;

/* One level of a reduction, a scan or a sorting network, at a distance of `gap`. It ends with a barrier. */
static void step(Writer *w, StepKind kind, int tile, Value gap, const char *opcode) {
    Value thread = thread_number(w), threads = number(w->threads), own = thread, other, takes_part;
    if (kind == STEP_SCAN) {
        Value before = word(w, "mov.u32", number(0));
        int skip = skip_unless(w, test(w, "setp.ge.u32", thread, gap));
        assign(w, "mov.u32", before, load_word(w, tile_place(w, tile, word(w, "sub.s32", thread, gap))));
        place_label(w, skip);
        barrier(w);
        Place place = tile_place(w, tile, thread);
        store_word(w, place, word(w, opcode, load_word(w, place), before));
        barrier(w);
        return;
    }
    if (kind == STEP_HALVE) {
        other = word(w, "add.s32", thread, gap);
        takes_part = test(w, "setp.lt.u32", thread, gap);
    } else if (kind == STEP_PAIR) {
        own = word(w, "mul.lo.s32", word(w, "shl.b32", thread, number(1)), gap);
        other = word(w, "add.s32", own, gap);
        takes_part = test(w, "setp.lt.u32", other, threads);
    } else {
        other = word(w, "xor.b32", thread, gap);
        takes_part = test(w, "setp.gt.u32", other, thread);
        if (__builtin_popcount(w->threads) != 1)
            takes_part = test(w, "and.pred", takes_part, test(w, "setp.lt.u32", other, threads));
    }
    int skip = skip_unless(w, takes_part);
    Place mine = tile_place(w, tile, own), theirs = tile_place(w, tile, other);
    Value a = load_word(w, mine), b = load_word(w, theirs);
    if (kind == STEP_SORT) {
        jump_if(w, test(w, "setp.le.s32", a, b), skip);
        store_word(w, theirs, a);
    }
    store_word(w, mine, kind == STEP_SORT ? b : word(w, opcode, a, b));
    place_label(w, skip);
    barrier(w);
}

void step_through_tile(Writer *w, const Scope *scope) {
    int tile = below(w, TILES);
    StepKind kind = below(w, STEP_KINDS);
    const char *opcode = pick_text(w, "add.s32", "add.s32", "max.s32", "xor.b32");
    bool shrinking = kind == STEP_HALVE || (kind == STEP_SORT && chance(w, 70));
    if (w->threads < 2) return;
    barrier(w);
    publish(w, tile);
    barrier(w);
    if (chance(w, 30)) {
        for (int gap = shrinking ? w->threads / 2 : 1; gap > 0 && gap < w->threads; gap = shrinking ? gap / 2 : gap * 2)
            step(w, kind, tile, number(gap), opcode);
    } else {
        Value threads = block_threads(w);
        Value gap = shrinking ? word(w, "shr.u32", threads, number(1)) : word(w, "mov.u32", number(1));
        int top = new_label(w);
        place_label(w, top);
        step(w, kind, tile, gap, opcode);
        assign(w, shrinking ? "shr.u32" : "shl.b32", gap, gap, number(1));
        jump_if(w, shrinking ? test(w, "setp.ne.s32", gap, number(0)) : test(w, "setp.lt.u32", gap, threads), top);
    }
    Value index = chance(w, 40) ? number(0) : chance(w, 70) ? thread_number(w) : any_index(w, scope, DIVERGENT);
    absorb(w, load_word(w, tile_place(w, tile, fit(w, index, w->threads))));
    barrier(w);
}

/* The inner loop of a tiled matrix product: a row of one tile against a column of another. */
void multiply_tiles(Writer *w, const Scope *scope) {
    (void)scope;
    int width = (int)w->program->block[0], depth = (int)w->program->block[1];
    if (depth > width) depth = width;
    if (depth > 8 && chance(w, 70)) depth = 4;
    barrier(w);
    publish(w, 0);
    publish(w, 1);
    barrier(w);
    Place row = tile_place(w, 0, word(w, "mul.lo.s32", named("%%ty"), number(width)));
    Place column = tile_place(w, 1, named("%%tx"));
    Value sum = variable(w);
    for (int k = 0; k < depth; k++, row.offset += 4, column.offset += 4 * width) {
        Value a = load_word(w, row), b = load_word(w, column);
        assign(w, "mad.lo.s32", sum, a, b, sum);
    }
    barrier(w);
}
