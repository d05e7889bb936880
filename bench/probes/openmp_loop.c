/* The yardstick for scaling: a plain OpenMP loop that only computes, about as long as a kernel. Prints JSON. */
#include "../host/support.h"

#include <math.h>
#include <stdio.h>

enum { ITEMS = 1 << 14, CHAINS = 64, STEPS = 128, RUNS = 30 };

float results[ITEMS];

/* Independent chains keep the core's pipes as busy as a kernel does, which matters where threads share a core. */
static float compute(int item) {
    float chains[CHAINS], total = 0;
    for (int i = 0; i < CHAINS; i++) chains[i] = (float)(item + i);
    for (int step = 0; step < STEPS; step++)
        for (int i = 0; i < CHAINS; i++) chains[i] = chains[i] * 0.99F + 1;
    for (int i = 0; i < CHAINS; i++) total += chains[i];
    return total;
}

int main(void) {
    double best = INFINITY;
    for (int run = 0; run < RUNS; run++) {
        double start = seconds_now();
#pragma omp parallel for
        for (int item = 0; item < ITEMS; item++) results[item] = compute(item);
        best = fmin(best, seconds_now() - start);
    }
    printf("{\"best\": %g}\n", best);
    return 0;
}
