#include "engine/unit_map.h"

#include "base/bits.h"

#include <stdlib.h>

static bool test(const uint64_t *bits, size_t index) { return bits[index / 64] >> index % 64 & 1; }

static void fill(uint64_t *bits, size_t first, size_t count, bool value) {
    for (size_t span; count; first += span, count -= span) {
        span = MIN(count, 64 - first % 64);
        uint64_t mask = low_bits((unsigned)span) << first % 64;
        bits[first / 64] = value ? bits[first / 64] | mask : bits[first / 64] & ~mask;
    }
}

/* The first bit in [from, end) that equals `value`, or `end`. */
static size_t find(const uint64_t *bits, size_t from, size_t end, bool value) {
    for (; from < end; from = (from | 63) + 1) {
        uint64_t word = (value ? bits[from / 64] : ~bits[from / 64]) >> from % 64;
        if (word) return MIN(end, from + trailing_zeros(word));
    }
    return end;
}

bool unit_map_create(UnitMap *map, size_t units) {
    size_t words = units / 64 + 1;
    uint64_t *bits = calloc(2 * words, sizeof *bits);
    if (bits) *map = (UnitMap){.taken = bits, .starts = bits + words, .units = units, .too_many = units + 1};
    return bits != NULL;
}

void unit_map_destroy(UnitMap *map) {
    free(map->taken);
    *map = (UnitMap){0};
}

static size_t search(const UnitMap *map, size_t from, size_t count, size_t alignment) {
    for (;;) {
        from = round_up(find(map->taken, from, map->units, false), alignment);
        if (from + count > map->units) return NO_UNIT;
        size_t obstacle = find(map->taken, from, from + count, true);
        if (obstacle == from + count) return from;
        from = obstacle;
    }
}

static void mark(UnitMap *map, size_t first, size_t count, bool taken) {
    fill(map->taken, first, count, taken);
    fill(map->starts, first, 1, taken);
}

size_t unit_map_take(UnitMap *map, size_t count, size_t alignment) {
    if (!count || count >= map->too_many) return NO_UNIT;
    size_t first = search(map, map->next, count, alignment);
    if (first == NO_UNIT) first = search(map, 0, count, alignment);
    if (first != NO_UNIT) {
        mark(map, first, count, true);
        map->next = first + count;
    } else if (alignment == 1) {
        map->too_many = count;
    }
    return first;
}

bool unit_map_take_at(UnitMap *map, size_t first, size_t count) {
    if (!count || first >= map->units || count > map->units - first) return false;
    if (find(map->taken, first, first + count, true) != first + count) return false;
    mark(map, first, count, true);
    return true;
}

size_t unit_map_give_back(UnitMap *map, size_t first) {
    if (first >= map->units || !test(map->starts, first)) return 0;
    size_t end = first + 1;
    for (;; end = (end | 63) + 1) {
        uint64_t boundaries = (map->starts[end / 64] | ~map->taken[end / 64]) >> end % 64;
        if (!boundaries) continue;
        end += trailing_zeros(boundaries);
        break;
    }
    mark(map, first, end - first, false);
    map->next = MIN(map->next, first);
    map->too_many = map->units + 1;
    return end - first;
}

size_t unit_map_run_start(const UnitMap *map, size_t unit) {
    if (unit >= map->units || !test(map->taken, unit)) return NO_UNIT;
    size_t index = unit / 64;
    uint64_t word = map->starts[index] & low_bits(unit % 64 + 1);
    while (!word) word = map->starts[--index];
    return index * 64 + bit_length(word) - 1;
}
