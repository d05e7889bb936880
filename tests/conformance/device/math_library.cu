// The C math functions as nvcc inlines them, against the host's long double and the error bounds CUDA documents.
#include "../harness/operands.h"

#include <math.h>

// Name, arguments, and the largest error in units of the last place for float and for double.
// clang-format off
#define FUNCTIONS(X)                                                                                                   \
    X(exp, (a), 2, 1)           X(exp2, (a), 2, 1)          X(expm1, (a), 1, 1)         X(log, (a), 1, 1)              \
    X(log2, (a), 1, 1)          X(log10, (a), 2, 1)         X(log1p, (a), 1, 1)         X(sin, (a), 2, 2)              \
    X(cos, (a), 2, 2)           X(tan, (a), 4, 2)           X(asin, (a), 2, 2)          X(acos, (a), 2, 2)             \
    X(atan2, (a, b), 3, 2)      X(sinh, (a), 3, 2)          X(tanh, (a), 2, 1)          X(pow, (a, b), 4, 2)           \
    X(cbrt, (a), 1, 1)          X(hypot, (a, b), 3, 2)      X(erf, (a), 2, 2)           X(erfc, (a), 4, 5)             \
    X(fmod, (a, b), 0, 0)       X(remainder, (a, b), 0, 0)  X(round, (a), 0, 0)         X(ldexp, (a, -130), 0, 0)
// clang-format on

template <class T> __global__ void evaluate(const T *operands, T *results) {
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    T a = operands[row], b = operands[OPERAND_ROWS + row];
#define EVALUATE(name, arguments, ...) results[row] = name arguments, results += OPERAND_ROWS;
    FUNCTIONS(EVALUATE)
}

// The bounds count from the correctly rounded result.
template <class T> static bool within(T result, T rounded, int ulps) {
    if (isnan(result) || isnan(rounded)) return isnan(result) && isnan(rounded);
    for (int step = 0; step < ulps; step++) result = nextafter(result, rounded);
    return result == rounded;
}

template <class T> static void check_functions(int family) {
    auto value = [=](int i) { return bits_as<T>(operand(family, i / OPERAND_ROWS, i % OPERAND_ROWS)); };
    T *results = pinned_array<T>(32 * OPERAND_ROWS);
    evaluate<<<OPERAND_ROWS / 128, 128>>>(device_array<T>(2 * OPERAND_ROWS, value), results);
    MUST(cudaDeviceSynchronize());
#define CHECK(name, arguments, float_ulps, double_ulps)                                                                \
    {                                                                                                                  \
        int outside = 0;                                                                                               \
        for (int row = 0; row < OPERAND_ROWS; row++, results++) {                                                      \
            long double a = value(row), b = value(OPERAND_ROWS + row);                                                 \
            T rounded = name##l arguments;                                                                             \
            if (isnan(a) || isnan(b) || within(*results, rounded, sizeof(T) == 4 ? float_ulps : double_ulps))          \
                continue;                                                                                              \
            outside++;                                                                                                 \
            if (print_values) printf(#name "(%La, %La) is %a, not %a\n", a, b, *results, rounded);                     \
        }                                                                                                              \
        printf(#name ": %d outside the bound\n", outside);                                                             \
    }
    FUNCTIONS(CHECK)
}

CASE(single_precision) { check_functions<float>(FAMILY_f); }
CASE(double_precision) { check_functions<double>(FAMILY_d); }
