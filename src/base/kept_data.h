/* The data that a measured process copied back, for `lockstep compare`. NAME.data lies beside the record's NAME.steps,
 * and is a row of these, each followed by its bytes. A copy's step has the same digest. */
#pragma once

#include <stdint.h>

#define KEPT_DATA_EXTENSION ".data"

/* For each process. Later copies have only their digest. */
#define MOST_KEPT_BYTES ((uint64_t)2 << 30)

typedef struct {
    uint64_t digest, bytes;
} KeptData;
