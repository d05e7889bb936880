#include "driver/library.h"

#include "driver/image.h"
#include "driver/queue.h"

#include <utlist.h>

const HandleType library_kernel_type;
static const HandleType function_type, library_type;

/* Instances. */

static void unload_module(void *module) { module_unload(module); }

/* Kernels of it may still be queued. Not waiting for them keeps a program's exit from hanging on one. */
static void destroy_instance(void *object) {
    Instance *instance = object;
    for (uint32_t i = 0; i < instance->function_count; i++) {
        handle_close(instance->functions[i].handle);
        free(instance->functions[i].staged);
    }
    if (instance->library) LL_DELETE(instance->library->instances, instance);
    queue_defer(unload_module, instance->module);
    handle_free_object(instance);
}

static const HandleType instance_type = {destroy_instance};

static CUresult place(ModuleSource *source, Module **module) {
    Error error;
    error.status = module_place(source, module, &error);
    return image_report(&error, (JitOptions){0});
}

static CUresult create_instance(ModuleSource *source, Context *context, Instance **created) {
    Module *module;
    TRY(place(source, &module));
    uint32_t count;
    ptx_kernels(source->ptx, &count);
    Instance *instance = handle_new_object(&instance_type, sizeof *instance + count * sizeof(Function), context);
    if (!instance) {
        module_unload(module);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    instance->context = context;
    instance->module = module;
    instance->function_count = count;
    for (uint32_t i = 0; i < count; i++)
        instance->functions[i] = (Function){.instance = instance, .kernel = &module->kernels[i]};
    return ANSWER(created, instance);
}

static CUresult find_instance(Library *library, Context *context, Instance **found) {
    TRY(context_check(context));
    LL_SEARCH_SCALAR(library->instances, *found, context, context);
    if (*found) return CUDA_SUCCESS;
    TRY(create_instance(library->source, context, found));
    (*found)->library = library;
    LL_PREPEND(library->instances, *found);
    for (uint32_t i = 0; i < library->kernel_count; i++)
        if (library->kernels[i].settings)
            (*found)->functions[i].settings = library->kernels[i].settings[context->device];
    return CUDA_SUCCESS;
}

static CUresult publish_function(Function *function, CUfunction *handle) {
    if (!function->handle) function->handle = handle_open(&function_type, function, NULL);
    REQUIRE_OR(function->handle, OUT_OF_MEMORY);
    return ANSWER(handle, function->handle);
}

CUresult function_find(CUfunction handle, Context *context, Function **function) {
    if ((*function = handle_find(&function_type, handle))) return CUDA_SUCCESS;
    FIND(LibraryKernel, kernel, library_kernel_type, handle);
    Instance *instance;
    TRY(find_instance(kernel->library, context, &instance));
    *function = &instance->functions[kernel - kernel->library->kernels];
    return publish_function(*function, &(CUfunction){NULL});
}

/* Names. */

static CUresult find_kernel(const PtxModule *ptx, const char *name, uint32_t *index) {
    REQUIRE(name);
    uint32_t count;
    const PtxKernel *kernels = ptx_kernels(ptx, &count);
    for (*index = 0; *index < count; ++*index)
        if (!strcmp(kernels[*index].name, name)) return CUDA_SUCCESS;
    return CUDA_ERROR_NOT_FOUND;
}

static CUresult find_variable(const Module *module, const char *name, bool only_managed, CUdeviceptr *address,
                              size_t *bytes) {
    REQUIRE(name && (address || bytes));
    uint32_t count;
    const PtxVariable *variables = ptx_variables(module->ptx, &count);
    for (uint32_t i = 0; i < count; i++) {
        if (strcmp(variables[i].name, name) || (only_managed && !variables[i].managed)) continue;
        if (address) *address = module->variables[i];
        if (bytes) *bytes = variables[i].bytes;
        return CUDA_SUCCESS;
    }
    return CUDA_ERROR_NOT_FOUND;
}

/* Modules. Parsing can take long, so it is done without the lock. */

static CUresult parse(const char *path, const void *image, JitOptions options, ModuleSource **source) {
    return path ? image_parse_file(path, options, source) : image_parse((PtxImage){image, 0}, options, source);
}

static CUresult check_current(void) {
    ENTER_CONTEXT(context);
    return CUDA_SUCCESS;
}

static CUresult adopt_as_module(ModuleSource *source, CUmodule *handle) {
    ENTER_CONTEXT(context);
    Instance *instance;
    TRY(create_instance(source, context, &instance));
    return ANSWER(handle, instance->handle);
}

static CUresult load_module(CUmodule *handle, const char *path, const void *image, JitOptions options) {
    TRY(check_current());
    REQUIRE(handle);
    ModuleSource *source;
    TRY(parse(path, image, options, &source));
    CUresult result = adopt_as_module(source, handle);
    module_source_release(source);
    return result;
}

CUresult cuModuleLoad(CUmodule *module, const char *fname) { return load_module(module, fname, NULL, (JitOptions){0}); }
CUresult cuModuleLoadData(CUmodule *module, const void *image) {
    return load_module(module, NULL, image, (JitOptions){0});
}
CUresult cuModuleLoadFatBinary(CUmodule *module, const void *fatCubin) { return cuModuleLoadData(module, fatCubin); }

CUresult cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned numOptions, CUjit_option *options,
                            void **optionValues) {
    return load_module(module, NULL, image, (JitOptions){numOptions, options, optionValues});
}

