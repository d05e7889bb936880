/* An entry is the file <cache>/code-<shard>/<name>: a checksum, then the bytes. */
#include "base/disk_cache.h"

#include "base/bits.h"
#include "base/cache_folder.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>
#include <xxhash.h>

enum { NAME_DIGITS = 32 };

typedef struct {
    char text[NAME_DIGITS + 1];
    XXH128_hash_t hash;
} Name;

static Name name_of(XXH128_hash_t hash) {
    Name name = {.hash = hash};
    snprintf(name.text, sizeof name.text, "%016" PRIx64 "%016" PRIx64, hash.high64, hash.low64);
    return name;
}

static Name name_for(const uint64_t key[2]) { return name_of(XXH3_128bits(key, 2 * sizeof *key)); }

/* Seeded by the name, so that an entry is no good under another. */
static uint64_t checksum(const Name *name, const void *bytes, size_t size) {
    return XXH3_64bits_withSeed(bytes, size, name->hash.low64);
}

static int open_shard(const Name *name, bool create) {
    char shard[16];
    snprintf(shard, sizeof shard, "code-%x", (unsigned)(name->hash.high64 % DISK_CACHE_SHARDS));
    return cache_folder_open(shard, create);
}

static void *read_entry(int fd, const Name *name, size_t *size) {
    struct stat status;
    uint64_t expected;
    if (fstat(fd, &status) || status.st_size < (off_t)sizeof expected || status.st_size > INT32_MAX) return NULL;
    *size = (size_t)status.st_size - sizeof expected;
    void *bytes = malloc(MAX(*size, 1));
    struct iovec parts[] = {{&expected, sizeof expected}, {bytes, *size}};
    if (!bytes || readv(fd, parts, COUNT_OF(parts)) != status.st_size || checksum(name, bytes, *size) != expected) {
        free(bytes);
        return NULL;
    }
    cache_entry_touch(fd);
    return bytes;
}

void *disk_cache_read(const uint64_t key[2], size_t *size) {
    Name name = name_for(key);
    int shard = open_shard(&name, false);
    if (shard < 0) return NULL;
    int fd = openat(shard, name.text, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    close(shard);
    if (fd < 0) return NULL;
    void *bytes = read_entry(fd, &name, size);
    close(fd);
    return bytes;
}

/* The draft has a random entry name, so that one left by a killed process ages out like any other. */
static void write_entry(int shard, const Name *name, const void *bytes, size_t size) {
    XXH128_hash_t random;
    if (getrandom(&random, sizeof random, 0) != sizeof random) return;
    Name draft = name_of(random);
    int fd = openat(shard, draft.text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (fd < 0) return;
    uint64_t sum = checksum(name, bytes, size);
    struct iovec parts[] = {{&sum, sizeof sum}, {(void *)bytes, size}};
    bool whole = writev(fd, parts, COUNT_OF(parts)) == (ssize_t)(sizeof sum + size);
    if (close(fd) || !whole || renameat(shard, draft.text, shard, name->text)) unlinkat(shard, draft.text, 0);
}

void disk_cache_write(const uint64_t key[2], const void *bytes, size_t size) {
    Name name = name_for(key);
    struct rlimit largest_file = {0}; /* writing past it raises a signal */
    getrlimit(RLIMIT_FSIZE, &largest_file);
    int shard =
        sizeof(uint64_t) + size < MIN(DISK_CACHE_SHARD_BYTES, largest_file.rlim_cur) ? open_shard(&name, true) : -1;
    if (shard < 0) return;
    CacheBounds bounds = {.names = HEX_DIGITS_32, .bytes = DISK_CACHE_SHARD_BYTES, .entries = DISK_CACHE_SHARD_ENTRIES};
    cache_folder_prune(shard, bounds, sizeof(uint64_t) + size);
    write_entry(shard, &name, bytes, size);
    close(shard);
}
