#include "base/own_object.h"

#include <limits.h>
#include <link.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

static char folder[PATH_MAX];
static uint64_t id;

static bool is_own(const struct dl_phdr_info *object) {
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        uintptr_t offset = (uintptr_t)&id - object->dlpi_addr - segment->p_vaddr;
        if (segment->p_type == PT_LOAD && offset < segment->p_memsz) return true;
    }
    return false;
}

/* The build id is one of an object's notes. Hashing them all saves parsing them. */
static int visit_object(struct dl_phdr_info *object, size_t size, void *data) {
    (void)size, (void)data;
    if (!is_own(object)) return 0;
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type == PT_NOTE)
            id = XXH3_64bits_withSeed((void *)(object->dlpi_addr + segment->p_vaddr), segment->p_filesz, id);
    }
    bool is_found = realpath(*object->dlpi_name ? object->dlpi_name : "/proc/self/exe", folder);
    *(is_found ? strrchr(folder, '/') : folder) = '\0';
    return 1;
}

/* At load time, because the loader's name for us may be relative to a folder that the program later leaves. */
__attribute__((constructor)) static void find_own_object(void) { dl_iterate_phdr(visit_object, NULL); }

const char *own_object_folder(void) { return folder; }
uint64_t own_object_id(void) { return id; }
