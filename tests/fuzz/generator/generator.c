/* Plans a kernel's shape and memory, and writes the text around its statements. */
#include "writer.h"

#include <err.h>
#include <stdlib.h>

enum { LONG_KERNEL = 400 }; /* statements: enough for the compiler to cut it into pieces */
enum { MAX_GRID_THREADS = 8192, LARGE_GRID_THREADS = 1 << 24, MAX_IDLE_LAYERS = 65000, RESULTS = WORD_VARIABLES + 2 };

const char *const pointer_names[POINTERS] = {"in", "out", "alias"};
const char *const scalar_names[SCALARS] = {"a", "b", "count", "big", "any"};

static const int feature_percent[FEATURES] = {
    [ALWAYS] = 100,         [WIDE_MATH] = 30,      [FLOAT_MATH] = 30,     [WRAPPING] = 35, [OWN_MEMORY] = 65,
    [LOCAL_MEMORY] = 25,    [GENERIC_MEMORY] = 12, [VOLATILE_MEMORY] = 8, [ATOMICS] = 30,  [SHARING] = 55,
    [WARP_OPERATIONS] = 35, [BRANCHES] = 80,       [LOOPS] = 75,          [JUMPS] = 40,    [EXITS] = 25,
    [TANGLES] = 15,         [CALLS] = 15,
};

static void plan_features(Writer *w, bool second_series) {
    for (Feature feature = 0; feature < IDIOMS; feature++) w->features[feature] = chance(w, feature_percent[feature]);
    if (!second_series) return;
    for (Feature feature = ALWAYS + 1; feature < IDIOMS; feature++) w->features[feature] &= chance(w, 50);
    w->features[IDIOMS] = true;
    w->features[BINS] = chance(w, 25);
    w->features[WRITE_ONLY] = chance(w, 60);
    w->features[OWN_MEMORY] = !w->features[BINS];
    w->features[GENERIC_MEMORY] &= !w->features[BINS];
}

static void plan_shape(Writer *w) {
    static const uint32_t usual[][3] = {{32, 1, 1},   {64, 1, 1}, {128, 1, 1}, {256, 1, 1}, {256, 1, 1}, {512, 1, 1},
                                        {1024, 1, 1}, {96, 1, 1}, {192, 1, 1}, {16, 16, 1}, {16, 16, 1}, {32, 8, 1},
                                        {32, 4, 1},   {8, 8, 1},  {64, 2, 1},  {4, 16, 1},  {32, 32, 1}, {8, 4, 4},
                                        {1, 64, 1},   {16, 1, 1}, {2, 2, 16}};
    uint32_t *block = w->program->block, *grid = w->program->grid;
    int dimensions = between(w, 1, 3), row = chance(w, 65) ? below(w, LENGTH(usual)) : -1;
    for (int i = 0; i < 3; i++) {
        int longest = i >= dimensions ? 1 : dimensions == 1 ? 200 : dimensions == 2 ? 20 : 7;
        block[i] = row >= 0 ? usual[row][i] : (uint32_t)between(w, 1, longest);
    }
    w->total = w->threads = (int)(block[0] * block[1] * block[2]);
    for (int i = 0; i < 3; i++) {
        int blocks = i == 0 ? pick_int(w, 1, 2, 3, 3, 4, 7, 19) : chance(w, i == 1 ? 40 : 10) ? between(w, 2, 3) : 1;
        grid[i] = w->total * blocks <= MAX_GRID_THREADS ? blocks : 1;
        w->total *= (int)grid[i];
    }
    if (w->threads >= 64 && w->total >= 512 && chance(w, w->features[IDIOMS] ? 50 : 20))
        w->program->idle_layers = LARGE_GRID_THREADS / w->total * grid[2];
    if (w->program->idle_layers > MAX_IDLE_LAYERS) w->program->idle_layers = MAX_IDLE_LAYERS;
}

/* Takes `bytes` at the end of the output, aligned for a cell and often no better. */
static int reserve(Writer *w, int *end, int bytes, int cell_bytes) {
    int offset = (*end + 255) / 256 * 256 + cell_bytes * pick_int(w, 0, 0, 0, 1, 3);
    *end = offset + bytes;
    return offset;
}

