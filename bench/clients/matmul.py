"""Times a tiled matrix multiply in Numba. matmul.cu is the same kernel in CUDA C.

Usage: python matmul.py [SIZE [ROUNDS]], with SIZE a multiple of 16.
"""

import sys
import time
from typing import Any

import numpy as np
from numba import cuda, float32

TILE = 16


def multiply(a: Any, b: Any, product: Any) -> None:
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


def main(size: int = 1024, rounds: int = 20) -> None:
    a, b = np.random.default_rng(1).integers(0, 10, (2, size, size)).astype(np.float32)
    arrays = [cuda.to_device(array) for array in (a, b, np.zeros_like(a))]
    kernel = cuda.jit(multiply)[(size // TILE, size // TILE), (TILE, TILE)]
    times = []
    for _ in range(rounds):
        start = time.perf_counter()
        kernel(*arrays)
        cuda.synchronize()
        times.append(time.perf_counter() - start)
    np.testing.assert_array_equal(arrays[2].copy_to_host(), a @ b)
    print(f"{1e3 * min(times):.3f} ms")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
