/* Work in streams, and the footprints that it leaves on objects until all later work is sure to follow it.
 * Hold the lock, unless a function says otherwise. */
#pragma once

#include "check/objects.h"

struct CheckWork {
    CheckClock after;      /* itself included */
    CheckClock host_clock; /* when it was submitted */
    unsigned slot;
    uint64_t serial;
    bool order_unknown, may_block;
    Place place;
    struct CheckWork *prev, *next; /* among those that have not ended */
    struct CheckWork *queue_prev, *queue_next;
};

/* check.c: whether stores of the same value are reported too. */
extern bool same_values_race;

/* work.c */
CheckWork *work_current(void); /* this thread's, or NULL; needs no lock */
bool work_is_alone(void);      /* no other thread is running any */
bool work_is_running(void);
bool work_has_streams(void);
void work_add_host_clock(CheckClock *clock);
bool work_host_knows(unsigned slot, uint64_t serial);
bool work_all_know(unsigned slot, uint64_t serial);
void work_check_transfer(const Transfer *transfer); /* takes the lock */

/* Needs no lock. */
bool work_is_after_free(const CheckWork *work, const Object *object);

/* Bytes [start, end) of an object. */
typedef struct {
    uint64_t start, end;
    uint32_t site;
    bool strong;
    bool silent; /* a write of what was there */
} Stretch;

typedef enum { AUTHOR_KERNEL, AUTHOR_COPY, AUTHOR_LIBRARY } Author;

typedef struct Footprint {
    Object *object;
    bool writes;
    uint64_t published, polled; /* variables through which its kernel may have synchronised; see Knowledge */
    bool has_fences;
    const Kernel *kernel; /* NULL unless that is its author */
    Author author;
    Stretch *stretches; /* ascending */
    size_t count, capacity;

    /* Set when it is left. */
    unsigned slot;
    uint64_t serial;
    Place submitted;
    bool excused; /* the host may touch it */
    struct Footprint *prev, *next, *all_prev, *all_next;
} Footprint;

/* footprints.c */
extern Footprint *all_footprints;
void footprint_add(Footprint *footprint, Stretch stretch);      /* needs no lock */
void footprints_follow(const CheckWork *work, uint64_t polled); /* needs no lock */
void footprint_leave(const Footprint *footprint, const CheckWork *work);
const Stretch *footprint_find(const Footprint *footprint, uint64_t offset, uint64_t bytes);
const char *author_name(const Footprint *footprint);
Place footprint_place(const Footprint *footprint, const Stretch *stretch);
void footprints_retire(void);
void footprints_check_free(const Object *object);
void footprints_forget_object(Object *object);
void footprints_forget_module(const Module *module);

/* host.c: page protection over the footprints that the host has not waited for. */
void guards_raise(void);
void guards_lower(void);
bool guards_handle_fault(uint64_t address, void *signal_context); /* takes the lock */

/* Around a system call that is given a buffer. The first says whether there is a loan to take back. Both take the lock.
 */
bool guards_lend(const void *buffer, size_t bytes, bool writes);
void guards_take_back(unsigned loans);

/* system_calls.c */
void watch_system_calls(void);
