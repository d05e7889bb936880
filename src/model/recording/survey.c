#include "model/recording/survey.h"

#include "ir/kernel.h"

#include <string.h>

enum {
    LEAST_BLOCKS = 64, /* in a grid that is worth compiling the witnesses for */
    LEAST_THREADS = 1 << 15,
    LEAST_FAMILY = 6,
    MOST_FAMILIES = 256,
    SURVEYED_SHARE = 4, /* at most one block in so many, and at most: */
    MOST_SURVEYED = 1024,
    CORNERS = 8,
};

/* Sums of a block's witnesses with random weights. The same witness has the same weight in every block. */
typedef struct {
    uint64_t level, plane, count;
    uint64_t *origins; /* by probe: its first address with the top bit set, or 0 */
} Digest;

typedef struct {
    Box box;
    uint32_t peeled; /* a bit for each axis whose ends have been cut off */
} Candidate;

typedef Vec(Candidate) Candidates;

typedef struct {
    Launch launch;
    const Listing *listing;
    Arena *arena;
    uint32_t count, done, limit;
    uint64_t numbers[MOST_SURVEYED];
    Digest digests[MOST_SURVEYED];
    Families families;
} Survey;

static Digest *find_digest(Survey *survey, uint64_t number) {
    for (uint32_t i = survey->count; i--;)
        if (survey->numbers[i] == number) return &survey->digests[i];
    return NULL;
}

static uint64_t weight_of(uint64_t place) {
    uint64_t mixed = scatter(place + 1);
    return scatter(mixed ^ mixed >> 32) | 1;
}

static void take_witness(const BuiltinCall *call) {
    Digest *digest = call->observed;
    uint32_t kind = call->arguments[0].u32[0] & low_bits(EVENT_KIND_BITS),
             probe = call->arguments[0].u32[0] >> EVENT_KIND_BITS;
    const uint64_t *values = call->arguments[1].u64;
    uint64_t weight = weight_of(digest->count++), origin = 0, sum = 0;
    if (kind == WITNESS_ADDRESS) {
        if (!digest->origins[probe]) {
            digest->origins[probe] = values[trailing_zeros(call->active)] | UINT64_C(1) << 63;
            digest->plane += weight * digest->origins[probe];
        }
        origin = digest->origins[probe];
    }
    for (unsigned lane = 0; lane < WARP_SIZE; lane++)
        sum += call->active >> lane & 1 ? weight_of(~(uint64_t)lane - 1) * (values[lane] - origin) : 0;
    digest->level += weight * call->active;
    *(kind == WITNESS_PLANE ? &digest->plane : &digest->level) += weight * sum;
}

static IrProgram *lower(const Launch *launch, Arena *arena) {
    return listing_witness(&((const Survey *)launch->observer_data)->listing->source, arena);
}

static void *begin_grid(const ObservedGrid *grid, IrQuietRange quiet[IR_QUIET_RANGES]) {
    (void)quiet;
    return grid->launch->observer_data;
}

static void *open_seat(void *survey) { return survey; }
static void forget(void *survey) { (void)survey; }

static void *begin_block(void *survey, uint64_t number, uint32_t rank, const ObservedBlock *places) {
    (void)rank, (void)places;
    return find_digest(survey, number);
}

static bool waiting(void *survey, bool stuck) { return (void)survey, stuck; }

static const Observer surveyor = {.lower = lower,
                                  .lowers_for = IR_SURVEYED,
                                  .begin_grid = begin_grid,
                                  .end_grid = forget,
                                  .open_seat = open_seat,
                                  .close_seat = forget,
                                  .begin_block = begin_block,
                                  .event = take_witness,
                                  .waiting = waiting};

static uint64_t length_of(const Box *box, unsigned axis) { return box->last[axis] - box->first[axis]; }

/* A box is judged by its corners, which are numbered by a bit for each axis, and by the first one's three neighbours.
 */
static uint64_t number_of(const Survey *survey, const Box *box, unsigned point) {
    uint64_t number = 0;
    for (unsigned axis = 3; axis--;) {
        uint64_t length = length_of(box, axis);
        uint64_t steps = point < CORNERS ? length * (point >> axis & 1) : length && point == CORNERS + axis;
        number = number * survey->launch.grid[axis] + box->first[axis] + steps;
    }
    return number;
}

static const Digest *digest_at(Survey *survey, const Box *box, unsigned point) {
    return find_digest(survey, number_of(survey, box, point));
}

/* False if too many blocks have been surveyed. */
static bool ask_about(Survey *survey, const Box *box) {
    for (unsigned point = 0; point < CORNERS + 3; point++) {
        if (digest_at(survey, box, point)) continue;
        if (survey->count == survey->limit) return false;
        survey->digests[survey->count].origins = arena_array(survey->arena, uint64_t, survey->listing->probes.count);
        survey->numbers[survey->count++] = number_of(survey, box, point);
    }
    return true;
}

