#include "ptx/link.h"

#include "ptx/externals.h"

#include <stdlib.h>
#include <string.h>

enum { DYNAMIC_SHARED_ALIGNMENT = 16 };

static Name *name_of(Names *names, const PtxSymbol *symbol) {
    return names_intern(names, symbol->name, strlen(symbol->name));
}

/* A strong definition beats a weak one; among weak ones the first wins, or the largest variable. */
static void export_symbol(Boundary *boundary, Name *name, PtxSymbol *symbol) {
    const PtxSymbol *rival = name->exported;
    if (rival && rival->linkage != LINKAGE_WEAK && symbol->linkage != LINKAGE_WEAK)
        fail(boundary, STATUS_INVALID_PTX, "`%s` is defined in two of the linked objects; make one static or extern",
             symbol->name);
    if (!rival || (rival->linkage == LINKAGE_WEAK && (symbol->linkage != LINKAGE_WEAK || symbol->bytes > rival->bytes)))
        name->exported = symbol;
}

static PtxSymbol *find_definition(Boundary *boundary, Names *names, PtxSymbol *symbol) {
    if (symbol->defined && symbol->linkage == LINKAGE_STATIC) return symbol;
    PtxSymbol *exported = name_of(names, symbol)->exported;
    if (!exported) return symbol;
    if (exported->kind != symbol->kind || exported->space != symbol->space)
        fail(boundary, STATUS_INVALID_PTX, "the linked objects disagree on what `%s` is; make their declarations match",
             symbol->name);
    return exported;
}

static void resolve_symbols(PtxModule *module, Names *names) {
    Boundary *boundary = module->arena.boundary;
    vec_each(each, &module->symbols)
        if ((*each)->defined && (*each)->linkage != LINKAGE_STATIC)
            export_symbol(boundary, name_of(names, *each), *each);
    vec_each(each, &module->symbols) (*each)->definition = find_definition(boundary, names, *each);
    vec_each(each, &module->symbols) {
        PtxSymbol *symbol = *each;
        const PtxSymbol *aliased = symbol->definition->alias;
        if (aliased && !aliased->function)
            fail(boundary, STATUS_INVALID_PTX, "the alias `%s` must name a function with a body", symbol->name);
        if (aliased) symbol->definition = aliased->definition;
        symbol->definition->address_taken |= symbol->address_taken;
    }
}

static _Noreturn void fail_unresolved(Boundary *boundary, const PtxSymbol *symbol, const PtxSymbol *user) {
    fail(boundary, STATUS_UNRESOLVED_SYMBOL,
         "no PTX defines `%.400s`, which `%.400s` uses; link the object that does, built with -rdc=true and with PTX",
         symbol->name, user->name);
}

static void visit(PtxReach *reach, const PtxSymbol *symbol) {
    if (reach->places[symbol->index]) return;
    reach->places[symbol->index] = 1;
    vec_push(reach->arena, &reach->symbols, symbol);
    if (symbol->space == IR_SHARED) vec_push(reach->arena, &reach->shared, symbol);
}

static void visit_references(PtxReach *reach, const PtxFunction *function, bool is_needed) {
    vec_each(reference, &function->references) {
        const PtxSymbol *symbol = (*reference)->definition;
        bool supplied = symbol->defined || symbol->space == IR_SHARED || ptx_is_external(symbol->name);
        if (!supplied && is_needed) fail_unresolved(reach->arena->boundary, symbol, function->symbol);
        if (symbol->kind != SYMBOL_KERNEL) visit(reach, symbol);
    }
}

static int compare_declaration_order(const void *first, const void *second) {
    uint32_t x = (*(const PtxSymbol *const *)first)->index, y = (*(const PtxSymbol *const *)second)->index;
    return (x > y) - (x < y);
}

/* Every `extern __shared__` array starts where the static variables end. */
static void lay_out_shared(PtxReach *reach) {
    uint64_t end = IR_SHARED_START, dynamic_alignment = 1;
    if (reach->shared.count)
        qsort(reach->shared.items, reach->shared.count, sizeof *reach->shared.items, compare_declaration_order);
    vec_each(each, &reach->shared) {
        const PtxSymbol *symbol = *each;
        if (!symbol->defined) {
            dynamic_alignment = MAX(dynamic_alignment, MAX(symbol->alignment, DYNAMIC_SHARED_ALIGNMENT));
            continue;
        }
        reach->places[symbol->index] = round_up(end, symbol->alignment);
        end = reach->places[symbol->index] + symbol->bytes;
        if (end > PTX_MAX_SHARED_BYTES)
            fail(reach->arena->boundary, STATUS_INVALID_PTX, "`%s` is over the limit of %d bytes of shared memory",
                 reach->symbols.items[0]->name, PTX_MAX_SHARED_BYTES);
    }
    end = round_up(end, dynamic_alignment);
    vec_each(each, &reach->shared)
        if (!(*each)->defined) reach->places[(*each)->index] = end;
    reach->shared_bytes = end - IR_SHARED_START;
}