#define ENTER_MODULE(name, handle)                                                                                     \
    ENTER();                                                                                                           \
    FIND(Instance, name, instance_type, handle)

CUresult cuModuleUnload(CUmodule hmod) {
    ENTER_MODULE(instance, hmod);
    REQUIRE_OR(!instance->library, NOT_PERMITTED);
    destroy_instance(instance);
    return CUDA_SUCCESS;
}

CUresult cuModuleGetLoadingMode(CUmoduleLoadingMode *mode) {
    ENTER();
    return ANSWER(mode, CU_MODULE_LAZY_LOADING);
}

CUresult cuModuleGetFunction(CUfunction *hfunc, CUmodule hmod, const char *name) {
    ENTER_MODULE(instance, hmod);
    uint32_t index;
    TRY(find_kernel(instance->module->ptx, name, &index));
    return publish_function(&instance->functions[index], hfunc);
}

CUresult cuModuleGetFunctionCount(unsigned *count, CUmodule mod) {
    ENTER_MODULE(instance, mod);
    return ANSWER(count, instance->function_count);
}

CUresult cuModuleEnumerateFunctions(CUfunction *functions, unsigned numFunctions, CUmodule mod) {
    ENTER_MODULE(instance, mod);
    REQUIRE(functions);
    for (uint32_t i = 0; i < MIN(numFunctions, instance->function_count); i++)
        TRY(publish_function(&instance->functions[i], &functions[i]));
    return CUDA_SUCCESS;
}

CUresult cuModuleGetGlobal_v2(CUdeviceptr *dptr, size_t *bytes, CUmodule hmod, const char *name) {
    ENTER_MODULE(instance, hmod);
    return find_variable(instance->module, name, false, dptr, bytes);
}

/* Libraries. */

static CUresult adopt_as_library(ModuleSource *source, CUlibrary *handle) {
    ENTER();
    uint32_t count;
    const PtxKernel *kernels = ptx_kernels(source->ptx, &count);
    Library *library = handle_new_object(&library_type, sizeof *library + count * sizeof(LibraryKernel), NULL);
    REQUIRE_OR(library, OUT_OF_MEMORY);
    library->source = source;
    library->kernel_count = count;
    for (uint32_t i = 0; i < count; i++) library->kernels[i] = (LibraryKernel){.library = library, .ptx = &kernels[i]};
    return ANSWER(handle, library->handle);
}

static CUresult load_library(CUlibrary *handle, const char *path, const void *image, JitOptions options) {
    TRY(cuDeviceGetCount(&(int){0}));
    REQUIRE(handle);
    ModuleSource *source;
    TRY(parse(path, image, options, &source));
    CUresult result = adopt_as_library(source, handle);
    if (result) module_source_release(source);
    return result;
}

CUresult cuLibraryLoadData(CUlibrary *library, const void *code, CUjit_option *jitOptions, void **jitOptionsValues,
                           unsigned numJitOptions, CUlibraryOption *libraryOptions, void **libraryOptionValues,
                           unsigned numLibraryOptions) {
    REQUIRE(!numLibraryOptions || (libraryOptions && libraryOptionValues));
    return load_library(library, NULL, code, (JitOptions){numJitOptions, jitOptions, jitOptionsValues});
}

