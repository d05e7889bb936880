/* Prices European options, with the normal distribution of Abramowitz and Stegun, 26.2.17. */
#include "dialect.h"

DEVICE float normal_cdf(float d) {
    float t = 1.0f / (1.0f + 0.2316419f * fabsf(d));
    float series =
        t * (0.31938153f + t * (-0.356563782f + t * (1.781477937f + t * (-1.821255978f + t * 1.330274429f))));
    float tail = 0.39894228f * expf(-0.5f * d * d) * series;
    return d > 0.0f ? 1.0f - tail : tail;
}

KERNEL black_scholes(GLOBAL const float *price, GLOBAL const float *strike, GLOBAL const float *years,
                     GLOBAL float *call, GLOBAL float *put, float rate, float volatility, int n) {
    index_t i = GLOBAL_X;
    if (i >= n) return;
    float s = price[i], k = strike[i], t = years[i];
    float spread = volatility * sqrtf(t);
    float d1 = (logf(s / k) + (rate + 0.5f * volatility * volatility) * t) / spread;
    float n1 = normal_cdf(d1), n2 = normal_cdf(d1 - spread);
    float discounted = k * expf(-rate * t);
    call[i] = s * n1 - discounted * n2;
    put[i] = discounted * (1.0f - n2) - s * (1.0f - n1);
}
