/* Chooses machine instructions, from the last IR instruction to the first. Each choice names the values that it needs
 * in registers, and only those get instructions of their own: the rest were folded into it. */
#include "model/listing/draft.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    Draft *draft;
    IrInst *inst;
    Choice *choice;
} Selection;

static void need(const Selection *s, IrInst *value) {
    if (!value->id) return;
    choice_of(s->draft, value)->needed = true;
    vec_push(s->draft->arena, &s->choice->inputs, value);
}

static void need_arguments(const Selection *s, const IrInst *of) {
    for (uint32_t i = 0; i < of->arg_count; i++) need(s, of->args[i]);
}

static const char *with_arguments(const Selection *s, const char *recipe) {
    need_arguments(s, s->inst);
    return recipe;
}

/* Takes operand `i` apart, and the others as they are. */
static const char *folding(const Selection *s, uint32_t i, const char *recipe) {
    for (uint32_t k = 0; k < s->inst->arg_count; k++) {
        if (k == i)
            need_arguments(s, s->inst->args[k]);
        else
            need(s, s->inst->args[k]);
    }
    return recipe;
}

static bool is_near(const Selection *s, const IrInst *value) { return value->block == s->inst->block; }
static bool is_own(const Selection *s, const IrInst *value) {
    return is_near(s, value) && s->draft->uses[value->id] == 1;
}
static bool is_extension(const IrInst *value) { return value->op == IR_sext || value->op == IR_zext; }
static bool is_scaling(const IrInst *value) { return value->op == IR_shl && value->args[1]->op == IR_const; }
static bool is_logic(const IrInst *value) { return value->op >= IR_and && value->op <= IR_xor; }

static bool is_wide_product(const IrInst *value) {
    if (value->type != IR_I64 || (value->op != IR_mul && !is_scaling(value))) return false;
    return is_extension(value->args[0]) && (is_extension(value->args[1]) || value->args[1]->op == IR_const);
}

static const char *wide_product(const Selection *s, const IrInst *product) {
    need_arguments(s, product->args[0]);
    need_arguments(s, product->args[1]);
    return "w";
}

static const char *select_add(const Selection *s) {
    bool wide = s->inst->type == IR_I64;
    for (uint32_t i = 0; i < 2; i++) {
        const IrInst *x = s->inst->args[i];
        if (is_wide_product(x)) {
            need(s, s->inst->args[!i]);
            return wide_product(s, x);
        }
        if (is_scaling(x)) return folding(s, i, wide ? "aa" : "a");
        if (!wide && x->op == IR_mul && is_near(s, x)) return folding(s, i, "m");
        if ((x->op == IR_add || x->op == IR_sub) && is_own(s, x)) return folding(s, i, wide ? "aa" : "a");
    }
    return with_arguments(s, wide ? "ai" : "i");
}

/* A divisor that does not change in the loop has its reciprocal taken before it. */
static const char *select_division(const Selection *s) {
    const IrInst *inst = s->inst, *divisor = inst->args[1];
    const IrLoop *loop = ir_loop_of(&s->draft->cfg, inst->block);
    bool is_signed = inst->op == IR_div_s || inst->op == IR_rem_s, divides = inst->op <= IR_div_u;
    need_arguments(s, inst);
    if (inst->type == IR_I64 && divisor->op == IR_const) return "w,w,wa,i,awa,a,m,m,a";
    if (inst->type == IR_I64)
        return "bcsacw,mamw,i,imw,w,waiwamamw,a,iw,mw,w,waiwaiw,w,waiwamam,a,i,a,aa,i,aa,a,a,aaa,a,aa,a,a,a,i,ib";
    if (divisor->op == IR_const) return divides ? "wa,a" : "wa,am";
    if (loop && !ir_in_loop(loop, divisor->block)) return is_signed ? "awimpipi,a,i,i,a" : "wimpipi,a";
    return is_signed ? "acsic,i,i,a,imwwimpipii,a,a,i" : "csic,i,i,amwwimpipia";
}

static const char *select_logic(const Selection *s) {
    const IrInst *inst = s->inst;
    bool wide = inst->type == IR_I64;
    for (uint32_t i = 0; i < 2; i++) {
        const IrInst *x = inst->args[i];
        if (inst->type == IR_I1 && (x->op == IR_const || (ir_has(x, OP_COMPARES) && is_own(s, x)))) {
            choice_of(s->draft, inst->args[x->op == IR_const ? !i : i])->guards = s->choice->guards;
            return with_arguments(s, "");
        }
        if (is_logic(x) && is_own(s, x)) return folding(s, i, wide ? "a,a" : "a");
    }
    return with_arguments(s, wide ? "a,a" : "a");
}