CUresult cuLibraryLoadFromFile(CUlibrary *library, const char *fileName, CUjit_option *jitOptions,
                               void **jitOptionsValues, unsigned numJitOptions, CUlibraryOption *libraryOptions,
                               void **libraryOptionValues, unsigned numLibraryOptions) {
    REQUIRE(!numLibraryOptions || (libraryOptions && libraryOptionValues));
    return load_library(library, fileName, NULL, (JitOptions){numJitOptions, jitOptions, jitOptionsValues});
}

#define ENTER_LIBRARY(name, handle)                                                                                    \
    ENTER();                                                                                                           \
    FIND(Library, name, library_type, handle)

CUresult cuLibraryUnload(CUlibrary library) {
    ENTER_LIBRARY(doomed, library);
    for (Instance *instance = doomed->instances, *next; instance; instance = next) {
        next = instance->next;
        destroy_instance(instance);
    }
    for (uint32_t i = 0; i < doomed->kernel_count; i++) {
        handle_close(doomed->kernels[i].handle);
        free(doomed->kernels[i].settings);
    }
    module_source_release(doomed->source);
    handle_free_object(doomed);
    return CUDA_SUCCESS;
}

static CUresult publish_kernel(LibraryKernel *kernel, CUkernel *handle) {
    if (!kernel->handle) kernel->handle = handle_open(&library_kernel_type, kernel, NULL);
    REQUIRE_OR(kernel->handle, OUT_OF_MEMORY);
    return ANSWER(handle, kernel->handle);
}

CUresult cuLibraryGetKernel(CUkernel *pKernel, CUlibrary library, const char *name) {
    ENTER_LIBRARY(found, library);
    uint32_t index;
    TRY(find_kernel(found->source->ptx, name, &index));
    return publish_kernel(&found->kernels[index], pKernel);
}

CUresult cuLibraryGetKernelCount(unsigned *count, CUlibrary lib) {
    ENTER_LIBRARY(library, lib);
    return ANSWER(count, library->kernel_count);
}

CUresult cuLibraryEnumerateKernels(CUkernel *kernels, unsigned numKernels, CUlibrary lib) {
    ENTER_LIBRARY(library, lib);
    REQUIRE(kernels);
    for (uint32_t i = 0; i < MIN(numKernels, library->kernel_count); i++)
        TRY(publish_kernel(&library->kernels[i], &kernels[i]));
    return CUDA_SUCCESS;
}

CUresult cuLibraryGetModule(CUmodule *pMod, CUlibrary library) {
    ENTER_LIBRARY(found, library);
    Instance *instance;
    TRY(find_instance(found, context_peek(), &instance));
    return ANSWER(pMod, instance->handle);
}

CUresult cuLibraryGetGlobal(CUdeviceptr *dptr, size_t *bytes, CUlibrary library, const char *name) {
    ENTER_LIBRARY(found, library);
    Instance *instance;
    TRY(find_instance(found, context_peek(), &instance));
    return find_variable(instance->module, name, false, dptr, bytes);
}

/* Managed variables outlive any one placing of the module, so this needs no context. */
CUresult cuLibraryGetManaged(CUdeviceptr *dptr, size_t *bytes, CUlibrary library, const char *name) {
    ENTER_LIBRARY(found, library);
    Instance *instance = found->instances;
    if (!instance && !context_check(context_peek())) TRY(find_instance(found, context_peek(), &instance));
    if (instance) return find_variable(instance->module, name, true, dptr, bytes);
    Module *module;
    TRY(place(found->source, &module));
    CUresult result = find_variable(module, name, true, dptr, bytes);
    module_unload(module);
    return result;
}

CUresult cuKernelGetFunction(CUfunction *pFunc, CUkernel kernel) {
    ENTER_FUNCTION(function, (CUfunction)kernel);
    REQUIRE_OR(function->handle != (CUfunction)kernel, INVALID_HANDLE);
    return ANSWER(pFunc, function->handle);
}

CUresult cuKernelGetLibrary(CUlibrary *pLib, CUkernel kernel) {
    ENTER();
    FIND(LibraryKernel, found, library_kernel_type, kernel);
    return ANSWER(pLib, found->library->handle);
}
