/* Handles and their settings, versions and status texts. */
#include "base/journal.h"
#include "blas/call.h"

#include <cblas.h>
#include <stdlib.h>

enum { VERSION = BLAS_MAJOR == 12 ? 120901 : CUBLAS_VERSION };

const char device_cpu_folder[] = ".";
const bool device_is_measurable = false; /* NVIDIA's cuBLAS is not */

int api_refuse(const char *entry_point) {
    api_unsupported("%s", entry_point);
    return CUBLAS_STATUS_NOT_SUPPORTED;
}

cublasStatus_t cublasCreate(cublasHandle_t *handle) {
    if (!handle || device_enter()) return CUBLAS_STATUS_NOT_INITIALIZED;
    if (!device_is_cpu()) {
        journal_report(JOURNAL_UNSUPPORTED,
                       "lockstep's libcublas cannot use a GPU; set LOCKSTEP_ON=cpu, or load NVIDIA's");
        return CUBLAS_STATUS_NOT_INITIALIZED;
    }
    const char *setting = getenv("LOCKSTEP_THREADS");
    long threads = setting ? strtol(setting, NULL, 10) : 0;
    if (threads > 0 && threads < openblas_get_num_threads()) openblas_set_num_threads((int)threads);
    *handle = calloc(1, sizeof **handle);
    return *handle ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_ALLOC_FAILED;
}

/* It is documented to wait for the device. A queued call holds no pointer to its handle. */
cublasStatus_t cublasDestroy(cublasHandle_t handle) {
    if (!handle) return CUBLAS_STATUS_NOT_INITIALIZED;
    device_driver.cuCtxSynchronize();
    free(handle);
    return CUBLAS_STATUS_SUCCESS;
}

#define CHECKED(valid, action)                                                                                         \
    (!handle   ? CUBLAS_STATUS_NOT_INITIALIZED                                                                         \
     : (valid) ? ((void)(action), CUBLAS_STATUS_SUCCESS)                                                               \
               : CUBLAS_STATUS_INVALID_VALUE)

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t streamId) {
    return CHECKED(true, handle->stream = streamId);
}
cublasStatus_t cublasGetStream(cublasHandle_t handle, cudaStream_t *streamId) {
    return CHECKED(streamId, *streamId = handle->stream);
}

cublasStatus_t cublasSetPointerMode(cublasHandle_t handle, cublasPointerMode_t mode) {
    return CHECKED(mode <= CUBLAS_POINTER_MODE_DEVICE, handle->pointer_mode = mode);
}

cublasStatus_t cublasGetPointerMode(cublasHandle_t handle, cublasPointerMode_t *mode) {
    return CHECKED(mode, *mode = handle->pointer_mode);
}

cublasStatus_t cublasSetAtomicsMode(cublasHandle_t handle, cublasAtomicsMode_t mode) {
    return CHECKED(mode <= CUBLAS_ATOMICS_ALLOWED, handle->atomics_mode = mode);
}

cublasStatus_t cublasGetAtomicsMode(cublasHandle_t handle, cublasAtomicsMode_t *mode) {
    return CHECKED(mode, *mode = handle->atomics_mode);
}

/* A math mode allows less precision but never demands it. */
cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t mode) {
    return CHECKED(mode < 2 * CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION, handle->math_mode = mode);
}

cublasStatus_t cublasGetMathMode(cublasHandle_t handle, cublasMath_t *mode) {
    return CHECKED(mode, *mode = handle->math_mode);
}

cublasStatus_t cublasSetSmCountTarget(cublasHandle_t handle, int smCountTarget) {
    return CHECKED(smCountTarget >= 0, handle->sm_count_target = smCountTarget);
}

cublasStatus_t cublasGetSmCountTarget(cublasHandle_t handle, int *smCountTarget) {
    return CHECKED(smCountTarget, *smCountTarget = handle->sm_count_target);
}

/* No routine here needs device memory of its own. */
cublasStatus_t cublasSetWorkspace(cublasHandle_t handle, void *workspace, size_t workspaceSizeInBytes) {
    return CHECKED((uintptr_t)workspace % 256 == 0, workspaceSizeInBytes);
}

cublasStatus_t cublasGetVersion(cublasHandle_t handle, int *version) {
    (void)handle;
    if (!version) return CUBLAS_STATUS_INVALID_VALUE;
    *version = VERSION;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasGetProperty(libraryPropertyType type, int *value) {
    if (!value || type > PATCH_LEVEL) return CUBLAS_STATUS_INVALID_VALUE;
    *value = (int[]){VERSION / 10000, VERSION / 100 % 100, VERSION % 100}[type];
    return CUBLAS_STATUS_SUCCESS;
}

size_t cublasGetCudartVersion(void) { return BLAS_MAJOR == 12 ? 12090 : CUDA_VERSION; }

const char *cublasGetStatusName(cublasStatus_t status) { return api_error_name((int)status) ?: "unrecognized status"; }

const char *cublasGetStatusString(cublasStatus_t status) {
    switch (status) {
    case CUBLAS_STATUS_SUCCESS: return "success";
    case CUBLAS_STATUS_NOT_INITIALIZED: return "the library was not initialized";
    case CUBLAS_STATUS_ALLOC_FAILED: return "the resource allocation failed";
    case CUBLAS_STATUS_INVALID_VALUE: return "an unsupported value or parameter was passed to the function";
    case CUBLAS_STATUS_MAPPING_ERROR: return "an access to GPU memory space failed";
    case CUBLAS_STATUS_EXECUTION_FAILED: return "the function failed to launch on the GPU";
    case CUBLAS_STATUS_NOT_SUPPORTED: return "the requested functionality is not supported";
    default: return cublasGetStatusName(status);
    }
}
