/* Recognises a loaded object that has NVIDIA's CUDA runtime inside. It is all here because the hook links no library.
 */
#pragma once

#include <link.h>
#include <stdbool.h>
#include <string.h>

/* By the name of the runtime's shared-memory files, which stripping leaves in. */
static inline bool holds_nvidia_runtime(ElfW(Addr) base, const ElfW(Phdr) * segments, size_t count) {
    static const char mark[] = "/cudart.shm.";
    for (const ElfW(Phdr) *segment = segments; segment < segments + count; segment++)
        if (segment->p_type == PT_LOAD && (segment->p_flags & (PF_R | PF_W)) == PF_R &&
            memmem((const void *)(base + segment->p_vaddr), segment->p_filesz, mark, sizeof mark - 1))
            return true;
    return false;
}
