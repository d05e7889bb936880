/* Loads, stores and atomics. None races: a thread reads what nobody writes, or touches cells that are its alone, or
 * joins in atomics whose order does not matter. */
#include "writer.h"

#include <string.h>

typedef struct {
    const char *type;
    int bytes, count;
} Access;

/* By size. */
static const Access accesses[] = {{"u8", 1, 1},  {"s8", 1, 1},     {"u16", 2, 1},    {"s16", 2, 1},    {"v2.u8", 2, 2},
                                  {"u32", 4, 1}, {"u32", 4, 1},    {"u32", 4, 1},    {"u32", 4, 1},    {"v4.u8", 4, 4},
                                  {"u64", 8, 1}, {"v2.u32", 8, 2}, {"v4.u16", 8, 4}, {"v4.u32", 16, 4}};

static const char *const commuting[] = {"add.u32", "min.s32", "max.u32", "and.b32", "or.b32", "xor.b32"};

const char *commuting_atomic(Writer *w) { return commuting[chance(w, 50) ? 0 : below(w, LENGTH(commuting))]; }

static Value at(Place place) {
    return place.offset ? named("[%s+%d]", place.address.text, place.offset) : named("[%s]", place.address.text);
}

Value load_word(Writer *w, Place place) { return word(w, named("ld%s.u32", place.space).text, at(place)); }

void store_word(Writer *w, Place place, Value value) {
    line(w, "st%s.u32 %s, %s", place.space, at(place).text, value.text);
}

Place global_place(Writer *w, const char *base, Value index, int scale, int offset) {
    bool is_signed = index.low < 0 || chance(w, 60);
    Value bytes;
    if (scale > 1 && chance(w, 75)) {
        bytes = wide(w, is_signed ? "mul.wide.s32" : "mul.wide.u32", index, number(scale));
    } else {
        bytes = wide(w, is_signed ? "cvt.s64.s32" : "cvt.u64.u32", index);
        if (scale > 1) bytes = wide(w, "shl.b64", bytes, number(__builtin_ctz(scale)));
    }
    return (Place){".global", wide(w, "add.s64", named("%s", base), bytes), offset};
}

int tile_words(const Writer *w, int tile) { return w->threads * w->tiles[tile].ownership.slots; }

Place tile_place(Writer *w, int tile, Value index) {
    w->uses_tile[tile] = true;
    if (w->tile_homes[tile] == TILE_GLOBAL) {
        Value in_grid = word(w, "mad.lo.s32", named("%%block"), number(tile_words(w, tile)), index);
        return global_place(w, "%out", in_grid, 4, w->tile_offset);
    }
    Value bytes = word(w, "shl.b32", index, number(2)), base = word(w, "mov.u32", named("tile%d", tile));
    return (Place){".shared", word(w, "add.s32", base, bytes), 0};
}

/* An access that fits in a cell, most often the whole of it; moves `place` to the part chosen. */
static const Access *choose_access(Writer *w, Place *place, int cell_bytes) {
    int first = 0, end = 0;
    while (end < LENGTH(accesses) && accesses[end].bytes <= cell_bytes) end++;
    if (chance(w, 80))
        while (accesses[first].bytes < cell_bytes) first++;
    const Access *access = &accesses[between(w, first, end - 1)];
    place->offset += access->bytes * below(w, cell_bytes / access->bytes);
    return access;
}

static Value operand_list(const Value *parts, int count) {
    if (count == 1) return parts[0];
    if (count == 2) return named("{%s, %s}", parts[0].text, parts[1].text);
    return named("{%s, %s, %s, %s}", parts[0].text, parts[1].text, parts[2].text, parts[3].text);
}

static Value load_cell(Writer *w, Place place, int cell_bytes, const char *modifier) {
    const Access *access = choose_access(w, &place, cell_bytes);
    bool is_wide = access->bytes / access->count == 8;
    Value parts[4] = {0};
    for (int i = 0; i < access->count; i++) parts[i] = fresh(w, is_wide ? WIDE : WORD);
    line(w, "ld%s%s.%s %s, %s", modifier, place.space, access->type, operand_list(parts, access->count).text,
         at(place).text);
    Value result = is_wide ? fold_wide(w, parts[0]) : parts[0];
    for (int i = 1; i < access->count; i++) result = word(w, "mad.lo.s32", result, number(7), parts[i]);
    return result;
}

static void store_cell(Writer *w, const Scope *scope, Place place, int cell_bytes, const char *modifier) {
    const Access *access = choose_access(w, &place, cell_bytes);
    Value parts[4] = {0};
    for (int i = 0; i < access->count; i++) parts[i] = operand(w, scope, DIVERGENT);
    if (access->bytes / access->count == 8) parts[0] = wide(w, "mul.wide.s32", parts[0], variable(w));
    Value guard = chance(w, 12) ? named("@%s ", condition(w, scope, DIVERGENT).text) : (Value){0};
    line(w, "%sst%s%s.%s %s, %s", guard.text, modifier, place.space, access->type, at(place).text,
         operand_list(parts, access->count).text);
}

