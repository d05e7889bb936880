/* Builds a bounding volume hierarchy from the top down, by the surface area heuristic over a few slabs an axis. */
#include "renderer.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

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

static void corners_of(const Facet *facet, float corners[3][3]) {
    const float3 points[] = {facet->a, facet->b, facet->c};
    memcpy(corners, points, sizeof points);
}

/* Leaves out facets that no ray can hit, and returns the number of the rest. */
static unsigned measure_facets(const Facet *facets, unsigned count, Extent *extents) {
    unsigned kept = 0;
    for (unsigned i = 0; i < count; i++) {
        float corners[3][3];
        corners_of(&facets[i], corners);
        Extent extent = nothing;
        double sum = 0;
        for (int corner = 0; corner < 3; corner++) {
            grow(&extent, corners[corner], corners[corner]);
            sum += (double)corners[corner][0] + corners[corner][1] + corners[corner][2];
        }
        extent.facet = i;
        if (isfinite(sum) && half_area(&extent) > 0) extents[kept++] = extent;
    }
    return kept;
}

typedef struct {
    double points[9][3]; /* each face of a box adds a corner to a triangle */
    int count;
} Outline;

/* Keeps what lies beyond the plane in the direction of `sign`. */
static Outline clip_outline(const Outline *from, int axis, double plane, int sign) {
    Outline to = {0};
    for (int i = 0; i < from->count; i++) {
        const double *p = from->points[i], *q = from->points[(i + 1) % from->count];
        double dp = sign * (p[axis] - plane), dq = sign * (q[axis] - plane);
        if (dp >= 0 && to.count < 9) memcpy(to.points[to.count++], p, sizeof *to.points);
        if (dp * dq >= 0 || to.count == 9) continue;
        for (int k = 0; k < 3; k++) to.points[to.count][k] = p[k] + (q[k] - p[k]) * (dp / (dp - dq));
        to.count++;
    }
    return to;
}

/* Writes up to `pieces` boxes that hold the outline between them, and returns their end. */
static Extent *cut_outline(const Outline *outline, unsigned facet, unsigned pieces, Extent *out) {
    Extent box = nothing;
    for (int i = 0; i < outline->count; i++) {
        float low[3], high[3];
        for (int k = 0; k < 3; k++) {
            low[k] = nextafterf((float)outline->points[i][k], -FLT_MAX);
            high[k] = nextafterf((float)outline->points[i][k], FLT_MAX);
        }
        grow(&box, low, high);
    }
    box.facet = facet;
    if (outline->count && pieces == 1) *out++ = box;
    if (!outline->count || pieces == 1) return out;
    int axis = 0;
    for (int k = 1; k < 3; k++) axis = box.high[k] - box.low[k] > box.high[axis] - box.low[axis] ? k : axis;
    Outline halves[] = {clip_outline(outline, axis, middle(&box, axis), -1),
                        clip_outline(outline, axis, middle(&box, axis), 1)};
    return cut_outline(&halves[1], facet, pieces - pieces / 2, cut_outline(&halves[0], facet, pieces / 2, out));
}

/* Long, slanting facets have boxes that are mostly empty, and where those overlap a ray must try them all. Such a mesh
 * gets several boxes for each (Ernst and Greiner, 2007). Returns the new number. */
static unsigned cut_facets(Renderer *renderer, const Facet *facets, Extent **extents, unsigned count) {
    enum { BEARABLE_OVERLAP = 64, MOST_PIECES = 64, MOST_ADDED = 1 << 20 };
    Extent whole = nothing;
    double areas = 0, lengths = 0;
    for (const Extent *e = *extents; e < *extents + count; e++) {
        grow(&whole, e->low, e->high);
        areas += half_area(e);
        lengths += sqrt(half_area(e));
    }
    double added = fmin((double)count * MOST_PIECES, MOST_ADDED);
    if (!count || !(areas > BEARABLE_OVERLAP * half_area(&whole)) || !isfinite(areas)) return count;
    Extent *cut = allocate(renderer, count + (size_t)added, sizeof *cut), *end = cut;
    if (!cut) return count;
    for (const Extent *e = *extents; e < *extents + count; e++) {
        float corners[3][3];
        corners_of(&facets[e->facet], corners);
        Outline outline = {.count = 3};
        for (int i = 0; i < 9; i++) outline.points[i / 3][i % 3] = corners[i / 3][i % 3];
        end = cut_outline(&outline, e->facet, 1 + (unsigned)(added * sqrt(half_area(e)) / lengths), end);
    }
    free(*extents);
    *extents = cut;
    return end - cut;
}

Rays prepare_rays(Renderer *renderer, Mesh mesh) {
    Rays rays = {.mesh = mesh, .lets_light_through = renderer->scene.needs_order};
    Facet *on_device = reserve(renderer, BUFFER_FACETS, mesh.count, sizeof(Facet));
    LAUNCH(renderer, gather_facets, thread_for_each(mesh.count), &mesh, &on_device);
    Facet *facets = allocate(renderer, mesh.count, sizeof(Facet));
    Tree tree = {.extents = allocate(renderer, mesh.count, sizeof(Extent))};
    unsigned count = 0;
    if (facets && tree.extents) {
        download(renderer, facets, on_device, mesh.count * sizeof(Facet));
        count = cut_facets(renderer, facets, &tree.extents, measure_facets(facets, mesh.count, tree.extents));
    }
    Facet *sorted = allocate(renderer, count, sizeof(Facet));
    tree.nodes = allocate(renderer, count, sizeof(BvhNode));
    if (facets && sorted && tree.extents && tree.nodes) {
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
