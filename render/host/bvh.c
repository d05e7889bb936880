/* Builds a bounding volume hierarchy from the top down, by the surface area heuristic over a few slabs an axis. */
#include "renderer.h"

#include <math.h>
#include <stdlib.h>

enum {
    SLABS = 16,
    LEAF_FACETS = 4,
    MOST_UNEVEN_DEPTH = MOST_BVH_DEPTH - 28, /* below it nodes are halved, so that any mesh fits the depth */
};

/* A facet's box while the tree is built. */
typedef struct {
    float low[3], high[3];
    unsigned facet;
} Extent;

static const Extent nothing = {{INFINITY, INFINITY, INFINITY}, {-INFINITY, -INFINITY, -INFINITY}, 0};

static void grow(Extent *extent, const float low[3], const float high[3]) {
    for (int axis = 0; axis < 3; axis++) {
        extent->low[axis] = low[axis] < extent->low[axis] ? low[axis] : extent->low[axis];
        extent->high[axis] = high[axis] > extent->high[axis] ? high[axis] : extent->high[axis];
    }
}

static double half_area(const Extent *e) {
    double x = e->high[0] - e->low[0], y = e->high[1] - e->low[1], z = e->high[2] - e->low[2];
    return x * y + y * z + z * x;
}

static float middle(const Extent *extent, int axis) { return extent->low[axis] / 2 + extent->high[axis] / 2; }

/* Facets whose middles fall in the slabs up to `last` go first. */
typedef struct {
    int axis, last;
    double start, scale, cost;
} Split;

static int slab_of(const Split *split, const Extent *extent) {
    return (int)((middle(extent, split->axis) - split->start) * split->scale);
}

static void try_axis(const Extent *extents, unsigned count, Split split, Split *best) {
    Extent slabs[SLABS], side = nothing;
    unsigned counts[SLABS] = {0}, on_side = 0;
    double later_costs[SLABS];
    for (int slab = 0; slab < SLABS; slab++) slabs[slab] = nothing;
    for (unsigned i = 0; i < count; i++) {
        int slab = slab_of(&split, &extents[i]);
        grow(&slabs[slab], extents[i].low, extents[i].high);
        counts[slab]++;
    }
    /* The first slab and the last each hold a facet, so no side is empty. */
    for (int slab = SLABS - 1; slab > 0; slab--) {
        grow(&side, slabs[slab].low, slabs[slab].high);
        later_costs[slab] = half_area(&side) * (on_side += counts[slab]);
    }
    side = nothing;
    on_side = 0;
    for (split.last = 0; split.last < SLABS - 1; split.last++) {
        grow(&side, slabs[split.last].low, slabs[split.last].high);
        split.cost = half_area(&side) * (on_side += counts[split.last]) + later_costs[split.last + 1];
        if (split.cost < best->cost) *best = split;
    }
}

/* Reorders the extents, and returns how many go first. */
static unsigned partition(Extent *extents, unsigned count) {
    Extent middles = nothing;
    for (unsigned i = 0; i < count; i++) {
        float point[3] = {middle(&extents[i], 0), middle(&extents[i], 1), middle(&extents[i], 2)};
        grow(&middles, point, point);
    }
    Split best = {.cost = INFINITY};
    for (int axis = 0; axis < 3; axis++) {
        double span = (double)middles.high[axis] - middles.low[axis];
        if (span > 0) try_axis(extents, count, (Split){axis, 0, middles.low[axis], (SLABS - 0.01) / span, 0}, &best);
    }
    if (best.cost == INFINITY) return count / 2;
    unsigned first = 0;
    for (unsigned i = 0; i < count; i++) {
        if (slab_of(&best, &extents[i]) > best.last) continue;
        Extent moved = extents[i];
        extents[i] = extents[first];
        extents[first++] = moved;
    }
    return first;
}

typedef struct {
    Extent *extents;
    BvhNode *nodes;
    unsigned node_count;
} Tree;

/* Returns the child that stands for these facets, and grows `bounds` around them. The root is always a node. */
static unsigned build(Tree *tree, unsigned first, unsigned count, int depth, Extent *bounds) {
    Extent *extents = tree->extents + first;
    if (count <= LEAF_FACETS && depth > 0) {
        for (unsigned i = 0; i < count; i++) grow(bounds, extents[i].low, extents[i].high);
        return BVH_LEAF | first << BVH_COUNT_BITS | count;
    }
    unsigned number = tree->node_count++;
    unsigned before = count <= LEAF_FACETS ? count : depth < MOST_UNEVEN_DEPTH ? partition(extents, count) : count / 2;
    for (int side = 0; side < 2; side++) {
        Extent box = nothing;
        BvhNode *node = &tree->nodes[number];
        node->children[side] =
            build(tree, side ? first + before : first, side ? count - before : before, depth + 1, &box);
        node->boxes[side] = (Box){{box.low[0], box.low[1], box.low[2]}, {box.high[0], box.high[1], box.high[2]}};
        grow(bounds, box.low, box.high);
    }
    return number;
}

/* Leaves out facets that no ray can hit, and returns the number of the rest. */
static unsigned measure_facets(const Facet *facets, unsigned count, Extent *extents) {
    unsigned kept = 0;
    for (unsigned i = 0; i < count; i++) {
        const float3 corners[] = {facets[i].a, facets[i].b, facets[i].c};
        Extent extent = nothing;
        double sum = 0;
        for (int corner = 0; corner < 3; corner++) {
            float point[3] = {corners[corner].x, corners[corner].y, corners[corner].z};
            grow(&extent, point, point);
            sum += (double)point[0] + point[1] + point[2];
        }
        extent.facet = i;
        if (isfinite(sum) && half_area(&extent) > 0) extents[kept++] = extent;
    }
    return kept;
}

Rays prepare_rays(Renderer *renderer, Mesh mesh) {
    Rays rays = {.mesh = mesh, .lets_light_through = renderer->scene.needs_order};
    Facet *on_device = reserve(renderer, BUFFER_FACETS, mesh.count, sizeof(Facet));
    LAUNCH(renderer, gather_facets, thread_for_each(mesh.count), &mesh, &on_device);
    Facet *facets = allocate(renderer, mesh.count, sizeof(Facet)),
          *sorted = allocate(renderer, mesh.count, sizeof(Facet));
    Tree tree = {allocate(renderer, mesh.count, sizeof(Extent)), allocate(renderer, mesh.count, sizeof(BvhNode)), 0};
    if (facets && sorted && tree.extents && tree.nodes) {
        download(renderer, facets, on_device, mesh.count * sizeof(Facet));
        unsigned count = measure_facets(facets, mesh.count, tree.extents);
        build(&tree, 0, count, 0, &(Extent){0});
        for (unsigned i = 0; i < count; i++) sorted[i] = facets[tree.extents[i].facet];
        rays.facets = upload(renderer, BUFFER_FACETS, sorted, count, sizeof(Facet));
        rays.nodes = upload(renderer, BUFFER_NODES, tree.nodes, tree.node_count, sizeof(BvhNode));
    }
    free(facets);
    free(sorted);
    free(tree.extents);
    free(tree.nodes);
    return rays;
}