/* Anything goes in a cell that no other thread touches. */
static void use_own_cell(Writer *w, const Scope *scope, Place place, int cell_bytes) {
    bool is_public = strcmp(place.space, ".global") == 0 || strcmp(place.space, ".shared") == 0;
    const char *modifier = is_public && w->features[VOLATILE_MEMORY] && chance(w, 30) ? ".volatile" : "";
    int choice = below(w, 100);
    if (choice < 10 && is_public && cell_bytes >= 4 && w->features[ATOMICS]) {
        Value value = variable(w);
        const char *operation = pick_text(w, "exch.b32", "add.u32", "inc.u32", "max.s32");
        absorb(w, word(w, named("atom%s.%s", place.space, operation).text, at(place), value));
        return;
    }
    if (choice < 60) absorb(w, load_cell(w, place, cell_bytes, modifier));
    if (choice >= 40) store_cell(w, scope, place, cell_bytes, modifier);
}

Ownership random_ownership(Writer *w, int slots) {
    Ownership ownership = {.slots = slots};
    ownership.permutation = chance(w, 55) ? IN_ORDER : below(w, PERMUTATIONS);
    ownership.constant = pick_int(w, 1, 2, 3, 8, 16, 31, 32, 37);
    ownership.interleaved = chance(w, 70);
    return ownership;
}

/* One of the cells of thread `id`, among `count` threads that lie in rows of `width`. */
static Value own_index(Writer *w, const Scope *scope, Ownership ownership, Value id, int count, int width) {
    switch (ownership.permutation) {
    case REVERSED: id = word(w, "sub.s32", number(count - 1), id); break;
    case XORED: id = word(w, "xor.b32", id, number(ownership.constant & ((count & -count) - 1))); break;
    case ROTATED: id = word(w, "rem.u32", word(w, "add.s32", id, number(ownership.constant)), number(count)); break;
    case TRANSPOSED: {
        bool plain = count == w->threads && width == (int)w->program->block[0] && w->program->block[2] == 1;
        Value column = plain ? named("%%tx") : word(w, "rem.u32", id, number(width));
        Value row = plain ? named("%%ty") : word(w, "div.u32", id, number(width));
        id = word(w, "mad.lo.s32", column, number(count / width), row);
        break;
    }
    default: break;
    }
    if (ownership.slots > 1) {
        Level level = pick_int(w, DIVERGENT, BLOCK, BLOCK);
        Value slot =
            chance(w, 50) ? number(below(w, ownership.slots)) : fit(w, any_index(w, scope, level), ownership.slots);
        id = ownership.interleaved ? word(w, "mad.lo.s32", slot, number(count), id)
                                   : word(w, "mad.lo.s32", id, number(ownership.slots), slot);
    }
    return within(id, 0, count * ownership.slots - 1);
}

/* `alias` lies a whole number of planes from `out`, so a cell has the same owner through either. */
static Place region_cell(Writer *w, const Scope *scope, const Region *region) {
    int width = (int)(w->program->block[0] * (region->by_pixel ? w->program->grid[0] : 1));
    Value index =
        own_index(w, scope, region->ownership, named(region->by_pixel ? "%%pixel" : "%%global"), w->total, width);
    int offset = region->offset + (chance(w, 30) ? w->plane_bytes : 0);
    return global_place(w, pick_text(w, "%out", "%alias"), index, region->cell_bytes, offset);
}

static Place own_tile_cell(Writer *w, const Scope *scope, int tile) {
    Ownership ownership = scope->tiles[tile].ownership;
    return tile_place(w, tile, own_index(w, scope, ownership, thread_number(w), w->threads, (int)w->program->block[0]));
}

static Place local_cell(Writer *w, const Scope *scope, int cell_bytes) {
    w->uses_local = true;
    int cells = 4 * LOCAL_WORDS / cell_bytes;
    if (chance(w, 30)) return (Place){".local", named("%%frame"), cell_bytes * below(w, cells)};
    Value index = any_index(w, scope, pick_int(w, DIVERGENT, DIVERGENT, BLOCK));
    Place place = global_place(w, "%frame", fit(w, index, cells), cell_bytes, 0);
    place.space = ".local";
    return place;
}

void use_region(Writer *w, const Scope *scope) {
    const Region *region = &w->regions[pick_int(w, 0, 0, 0, 1, 1, 2)];
    Place place = region_cell(w, scope, region);
    if (w->features[WRITE_ONLY])
        store_cell(w, scope, place, region->cell_bytes, "");
    else
        use_own_cell(w, scope, place, region->cell_bytes);
}

