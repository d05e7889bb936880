#include "hook/native.h"

#include "base/nvidia_runtime.h"
#include "base/text.h"

#include <dlfcn.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <unistd.h>

/* cuBLAS, NVRTC and the rest all hold the runtime, and work beside ours. */
static bool is_vendor_library(const char *file) {
    static const char *const prefixes[] = {"libcu", "libnv", "libnpp", "libnccl", NULL};
    for (const char *const *prefix = prefixes; *prefix; prefix++)
        if (starts_with(file, *prefix)) return !strstr(file, "libcudart");
    return false;
}

static bool holds_runtime(const struct link_map *object) {
    if (!*object->l_name)
        return holds_nvidia_runtime(object->l_addr, (const void *)getauxval(AT_PHDR), getauxval(AT_PHNUM));
    Dl_info loaded;
    if (is_vendor_library(basename(object->l_name)) || !dladdr(object->l_ld, &loaded)) return false;
    const ElfW(Ehdr) *header = loaded.dli_fbase;
    return holds_nvidia_runtime(object->l_addr, (const void *)((const char *)header + header->e_phoff),
                                header->e_phnum);
}

void notice_native_runtime(const struct link_map *object) {
    static bool has_told;
    if (has_told) return;
    /* A library's constructor may ask before the program does, and the program then has no need to. */
    if (*object->l_name && !holds_runtime(object))
        while (object->l_prev) object = object->l_prev;
    if (!holds_runtime(object)) return;
    has_told = true;
    dprintf(
        STDERR_FILENO,
        "lockstep: %s contains NVIDIA's own CUDA runtime, so it runs natively, without lockstep's faster copies and "
        "measurements; for those, link it with `lockstep cc`\n",
        *object->l_name ? object->l_name : (const char *)getauxval(AT_EXECFN));
}
