/* Runs a child process under limits, and passes signals on to it. */
#pragma once

#include <stdint.h>

typedef struct {
    double seconds; /* 0 for none */
    uint64_t bytes; /* 0 for none */
} Limits;

typedef enum { LIMIT_NONE, LIMIT_TIME, LIMIT_MEMORY } Limit;

typedef struct {
    Limit limit;     /* the one that ended it */
    int wait_status; /* unless a limit did */
    double seconds;
    uint64_t time; /* by machine_nanoseconds() */
} Ending;

/* Calls `child(data)`, which must not return, in a new process. With a limit, nothing that it started outlives it. */
Ending supervise(void (*child)(void *data), void *data, Limits limits);

/* Ends this process by a signal, as the child was. */
void die_by_signal(int number);
