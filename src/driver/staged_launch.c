/* The launch calls from before CUDA 4, which leave the shape and the arguments on the function. PyCUDA uses them. */
#include "driver/kernel_launch.h"

enum { MOST_STAGED_BYTES = 4096 };

typedef struct StagedLaunch {
    unsigned block[3], shared_bytes;
    size_t param_bytes;
    char params[MOST_STAGED_BYTES];
} StagedLaunch;

#define ENTER_STAGED(name, handle)                                                                                     \
    ENTER_FUNCTION(function, handle);                                                                                  \
    if (!function->staged) function->staged = calloc(1, sizeof(StagedLaunch));                                         \
    StagedLaunch *name = function->staged;                                                                             \
    REQUIRE_OR(name, OUT_OF_MEMORY)

CUresult cuFuncSetBlockShape(CUfunction hfunc, int x, int y, int z) {
    ENTER_STAGED(staged, hfunc);
    REQUIRE(x > 0 && y > 0 && z > 0);
    memcpy(staged->block, (int[]){x, y, z}, sizeof staged->block);
    return CUDA_SUCCESS;
}

CUresult cuFuncSetSharedSize(CUfunction hfunc, unsigned bytes) {
    ENTER_STAGED(staged, hfunc);
    staged->shared_bytes = bytes;
    return CUDA_SUCCESS;
}

CUresult cuParamSetSize(CUfunction hfunc, unsigned numbytes) {
    ENTER_STAGED(staged, hfunc);
    REQUIRE(numbytes <= MOST_STAGED_BYTES);
    staged->param_bytes = numbytes;
    return CUDA_SUCCESS;
}

CUresult cuParamSetv(CUfunction hfunc, int offset, void *ptr, unsigned numbytes) {
    ENTER_STAGED(staged, hfunc);
    REQUIRE(offset >= 0 && (int64_t)offset + numbytes <= MOST_STAGED_BYTES && (ptr || !numbytes));
    if (numbytes) memcpy(staged->params + offset, ptr, numbytes);
    return CUDA_SUCCESS;
}

CUresult cuParamSeti(CUfunction hfunc, int offset, unsigned value) {
    return cuParamSetv(hfunc, offset, &value, sizeof value);
}
CUresult cuParamSetf(CUfunction hfunc, int offset, float value) {
    return cuParamSetv(hfunc, offset, &value, sizeof value);
}

static CUresult read_staged(CUfunction handle, StagedLaunch *copy) {
    ENTER_STAGED(staged, handle);
    return ANSWER(copy, *staged);
}

CUresult cuLaunchGridAsync(CUfunction f, int grid_width, int grid_height, CUstream hStream) {
    StagedLaunch staged;
    TRY(read_staged(f, &staged));
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, staged.params, CU_LAUNCH_PARAM_BUFFER_SIZE, &staged.param_bytes,
                     CU_LAUNCH_PARAM_END};
    return cuLaunchKernel(f, (unsigned)grid_width, (unsigned)grid_height, 1, staged.block[0], staged.block[1],
                          staged.block[2], staged.shared_bytes, hStream, NULL, extra);
}

CUresult cuLaunchGrid(CUfunction f, int grid_width, int grid_height) {
    return cuLaunchGridAsync(f, grid_width, grid_height, NULL);
}
CUresult cuLaunch(CUfunction f) { return cuLaunchGrid(f, 1, 1); }
