/* Races between streams. Each piece of work is compared, when it has run, with what earlier work left behind, so the
 * order in which the two happened to run does not matter. */
#include "check/work.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <utlist.h>

enum {
    MOST_PER_OBJECT = 256,
    MOST_STRETCHES = 1 << 20, /* of all footprints but the latest */
    MOST_EXACT = 1 << 16, /* past these, a footprint gives neighbours one site, and keeps to half its object's size */
};

Footprint *all_footprints;
static size_t stretch_count;

/* A kernel may wait for a flag on behalf of the work behind it in its stream. */
static _Atomic uint64_t polled_in[CHECK_SLOTS];

void footprints_follow(const CheckWork *work, uint64_t polled) { polled_in[work->slot] |= polled; }

static bool are_alike(const Stretch *x, const Stretch *y) {
    return x->site == y->site && x->strong == y->strong && x->silent == y->silent;
}

void footprint_add(Footprint *footprint, Stretch stretch) {
    Stretch *last = footprint->count ? &footprint->stretches[footprint->count - 1] : NULL;
    if (last && last->end == stretch.start &&
        (are_alike(last, &stretch) || (footprint->count > MOST_EXACT && last->strong == stretch.strong))) {
        last->end = stretch.end;
        last->silent |= stretch.silent;
        return;
    }
    if (footprint->count > MOST_EXACT + footprint->object->bytes / 2 / sizeof stretch) return;
    if (!footprint->stretches || footprint->count == footprint->capacity) {
        Stretch *grown = reallocarray(footprint->stretches, 2 * footprint->capacity + 1, sizeof stretch);
        if (!grown) return;
        footprint->stretches = grown;
        footprint->capacity = 2 * footprint->capacity + 1;
    }
    footprint->stretches[footprint->count++] = stretch;
}

static size_t first_ending_after(const Footprint *footprint, uint64_t offset) {
    return COUNT_WHILE(i, footprint->count, footprint->stretches[i].end <= offset);
}

const Stretch *footprint_find(const Footprint *footprint, uint64_t offset, uint64_t bytes) {
    size_t index = first_ending_after(footprint, offset);
    return index < footprint->count && footprint->stretches[index].start < offset + bytes ? &footprint->stretches[index]
                                                                                          : NULL;
}

Place footprint_place(const Footprint *footprint, const Stretch *stretch) {
    return footprint->kernel ? place_in(footprint->kernel, stretch->site) : footprint->submitted;
}

const char *author_name(const Footprint *footprint) {
    if (footprint->author == AUTHOR_COPY) return footprint->writes ? "copy or memset" : "copy";
    return footprint->author == AUTHOR_KERNEL ? "kernel" : "library call";
}

static const char *action_of(const Footprint *footprint) { return footprint->writes ? "write" : "read"; }

static void report_race(const Footprint *later, const Stretch *mine, const Footprint *earlier, const Stretch *theirs) {
    Place place = footprint_place(later, mine), other = footprint_place(earlier, theirs);
    json_t *finding = finding_begin(FINDING_RACE, &place, &other, 1);
    if (!finding) return;
    char text[400];
    bool is_branch = MAX(later->slot, earlier->slot) >= CHECK_STREAM_SLOTS;
    finding_say(finding, "this %s by a %s races with a %s by a %s in another %s", action_of(later), author_name(later),
                action_of(earlier), author_name(earlier), is_branch ? "stream or branch of a graph" : "stream");
    finding_note_other(finding, "the other access is here");
    finding_note(finding, NULL, "both touch offset %" PRIu64 " of %s", MAX(mine->start, theirs->start),
                 object_describe(later->object, text, sizeof text));
    if (later->kernel) finding_note(finding, &later->submitted, "this kernel was launched here");
    if (earlier->kernel) finding_note(finding, &earlier->submitted, "the other was launched here");
    object_add_notes(later->object, finding);
    finding_end(finding, "use one stream for both, or order them with cudaEventRecord and cudaStreamWaitEvent");
}

