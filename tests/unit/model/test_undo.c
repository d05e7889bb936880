#include "unit.h"

#include "engine/memory.h"
#include "model/recording/undo.h"

#include <stdlib.h>
#include <string.h>

enum { BYTES = 1 << 18 };

static int start(void **state) {
    static uint64_t address;
    *state = &address;
    return memory_start(&(Error){0}) || !(address = memory_allocate(MEMORY_DEVICE, BYTES));
}

/* Someone else writes every seventh byte meanwhile, as a copy in another stream might. */
static void only_noted_bytes_go_back(void **state) {
    uint64_t address = *(uint64_t *)*state;
    char *bytes = memory_translate(address);
    static char expected[BYTES], is_ours[BYTES];
    UndoLog log = {0};
    undo_create(&log, 4 * BYTES);
    for (unsigned round = 0, seed = 1; round < 8; round++) {
        for (size_t i = 0; i < BYTES; i++) expected[i] = bytes[i] = (char)rand_r(&seed);
        memset(is_ours, 0, BYTES);
        UndoCursor cursor = {0};
        for (unsigned i = 0; i < 500; i++) {
            uint32_t count = 1 + (uint32_t)rand_r(&seed) % (i % 2 ? 4 : 512),
                     at = (uint32_t)rand_r(&seed) % (BYTES - count);
            undo_note(&log, &cursor, address + at, count);
            memset(bytes + at, (int)i, count);
            memset(is_ours + at, 1, count);
        }
        for (size_t i = 0; i < BYTES; i += 7)
            if (!is_ours[i]) expected[i] = ++bytes[i];
        assert_false(log.is_incomplete);
        bool restores = round % 4;
        if (!restores) memcpy(expected, bytes, BYTES);
        undo_finish(&log, restores);
        assert_memory_equal(bytes, expected, BYTES);
    }
}

static void a_full_log_says_so_until_it_is_finished(void **state) {
    UndoLog log = {0};
    undo_create(&log, BYTES / 2);
    undo_note(&log, &(UndoCursor){0}, *(uint64_t *)*state, BYTES);
    assert_true(log.is_incomplete);
    undo_finish(&log, false);
    undo_note(&log, &(UndoCursor){0}, *(uint64_t *)*state, BYTES / 4);
    assert_false(log.is_incomplete);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_noted_bytes_go_back),
        cmocka_unit_test(a_full_log_says_so_until_it_is_finished),
    };
    return cmocka_run_group_tests(tests, start, NULL);
}