static void plan_memory(Writer *w) {
    for (int i = 0; i < TILES; i++) {
        w->tiles[i].ownership = random_ownership(w, pick_int(w, 1, 1, 1, 2, 3));
        w->tile_homes[i] = i == 1 && chance(w, 30) ? TILE_DYNAMIC : i == 2 && chance(w, 40) ? TILE_GLOBAL : TILE_STATIC;
        if (w->tile_homes[i] == TILE_DYNAMIC) w->program->dynamic_shared_bytes = 4 * tile_words(w, i);
    }
    int end = COUNTER_ROWS * COUNTER_ROW_BYTES;
    w->results_offset = reserve(w, &end, 4 * RESULTS * w->total, 4);
    w->stream_offset = reserve(w, &end, 4 * STREAM_PASSES * w->total, 4);
    w->tile_offset = reserve(w, &end, 4 * w->tiles[2].ownership.slots * w->total, 4);
    int first_plane = end;
    for (int i = 0; i < REGIONS; i++) {
        Region *region = &w->regions[i];
        region->ownership = random_ownership(w, pick_int(w, 1, 1, 2, 3, 4));
        region->cell_bytes = i == 0 ? 4 : pick_int(w, 1, 1, 2, 4, 8, 16);
        region->by_pixel = chance(w, 50);
        region->offset = reserve(w, &end, region->cell_bytes * region->ownership.slots * w->total, region->cell_bytes);
    }
    w->plane_bytes = (end - first_plane + 255) / 256 * 256;
    w->program->output_bytes = (first_plane + 7) / 8 * 8 + 4 * w->plane_bytes;
}

static void plan_launches(Writer *w) {
    uint32_t edge = chance(w, 50) ? UINT32_C(1) << 31 : 0;
    w->big = (int32_t)(edge - between(w, 1, 70));
    for (int i = 0; i < LAUNCHES; i++) {
        uint32_t *scalars = w->program->launches[i].scalars;
        scalars[SCALAR_A] = below(w, 16);
        scalars[SCALAR_B] = below(w, 16);
        scalars[SCALAR_COUNT] = chance(w, 30) ? w->total : between(w, w->total / 2, w->total);
        scalars[SCALAR_BIG] = (uint32_t)w->big;
        scalars[SCALAR_ANY] = (uint32_t)next_random(&w->random);
        w->program->launches[i].alias_offset = below(w, 3) * w->plane_bytes;
        w->program->launches[i].alias_is_apart = w->features[IDIOMS] && chance(w, 60);
    }
}

static bool is_kernel(const Writer *w) { return w->function == FUNCTIONS; }

static void write_parameters(Writer *w) {
    for (int i = 0; i < POINTERS; i++) {
        const char *name = pointer_names[i];
        line(w, ".reg .b64 %%%s", name);
        if (is_kernel(w))
            assign(w, "cvta.to.global.u64", named("%%%s", name), wide(w, "ld.param.u64", named("[fuzz_%s]", name)));
        else
            line(w, "ld.param.u64 %%%s, [given+%d]", name, 8 * i);
    }
    for (int i = 0; i < SCALARS; i++) {
        Value source = is_kernel(w) ? named("[fuzz_%s]", scalar_names[i]) : named("[given+%d]", 8 * POINTERS + 4 * i);
        line(w, ".reg .b32 %%%s", scalar_names[i]);
        assign(w, "ld.param.u32", named("%%%s", scalar_names[i]), source);
    }
}

