/* Comparing and replacing a run of records, eight at a time. There are no comparisons here, only sign bits, since
 * compilers turn a comparison of generic vectors into scalar code in a function that is cloned for several targets. */
#pragma once

#include "check/grid.h"

#define INLINE static inline __attribute__((always_inline))

enum { WORDS = 8 };
typedef uint64_t Words __attribute__((vector_size(WORDS * sizeof(uint64_t)), aligned(1), may_alias));
#define WORD_INDICES ((Words){0, 1, 2, 3, 4, 5, 6, 7})

INLINE uint64_t any_word(const Words *words) {
    typedef uint64_t Half __attribute__((vector_size(sizeof(Words) / 2)));
    Half half =
        __builtin_shufflevector(*words, *words, 0, 1, 2, 3) | __builtin_shufflevector(*words, *words, 4, 5, 6, 7);
    half |= __builtin_shufflevector(half, half, 2, 3, 0, 1);
    return half[0] | half[1];
}

/* A run's own view of records. Each of its lanes has 1 << spread of the cells. See Access for the rest. */
typedef struct {
    Record mine, first, block_limit, warp_limit, thread_mask, block_mask;
    unsigned spread;
} Viewpoint;

/* These work on a record or on Words. The first gives all ones where the top bit is set. */
#define WHERE_NEGATIVE(x) (-((x) >> 63))
#define WHERE_SET(x) WHERE_NEGATIVE((x) | -(x))
#define OWN_RECORD(view, cell) ((view)->mine + ((cell) >> (view)->spread << RECORD_THREAD_SHIFT))

/* 0 if the record is plainly ordered before mine; otherwise larger, the further apart the threads are. */
#define DISTANCE(view, record, mine)                                                                                   \
    ({                                                                                                                 \
        __typeof__((record) ^ (mine)) apart = ((record) ^ (mine)) & (view)->thread_mask,                               \
                                      older = (view)->first - 1 - (record);                                            \
        apart &WHERE_SET(record) &                                                                                     \
            WHERE_NEGATIVE(-((apart & (view)->block_mask) >> 1) | (older + (view)->warp_limit) |                       \
                           (-(apart >> (RECORD_THREAD_SHIFT + WARP_BITS)) & (older + (view)->block_limit)));           \
    })

#define FURTHER(view, x, y, mine)                                                                                      \
    ((x) ^ (((x) ^ (y)) & WHERE_NEGATIVE((DISTANCE(view, x, mine) >> 1) - (DISTANCE(view, y, mine) >> 1))))

INLINE Record own_record(const Viewpoint *view, uint64_t cell) { return OWN_RECORD(view, cell); }

/* Not 0 if any is not plainly ordered. */
INLINE Record records_distance(const Viewpoint *view, const Record *records, uint64_t count) {
    Words wide = {0};
    Record any = 0;
    for (uint64_t i = 0; i + WORDS <= count; i += WORDS) {
        Words theirs = *(const Words *)&records[i], mine = OWN_RECORD(view, WORD_INDICES + i);
        wide |= DISTANCE(view, theirs, mine);
    }
    for (uint64_t i = count / WORDS * WORDS; i < count; i++) {
        Record theirs = records[i];
        if (theirs && theirs - view->first >= view->block_limit) any |= DISTANCE(view, theirs, own_record(view, i));
    }
    return count < WORDS ? any : any | any_word(&wide);
}

INLINE void records_keep_further(const Viewpoint *view, Record *kept, const Record *others, uint64_t count) {
    for (uint64_t i = 0; i + WORDS <= count; i += WORDS) {
        Words x = *(Words *)&kept[i], y = *(const Words *)&others[i], mine = OWN_RECORD(view, WORD_INDICES + i);
        *(Words *)&kept[i] = FURTHER(view, x, y, mine);
    }
    for (uint64_t i = count / WORDS * WORDS; i < count; i++) {
        Record x = kept[i], y = others[i];
        if (y && y - view->first >= view->block_limit) kept[i] = FURTHER(view, x, y, own_record(view, i));
    }
}

INLINE void records_set(const Viewpoint *view, Record *records, uint64_t count) {
    for (uint64_t i = 0; i + WORDS <= count; i += WORDS) *(Words *)&records[i] = OWN_RECORD(view, WORD_INDICES + i);
    for (uint64_t i = count / WORDS * WORDS; i < count; i++) records[i] = own_record(view, i);
}