/* An instruction has room for only the upper half of a double, so others take two moves. */
static const char *float_recipe(const IrInst *inst) {
    for (uint32_t i = 0; inst->type == IR_I64 && i < inst->arg_count; i++)
        if (inst->args[i]->op == IR_const && (uint32_t)inst->args[i]->imm) return ",u,ud";
    return inst->type == IR_I64 ? "d" : "f";
}

static const char *select_float_sum(const Selection *s) {
    const char *recipe = float_recipe(s->inst);
    for (uint32_t i = 0; i < 2; i++) {
        const IrInst *x = s->inst->args[i];
        if (x->op != IR_fmul || !(x->flags & s->inst->flags & IR_CONTRACT) || !is_own(s, x)) continue;
        s->choice->flops = 2;
        return folding(s, i, recipe);
    }
    s->choice->flops = 1;
    return with_arguments(s, recipe);
}

static const char *select_memory(const Selection *s) {
    const IrInst *inst = s->inst;
    if (s->choice->merged_into) {
        Selection leader = {s->draft, s->choice->merged_into, choice_of(s->draft, s->choice->merged_into)};
        if (inst->op == IR_load) need(s, leader.inst);
        for (uint32_t i = IR_VALUES; i < inst->arg_count; i++) need(&leader, inst->args[i]);
        return "";
    }
    if (!s->choice->access_count) {
        const IrInst *address = inst->args[IR_BASE];
        if (address->op == IR_add && address->args[1]->op == IR_const) address = address->args[0];
        return inst->op == IR_load && !ir_has(address, OP_LEAF) ? with_arguments(s, "k") : "";
    }
    for (uint32_t i = 0; i < inst->arg_count; i++) need(s, i == IR_BASE ? s->choice->base : inst->args[i]);
    uint32_t flags =
        s->draft->listing->probes.items[s->draft->listing->accesses.items[s->choice->first_access].probe].flags;
    if (flags & ACCESS_ONE_LANE) return s->draft->uses[inst->id] ? "vc,c,aMx,a,ca" : "vc,c,aM";
    return flags & ACCESS_RETRIES ? ",ufMabb" : "M";
}

static const char *select_builtin(const Selection *s) {
    static const char *const tile_loads[] = {"M", "M,M", "M,M,M", "M,M,M,M"};
    need_arguments(s, s->inst);
    if (s->choice->access_count > 1 && s->inst->args[1]->imm & IR_TILES_TRANSPOSED && s->choice->access_count == 4)
        return ",M,M,MMx,x,x,x";
    return s->choice->access_count ? tile_loads[MIN(s->choice->access_count, COUNT_OF(tile_loads)) - 1] : "b";
}

static const char *select_special(const IrInst *inst) {
    bool is_id = inst->imm < IR_BLOCK_DIM || (inst->imm >= IR_BLOCK_ID && inst->imm < IR_GRID_DIM);
    return is_id || (inst->imm >= IR_LANE_ID && inst->imm <= IR_SM_ID) ? "r" : "k";
}