/* Numbers the thread as a programmer would who knows how many dimensions the launch has. */
static void write_thread_numbers(Writer *w) {
    const uint32_t *block = w->program->block;
    line(w, ".reg .b32 %%tx, %%ty, %%tz, %%nx, %%ny, %%nz, %%bx, %%by, %%bz, %%mx, %%my, %%mz, %%gx, %%gy, %%gz");
    line(w, ".reg .b32 %%thread, %%threads, %%block, %%total, %%global, %%pixel, %%lane, %%warp");
    for (int i = 0; i < 3; i++) {
        char axis = "xyz"[i];
        bool padded = i == 2 && w->program->idle_layers;
        bool flat = block[i] == 1 && w->program->grid[i] == 1 && !padded && chance(w, 80), constant = chance(w, 30);
        line(w, "mov.u32 %%t%c, %s", axis, flat ? "0" : named("%%tid.%c", axis).text);
        line(w, "mov.u32 %%n%c, %s", axis, flat || constant ? number(block[i]).text : named("%%ntid.%c", axis).text);
        line(w, "mov.u32 %%b%c, %s", axis, flat ? "0" : named("%%ctaid.%c", axis).text);
        line(w, "mov.u32 %%m%c, %s", axis,
             flat || padded ? number(w->program->grid[i]).text : named("%%nctaid.%c", axis).text);
        line(w, "mad.lo.s32 %%g%c, %%b%c, %%n%c, %%t%c", axis, axis, axis, axis);
    }
    line(w, "mad.lo.s32 %%thread, %s, %%nx, %%tx", word(w, "mad.lo.s32", named("%%tz, %%ny, %%ty")).text);
    line(w, "mul.lo.s32 %%threads, %s, %%nx", word(w, "mul.lo.s32", named("%%nz, %%ny")).text);
    line(w, "mad.lo.s32 %%block, %s, %%mx, %%bx", word(w, "mad.lo.s32", named("%%bz, %%my, %%by")).text);
    line(w, "mad.lo.s32 %%global, %%block, %%threads, %%thread");
    Value width = word(w, "mul.lo.s32", named("%%mx, %%nx")), height = word(w, "mul.lo.s32", named("%%my, %%ny"));
    Value row = word(w, "mad.lo.s32", named("%%gz"), height, named("%%gy"));
    assign(w, "mad.lo.s32", named("%%pixel"), row, width, named("%%gx"));
    Value depth = word(w, "mul.lo.s32", named("%%mz, %%nz"));
    assign(w, "mul.lo.s32", named("%%total"), word(w, "mul.lo.s32", width, height), depth);
    line(w, "%s", chance(w, 30) ? "mov.u32 %lane, %laneid" : "and.b32 %lane, %thread, 31");
    line(w, "shr.u32 %%warp, %%thread, 5");
    if (is_kernel(w) && w->program->idle_layers)
        line(w, "@%s bra $end", test(w, "setp.ge.u32", named("%%bz, %%mz")).text);
}

static void write_variables(Writer *w) {
    line(w, ".reg .b32 %%v<%d>, %%u<%d>", WORD_VARIABLES, UNIFORM_VARIABLES);
    line(w, ".reg .b64 %%w, %%frame");
    line(w, ".reg .f32 %%x<2>");
    line(w, ".reg .f64 %%y");
    for (int i = 0; i < WORD_VARIABLES; i++) {
        if (!is_kernel(w) && i < 2)
            line(w, "ld.param.u32 %%v%d, [given+%d]", i, ARGUMENT_BYTES - 8 + 4 * i);
        else
            line(w, "mov.u32 %%v%d, %s", i, pick_text(w, "0", "1", "%any", "%tx", "%global"));
    }
    for (int i = 0; i < UNIFORM_VARIABLES; i++)
        line(w, "mov.u32 %%u%d, %s", i, pick_text(w, "3", "%a", "%any", "%block"));
    line(w, "mov.u64 %%w, 1");
    line(w, "mov.f32 %%x0, 0f3FC00000");
    line(w, "cvt.rn.f32.s32 %%x1, %%thread");
    line(w, "mov.f64 %%y, 0d0000000000000000");
}