static void compare(const Footprint *later, const Footprint *earlier) {
    size_t i = first_ending_after(later, earlier->stretches->start),
           k = first_ending_after(earlier, later->stretches->start);
    while (i < later->count && k < earlier->count) {
        const Stretch *mine = &later->stretches[i], *theirs = &earlier->stretches[k];
        bool harmless = (mine->strong && theirs->strong) || (mine->silent && earlier->writes && !same_values_race);
        if (mine->start < theirs->end && theirs->start < mine->end && !harmless) {
            report_race(later, mine, earlier, theirs);
            return;
        }
        ++*(mine->end <= theirs->end ? &i : &k);
    }
}

static void drop(Footprint *footprint) {
    DL_DELETE(footprint->object->footprints, footprint);
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it is in both lists
    DL_DELETE2(all_footprints, footprint, all_prev, all_next);
    stretch_count -= footprint->count;
    free(footprint->stretches);
    free(footprint);
}

/* What races with the earlier then races with the later too. */
static bool supersedes(const Footprint *later, const Footprint *earlier) {
    if (later->slot != earlier->slot || later->writes != earlier->writes || later->count != earlier->count)
        return false;
    for (size_t i = 0; i < later->count; i++) {
        const Stretch *x = &later->stretches[i], *y = &earlier->stretches[i];
        if (x->start != y->start || x->end != y->end || x->strong != y->strong) return false;
    }
    return true;
}

void footprint_leave(const Footprint *footprint, const CheckWork *work) {
    Footprint *kept = footprint->count && work ? malloc(sizeof *kept) : NULL;
    if (!kept) {
        free(footprint->stretches);
        return;
    }
    *kept = *footprint;
    kept->slot = work->slot;
    kept->serial = work->serial;
    kept->submitted = work->place;
    Object *object = kept->object;
    unsigned count = 0;
    for (Footprint *earlier = object->footprints, *next; earlier; earlier = next, count++) {
        next = earlier->next;
        bool ordered = earlier->serial <= work->after.serials[earlier->slot] || work->order_unknown ||
                       earlier->published & (kept->polled | polled_in[work->slot]) || earlier->polled & kept->published;
        if (!ordered && (earlier->writes || kept->writes)) compare(kept, earlier);
        if (supersedes(kept, earlier)) drop(earlier);
    }
    if (count > MOST_PER_OBJECT && object->footprints) drop(object->footprints);
    while (stretch_count > MOST_STRETCHES) drop(all_footprints); // NOLINT(clang-analyzer-unix.Malloc): drop unlinks it
    stretch_count += kept->count;
    DL_APPEND(object->footprints, kept);
    DL_APPEND2(all_footprints, kept, all_prev, all_next);
}

void footprints_retire(void) {
    for (Footprint *footprint = all_footprints, *next; footprint; footprint = next) {
        next = footprint->all_next;
        if (work_all_know(footprint->slot, footprint->serial)) drop(footprint);
    }
}

void footprints_check_free(const Object *object) {
    for (const Footprint *footprint = object->footprints; footprint; footprint = footprint->next) {
        if (footprint->serial <= object->freed_after->serials[footprint->slot]) continue;
        Place place = footprint_place(footprint, footprint->stretches);
        json_t *finding = finding_begin(FINDING_USE_AFTER_FREE, &place, NULL, 1);
        if (!finding) continue;
        char text[400];
        finding_say(finding, "this %s of %s may come after another stream has freed it", action_of(footprint),
                    object_describe(object, text, sizeof text));
        object_add_notes(object, finding);
        finding_end(finding, "free it later in the same stream, or make the freeing stream wait for an event");
    }
}

void footprints_forget_object(Object *object) {
    if (!object->footprints) return;
    guards_lower();
    while (object->footprints) drop(object->footprints); // NOLINT(clang-analyzer-unix.Malloc): drop unlinks it
    guards_raise();
}

void footprints_forget_module(const Module *module) {
    guards_lower();
    for (Footprint *footprint = all_footprints, *next; footprint; footprint = next) {
        next = footprint->all_next;
        if (footprint->kernel && footprint->kernel->module == module) drop(footprint);
    }
    guards_raise();
}
