/* The checker, as the driver sees it. It watches kernels through the engine's events; the driver tells it the rest:
 * which memory is the program's, and what orders the work in streams. Safe from any thread. */
#pragma once

#include "engine/transfer.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Findings are appended to the file at `path`, one JSON object to a line. Failed calls need no more than this. */
void check_open(const char *path);

/* Becomes the engine's observer. */
void check_start(void);
void check_finish(void);

/* Streams take the first of these slots in turn, and the branches of graphs the rest. Of two that share one, the later
 * seems to follow the earlier. */
enum { CHECK_STREAM_SLOTS = 48, CHECK_SLOTS = 64 };

/* For each slot, the serial number of the latest work that is known to have finished. */
typedef struct {
    uint64_t serials[CHECK_SLOTS];
} CheckClock;

void check_join(CheckClock *clock, const CheckClock *other);

/* From now on work may be unordered, so what it touches must be remembered. */
void check_expect_streams(void);

/* The host has waited for, or seen, all of `clock`. */
void check_host_knows(const CheckClock *clock);

typedef struct CheckWork CheckWork;

/* Adds work to a stream's queue, and to its clock. With `order_unknown` it follows something that clocks do not show.
 */
void check_submit(CheckWork **queue, CheckClock *clock, unsigned slot, bool order_unknown);
CheckWork *check_take(CheckWork **queue);

/* Around the work, on the thread that runs it. Both take NULL, and check_end frees it. */
void check_begin(CheckWork *work);
void check_end(CheckWork *work);

/* The running work may wait for the host. If it `calls_host`, the host learns of all that came before. */
void check_may_block(bool calls_host);

/* Host accesses are judged while no work runs. If there is memory that they could touch, a caller should wait for the
 * work that it submits, unless that seems to wait for the caller. */
bool check_watches_host(void);
bool check_work_is_blocked(void);

/* Whether a callback, or a wait for a value, has been running for long. */
bool check_work_needs_host(void);

/* A thread of the program starts or stops waiting for the device. */
void check_host_waits(bool waits);

/* One has asked whether work is done, and it is not. */
void check_host_polls(void);

/* The program allocated this, by a call on the current stack. */
void check_adopt(uint64_t address, const void *owner);
void check_adopt_array(uint64_t address, const void *owner);
void check_adopt_mapping(uint64_t address);
void check_register(uint64_t address, size_t bytes, const void *owner);
void check_unregister(uint64_t address);

/* The allocation is freed after the work in `clock`. */
void check_free_after(uint64_t address, const CheckClock *clock);

/* The owner's memory is about to go; NULL stands for every owner. */
void check_owner_ends(const void *owner);

/* The program has failed, so it is no surprise that it does not free its memory. */
void check_forgive_leaks(void);

/* Something other than a kernel or a copy writes this range. */
void check_define(uint64_t address, size_t bytes);

/* The running work, a library's, touches these host addresses. Unless it `is_exact`, it touches only some of them. */
void check_library_access(Pitched rows, Extent extent, bool writes, bool is_exact);
void check_library_strays(uint64_t address, size_t bytes, bool writes);

typedef struct {
    const char *entry_point; /* NULL to take it from the stack */
    const char *error, *description;
    const void *library; /* an address in it */
    bool sticky;         /* it is the echo of a kernel's fault */
} CheckFailure;

/* A call of the program's fails. */
void check_call_failed(CheckFailure failure);
