/* Takes each vertex from the world to the window by way of clip space. */
#pragma once

KERNEL project_vertices(Raster raster, unsigned count, Frame frame) {
    unsigned number = thread_number();
    if (number >= count) return;
    float4 clip = ::projection_shader(raster.mesh.vertices[number], frame);
    raster.clip_positions[number] = clip;
    int beyond = isfinite(clip.x + clip.y + clip.z + clip.w) ? 0 : NOT_FINITE;
#pragma unroll
    for (int plane = 0; plane < CLIP_PLANES; plane++)
        beyond |= (plane_distance(plane, clip.x, clip.y, clip.z, clip.w, raster) < 0) << plane;
    raster.projected[number] = beyond || !(clip.w > 0) ? Projected{OUTSIDE, beyond} : to_window(clip, raster);
}