static bool is_in_line(Survey *survey, const Box *box, unsigned corner) {
    const Digest *first = digest_at(survey, box, 0), *far = digest_at(survey, box, corner);
    uint64_t plane = first->plane;
    for (unsigned axis = 0; axis < 3; axis++) {
        const Digest *next = digest_at(survey, box, corner >> axis & 1 ? CORNERS + axis : 0);
        if (next->level != first->level) return false;
        plane += length_of(box, axis) * (next->plane - first->plane);
    }
    return far->level == first->level && far->plane == plane;
}

static void add_family(Survey *survey, const Box *box) {
    Family family = {*box, .stride_of = arena_array(survey->arena, uint32_t, survey->listing->probes.count)};
    const uint64_t *origins[4];
    for (unsigned i = 0; i < 4; i++) origins[i] = digest_at(survey, box, i < 3 ? CORNERS + i : 0)->origins;
    for (uint32_t probe = 0; probe < survey->listing->probes.count; probe++) {
        Stride stride;
        for (unsigned axis = 0; axis < 3; axis++) stride.bytes[axis] = origins[axis][probe] - origins[3][probe];
        uint32_t *index = &family.stride_of[probe];
        while (*index < family.strides.count && memcmp(&family.strides.items[*index], &stride, sizeof stride) != 0)
            ++*index;
        if (*index == family.strides.count) vec_push(survey->arena, &family.strides, stride);
    }
    vec_push(survey->arena, &survey->families, family);
}

/* Blocks at the ends differ most often, so those go first. */
static void split(Survey *survey, Candidate whole, unsigned axis, Candidates *parts) {
    uint32_t first = whole.box.first[axis], end = whole.box.last[axis] + 1;
    bool peels = !(whole.peeled >> axis & 1) && end - first > 2;
    uint32_t middle = first + (end - first) / 2,
             cuts[] = {first, peels ? first + 1 : middle, peels ? end - 1 : end, end};
    for (unsigned i = 0; i < 3; i++) {
        Candidate part = {whole.box, whole.peeled | 1U << axis};
        part.box.first[axis] = cuts[i];
        part.box.last[axis] = cuts[i + 1] - 1;
        uint64_t blocks = cuts[i + 1] > cuts[i];
        for (unsigned d = 0; d < 3; d++) blocks *= length_of(&part.box, d) + 1;
        if (blocks >= LEAST_FAMILY && ask_about(survey, &part.box)) vec_push(survey->arena, parts, part);
    }
}

static void judge(Survey *survey, Candidate candidate, Candidates *next) {
    const Box *box = &candidate.box;
    for (unsigned corner = 1; corner < CORNERS; corner++) {
        if (is_in_line(survey, box, corner)) continue;
        unsigned axis = trailing_zeros(corner);
        for (unsigned other = axis; other < 3; other++)
            if (corner >> other & 1 && length_of(box, other) > length_of(box, axis)) axis = other;
        split(survey, candidate, axis, next);
        return;
    }
    if (survey->families.count < MOST_FAMILIES) add_family(survey, box);
}

static void search(Survey *survey, Error *error) {
    const uint32_t *grid = survey->launch.grid;
    Candidates candidates = {0};
    vec_push(survey->arena, &candidates, (Candidate){.box.last = {grid[0] - 1, grid[1] - 1, grid[2] - 1}});
    ask_about(survey, &candidates.items->box);
    while (candidates.count) {
        survey->launch.chosen = survey->numbers + survey->done;
        survey->launch.chosen_count = survey->count - survey->done;
        if (survey->launch.chosen_count && launch_run(&survey->launch, error)) return;
        survey->done = survey->count;
        Candidates next = {0};
        vec_each(candidate, &candidates) judge(survey, *candidate, &next);
        candidates = next;
    }
}

Families survey(const Launch *launch, const Listing *listing, Arena *arena) {
    uint64_t blocks = (uint64_t)launch->grid[0] * launch->grid[1] * launch->grid[2];
    if (!listing->is_affine || launch->cluster[0] || blocks < LEAST_BLOCKS ||
        blocks < LEAST_THREADS / (launch->block[0] * launch->block[1] * launch->block[2]))
        return (Families){0};
    Error error;
    Boundary boundary = {.error = &error};
    arena->boundary = &boundary;
    Families families = {0};
    if (!setjmp(boundary.jump)) {
        Survey *own = arena_new(arena, Survey);
        own->launch = *launch;
        own->launch.observer = &surveyor;
        own->launch.observer_data = own;
        own->listing = listing;
        own->arena = arena;
        own->limit = (uint32_t)MIN(blocks / SURVEYED_SHARE, MOST_SURVEYED);
        search(own, &error);
        families = own->families;
    }
    arena->boundary = NULL;
    return families;
}
