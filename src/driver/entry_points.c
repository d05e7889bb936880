/* The Driver API's knowledge of itself: its error codes, and its entry points by name and version. */
#include "api/api.h"

API_HEADERS_BEGIN
#include <cuda.h>
API_HEADERS_END

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

int api_refuse(const char *entry_point) {
    api_unsupported("%s", entry_point);
    return CUDA_ERROR_NOT_SUPPORTED;
}

static CUresult give_text(const char *text, const char **out) {
    if (out) *out = text;
    return out && text ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGetErrorName(CUresult error, const char **pStr) { return give_text(api_error_name((int)error), pStr); }

CUresult cuGetErrorString(CUresult error, const char **pStr) {
    return give_text(api_error_name((int)error) ? api_error_description((int)error) : NULL, pStr);
}

static void *this_library;

static void open_this_library(void) {
    Dl_info info;
    if (dladdr(&this_library, &info)) this_library = dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
}

static void *find_revision(const char *symbol, unsigned revision, const char *suffix) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_this_library);
    char name[128];
    if (revision > 1)
        snprintf(name, sizeof name, "%s_v%u%s", symbol, revision, suffix);
    else
        snprintf(name, sizeof name, "%s%s", symbol, suffix);
    return dlsym(this_library, name);
}

/* Clients ask for every name up front, so one that we lack is found too, and fails when it is called. */
CUresult cuGetProcAddress_v2(const char *symbol, void **pfn, int cudaVersion, cuuint64_t flags,
                             CUdriverProcAddressQueryResult *symbolStatus) {
    if (!symbol || !pfn || flags > CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM) return CUDA_ERROR_INVALID_VALUE;
    *pfn = NULL;
    if (cudaVersion / 1000 > CUDA_VERSION / 1000) return CUDA_ERROR_INVALID_VALUE;
    unsigned revision = api_revision(symbol, cudaVersion);
    if (revision && flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM) {
        *pfn = find_revision(symbol, revision, "_ptsz");
        if (!*pfn) *pfn = find_revision(symbol, revision, "_ptds");
    }
    if (revision && !*pfn) *pfn = find_revision(symbol, revision, "");
    if (!symbolStatus) return CUDA_SUCCESS;
    if (*pfn)
        *symbolStatus = CU_GET_PROC_ADDRESS_SUCCESS;
    else if (!revision && api_revision(symbol, CUDA_VERSION))
        *symbolStatus = CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT;
    else
        *symbolStatus = CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
    return CUDA_SUCCESS;
}

#undef cuGetProcAddress
API_EXPORT CUresult cuGetProcAddress(const char *symbol, void **pfn, int cudaVersion, cuuint64_t flags) {
    CUresult result = cuGetProcAddress_v2(symbol, pfn, cudaVersion, flags, NULL);
    return result == CUDA_SUCCESS && !*pfn ? CUDA_ERROR_NOT_FOUND : result;
}
