#include "unit.h"

#include "engine/unit_map.h"

#include <stdlib.h>

enum { UNITS = 640 };

static bool has_room(const size_t owner[UNITS], size_t count, size_t alignment) {
    for (size_t first = 0; first + count <= UNITS; first += alignment) {
        size_t free = 0;
        while (free < count && owner[first + free] == NO_UNIT) free++;
        if (free == count) return true;
    }
    return false;
}

/* Against a plain array that says which run each unit belongs to. */
static void agrees_with_a_simple_model(void **state) {
    (void)state;
    UnitMap map;
    size_t owner[UNITS];
    for (size_t i = 0; i < UNITS; i++) owner[i] = NO_UNIT;
    assert_true(unit_map_create(&map, UNITS));
    unsigned seed = 1;
    for (int step = 0; step < 20000; step++) {
        size_t unit = (size_t)rand_r(&seed) % UNITS, first = owner[unit];
        assert_int_equal(unit_map_run_start(&map, unit), first);
        if (first != NO_UNIT && rand_r(&seed) % 3 == 0) {
            if (unit != first) assert_int_equal(unit_map_give_back(&map, unit), 0);
            size_t length = 0;
            while (first + length < UNITS && owner[first + length] == first) owner[first + length++] = NO_UNIT;
            assert_int_equal(unit_map_give_back(&map, first), length);
            continue;
        }
        size_t count = 1 + (size_t)rand_r(&seed) % (step % 8 ? 20 : 150), alignment = step % 5 ? 1 : 16;
        first = unit_map_take(&map, count, alignment);
        assert_int_equal(first != NO_UNIT, has_room(owner, count, alignment));
        if (first == NO_UNIT) continue;
        assert_int_equal(first % alignment, 0);
        for (size_t i = first; i < first + count; i++) {
            assert_int_equal(owner[i], NO_UNIT);
            owner[i] = first;
        }
    }
    unit_map_destroy(&map);
}

static void takes_a_chosen_place_only_if_it_is_free(void **state) {
    (void)state;
    UnitMap map;
    assert_true(unit_map_create(&map, UNITS));
    assert_true(unit_map_take_at(&map, UNITS - 70, 70));
    assert_false(unit_map_take_at(&map, UNITS - 80, 11));
    assert_false(unit_map_take_at(&map, 1, SIZE_MAX));
    assert_int_equal(unit_map_give_back(&map, UNITS - 70), 70);
    unit_map_destroy(&map);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(agrees_with_a_simple_model),
        cmocka_unit_test(takes_a_chosen_place_only_if_it_is_free),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
