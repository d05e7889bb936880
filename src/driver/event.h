/* Events. */
#pragma once

#include "driver/capture.h"

/* What the processes that share an event see of it. */
typedef struct {
    _Atomic uint64_t recorded, completed;
} SharedEvent;

typedef struct {
    CUevent handle;
    Context *context;
    unsigned flags;
    uint64_t recordings;
    Mark mark; /* of the last recording */
    uint64_t nanoseconds;
    uint32_t clock;        /* under `lockstep profile`, once it has been recorded */
    CapturePoint captured; /* if it was last recorded in a capture */
    SharedEvent *shared;   /* for CU_EVENT_INTERPROCESS */
    int shared_fd;
} Event;

extern const HandleType event_type;

/* `shared_fd` is the file behind another process's event, which the new one takes over; or -1. */
CUresult event_create(Context *context, unsigned flags, int shared_fd, CUevent *handle);

/* These handle a stream that is being captured, too. */
CUresult event_record(Stream *stream, CUevent handle);
CUresult event_follow(Stream *stream, CUevent handle);
