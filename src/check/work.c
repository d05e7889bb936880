/* The order of work in streams, by vector clocks. All of the host's threads share one, since how they synchronise
 * with each other cannot be seen. */
#include "check/work.h"

#include "check/grid.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <utlist.h>

static CheckClock host_clock;
static CheckWork *unfinished;
static uint64_t last_serial;
static unsigned running;
static atomic_bool has_streams;
static _Thread_local CheckWork *current;

CheckWork *work_current(void) { return current; }
bool work_is_running(void) { return running; }
bool work_is_alone(void) { return running == (current != NULL); }
bool work_has_streams(void) { return has_streams; }
void check_expect_streams(void) { has_streams = true; }

void check_join(CheckClock *clock, const CheckClock *other) {
    for (unsigned i = 0; i < CHECK_SLOTS; i++) clock->serials[i] = MAX(clock->serials[i], other->serials[i]);
}

void work_add_host_clock(CheckClock *clock) { check_join(clock, &host_clock); }
bool work_host_knows(unsigned slot, uint64_t serial) { return serial <= host_clock.serials[slot]; }

bool work_all_know(unsigned slot, uint64_t serial) {
    return serial <= (unfinished ? &unfinished->host_clock : &host_clock)->serials[slot];
}

bool work_is_after_free(const CheckWork *work, const Object *object) {
    if (!object->freed) return false;
    return !object->freed_after || (work && work->serial > object->freed_after->serials[work->slot]);
}

void check_host_knows(const CheckClock *clock) {
    check_lock();
    guards_lower();
    check_join(&host_clock, clock);
    footprints_retire();
    guards_raise();
    check_unlock();
}

void check_submit(CheckWork **queue, CheckClock *clock, unsigned slot, bool order_unknown) {
    CheckWork *work = malloc(sizeof *work);
    if (!work) return;
    *work = (CheckWork){.slot = slot, .order_unknown = order_unknown, .place = place_here()};
    check_lock();
    work_add_host_clock(clock);
    clock->serials[slot] = work->serial = ++last_serial;
    work->after = *clock;
    work->host_clock = host_clock;
    DL_APPEND(unfinished, work);
    check_unlock();
    DL_APPEND2(*queue, work, queue_prev, queue_next);
}

CheckWork *check_take(CheckWork **queue) {
    CheckWork *work = *queue;
    if (work) DL_DELETE2(*queue, work, queue_prev, queue_next);
    return work;
}

void check_begin(CheckWork *work) {
    if (!(current = work)) return;
    check_lock();
    guards_lower();
    running++;
    check_unlock();
    note_progress();
}

void check_may_block(bool calls_host) {
    if (!current || current->may_block) return;
    current->may_block = true;
    waits_count_blocking(1);
    if (calls_host) check_host_knows(&current->after);
}

void check_end(CheckWork *work) {
    if (!work) return;
    if (work->may_block) waits_count_blocking(-1);
    note_progress();
    current = NULL;
    check_lock();
    DL_DELETE(unfinished, work);
    births_abandon(work);
    if (!--running) objects_forget_oldest();
    guards_raise();
    findings_flush();
    check_unlock();
    free(work);
}

/* Copies and fills. A range may run on through several mappings, of which only the first is looked at. */

typedef struct {
    Object *object;
    uint64_t offset;
    Pitched layout;
} Side;

static Side find_side(Pitched layout) {
    Object *object = layout.start ? object_behind(layout.start) : NULL;
    return (Side){object, object ? (uint64_t)(layout.start - object->host) : 0, layout};
}

static uint64_t row_offset(Side side, size_t row, Extent extent) {
    return side.offset + row / extent.height * side.layout.slice_pitch + row % extent.height * side.layout.row_pitch;
}

static bool has_undefined_rows(Side side, Extent extent) {
    bool any = false;
    for (size_t row = 0; side.object && side.object->states && row < extent.height * extent.depth; row++) {
        object_notice_host_writes(side.object, row_offset(side, row, extent), extent.width);
        any = any || memchr(side.object->states + row_offset(side, row, extent), BYTE_FRESH, extent.width);
    }
    return any;
}