/* Fresh shared and local memory hold anything, so what will be used is written first. */
static void write_first_values(Writer *w) {
    if (w->uses_local) {
        line(w, ".local .align 16 .b8 depot[%d]", 4 * LOCAL_WORDS);
        line(w, "mov.u64 %%frame, depot");
        for (int i = 0; i < LOCAL_WORDS; i += 4)
            line(w, "st.local.v4.u32 [%%frame+%d], {%%tx, %d, %%any, %%global}", 4 * i, i);
    }
    bool any = false;
    for (int tile = 0; tile < TILES && is_kernel(w); tile++) {
        if (!w->uses_tile[tile] || w->tile_homes[tile] == TILE_GLOBAL) continue;
        Place place = tile_place(w, tile, thread_number(w));
        for (int slot = 0; slot < w->tiles[tile].ownership.slots; slot++, place.offset += 4 * w->threads)
            store_word(w, place, word(w, "mad.lo.s32", named("%%global"), number(1021 + 2 * slot), named("%%any")));
        any = true;
    }
    if (any) line(w, "bar.sync 0");
}

static void seed_variable(Writer *w, const Scope *scope) { absorb(w, input_word(w, scope, DIVERGENT)); }

/* if (i >= count) return; */
static void guard_bounds(Writer *w, const Scope *scope) {
    (void)scope;
    if (w->features[EXITS] && chance(w, 50))
        line(w, "@%s bra $end",
             test(w, "setp.ge.s32", named("%s", pick_text(w, "%global", "%pixel")), named("%%count")).text);
}

static void read_back_tiles(Writer *w, const Scope *scope) {
    (void)scope;
    if (!w->features[SHARING] || chance(w, 30)) return;
    line(w, "bar.sync 0");
    for (int tile = 0; tile < 2; tile++) {
        Value own = load_word(w, tile_place(w, tile, thread_number(w)));
        assign(w, "add.s32", named("%%v%d", tile), named("%%v%d", tile), own);
    }
}

static void write_results(Writer *w) {
    Value results[RESULTS];
    for (int i = 0; i < WORD_VARIABLES; i++) results[i] = named("%%v%d", i);
    results[WORD_VARIABLES] = word(w, "add.s32", word(w, "add.s32", named("%%u0, %%u1")), named("%%u2"));
    Value rest = w->features[WIDE_MATH] ? fold_wide(w, named("%%w")) : named("%%tx");
    if (w->features[FLOAT_MATH]) {
        rest = word(w, "xor.b32", rest, fold_wide(w, named("%%y")));
        for (int i = 0; i < 2; i++) rest = word(w, "add.s32", rest, single_bits(w, named("%%x%d", i)));
    }
    results[WORD_VARIABLES + 1] = rest;
    if (is_kernel(w)) {
        Place place = global_place(w, "%out", named("%%global"), 4, w->results_offset);
        for (int i = 0; i < RESULTS; i++, place.offset += 4 * w->total) store_word(w, place, results[i]);
    } else {
        for (int i = 1; i < RESULTS; i++) results[0] = word(w, "mad.lo.s32", results[0], number(3), results[i]);
        line(w, "st.param.b32 [result], %s", results[0].text);
    }
}

static FILE *open_text(char **text) {
    static size_t size; /* unused, but written until the stream closes */
    FILE *file = open_memstream(text, &size);
    if (!file) err(1, "open_memstream");
    return file;
}

/* A function's statements, and what must be known of them before its head can be written. */
typedef struct {
    char *text;
    Writer writer;
} Body;

static Body write_body(Writer *w, int function) {
    Body body = {0};
    w->function = function;
    w->text = open_text(&body.text);
    w->uses_local = false;
    Scope scope = {.level = BLOCK, .members = number(-1), .repeats = 1, .size = 1};
    for (int i = 0; i < TILES; i++) scope.tiles[i] = w->tiles[i];
    if (is_kernel(w)) {
        write_statement(w, &scope, guard_bounds);
        for (int i = 0; i < 3; i++) write_statement(w, &scope, seed_variable);
        int most = pick_int(w, 8, 16, 36);
        write_statements(w, &scope, w->features[IDIOMS] && chance(w, 1) ? LONG_KERNEL : between(w, 2, most));
        write_statement(w, &scope, read_back_tiles);
    } else {
        scope.level = w->function_levels[function];
        scope.repeats = MAX_REPEATS / 16;
        scope.targets[scope.target_count++] = (Target){new_label(w), scope.level};
        write_statements(w, &scope, between(w, 1, 7));
        place_label(w, scope.targets[0].label);
    }
    write_results(w);
    fclose(w->text);
    body.writer = *w;
    return body;
}