void use_local(Writer *w, const Scope *scope) {
    int cell_bytes = pick_int(w, 1, 4, 4, 4, 8, 16);
    use_own_cell(w, scope, local_cell(w, scope, cell_bytes), cell_bytes);
}

static Value generic_address(Writer *w, const Scope *scope) {
    int choice = below(w, 3), tile = below(w, TILES);
    Place place = choice == 0 ? local_cell(w, scope, 4)
                  : choice == 1 && w->features[SHARING] && scope->tiles[tile].rule == TILE_OWNED
                      ? own_tile_cell(w, scope, tile)
                      : region_cell(w, scope, &w->regions[0]);
    Value address = strcmp(place.space, ".shared") == 0 ? wide(w, "cvt.u64.u32", place.address) : place.address;
    return wide(w, "add.s64", wide(w, named("cvta%s.u64", place.space).text, address), number(place.offset));
}

void use_generic(Writer *w, const Scope *scope) {
    Value address = generic_address(w, scope);
    if (chance(w, 70)) {
        Value other = generic_address(w, scope);
        address = wide(w, "selp.b64", address, other, condition(w, scope, pick_int(w, DIVERGENT, BLOCK)));
    }
    use_own_cell(w, scope, (Place){"", address, 0}, 4);
}

void use_tile(Writer *w, const Scope *scope) {
    int tile = pick_int(w, 0, 0, 0, 1, 1, 2);
    for (int i = 0; i < TILES; i++)
        if (scope->tiles[i].rule != TILE_OWNED && chance(w, 70)) tile = i;
    const TileUse *use = &scope->tiles[tile];
    if (use->rule == TILE_OWNED) {
        use_own_cell(w, scope, own_tile_cell(w, scope, tile), 4);
        return;
    }
    int words = tile_words(w, tile), skip = -1;
    Value index = any_index(w, scope, pick_int(w, DIVERGENT, DIVERGENT, DIVERGENT, BLOCK));
    if (chance(w, 20))
        skip = skip_unless(w, test(w, "setp.lt.u32", index, number(words)));
    else
        index = fit(w, index, words);
    Place place = tile_place(w, tile, index);
    if (use->rule == TILE_READ_ONLY) {
        absorb(w, load_cell(w, place, 4, ""));
    } else {
        Value value = chance(w, 40) ? number(1) : operand(w, scope, DIVERGENT);
        word(w, named("atom%s.%s", place.space, use->atomic).text, at(place), value);
    }
    if (skip >= 0) place_label(w, skip);
}

static Place input_cell(Writer *w, Value index, int cell_bytes) {
    int reach = INPUT_REACH * 4 / cell_bytes - 64;
    if (index.low < -reach || index.high >= reach) index = fit(w, index, pick_int(w, 24, 64, 1000, reach));
    return global_place(w, "%in", index, cell_bytes, cell_bytes * pick_int(w, 0, 0, 0, 1, -1, 5));
}

Value input_word(Writer *w, const Scope *scope, Level level) {
    return load_word(w, input_cell(w, any_index(w, scope, level), 4));
}

void read_input(Writer *w, const Scope *scope) {
    int cell_bytes = pick_int(w, 1, 2, 4, 4, 4, 4, 4, 8, 16);
    if (scope->walker.text[0] && chance(w, 60)) {
        absorb(w, load_cell(w, (Place){".global", scope->walker, 4 * between(w, -2, 4)}, 4, ""));
        return;
    }
    Value index = chance(w, 15) ? input_word(w, scope, DIVERGENT)
                                : any_index(w, scope, pick_int(w, DIVERGENT, DIVERGENT, DIVERGENT, BLOCK));
    Place place = input_cell(w, index, cell_bytes);
    if (chance(w, 30)) place.space = ".global.nc";
    /* Neighbouring loads from one address, as an unrolled loop or a structure gives. */
    for (int more = pick_int(w, 1, 1, 1, 2, 3); more > 0; more--, place.offset += cell_bytes)
        absorb(w, load_cell(w, place, cell_bytes, ""));
}

/* row = i / width, column = i % width, with a width that only the launch knows. */
void read_by_row(Writer *w, const Scope *scope) {
    Value i = chance(w, 70) ? named("%s", pick_text(w, "%global", "%gx")) : affine(w, scope, DIVERGENT);
    Value unit = number(pick_int(w, 1, 16, 64, 100));
    Value width = word(w, "mad.lo.s32", named("%s", pick_text(w, "%a", "%b")), unit, unit);
    const char *type = pick_text(w, "s32", "s32", "u32");
    for (int part = 0; part < 2; part++) {
        Value index = word(w, named("%s.%s", part ? "rem" : "div", type).text, i, width);
        if (part) absorb(w, load_word(w, input_cell(w, within(index, -1600, 1600), 4)));
        if (!part || chance(w, 30)) absorb(w, index);
    }
}

