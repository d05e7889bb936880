/* Moves one copy through a ring, so that several threads' memcpy overlaps with the DMA. */
#pragma once

#include "device/copy.h"
#include "device/ring.h"

/* `host` is the copy's pageable end. The DMA goes in the copy's own stream, from the calling thread, and is over on
 * return. After false, any part of the target may have been written, and only with the right bytes. */
bool relay_copy(const Copy *copy, const CopyEnd *host, bool to_host, Ring *ring);
