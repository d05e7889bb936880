/* Every kernel, in the order of a frame. To replace stages, have the compiler include shader.cuh and your file first:
 *
 *     nvcc -ptx -lineinfo -include shader.cuh -include mine.cu program.cu */
#include "shader.cuh"
#include "stages.cuh"

/* The kernels have a namespace so that no name in the user's file can collide with their helpers. */
namespace pipeline {

#define KERNEL extern "C" __global__ void

// clang-format off
#include "pixels.cuh"
#include "mipmap.cuh"
#include "scan.cuh"

#include "vertex.cuh"
#include "tessellation.cuh"
#include "geometry.cuh"
#include "interpolation.cuh"

#include "projection.cuh"
#include "cull.cuh"
#include "clip.cuh"
#include "coverage.cuh"
#include "bin.cuh"
#include "rasterise.cuh"
#include "fragment.cuh"
#include "blend.cuh"
#include "samples.cuh"

#ifndef RENDER_WITHOUT_RAYS
#include "traversal.cuh"
#include "scattering.cuh"
#include "paths.cuh"
#endif
// clang-format on

} // namespace pipeline
