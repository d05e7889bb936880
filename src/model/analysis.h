/* All that is worked out about one launch. */
#pragma once

#include "model/counters.h"
#include "model/simulation/simulation.h"

#include <jansson.h>

typedef struct {
    Scenario scenario;
    double time_us;
} Remedy;

typedef struct {
    const Recording *recording;
    const GpuModel *gpu;
    bool cold;
    Counters total, *lines;
    Prediction prediction;
    Vec(Remedy) remedies;
} Analysis;

/* remedies.c: simulates the launch again with each likely fault put right. */
void analysis_find_remedies(Analysis *analysis, Arena *arena);

/* details.c: the launch's entry in a profile, or NULL if there is no memory. */
json_t *analysis_as_json(const Analysis *analysis);