static void write_function(Body *body, FILE *module) {
    Writer *w = &body->writer;
    char *head = NULL;
    w->text = open_text(&head);
    write_parameters(w);
    write_thread_numbers(w);
    write_variables(w);
    write_first_values(w);
    fclose(w->text);

    if (is_kernel(w)) {
        fputs("\n.visible .entry fuzz(", module);
        for (int i = 0; i < POINTERS; i++) fprintf(module, "\n\t.param .u64 fuzz_%s,", pointer_names[i]);
        for (int i = 0; i < SCALARS; i++)
            fprintf(module, "\n\t.param .u32 fuzz_%s%s", scalar_names[i], i + 1 < SCALARS ? "," : ")");
        fprintf(module, "\n.maxntid %d, 1, 1",
                w->threads < 256 ? 256 : 1024); /* so that ptxas leaves the block enough registers */
    } else {
        fprintf(module, "\n.func (.param .b32 result) function%d(.param .align 8 .b8 given[%d])", w->function,
                ARGUMENT_BYTES);
    }
    fputs("\n{\n", module);
    declare_registers(w, module);
    fprintf(module, "%s\n%s$end:\n\tret;\n}\n", head, body->text);
    free(head);
    free(body->text);
}

static void write_module_head(const Writer *w, uint32_t seed, FILE *module) {
    const Program *p = w->program;
    fprintf(module, "// seed %u: grid %ux%ux%u, block %ux%ux%u, %u bytes of dynamic shared memory, %u of output\n",
            seed, p->grid[0], p->grid[1], p->grid[2] + p->idle_layers, p->block[0], p->block[1], p->block[2],
            p->dynamic_shared_bytes, p->output_bytes);
    for (int launch = 0; launch < LAUNCHES; launch++) {
        fprintf(module, "// launch %d: alias = %s + %u", launch,
                p->launches[launch].alias_is_apart ? "another buffer" : "out", p->launches[launch].alias_offset);
        for (int i = 0; i < SCALARS; i++) fprintf(module, ", %s = %u", scalar_names[i], p->launches[launch].scalars[i]);
        fputc('\n', module);
    }
    fputs(".version 8.0\n.target sm_90\n.address_size 64\n\n", module);
    for (int i = 0; i < TILES; i++) {
        if (!w->uses_tile[i]) continue;
        if (w->tile_homes[i] == TILE_STATIC)
            fprintf(module, ".shared .align 4 .b8 tile%d[%d];\n", i, 4 * tile_words(w, i));
        if (w->tile_homes[i] == TILE_DYNAMIC) fprintf(module, ".extern .shared .align 16 .b8 tile%d[];\n", i);
    }
}

void generate(Program *program, uint32_t seed, const Edits *edits) {
    *program = (Program){0};
    Writer w = {.program = program, .edits = edits, .random = seed};
    w.random = next_random(&w.random);
    plan_features(&w, seed >= SECOND_SERIES);
    plan_shape(&w);
    plan_memory(&w);
    plan_launches(&w);
    uint64_t streams[FUNCTIONS + 1];
    for (int i = 0; i <= FUNCTIONS; i++) streams[i] = next_random(&w.random);
    for (int i = 0; i < FUNCTIONS; i++) w.function_levels[i] = pick_int(&w, DIVERGENT, DIVERGENT, BLOCK);

    /* Callers first, to learn which functions and tiles are used. */
    Body bodies[FUNCTIONS + 1] = {0};
    for (int i = FUNCTIONS; i >= 0; i--) {
        w.random = streams[i];
        if (i == FUNCTIONS || w.uses_function[i]) bodies[i] = write_body(&w, i);
    }
    for (int i = 0; i < TILES; i++) bodies[FUNCTIONS].writer.uses_tile[i] = w.uses_tile[i];

    FILE *module = open_text(&program->ptx);
    write_module_head(&w, seed, module);
    for (int i = 0; i <= FUNCTIONS; i++)
        if (bodies[i].text) write_function(&bodies[i], module);
    fclose(module);
}
