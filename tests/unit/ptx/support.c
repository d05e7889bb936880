#include "ptx/support.h"

#include <limits.h>
#include <xxhash.h>

enum { H100 = 90 };

void keep_as_seed(const void *bytes, size_t size) {
    const char *folder = getenv("FUZZ_SEEDS");
    if (!folder || !bytes) return;
    if (!size && *(const char *)bytes != '.') return; /* only text has an end that can be found */
    if (!size) size = strlen(bytes);
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%lx", folder, (unsigned long)XXH3_64bits(bytes, size));
    FILE *file = fopen(path, "w");
    assert_true(file && fwrite(bytes, size, 1, file) && !fclose(file));
}

static PtxModule *load(const PtxImage *images, size_t count) {
    PtxModule *module;
    Error error;
    keep_as_seed(images->bytes, images->size);
    if (ptx_load(images, count, H100, &module, &error)) fail_msg("%s", error.message);
    return module;
}

static void assert_refused(const PtxImage *images, size_t count, Status status, const char *words) {
    PtxModule *module;
    Error error;
    if (status != STATUS_INVALID_IMAGE) keep_as_seed(images->bytes, images->size);
    if (!ptx_load(images, count, H100, &module, &error)) fail_msg("loaded, though it should say `%s`", words);
    assert_null(module);
    assert_contains(error.message, words);
    assert_int_equal(error.status, status);
}

PtxModule *load_image(const void *bytes, size_t size) { return load(&(PtxImage){bytes, size}, 1); }

PtxModule *load_texts(const char *first, const char *second) {
    return load((PtxImage[]){{first, 0}, {second, 0}}, second ? 2 : 1);
}

void assert_image_refused(const void *bytes, size_t size, Status status, const char *words) {
    assert_refused(&(PtxImage){bytes, size}, 1, status, words);
}

void assert_texts_refused(const char *first, const char *second, Status status, const char *words) {
    assert_refused((PtxImage[]){{first, 0}, {second, 0}}, second ? 2 : 1, status, words);
}

const PtxKernel *find_kernel(const PtxModule *module, const char *name) {
    uint32_t count;
    const PtxKernel *kernels = ptx_kernels(module, &count);
    for (uint32_t i = 0; i < count; i++)
        if (!strcmp(kernels[i].name, name)) return &kernels[i];
    return NULL;
}

void lower(const PtxModule *module, const char *kernel, Lowered *lowered) {
    static Boundary boundary;
    *lowered = (Lowered){.arena.boundary = &boundary};
    boundary.error = &lowered->error;
    if (setjmp(boundary.jump)) {
        if (lowered->error.status == STATUS_INTERNAL) fail_msg("%s", lowered->error.message);
        return;
    }
    IrProgram *program = ptx_lower(module, find_kernel(module, kernel), &lowered->arena);
    vec_each(function, &program->functions) ir_validate(*function, "lowering");
    lowered->program = program;
}

static const IrFunction *kernel_of(const Lowered *lowered) {
    if (!lowered->program) fail_msg("%s", lowered->error.message);
    return lowered->program->functions.items[0]; // NOLINT(clang-analyzer-core.NullDereference)
}

const IrInst *find_op(const Lowered *lowered, IrOp op) {
    ir_each_block(block, kernel_of(lowered))
        ir_each_inst(inst, block)
            if (inst->op == op) return inst;
    return NULL;
}

uint32_t count_ops(const Lowered *lowered, IrOp op) {
    uint32_t count = 0;
    ir_each_block(block, kernel_of(lowered))
        ir_each_inst(inst, block) count += inst->op == op;
    return count;
}

char *repeated(const char *prefix, const char *part, size_t count, const char *suffix) {
    char *text = malloc(strlen(prefix) + count * strlen(part) + strlen(suffix) + 1);
    char *end = stpcpy(text, prefix);
    while (count--) end = stpcpy(end, part);
    stpcpy(end, suffix);
    return text;
}
