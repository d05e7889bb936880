#include "cudart/registry.h"

#include "base/fork_lock.h"
#include "cudart/address_map.h"

#include <stdlib.h>
#include <utlist.h>

typedef enum { SYMBOL_KERNEL, SYMBOL_VARIABLE, SYMBOL_MANAGED } SymbolKind;

typedef struct Symbol {
    struct Symbol *next;
    struct Image *image;
    SymbolKind kind;
    const char *name;
    const void *host;        /* by which the program names it; a managed variable gets its own when it is loaded */
    void **managed_pointer;  /* through which host code reaches a managed variable */
    _Atomic CUkernel kernel; /* once used */
} Symbol;

typedef struct Image {
    const void *wrapper; /* first, because nvcc's code holds the image as a pointer to it */
    struct Image *prev, *next;
    Symbol *symbols;
    CUlibrary library; /* a library serves every context, so devices and resets need no care here */
    bool bound;        /* whether the managed variables have their addresses */
} Image;

FORK_SAFE_MUTEX(lock);
static Image *images;
static AddressMap by_address;

/* The linker merges the host side of an inline or template symbol, which several images then register. The first
 * keeps it, being the last to be unloaded. */
static void publish(Symbol *symbol) {
    if (!address_map_get(&by_address, symbol->host)) address_map_set(&by_address, symbol->host, symbol);
}

static void add_symbol(void **handle, Symbol description) {
    Symbol *symbol = handle ? malloc(sizeof *symbol) : NULL;
    if (!symbol) return; /* its first use fails */
    *symbol = description;
    symbol->image = (Image *)handle;
    pthread_mutex_lock(&lock);
    LL_PREPEND(symbol->image->symbols, symbol);
    publish(symbol);
    pthread_mutex_unlock(&lock);
}

static CUresult bind_managed_variables(Image *image) {
    for (Symbol *symbol = image->symbols; symbol; symbol = symbol->next) {
        if (symbol->kind != SYMBOL_MANAGED) continue;
        CUdeviceptr address = 0;
        size_t bytes = 0;
        CUresult result = driver.cuLibraryGetManaged(&address, &bytes, image->library, symbol->name);
        if (result == CUDA_ERROR_NOT_FOUND) continue; /* the device linker dropped it */
        if (result) return result;
        symbol->host = *symbol->managed_pointer = pointer_to(address);
        publish(symbol);
    }
    image->bound = true;
    return CUDA_SUCCESS;
}

/* The driver gets nvcc's whole wrapper, because after an -rdc link only that leads to the objects' PTX. */
static CUresult load(Image *image) {
    CUlibraryOption option = CU_LIBRARY_BINARY_IS_PRESERVED;
    void *enabled = pointer_to(1);
    CUresult result = CUDA_SUCCESS;
    pthread_mutex_lock(&lock);
    if (!image->library)
        result = driver.cuLibraryLoadData(&image->library, image->wrapper, NULL, NULL, 0, &option, &enabled, 1);
    if (result) image->library = NULL;
    if (!result && !image->bound) result = bind_managed_variables(image);
    pthread_mutex_unlock(&lock);
    return result;
}

cudaError_t registry_kernel(const void *function, CUkernel *kernel) {
    TRY(device_enter());
    Symbol *symbol = address_map_get(&by_address, function);
    REQUIRE(symbol ? symbol->kind == SYMBOL_KERNEL : function != NULL, cudaErrorInvalidDeviceFunction);
    *kernel = symbol ? symbol->kernel : (CUkernel)function;
    if (*kernel) return cudaSuccess;
    TRY(load(symbol->image));
    CUresult result = driver.cuLibraryGetKernel(kernel, symbol->image->library, symbol->name);
    REQUIRE(result != CUDA_ERROR_NOT_FOUND, cudaErrorInvalidDeviceFunction);
    TRY(result);
    symbol->kernel = *kernel;
    return cudaSuccess;
}

cudaError_t registry_function(const void *function, CUfunction *loaded) {
    CUkernel kernel = NULL;
    TRY(registry_kernel(function, &kernel));
    return finish(driver.cuKernelGetFunction(loaded, kernel));
}

