/* What running generated code needs of the host's architecture. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The width of the widest vector unit that the host has, no wider than the named level. 0 for an unknown name. */
uint32_t host_vector_bytes(const char *most);
bool host_has_byte_vectors(void); /* see IR_BYTE_VECTORS */
extern const char host_vector_names[];

/* Rounds to nearest and traps nothing. Returns the mode to go back to. */
uint32_t host_enter_float_mode(bool flush_denormals);
void host_leave_float_mode(uint32_t mode);

/* Orders the stores that bypassed the caches before all that follow. */
void host_finish_streaming(void);

/* From a signal handler's third argument. */
uintptr_t host_interrupted_at(const void *context);
bool host_fault_was_write(const void *context);

/* How many bytes the instruction accesses at least. Only plain moves and integer arithmetic are known. */
unsigned host_access_bytes(const void *context);

/* Makes the interrupted thread get SIGTRAP after each instruction, or no longer. */
void host_single_step(void *context, bool steps);

/* Compiles a function for each vector unit, and lets the loader choose. */
#define HOST_CLONES __attribute__((target_clones("avx512f", "avx2", "default")))
