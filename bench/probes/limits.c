/* Measures the machine's limits on every core: the FMA rate and the memory bandwidth. Prints JSON. */
#include "../host/support.h"

#include <immintrin.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#ifdef __AVX512F__
typedef __m512 Vector;
#define stream(address, value) _mm512_stream_ps((float *)(address), value)
#else
typedef __m256 Vector;
#define stream(address, value) _mm256_stream_ps((float *)(address), value)
#endif

enum { CHAINS = 12, FMA_STEPS = 2000000, RUNS = 11 };

static size_t array_bytes, count;
static Vector *a, *b, *c;
static volatile float sink = 1;

/* Each returns the operations or bytes that it got through. */
static double multiply_add(void) {
    double flops = 0;
#pragma omp parallel reduction(+ : flops)
    {
        Vector factor = (Vector){0} + 0.5F * sink, chains[CHAINS], total = {0};
        for (int i = 0; i < CHAINS; i++) chains[i] = factor + (float)i;
        for (int step = 0; step < FMA_STEPS; step++) {
#pragma GCC unroll 12
            for (int i = 0; i < CHAINS; i++) chains[i] = chains[i] * factor + factor;
        }
        for (int i = 0; i < CHAINS; i++) total += chains[i];
        if (total[0] < 0) sink = total[0];
        flops += 2.0 * FMA_STEPS * CHAINS * sizeof(Vector) / sizeof(float);
    }
    return flops;
}

static double read_arrays(void) {
#pragma omp parallel
    {
        Vector total = {0};
#pragma omp for
        for (size_t i = 0; i < count / 2; i++) total += a[i] + b[i] + a[count / 2 + i] + b[count / 2 + i];
        if (total[0] < 0) sink = total[0];
    }
    return 2.0 * array_bytes;
}

static double fill(void) {
#pragma omp parallel for
    for (size_t i = 0; i < count; i++) stream(&c[i], (Vector){0} + 1); /* some cores write zeros faster */
    return array_bytes;
}

static double copy(void) {
#pragma omp parallel for
    for (size_t i = 0; i < count; i++) stream(&c[i], a[i]);
    return 2.0 * array_bytes;
}

static double add(void) {
#pragma omp parallel for
    for (size_t i = 0; i < count; i++) stream(&c[i], a[i] + b[i]);
    return 3.0 * array_bytes;
}

static double best_rate(double (*work)(void)) {
    double best = 0;
    for (int run = 0; run < RUNS; run++) {
        double start = seconds_now(), amount = work();
        best = fmax(best, amount / (seconds_now() - start));
    }
    return best;
}

static Vector *touched_array(void) {
    void *array = mmap(NULL, array_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (array == MAP_FAILED) err(1, "cannot allocate an array");
    madvise(array, array_bytes, MADV_HUGEPAGE);
    return memset(array, 0x3f, array_bytes);
}

int main(int argc, char **argv) {
    array_bytes = argc == 2 ? strtoul(argv[1], NULL, 10) << 20 : 0;
    if (!array_bytes) errx(2, "give the size of each array in MiB");
    count = array_bytes / sizeof(Vector);
    a = touched_array();
    b = touched_array();
    c = touched_array();
    printf("{\"flops\": %g, \"read\": %g, \"fill\": %g, \"copy\": %g, \"add\": %g}\n", best_rate(multiply_add),
           best_rate(read_arrays), best_rate(fill), best_rate(copy), best_rate(add));
    return 0;
}
