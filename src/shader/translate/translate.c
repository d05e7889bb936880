/* Functions, blocks and branches. */
#include "shader/translate/writer.h"

#include "base/bits.h"

#include <stdlib.h>
#include <string.h>

EMBED_TEXT(runtime_source, "translate/runtime.cuh");
EMBED_TEXT(texture_source, "translate/textures.cuh");

enum { DEEPEST_CALLS = 200 };

/* One inlined call. Its labels and masks carry its number. */
typedef struct {
    uint32_t number, depth, site, block;
    const char *result;
} Call;

static void write_call(Writer *w, const Instruction *in, uint32_t function, uint32_t depth);

static const Instruction *definition(const Writer *w, uint32_t id) { return w->module->entities[id].definition; }

/* Our own declarations and Slang's have the site of their caller. */
static void note_line(Writer *w, const Call *call, const Instruction *in) {
    Site site = {(const char *)definition(w, in->args[0])->args, in->args[1], in->args[2]};
    const Site *last = &w->result.sites.items[w->site];
    if (*site.file != '/') {
        w->site = call->site;
    } else if (last->file != site.file || last->line != site.line || last->column != site.column) {
        w->site = w->result.sites.count;
        vec_push(w->arena, &w->result.sites, site);
    }
}

/* Whether it counts from a variable up to a constant, as when threads share out a tile. Such a loop makes few trips,
 * and NVVM's unrolling for many only hides which addresses are consecutive. */
static bool shares_out_tile(const Writer *w, const Instruction *header) {
    const Instruction *branch = header, *start = header;
    while (branch->op != SpvOpBranchConditional && branch->op != SpvOpFunctionEnd) branch++;
    const Instruction *test = branch->count ? definition(w, branch->args[0]) : branch;
    if (test->op != SpvOpSLessThan && test->op != SpvOpULessThan) return false;
    const Instruction *counter = definition(w, test->args[0]);
    if (counter->op != SpvOpLoad) return false;
    while (start->op != SpvOpFunction && (start->op != SpvOpStore || start->args[0] != counter->args[0])) start--;
    uint32_t unused;
    return start->op == SpvOpStore && !module_constant(w->module, start->args[1], &unused) &&
           module_constant(w->module, test->args[1], &unused);
}

/* NULL unless the label heads a loop that needs one. */
static const char *loop_pragma(const Writer *w, uint32_t label) {
    const Instruction *in = definition(w, label) + 1;
    while (in->op != SpvOpLoopMerge && in->op != SpvOpLabel && in->op != SpvOpFunctionEnd) in++;
    if (in->op != SpvOpLoopMerge) return NULL;
    if (in->args[2] & SpvLoopControlUnrollMask) return "unroll";
    return in->args[2] & SpvLoopControlDontUnrollMask || shares_out_tile(w, in) ? "unroll 1" : NULL;
}

/* Remembers the lanes that are to meet again at `label`. */
static void save_wave(Writer *w, const Call *call, uint32_t label) {
    if (w->flows[label].rejoins) emit(w, "wave%u_%u = wave; ", call->number, label);
}

/* A phi has two variables, since another phi of its block may read its old value. */
static void write_jump(Writer *w, const Call *call, uint32_t target) {
    emit(w, "{ ");
    for (const Instruction *in = definition(w, target) + 1; in->op == SpvOpPhi || in->op == SpvOpLine; in++) {
        for (uint32_t i = 0; in->op == SpvOpPhi && i < in->count; i += 2)
            if (in->args[i + 1] == call->block)
                emit(w, "phi%u_%u = %s; ", call->number, in->id, operand(w, in->args[i]));
    }
    bool is_forward = definition(w, target) > definition(w, call->block);
    if (is_forward && w->flows[target].loop_end) save_wave(w, call, w->flows[target].loop_end);
    emit(w, "goto %s%u_%u; } ", !is_forward && loop_pragma(w, target) ? "again" : "block", call->number, target);
}

static void write_label(Writer *w, Call *call, uint32_t label) {
    const WaveFlow *flow = &w->flows[label];
    call->block = label;
    emit(w, "block%u_%u:; ", call->number, label);
    /* The pragma needs a loop statement. This one's body is the way round, and the real body lies outside it. */
    if (loop_pragma(w, label))
        emit(w, "_Pragma(\"%3$s\") for (;;) { goto body%1$u_%2$u; again%1$u_%2$u:; } body%1$u_%2$u:; ", call->number,
             label, loop_pragma(w, label));
    if (flow->rejoins)
        emit(w, "wave = wave%u_%u%s; ", call->number, label, flow->some_may_leave ? " & __activemask()" : "");
}

static void write_switch(Writer *w, const Call *call, const Instruction *in) {
    Value selector = value_of(w, in->args[0]);
    uint32_t words = selector.type->bits == 64 ? 2 : 1;
    Text target = {0};
    for (uint32_t i = 2; i < in->count; i += words + 1) {
        unsigned long long label = in->args[i] | (words == 2 ? (uint64_t)in->args[i + 1] << 32 : 0);
        text_add(w->arena, &target, "%s == u%u(%lluu) ? %uu : ", selector.text, selector.type->bits, label,
                 in->args[i + words]);
    }
    if (w->flows[call->block].is_tracked && target.count)
        emit(w, "wave = __match_any_sync(wave, %s%uu); ", target.items, in->args[1]);
    emit(w, "switch (%s) { ", selector.text);
    for (uint32_t i = 2; i < in->count; i += words + 1) {
        unsigned long long label = in->args[i] | (words == 2 ? (uint64_t)in->args[i + 1] << 32 : 0);
        emit(w, "case u%u(%lluu): ", selector.type->bits, label);
        write_jump(w, call, in->args[i + words]);
    }
    emit(w, "} ");
    write_jump(w, call, in->args[1]);
}