/* A histogram through a pointer of its own. */
void count_in_bins(Writer *w, const Scope *scope) {
    Value index = chance(w, 40) ? input_word(w, scope, DIVERGENT) : any_index(w, scope, DIVERGENT);
    int bins = between(w, 1, w->total);
    Place place = global_place(w, "%alias", fit(w, index, bins), 4, w->regions[0].offset);
    Value value = chance(w, 50) ? number(1) : operand(w, scope, DIVERGENT);
    word(w, "atom.global.add.u32", at(place), value);
}

/* An index that wraps between two lanes, so that consecutive indices are not consecutive addresses. */
void read_wrapped(Writer *w, const Scope *scope) {
    Value small = fit(w, affine(w, scope, DIVERGENT), 4096), sum = word(w, "add.s32", small, named("%%big"));
    if (chance(w, 35)) {
        Value index = chance(w, 50) ? within(word(w, "cvt.s32.s8", sum), -128, 127)
                                    : within(word(w, "cvt.s32.s16", sum), -32768, 32767);
        absorb(w, load_word(w, input_cell(w, index, 4)));
        return;
    }
    /* Only the lanes on one side of the wrap load, through a base that brings their far addresses back. */
    bool is_signed = w->big > 0, after_wrap = chance(w, 60);
    int64_t first = is_signed ? w->big : (int64_t)(uint32_t)w->big;
    if (after_wrap) first -= INT64_C(1) << 32;
    Value wrapped = test(w, is_signed ? "setp.lt.s32" : "setp.lt.u32", sum, named("%%big"));
    Value base = wide(w, "sub.s64", named("%%in"), number(4 * first));
    Value bytes = wide(w, is_signed ? "mul.wide.s32" : "mul.wide.u32", sum, number(4));
    int skip = skip_unless(w, after_wrap ? wrapped : test(w, "not.pred", wrapped));
    absorb(w, load_word(w, (Place){".global", wide(w, "add.s64", base, bytes), 0}));
    place_label(w, skip);
}

/* Each row of counters at the start of the output takes one kind of update. */
void count_atomically(Writer *w, const Scope *scope) {
    enum { FLOAT_ROW, FLAG_ROW, TICKET_ROW, WIDE_ROW, FIRST_COMMUTING_ROW };
    _Static_assert(FIRST_COMMUTING_ROW + LENGTH(commuting) == COUNTER_ROWS, "one row for each kind");
    int row = below(w, COUNTER_ROWS), cell_bytes = row == WIDE_ROW || row == TICKET_ROW ? 8 : 4;
    Value index = any_index(w, scope, pick_int(w, DIVERGENT, DIVERGENT, BLOCK));
    Place place =
        global_place(w, "%out", fit(w, index, COUNTER_ROW_BYTES / cell_bytes), cell_bytes, row * COUNTER_ROW_BYTES);
    switch (row) {
    case FLOAT_ROW: compute(w, SINGLE, "atom.global.add.f32", at(place), named("0f3F800000")); break;
    case FLAG_ROW: store_word(w, place, named("%%any")); break;
    case TICKET_ROW: { /* who gets which ticket is open, but the set of tickets is not */
        Value ticket = word(w, "atom.global.add.u32", at(place), number(1));
        place.offset += 4;
        assign(w, "red.global.add.u32", at(place), word(w, "mul.lo.s32", ticket, ticket));
        break;
    }
    case WIDE_ROW: wide(w, "atom.global.add.u64", at(place), wide(w, "cvt.s64.s32", variable(w))); break;
    default: {
        Value value = operand(w, scope, DIVERGENT);
        word(w, named("atom.global.%s", commuting[row - FIRST_COMMUTING_ROW]).text, at(place), value);
    }
    }
}

/* for (i = global; i < n; i += total) stream[i] = f(in[i], stream[i]) */
void stride_over_grid(Writer *w, const Scope *scope) {
    Value limit = word(w, "mul.lo.s32", named("%%count"), number(between(w, 1, STREAM_PASSES)));
    Value i = within(word(w, "mov.u32", named("%%global")), 0, STREAM_PASSES * w->total);
    int end = skip_unless(w, test(w, "setp.lt.s32", i, limit)), top = new_label(w);
    place_label(w, top);
    Value value = load_word(w, input_cell(w, i, 4));
    Place place = global_place(w, "%out", i, 4, w->stream_offset);
    value = word(w, "add.s32", value, chance(w, 50) ? load_word(w, place) : operand(w, scope, DIVERGENT));
    if (chance(w, 50)) absorb(w, value);
    if (chance(w, 80)) store_word(w, place, value);
    assign(w, "add.s32", i, i, named("%%total"));
    jump_if(w, test(w, "setp.lt.s32", i, limit), top);
    place_label(w, end);
}
