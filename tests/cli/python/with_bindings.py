import numpy as np
from cuda.bindings import driver, nvrtc

SOURCE = b'extern "C" __global__ void squares(int *out) { out[threadIdx.x] = threadIdx.x * threadIdx.x; }'


def checked(results):
    status, *values = results
    assert status == 0, status
    return values[0] if values else None


program = checked(nvrtc.nvrtcCreateProgram(SOURCE, b"squares.cu", 0, [], []))
checked(nvrtc.nvrtcCompileProgram(program, 1, [b"--gpu-architecture=sm_90"]))
cubin = b" " * checked(nvrtc.nvrtcGetCUBINSize(program))
checked(nvrtc.nvrtcGetCUBIN(program, cubin))

checked(driver.cuInit(0))
checked(driver.cuCtxSetCurrent(checked(driver.cuDevicePrimaryCtxRetain(checked(driver.cuDeviceGet(0))))))
kernel = checked(driver.cuModuleGetFunction(checked(driver.cuModuleLoadData(cubin)), b"squares"))
result = np.zeros(64, np.int32)
memory = checked(driver.cuMemAlloc(result.nbytes))
checked(driver.cuLaunchKernel(kernel, 1, 1, 1, 64, 1, 1, 0, 0, ((memory,), (None,)), 0))
checked(driver.cuMemcpyDtoH(result, memory, result.nbytes))
np.testing.assert_array_equal(result, np.arange(64) ** 2)
