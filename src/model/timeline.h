/* When each step of a program (base/record.h) would run, on a machine with a real GPU.
 *
 * The host has one clock, which its own work, its calls and its waits move on. So has each stream and event. Work
 * starts once the host has sent it, its stream has got there, and there is room for it: on the SMs, or on the link's
 * one lane in each direction. The result depends on the steps alone, so the driver plays them to answer a program's
 * events, and a report plays them again with a change to see what that would gain. */
#pragma once

#include "base/record.h"
#include "model/gpu_model.h"

/* Clock 0 is the end of all work, and the next ones of each device's. Streams and events take the rest. */
enum { CLOCK_OF_ALL, CLOCK_OF_FIRST_DEVICE, TIMELINE_DEVICES = 16, FIRST_FREE_CLOCK = 1 + TIMELINE_DEVICES };

typedef struct Timeline Timeline;

/* NULL when out of memory. */
Timeline *timeline_new(const GpuModel *model);
Timeline *timeline_copy(const Timeline *timeline);
void timeline_free(Timeline *timeline);

/* Sets the step's start and time, in microseconds from the start of the process. */
void timeline_play(Timeline *timeline, Step *step);

double timeline_clock(const Timeline *timeline, uint32_t clock);

/* When the host and the devices have all finished. */
double timeline_end(const Timeline *timeline);
