/* Compiled code kept between runs. Disposable: every failure reads as a miss. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* The entry's bytes, to be freed with free(), or NULL. A key must cover the compiler that made them. */
void *disk_cache_read(const uint64_t key[2], size_t *size);
void disk_cache_write(const uint64_t key[2], const void *bytes, size_t size);

/* The cache is split into shards by key, and a write drops the least recently used entries of its own. */
enum { DISK_CACHE_SHARDS = 16, DISK_CACHE_SHARD_BYTES = 32 << 20, DISK_CACHE_SHARD_ENTRIES = 1024 };
