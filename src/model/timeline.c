#include "model/timeline.h"

#include "base/bits.h"
#include "model/step_costs.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_SEGMENTS = 256, MOST_CLOCKS = 1 << 26, MOST_CONCURRENT_KERNELS = 128 };

/* How much of a resource is taken over time. Each segment lasts until the next, and the last is free for ever. */
typedef struct {
    struct Segment {
        double start, load;
    } segments[MOST_SEGMENTS];
    unsigned count;
} Resource;

typedef struct {
    Resource resources[RUNS_ON_LINK_OUT + 1];
    double legacy, blocking; /* when the work in those streams ends; each kind waits for the other */
} Device;

typedef struct {
    double time;
    StepPlace last_place; /* of a stream's work */
} Clock;

struct Timeline {
    const GpuTiming *timing;
    double host;
    Clock *clocks, spare_clock;
    uint32_t clock_count;
    Device devices[TIMELINE_DEVICES];
};

Timeline *timeline_new(const GpuModel *model) {
    Timeline *timeline = calloc(1, sizeof *timeline);
    if (timeline) timeline->timing = &model->timing;
    return timeline;
}

/* Out of memory, the later clocks are all one. */
static Clock *clock_at(Timeline *timeline, uint32_t clock) {
    if (clock < timeline->clock_count) return &timeline->clocks[clock];
    uint32_t count = MAX(2 * clock, FIRST_FREE_CLOCK);
    Clock *clocks = clock < MOST_CLOCKS ? realloc(timeline->clocks, count * sizeof *clocks) : NULL;
    if (!clocks) return &timeline->spare_clock;
    while (timeline->clock_count < count) clocks[timeline->clock_count++] = (Clock){0};
    timeline->clocks = clocks;
    return &clocks[clock];
}

double timeline_clock(const Timeline *timeline, uint32_t clock) {
    return clock < timeline->clock_count ? timeline->clocks[clock].time : timeline->spare_clock.time;
}

double timeline_end(const Timeline *timeline) { return fmax(timeline->host, timeline_clock(timeline, CLOCK_OF_ALL)); }

Timeline *timeline_copy(const Timeline *timeline) {
    Timeline *copy = malloc(sizeof *copy);
    if (!copy) return NULL;
    *copy = *timeline;
    copy->clocks = NULL;
    copy->clock_count = 0;
    for (uint32_t clock = timeline->clock_count; clock--;) *clock_at(copy, clock) = timeline->clocks[clock];
    return copy;
}

void timeline_free(Timeline *timeline) {
    if (timeline) free(timeline->clocks);
    free(timeline);
}

/* Resources. */

/* The segment that holds `time`, which is nearly always the last. */
static unsigned segment_at(const Resource *resource, double time) {
    unsigned index = resource->count - 1;
    while (index && resource->segments[index].start > time) index--;
    return index;
}

/* Makes a segment start at `time`, and returns it. */
static unsigned cut_at(Resource *resource, double time) {
    unsigned index = segment_at(resource, time);
    struct Segment *segment = &resource->segments[index];
    if (segment->start == time) return index;
    memmove(segment + 1, segment, (resource->count++ - index) * sizeof *segment);
    segment[1].start = time;
    return index + 1;
}

/* The older half becomes one segment with no room: later work seldom goes back so far. */
static void forget_the_past(Resource *resource) {
    unsigned dropped = MOST_SEGMENTS / 2;
    resource->count -= dropped;
    resource->segments[0].load = 1;
    memmove(resource->segments + 1, resource->segments + 1 + dropped, (resource->count - 1) * sizeof(struct Segment));
}

static void join_with_previous(Resource *resource, unsigned index) {
    struct Segment *segment = &resource->segments[index];
    if (index && fabs(segment[-1].load - segment->load) < 1e-9)
        memmove(segment, segment + 1, (--resource->count - index) * sizeof *segment);
}

/* Takes `share` of the resource for `length`, as soon after `start` as there is room, and returns when. */
static double reserve(Resource *resource, double start, double length, double share) {
    if (!resource->count) resource->count = 1;
    if (resource->count + 2 > MOST_SEGMENTS) forget_the_past(resource);
    const struct Segment *segments = resource->segments;
    for (unsigned i = segment_at(resource, start); i + 1 < resource->count && segments[i].start < start + length; i++)
        if (segments[i].load + share > 1 + 1e-6) start = segments[i + 1].start;
    unsigned first = cut_at(resource, start), end = cut_at(resource, start + length);
    for (unsigned i = first; i < end; i++) resource->segments[i].load += share;
    if (first == end) return start;
    join_with_previous(resource, end);
    join_with_previous(resource, first);
    return start;
}

