#include "unit.h"

#include "base/bits.h"
#include "codegen/window.h"
#include "engine/memory.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MIB = 1 << 20 };

/* The kernel reports a bad address where a load would crash. */
static bool is_readable(const void *address) {
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    bool readable = syscall(SYS_write, ends[1], address, 1) == 1;
    close(ends[0]);
    close(ends[1]);
    return readable;
}

static bool is_zero(const char *bytes, size_t size) { return !bytes[0] && !memcmp(bytes, bytes + 1, size - 1); }

static int start(void **state) {
    (void)state;
    return memory_start(&(Error){0});
}

static void only_host_kinds_can_be_read_where_they_are(void **state) {
    (void)state;
    assert_int_equal(memory_window() % (2 * WINDOW_HALF), 0);
    for (MemoryKind kind = MEMORY_DEVICE; kind <= MEMORY_MANAGED; kind++) {
        uint64_t address = memory_allocate(kind, 100);
        assert_int_equal(address % MEMORY_ALIGNMENT, 0);
        assert_int_equal(is_readable((void *)address), kind != MEMORY_DEVICE);
        assert_true(is_readable(memory_translate(address)));
        assert_false(memory_find(address ^ WINDOW_HALF, &(Allocation){0}));
        assert_true(memory_free(address));
    }
    assert_null(memory_translate((uint64_t)&state));
}

static void memory_is_zero_and_apart_however_it_was_used(void **state) {
    (void)state;
    struct {
        uint64_t address;
        size_t bytes;
    } live[48] = {0};
    unsigned seed = 7;
    for (int step = 0; step < 600; step++) {
        int i = rand_r(&seed) % (int)COUNT_OF(live);
        if (live[i].address) {
            Allocation found;
            assert_true(memory_find(live[i].address + live[i].bytes - 1, &found));
            assert_int_equal(found.address, live[i].address);
            assert_int_equal(found.bytes, live[i].bytes);
            const char *bytes = memory_translate(live[i].address);
            assert_true(bytes[0] == i + 1 && bytes[live[i].bytes - 1] == i + 1);
            assert_true(memory_free(live[i].address));
            assert_false(memory_free(live[i].address));
        }
        live[i].bytes = 1 + (size_t)rand_r(&seed) % (step % 3 ? 3 * MIB : 3000);
        live[i].address = memory_allocate(MEMORY_DEVICE, live[i].bytes);
        assert_true(is_zero(memory_translate(live[i].address), live[i].bytes));
        memset(memory_translate(live[i].address), i + 1, live[i].bytes);
    }
    for (size_t i = 0; i < COUNT_OF(live); i++) memory_free(live[i].address);
    assert_int_equal(memory_device_bytes(), 0);
}

static void a_near_overrun_passes_and_a_far_one_faults(void **state) {
    (void)state;
    for (size_t bytes = 4096; bytes <= (size_t)4 * MIB; bytes *= 1024) {
        uint64_t address = memory_allocate(MEMORY_DEVICE, bytes);
        char *start = memory_translate(address);
        assert_true(is_readable(start - MIB) && is_readable(start + bytes + MIB));
        assert_false(is_readable(start + (size_t)1024 * MIB));
        assert_false(memory_find(address + bytes, &(Allocation){0}));
        memory_free(address);
        if (bytes > MIB) assert_false(is_readable(start));
    }
}

static void equal_arrays_start_in_different_cache_sets(void **state) {
    (void)state;
    for (size_t bytes = (size_t)64 * 1024; bytes <= (size_t)16 * MIB; bytes *= 256) {
        uint64_t arrays[4];
        for (size_t i = 0; i < COUNT_OF(arrays); i++) {
            arrays[i] = memory_allocate(MEMORY_DEVICE, bytes);
            for (size_t k = 0; k < i; k++) assert_int_not_equal(arrays[i] % 4096, arrays[k] % 4096);
        }
        for (size_t i = 0; i < COUNT_OF(arrays); i++) memory_free(arrays[i]);
    }
}

static void the_capacity_is_kept_and_untouched_memory_is_free(void **state) {
    (void)state;
    const uint64_t capacity = memory_capacity(), huge = UINT64_C(5) << 30;
    memory_set_capacity(huge);
    assert_int_equal(memory_allocate(MEMORY_DEVICE, SIZE_MAX), 0);
    uint64_t all = memory_allocate(MEMORY_DEVICE, huge);
    assert_true(all && memory_needs_exact_addresses());
    assert_int_equal(memory_allocate(MEMORY_DEVICE, 1), 0);
    unsigned char resident;
    assert_int_equal(mincore(memory_translate(round_up(all + huge / 2, MIB)), 1, &resident), 0);
    assert_false(resident & 1);
    memory_free(all);
    assert_false(memory_needs_exact_addresses());
    memory_set_capacity(capacity);
}

static void registered_pages_are_reached_until_their_owner_goes(void **state) {
    static _Alignas(4096) char pages[3 * 4096];
    uint64_t start = (uint64_t)pages;
    assert_true(memory_register(start + 100, 4096, (MemoryTag){.owner = state}));
    assert_false(memory_register(start, 101, (MemoryTag){0}));
    assert_true(memory_needs_exact_addresses());
    assert_ptr_equal(memory_translate(start + 8191), pages + 8191);
    assert_null(memory_translate(start + 8192));
    assert_false(memory_unregister(start + 101));
    uint64_t owned = memory_allocate_tagged(MEMORY_PINNED, 1, (MemoryTag){.owner = state});
    memory_free_owned(state);
    assert_null(memory_translate(start + 100));
    assert_false(memory_free(owned));
}

static void shared_memory_keeps_its_bytes_and_appears_elsewhere(void **state) {
    (void)state;
    uint64_t address = memory_allocate(MEMORY_DEVICE, 5000);
    char *bytes = memory_translate(address);
    bytes[4999] = 'a';
    SharedFile file;
    assert_true(memory_share(address, &file));
    uint64_t start = memory_reserve(file.bytes, 0, 0), alias = start + file.offset;
    assert_true(memory_map(start, file.bytes, file.fd, &(Allocation){.address = alias, .bytes = 5000}));
    assert_false(is_readable(memory_translate(alias)));
    assert_true(memory_protect(start, file.bytes, PROT_READ | PROT_WRITE));
    char *other = memory_translate(alias);
    other[0] = 'b';
    assert_true(other[4999] == 'a' && *(volatile char *)bytes == 'b');
    assert_true(memory_free(alias) && memory_free(address));
    memory_unreserve(start);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_host_kinds_can_be_read_where_they_are),
        cmocka_unit_test(memory_is_zero_and_apart_however_it_was_used),
        cmocka_unit_test(a_near_overrun_passes_and_a_far_one_faults),
        cmocka_unit_test(equal_arrays_start_in_different_cache_sets),
        cmocka_unit_test(the_capacity_is_kept_and_untouched_memory_is_free),
        cmocka_unit_test(registered_pages_are_reached_until_their_owner_goes),
        cmocka_unit_test(shared_memory_keeps_its_bytes_and_appears_elsewhere),
    };
    return cmocka_run_group_tests(tests, start, NULL);
}
