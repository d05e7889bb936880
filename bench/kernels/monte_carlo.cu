/* Prices an Asian option along random paths, in double precision. */
#include "dialect.h"

DEVICE unsigned next_random(unsigned state) {
    state ^= state << 13;
    state ^= state >> 17;
    return state ^ (state << 5);
}

KERNEL monte_carlo(GLOBAL double *payoffs, int steps, int n) {
    index_t path = GLOBAL_X;
    if (path >= n) return;
    unsigned state = 2654435761u * (unsigned)(path + 1);
    double dt = 1.0 / steps, drift = (0.05 - 0.5 * 0.2 * 0.2) * dt, spread = 0.2 * sqrt(dt);
    double price = 100.0, sum = 0.0;
    for (int step = 0; step < steps; step++) {
        state = next_random(state);
        double u = (state + 0.5) / 4294967296.0;
        state = next_random(state);
        double v = state / 4294967296.0;
        price *= exp(drift + spread * sqrt(-2.0 * log(u)) * cos(6.283185307179586 * v));
        sum += price;
    }
    payoffs[path] = fmax(sum / steps - 100.0, 0.0);
}
