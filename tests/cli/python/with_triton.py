import numpy as np
import triton
import triton.language as tl
from numba import cuda


class Array:
    """What Triton asks of a tensor, over a Numba device array."""

    def __init__(self, values):
        self.memory = cuda.to_device(values)
        self.dtype = values.dtype.name

    def data_ptr(self):
        return self.memory.__cuda_array_interface__["data"][0]


@triton.jit
def softmax(rows, results, width, BLOCK: tl.constexpr):
    columns = tl.arange(0, BLOCK)
    offsets = tl.program_id(0) * width + columns
    row = tl.load(rows + offsets, mask=columns < width, other=-float("inf"))
    powers = tl.exp(row - tl.max(row))
    tl.store(results + offsets, powers / tl.sum(powers), mask=columns < width)


@triton.jit
def multiply(a, b, product, SIZE: tl.constexpr):
    offsets = tl.arange(0, SIZE)[:, None] * SIZE + tl.arange(0, SIZE)[None, :]
    tl.store(product + offsets, tl.dot(tl.load(a + offsets), tl.load(b + offsets)))


generator = np.random.default_rng(1)
rows = generator.random((8, 300), np.float32)
results = Array(np.zeros_like(rows))
softmax[(8,)](Array(rows), results, 300, BLOCK=512)
np.testing.assert_allclose(results.memory.copy_to_host(), np.exp(rows) / np.exp(rows).sum(1, keepdims=True), rtol=1e-5)

a, b = generator.integers(0, 5, (2, 64, 64)).astype(np.float16)
product = Array(np.zeros((64, 64), np.float32))
multiply[(1,)](Array(a), Array(b), product, SIZE=64)
np.testing.assert_array_equal(product.memory.copy_to_host(), a.astype(np.float32) @ b)
