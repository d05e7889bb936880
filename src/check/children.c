/* Races between a kernel and those that it launches. A child follows what its launching thread had done or learnt by
 * then, and nothing else of its ancestors'. Their records are kept until it has run, and compared with its own. */
#include "check/pages.h"

#include "engine/children.h"

#include <inttypes.h>
#include <stdlib.h>

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

typedef struct Birth {
    const void *params; /* what the child's launch will name */
    GridState *parent;
    Moment moment;
    UT_hash_handle hh;
} Birth;

static Birth *unborn;

void on_launch(const BuiltinCall *call) {
    BlockState *block = block_of(call);
    each_lane(lane, call->active) {
        Birth *birth = call->arguments[2].u64[lane] != TAIL_LAUNCH_STREAM ? malloc(sizeof *birth) : NULL;
        if (!birth) continue;
        *birth = (Birth){memory_translate(call->arguments[1].u64[lane]), block->grid,
                         .moment = order_moment(block, call->first_thread + lane)};
        check_lock();
        block->grid->references++;
        HASH_ADD_PTR(unborn, params, birth);
        check_unlock(); // NOLINT(clang-analyzer-unix.Malloc): the table holds it
    }
}

Birth *birth_take(const Launch *launch) {
    Birth *birth;
    HASH_FIND_PTR(unborn, &launch->params, birth);
    if (birth) HASH_DEL(unborn, birth);
    return birth;
}

void birth_release(Birth *birth) {
    if (birth) grid_release(birth->parent);
    free(birth);
}

void births_abandon(const CheckWork *work) {
    for (Birth *birth = unborn, *next; birth; birth = next) {
        next = birth->hh.next;
        if (birth->parent->work != work) continue;
        HASH_DEL(unborn, birth); // NOLINT(clang-analyzer-unix.Malloc): it cannot follow the table
        birth_release(birth);
    }
}

typedef struct {
    const GridState *child;
    const Birth *birth;
    const Object *object;
    const Page *mine, *theirs;
    uint64_t start;
} Comparison;

static void report(const Comparison *c, Record mine, bool writes, Record theirs, bool wrote, uint64_t offset) {
    const GridState *parent = c->birth->parent;
    Place place = place_in(c->child->kernel, record_site(c->child, mine));
    Place other = place_in(parent->kernel, record_site(parent, theirs));
    json_t *finding = finding_begin(FINDING_RACE, &place, &other, 1);
    if (!finding) return;
    char text[400];
    finding_say(finding, "this global %s races with a %s by the kernel that launched it", writes ? "write" : "read",
                wrote ? "write" : "read");
    finding_note_other(finding, "that is here, by %s",
                       thread_name(parent, theirs >> parent->block_shift, record_thread(theirs)).text);
    finding_note(finding, NULL, "both touch offset %" PRIu64 " of %s", offset,
                 object_describe(c->object, text, sizeof text));
    object_add_notes(c->object, finding);
    finding_end(finding, "put __syncthreads() before the launch, and what uses the child's results in a tail launch");
}

static void compare_planes(const Comparison *c, unsigned my_plane, unsigned their_plane) {
    const Record *my_records = c->mine->planes[my_plane], *their_records = c->theirs->planes[their_plane];
    bool writes = plane_holds_writes(my_plane), wrote = plane_holds_writes(their_plane);
    if (!my_records || !their_records || !(writes || wrote)) return;
    unsigned step = 1U << MIN(c->mine->cell_shift, c->theirs->cell_shift);
    for (uint64_t at = 0; at < MIN(PAGE_BYTES, c->object->bytes - c->start); at += step) {
        Record mine = my_records[at >> c->mine->cell_shift], theirs = their_records[at >> c->theirs->cell_shift];
        if (!mine || !theirs || (record_scope(mine) && record_scope(theirs)) ||
            (mine & RECORD_SILENT && wrote && !same_values_race) ||
            moment_follows(c->birth->parent, &c->birth->moment, theirs))
            continue;
        report(c, mine, writes, theirs, wrote, c->start + at);
        return;
    }
}

/* A child that polls may have synchronised with its ancestor through memory. */
void compare_with_ancestors(GridState *child, Region *region) {
    for (const Birth *birth = child->birth; birth; birth = birth->parent->birth) {
        Region *other = grid_find_region(birth->parent, region->object);
        if (!other || child->polled & birth->parent->published || child->published & birth->parent->polled) continue;
        for (size_t index = MAX(region->first_page, other->first_page); index < MIN(region->end_page, other->end_page);
             index++) {
            Comparison c = {child,
                            birth,
                            region->object,
                            region_page(child, region, index),
                            region_page(birth->parent, other, index),
                            index * PAGE_BYTES};
            for (unsigned pair = 0; c.mine && c.theirs && pair < PLANE_COUNT * PLANE_COUNT; pair++)
                compare_planes(&c, pair / PLANE_COUNT, pair % PLANE_COUNT);
        }
    }
}
