/* The kernels that call shaders, in the order of a frame. To replace stages, include shader.cuh and your file first:
 *
 *     nvcc -ptx -lineinfo -include shader.cuh -include mine.cu program.cu */
#include "shader.cuh"
#include "stages.cuh"

/* So that no name in the user's file can collide with these. */
namespace pipeline {

// clang-format off
#include "pixels.cuh"
#include "window.cuh"
#include "entries.cuh"
#include "coverage.cuh"
#include "interpolation.cuh"

#include "vertex.cuh"
#include "tessellation.cuh"
#include "geometry.cuh"
#include "projection.cuh"
#include "fragment.cuh"
#include "blend.cuh"

#ifndef RENDER_WITHOUT_RAYS
#include "traversal.cuh"
#include "scattering.cuh"
#include "paths.cuh"
#endif
// clang-format on

} // namespace pipeline
