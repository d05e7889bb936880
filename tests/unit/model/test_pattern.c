#include "unit.h"

#include "model/recording/pattern.h"

#include <stdlib.h>

/* Wavefronts that Nsight Compute counted on an H100: the element that lane `l` takes (-1 for none), then for loads and
 * stores of 8 bytes, and of 16. */
#define MEASURED(ROW)                                                                                                  \
    ROW(l, 2, 2, 4, 4)                                                                                                 \
    ROW(0, 1, 2, 2, 4)                                                                                                 \
    ROW(l / 2, 1, 2, 2, 4)                                                                                             \
    ROW(l / 4, 1, 2, 2, 4)                                                                                             \
    ROW(l / 8, 1, 2, 2, 4)                                                                                             \
    ROW(l / 16, 1, 2, 2, 4)                                                                                            \
    ROW(l % 2, 1, 2, 2, 4)                                                                                             \
    ROW(l % 4, 2, 2, 4, 4)                                                                                             \
    ROW(l % 8, 2, 2, 4, 4)                                                                                             \
    ROW(l % 16, 2, 2, 4, 4)                                                                                            \
    ROW(l * 2, 4, 4, 8, 8)                                                                                             \
    ROW(l * 3, 2, 2, 4, 4)                                                                                             \
    ROW(l * 4, 8, 8, 16, 16)                                                                                           \
    ROW(l * 8, 16, 16, 32, 32)                                                                                         \
    ROW(l * 32, 32, 32, 32, 32)                                                                                        \
    ROW(l / 16 * 32, 2, 2, 2, 4)                                                                                       \
    ROW(l / 4 * 2 + l % 2, 1, 2, 2, 4)                                                                                 \
    ROW(l % 2 * 32, 2, 4, 4, 8)                                                                                        \
    ROW(l / 3, 2, 2, 4, 4)                                                                                             \
    ROW(l < 16 ? l : -1, 1, 1, 2, 2)                                                                                   \
    ROW(l < 8 ? l : -1, 1, 1, 1, 1)                                                                                    \
    ROW(l % 2 ? -1 : l / 2, 1, 2, 2, 4)                                                                                \
    ROW(l % 8 ? -1 : l / 8, 1, 2, 2, 4)                                                                                \
    ROW(l ? -1 : 0, 1, 1, 1, 1)

static uint32_t wavefronts(const int elements[WARP_SIZE], AccessKind kind, uint32_t bytes) {
    Lanes addresses = {0};
    uint32_t active = 0;
    for (int lane = 0; lane < WARP_SIZE; lane++) {
        addresses.u32[lane] = IR_SHARED_START + (uint32_t)elements[lane] * bytes;
        active |= (uint32_t)(elements[lane] >= 0) << lane;
    }
    Pattern pattern = {0};
    pattern_of_shared(&pattern, &(Probe){.kind = kind, .space = IR_SHARED, .bytes = bytes}, &addresses, active, 0);
    assert_true(pattern_repeats_shared(&pattern, &addresses, active));
    return pattern.passes;
}

static void expect(const char *name, const int elements[WARP_SIZE], const uint32_t measured[4]) {
    for (unsigned i = 0; i < 4; i++) {
        uint32_t ours = wavefronts(elements, i % 2 ? ACCESS_STORE : ACCESS_LOAD, i < 2 ? 8 : 16);
        if (ours != measured[i]) fail_msg("%s, column %u: %u wavefronts, not %u", name, i, ours, measured[i]);
    }
}

static void wide_shared_accesses_take_what_an_h100_does(void **state) {
    (void)state;
    int elements[WARP_SIZE];
#define ROW(element, ...)                                                                                              \
    for (int l = 0; l < WARP_SIZE; l++) elements[l] = element;                                                         \
    expect(#element, elements, (uint32_t[]){__VA_ARGS__});
    MEASURED(ROW)
#undef ROW
}

enum { FIRST_LINE = 1000, LINE_COUNT = 400 };

static void choose_addresses(Lanes *addresses, uint32_t bytes, unsigned *seed) {
    int stride = rand_r(seed) % 41 - 20, spread = 1 << rand_r(seed) % 10, row = 1 << rand_r(seed) % 6;
    int start = 1100 + rand_r(seed) % 64;
    for (int lane = 0; lane < WARP_SIZE; lane++)
        addresses->u64[lane] =
            FIRST_LINE * LINE_BYTES + (uint64_t)(start + lane % row * stride + rand_r(seed) % spread) * bytes;
}

static void lines_are_those_of_each_lane(void **state) {
    (void)state;
    Pattern pattern = {0};
    for (unsigned round = 0, seed = 1; round < 20000; round++) {
        uint32_t bytes = 1U << round % 5,
                 active = round % 3 ? UINT32_MAX : (uint32_t)rand_r(&seed) << 1 | 1U << round % 32;
        Lanes addresses;
        choose_addresses(&addresses, bytes, &seed);
        pattern_of_global(&pattern, &(Probe){.bytes = bytes}, &addresses, active);
        uint64_t offset = (uint64_t)(rand_r(&seed) % 16) * bytes;
        uint8_t expected[LINE_COUNT] = {0}, found[LINE_COUNT] = {0};
        for (unsigned lane = 0; lane < WARP_SIZE; lane++) {
            uint64_t at = addresses.u64[lane] + offset;
            expected[at / LINE_BYTES - FIRST_LINE] |= (active >> lane & 1) << at % LINE_BYTES / SECTOR_BYTES;
        }
        Line lines[MOST_LINES];
        uint32_t count = lines_of_pattern(&pattern, addresses.u64[trailing_zeros(active)] + offset, lines);
        for (uint32_t i = 0; i < count; i++) {
            assert_int_equal(found[lines[i].number - FIRST_LINE], 0);
            found[lines[i].number - FIRST_LINE] = (uint8_t)lines[i].sectors;
        }
        assert_memory_equal(found, expected, sizeof found);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(wide_shared_accesses_take_what_an_h100_does),
        cmocka_unit_test(lines_are_those_of_each_lane),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
