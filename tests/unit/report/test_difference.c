/* Telling rounding from faults in data of no stated type. */
#include "unit.h"

#include "report/compare/difference.h"

#include <math.h>
#include <string.h>

enum { COUNT = 1000 };
static const Tolerance tolerance = {1e-4, 1e-10};

#define BETWEEN(Type, left, right) difference_between(&(Type){left}, &(Type){right}, sizeof(Type), tolerance)
#define EXPECT(difference, expected_type, expected_wrong)                                                              \
    (assert_int_equal((difference).type, expected_type), assert_int_equal((difference).wrong, expected_wrong))

static void floats_may_round_but_not_stray(void **state) {
    (void)state;
    float left[COUNT], right[COUNT];
    for (int i = 0; i < COUNT; i++) right[i] = nextafterf(left[i] = sinf((float)i + 1), 2);
    left[1] = 3e-8F, right[1] = -1e-8F; /* what is left when terms cancel */
    left[2] = right[2] = 3e38F;         /* a marker, which must not widen the tolerance */
    left[3] = -NAN;
    memcpy(&right[3], &(uint32_t){0x7FFFFFFF}, sizeof(float));
    EXPECT(difference_between(left, right, sizeof left, tolerance), ELEMENT_FLOAT, 0);

    /* As the low half of a double, this would be within rounding. */
    memcpy(right, left, sizeof left);
    right[40] *= 1.001F;
    right[700] = INFINITY;
    Difference difference = difference_between(left, right, sizeof left, tolerance);
    EXPECT(difference, ELEMENT_FLOAT, 2);
    assert_int_equal(difference.first, 40);
    assert_true(difference.first_values[0] == left[40] && difference.first_values[1] == right[40]);
    right[700] = left[700];
    EXPECT(difference_between(left, right, sizeof left, tolerance), ELEMENT_FLOAT, 1);
}

static void floats_may_underflow_or_be_markers(void **state) {
    (void)state;
    float left[COUNT], right[COUNT];
    for (int i = 0; i < COUNT; i++) right[i] = nextafterf(left[i] = expf(-0.12F * (float)i), 0);
    EXPECT(difference_between(left, right, sizeof left, tolerance), ELEMENT_FLOAT, 0);
    for (int i = 100; i < COUNT; i++) right[i] = left[i] = 3e38F;
    EXPECT(difference_between(left, right, sizeof left, tolerance), ELEMENT_FLOAT, 0);
}

static void doubles_have_their_own_tolerance(void **state) {
    (void)state;
    double left[COUNT], right[COUNT];
    for (int i = 0; i < COUNT; i++) right[i] = (left[i] = sin(i + 1)) * (1 + 1e-12);
    EXPECT(difference_between(left, right, sizeof left, tolerance), ELEMENT_DOUBLE, 0);
    right[9] = left[9] * (1 + 1e-7);
    EXPECT(difference_between(left, right, sizeof left, tolerance), ELEMENT_DOUBLE, 1);

    /* Whole numbers, whose low halves are 0, look like floats too. */
    for (int i = 0; i < COUNT; i++) right[i] = left[i] = i;
    right[512] = nextafter(512, 0);
    right[513] = nextafter(513, 1000);
    EXPECT(difference_between(left, right, sizeof left, tolerance), ELEMENT_DOUBLE, 0);
}

static void integers_must_be_equal(void **state) {
    (void)state;
    uint32_t left[COUNT], right[COUNT];
    for (uint32_t i = 0; i < COUNT; i++) right[i] = left[i] = i * 0x9E3779B1U;
    right[7]++;
    EXPECT(difference_between(left, right, sizeof left, tolerance), ELEMENT_INT, 1);
    for (uint32_t i = 0; i < COUNT; i++) right[i] = left[i] = i * 400000;
    right[900]++;
    EXPECT(difference_between(left, right, sizeof left, tolerance), ELEMENT_INT, 1);
    EXPECT(BETWEEN(int, 1000000, 1000001), ELEMENT_INT, 1);
    EXPECT(BETWEEN(int, -1, -2), ELEMENT_INT, 1);
    EXPECT(BETWEEN(int64_t, 5000000000, 5000000001), ELEMENT_INT, 1);
    EXPECT(difference_between("abc", "abd", 3, tolerance), ELEMENT_BYTE, 1);
}

static void integers_among_floats_must_be_equal(void **state) {
    (void)state;
    struct {
        float distance;
        int index;
    } left[COUNT], right[COUNT];
    for (int i = 0; i < COUNT; i++) {
        right[i].distance = nextafterf(left[i].distance = sqrtf((float)i + 1), 0);
        right[i].index = left[i].index = i;
    }
    EXPECT(difference_between(left, right, sizeof left, tolerance), ELEMENT_FLOAT, 0);
    right[5].index++;
    EXPECT(difference_between(left, right, sizeof left, tolerance), ELEMENT_FLOAT, 1);
}

static void single_values_are_judged_too(void **state) {
    (void)state;
    EXPECT(BETWEEN(float, 1e6F, 1e6F + 8), ELEMENT_FLOAT, 0);
    EXPECT(BETWEEN(float, 1e6F, 1.01e6F), ELEMENT_FLOAT, 1);
    EXPECT(BETWEEN(float, NAN, -NAN), ELEMENT_FLOAT, 0);
    for (int i = 1; i < 100; i++) {
        assert_int_equal(BETWEEN(double, sqrt(i), sqrt(i) * (1 - 1e-12)).wrong, 0);
        assert_int_not_equal(BETWEEN(double, sqrt(i), sqrt(i) * 1.01).wrong, 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(floats_may_round_but_not_stray),
        cmocka_unit_test(doubles_have_their_own_tolerance),
        cmocka_unit_test(integers_must_be_equal),
        cmocka_unit_test(integers_among_floats_must_be_equal),
        cmocka_unit_test(floats_may_underflow_or_be_markers),
        cmocka_unit_test(single_values_are_judged_too),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
