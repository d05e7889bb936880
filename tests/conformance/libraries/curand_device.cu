// cuRAND's device API. Its normal deviates use approximate instructions, so they are compared coarsely.
#include "../harness/probe.h"

#include <curand_kernel.h>

PROBE(generators, 1, 8) {
    curandStateXORWOW_t xorwow;
    curand_init(1234, t * 1000 * one, t, &xorwow);
    RECORD(curand(&xorwow));
    RECORD(curand_uniform(&xorwow));
    RECORD(curand_uniform_double(&xorwow));
    RECORD((int)(curand_normal(&xorwow) * 100));
    RECORD(curand_poisson(&xorwow, 4.5));
    curandStatePhilox4_32_10_t philox;
    curand_init(99, t, 5 * one, &philox);
    RECORD(curand4(&philox).w);
    RECORD((int)(curand_normal_double(&philox) * 1e6));
    curandStateMRG32k3a_t mrg;
    curand_init(7, t, one, &mrg);
    RECORD(curand(&mrg));
}
