/* Wave intrinsics and barriers. A wave is a warp.
 *
 * HLSL's intrinsics work on whichever lanes came the same way, while CUDA's want those lanes named. So the code keeps
 * their mask: a branch divides it, and the end of a construct restores it. Only where lanes may have left the construct
 * by another way is the hardware asked who is there. Constructs that cannot change the mask for anyone are skipped. */
#include "shader/translate/writer.h"

typedef Vec(uint32_t) Ids;

static bool is_wave_operation(Writer *w, const Instruction *in) {
    if (in->op == SpvOpFunctionCall) return function_uses_waves(w, in->args[0]);
    return (in->op >= SpvOpGroupNonUniformElect && in->op <= SpvOpGroupNonUniformQuadSwap) || in->op == OP_QUAD_ALL ||
           in->op == OP_QUAD_ANY || in->op == SpvOpGroupNonUniformPartitionNV || in->op == SpvOpMemoryBarrier;
}

typedef struct Block {
    const Instruction *merge;
    Ids successors;
    uint32_t predecessors, visit;
    uint32_t header; /* of the construct that it ends or continues */
    bool uses_waves, returns;
} Block;

static void note_in_block(Writer *w, Block *blocks, uint32_t label, const Instruction *in) {
    Block *block = &blocks[label];
    uint32_t first = in->count, step = 1;
    block->uses_waves |= is_wave_operation(w, in);
    block->returns |= in->op == SpvOpReturn || in->op == SpvOpReturnValue;
    if (in->op == SpvOpLoopMerge) blocks[in->args[1]].header = label;
    if (in->op == SpvOpLoopMerge || in->op == SpvOpSelectionMerge) {
        blocks[in->args[0]].header = label;
        block->merge = in;
    }
    if (in->op == SpvOpBranch) first = 0;
    if (in->op == SpvOpBranchConditional || in->op == SpvOpSwitch) first = 1;
    if (in->op == SpvOpSwitch) step = module_type_of(w->module, in->args[0])->bits == 64 ? 3 : 2;
    for (uint32_t i = first; i < in->count; i += step) {
        vec_push(w->arena, &block->successors, in->args[i]);
        blocks[in->args[i]].predecessors++;
    }
}

/* Headers come before the headers inside them, whose decisions so replace theirs. */
static void plan_construct(Writer *w, Block *blocks, uint32_t header) {
    const Instruction *merge = blocks[header].merge;
    uint32_t end = merge->args[0], next_trip = merge->op == SpvOpLoopMerge ? merge->args[1] : 0;
    bool uses_waves = false, some_leave = false;
    Ids inside = {0};
    vec_push(w->arena, &inside, header);
    blocks[header].visit = header;
    for (uint32_t i = 0; i < inside.count; i++) {
        const Block *block = &blocks[inside.items[i]];
        uses_waves |= block->uses_waves && (i || next_trip);
        some_leave |= block->returns;
        vec_each(next, &block->successors) {
            if (*next == end || blocks[*next].visit == header) continue;
            if (blocks[*next].header && blocks[blocks[*next].header].visit != header) {
                some_leave = true; /* a break or continue of a construct around this one */
                continue;
            }
            blocks[*next].visit = header;
            vec_push(w->arena, &inside, *next);
        }
    }
    bool is_tracked = uses_waves || some_leave;
    vec_each(label, &inside) w->flows[*label].is_tracked = is_tracked;
    if (!is_tracked) return;
    w->flows[end].rejoins = !some_leave || next_trip || blocks[end].predecessors > 1;
    w->flows[end].some_may_leave = some_leave;
    if (!next_trip) return;
    w->flows[header].loop_end = end;
    w->flows[next_trip].rejoins = w->flows[next_trip].some_may_leave = blocks[next_trip].predecessors > 1;
}

bool function_uses_waves(Writer *w, uint32_t function) {
    if (w->uses_waves[function]) return w->uses_waves[function] > 0;
    w->uses_waves[function] = -1;
    const Instruction *first = w->module->entities[function].definition, *in;
    for (in = first; in->op != SpvOpFunctionEnd && !is_wave_operation(w, in);) in++;
    if (in->op == SpvOpFunctionEnd) return false;
    w->uses_waves[function] = 1;

    if (!w->blocks) w->blocks = arena_array(w->arena, Block, w->module->id_count);
    uint32_t label = 0;
    for (in = first; in->op != SpvOpFunctionEnd; in++) {
        if (in->op == SpvOpLabel) label = in->id;
        w->flows[label].is_tracked = true;
        note_in_block(w, w->blocks, label, in);
    }
    for (in = first; in->op != SpvOpFunctionEnd; in++)
        if (in->op == SpvOpLabel && w->blocks[in->id].merge && w->flows[in->id].is_tracked)
            plan_construct(w, w->blocks, in->id);
    return true;
}

static const char *combination(uint32_t op) {
    switch (op) {
    case SpvOpGroupNonUniformIAdd:
    case SpvOpGroupNonUniformFAdd: return "Sum";
    case SpvOpGroupNonUniformIMul:
    case SpvOpGroupNonUniformFMul: return "Product";
    case SpvOpGroupNonUniformUMin:
    case SpvOpGroupNonUniformSMin:
    case SpvOpGroupNonUniformFMin: return "Least";
    case SpvOpGroupNonUniformUMax:
    case SpvOpGroupNonUniformSMax:
    case SpvOpGroupNonUniformFMax: return "Greatest";
    case SpvOpGroupNonUniformBitwiseAnd:
    case SpvOpGroupNonUniformLogicalAnd: return "And";
    case SpvOpGroupNonUniformBitwiseOr:
    case SpvOpGroupNonUniformLogicalOr: return "Or";
    case SpvOpGroupNonUniformBitwiseXor:
    case SpvOpGroupNonUniformLogicalXor: return "Xor";
    default: return NULL;
    }
}