void ptx_reach(const PtxModule *module, const PtxSymbol *kernel, PtxReach *reach) {
    if (!reach->places) reach->places = arena_array(reach->arena, uint32_t, module->symbols.count);
    while (reach->symbols.count) reach->places[vec_pop(&reach->symbols)->index] = 0;
    reach->shared.count = reach->local_bytes = reach->denormals = 0;

    visit(reach, kernel);
    bool calls_indirectly = false, is_needed = true;
    for (uint32_t i = 0; i < reach->symbols.count; i++) {
        const PtxFunction *function = reach->symbols.items[i]->function;
        if (function) {
            visit_references(reach, function, is_needed);
            calls_indirectly |= function->calls_indirectly;
            reach->denormals |= function->denormals;
            reach->local_bytes = MIN(reach->local_bytes + function->frame_bytes, (uint32_t)PTX_MAX_FRAME_BYTES);
        }
        /* A pointer may come from anywhere, even from another kernel. What only such a function lacks is an error
         * if it runs. */
        if (i + 1 == reach->symbols.count && calls_indirectly && is_needed) {
            is_needed = false;
            vec_each(target, &module->indirect_targets) visit(reach, *target);
        }
    }
    lay_out_shared(reach);
}

static void add_variable(PtxModule *module, PtxSymbol *symbol) {
    vec_each(relocation, &symbol->relocations) {
        const PtxSymbol *target = relocation->target->definition;
        if (!target->defined && target->kind == SYMBOL_VARIABLE)
            fail_unresolved(module->arena.boundary, target, symbol);
    }
    symbol->variable = module->variables.count;
    vec_push(&module->arena, &module->variable_symbols, symbol);
    vec_push(&module->arena, &module->variables,
             (PtxVariable){symbol->name, symbol->bytes, symbol->alignment, symbol->space, symbol->managed});
}

static PtxKernel describe_kernel(PtxModule *module, const PtxSymbol *symbol, PtxReach *reach) {
    const PtxFunction *function = symbol->function;
    PtxKernel kernel = function->kernel;
    PtxParam *params = arena_array(&module->arena, PtxParam, function->signature.params.count);
    vec_each(formal, &function->signature.params) {
        const PtxSlot *slot = &function->slots[formal->place.index];
        params[kernel.param_count++] = (PtxParam){slot->offset, slot->bytes};
        kernel.param_bytes = slot->offset + slot->bytes;
    }
    ptx_reach(module, symbol, reach);
    kernel.name = symbol->name;
    kernel.params = params;
    kernel.static_shared_bytes = reach->shared_bytes;
    kernel.local_bytes = reach->local_bytes;
    kernel.flushes_denormals = reach->denormals == DENORMALS_FLUSHED;
    kernel.ptx_architecture = function->object->architecture;
    kernel.address = ptx_code_address(symbol);
    return kernel;
}

static bool is_chosen(const PtxSymbol *symbol, PtxSymbolKind kind) {
    return symbol->kind == kind && symbol->defined && symbol->definition == symbol;
}

void ptx_link(PtxModule *module, Names *names) {
    resolve_symbols(module, names);
    uint64_t const_bytes = 0;
    vec_each(each, &module->symbols) {
        PtxSymbol *symbol = *each;
        if (is_chosen(symbol, SYMBOL_FUNCTION) && symbol->address_taken)
            vec_push(&module->arena, &module->indirect_targets, symbol);
        if (!is_chosen(symbol, SYMBOL_VARIABLE) || symbol->space == IR_SHARED) continue;
        add_variable(module, symbol);
        if (symbol->space == IR_CONST) const_bytes = round_up(const_bytes, symbol->alignment) + symbol->bytes;
    }
    PtxReach reach = {.arena = names->arena};
    vec_each(each, &module->symbols) {
        if (!is_chosen(*each, SYMBOL_KERNEL)) continue;
        PtxKernel kernel = describe_kernel(module, *each, &reach);
        kernel.const_bytes = MIN(const_bytes, UINT32_MAX);
        kernel.registers = name_of(names, *each)->registers;
        const PtxObject *object = (*each)->function->object;
        kernel.registers_are_foreign = object->has_foreign_cubin;
        kernel.is_relocatable = object->is_relocatable;
        kernel.is_debug_build = object->is_debug_build;
        vec_push(&module->arena, &module->kernels, kernel);
    }
}
