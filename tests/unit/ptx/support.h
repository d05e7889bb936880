/* Loading and lowering PTX in tests. */
#pragma once

#include "ptx/ptx.h"

#include "unit.h"

#include <stdlib.h>
#include <string.h>

#define HEADER ".version 9.0\n.target sm_90\n.address_size 64\n"

/* A kernel named k, with some registers, whose body starts on line 6. */
#define KERNEL(body)                                                                                                   \
    HEADER ".visible .entry k(.param .u64 out) {\n"                                                                    \
           ".reg .pred %p<4>; .reg .b16 %h<4>; .reg .b32 %r<9>; .reg .f32 %f<9>; .reg .b64 %rd<4>;\n" body "\n}\n"

#define assert_contains(text, part)                                                                                    \
    do {                                                                                                               \
        if (!strstr(text, part)) fail_msg("`%s` is not in: %s", part, text);                                           \
    } while (0)

/* Saves an image for the fuzzers of tests/parsers, if FUZZ_SEEDS names a folder. The functions below call it. */
void keep_as_seed(const void *bytes, size_t size);

/* Each of these fails the test unless loading succeeds. */
PtxModule *load_image(const void *bytes, size_t size);
PtxModule *load_texts(const char *first, const char *second); /* `second` may be NULL */

/* Loading must fail with `status` and a message that contains `words`. */
void assert_image_refused(const void *bytes, size_t size, Status status, const char *words);
void assert_texts_refused(const char *first, const char *second, Status status, const char *words);

const PtxKernel *find_kernel(const PtxModule *module, const char *name);

typedef struct {
    Arena arena;
    Error error;
    IrProgram *program; /* NULL if lowering failed */
} Lowered;

/* Lowers and validates. Free the arena afterwards. */
void lower(const PtxModule *module, const char *kernel, Lowered *lowered);

/* The first instruction of the kernel with this operation, or NULL; and how many there are. */
const IrInst *find_op(const Lowered *lowered, IrOp op);
uint32_t count_ops(const Lowered *lowered, IrOp op);

/* `prefix`, then `count` copies of `part`, then `suffix`. Free it. */
char *repeated(const char *prefix, const char *part, size_t count, const char *suffix);
