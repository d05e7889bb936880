/* Vectors on the host, in double. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <vector_types.h>

typedef struct {
    double x, y, z;
} Vector;

static inline Vector vector_of(const float v[3]) { return (Vector){v[0], v[1], v[2]}; }
static inline float3 to_float3(Vector v) { return (float3){(float)v.x, (float)v.y, (float)v.z}; }

static inline void vector_store(float target[3], Vector v) {
    target[0] = (float)v.x, target[1] = (float)v.y, target[2] = (float)v.z;
}

static inline Vector plus(Vector a, Vector b) { return (Vector){a.x + b.x, a.y + b.y, a.z + b.z}; }
static inline Vector minus(Vector a, Vector b) { return (Vector){a.x - b.x, a.y - b.y, a.z - b.z}; }
static inline Vector times(Vector a, double k) { return (Vector){a.x * k, a.y * k, a.z * k}; }
static inline double dot(Vector a, Vector b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
static inline double length(Vector a) { return sqrt(dot(a, a)); }
static inline Vector unit(Vector a) { return times(a, 1 / length(a)); }
static inline bool is_finite(Vector a) { return isfinite(a.x + a.y + a.z); }
static inline double radians(double degrees) { return degrees * M_PI / 180; }

static inline Vector cross(Vector a, Vector b) {
    return (Vector){a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

typedef struct {
    Vector low, high;
} Bounds;

static inline Bounds no_bounds(void) {
    return (Bounds){{INFINITY, INFINITY, INFINITY}, {-INFINITY, -INFINITY, -INFINITY}};
}

static inline void include_point(Bounds *b, Vector p) {
    b->low =
        (Vector){p.x < b->low.x ? p.x : b->low.x, p.y < b->low.y ? p.y : b->low.y, p.z < b->low.z ? p.z : b->low.z};
    b->high = (Vector){p.x > b->high.x ? p.x : b->high.x, p.y > b->high.y ? p.y : b->high.y,
                       p.z > b->high.z ? p.z : b->high.z};
}

static inline Vector centre_of(Bounds b) { return times(plus(b.low, b.high), 0.5); }
static inline double radius_of(Bounds b) { return length(minus(b.high, b.low)) / 2; }