/* Sets each component of the result to `before`, that component of the operand, and `after`. */
static void write_each(Writer *w, const Instruction *in, uint32_t source, const char *before, const char *after) {
    Value result = define(w, in), value = value_of(w, source);
    const Type *scalar = type_innermost(result.type);
    const char *rounding = scalar->kind == SpvOpTypeFloat && scalar->bits == 16 ? "round_half" : "";
    for (uint32_t i = 0; i < component_count(result.type); i++)
        emit(w, "%s = %s(%s%s%s); ", part_of(w, result, i).text, rounding, before, part_of(w, value, i).text, after);
}

static void write_combination(Writer *w, const Instruction *in) {
    const char *how = combination(in->op), *members = in->count > 3 ? text(w, "%s.e[0]", operand(w, in->args[3])) : "";
    const char *sign = in->op == SpvOpGroupNonUniformSMin || in->op == SpvOpGroupNonUniformSMax ? "as_signed" : "";
    const char *call;
    switch (in->args[1]) {
    case SpvGroupOperationReduce: call = text(w, "wave_reduce<%s>(wave", how); break;
    case SpvGroupOperationExclusiveScan: call = text(w, "wave_prefix<%s>(wave", how); break;
    case SpvGroupOperationPartitionedExclusiveScanNV:
        call = text(w, "wave_combine<%s>(wave, %s & lanes_below()", how, members);
        break;
    case SpvGroupOperationPartitionedReduceNV: call = text(w, "wave_combine<%s>(wave, %s", how, members); break;
    default: unsupported(w, "this kind of wave scan");
    }
    write_each(w, in, in->args[2], text(w, "%s, %s(", call, sign), "))");
}

static void write_read(Writer *w, const Instruction *in, const char *lane) {
    write_each(w, in, in->args[1], "wave_read(wave, ", text(w, ", %s)", lane));
}

/* Joins a function of each component. */
static const char *over_components(Writer *w, const char *function, uint32_t source) {
    Value value = value_of(w, source);
    Text all = {0};
    for (uint32_t i = 0; i < component_count(value.type); i++)
        text_add(w->arena, &all, "%s%s(wave, %s)", i ? " & " : "", function, part_of(w, value, i).text);
    return text_of(&all);
}

static void write_barrier(Writer *w, const Instruction *in) {
    bool waits = in->op == SpvOpControlBarrier;
    uint32_t scope = SpvScopeDevice;
    module_constant(w->module, in->args[waits], &scope);
    if (scope != SpvScopeWorkgroup) emit(w, "__threadfence(); ");
    /* Shaders count on a wave's lanes being in step at a barrier that does not wait for the group. */
    emit(w, waits ? "__syncthreads(); " : "__threadfence_block(); __syncwarp(wave); ");
}

bool write_wave(Writer *w, const Instruction *in) {
    const uint32_t *args = in->args;
    switch (in->op) {
    case SpvOpControlBarrier:
    case SpvOpMemoryBarrier: write_barrier(w, in); break;
    case SpvOpGroupNonUniformElect: define_as(w, in, "!(wave & lanes_below())"); break;
    case SpvOpGroupNonUniformAll: define_as(w, in, over_components(w, "__all_sync", args[1])); break;
    case SpvOpGroupNonUniformAny: define_as(w, in, over_components(w, "__any_sync", args[1])); break;
    case SpvOpGroupNonUniformAllEqual: define_as(w, in, over_components(w, "wave_all_equal", args[1])); break;
    case SpvOpGroupNonUniformBallot:
        define_as(w, in, text(w, "{{%s}}", over_components(w, "__ballot_sync", args[1])));
        break;
    case SpvOpGroupNonUniformPartitionNV:
        define_as(w, in, text(w, "{{%s}}", over_components(w, "wave_match", args[0])));
        break;
    case OP_QUAD_ANY: define_as(w, in, over_components(w, "quad_any", args[0])); break;
    case OP_QUAD_ALL: define_as(w, in, text(w, "!quad_any(wave, !%s)", operand(w, args[0]))); break;
    case SpvOpGroupNonUniformBallotBitCount:
        define_as(w, in,
                  text(w, "__popc(%s.e[0]%s)", operand(w, args[2]),
                       args[1] == SpvGroupOperationReduce ? "" : " & lanes_below()"));
        break;
    case SpvOpGroupNonUniformBroadcastFirst: write_read(w, in, "__ffs(wave) - 1"); break;
    case SpvOpGroupNonUniformBroadcast:
    case SpvOpGroupNonUniformShuffle: write_read(w, in, operand(w, args[2])); break;
    case SpvOpGroupNonUniformQuadBroadcast:
        write_read(w, in, text(w, "lane() & ~3u | %s & 3", operand(w, args[2])));
        break;
    case SpvOpGroupNonUniformQuadSwap: write_read(w, in, text(w, "lane() ^ (%s + 1)", operand(w, args[2]))); break;
    default:
        if (!combination(in->op)) return false;
        write_combination(w, in);
    }
    return true;
}
