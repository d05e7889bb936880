/* Counts a block without running it. Another of its family, whose addresses lie the same way within their lines, has
 * the same tallies, and asks L2 for the same lines but for a shift. */
#include "model/recording/recorder.h"

#include <stdlib.h>
#include <string.h>

enum { PRECEDENTS_PER_FAMILY = 64, MOST_VISITS = 1 << 21 /* in all precedents */ };

/* A block's visits with one stride. */
typedef struct {
    Visit *visits;
    uint32_t count, capacity;
    bool writes;
} Tour;

struct Precedent {
    atomic_uint_fast64_t alignment; /* a hash, or 0 while it is free */
    atomic_bool is_ready;
    atomic_uint_fast64_t followers;
    const Family *family;
    uint32_t position[3];
    uint64_t ops, longest_warp;
    uint64_t *tallies; /* the recorder's when the block began, and then what the block added */
    Tour *tours;       /* by stride */
};

Precedent *precedents_create(Families families) {
    return families.count ? calloc((size_t)families.count * PRECEDENTS_PER_FAMILY, sizeof(Precedent)) : NULL;
}

static bool holds(const Box *box, const uint32_t position[3]) {
    bool inside = true;
    for (unsigned axis = 0; axis < 3; axis++)
        inside &= position[axis] - box->first[axis] <= box->last[axis] - box->first[axis];
    return inside;
}

static const Family *family_at(Recorder *recorder, const uint32_t position[3]) {
    const Families *families = &recorder->recording->rehearsal->families;
    if (recorder->family && holds(&recorder->family->box, position)) return recorder->family;
    vec_each(family, families)
        if (holds(&family->box, position)) return recorder->family = family;
    return NULL;
}

static uint64_t distance(const Stride *stride, const uint32_t from[3], const uint32_t to[3]) {
    uint64_t bytes = 0;
    for (unsigned axis = 0; axis < 3; axis++) bytes += stride->bytes[axis] * ((uint64_t)to[axis] - from[axis]);
    return bytes;
}

/* Blocks in a row or column often read the very same lines, which L2 need not hear of again. */
static bool was_just_toured(const RecordedBlock *block, const Tour *tour, uint64_t shift) {
    const L2 *l2 = block->recorder->l2.cache;
    uint64_t key = scatter(scatter((uintptr_t)tour) + shift);
    RecentTour *recent = &block->recorder->recent_tours[key >> (64 - RECENT_TOUR_BITS)];
    if (recent->key == key && l2->clock - recent->clock < l2->capacity / 8) return true;
    *recent = (RecentTour){key, l2->clock};
    return false;
}

static void follow(const RecordedBlock *block, Precedent *precedent) {
    const Family *family = precedent->family;
    for (uint32_t i = 0; i < family->strides.count; i++) {
        const Tour *tour = &precedent->tours[i];
        uint64_t shift =
            (uint64_t)((int64_t)distance(&family->strides.items[i], precedent->position, block->places.position) /
                       LINE_BYTES);
        if (!tour->count || (!tour->writes && was_just_toured(block, tour, shift))) continue;
        for (uint32_t k = 0; k < tour->count; k++) {
            Visit visit = tour->visits[k];
            visit.line += shift;
            visit_l2(block->recorder, &visit, block->wave);
        }
    }
    atomic_fetch_add_explicit(&precedent->followers, 1, memory_order_relaxed);
    weigh_block(block, precedent->ops, precedent->longest_warp);
}

static void begin(RecordedBlock *block, Precedent *precedent, const Family *family) {
    size_t bytes = tally_bytes(block->recorder->listing);
    precedent->family = family;
    precedent->tallies = malloc(bytes);
    precedent->tours = calloc(family->strides.count + 1, sizeof(Tour));
    if (!precedent->tallies || !precedent->tours) return;
    memcpy(precedent->tallies, block->recorder->blocks, bytes);
    memcpy(precedent->position, block->places.position, sizeof precedent->position);
    block->precedent = precedent;
}

