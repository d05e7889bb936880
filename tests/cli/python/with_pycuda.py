import numpy as np
import pycuda.autoinit  # noqa: F401
from pycuda import driver, gpuarray
from pycuda.compiler import SourceModule

module = SourceModule("__global__ void scale(float *values, float factor) { values[threadIdx.x] *= factor; }")
values = np.arange(100, dtype=np.float32)
scaled = values.copy()
module.get_function("scale")(driver.InOut(scaled), np.float32(3), block=(100, 1, 1))
np.testing.assert_array_equal(scaled, 3 * values)

array = gpuarray.to_gpu(values)
assert gpuarray.dot(array, array).get() == values @ values
