/* The conversions, against the definitions of the formats worked out in double precision. */
#include "unit.h"

#include "blas/convert.c" /* NOLINT(bugprone-suspicious-include): the library hides it */

#include <math.h>

typedef struct {
    cudaDataType type;
    int fraction_bits, bias, infinity;
} Format;

static const Format formats[] = {{CUDA_R_16F, 10, 15, 0x7c00}, {CUDA_R_16BF, 7, 127, 0x7f80}};

static double meaning(const Format *format, int bits) {
    int exponent = bits >> format->fraction_bits, one = 1 << format->fraction_bits;
    return ldexp(bits % one + (exponent ? one : 0), (exponent ? exponent : 1) - format->bias - format->fraction_bits);
}

static float widened(const Format *format, int bits) {
    float value = 0;
    find_conversion(CUDA_R_32F, format->type)(&value, &(uint16_t){(uint16_t)bits}, 1);
    return value;
}

static int narrowed(const Format *format, float value) {
    uint16_t bits = 0;
    find_conversion(format->type, CUDA_R_32F)(&bits, &value, 1);
    return bits;
}

static void every_value_and_every_tie(void **state) {
    (void)state;
    for (const Format *format = formats; format < formats + 2; format++) {
        for (int bits = 0; bits < format->infinity; bits++) {
            float value = (float)meaning(format, bits), tie = (float)((value + meaning(format, bits + 1)) / 2);
            assert_true(widened(format, bits) == value && widened(format, bits | 0x8000) == -value);
            assert_int_equal(narrowed(format, -value), bits | 0x8000);
            assert_int_equal(narrowed(format, nextafterf(tie, 0)), bits);
            assert_int_equal(narrowed(format, tie), bits + bits % 2);
            assert_int_equal(narrowed(format, nextafterf(tie, INFINITY)), bits + 1);
        }
        assert_true(widened(format, format->infinity) == INFINITY && isnan(widened(format, format->infinity + 1)));
        assert_int_equal(narrowed(format, -INFINITY), format->infinity | 0x8000);
        assert_true(isnan(widened(format, narrowed(format, NAN))));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_value_and_every_tie)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
