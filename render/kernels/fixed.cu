/* The kernels that no shader changes, in the order of a frame. */
#include "records.h"
#include "vectors.cuh"

// clang-format off
#include "pixels.cuh"
#include "window.cuh"
#include "entries.cuh"
#include "coverage.cuh"

#include "mipmap.cuh"
#include "scan.cuh"
#include "cull.cuh"
#include "clip.cuh"
#include "bin.cuh"
#include "rasterise.cuh"
#include "facets.cuh"
#include "samples.cuh"
// clang-format on
