#include "engine/build_id.h"

#include "base/bits.h"
#include "base/own_object.h"

#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>
#include <xxhash.h>

static char codegen_path[PATH_MAX];
static uint64_t whole_id;

static void find_codegen(void) {
    snprintf(codegen_path, sizeof codegen_path, "%s/../liblockstep-codegen.so", own_object_folder());
}

const char *build_codegen_path(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_codegen);
    return codegen_path;
}

static void add_codegen_id(void) {
    whole_id = own_object_id();
    int fd = open(build_codegen_path(), O_RDONLY | O_CLOEXEC);
    if (fd < 0) return;
    ElfW(Ehdr) header;
    ElfW(Phdr) segments[32];
    ssize_t bytes =
        read(fd, &header, sizeof header) == sizeof header
            ? pread(fd, segments, MIN(header.e_phnum, COUNT_OF(segments)) * sizeof *segments, (off_t)header.e_phoff)
            : 0;
    for (ssize_t i = 0; i < bytes / (ssize_t)sizeof *segments; i++) {
        if (segments[i].p_type != PT_NOTE) continue;
        char notes[1024];
        ssize_t size = pread(fd, notes, MIN(segments[i].p_filesz, sizeof notes), (off_t)segments[i].p_offset);
        if (size > 0) whole_id = XXH3_64bits_withSeed(notes, (size_t)size, whole_id);
    }
    close(fd);
}

uint64_t build_id(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, add_codegen_id);
    return whole_id;
}
