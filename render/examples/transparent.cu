/* Transparency: every surface is blended, in the order of the file, and shows most where it is seen edge on.
 *
 *     lockstep render mesh.obj -o transparent.png --shaders transparent.cu */

__device__ float4 fragment_shader(const Fragment &fragment, Surface surface, const Frame &frame) {
    float edge_on = 1 - fabsf(dot(surface.normal, fragment.to_eye));
    float4 lit = standard::fragment_shader(fragment, surface, frame);
    return with_w(xyz(lit), lit.w * (0.25f + 0.7f * edge_on * edge_on));
}
