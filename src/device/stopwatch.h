/* Times work in a stream with a pair of events, and never waits for it: a step stays pending until its work is seen to
 * be over. Times are in microseconds by machine_nanoseconds(). */
#pragma once

#include "base/record.h"
#include "device/copy.h"

typedef struct Stopwatch Stopwatch;

double stopwatch_now(void);

/* NULL if the stream cannot be timed: it is not one of the current context's, or the context has failed. In an idle
 * stream the first event passes at once, so the time of a launch's call is taken off that of its kernel. */
Stopwatch *stopwatch_start(CUstream stream, bool is_launch);

/* Times what the stream was given since the start, into `step`, or discards it if that is NULL. */
void stopwatch_stop(Stopwatch *watch, Step *step);

/* Completes the current context's steps whose work is over. */
void stopwatch_collect(void);
