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

enum { MEMORY_ALIGNMENT = 512, MEMORY_GRANULE = 2 << 20 };

/* What the driver notes about an allocation. All zero for the engine's own. */
typedef struct {
    void *owner, *detail;
    int device;
    uint16_t use, flags;
} MemoryTag;

typedef struct {
    uint64_t address, bytes;
    uint64_t id; /* never used again */
    MemoryKind kind;
    MemoryTag tag;
} Allocation;

/* Zeroed memory, or 0 when the machine cannot back it. */
uint64_t memory_allocate(MemoryKind kind, size_t bytes);
uint64_t memory_allocate_tagged(MemoryKind kind, size_t bytes, MemoryTag tag);
bool memory_free(uint64_t address);

/* Frees and unregisters everything with that owner. */
void memory_free_owned(const void *owner);

/* The allocation, mapping or registered range that holds `address`. */
bool memory_find(uint64_t address, Allocation *found);
void memory_retag(uint64_t address, MemoryTag tag);

/* The host address behind `address` if it is in the window (it may still fault) or in registered memory; else NULL. */
void *memory_translate(uint64_t address);

/* Whether there is registered memory, a mapping with no slack or an allocation of 4 GiB or more: kernels must then
 * test each address. Cheap. */
bool memory_needs_exact_addresses(void);

/* Whether a kernel that is given this value, as a pointer or not, can do without those tests. */
bool memory_is_plain(uint64_t address);

/* Device memory may not exceed the capacity, which starts as most of what the machine can back. */
uint64_t memory_capacity(void);
void memory_set_capacity(uint64_t bytes);
uint64_t memory_device_bytes(void);

/* Counts device memory that lives in a file against the capacity. */
bool memory_charge(uint64_t bytes);
void memory_refund(uint64_t bytes);

/* Lets kernels reach a range of the host's own memory. Fails if it overlaps another. */
bool memory_register(uint64_t address, size_t bytes, MemoryTag tag);
bool memory_unregister(uint64_t address);

/* Device addresses with nothing behind them, in whole granules, at `wanted` if that is free. 0 if there is no room. */
uint64_t memory_reserve(size_t bytes, size_t alignment, uint64_t wanted);
void memory_unreserve(uint64_t address);

/* Puts a file behind reserved granules, inaccessible until memory_protect. `record` is the part that memory_find
 * reports, and memory_free of its address takes the file away again. */
bool memory_map(uint64_t start, size_t bytes, int fd, const Allocation *record);
bool memory_protect(uint64_t start, size_t bytes, int protection);

typedef struct {
    int fd; /* open while the allocation lives */
    uint64_t bytes, offset;
} SharedFile;

/* Moves an allocation, with its neighbours, into a file that other processes can map. No kernel may be running. */
bool memory_share(uint64_t address, SharedFile *file);
bool memory_is_shared(uint64_t address);
