/* The order of the passes. */
#include "ir/schedule/schedule.h"

#include <string.h>

/* Speculation compiles a kernel twice, and keeps it in one piece. In instructions. */
enum { LARGEST_SPECULATED = 2500 };

static const char *const pass_names[] = {
#define PASS(name) #name,
#include "ir/optional.def"
#undef PASS
};

static void check(const IrDebug *debug, IrFunction *function, const char *stage) {
    if (debug->dump && (!strcmp(debug->dump, stage) || !strcmp(debug->dump, "all"))) {
        fprintf(debug->log, "; after %s\n", stage);
        ir_print(debug->log, function);
    }
    if (debug->validate) ir_validate(function, stage);
}

static void simplify(const IrDebug *debug, IrFunction *function, const char *stage) {
    ir_simplify(function);
    check(debug, function, stage);
}

IrFunction *ir_flatten_program(IrProgram *program, uint32_t stack_bytes, const IrDebug *debug) {
    vec_each(function, &program->functions) {
        check(debug, *function, "lower");
        ir_build_ssa(*function);
        simplify(debug, *function, "ssa");
    }
    IrFunction *function = program->functions.items[0];
    ir_inline_calls(program, stack_bytes);
    ir_make_reducible(function);
    simplify(debug, function, "inline");
    return function;
}

static IrFunction *prepare_thread(IrKernel *kernel, IrProgram *program, const IrDebug *debug) {
    IrFunction *function = ir_flatten_program(program, kernel->variant.stack_bytes, debug);
    ir_make_nans_canonical(function);
    ir_expand_textures(&kernel->variant, function);
    if (kernel->variant.facts & IR_OBSERVED) {
        kernel->written = ir_add_events(function);
        simplify(debug, function, "events");
    }
    if (ir_pass_enabled(kernel, IR_PASS_rows)) ir_merge_blocks(kernel, function);
    ir_specialise(kernel, function);
    simplify(debug, function, "specialise");
    if (ir_pass_enabled(kernel, IR_PASS_unroll))
        while (ir_unroll_loops(function)) simplify(debug, function, "unroll");
    return function;
}

/* A region's shapes depend on the slots that others save, so all are analysed until the slots settle. */
static void analyse_regions(IrKernel *kernel) {
    for (bool changed = true; changed;) {
        changed = false;
        vec_each(region, &kernel->regions) {
            region->shapes = ir_analyse_shapes(region->code, &kernel->layout, kernel->slots.items);
            changed |= region->shapes->slots_changed;
        }
    }
}

static uint32_t brief_cost(const IrKernel *kernel) {
    uint64_t cost = 0;
    vec_each(region, &kernel->regions) {
        ir_each_block(block, region->code) {
            ir_each_inst(inst, block) {
                if (inst->op == IR_wait && inst->imm <= (uint64_t)(region - kernel->regions.items)) return 0;
                cost += ir_ops[inst->op].cost << (kernel->layout.gang_bits - kernel->layout.lane_bits);
            }
        }
        if (region->shapes->cfg.loops.count) return 0;
    }
    return kernel->general || kernel->outlined.count ? 0 : (uint32_t)MIN(cost + 1, UINT32_MAX);
}

static void optimise(IrKernel *kernel, IrFunction *function, IrPass pass, void (*run)(const IrShapes *),
                     const IrDebug *debug) {
    if (!ir_pass_enabled(kernel, pass)) return;
    run(ir_analyse_shapes(function, &kernel->layout, NULL));
    simplify(debug, function, pass_names[pass]);
}

static bool has_atomics(const IrFunction *function) {
    ir_each_block(block, function)
        ir_each_inst(inst, block)
            if (inst->op == IR_atomic) return true;
    return false;
}

static void lower_memory(IrKernel *kernel, IrFunction *function, const IrDebug *debug) {
    bool hot = !kernel->general && !kernel->is_fallback;
    if (hot && kernel->layout.gang_bits) optimise(kernel, function, IR_PASS_trips, ir_speculate_in_loops, debug);
    if (hot) optimise(kernel, function, IR_PASS_split, ir_split_loops, debug);
    ir_lower_addresses(kernel, function);
    simplify(debug, function, "addresses");
    kernel->loads_pointers = ir_loads_pointers(function) || (kernel->fallback && kernel->fallback->loads_pointers);
    if (!kernel->general && ir_pass_enabled(kernel, IR_PASS_defer) && has_atomics(function))
        ir_mark_deferred(kernel->roots, ir_analyse_shapes(function, &kernel->layout, NULL));
    bool is_cached = kernel->variant.facts & IR_OBSERVED; /* the checker has just touched what is stored */
    if (hot && !is_cached && ir_pass_enabled(kernel, IR_PASS_stream)) ir_mark_streaming(function);
    if (!kernel->general && kernel->layout.gang_bits && ir_pass_enabled(kernel, IR_PASS_outline)) {
        ir_outline(kernel, function);
        simplify(debug, function, "outline");
    }
    if (kernel->variant.facts & IR_SMALL_OBJECTS) optimise(kernel, function, IR_PASS_merge, ir_merge_accesses, debug);
    if (hot) optimise(kernel, function, IR_PASS_prefetch, ir_add_prefetches, debug);
}

