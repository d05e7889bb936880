/* Deadlock. The scheduler knows when barriers can never open. Threads that poll are stuck if, for a good while, every
 * resident block has been polling, nothing has changed memory, and the host is waiting too. */
#include "check/grid.h"

#include "base/machine.h"

#include <inttypes.h>
#include <utlist.h>

enum { LEAST_YIELDS = 50, MOST_NOTES = 6 };

#define PATIENCE (UINT64_C(2) * SECOND)
#define PATIENCE_WITH_HOST (UINT64_C(5) * SECOND) /* another of its threads may yet set the flag */
#define BLOCKED_TIME (UINT64_C(20) * MILLISECOND)
#define BLOCKED_TIME_IF_BUSY (UINT64_C(1) * SECOND)

atomic_bool progress_made;
_Atomic uint64_t polled_anywhere;

static SeatState *seats;
static _Atomic uint64_t last_progress, polling_since, blocking_since, last_query;
static atomic_int waiting_threads, blocking_work;

void waits_add_seat(SeatState *seat) {
    check_lock();
    DL_APPEND(seats, seat);
    check_unlock();
}

void waits_remove_seat(SeatState *seat) {
    check_lock();
    DL_DELETE(seats, seat);
    if (!seats) polling_since = polled_anywhere = 0;
    check_unlock();
}

void check_host_waits(bool waits) {
    waiting_threads += waits ? 1 : -1;
    note_progress();
}

void check_host_polls(void) { last_query = machine_nanoseconds(); }

void waits_count_blocking(int change) {
    if (change > 0) blocking_since = machine_nanoseconds();
    blocking_work += change;
}

bool check_work_needs_host(void) {
    uint64_t since = blocking_since;
    return blocking_work && machine_nanoseconds() - since > BLOCKED_TIME_IF_BUSY;
}

bool check_work_is_blocked(void) {
    uint64_t blocking = blocking_since, polling = polling_since, progress = last_progress, now = machine_nanoseconds();
    if (blocking_work && now - blocking > BLOCKED_TIME) return true;
    if (!polling) return false;
    check_lock();
    bool polls_host = seats && seats->grid->polls_host;
    check_unlock();
    return polls_host || now - polling > BLOCKED_TIME_IF_BUSY || (!progress_made && now - progress > BLOCKED_TIME);
}

typedef struct {
    const BlockState *block;
    uint32_t site, thread, warp_count;
    uint64_t address;
    bool polls;
} Wait;

static bool any_polls_between_barriers(const SeatState *seat) {
    const ObservedGrid *shape = &seat->grid->shape;
    for (const BlockState *block = seat->blocks; block < seat->blocks + shape->cluster_blocks; block++)
        for (const WarpState *warp = block->warps; warp < block->warps + shape->warp_count; warp++)
            if (warp->poll_site && warp->at_barrier != UINT32_MAX) return true;
    return false;
}

/* A warp that is wholly at a barrier has stopped polling, unless the loop that polls has the barrier in it. */
static unsigned gather_waits(const SeatState *seat, bool stuck, Wait waits[MOST_NOTES]) {
    const ObservedGrid *shape = &seat->grid->shape;
    unsigned count = 0;
    bool has_pollers = any_polls_between_barriers(seat);
    for (unsigned pass = stuck; pass < 2; pass++) {
        for (const BlockState *block = seat->blocks; block < seat->blocks + shape->cluster_blocks; block++) {
            for (uint32_t index = 0; index < shape->warp_count; index++) {
                const WarpState *warp = &block->warps[index];
                uint32_t site = pass ? warp->at_barrier ? warp->barrier_site : 0 : warp->poll_site, i = 0;
                if (!site || (!pass && has_pollers && warp->at_barrier == UINT32_MAX)) continue;
                while (i < count && waits[i].site != site) i++;
                uint32_t thread = index * WARP_SIZE + (pass ? trailing_zeros(warp->at_barrier) : warp->poll_lane);
                if (i == count && count < MOST_NOTES)
                    waits[count++] = (Wait){block, site, thread, 0, warp->poll_address, !pass};
                if (i < count) waits[i].warp_count++;
            }
        }
    }
    return count;
}

static void note_wait(json_t *finding, const Wait *wait, bool is_first) {
    const GridState *grid = wait->block->grid;
    Place place = place_in(grid->kernel, wait->site);
    const Object *object = wait->polls ? object_at(wait->address) : NULL;
    char text[400], what[500] = "";
    if (object)
        snprintf(what, sizeof what, " offset %" PRIu64 " of %s", wait->address - object->start,
                 object_describe(object, text, sizeof text));
    char others[40] = "";
    if (wait->warp_count > 1) snprintf(others, sizeof others, ", as do %u more warps", wait->warp_count - 1);
    finding_note(finding, is_first ? NULL : &place, "%s %s%s here%s",
                 thread_name(grid, wait->block->number, wait->thread).text,
                 wait->polls ? "polls" : "waits at the barrier", what, others);
}

static void report(const SeatState *seat, bool stuck) {
    Wait waits[MOST_NOTES] = {0};
    unsigned count = gather_waits(seat, stuck, waits);
    Place place = place_in(seat->grid->kernel, waits[0].site), other = place_in(seat->grid->kernel, waits[1].site);
    json_t *finding = finding_begin(FINDING_DEADLOCK, &place, count > 1 ? &other : NULL, 1);
    if (!finding) return;
    finding_say(finding, stuck ? "threads wait at barriers that the others will never reach"
                               : "threads wait for a change that no thread is left to make");
    for (unsigned i = 0; i < count; i++) note_wait(finding, &waits[i], !i);
    finding_end(finding, stuck ? "give each barrier the number of threads that really come to it"
                               : "see that the flag is set or the lock released on every path, that it is volatile or "
                                 "atomic, and that no block waits for one that cannot start until it has finished");
}

static bool is_hopeless(SeatState *seat) {
    uint64_t now = machine_nanoseconds();
    seat->yielded_at = now;
    if (!polling_since) polling_since = now;
    if (atomic_exchange(&progress_made, false)) last_progress = now;
    uint64_t since = last_progress;
    seat->yields = seat->yields_epoch == since ? seat->yields + 1 : 0;
    seat->yields_epoch = since;
    bool host_waits = waiting_threads || last_query + PATIENCE > now;
    uint64_t patience = seat->grid->polls_host || blocking_work || !waiting_threads ? PATIENCE_WITH_HOST : PATIENCE;
    if (now < since + patience || seat->yields < LEAST_YIELDS || !host_waits) return false;
    bool all_poll = true;
    check_lock();
    for (const SeatState *other = seats; other && all_poll; other = other->next)
        all_poll = other->yielded_at > since + patience / 2;
    check_unlock();
    return all_poll;
}

bool waits_judge(void *seat, bool stuck) {
    if (!stuck && !is_hopeless(seat)) return false;
    check_lock();
    report(seat, stuck);
    check_unlock();
    return true;
}
