/* How long a recorded grid takes on the GPU. */
#pragma once

#include "model/recording/recording.h"

typedef enum {
#define STATE(name, words) STATE_##name,
#include "model/simulation/states.def"
#undef STATE
    STATE_COUNT
} WarpState;

typedef enum {
    FIX_NOTHING,
    FIX_COALESCE,
    FIX_PAD,
    FIX_CONSTANT,
    FIX_LOCAL,
    FIX_ATOMICS,
    FIX_FP64,
    FIX_DIVERGENCE,
    FIX_BLOCK_SIZE
} Fix;

/* The launch as it was, or with one thing put right. */
typedef struct {
    Fix fix;
    uint32_t line;
    int threads;
} Scenario;

enum { MOST_PICTURED_WARPS = 64, MOST_PICTURED_STEPS = 160 };

/* The first steps of each warp slot of the SM. */
typedef struct {
    struct {
        uint32_t count, end;
        struct {
            uint32_t state, cycles;
        } steps[MOST_PICTURED_STEPS];
    } warps[MOST_PICTURED_WARPS];
} Picture;

typedef struct {
    double time_us, cycles, l2_bytes;
    double busy[UNIT_COUNT];    /* cycles, of the average one that has work */
    double states[STATE_COUNT]; /* warp cycles */
    double *line_stalls;        /* by line; optional, as is the next */
    Picture *picture;
} Prediction;

/* Adds to `prediction`, which starts zeroed but for what it points to. Fails through the arena's boundary. */
void predict(const Recording *recording, const GpuModel *gpu, bool cold, Scenario scenario, Arena *arena,
             Prediction *prediction);
