/* An entry is the folder <cache>/programs/<hash of the facts>. It holds the executable, and the record of its inputs
 * under a checksum of both. It is reached through a descriptor, so that nobody can swap it once it is found private. */
#include "cli/program_cache.h"

#include "base/bits.h"
#include "base/cache_folder.h"
#include "base/file.h"
#include "cli/inputs.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

enum { SECONDS_KEPT_UNUSED = 30 * 24 * 3600 };

static const char *in_entry(CachedProgram entry, const char *name) { return text_format("%s/%s", entry.folder, name); }

CachedProgram program_cache_open(const Words *facts) {
    XXH128_hash_t key = {0};
    vec_each(fact, facts) key = XXH3_128bits_withSeed(*fact, strlen(*fact) + 1, XXH3_64bits(&key, sizeof key));
    int fd = cache_folder_open(text_format("programs/%016" PRIx64 "%016" PRIx64, key.high64, key.low64), true);
    if (fd < 0) return (CachedProgram){0};
    flock(fd, LOCK_EX);
    cache_entry_touch(fd);
    return (CachedProgram){text_format("/proc/self/fd/%d", fd)};
}

static const char *checksum(const char *program, size_t size, const char *record) {
    return text_format("%016" PRIx64 "\n", XXH3_64bits_withSeed(program, size, XXH3_64bits(record, strlen(record))));
}

const char *program_cache_find(CachedProgram entry) {
    const char *path = in_entry(entry, "program"), *text = entry.folder ? read_file(in_entry(entry, "inputs")) : NULL;
    const char *end_of_sum = text ? strchr(text, '\n') : NULL;
    size_t size;
    char *program = end_of_sum ? file_read(path, PROGRAM_CACHE_BYTES, &size) : NULL;
    bool is_whole = program && starts_with(text, checksum(program, size, end_of_sum + 1));
    free(program);
    return is_whole && inputs_are_unchanged(end_of_sum + 1) && access(path, X_OK) == 0 ? path : NULL;
}

static void make_room(uint64_t bytes) {
    /* The new entry's folder is there already, and locked. */
    CacheBounds bounds = {HEX_DIGITS_32, PROGRAM_CACHE_BYTES, PROGRAM_CACHE_ENTRIES + 1, SECONDS_KEPT_UNUSED};
    int programs = cache_folder_open("programs", false);
    if (programs < 0) return;
    cache_folder_prune(programs, bounds, bytes);
    close(programs);
}

static bool replace(CachedProgram entry, const char *name, const char *bytes, size_t size, mode_t mode) {
    const char *draft = in_entry(entry, "draft");
    remove(draft);
    int fd = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    bool whole = fd >= 0 && write(fd, bytes, size) == (ssize_t)size;
    if (fd >= 0 && !close(fd) && whole && !rename(draft, in_entry(entry, name))) return true;
    remove(draft);
    return false;
}

const char *program_cache_store(CachedProgram entry, const char *built, const Words *inputs,
                                struct timespec build_start) {
    size_t size;
    char *program = entry.folder ? file_read(built, PROGRAM_CACHE_BYTES / 2, &size) : NULL;
    if (!program) return NULL;
    make_room(size);
    const char *record = inputs->count ? inputs_record(inputs, build_start) : NULL;
    bool stored = replace(entry, "program", program, size, S_IRWXU);
    if (stored && record) {
        const char *text = text_format("%s%s", checksum(program, size, record), record);
        replace(entry, "inputs", text, strlen(text), S_IRUSR | S_IWUSR);
    }
    free(program);
    const char *path = in_entry(entry, "program");
    return stored && access(path, X_OK) == 0 ? path : NULL;
}
