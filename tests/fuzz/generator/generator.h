/* Writes a random kernel for a seed. It ends, has no races, and every bit of its output is defined by the PTX ISA,
 * so all correct implementations agree on it.
 *
 * The kernel is `fuzz(in, out, alias, a, b, count, big, any)`: three pointers and five 32-bit scalars. `in` points at
 * the middle of 2 * INPUT_REACH words that nothing writes. `alias` points into the same buffer as `out`, or at
 * another of the same size. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    INPUT_REACH = 1 << 16,
    ZEROED_BYTES = 256, /* the output starts with floats that must be zero; the rest may hold anything */
    LAUNCHES = 2,
    MAX_STATEMENTS = 2048,
    SECOND_SERIES = 1000000, /* seeds from here on give plainer kernels, with the idioms that passes look for */
};

typedef enum { SCALAR_A, SCALAR_B, SCALAR_COUNT, SCALAR_BIG, SCALAR_ANY, SCALARS } Scalar;

/* A statement can be dropped, or a branch or loop replaced by its body, and what remains is still valid and is
 * otherwise unchanged. That is how a failing kernel shrinks. */
typedef struct {
    uint64_t statement;
    enum { EDIT_DROP, EDIT_UNWRAP } kind;
} Edit;

typedef struct {
    Edit items[MAX_STATEMENTS];
    int count;
} Edits;

typedef struct {
    char *ptx; /* the caller frees it */
    uint32_t grid[3], block[3], dynamic_shared_bytes, output_bytes;
    uint32_t idle_layers; /* launched beyond grid[2]; their blocks end at once, but make the grid a large one */
    struct {
        uint32_t scalars[SCALARS], alias_offset;
        bool alias_is_apart;
    } launches[LAUNCHES];
    Edits possible; /* outermost first */
} Program;

/* `edits` may be NULL. */
void generate(Program *program, uint32_t seed, const Edits *edits);

uint64_t next_random(uint64_t *state);