/* False if the structured schedule can no longer be proven, now that the code has been rearranged. */
static bool make_regions(IrKernel *kernel, IrFunction *function, const IrDebug *debug) {
    lower_memory(kernel, function, debug);
    IrCuts cuts = ir_find_cuts(kernel, function, kernel->general);
    if (cuts.general != kernel->general) return false;
    ir_extract_regions(kernel, function, &cuts);
    vec_each(region, &kernel->regions) simplify(debug, region->code, "regions");
    analyse_regions(kernel);
    vec_each(region, &kernel->regions) {
        ir_linearise(kernel, region->shapes);
        simplify(debug, region->code, "linearise");
    }
    analyse_regions(kernel);
    kernel->brief_cost = brief_cost(kernel);
    return !kernel->fallback || kernel->regions.count == 1;
}

/* The edges of a grid get narrower gangs where they can, which halves the time to compile. */
static bool add_fallback(IrKernel *kernel, IrFunction *function, bool synchronises, const IrDebug *debug) {
    IrFunction *code = ir_speculate(function);
    simplify(debug, function, "speculate");
    if (!code) return true;
    IrKernel *fallback = arena_copy(ir_arena(function), kernel, sizeof *kernel);
    unsigned narrowest = ir_observes_warps(code) ? WARP_BITS : MIN(kernel->layout.lane_bits + 1, WARP_BITS);
    if (!synchronises) fallback->layout.gang_bits = (uint8_t)MIN(kernel->layout.gang_bits, narrowest);
    fallback->is_fallback = true;
    kernel->fallback = fallback;
    return make_regions(fallback, code, debug) && fallback->regions.count == 1;
}

static bool schedule(IrKernel *kernel, IrFunction *function, bool general, const IrDebug *debug) {
    IrCuts cuts = ir_find_cuts(kernel, function, general);
    kernel->general = cuts.general;
    bool synchronises = ir_plan_gangs(kernel, &cuts);
    bool uncut = !cuts.general && (cuts.starts.count == 1 || kernel->layout.gang_bits == kernel->layout.bits);
    bool speculates = uncut && function->inst_count <= LARGEST_SPECULATED && kernel->layout.gang_bits &&
                      ir_pass_enabled(kernel, IR_PASS_speculate);
    ir_guard_padding(kernel, function);
    simplify(debug, function, "plan");
    return (!speculates || add_fallback(kernel, function, synchronises, debug)) &&
           make_regions(kernel, function, debug);
}

IrKernel *ir_prepare_kernel(IrProgram *program, const IrVariant *variant, const IrDebug *debug) {
    IrKernel start = {.variant = *variant, .roots = arena_new(program->arena, IrRoots)};
    IrFunction *function = prepare_thread(&start, program, debug);
    IrKernel *kernel = arena_copy(program->arena, &start, sizeof start);
    if (ir_pass_enabled(kernel, IR_PASS_structured) && schedule(kernel, ir_duplicate(function), false, debug))
        return kernel;
    *kernel = start;
    schedule(kernel, function, true, debug);
    return kernel;
}

bool ir_parse_passes(const char *setting, uint32_t *disabled) {
    *disabled = strcmp(setting, "none") ? 0 : (uint32_t)low_bits(IR_PASS_COUNT);
    if (*disabled || !strcmp(setting, "all")) return true;
    for (const char *word = setting; *word; word += *word == ',') {
        size_t length = strcspn(word, ",");
        unsigned pass = 0;
        while (pass < IR_PASS_COUNT && (*word != '-' || strlen(pass_names[pass]) != length - 1 ||
                                        strncmp(word + 1, pass_names[pass], length - 1) != 0))
            pass++;
        if (pass == IR_PASS_COUNT) return false;
        *disabled |= 1U << pass;
        word += length;
    }
    return true;
}
