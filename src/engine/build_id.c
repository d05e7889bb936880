#include "engine/build_id.h"

#include "base/bits.h"

#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <xxhash.h>

static char codegen_path[PATH_MAX];
static uint64_t engine_id, whole_id;

static bool holds_engine(const struct dl_phdr_info *object) {
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        uintptr_t offset = (uintptr_t)&engine_id - object->dlpi_addr - segment->p_vaddr;
        if (segment->p_type == PT_LOAD && offset < segment->p_memsz) return true;
    }
    return false;
}

/* The build id is one of an object's notes. Hashing them all saves parsing them. */
static int visit_object(struct dl_phdr_info *object, size_t size, void *data) {
    (void)size, (void)data;
    if (!holds_engine(object)) return 0;
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type == PT_NOTE)
            engine_id =
                XXH3_64bits_withSeed((void *)(object->dlpi_addr + segment->p_vaddr), segment->p_filesz, engine_id);
    }
    char *file = realpath(*object->dlpi_name ? object->dlpi_name : "/proc/self/exe", NULL);
    if (file) snprintf(codegen_path, sizeof codegen_path, "%s/liblockstep-codegen.so", dirname(dirname(file)));
    free(file);
    return 1;
}

/* At load time, because the loader's name for us may be relative to a folder that the program later leaves. */
__attribute__((constructor)) static void find_engine(void) { dl_iterate_phdr(visit_object, NULL); }

const char *build_codegen_path(void) { return codegen_path; }

static void add_codegen_id(void) {
    whole_id = engine_id;
    int fd = open(codegen_path, O_RDONLY | O_CLOEXEC);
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
