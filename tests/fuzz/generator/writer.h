/* What the parts of the generator share.
 *
 * C leaves the order of a call's arguments open, and a seed must give the same kernel under every compiler: so at most
 * one argument of a call may draw a random number or write an instruction. */
#pragma once

#include "generator.h"

#include <stdbool.h>
#include <stdio.h>

enum { WORD_VARIABLES = 6, UNIFORM_VARIABLES = 3, REGIONS = 3, TILES = 3, FUNCTIONS = 3, MAX_DEPTH = 4 };
enum { LOCAL_WORDS = 16, COUNTER_ROWS = 10, COUNTER_ROW_BYTES = ZEROED_BYTES, STREAM_PASSES = 5, MAX_REPEATS = 256 };

/* Of a value: the threads that agree on it. Of code: the threads that reach it together. */
typedef enum { DIVERGENT, MASKED, WARP, BLOCK } Level;

typedef enum { PREDICATE, HALF, WORD, WIDE, SINGLE, DOUBLE, CLASSES } Class;

/* An operand. The bounds hold for a word read as signed. */
typedef struct {
    char text[40];
    int64_t low, high;
} Value;

/* Each kernel uses a random few, so that many are plain enough for the passes that need proof. */
typedef enum {
    ALWAYS,
    WIDE_MATH,
    FLOAT_MATH,
    WRAPPING,
    OWN_MEMORY,
    LOCAL_MEMORY,
    GENERIC_MEMORY,
    VOLATILE_MEMORY,
    ATOMICS,
    SHARING,
    WARP_OPERATIONS,
    BRANCHES,
    LOOPS,
    JUMPS,
    EXITS,
    TANGLES,
    CALLS,
    /* Only in the second series. */
    IDIOMS,
    WRITE_ONLY, /* nothing reads the regions */
    BINS,       /* the first region holds counters, and the others are unused */
    FEATURES
} Feature;

/* Gives each of some threads `slots` cells of its own. */
typedef struct {
    enum { IN_ORDER, REVERSED, XORED, ROTATED, TRANSPOSED, PERMUTATIONS } permutation;
    int constant, slots;
    bool interleaved; /* slot * threads + thread, rather than thread * slots + slot */
} Ownership;

/* Global memory in which a thread touches only its own cells, through `out` or `alias`. */
typedef struct {
    Ownership ownership;
    int offset, cell_bytes;
    bool by_pixel; /* threads are numbered across the whole grid's rows, not block by block */
} Region;

/* Words through which a block's threads talk. The rule for using them changes only at a barrier. */
typedef enum { TILE_STATIC, TILE_DYNAMIC, TILE_GLOBAL } TileHome;

typedef struct {
    enum { TILE_OWNED, TILE_READ_ONLY, TILE_ATOMIC } rule;
    Ownership ownership;
    const char *atomic;
} TileUse;

typedef struct {
    int label;
    Level level;
} Target;

typedef struct {
    Level level;
    Value members; /* the lanes here together, unless DIVERGENT */
    int depth;
    int repeats; /* the most times a thread gets here */
    int size;    /* statements to write */
    struct {
        Value value;
        Level level;
    } counters[2 * MAX_DEPTH];
    int counter_count;
    Value walker; /* a pointer that a loop moves through the input, or no text */
    Target targets[2 * MAX_DEPTH + 1];
    int target_count;
    TileUse tiles[TILES];
    bool in_phase;  /* some tile is not under its first rule */
    bool unwrapped; /* this statement is to write its body without the branches around it */
} Scope;

typedef struct {
    Program *program;
    const Edits *edits;
    uint64_t random;
    bool features[FEATURES];

    int threads, total; /* in a block, and in the grid */
    int32_t big;        /* the scalar that lies just below a power of two */
    Region regions[REGIONS];
    TileHome tile_homes[TILES];
    TileUse tiles[TILES];
    int results_offset, stream_offset, tile_offset, plane_bytes;
    Level function_levels[FUNCTIONS];
    bool uses_function[FUNCTIONS], uses_tile[TILES];

    /* The function being written. The kernel is number FUNCTIONS, and each may call those before it. */
    int function;
    FILE *text;
    int registers[CLASSES], labels;
    bool uses_local;
} Writer;

