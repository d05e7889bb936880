#include "model/registers.h"

#include "base/disk_cache.h"
#include "base/file.h"
#include "base/process.h"
#include "base/toolkit.h"

#include <cuda.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>

static uint32_t ask_ptxas(char *ptxas, const char *text, const char *kernel, char *architecture) {
    char *command[] = {ptxas,        "-v",
                       "-arch",      architecture,
                       "-e",         (char *)kernel,
                       "-o",         "/dev/null",
                       "/dev/stdin", strstr(text, ".extern .func") ? "-c" : NULL,
                       NULL};
    int input = process_memory_file(), output = process_memory_file();
    size_t length = strlen(text);
    char log[1 << 14] = "";
    if (input >= 0 && output >= 0 && write(input, text, length) == (ssize_t)length &&
        !process_run(command, (int[]){input, output, output}) && pread(output, log, sizeof log - 1, 0) < 0)
        log[0] = 0;
    close(input);
    close(output);
    const char *used = strstr(log, ": Used ");
    return used ? (uint32_t)strtoul(used + strlen(": Used "), NULL, 10) : 0;
}

uint32_t registers_on(const GpuModel *gpu, const PtxModule *module, const PtxKernel *kernel) {
    if (kernel->registers && !kernel->registers_are_foreign) return kernel->registers;
    char ptxas[PATH_MAX];
    if (!toolkit_program("ptxas", ptxas)) return kernel->registers;
    const char *text = ptx_kernel_text(module, kernel);
    char architecture[32], special[48];
    snprintf(architecture, sizeof architecture, "sm_%d%d", GPU_ATTRIBUTE(gpu, COMPUTE_CAPABILITY_MAJOR),
             GPU_ATTRIBUTE(gpu, COMPUTE_CAPABILITY_MINOR));
    snprintf(special, sizeof special, ".target %sa", architecture);
    char *target = strstr(text, special) ? special + strlen(".target ") : architecture;

    uint64_t key[2];
    ptx_fingerprint(module, key);
    key[0] = XXH3_64bits_withSeed(kernel->name, strlen(kernel->name), key[0]);
    key[1] = XXH3_64bits_withSeed(target, strlen(target), key[1] ^ file_release(ptxas));
    size_t size;
    uint32_t *cached = disk_cache_read(key, &size), count = cached && size == sizeof count ? *cached : 0;
    free(cached);
    if (!count && (count = ask_ptxas(ptxas, text, kernel->name, target))) disk_cache_write(key, &count, sizeof count);
    return count ? count : kernel->registers;
}
