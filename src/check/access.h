/* A warp's access to memory, while it is being checked. */
#pragma once

#include "check/grid.h"

enum { ADDRESS = 1, ROOT, VALUES }; /* the event's arguments */
enum { LARGEST_ACCESS = IR_MAX_ELEMENTS * sizeof(uint64_t) };

/* The object that a lane means to touch. Addresses are generic. */
typedef struct {
    uint64_t root, low, high; /* the object is [low, high) */
    uint64_t base;            /* the address of the first of `states`, and of `region` */
    IrSpace space;            /* IR_GENERIC if there is no object, IR_PARAM if nothing is to be checked */
    Region *region;
    uint8_t *states;  /* NULL if all are defined */
    uint32_t *taints; /* NULL in global memory */
} Target;

typedef struct {
    const BuiltinCall *call;
    BlockState *block;
    IrRequest request;
    const Lanes *addresses, *roots;
    uint32_t bytes;
    bool writes;
    Target target;
    PageLock *locks; /* NULL if no other host thread runs the grid */

    /* A record is surely ordered before this access if it is the same thread's, or if record - first < a limit. */
    Record mine; /* lane 0's */
    Record first, block_limit, warp_limit, block_mask, thread_mask;
} Access;

static inline uint64_t lane_address(const BuiltinCall *call, const Lanes *addresses, IrSpace space, unsigned lane) {
    const BlockState *block = block_of(call);
    if (ir_address_type(space) == IR_I64) return addresses->u64[lane];
    uint64_t offset = (uint64_t)(int32_t)addresses->u32[lane];
    if (space == IR_SHARED) return block->place.shared + offset;
    return block->place.local + (uint64_t)(call->first_thread + lane) * block->grid->shape.local_bytes + offset;
}

static inline uint64_t access_address(const Access *access, unsigned lane) {
    return lane_address(access->call, access->addresses, access->request.space, lane);
}

static inline bool target_holds(const Target *target, uint64_t address, uint64_t bytes) {
    return address >= target->low && address < target->high && bytes <= target->high - address;
}

/* Of global or shared memory. */
static inline char *target_memory(const Target *target, uint64_t offset) {
    return (target->space == IR_GLOBAL ? target->region->object->host : (char *)target->base) + offset;
}

/* access.c */
void on_load(const BuiltinCall *call);
void on_store(const BuiltinCall *call);
void on_atomic(const BuiltinCall *call);
void on_copy(const BuiltinCall *call);
void on_observe(const BuiltinCall *call);

/* bounds.c. The first sets the target, and the second reports why a lane may not touch it, if it may not. */
void find_target(Access *access, unsigned lane, uint64_t address);
bool check_bounds(Access *access, unsigned lane, uint64_t address);
const char *access_action(const Access *access);
const char *space_name(IrSpace space);
void note_target(const Access *access, json_t *finding, unsigned lane, uint64_t address);
void on_allocate(const BuiltinCall *call);
void on_free(const BuiltinCall *call);

/* definedness.c: for one lane whose bytes, or whose values, are not all defined. */
void load_undefined(const Access *access, unsigned lane, uint64_t offset);
void store_undefined(const Access *access, unsigned lane, uint64_t offset);
void update_undefined(const Access *access, unsigned lane, uint64_t offset);
void count_at_barrier(const Access *access, unsigned lane); /* as __syncthreads_count does, in reserved memory */
void on_use(const BuiltinCall *call);
void on_define(const BuiltinCall *call);
void on_enter(const BuiltinCall *call);

/* copies.c */
void copies_begin(const Access *access);
void on_copies(const BuiltinCall *call);
void report_early_read(const Access *access, unsigned lane, uint64_t offset);

/* races.c: for one lane and cell that some record may conflict with. Returns flags for the lane's own record. */
Record judge_cell(const Access *access, unsigned lane, const Page *page, uint64_t offset);
bool stores_what_is_there(const Access *access, unsigned lane);
void store_cell(const Access *access, unsigned lane, uint64_t offset, unsigned size);
