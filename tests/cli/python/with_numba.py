import numpy as np
from numba import cuda, float32

TILE = 16


@cuda.jit
def multiply(a, b, product):
    a_tile = cuda.shared.array((TILE, TILE), float32)
    b_tile = cuda.shared.array((TILE, TILE), float32)
    column, row = cuda.grid(2)
    x, y = cuda.threadIdx.x, cuda.threadIdx.y
    total = float32(0)
    for start in range(0, a.shape[1], TILE):
        a_tile[y, x] = a[row, start + x]
        b_tile[y, x] = b[start + y, column]
        cuda.syncthreads()
        for k in range(TILE):
            total += a_tile[y, k] * b_tile[k, x]
        cuda.syncthreads()
    product[row, column] = total


@cuda.jit
def histogram(values, counts):
    cuda.atomic.add(counts, values[cuda.grid(1)], 1)


generator = np.random.default_rng(1)
a, b = generator.integers(0, 10, (2, 64, 64)).astype(np.float32)
product = cuda.device_array_like(a)
multiply[(4, 4), (TILE, TILE)](cuda.to_device(a), cuda.to_device(b), product)
np.testing.assert_array_equal(product.copy_to_host(), a @ b)

values = generator.integers(0, 8, 128 * 128)
counts = cuda.to_device(np.zeros(8, np.int32))
histogram[128, 128](cuda.to_device(values), counts)
np.testing.assert_array_equal(counts.copy_to_host(), np.bincount(values))
