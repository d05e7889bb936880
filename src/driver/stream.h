/* From a program's stream handle to the stream. */
#pragma once

#include "driver/attributes.h"
#include "driver/queue.h"

/* Understands the default streams' handles. Fails if the stream's context is not in working order. */
CUresult stream_find(CUstream handle, Stream **stream);

/* The same, for a call that adds work to the stream or waits for it, which a capture under way may forbid. */
CUresult stream_use(CUstream handle, Stream **stream);

/* Keeps the stream alive until the entry point returns, though it may let go of the lock. */
static inline void stream_let_go(Stream **stream) { queue_release(*stream); }

#define ENTER_STREAM(name, handle)                                                                                     \
    ENTER();                                                                                                           \
    Stream *found_##name;                                                                                              \
    TRY(stream_use(handle, &found_##name));                                                                            \
    found_##name->references++;                                                                                        \
    Stream *name __attribute__((cleanup(stream_let_go))) = found_##name

/* The answer to a query about unfinished work. */
CUresult stream_not_ready(Context *context);
