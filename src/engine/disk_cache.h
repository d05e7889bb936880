/* Compiled code kept between runs. Disposable: every failure reads as a miss. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* The entry's bytes, to be freed with free(), or NULL. A key never matches an entry of another build of lockstep. */
void *disk_cache_read(const uint64_t key[2], size_t *size);
void disk_cache_write(const uint64_t key[2], const void *bytes, size_t size);
