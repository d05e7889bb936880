/* The host's own ranges that kernels may reach. Private to engine/memory.c, whose header has the rest. */
#pragma once

#include "engine/memory.h"

bool registered_exists(void);
bool registered_find(uint64_t address, Allocation *found);
void registered_retag(uint64_t address, MemoryTag tag);
void registered_remove_owned(const void *owner);

/* Whether `address` is on a page that holds registered memory: hardware maps whole pages. */
bool registered_reaches(uint64_t address);

uint64_t memory_new_id(void);
