/* Finds out which stages the user has replaced. */
#pragma once

template <auto function> struct Identity {};
template <class A, class B> constexpr bool is_same = false;
template <class A> constexpr bool is_same<A, A> = true;
#define REPLACED(name) (!is_same<Identity<&::name>, Identity<&standard::name>>)

constexpr bool TESSELLATES = REPLACED(tessellation_control) || REPLACED(tessellation_evaluation);
constexpr bool HAS_GEOMETRY = REPLACED(geometry_shader);
constexpr bool COLOURS = REPLACED(surface_shader) || REPLACED(fragment_shader);
constexpr bool CHANGES_ALPHA = COLOURS && ::changes_alpha;

#ifdef RENDER_USER_SHADERS
static_assert(REPLACED(vertex_shader) || TESSELLATES || HAS_GEOMETRY || REPLACED(projection_shader) || COLOURS,
              "the file defines none of vertex_shader, tessellation_control, tessellation_evaluation, "
              "geometry_shader, projection_shader, surface_shader and fragment_shader");
#endif

extern "C" {
__device__ Stages render_stages = {TESSELLATES, HAS_GEOMETRY, CHANGES_ALPHA};
}
