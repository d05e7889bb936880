#include "opencl/tools.h"

#include "base/bits.h"
#include "base/file.h"
#include "base/process.h"
#include "base/toolkit.h"

#include <stdio.h>
#include <unistd.h>
#include <xxhash.h>

bool find_clang(char path[PATH_MAX]) {
    char name[16];
    snprintf(name, sizeof name, "clang-%d", LOCKSTEP_LLVM_VERSION);
    if (process_find(name, path)) return true;
    snprintf(path, PATH_MAX, "%s/%s", LOCKSTEP_LLVM_FOLDER, name);
    return !access(path, X_OK);
}

bool find_libclc(char path[PATH_MAX]) {
    static const char *const folders[] = {LOCKSTEP_LIBCLC_FOLDER, "/usr/lib/clc", "/usr/lib64/clc", "/usr/share/clc"};
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        snprintf(path, PATH_MAX, "%s/nvptx64--nvidiacl.bc", folders[i]);
        if (!access(path, F_OK)) return true;
    }
    return false;
}

bool find_libdevice(char path[PATH_MAX]) {
    return toolkit_file("{nvvm,lib/nvidia-cuda-toolkit}/libdevice/libdevice.10.bc", path);
}

uint64_t tools_release(void) {
    char path[PATH_MAX];
    if (!find_clang(path)) return 0;
    uint64_t releases[3] = {file_release(path)};
    if (find_libclc(path)) releases[1] = file_release(path);
    if (find_libdevice(path)) releases[2] = file_release(path);
    return XXH3_64bits(releases, sizeof releases) | 1;
}