bool precedent_stands_in(RecordedBlock *block) {
    const Recording *recording = block->recorder->recording;
    const uint32_t *position = block->places.position;
    const Family *family = family_at(block->recorder, position);
    if (!family) return false;
    uint64_t alignment = 0;
    vec_each(stride, &family->strides)
        alignment = scatter(alignment + distance(stride, family->box.first, position) % LINE_BYTES);
    alignment |= UINT64_C(1) << 63;
    Precedent *row = recording->precedents + (family - recording->rehearsal->families.items) * PRECEDENTS_PER_FAMILY;
    for (uint64_t i = 0; i < PRECEDENTS_PER_FAMILY; i++) {
        Precedent *precedent = &row[((alignment >> 32) + i) % PRECEDENTS_PER_FAMILY];
        uint_fast64_t found = precedent->alignment;
        if (!found && atomic_compare_exchange_strong(&precedent->alignment, &found, alignment)) {
            begin(block, precedent, family);
            return false;
        }
        if (found != alignment) continue;
        if (!precedent->is_ready) return false;
        follow(block, precedent);
        return true;
    }
    return false;
}

/* Stores that fill a line between them become one. */
static bool joins_earlier(Recorder *recorder, const Tour *tour, const Visit *visit) {
    uint32_t *latest = &recorder->latest_visits[scatter(visit->line + visit->tally) >> (64 - RECENT_BITS)];
    Visit *earlier = *latest < tour->count ? &tour->visits[*latest] : NULL;
    if (!earlier || earlier->line != visit->line || earlier->tally != visit->tally ||
        earlier->is_partial != visit->is_partial) {
        *latest = tour->count;
        return false;
    }
    earlier->sectors |= visit->sectors;
    earlier->atomic_cycles += visit->atomic_cycles;
    return true;
}

void precedent_note(RecordedBlock *block, uint32_t stride, const Visit *visit) {
    Tour *tour = &block->precedent->tours[stride];
    tour->writes |= visit->writes;
    if (visit->writes && joins_earlier(block->recorder, tour, visit)) return;
    if ((tour->count == tour->capacity &&
         atomic_fetch_add(&block->recorder->recording->visit_count, tour->capacity) > MOST_VISITS) ||
        !make_room(&tour->visits, &tour->capacity, tour->count + 1, sizeof *visit))
        block->precedent = NULL;
    else
        tour->visits[tour->count++] = *visit;
}

void precedent_end(RecordedBlock *block, uint64_t ops, uint64_t longest_warp) {
    Precedent *precedent = block->precedent;
    const Recorder *recorder = block->recorder;
    const uint64_t *now = (const uint64_t *)recorder->blocks;
    for (size_t i = 0; i < tally_bytes(recorder->listing) / sizeof *now; i++)
        precedent->tallies[i] = now[i] - precedent->tallies[i];
    /* Each follower finds out for itself what L2 holds. */
    DramTally *dram = (DramTally *)(precedent->tallies + ((const uint64_t *)recorder->dram - now));
    for (uint32_t i = 0; i < recorder->listing->tally_count; i++)
        dram[i] = (DramTally){.scattered_lines = dram[i].scattered_lines,
                              .host_bytes = dram[i].host_bytes,
                              .partial_bytes = dram[i].partial_bytes};
    precedent->ops = ops;
    precedent->longest_warp = longest_warp;
    precedent->is_ready = true;
    block->precedent = NULL;
}

void precedents_settle(Recording *recording) {
    uint64_t *sums = (uint64_t *)recording->blocks;
    for (size_t i = 0;
         recording->precedents && i < (size_t)recording->rehearsal->families.count * PRECEDENTS_PER_FAMILY; i++) {
        Precedent *precedent = &recording->precedents[i];
        uint64_t followers = precedent->followers;
        for (size_t k = 0; followers && k < tally_bytes(recording->listing) / sizeof *sums; k++)
            sums[k] += followers * precedent->tallies[k];
        free(precedent->tallies);
        for (uint32_t k = 0; precedent->tours && k < precedent->family->strides.count; k++)
            free(precedent->tours[k].visits);
        free(precedent->tours);
    }
    free(recording->precedents);
}
