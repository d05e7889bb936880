#include "exercise.h"

#include "ir/kernel.h"
#include "ptx/ptx.h"

#include <elf.h>
#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { H100 = 90, MOST_KERNELS = 4, MOST_VARIABLE_BYTES = 1 << 20, PASSES_ONE_IN = 4 };

bool is_binary_image(const uint8_t *data, size_t size) {
    return size >= 4 && (!memcmp(data, "\x50\xed\x55\xba", 4) || !memcmp(data, ELFMAG, 4));
}

static void check_refusal(const Error *error) {
    if (error->status != STATUS_INTERNAL && *error->message) return;
    warnx("%s", error->message);
    abort();
}

static void initialise_variables(const PtxModule *module) {
    uint32_t count;
    const PtxVariable *variables = ptx_variables(module, &count);
    uint64_t *addresses = calloc(count + 1, sizeof *addresses);
    for (uint32_t i = 0; i < count; i++) {
        void *bytes = variables[i].bytes <= MOST_VARIABLE_BYTES ? calloc(1, MAX(variables[i].bytes, 1)) : NULL;
        if (bytes) ptx_initialise(module, i, addresses, bytes);
        free(bytes);
    }
    free(addresses);
}

static void lower(const PtxModule *module, const PtxKernel *kernel, Arena *arena, bool with_passes) {
    IrProgram *program = ptx_lower(module, kernel, arena);
    vec_each(function, &program->functions) {
        ir_validate(*function, "lowering");
        ir_each_block(block, *function)
            if (block->last && block->last->site) ptx_site(module, block->last->site);
    }
    const IrVariant variant = {.block = {64, 1, 1}, .vector_bytes = 32, .stack_bytes = 1024, .facts = IR_SMALL_OBJECTS};
    if (with_passes) ir_prepare_kernel(program, &variant, &(IrDebug){.validate = true});
}

static void try_lowering(const PtxModule *module, const PtxKernel *kernel, Arena *arena, bool with_passes) {
    Error error = {0};
    Boundary boundary = {.error = &error};
    arena->boundary = &boundary;
    if (setjmp(boundary.jump))
        check_refusal(&error);
    else
        lower(module, kernel, arena, with_passes);
    arena->boundary = NULL;
}

void exercise_image(const uint8_t *data, size_t size) {
    PtxModule *module;
    Error error = {0};
    if (ptx_load(&(PtxImage){data, size}, 1, H100, &module, &error)) {
        check_refusal(&error);
        return;
    }
    initialise_variables(module);
    uint32_t count;
    const PtxKernel *kernels = ptx_kernels(module, &count);
    for (uint32_t i = 0; i < MIN(count, MOST_KERNELS); i++) {
        Arena arena = {0};
        try_lowering(module, &kernels[i], &arena, size % PASSES_ONE_IN == 0); /* they take most of the time */
        arena_free(&arena);
    }
    ptx_unload(module);
}

const char *as_file(const uint8_t *data, size_t size) {
    static int fd = -1;
    static char path[32];
    if (fd < 0) snprintf(path, sizeof path, "/proc/self/fd/%d", fd = memfd_create("input", 0));
    if (ftruncate(fd, 0) || pwrite(fd, data, size, 0) != (ssize_t)size) err(1, "%s", path);
    return path;
}
