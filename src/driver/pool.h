/* Stream-ordered allocation. */
#pragma once

#include "driver/queue.h"
#include "engine/memory.h"

CUresult pool_free(Stream *stream, const Allocation *allocation);

/* NULL unless the allocation came from a pool. */
CUmemoryPool pool_of(const Allocation *allocation);

/* Gives back what each pool holds idle beyond its release threshold. Cheap when there is none. */
void pool_trim_all(void);

/* For when memory has run out: gives back all that was freed, waiting for it if need be. False if there was none. */
bool pool_release_idle(void);
