#include "ptx/externals.h"
#include "ptx/image.h"
#include "ptx/link.h"
#include "ptx/parser.h"

#include <fenv.h>
#include <stdlib.h>
#include <xxhash.h>

static void add_to_fingerprint(PtxModule *module, const PtxObject *object) {
    XXH128_hash_t text = XXH3_128bits(object->text, object->length);
    uint64_t chain[] = {module->fingerprint[0], module->fingerprint[1], text.low64, text.high64};
    XXH128_hash_t all = XXH3_128bits(chain, sizeof chain);
    module->fingerprint[0] = all.low64;
    module->fingerprint[1] = all.high64;
}

static bool needs_library(const PtxModule *module) {
    vec_each(symbol, &module->symbols)
        if (!(*symbol)->defined && ptx_library_may_define((*symbol)->name)) return true;
    return false;
}

static void load(PtxModule *module, Arena *scratch, const PtxImage *images, size_t image_count, uint32_t architecture) {
    ImageReader reader = {.arena = &module->arena, .scratch = scratch, .architecture = architecture};
    for (size_t i = 0; i < image_count; i++) image_read(&reader, images[i]);
    Names names = {.arena = scratch};
    vec_each(object, &reader.objects) {
        ptx_parse(module, *object, &names);
        add_to_fingerprint(module, *object);
    }
    if (needs_library(module)) ptx_parse(module, image_new_object(&module->arena, ptx_library), &names);
    vec_each(entry, &reader.registers)
        names_intern(&names, entry->kernel, strlen(entry->kernel))->registers = entry->count;
    ptx_link(module, &names);
}

static Status try_load(PtxModule *module, Arena *scratch, const PtxImage *images, size_t image_count,
                       uint32_t architecture, Error *error) {
    Boundary boundary = {.error = error};
    module->arena.boundary = scratch->boundary = &boundary;
    Status status = STATUS_OK;
    if (setjmp(boundary.jump))
        status = error->status;
    else
        load(module, scratch, images, image_count, architecture);
    module->arena.boundary = scratch->boundary = NULL;
    return status;
}

Status ptx_load(const PtxImage *images, size_t image_count, uint32_t architecture, PtxModule **module, Error *error) {
    *module = calloc(1, sizeof **module);
    if (!*module) return error_set(error, STATUS_OUT_OF_MEMORY, "out of host memory");
    Arena scratch = {0};
    fenv_t hosts_mode; /* literals are rounded to nearest, and never trap */
    fegetenv(&hosts_mode);
    fesetenv(FE_DFL_ENV);
    Status status = try_load(*module, &scratch, images, image_count, architecture, error);
    fesetenv(&hosts_mode);
    arena_free(&scratch);
    if (status != STATUS_OK) {
        ptx_unload(*module);
        *module = NULL;
    }
    return status;
}

void ptx_unload(PtxModule *module) {
    if (module) arena_free(&module->arena);
    free(module);
}

const PtxKernel *ptx_kernels(const PtxModule *module, uint32_t *count) {
    *count = module->kernels.count;
    return module->kernels.items;
}

const PtxVariable *ptx_variables(const PtxModule *module, uint32_t *count) {
    *count = module->variables.count;
    return module->variables.items;
}

void ptx_initialise(const PtxModule *module, uint32_t index, const uint64_t *addresses, void *bytes) {
    const PtxSymbol *variable = module->variable_symbols.items[index];
    if (variable->initial_bytes.count) memcpy(bytes, variable->initial_bytes.items, variable->initial_bytes.count);
    vec_each(relocation, &variable->relocations) {
        const PtxSymbol *target = relocation->target->definition;
        uint64_t address = target->kind == SYMBOL_VARIABLE ? addresses[target->variable] : ptx_code_address(target);
        uint64_t bits = (address + relocation->addend) >> relocation->shift;
        memcpy((char *)bytes + relocation->offset, &bits, relocation->bytes);
    }
}

void ptx_fingerprint(const PtxModule *module, uint64_t fingerprint[2]) {
    memcpy(fingerprint, module->fingerprint, sizeof module->fingerprint);
}
