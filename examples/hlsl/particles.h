/* The particles at the start, and their fate worked out in plain C. Every number is a small multiple of a power of two,
 * so that no sum is rounded. */
#pragma once

#include "example.h"

enum { STEPS = 8, GROUP_SIZE = 256 };
#define TIME_STEP 0.125f
#define GRAVITY -8.0f

typedef struct {
    float position[3], life, velocity[3];
    uint32_t id;
} Particle;

typedef struct {
    uint32_t count, survivor_count;
    size_t bytes;
    Particle *start, *survivors;
} Swarm;

static inline Swarm swarm_make(bool is_large) {
    Swarm swarm = {is_large ? 1000000U : 5000U, 0, 0, NULL, NULL};
    swarm.bytes = swarm.count * sizeof(Particle);
    swarm.start = (Particle *)malloc(swarm.bytes);
    swarm.survivors = (Particle *)malloc(swarm.bytes);
    for (uint32_t i = 0; i < swarm.count; i++) {
        Particle *p = &swarm.start[i];
        for (int axis = 0; axis < 3; axis++) {
            p->position[axis] = (float)random_below(64) / 16;
            p->velocity[axis] = (float)random_below(64) / 8 - 4;
        }
        p->life = (float)random_below(32) / 16;
        p->id = i;
    }
    return swarm;
}

/* Survivors come in any order. */
static inline size_t count_wrong(Swarm *swarm) {
    size_t alive = 0, right = 0;
    for (Particle *p = swarm->start; p < swarm->start + swarm->count; p++) {
        for (int step = 0; step < STEPS; step++) {
            p->velocity[1] += GRAVITY * TIME_STEP;
            for (int axis = 0; axis < 3; axis++) p->position[axis] += p->velocity[axis] * TIME_STEP;
            if (p->position[1] < 0) p->velocity[1] /= -2;
            p->position[1] = fabsf(p->position[1]);
            p->life -= TIME_STEP;
        }
        alive += p->life > 0;
    }
    for (const Particle *p = swarm->survivors; p < swarm->survivors + swarm->survivor_count; p++) {
        Particle *expected = &swarm->start[p->id % swarm->count];
        bool is_right = expected->life > 0 && p->life == expected->life;
        for (int axis = 0; axis < 3; axis++)
            is_right &= p->position[axis] == expected->position[axis] && p->velocity[axis] == expected->velocity[axis];
        right += is_right;
        expected->life = 0; /* so that it cannot count twice */
    }
    return (alive - right) + (swarm->survivor_count - right);
}
