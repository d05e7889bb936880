#include "model/listing/draft.h"

#include <string.h>

void class_costs(const GpuTiming *t, ClassCost costs[CLASS_COUNT]) {
#define CLASS(name, letter, unit, interval, latency)                                                                   \
    costs[CLASS_##name] = (ClassCost){UNIT_##unit, (float)(interval), (float)(latency)};
#include "model/classes.def"
#undef CLASS
}

const PtxForm *draft_form(const Draft *draft, const IrInst *inst) {
    return ptx_site_form(draft->source->module, inst->site);
}

bool form_is(const PtxForm *form, const char *opcode) { return form && !strcmp(form->opcode->name, opcode); }

bool form_has(const PtxForm *form, const char *modifier) {
    for (uint32_t i = 0; form && i < form->modifier_count; i++)
        if (!strcmp(form->modifiers[i], modifier)) return true;
    return false;
}

uint32_t draft_line(Draft *draft, uint32_t site) {
    uint32_t *known = &draft->site_lines[site ? site - draft->first_site + 1 : 0];
    if (*known) return *known - 1;
    PtxFrame frame = {0};
    ptx_site_frames(draft->source->module, site, &frame, 1);
    Listing *listing = draft->listing;
    for (*known = listing->lines.count; *known; --*known) {
        const SourceLine *line = &listing->lines.items[*known - 1];
        if (line->number == frame.line && line->file == frame.file) return *known - 1;
    }
    vec_push(draft->kept, &listing->lines, (SourceLine){frame.file, frame.line});
    return (*known = listing->lines.count) - 1;
}

static void make_room_for_lines(Draft *draft) {
    uint32_t first = UINT32_MAX, last = 0;
    ir_each_block(block, draft->function) {
        ir_each_inst(inst, block) {
            if (inst->site) first = MIN(first, inst->site);
            last = MAX(last, inst->site);
        }
    }
    draft->first_site = first;
    draft->site_lines = arena_array(draft->arena, uint32_t, last ? last - first + 2 : 1);
}

/* A pause outlasts the inlining, and keeps the call's site. Its length is 1 for a call through a pointer. */
static void mark_calls(const Draft *draft, const IrProgram *program) {
    vec_each(function, &program->functions) {
        ir_each_block(block, *function) {
            ir_each_inst(inst, block) {
                IrBuilder b = ir_before(*function, inst);
                if (inst->op == IR_call && form_is(draft_form(draft, inst), "call"))
                    ir_pause(&b, ir_i32(&b, inst->args[0]->op != IR_const));
            }
        }
    }
}

static Draft start_draft(const ListingSource *source, Arena *kept, Arena *arena) {
    IrProgram *program = ptx_lower(source->module, source->kernel, arena);
    Draft draft = {.source = source, .arena = arena, .kept = kept, .listing = arena_new(kept, Listing)};
    mark_calls(&draft, program);
    draft.function = ir_flatten_program(program, source->stack_bytes, &(IrDebug){0});
    draft.cfg = ir_analyse_cfg(draft.function);
    draft.uses = ir_count_uses(draft.function);
    draft.choices = arena_array(arena, Choice, draft.function->inst_count);
    draft.listing->source = *source;
    make_room_for_lines(&draft);
    draft_find_facts(&draft);
    draft_group_accesses(&draft);
    draft_select(&draft);
    draft_predicate(&draft);
    draft_find_inputs(&draft);
    draft_find_slopes(&draft);
    return draft;
}

Listing *listing_make(const ListingSource *source, Arena *kept, Arena *scratch) {
    Draft draft = start_draft(source, kept, scratch);
    draft_emit(&draft);
    return draft.listing;
}

IrProgram *listing_instrument(const ListingSource *source, Arena *arena) {
    Draft draft = start_draft(source, arena, arena);
    draft_add_probes(&draft);
    return draft.function->program;
}

IrProgram *listing_witness(const ListingSource *source, Arena *arena) {
    Draft draft = start_draft(source, arena, arena);
    draft_add_witnesses(&draft);
    return draft.function->program;
}
