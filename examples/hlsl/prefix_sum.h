/* The prefix sum's input, and its result worked out in plain C. */
#pragma once

#include "example.h"

/* Each level holds the totals of the groups of the one before. Three scan up to 256^3 values. */
enum { GROUP_SIZE = 256, LEVELS = 3 };

typedef struct {
    uint32_t counts[LEVELS + 1];
    uint32_t *values, *sums;
} Series;

static inline Series series_make(bool is_large) {
    Series series = {{is_large ? 16000000U : 100000U}, NULL, NULL};
    for (int level = 0; level < LEVELS; level++)
        series.counts[level + 1] = groups_for(series.counts[level], GROUP_SIZE);
    series.values = (uint32_t *)malloc(series.counts[0] * sizeof(uint32_t));
    series.sums = (uint32_t *)malloc(series.counts[0] * sizeof(uint32_t));
    for (uint32_t i = 0; i < series.counts[0]; i++) series.values[i] = random_below(1000);
    return series;
}

static inline size_t count_wrong(const Series *series) {
    size_t wrong = 0;
    for (uint32_t i = 0, sum = 0; i < series->counts[0]; i++) {
        sum += series->values[i];
        wrong += series->sums[i] != sum;
    }
    return wrong;
}
