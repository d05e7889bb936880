/* What a builtin (ir/builtins.def) is given. It runs on the block's thread; a wild access in it fails the launch by
 * unwinding, so it must hold no lock while it touches a kernel's memory. */
#pragma once

#include "engine/launch.h"

/* One argument or result for each lane, packed by its type. An i1 is a byte. */
typedef union {
    _Alignas(64) uint8_t u8[WARP_SIZE];
    uint16_t u16[WARP_SIZE];
    uint32_t u32[WARP_SIZE];
    uint64_t u64[WARP_SIZE];
    float f32[WARP_SIZE];
    double f64[WARP_SIZE];
} Lanes;

typedef struct {
    const Launch *launch;
    uint32_t active; /* a bit for each lane; never 0 */
    uint32_t site;
    const Lanes *arguments;
    Lanes *results;
    uint32_t vector_bytes; /* of the host, as far as the settings allow */
    uint32_t first_thread; /* the index of lane 0 in its block */
    void *observed;        /* the observer's record of the block */
} BuiltinCall;

#define BUILTIN(name, flags) void builtin_##name(const BuiltinCall *call);
#include "ir/builtins.def"
#undef BUILTIN

/* The host address behind a generic one. Fails the launch if there is none. */
void *builtin_memory(const BuiltinCall *call, uint64_t address);

/* The blockIdx and threadIdx of a lane. */
void builtin_position(const BuiltinCall *call, unsigned lane, uint32_t block[3], uint32_t thread[3]);

/* Ends the launch. The message is prefixed with the kernel and the source line. */
_Noreturn void builtin_fail(const BuiltinCall *call, Status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
