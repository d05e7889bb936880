/* Contexts. One is never freed, since any thread may still have it current: it only stops being alive. */
#pragma once

#include "driver/handle.h"
#include "engine/services.h"

typedef struct Stream Stream;

struct Context {
    CUcontext handle;
    CUdevice device;
    atomic_bool alive;
    bool primary;
    unsigned flags, references;
    atomic_ullong id;

    /* A fault stops the context's work at once. The program hears of it when it next waits, as on hardware, and from
     * then on at every call, unless it only reached something that lockstep lacks. */
    _Atomic CUresult fault;
    atomic_bool cancel;
    CUresult sticky;

    Stream *legacy;
    Services services;
    size_t limits[CU_LIMIT_MAX];
    CUfunc_cache cache_config;
    uint32_t peers;             /* a bit for each device that it has been given access to */
    bool lends;                 /* another context has queued work on its memory */
    struct ContextOrder *order; /* see driver/checking.h */
};

/* Each fails unless the context is alive and has reported no fault. */
CUresult context_current(Context **context);
CUresult context_find(CUcontext handle, Context **context); /* NULL means the current one */
CUresult context_check(const Context *context);

#define ENTER_CONTEXT(name)                                                                                            \
    ENTER();                                                                                                           \
    Context *name;                                                                                                     \
    TRY(context_current(&name))

/* The current context or NULL, unchecked. Needs no lock. */
Context *context_peek(void);

/* Records a fault, and returns whether it is the first. Needs no lock. */
bool context_fail(Context *context, CUresult fault);
void context_fail_all(CUresult fault);

/* What follows every wait of the host's: passes on what kernels printed, and returns the fault if there was one. */
CUresult context_after_wait(Context *context);

/* Waits for whatever may be using memory of the context's, before that memory goes. */
CUresult context_wait_for_users(Context *context);
