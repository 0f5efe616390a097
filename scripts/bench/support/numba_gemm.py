"""Prints the seconds that Numba's CUDA simulator takes for the tiled sgemm of emulated.cu: SIZE TILE."""
import os
import sys
import time

os.environ["NUMBA_ENABLE_CUDASIM"] = "1"

import numpy
from numba import cuda, float32

size, TILE = int(sys.argv[1]), int(sys.argv[2])


@cuda.jit
def tiled(a, b, c):
    a_tile = cuda.shared.array((TILE, TILE), float32)
    b_tile = cuda.shared.array((TILE, TILE), float32)
    x, y = cuda.threadIdx.x, cuda.threadIdx.y
    row, column = cuda.blockIdx.y * TILE + y, cuda.blockIdx.x * TILE + x
    total = 0.0
    for step in range(0, size, TILE):
        a_tile[y, x] = a[row, step + x]
        b_tile[y, x] = b[step + y, column]
        cuda.syncthreads()
        for i in range(TILE):
            total += a_tile[y, i] * b_tile[i, x]
        cuda.syncthreads()
    c[row, column] = total


a, b, c = numpy.random.default_rng(1).standard_normal((3, size, size), dtype=numpy.float32)
start = time.process_time()
tiled[(size // TILE, size // TILE), (TILE, TILE)](a, b, c)
print(time.process_time() - start)
assert numpy.allclose(c, a @ b, atol=1e-3)