/* Streams. */

static Device *device_of(Timeline *timeline, const Step *step) {
    return &timeline->devices[step->device % TIMELINE_DEVICES];
}

static void move_on(double *clock, double time) {
    if (*clock < time) *clock = time;
}

/* When all that the step must follow has ended. */
static double stream_ready(Timeline *timeline, const Step *step) {
    double ready = timeline_clock(timeline, step->stream);
    if (step->flags & STEP_IN_LEGACY_STREAM) move_on(&ready, device_of(timeline, step)->blocking);
    if (step->flags & STEP_IN_BLOCKING_STREAM) move_on(&ready, device_of(timeline, step)->legacy);
    return ready;
}

static void stream_reaches(Timeline *timeline, const Step *step, double time) {
    clock_at(timeline, step->stream)->time = time;
    if (step->flags & STEP_IN_LEGACY_STREAM) move_on(&device_of(timeline, step)->legacy, time);
    if (step->flags & STEP_IN_BLOCKING_STREAM) move_on(&device_of(timeline, step)->blocking, time);
    move_on(&clock_at(timeline, CLOCK_OF_FIRST_DEVICE + step->device % TIMELINE_DEVICES)->time, time);
    move_on(&clock_at(timeline, CLOCK_OF_ALL)->time, time);
}

static double share_of(const Step *step) {
    bool is_kernel = step_kinds[step->kind].part == PART_KERNELS;
    return is_kernel ? fmin(fmax(step->gpu_share, 1.0 / MOST_CONCURRENT_KERNELS), 1) : 1;
}

static void play_work(Timeline *timeline, Step *step) {
    const GpuTiming *timing = timeline->timing;
    StepPlace place = step_kinds[step->kind].place;
    if (place == RUNS_ON_LINK_OUT && timing->copy_engines < 2) place = RUNS_ON_LINK_IN;
    /* The gap holds the resource too, so that a run of queued work is one segment. */
    double gap = step_gap_us(timing, step), time = step_work_us(timing, step), held = fmax(gap + time, 0);
    double ready = stream_ready(timeline, step);
    Clock *clock = clock_at(timeline, step->stream);
    if (clock->last_place != place) ready += timing->engine_switch_time;
    clock->last_place = place;
    double start = fmax(timeline->host + signal_us(timing) - gap, ready);
    if (place != RUNS_ON_STREAM)
        start = reserve(&device_of(timeline, step)->resources[place], start, held, share_of(step));
    step->start_us = start + gap;
    step->time_us = time;
    stream_reaches(timeline, step, start + held);
    if (step->flags & STEP_BLOCKS) move_on(&timeline->host, start + held + signal_us(timing));
}

static void play_order(Timeline *timeline, Step *step) {
    double signal = signal_us(timeline->timing), ready = stream_ready(timeline, step);
    switch (step->kind) {
    case STEP_STREAM: *clock_at(timeline, step->stream) = (Clock){0}; break;
    case STEP_GRAPH: stream_reaches(timeline, step, fmax(ready, timeline->host + signal)); break;
    case STEP_WAIT: move_on(&timeline->host, ready + signal); break;
    case STEP_FOLLOW: stream_reaches(timeline, step, fmax(ready, timeline_clock(timeline, step->subject))); break;
    case STEP_SET: {
        double time = timeline_clock(timeline, step->subject);
        clock_at(timeline, step->stream)->time = time;
        break;
    }
    case STEP_EVENT:
        move_on(&ready, timeline->host + signal);
        stream_reaches(timeline, step, ready + timeline->timing->event_time);
        clock_at(timeline, step->subject)->time = ready;
        break;
    default: break;
    }
}

void timeline_play(Timeline *timeline, Step *step) {
    double called = timeline->host += step->host_us;
    timeline->host += step_call_us(timeline->timing, step);
    if (step_kinds[step->kind].place < RUNS_ON_HOST) {
        play_work(timeline, step);
        return;
    }
    play_order(timeline, step);
    step->start_us = called;
    step->time_us = timeline->host - called;
}
