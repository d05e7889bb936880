/* Memory that kernels may touch, laid out as codegen/window.h says. Safe from any thread. */
#pragma once

#include "base/failure.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Reserves the window; later calls do nothing. */
Status memory_start(Error *error);

/* Where the device half starts: a multiple of 2 * WINDOW_HALF. Async-signal-safe. */
uint64_t memory_window(void);

typedef enum { MEMORY_DEVICE, MEMORY_PINNED, MEMORY_MANAGED, MEMORY_REGISTERED } MemoryKind;

/* Zeroed memory, or 0 when the machine cannot back it. */
uint64_t memory_allocate(MemoryKind kind, size_t bytes);
bool memory_free(uint64_t address);

/* The host address behind `address` if it is in the window (it may still fault) or in registered memory; else NULL. */
void *memory_translate(uint64_t address);

/* Whether registered memory or an allocation of 4 GiB or more exists: kernels must then test each address. Cheap. */
bool memory_needs_exact_addresses(void);