static const char *select_plain(const Selection *s) {
    const IrInst *inst = s->inst;
    bool wide = (inst->arg_count ? inst->args[inst->arg_count - 1]->type : inst->type) == IR_I64;
    if (ir_has(inst, OP_MEMORY)) return select_memory(s);
    if (is_wide_product(inst)) return wide_product(s, inst);
    switch (inst->op) {
    case IR_add:
    case IR_sub: return select_add(s);
    case IR_div_s:
    case IR_div_u:
    case IR_rem_s:
    case IR_rem_u: return select_division(s);
    case IR_and:
    case IR_or:
    case IR_xor: return select_logic(s);
    case IR_fadd:
    case IR_fsub: return select_float_sum(s);
    case IR_builtin: return select_builtin(s);
    default: need_arguments(s, inst);
    }
    switch (inst->op) {
    case IR_special: return select_special(inst);
    case IR_param:
    case IR_symbol: return "k";
    case IR_mul: return wide ? "m,mwi" : "m";
    case IR_mulhi_s:
    case IR_mulhi_u: return wide ? "w,w,wa,i,aw" : "w";
    case IR_shl: return wide ? "a,i" : is_scaling(inst) ? "i" : "a";
    case IR_popcount:
    case IR_bit_reverse: return wide ? "c,ci" : "c";
    case IR_clz: return wide ? "c,caa" : "ci";
    case IR_zext: return inst->args[0]->type == IR_I1 ? "a" : "";
    case IR_sext: return inst->args[0]->op == IR_result && inst->type != IR_I64 ? "" : "a";
    case IR_fma: s->choice->flops++; /* fall through */
    case IR_fmul: s->choice->flops++; return float_recipe(inst);
    case IR_phi:
    case IR_result:
    case IR_trunc:
    case IR_frame:
    case IR_fneg:
    case IR_fabs:
    case IR_from_generic:
    case IR_jump: return "";
    case IR_barrier: return inst->imm == IR_BARRIER_SYNC && ir_is_const(inst->args[2], 0) ? "B" : "b";
    case IR_fence: return "F";
    case IR_warp_sync: return "u";
    case IR_shuffle: return "x";
    case IR_clock: return s->choice->access_count ? "M" : "r";
    case IR_pause:
        if (marks_call(s->draft, inst)) return inst->args[1]->imm ? "i,i,iCCCCC" : "i,i,iCC";
        return s->choice->access_count ? "Mb" : "a";
    case IR_exit: return only_exits(inst->block) ? "" : "b";
    case IR_branch:
        choice_of(s->draft, inst->args[0])->guards = true;
        return ""; /* regions.c decides whether it stays one */
    default: return wide ? "a,a" : "a";
    }
}

static const char *select_conversion(const PtxForm *form) {
    PtxType to = form->types[0], from = form->types[1];
    uint64_t integers = T_INTS | T_BYTES;
    if (ptx_type_in(to, integers) && ptx_type_in(from, integers)) return NULL;
    if (to == PTX_f32 && ptx_type_in(from, T_HALVES)) return from == PTX_f16 ? "h" : "i";
    if (to == PTX_f32 && from == PTX_f32 && form_has(form, "sat")) return "f";
    bool packs = from == PTX_f32 && ptx_type_in(to, T_HALVES | T(tf32) | T(e4m3x2) | T(e5m2x2));
    return packs || (to == PTX_f32 && ptx_type_in(from, integers & ~T_INT64)) ? "a" : "c";
}

/* As many of the hardware's own products as make up the shape. */
static const char *select_product(const Selection *s, const PtxForm *form) {
    unsigned long size = 1;
    for (uint32_t i = 0; i < form->modifier_count; i++) {
        char *at = (char *)form->modifiers[i];
        if (at[0] != 'm' || at[1] < '1' || at[1] > '9') continue;
        while (*at) size *= strtoul(at + 1, &at, 10);
    }
    PtxType type = form->type_count > 2 ? form->types[1] : PTX_f16;
    unsigned bits = ptx_type_bits(type), native = type == PTX_f64 ? 8 * 8 * 4 : 16 * 8 * 256 / bits;
    const char *letter = type == PTX_f64 ? "D" : type == PTX_tf32 ? "T" : bits == 16 ? "H" : "I";
    size_t count = MIN(divide_up(size, native), 8);
    char *recipe = arena_array(s->draft->arena, char, 2 * count);
    for (size_t i = 0; i < 2 * count - 1; i++) recipe[i] = (char)(i % 2 ? ',' : *letter);
    s->choice->flops = (uint16_t)MIN(2 * size / WARP_SIZE, UINT16_MAX);
    return recipe;
}

