/* Where compiled code is kept between runs. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <time.h>

/* The path of the folder `name` within the cache. False if the settings give the cache no place. */
bool cache_folder_path(const char *name, char path[PATH_MAX]);

/* A descriptor of that folder, or -1. It holds code that we will run, so it is opened only if it belongs to this user
 * and nobody else can write to it. */
int cache_folder_open(const char *name, bool create);

/* An entry of a folder is a file, or a folder of files. */
typedef struct {
    const char *names; /* a pattern for fnmatch; anything else there is not ours, and stays */
    uint64_t bytes;
    uint32_t entries;
    time_t seconds_unused; /* 0 for no limit */
} CacheBounds;

#define HEX_DIGITS_8 "[0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f]"
#define HEX_DIGITS_16 HEX_DIGITS_8 HEX_DIGITS_8
#define HEX_DIGITS_32 HEX_DIGITS_16 HEX_DIGITS_16

/* Notes that an open entry has been used. */
void cache_entry_touch(int entry);

/* Makes room for one more entry by removing the least recently used, but no folder that is under flock. */
void cache_folder_prune(int folder, CacheBounds bounds, uint64_t wanted_bytes);
