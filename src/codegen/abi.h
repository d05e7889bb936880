/* What generated code and the engine agree on. Nothing here needs LLVM. */
#pragma once

#include "ir/kernel.h"

/* Mapped bytes below the parameters. Accesses with no active lane are pointed at their middle. */
enum { CODE_SINK_BYTES = 16384 };

/* How far a load may read beyond what its lanes ask for, under IR_SMALL_OBJECTS. */
enum { CODE_OVERREAD_BYTES = 2048 };

/* Additions that a host thread has yet to make. An address has the entry (address / 4) modulo their number. */
typedef struct {
    uint64_t key; /* the address, plus 1 if it is that of 64 bits */
    uint64_t sum;
} CodeDeferred;

enum { CODE_DEFERRED_COUNT = 1 << 15 };

/* Floats cannot be summed ahead without changing the result, so they queue, and one update adds them all in order. An
 * address has the queue (address / its size) modulo their number, if it was the first to ask. */
typedef struct {
    uint64_t key, bytes; /* as above, and how much of `addends` is filled */
    uint8_t addends[112];
} CodeQueue;

enum { CODE_QUEUE_COUNT = 1 << 12 };

typedef struct CodeContext CodeContext;

/* One block, as its code sees it. */
struct CodeContext {
    uint64_t specials[IR_SPECIAL_COUNT];
    uint64_t window;
    const uint64_t *symbols;
    char *slots; /* CodeImage.slot_bytes for each gang */
    /* `arguments` and `results` are rows of CODE_ROW_BYTES, a value for each lane. */
    void (*call_builtin)(CodeContext *context, uint32_t builtin, uint32_t site, uint32_t first_thread, uint32_t active,
                         const void *arguments, void *results);
    /* Replaces each device address with its host address, or with one that faults. */
    void (*look_up)(uint64_t *addresses, uint32_t count);
    uint64_t (*clock)(void);
    int64_t cached_bytes_left; /* how much more to write before stores may bypass the caches */
    CodeDeferred *deferred;
    /* For an addition whose entry holds another address. */
    void (*defer)(CodeDeferred *entry, uint64_t key, uint64_t addend, uint32_t site);
    CodeQueue *queues;
    void (*serve_queue)(CodeQueue *queue, uint64_t key); /* one that is full, or free */
    /* Where a warp's lanes went, in the general schedule. */
    uint32_t wait_count;
    struct {
        uint32_t region, lanes;
    } waits[WARP_SIZE];
};

enum { CODE_ROW_BYTES = WARP_SIZE * 8 };

/* How a warp's slots begin in the general schedule; see IR_SCHEDULER_SLOTS. */
typedef struct {
    uint32_t running, participants;
    _Alignas(64) uint32_t request[WARP_SIZE];
    uint64_t offered[WARP_SIZE], exchanged[WARP_SIZE];
} CodeWarp;

/* Runs the gangs with thread indices in [first, end). Returns the region that the block goes on to, or 0. The only
 * region of a structured kernel runs `blocks` of them, along x from the context's. */
typedef uint32_t CodeFunction(CodeContext *context, uint32_t first, uint32_t end, uint32_t blocks);

typedef struct {
    uint32_t entry; /* in the code */
    uint32_t gate, site;
} CodeRegion;

typedef struct {
    uint32_t start, site; /* holds from this offset in the code to the next entry's */
} CodeLine;

/* A C library function, whose address belongs at `place` in the code. */
typedef struct {
    uint32_t place;
    char name[28];
} CodeImport;

/* A compiled kernel: one position-independent run of bytes, as the cache stores it. The tables are at offsets. */
typedef struct {
    uint32_t size;
    IrLayout layout;
    uint32_t general, defers, local_bytes, slot_bytes;
    uint32_t loads_pointers, merged_blocks;
    IrRoots roots;
    uint32_t brief_cost; /* of a gang, in issue slots; 0 if it has a loop */
    uint32_t regions, region_count, lines, line_count, imports, import_count;
    uint32_t code;
    uint64_t written; /* see IrKernel */
} CodeImage;

#define CODE_TABLE(image, Type, field) ((Type *)((char *)(image) + (image)->field))

/* The one function that liblockstep-codegen exports. It needs a deep stack, and consumes the program, whose arena
 * also holds the result. Fails through that arena's boundary. */
typedef CodeImage *CodeCompiler(IrProgram *program, const IrVariant *variant, const IrDebug *debug);
#define CODE_COMPILER_NAME "lockstep_compile"
