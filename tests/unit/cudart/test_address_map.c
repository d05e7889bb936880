#include "unit.h"

/* The library hides it, so the test compiles its own copy. */
#include "cudart/address_map.c" /* NOLINT(bugprone-suspicious-include) */

#include <pthread.h>

enum { KEYS = 20000 };
static char keys[KEYS], values[KEYS];

static void keys_come_and_go(void **state) {
    (void)state;
    static AddressMap map;
    assert_null(address_map_get(&map, keys));
    for (int i = 0; i < KEYS; i++) assert_true(address_map_set(&map, keys + i, values + i));
    for (int i = 0; i < KEYS; i += 2) assert_true(address_map_set(&map, keys + i, NULL));
    assert_true(address_map_set(&map, keys, values + 1));
    assert_ptr_equal(address_map_get(&map, keys), values + 1);
    for (int i = 1; i < KEYS; i++) assert_ptr_equal(address_map_get(&map, keys + i), i % 2 ? values + i : NULL);
    assert_null(address_map_get(&map, NULL));
}

static AddressMap growing;
static atomic_int published;

static void *count_misses(void *misses) {
    for (int count = 0, i = 0; count < KEYS; count = published, i++) {
        if (count) *(int *)misses += address_map_get(&growing, keys + i % count) != values + i % count;
        i %= KEYS;
    }
    return NULL;
}

static void a_reader_misses_nothing_while_the_map_grows(void **state) {
    (void)state;
    pthread_t reader;
    int misses = 0;
    assert_int_equal(pthread_create(&reader, NULL, count_misses, &misses), 0);
    for (int i = 0; i < KEYS; published = ++i) address_map_set(&growing, keys + i, values + i);
    pthread_join(reader, NULL);
    assert_int_equal(misses, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keys_come_and_go),
        cmocka_unit_test(a_reader_misses_nothing_while_the_map_grows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