/* The recipe for all that a PTX instruction was lowered to, or NULL. */
static const char *select_whole(const Selection *s, const PtxForm *form) {
    static const struct {
        const char *opcode;
        uint64_t types;
        const char *modifier, *recipe;
    } rows[] = {
#define RECIPE(opcode, types, modifier, recipe) {opcode, types, modifier, recipe},
#include "model/listing/recipes.def"
#undef RECIPE
    };
    if (!form || ir_has(s->inst, OP_LEAF)) return NULL;
    if (form_is(form, "cvt")) return select_conversion(form);
    if (form_is(form, "mma") || form_is(form, "wmma.mma")) return select_product(s, form);
    if (form->opcode->name[0] == 'v' && !form_is(form, "vote")) return "a";
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        if (!ptx_type_in(form->types[0], rows[i].types) || !form_is(form, rows[i].opcode)) continue;
        if (rows[i].modifier && !form_has(form, rows[i].modifier)) continue;
        /* Only a denormal needs the scaling around a special function. */
        if (!strncmp(rows[i].recipe, "pfsf", 4) && form_has(form, "ftz")) return form_is(form, "div") ? "sf" : "s";
        if (strlen(rows[i].recipe) == 1 && strchr("fdh", rows[i].recipe[0]) && !form_is(form, "setp"))
            s->choice->flops = (form_is(form, "fma") || form_is(form, "mad") ? 2 : 1) *
                               (ptx_type_in(form->types[0], T(f16x2) | T(bf16x2) | T(f32x2)) ? 2 : 1);
        return rows[i].recipe;
    }
    return NULL;
}

static bool has_same_site(const IrInst *inst, const IrInst *other) { return other && other->site == inst->site; }

/* A lowering with a rare path of its own goes on in further blocks. */
static bool continues_lowering(const IrInst *first) {
    const IrBlock *block = first->block;
    return !first->previous && block->predecessors.count && has_same_site(first, block->predecessors.items[0]->last) &&
           block->predecessors.items[0]->id < block->id && block->predecessors.count > 1;
}

/* Gives the instructions from `last` back to the start of its site one recipe, and returns the first of them. */
static IrInst *select_site(Draft *draft, IrInst *last, const char *recipe) {
    IrInst *first = last;
    while (has_same_site(last, first->previous) && first->previous->op != IR_phi) first = first->previous;
    Selection whole = {draft, first, choice_of(draft, first)};
    Choice detour = {0};
    uint16_t flops = choice_of(draft, last)->flops;
    choice_of(draft, last)->flops = 0;
    for (IrInst *inst = first; inst != last->next; inst = inst->next) {
        for (uint32_t i = 0; i < inst->arg_count; i++)
            if (inst->args[i]->id < first->id) need(&whole, inst->args[i]);
        choice_of(draft, inst)->recipe = "";
        if (choice_of(draft, inst)->access_count) detour = *choice_of(draft, inst);
        if (inst != first) need(&(Selection){draft, inst, choice_of(draft, inst)}, first);
    }
    whole.choice->needed = true;
    whole.choice->flops = flops;
    whole.choice->first_access = detour.first_access;
    whole.choice->access_count = detour.access_count;
    whole.choice->recipe = continues_lowering(first) ? "" : recipe;
    return first;
}

static bool is_plain_arithmetic(const IrInst *inst) {
    bool arithmetic = inst->op == IR_fadd || inst->op == IR_fsub || inst->op == IR_fmul || inst->op == IR_fma;
    return arithmetic && !has_same_site(inst, inst->previous);
}

static const char *as_guard(const char *recipe) {
    return !strcmp(recipe, "a") ? "p" : !strcmp(recipe, "a,a") ? "ap" : !strcmp(recipe, "d") ? "dp" : recipe;
}

static void select_block(Draft *draft, const IrBlock *block) {
    for (IrInst *inst = block->last; inst && inst->op != IR_phi; inst = inst->previous) {
        Selection s = {draft, inst, choice_of(draft, inst)};
        s.choice->needed |= ir_has(inst, OP_EFFECT) || inst->flags & IR_VOLATILE || s.choice->access_count;
        if (!s.choice->needed) continue;
        bool alone = ir_has(inst, OP_TERMINATOR | OP_MEMORY) || is_plain_arithmetic(inst);
        const char *recipe = alone ? NULL : select_whole(&s, draft_form(draft, inst));
        if (recipe)
            inst = select_site(draft, inst, recipe);
        else
            s.choice->recipe = select_plain(&s);
        if (s.choice->guards) choice_of(draft, inst)->recipe = as_guard(choice_of(draft, inst)->recipe);
    }
}

void draft_select(Draft *draft) {
    ir_each_block(block, draft->function) {
        ir_each_phi(phi, block) {
            Selection s = {draft, phi, choice_of(draft, phi)};
            s.choice->recipe = with_arguments(&s, "");
        }
    }
    for (uint32_t id = draft->function->blocks.count; id--;) select_block(draft, draft->function->blocks.items[id]);
}