static void copy_states(Side to, Side from, Extent extent) {
    Object *object = to.object;
    const uint8_t *source = object && has_undefined_rows(from, extent) ? from.object->states : NULL;
    if (!object || !(source && !host_can_touch(object) ? object_states(object) : object->states)) return;
    if (!source && extent.width == object->bytes && work_is_alone()) {
        free(object->states);
        object->states = NULL;
        return;
    }
    for (size_t row = 0; row < extent.height * extent.depth; row++) {
        if (source)
            memmove(object->states + row_offset(to, row, extent), source + row_offset(from, row, extent), extent.width);
        else
            object_define(object, row_offset(to, row, extent), extent.width);
    }
    if (work_is_alone()) object_review_states(object);
}

static void report_freed(const Footprint *footprint) {
    const Object *object = footprint->object;
    json_t *finding = finding_begin(FINDING_USE_AFTER_FREE, &current->place, NULL, 1);
    if (!finding) return;
    char text[400];
    finding_say(finding, "this %s %s %s, which it is not sure to reach before that is freed", author_name(footprint),
                footprint->writes ? "writes" : "reads", object_describe(object, text, sizeof text));
    object_add_notes(object, finding);
    finding_end(finding, "free it later in the same stream, or make the freeing stream wait for an event");
}

static bool is_silent(const Transfer *transfer) {
    Extent extent = transfer->extent;
    if (extent.width != extent_bytes(extent)) return false;
    if (transfer->from.start) return !memcmp(transfer->to.start, transfer->from.start, extent.width);
    for (size_t i = 0; i < extent.width; i++)
        if ((uint8_t)transfer->to.start[i] != (uint8_t)(transfer->pattern >> i % 4 * 8)) return false;
    return true;
}

static void check_side(Side side, Extent extent, Footprint footprint, bool silent) {
    if (!(footprint.object = side.object)) return;
    if (work_is_after_free(current, side.object)) report_freed(&footprint);
    for (size_t row = 0; row < extent.height * extent.depth; row++) {
        uint64_t start = row_offset(side, row, extent);
        footprint_add(&footprint, (Stretch){start, MIN(start + extent.width, side.object->bytes), .silent = silent});
    }
    footprint_leave(&footprint, current);
}

void work_check_transfer(const Transfer *transfer) {
    if (!current) return;
    check_lock();
    Side to = find_side(transfer->to), from = find_side(transfer->from);
    bool silent = has_streams && to.object && to.object->footprints && is_silent(transfer);
    check_side(from, transfer->extent, (Footprint){.author = AUTHOR_COPY}, false);
    check_side(to, transfer->extent, (Footprint){.author = AUTHOR_COPY, .writes = true}, silent);
    copy_states(to, from, transfer->extent);
    check_unlock();
}

/* Libraries. */

void check_library_access(Pitched rows, Extent extent, bool writes, bool is_exact) {
    if (!current) return;
    check_lock();
    Side side = find_side(rows);
    check_side(side, is_exact ? extent : (Extent){0}, (Footprint){.author = AUTHOR_LIBRARY, .writes = writes}, false);
    if (writes) copy_states(side, (Side){0}, extent);
    check_unlock();
}

void check_library_strays(uint64_t address, size_t bytes, bool writes) {
    check_lock();
    const Object *object = object_at(address);
    bool is_freed = object && object->freed;
    json_t *finding =
        current ? finding_begin(is_freed ? FINDING_USE_AFTER_FREE : FINDING_OUT_OF_BOUNDS, &current->place, NULL, 1)
                : NULL;
    if (finding) {
        char text[400];
        finding_say(finding, "this library call %s %zu bytes %s", writes ? "writes" : "reads", bytes,
                    is_freed ? "of freed memory" : "that are not in one allocation");
        if (object) {
            finding_note(finding, NULL, "they start at offset %" PRIu64 " of %s", address - object->start,
                         object_describe(object, text, sizeof text));
            object_add_notes(object, finding);
        }
        finding_end(finding, "see that its pointers are the device's, and test its sizes and leading dimensions");
    }
    check_unlock();
}
