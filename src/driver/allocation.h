/* The driver's view of memory: who made an allocation, and whether a call may touch a range. */
#pragma once

#include "driver/context.h"
#include "engine/memory.h"

/* MemoryTag.use. The tag's owner is the context that the memory goes with, if there is one. */
typedef enum {
    USE_INTERNAL, /* a module's variable, the kernels' heap, an array's texels */
    USE_PLAIN,    /* flags: those it was allocated or registered with */
    USE_POOL,
    USE_GRAPH,     /* detail: a GraphResource */
    USE_CONDITION, /* of a conditional node */
    USE_MAPPING,   /* flags: the widest CUmemAccess_flags of any device */
    USE_IMPORTED,  /* from another process */
} AllocationUse;

typedef struct {
    char *host;
    bool pageable; /* the program's own memory, of which we know nothing */
    MemoryKind kind;
    int device;
} Span;

enum { SPAN_WRITTEN = 1, SPAN_MAY_BE_PAGEABLE = 2 };

/* Fails unless the range lies in one allocation, or in adjoining mappings. `bytes` is not 0. */
CUresult span_find(const Context *user, uint64_t address, size_t bytes, unsigned flags, Span *span);

static inline bool span_is_on_host(Span span) {
    return span.pageable || span.kind == MEMORY_PINNED || span.kind == MEMORY_REGISTERED;
}

/* New memory, for which pools give back what they do not use. 0 if there is no room even so. */
uint64_t allocation_take(MemoryKind kind, size_t bytes, MemoryTag tag);

/* The allocation that starts at `address`. */
bool allocation_at(uint64_t address, Allocation *allocation);

/* Forgets the advice that was given for managed memory. */
void advice_forget(const Allocation *allocation);