#define LENGTH(array) ((int)(sizeof(array) / sizeof(array)[0]))

/* generator.c. A function takes one structure: the kernel's parameters, then two words from its caller. */
enum { POINTERS = 3, ARGUMENT_BYTES = 56 };
extern const char *const pointer_names[POINTERS], *const scalar_names[SCALARS];

/* writer.c */
int below(Writer *w, int limit);
int between(Writer *w, int low, int high);
bool chance(Writer *w, int percent);
#define pick(w, Type, ...) ((Type[]){__VA_ARGS__}[below(w, LENGTH(((Type[]){__VA_ARGS__})))])
#define pick_int(w, ...) pick(w, int, __VA_ARGS__)
#define pick_text(w, ...) pick(w, const char *, __VA_ARGS__)

Value named(const char *format, ...) __attribute__((format(printf, 1, 2)));
Value number(int64_t value);
Value within(Value value, int64_t low, int64_t high);
Value fresh(Writer *w, Class class);
void line(Writer *w, const char *format, ...) __attribute__((format(printf, 2, 3)));
void declare_registers(const Writer *w, FILE *file);

/* Writes `opcode target, operands...` and returns the target. */
Value write_instruction(Writer *w, const char *opcode, Value target, const Value *operands);
#define assign(w, opcode, target, ...) write_instruction(w, opcode, target, (Value[]){__VA_ARGS__, {"", 0, 0}})
Value write_into_fresh(Writer *w, Class class, const char *opcode, const Value *operands);
#define compute(w, class, opcode, ...) write_into_fresh(w, class, opcode, (Value[]){__VA_ARGS__, {"", 0, 0}})
#define word(w, ...) compute(w, WORD, __VA_ARGS__)
#define wide(w, ...) compute(w, WIDE, __VA_ARGS__)
#define test(w, ...) compute(w, PREDICATE, __VA_ARGS__)

int new_label(Writer *w);
void place_label(Writer *w, int label);
void jump(Writer *w, int label);
void jump_if(Writer *w, Value condition, int label);
void jump_unless(Writer *w, Value condition, int label);
/* Jumps to a new label, which the caller places, unless the condition holds. */
int skip_unless(Writer *w, Value condition);

/* values.c: each result is at least as uniform as `level`. */
Value thread_number(const Writer *w);
Value block_threads(Writer *w);
Value variable(Writer *w);
Value affine(Writer *w, const Scope *scope, Level level);
Value any_index(Writer *w, const Scope *scope, Level level);
Value fit(Writer *w, Value value, int limit); /* into [0, limit) */
Value operand(Writer *w, const Scope *scope, Level level);
Value expression(Writer *w, const Scope *scope, Level level);
Value condition(Writer *w, const Scope *scope, Level level);
Value single_bits(Writer *w, Value single);
Value fold_wide(Writer *w, Value value);
void absorb(Writer *w, Value value); /* into a variable, so that it reaches the output */

/* memory.c */
typedef struct {
    const char *space; /* ".global", ".shared", ".local" or "" */
    Value address;
    int offset;
} Place;

Ownership random_ownership(Writer *w, int slots);
Place global_place(Writer *w, const char *base, Value index, int scale, int offset);
Place tile_place(Writer *w, int tile, Value index);
Value load_word(Writer *w, Place place);
void store_word(Writer *w, Place place, Value value);
Value input_word(Writer *w, const Scope *scope, Level level);
const char *commuting_atomic(Writer *w);
int tile_words(const Writer *w, int tile);

/* statements.c */
void write_statements(Writer *w, const Scope *scope, int size);
typedef void StatementWriter(Writer *w, const Scope *scope);
/* Writes one statement with a random stream of its own, unless an edit drops it. */
void write_statement(Writer *w, const Scope *scope, StatementWriter *write);

#define STATEMENT(name, ...) StatementWriter name;
#include "statements.def"
#undef STATEMENT