static bool write_control(Writer *w, Call *call, const Instruction *in) {
    const uint32_t *args = in->args;
    switch (in->op) {
    case SpvOpLine: note_line(w, call, in); break;
    case SpvOpNoLine:
    case SpvOpNop:
    case SpvOpFunctionParameter: break;
    case SpvOpLabel: write_label(w, call, in->id); break;
    case SpvOpPhi: define_as(w, in, text(w, "phi%u_%u", call->number, in->id)); break;
    case SpvOpLoopMerge: save_wave(w, call, args[1]); break;
    case SpvOpSelectionMerge: save_wave(w, call, args[0]); break;
    case SpvOpBranch: write_jump(w, call, args[0]); break;
    case SpvOpBranchConditional:
        if (w->flows[call->block].is_tracked) emit(w, "wave = lanes_that_agree(wave, %s); ", operand(w, args[0]));
        emit(w, "if (%s) ", operand(w, args[0]));
        write_jump(w, call, args[1]);
        write_jump(w, call, args[2]);
        break;
    case SpvOpSwitch: write_switch(w, call, in); break;
    case SpvOpReturnValue: emit(w, "%s = %s; ", call->result, operand(w, args[0])); /* fall through */
    case SpvOpUnreachable:
    case SpvOpReturn: emit(w, "goto end%u; ", call->number); break;
    case SpvOpFunctionCall: write_call(w, in, args[0], call->depth + 1); break;
    default: return false;
    }
    return true;
}

static void write_call(Writer *w, const Instruction *in, uint32_t function, uint32_t depth) {
    if (depth > DEEPEST_CALLS) unsupported(w, "recursion");
    Call call = {.number = w->names++, .depth = depth, .site = w->site};
    if (in && result_type(w, in)->kind != SpvOpTypeVoid) {
        call.result = define(w, in).text;
        emit(w, "clear(%s); ", call.result);
    }
    bool uses_waves = function_uses_waves(w, function);
    const char *wave = uses_waves ? new_variable(w, "u32") : NULL;
    if (wave) emit(w, "%s = wave; ", wave);

    const Instruction *first = definition(w, function) + 1, *at;
    uint32_t argument = 1;
    for (at = first; at->op != SpvOpFunctionEnd; at++) {
        if (at->op == SpvOpFunctionParameter && in) w->values[at->id] = value_of(w, in->args[argument++]);
        if (at->op == SpvOpLabel && w->flows[at->id].rejoins)
            text_add(w->arena, &w->locals, "u32 wave%u_%u; ", call.number, at->id);
        if (at->op == SpvOpPhi)
            text_add(w->arena, &w->locals, "%s phi%u_%u; ", c_type(w, result_type(w, at)), call.number, at->id);
    }
    for (at = first; at->op != SpvOpFunctionEnd; at++) {
        if (!write_control(w, &call, at) && !write_memory(w, at) && !write_arithmetic(w, at) && !write_image(w, at) &&
            !write_wave(w, at))
            unsupported(w, text(w, "this operation (SPIR-V opcode %u)", at->op));
    }
    if (in) w->site = call.site;
    emit(w, "end%u:; ", call.number);
    if (wave) emit(w, "wave = %s; ", wave);
}

Translation translate(Arena *arena, Arena *lasting, const Interface *interface) {
    const Module *module = &interface->module;
    Writer writer = {.arena = arena, .lasting = lasting, .interface = interface, .module = module, .site = 1};
    Writer *w = &writer;
    w->values = arena_array(arena, Value, module->id_count);
    w->type_names = arena_array(arena, const char *, module->id_count);
    w->flows = arena_array(arena, WaveFlow, module->id_count);
    w->uses_waves = arena_array(arena, signed char, module->id_count);
    w->leaves_overruns = getenv("LOCKSTEP_FINDINGS");
    for (int i = 0; i < 2; i++) vec_push(arena, &w->result.sites, (Site){"", 0, 0});
    for (const Instruction *in = definition(w, module->entry); in->op != SpvOpFunctionEnd && w->site == 1; in++)
        if (in->op == SpvOpLine) note_line(w, &(Call){.site = 1}, in);
    uint32_t first_site = w->site;
    write_call(w, NULL, module->entry, 0);

    const uint32_t *size = module->group_size;
    w->result.text = text(w,
                          "#define GROUP_X %u\n#define GROUP_Y %u\n#define GROUP_Z %u\n%s%s%s"
                          "#line %u \"" SITES_FILE "\"\n"
                          "extern \"C\" __global__ void __launch_bounds__(group_size) " KERNEL_NAME "(%s) { "
                          "u32 wave = whole_wave(); %s%s}\n",
                          size[0], size[1], size[2], runtime_source, texture_source, text_of(&w->globals), first_site,
                          kernel_parameters(w), text_of(&w->locals), text_of(&w->body));
    return w->result;
}
