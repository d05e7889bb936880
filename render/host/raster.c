/* The stages from triangles in world space to pixels. */
#include "renderer.h"

static Totals read_totals(Renderer *renderer, const Raster *raster) {
    Totals totals;
    download(renderer, &totals, raster->totals, sizeof totals);
    return totals;
}

/* Returns the number of large triangles. */
static unsigned clip_and_cull(Renderer *renderer, Raster *raster, unsigned vertex_count, const Frame *frame) {
    unsigned count = raster->mesh.count;
    raster->clip_positions = reserve(renderer, BUFFER_CLIP_POSITIONS, vertex_count, sizeof(float4));
    raster->projected = reserve(renderer, BUFFER_PROJECTED, vertex_count, sizeof(Projected));
    raster->spans = reserve(renderer, BUFFER_SPANS, count, sizeof(unsigned));
    raster->large = reserve(renderer, BUFFER_LARGE, count, sizeof(unsigned));
    LAUNCH(renderer, project_vertices, thread_for_each(vertex_count), raster, &vertex_count, frame);
    LAUNCH(renderer, cull_triangles, thread_for_each(count), raster);

    unsigned large = read_totals(renderer, raster).large_triangles;
    raster->polygons = reserve(renderer, BUFFER_POLYGONS, large, sizeof(Polygon));
    raster->polygon_of = reserve(renderer, BUFFER_POLYGON_OF, large ? count : 0, sizeof(unsigned));
    LAUNCH(renderer, clip_triangles, thread_for_each(large), raster, &large);
    return large;
}

static void fill_bins(Renderer *renderer, Raster *raster, unsigned bin_count, unsigned large) {
    LAUNCH(renderer, count_small_triangles, thread_for_each(raster->mesh.count), raster);
    LAUNCH(renderer, count_large_triangles, warp_for_each(large), raster);
    LAUNCH(renderer, allocate_bins, thread_for_each(bin_count), raster, &bin_count);
    Totals totals = read_totals(renderer, raster);
    if (totals.tile_visits > MOST_TILE_VISITS)
        fail(renderer, "the triangles' bounding boxes cover the image %.0f times over; use a smaller image",
             (double)totals.tile_visits * LAYERS / bin_count);
    raster->entries = reserve(renderer, BUFFER_ENTRIES, totals.entries, sizeof(unsigned));
    LAUNCH(renderer, bin_small_triangles, thread_for_each(raster->mesh.count), raster);
    LAUNCH(renderer, bin_large_triangles, warp_for_each(large), raster);
}

void rasterise(Renderer *renderer, Raster raster, unsigned vertex_count, const Frame *frame) {
    Grid warps = {divide_up(frame->width, TILE), divide_up(frame->height, TILE), WARP, 1};
    Grid pixels = {warps.blocks_x, warps.blocks_y, TILE, TILE};
    unsigned tiles = warps.blocks_x * warps.blocks_y;
    raster.width = frame->width;
    raster.height = frame->height;
    raster.tiles_x = (int)warps.blocks_x;
    raster.tiles_y = (int)warps.blocks_y;
    /* The bins follow the totals, so that one call clears both. */
    char *cleared = reserve_zeroed(renderer, BUFFER_BINS, 1, sizeof(Totals) + sizeof(Bin) * tiles * LAYERS);
    raster.nearest = reserve(renderer, BUFFER_NEAREST, tiles, TILE_PIXELS * sizeof(unsigned));
    raster.depths = reserve(renderer, BUFFER_DEPTHS, tiles, TILE_PIXELS * sizeof(float));
    if (has_failed(renderer)) return;
    raster.totals = (Totals *)cleared;
    raster.bins = (Bin *)(cleared + sizeof(Totals));

    unsigned large = clip_and_cull(renderer, &raster, vertex_count, frame);
    fill_bins(renderer, &raster, tiles * LAYERS, large);
    if (!renderer->stages.changes_alpha) LAUNCH(renderer, rasterise_tiles, warps, &raster);
    LAUNCH(renderer, shade_fragments, pixels, &raster, frame);
    if (!renderer->scene.needs_order) return;
    LAUNCH(renderer, sort_bins, warps, &raster);
    LAUNCH(renderer, blend_fragments, pixels, &raster, frame);
}
