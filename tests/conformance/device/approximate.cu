// Approximate instructions, held to the error that the PTX ISA states; special values must come out as it lists them.
#include "../harness/sheet.h"

#include <math.h>

static double flushed(double value, bool flush, double smallest = 0x1p-126) {
    return flush && fabs(value) < smallest ? copysign(0, value) : value;
}

static double f32_operand(int position, int row, bool flush) {
    return flushed(bits_as<float>(operand(FAMILY_f, position, row)), flush);
}

// `error` is absolute. A denormal result may be a unit off, and a result at the edge of the range may fall either side.
static bool near(uint64_t bits, double exact, double error, bool flush) {
    double result = bits_as<float>(bits);
    if (isnan(exact) || isnan(result)) return isnan(exact) && isnan(result);
    if (isinf(exact)) return result == exact;
    if (exact == 0 && error == 0) return result == 0 && signbit(result) == signbit(exact);
    if (isinf(result)) return fabs(exact) + error > 0x1.fffffep127 && signbit(result) == signbit(exact);
    if (flush && fabs(result) < 0x1p-126) return result == 0 && fabs(exact) - error < 0x1p-126;
    return fabs(result - exact) <= fmax(error, 0x1p-148);
}

static bool near_relative(uint64_t bits, double exact, double error, bool flush) {
    return near(bits, exact, fabs(exact) * error, flush);
}

#define ULP 0x1p-23 // at its largest, relative to the value

template <bool flush> static bool reciprocal(int row, uint64_t result) {
    return near_relative(result, 1 / f32_operand(0, row, flush), ULP, flush);
}

template <bool flush> static bool square_root(int row, uint64_t result) {
    return near_relative(result, sqrt(f32_operand(0, row, flush)), ULP, flush);
}

template <bool flush> static bool inverse_root(int row, uint64_t result) {
    return near_relative(result, 1 / sqrt(f32_operand(0, row, flush)), exp2(-22.9), flush);
}

template <bool flush> static bool full_quotient(int row, uint64_t result) {
    return near_relative(result, f32_operand(0, row, flush) / f32_operand(1, row, flush), 2 * ULP, flush);
}

// The bound holds for divisors from 2^-126 to 2^126.
template <bool flush> static bool fast_quotient(int row, uint64_t result) {
    double divisor = fabs(f32_operand(1, row, flush));
    bool unbounded = (divisor > 0 && divisor < 0x1p-126) || (divisor > 0x1p126 && isfinite(divisor));
    return unbounded || full_quotient<flush>(row, result);
}

template <bool flush> static bool power_of_two(int row, uint64_t result) {
    return near_relative(result, exp2(f32_operand(0, row, flush)), 2 * ULP, flush);
}

template <bool flush> static bool logarithm(int row, uint64_t result) {
    double exact = log2(f32_operand(0, row, flush));
    return near(result, exact, 0x1p-22 * fmax(1, fabs(exact)), flush);
}

template <double function(double), bool flush> static bool periodic(int row, uint64_t result) {
    double angle = f32_operand(0, row, flush);
    if (isfinite(angle) && fabs(angle) > 100 * M_PI) return true;
    return near(result, function(angle), exp2(fabs(angle) <= 2 * M_PI ? -20.5 : -14.7), flush);
}

inline bool hyperbolic_tangent(int row, uint64_t result) {
    return near_relative(result, tanh(f32_operand(0, row, false)), 0x1p-11, false);
}

// The flushing f64 forms look at the upper word alone, which has 20 bits of fraction.
template <bool root, bool flush> static bool inverse_f64(int row, uint64_t bits) {
    uint64_t source = operand(FAMILY_d, 0, row);
    if (flush && isnan(bits_as<double>(source)) && !isnan(bits_as<double>(source >> 32 << 32))) return true;
    double x = flushed(bits_as<double>(source), flush, 0x1p-1022), result = bits_as<double>(bits);
    double exact = flushed(1 / (root ? sqrt(x) : x), flush, 0x1p-1022);
    if (isnan(exact)) return isnan(result);
    return result == exact || fabs(result - exact) <= fabs(exact) * (flush ? 0x1p-18 : 0x1p-50);
}

#define EITHER_FLUSH(op, sources, judge)                                                                               \
    JUDGED(f, op ".f32 f, " sources, judge<false>);                                                                    \
    JUDGED(f, op ".ftz.f32 f, " sources, judge<true>)

SHEET(approximations) {
    EITHER_FLUSH("rcp.approx", "f0", reciprocal);
    EITHER_FLUSH("sqrt.approx", "f0", square_root);
    EITHER_FLUSH("rsqrt.approx", "f0", inverse_root);
    EITHER_FLUSH("div.approx", "f0, f1", fast_quotient);
    EITHER_FLUSH("div.full", "f0, f1", full_quotient);
    EITHER_FLUSH("ex2.approx", "f0", power_of_two);
    EITHER_FLUSH("lg2.approx", "f0", logarithm);
    JUDGED(f, "sin.approx.f32 f, f0", periodic<sin, false>);
    JUDGED(f, "sin.approx.ftz.f32 f, f0", periodic<sin, true>);
    JUDGED(f, "cos.approx.f32 f, f0", periodic<cos, false>);
    JUDGED(f, "cos.approx.ftz.f32 f, f0", periodic<cos, true>);
    JUDGED(f, "tanh.approx.f32 f, f0", hyperbolic_tangent);
    JUDGED(d, "rcp.approx.ftz.f64 d, d0", inverse_f64<false, true>);
    JUDGED(d, "rsqrt.approx.ftz.f64 d, d0", inverse_f64<true, true>);
    JUDGED(d, "rsqrt.approx.f64 d, d0", inverse_f64<true, false>);
}
