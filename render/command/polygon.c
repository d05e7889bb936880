/* Clips ears in the polygon's best plane. assimp's own triangulation would lose the quads that tessellation takes. */
#include "polygon.h"

#include "../host/space.h"
#include "support.h"

#include <stdlib.h>

enum { MOST_TESTS = 1 << 30 }; /* of a corner against an ear, in one polygon: some seconds */

typedef struct Corner {
    double x, y;
    uint32_t vertex;
    struct Corner *previous, *next;
    bool is_clipped;
} Corner;

/* Positive if c is to the left of the line from a to b. */
static double turn(const Corner *a, const Corner *b, const Corner *c) {
    return (b->x - a->x) * (c->y - a->y) - (b->y - a->y) * (c->x - a->x);
}

static double bend(const Corner *corner) { return turn(corner->previous, corner, corner->next); }
static bool coincide(const Corner *a, const Corner *b) { return a->x == b->x && a->y == b->y; }

/* The ring runs anticlockwise. */
static void flatten(const RenderVertex *vertices, const uint32_t *corners, uint32_t count, Corner *ring) {
    Vector first = vector_of(vertices[corners[0]].position), normal = {0};
    for (uint32_t i = 2; i < count; i++)
        normal = plus(normal, cross(minus(vector_of(vertices[corners[i - 1]].position), first),
                                    minus(vector_of(vertices[corners[i]].position), first)));
    const double n[] = {normal.x, normal.y, normal.z};
    int axis = fabs(n[0]) > fmax(fabs(n[1]), fabs(n[2])) ? 0 : fabs(n[1]) > fabs(n[2]) ? 1 : 2;
    for (uint32_t i = 0; i < count; i++) {
        const float *p = vertices[corners[i]].position;
        ring[i] = (Corner){p[(axis + 1) % 3],
                           n[axis] < 0 ? -p[(axis + 2) % 3] : p[(axis + 2) % 3],
                           corners[i],
                           &ring[(i + count - 1) % count],
                           &ring[(i + 1) % count],
                           false};
    }
}

/* Only a corner that is not convex can be the first inside an ear. Corners are repeated where a cut leads to a hole. */
static bool is_ear(const Corner *b, Corner *const *dents, uint32_t dent_count, int64_t *tests_left) {
    const Corner *a = b->previous, *c = b->next;
    --*tests_left;
    if (!(bend(b) > 0)) return coincide(a, b) || coincide(b, c);
    for (uint32_t i = 0; i < dent_count; i++, --*tests_left) {
        const Corner *p = dents[i];
        if (!p->is_clipped && turn(a, b, p) >= 0 && turn(b, c, p) >= 0 && turn(c, a, p) >= 0 && !coincide(p, a) &&
            !coincide(p, b) && !coincide(p, c))
            return false;
    }
    return true;
}

static void clip_ears(Corner *ring, uint32_t count, Corner *const *dents, uint32_t dent_count, RenderFace *faces) {
    /* A polygon that crosses itself can run out of ears. What is left of it is then cut anyhow. */
    bool has_ears = true;
    int64_t tests_left = MOST_TESTS;
    Corner *corner = ring->next;
    for (uint32_t misses = 0; count > 2;) {
        if (has_ears && tests_left < 0) {
            warn_of_loss("a polygon is too intricate, and %u of its corners are joined anyhow; export it as triangles",
                         count);
            has_ears = false;
        }
        has_ears &= misses <= count;
        if (has_ears && count > 3 && !is_ear(corner, dents, dent_count, &tests_left)) {
            corner = corner->next;
            misses++;
            continue;
        }
        *faces++ = (RenderFace){{corner->previous->vertex, corner->vertex, corner->next->vertex, RENDER_NO_CORNER}};
        corner->is_clipped = true;
        corner->previous->next = corner->next;
        corner->next->previous = corner->previous;
        /* New ears appear beside the last. Where every corner is one, skipping avoids a fan of slivers. */
        corner = dent_count ? corner->previous : corner->next->next;
        misses = 0;
        count--;
    }
}

uint32_t divide_polygon(const RenderVertex *vertices, const uint32_t *corners, uint32_t count, RenderFace *faces) {
    if (count < 3) return 0;
    *faces = (RenderFace){{corners[0], corners[1], corners[2], count == 4 ? corners[3] : RENDER_NO_CORNER}};
    if (count == 3) return 1;
    Corner *ring = zeroed(count, sizeof *ring), **dents = zeroed(count, sizeof(Corner *));
    uint32_t dent_count = 0;
    flatten(vertices, corners, count, ring);
    for (uint32_t i = 0; i < count; i++)
        if (bend(&ring[i]) <= 0) dents[dent_count++] = &ring[i];
    bool stays_whole = count == 4 && !dent_count;
    if (!stays_whole) clip_ears(ring, count, dents, dent_count, faces);
    free(ring);
    free(dents);
    return stays_whole ? 1 : count - 2;
}