static bool is_loaded_as(CUkernel kernel, CUfunction loaded) {
    CUfunction function = NULL;
    return loaded && driver.cuKernelGetFunction(&function, kernel) == CUDA_SUCCESS && function == loaded;
}

void *registry_host_function(CUkernel kernel, CUfunction loaded) {
    const void *host = NULL;
    pthread_mutex_lock(&lock);
    for (const Image *image = images; image && !host; image = image->next)
        for (const Symbol *symbol = image->symbols; symbol && !host; symbol = symbol->next)
            if (symbol->kernel && (symbol->kernel == kernel || is_loaded_as(symbol->kernel, loaded)))
                host = symbol->host;
    pthread_mutex_unlock(&lock);
    return host ? (void *)host : kernel;
}

const char *registry_name(const void *function) {
    const Symbol *symbol = address_map_get(&by_address, function);
    return symbol ? symbol->name : "(unregistered kernel)";
}

cudaError_t registry_variable(const void *symbol, CUdeviceptr *address, size_t *bytes) {
    TRY(device_enter());
    const Symbol *variable = address_map_get(&by_address, symbol);
    REQUIRE(variable && variable->kind != SYMBOL_KERNEL, cudaErrorInvalidSymbol);
    TRY(load(variable->image));
    CUresult result = (variable->kind == SYMBOL_MANAGED ? driver.cuLibraryGetManaged : driver.cuLibraryGetGlobal)(
        address, bytes, variable->image->library, variable->name);
    REQUIRE(result != CUDA_ERROR_NOT_FOUND, cudaErrorInvalidSymbol);
    return finish(result);
}

/* What nvcc's generated code calls; see crt/host_runtime.h. Arguments that we do not read are left off the end. */

API_EXPORT void **__cudaRegisterFatBinary(void *wrapper) {
    Image *image = calloc(1, sizeof *image);
    if (!image) return NULL;
    image->wrapper = wrapper;
    pthread_mutex_lock(&lock);
    DL_APPEND(images, image);
    pthread_mutex_unlock(&lock);
    return (void **)image;
}

API_EXPORT void __cudaRegisterFatBinaryEnd(void **handle) { (void)handle; }

API_EXPORT void __cudaRegisterFunction(void **handle, const char *host, const char *device, const char *name) {
    (void)device;
    add_symbol(handle, (Symbol){.kind = SYMBOL_KERNEL, .host = host, .name = name});
}

API_EXPORT void __cudaRegisterVar(void **handle, const char *host, const char *device, const char *name) {
    (void)device;
    add_symbol(handle, (Symbol){.kind = SYMBOL_VARIABLE, .host = host, .name = name});
}

API_EXPORT void __cudaRegisterManagedVar(void **handle, void **pointer, const char *device, const char *name) {
    (void)device;
    add_symbol(handle, (Symbol){.kind = SYMBOL_MANAGED, .managed_pointer = pointer, .name = name});
}

API_EXPORT void __cudaRegisterHostVar(void) { api_refuse(__func__); }
API_EXPORT void __cudaRegisterUnifiedTable(void) { api_refuse(__func__); }

/* Host code calls this before it touches a managed variable. */
API_EXPORT char __cudaInitModule(void **handle) {
    return (char)(handle && finish(device_enter() ?: load((Image *)handle)) == cudaSuccess);
}

/* Runs at exit and at dlclose. At exit the driver may have shut down already, which is no error. */
API_EXPORT void __cudaUnregisterFatBinary(void **handle) {
    Image *image = (Image *)handle;
    if (!image) return;
    pthread_mutex_lock(&lock);
    DL_DELETE(images, image);
    while (image->symbols) {
        Symbol *symbol = image->symbols;
        image->symbols = symbol->next;
        if (address_map_get(&by_address, symbol->host) == symbol) address_map_set(&by_address, symbol->host, NULL);
        free(symbol);
    }
    pthread_mutex_unlock(&lock);
    if (image->library) driver.cuLibraryUnload(image->library);
    free(image);
}
