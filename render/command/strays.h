/* Finds points that are absurdly far out, as when an exporter writes the largest float for one that it lacks. An image
 * that took them in would show nothing of the rest. */
#pragma once

#include "../host/space.h"

#include <float.h>
#include <stddef.h>

/* How many points have each binary exponent. */
typedef struct {
    size_t counts[DBL_MAX_EXP - DBL_MIN_EXP + 1], total;
} Magnitudes;

static inline double magnitude_of(Vector point) { return fmax(fabs(point.x), fmax(fabs(point.y), fabs(point.z))); }

static inline void note_magnitude(Magnitudes *magnitudes, Vector point) {
    if (!isnormal(magnitude_of(point))) return;
    magnitudes->counts[ilogb(magnitude_of(point)) + 1 - DBL_MIN_EXP]++;
    magnitudes->total++;
}

/* A million million times the median, unless that is tiny: it may be what rounding has left of zero. */
static inline double stray_magnitude(const Magnitudes *magnitudes) {
    int median = 0;
    for (size_t below = magnitudes->counts[0]; 2 * below < magnitudes->total;) below += magnitudes->counts[++median];
    return magnitudes->total ? 1e12 * fmax(ldexp(1, median + DBL_MIN_EXP), 1) : INFINITY;
}
