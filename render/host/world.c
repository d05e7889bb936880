/* The stages that make triangles in world space: vertex, tessellation and geometry. */
#include "renderer.h"

/* Turns counts into the places where they start, and returns their total. */
static unsigned sum_counts(Renderer *renderer, unsigned *counts, unsigned length, int level) {
    Grid grid = {divide_up(length, SCAN_GROUP), 1, SCAN_GROUP, 1};
    unsigned *block_sums = reserve(renderer, BUFFER_BLOCK_SUMS + level, grid.blocks_x, sizeof *block_sums), total = 0;
    LAUNCH(renderer, sum_within_blocks, grid, &counts, &length, &block_sums);
    if (grid.blocks_x > 1) {
        total = sum_counts(renderer, block_sums, grid.blocks_x, level + 1);
        LAUNCH(renderer, add_earlier_blocks, grid, &counts, &length, &block_sums);
    } else if (length) {
        download(renderer, &total, block_sums, sizeof total);
    }
    return total;
}

static void check_output(Renderer *renderer, const char *stage, unsigned vertices, unsigned triangles) {
    if (vertices > RENDER_MOST_TRIANGLES || triangles > RENDER_MOST_TRIANGLES)
        fail(renderer, "the %s stage makes more than %d vertices or triangles", stage, RENDER_MOST_TRIANGLES);
}

static Mesh tessellate(Renderer *renderer, Mesh in, const Frame *frame, unsigned *vertex_count) {
    Patches patches = {.vertices = in.vertices,
                       .faces = renderer->scene.faces,
                       .divisions = reserve(renderer, BUFFER_DIVISIONS, in.count, sizeof(Division)),
                       .first_vertices = reserve(renderer, BUFFER_FIRST_VERTICES, in.count, sizeof(unsigned)),
                       .first_triangles = reserve(renderer, BUFFER_FIRST_TRIANGLES, in.count, sizeof(unsigned)),
                       .count = in.count};
    LAUNCH(renderer, divide_patches, thread_for_each(in.count), &patches, frame);
    *vertex_count = sum_counts(renderer, patches.first_vertices, in.count, 0);
    Mesh out = {.materials = in.materials, .count = sum_counts(renderer, patches.first_triangles, in.count, 0)};
    check_output(renderer, "tessellation", *vertex_count, out.count);
    out.vertices = reserve(renderer, BUFFER_TESSELLATED_VERTICES, *vertex_count, sizeof(Vertex));
    out.triangles = reserve(renderer, BUFFER_TESSELLATED_TRIANGLES, out.count, sizeof(Triangle));
    LAUNCH(renderer, evaluate_patches, warp_for_each(in.count), &patches, &out, frame);
    LAUNCH(renderer, connect_patches, warp_for_each(in.count), &patches, &out);
    return out;
}

static Mesh run_geometry(Renderer *renderer, Mesh in, const Frame *frame, unsigned *vertex_count) {
    unsigned *firsts = reserve(renderer, BUFFER_FIRST_TRIANGLES, in.count, sizeof *firsts);
    LAUNCH(renderer, count_geometry, thread_for_each(in.count), &in, &firsts, frame);
    Mesh out = {.materials = in.materials, .count = sum_counts(renderer, firsts, in.count, 0)};
    *vertex_count = 3 * out.count;
    check_output(renderer, "geometry", *vertex_count, out.count);
    out.vertices = reserve(renderer, BUFFER_EMITTED_VERTICES, *vertex_count, sizeof(Vertex));
    out.triangles = reserve(renderer, BUFFER_EMITTED_TRIANGLES, out.count, sizeof(Triangle));
    LAUNCH(renderer, shade_geometry, thread_for_each(in.count), &in, &firsts, &out, frame);
    return out;
}

Mesh make_world(Renderer *renderer, const Frame *frame, unsigned *vertex_count) {
    const DeviceScene *scene = &renderer->scene;
    Mesh mesh = {reserve(renderer, BUFFER_WORLD_VERTICES, scene->vertex_count, sizeof(Vertex)), scene->faces,
                 scene->materials, scene->face_count};
    *vertex_count = scene->vertex_count;
    Grid batches = {scene->batch_count, 1, GROUP, 1};
    LAUNCH(renderer, shade_vertices, batches, &scene->batches, &scene->objects, &scene->vertices, &mesh.vertices,
           frame);
    if (renderer->stages.tessellates) mesh = tessellate(renderer, mesh, frame, vertex_count);
    if (renderer->stages.has_geometry) mesh = run_geometry(renderer, mesh, frame, vertex_count);
    return mesh;
}
