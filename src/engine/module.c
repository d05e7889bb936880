#include "engine/module.h"

#include "engine/events.h"

#include <inttypes.h>
#include <stdlib.h>

static Status out_of_memory(Error *error) { return error_set(error, STATUS_OUT_OF_MEMORY, "out of host memory"); }

static uint64_t allocate_variable(const PtxVariable *variable) {
    uint64_t alignment = MAX(variable->alignment, MEMORY_ALIGNMENT);
    if (variable->bytes > memory_capacity() || alignment > memory_capacity()) return 0;
    uint64_t bytes = MAX(variable->bytes, 1) + alignment - MEMORY_ALIGNMENT;
    return round_up(memory_allocate(variable->managed ? MEMORY_MANAGED : MEMORY_DEVICE, bytes), alignment);
}

static void free_variable(uint64_t address) {
    Allocation allocation;
    if (memory_find(address, &allocation)) memory_free(allocation.address);
}

Status module_parse(const PtxImage *images, size_t image_count, uint32_t architecture, ModuleSource **source,
                    Error *error) {
    PtxModule *ptx;
    Status status = ptx_load(images, image_count, architecture, &ptx, error);
    if (status) return status;
    uint32_t variable_count;
    ptx_variables(ptx, &variable_count);
    *source = calloc(1, sizeof **source + variable_count * sizeof(uint64_t));
    if (!*source) {
        ptx_unload(ptx);
        return out_of_memory(error);
    }
    **source = (ModuleSource){.ptx = ptx, .managed = (uint64_t *)(*source + 1), .references = 1};
    return STATUS_OK;
}

void module_source_release(ModuleSource *source) {
    if (!source || --source->references) return;
    uint32_t count;
    ptx_variables(source->ptx, &count);
    for (uint32_t i = 0; i < count; i++) free_variable(source->managed[i]);
    ptx_unload(source->ptx);
    free(source);
}

static Status place_variables(Module *module, Error *error) {
    uint32_t count;
    const PtxVariable *variables = ptx_variables(module->ptx, &count);
    uint64_t *managed = module->source->managed;
    for (uint32_t i = 0; i < count; i++) {
        module->variables[i] = managed[i] ? managed[i] : allocate_variable(&variables[i]);
        if (!module->variables[i])
            return error_set(error, STATUS_OUT_OF_MEMORY, "no device memory is left for the %" PRIu64 " bytes of `%s`",
                             variables[i].bytes, variables[i].name);
    }
    for (uint32_t i = 0; i < count; i++) {
        if (!managed[i]) ptx_initialise(module->ptx, i, module->variables, memory_translate(module->variables[i]));
        if (variables[i].managed) managed[i] = module->variables[i];
    }
    if (observer) observer->module_placed(module);
    return STATUS_OK;
}

Status module_place(ModuleSource *source, Module **placed, Error *error) {
    Status status = memory_start(error);
    if (status) return status;
    uint32_t kernel_count, variable_count;
    const PtxKernel *kernels = ptx_kernels(source->ptx, &kernel_count);
    ptx_variables(source->ptx, &variable_count);
    Module *module = calloc(1, sizeof *module + kernel_count * sizeof(Kernel) + variable_count * sizeof(uint64_t));
    if (!module) return out_of_memory(error);
    module->ptx = source->ptx;
    module->kernels = (Kernel *)(module + 1);
    module->variables = (uint64_t *)(module->kernels + kernel_count);
    module->source = source;
    source->references++;
    for (uint32_t i = 0; i < kernel_count; i++) module->kernels[i] = (Kernel){.module = module, .ptx = &kernels[i]};
    status = place_variables(module, error);
    if (status)
        module_unload(module);
    else
        *placed = module;
    return status;
}

Status module_load(const PtxImage *images, size_t image_count, uint32_t architecture, Module **module, Error *error) {
    ModuleSource *source = NULL;
    Status status = module_parse(images, image_count, architecture, &source, error);
    if (source) status = module_place(source, module, error);
    module_source_release(source); // NOLINT(clang-analyzer-unix.Malloc): it cannot count references
    return status;
}

void module_unload(Module *module) {
    if (observer) observer->module_unloading(module);
    uint32_t kernel_count, variable_count;
    ptx_kernels(module->ptx, &kernel_count);
    ptx_variables(module->ptx, &variable_count);
    for (uint32_t i = 0; i < kernel_count; i++) launch_forget(&module->kernels[i]);
    for (uint32_t i = 0; i < variable_count; i++)
        if (!module->source->managed[i]) free_variable(module->variables[i]);
    module_source_release(module->source);
    free(module);
}
