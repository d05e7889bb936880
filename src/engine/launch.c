/* Spreads a grid's blocks over threads.
 *
 * Blocks of a structured kernel never wait for one another, so each thread takes a stretch of its own, which suits
 * the caches, and then helps with the others'. Those of a general kernel start in index order, since scans wait on
 * earlier blocks; when a thread's blocks all wait, it takes on more, up to what the GPU could hold at once. */
#include "base/machine.h"
#include "engine/block.h"
#include "engine/host.h"
#include "engine/signals.h"
#include "engine/workers.h"

#include <sched.h>
#include <stdlib.h>

enum {
    MAX_STRETCHES = 64,
    CLAIMS_PER_STRETCH = 32,
    LONGEST_ROW = 256,                 /* blocks between looks at whether to stop */
    BRIEF_SLOTS = 8000,                /* issue slots that take about as long as a hand-over */
    LEAST_CLAIM_TIME = MICROSECOND,    /* claiming costs a tenth of it */
    ALONE_TIME = 5 * MICROSECOND,      /* waking helpers does not pay for less */
    FAIR_SHARE_TIME = 2 * MILLISECOND, /* how long other threads get to come for their share of waiting blocks */
    QUIET_TIME = 3,                    /* seconds before a terminal is shown progress */
    CACHED_BYTES = 24 << 20,           /* of output that the next kernel may still find in the caches */
    OBSERVED_ALONE_THREADS = 1 << 14,  /* an observer sees so small a grid the same way each time */
    BLOCKS_PER_SM = 32,
    THREADS_PER_SM = 2048,
};

typedef struct {
    _Alignas(64) atomic_uint_fast64_t next;
    uint64_t end;
} Stretch;

typedef struct {
    Grid grid;
    unsigned threads, stretch_count;
    atomic_uint joined, resident;
    uint64_t claim, most_resident;
    uint64_t started, deadline; /* the first thread stops claiming at the deadline, if there is one */
    uint64_t block_nanoseconds;
    unsigned shown_percent; /* plus one */
    Stretch stretches[MAX_STRETCHES];
} Job;

uint64_t schedule_seed(void) {
    static atomic_uint_fast64_t cached; /* odd once read */
    if (!cached) {
        const char *text = getenv("LOCKSTEP_SEED");
        uint64_t mixed = text && *text ? scatter(strtoull(text, NULL, 10) + 1) >> 24 | UINT64_C(1) << 40 : 0;
        cached = mixed << 1 | 1;
    }
    return cached >> 1;
}

static bool must_stop(const Grid *grid) {
    const atomic_bool *cancel = grid->launch->cancel;
    return atomic_load_explicit(&grid->stopped, memory_order_relaxed) ||
           (cancel && atomic_load_explicit(cancel, memory_order_relaxed));
}

static void show_progress(Job *job, uint64_t now) {
    if (now - job->started < (uint64_t)QUIET_TIME * SECOND || !isatty(STDERR_FILENO)) return;
    uint64_t left = 0;
    for (const Stretch *stretch = job->stretches; stretch < job->stretches + job->stretch_count; stretch++)
        left += stretch->end - MIN(stretch->next, stretch->end);
    unsigned percent = (unsigned)(100 - 100.0 * (double)left / (double)job->grid.cluster_count);
    if (percent + 1 == job->shown_percent) return;
    char name[64];
    describe_kernel(job->grid.launch->kernel, 0, name, sizeof name);
    dprintf(STDERR_FILENO, "\rlockstep: %s: %u%%\033[K", name, percent);
    job->shown_percent = percent + 1;
}

static Seat *add_seat(Runner *runner, Seat **link) {
    if (!(*link = seat_take(runner->grid)))
        runner_fail(runner, 0, STATUS_OUT_OF_MEMORY, "no memory for its blocks' shared and local memory");
    runner->block = (*link)->blocks;
    return *link;
}

static void place_cluster(const Grid *grid, uint64_t number, uint32_t position[3]) {
    if (grid->launch->chosen) number = grid->launch->chosen[number];
    position[0] = (uint32_t)(number % grid->clusters_in[0]);
    position[1] = (uint32_t)(number / grid->clusters_in[0] % grid->clusters_in[1]);
    position[2] = (uint32_t)(number / grid->clusters_in[0] / grid->clusters_in[1]);
}

static void run_clusters(Runner *runner, uint64_t first, uint64_t end) {
    const Grid *grid = runner->grid;
    Seat *seat = runner->seats ? runner->seats : add_seat(runner, &runner->seats);
    CodeFunction *start = code_function(grid->code, 0);
    bool by_rows = grid->code->image->region_count == 1 && grid->cluster_blocks == 1 && !grid->observer;
    uint32_t position[3];
    place_cluster(grid, first, position);
    for (uint64_t number = first, count; number < end && !must_stop(grid); number += count) {
        count = by_rows ? MIN(MIN(end - number, grid->clusters_in[0] - position[0]), LONGEST_ROW) : 1;
        if (grid->launch->chosen) place_cluster(grid, number, position);
        bool runs = seat_assign(seat, grid, position);
        for (Block *block = seat->blocks; runs && block < seat->blocks + seat->block_count; block++) {
            runner->block = block;
            uint32_t region = start(&block->context, 0, grid->index_count, (uint32_t)count);
            while (region) region = code_function(grid->code, region)(&block->context, 0, grid->index_count, 1);
        }
        position[0] += (uint32_t)count - 1;
        for (unsigned d = 0; d < 3 && ++position[d] == grid->clusters_in[d]; d++) position[d] = 0;
    }
}

/* With a seed there is one thread, which goes through the grid from a point and in a direction that the seed picks. */
static void run_claim(Runner *runner, uint64_t first, uint64_t end) {
    uint64_t seed = schedule_seed(), count = runner->grid->cluster_count;
    if (!seed) run_clusters(runner, first, end);
    for (uint64_t i = first; seed && i < end; i++) {
        uint64_t number = (seed / 2 % count + (seed % 2 ? count - 1 - i : i)) % count;
        run_clusters(runner, number, number + 1);
    }
}

/* The first thread to arrive times its own blocks, which leaves out what waking the others cost. */
static void run_structured(Job *job, Runner *runner, unsigned arrival) {
    uint64_t start = arrival || !job->started ? 0 : machine_nanoseconds(), done = 0;
    for (unsigned i = 0; i < job->stretch_count; i++) {
        Stretch *stretch = &job->stretches[(arrival + i) % job->stretch_count];
        while (stretch->next < stretch->end && !must_stop(&job->grid)) {
            uint64_t first = atomic_fetch_add(&stretch->next, job->claim);
            if (first >= stretch->end) break;
            uint64_t count = MIN(job->claim, stretch->end - first);
            run_claim(runner, first, first + count);
            if (!start) continue;
            uint64_t now = machine_nanoseconds();
            done += count;
            job->block_nanoseconds = (now - start) / MAX(done, 1) + 1;
            if (job->deadline && now > job->deadline) return;
            show_progress(job, now);
        }
    }
}

/* Gives the seat at `link` the next cluster; makes the seat if there is none. */
static bool admit(Job *job, Runner *runner, Seat **link) {
    if (job->stretches->next >= job->stretches->end) return false;
    Seat *seat = *link ? *link : add_seat(runner, link);
    uint32_t position[3];
    do {
        uint64_t number = atomic_fetch_add(&job->stretches->next, 1);
        if (number >= job->stretches->end) return false;
        place_cluster(&job->grid, number, position);
    } while (!seat_assign(seat, &job->grid, position));
    scheduler_start(seat);
    return true;
}

static void drop_seat(Job *job, Seat **link) {
    Seat *seat = *link;
    if (!seat) return;
    *link = seat->next;
    seat_give_back(seat, &job->grid);
    job->resident--;
}

/* Adds up to `count` clusters at the end of the list. Returns how many. */
static uint64_t admit_more(Job *job, Runner *runner, Seat **end, uint64_t count) {
    uint64_t admitted = 0;
    for (; admitted < count && job->stretches->next < job->stretches->end; admitted++, end = &(*end)->next) {
        if (job->resident++ < job->most_resident && admit(job, runner, end)) continue;
        if (*end)
            drop_seat(job, end);
        else
            job->resident--;
        break;
    }
    return admitted;
}

static void run_general(Job *job, Runner *runner, unsigned arrival) {
    uint64_t fair_share = divide_up(MIN(job->most_resident, job->grid.cluster_count), job->threads), waiting_since = 0;
    uint64_t held = admit_more(job, runner, &runner->seats, 1);
    while (held && !must_stop(&job->grid)) {
        Seat **link = &runner->seats;
        bool finished = false;
        while (*link) {
            bool is_fair = observer && job->stretches->next >= job->stretches->end;
            if (scheduler_run(runner, *link, is_fair) == CLUSTER_WAITING) {
                link = &(*link)->next;
                continue;
            }
            finished = true;
            if (held == 1 && admit(job, runner, link)) break;
            drop_seat(job, link);
            held--;
        }
        if (!arrival && job->started && job->stretches->next % CLAIMS_PER_STRETCH == 0)
            show_progress(job, machine_nanoseconds());
        if (!held) held = admit_more(job, runner, &runner->seats, 1);
        if (finished) {
            waiting_since = 0;
            continue;
        }
        uint64_t now = machine_nanoseconds();
        waiting_since = waiting_since ? waiting_since : now;
        bool patient = now - waiting_since < FAIR_SHARE_TIME;
        uint64_t admitted =
            admit_more(job, runner, link, patient ? MIN(held, fair_share - MIN(held, fair_share)) : held);
        held += admitted;
        if (admitted && patient) waiting_since = 0;
        if (!admitted && !patient) sched_yield();
    }
}

static void take_part(void *data) {
    Job *job = data;
    Runner runner, *outer = current_runner;
    runner.grid = &job->grid;
    runner.seats = NULL;
    runner.block = NULL;
    runner.builtin_site = 0;
    runner.fault.happened = false;
    uint32_t float_mode = host_enter_float_mode(job->grid.launch->kernel->ptx->flushes_denormals);
    current_runner = &runner;
    if (!sigsetjmp(runner.escape, 0))
        (job->grid.code->image->general ? run_general : run_structured)(job, &runner, job->joined++);
    current_runner = outer;
    if (runner.fault.happened) runner_report_fault(&runner);
    while (runner.seats) drop_seat(job, &runner.seats);
    host_leave_float_mode(float_mode);
}

static void describe_grid(Grid *grid, const Launch *launch, KernelCode *code, Error *error) {
    static atomic_uint_fast64_t launches;
    *grid = (Grid){.launch = launch,
                   .code = code,
                   .observer = observer_of(launch),
                   .cluster_blocks = 1,
                   .cluster_count = 1,
                   .cached_bytes = CACHED_BYTES,
                   .error = error};
    grid->may_defer = code->image->defers && deferred_is_allowed(launch, &code->image->roots);
    grid->id = atomic_fetch_add_explicit(&launches, 1, memory_order_relaxed) + 1;
    grid->index_count =
        code->image->layout.count ? code->image->layout.count : launch->block[0] * launch->block[1] * launch->block[2];
    for (unsigned d = 0; d < 3; d++) {
        grid->cluster_blocks *= grid->cluster[d] = MAX(launch->cluster[d], 1);
        uint32_t together = !d && code->image->merged_blocks ? code->image->merged_blocks : grid->cluster[d];
        grid->cluster_count *= grid->clusters_in[d] = (uint32_t)divide_up(launch->grid[d], together);
    }
    if (launch->chosen) grid->cluster_count = launch->chosen_count;
}

static void share_out(Job *job, uint64_t first, unsigned threads) {
    uint64_t count = job->grid.cluster_count - first;
    job->threads = threads = (unsigned)MIN(threads, count);
    job->joined = 0;
    job->stretch_count = job->grid.code->image->general ? 1 : MIN(threads, MAX_STRETCHES);
    uint64_t last = job->grid.code->block_nanoseconds, share = divide_up(count, job->stretch_count);
    job->claim = MAX(share / CLAIMS_PER_STRETCH, MAX(MIN(last ? LEAST_CLAIM_TIME / last : 0, share), 1));
    for (unsigned i = 0; i < job->stretch_count; i++) {
        job->stretches[i].next = i ? job->stretches[i - 1].end : first;
        job->stretches[i].end = first + (uint64_t)((unsigned __int128)count * (i + 1) / job->stretch_count);
    }
}

static bool is_brief(const Launch *launch, const KernelCode *code) {
    const CodeImage *image = code->image;
    uint64_t gangs = divide_up(launch->block[0] * launch->block[1] * launch->block[2], 1U << image->layout.gang_bits);
    uint64_t blocks =
        (uint64_t)divide_up(launch->grid[0], MAX(image->merged_blocks, 1)) * launch->grid[1] * launch->grid[2];
    return image->brief_cost && blocks <= BRIEF_SLOTS && blocks * gangs * image->brief_cost <= BRIEF_SLOTS;
}

bool launch_is_brief(const Launch *launch) {
    const KernelCode *code = code_find(launch);
    return code && is_brief(launch, code);
}

bool launch_may_wait(const Launch *launch) {
    const KernelCode *code = code_find(launch);
    return !code || code->image->general;
}

Status launch_prepare(const Launch *launch, Error *error) {
    KernelCode *code;
    return code_get(launch, &code, error);
}

/* A kernel that was quick last time starts alone, and calls for help if it turns out not to be. */
static void run_timed(Job *job) {
    KernelCode *code = job->grid.code;
    uint64_t count = job->grid.cluster_count, done = 0, last = code->block_nanoseconds;
    job->started = machine_nanoseconds();
    bool was_large = code->block_bytes && count >= CACHED_BYTES / code->block_bytes;
    job->grid.cached_bytes = was_large ? 0 : CACHED_BYTES / workers_count();
    if (last && count <= ALONE_TIME / last) {
        job->deadline = job->started + 2 * ALONE_TIME;
        share_out(job, 0, 1);
        take_part(job);
        done = MIN(job->stretches->next, count);
        job->deadline = 0;
    }
    if (done < count && !must_stop(&job->grid)) {
        share_out(job, done, workers_count());
        workers_run(job->threads - 1, take_part, job);
    }
    code->block_nanoseconds = (uint32_t)MIN(job->block_nanoseconds, UINT32_MAX);
    code->block_bytes = (uint32_t)MIN(job->grid.streamable_bytes / MAX(count, 1), UINT32_MAX);
    if (job->shown_percent) dprintf(STDERR_FILENO, "\r\033[K");
}

Status launch_run(const Launch *launch, Error *error) {
    KernelCode *code;
    if (code_get(launch, &code, error)) return error->status;
    signals_reclaim(is_brief(launch, code));
    Job job;
    describe_grid(&job.grid, launch, code, error);
    job.resident = job.shown_percent = 0;
    job.started = job.deadline = job.block_nanoseconds = 0;
    uint64_t per_sm = MIN(BLOCKS_PER_SM, THREADS_PER_SM / (launch->block[0] * launch->block[1] * launch->block[2]));
    job.most_resident = MAX(launch->sm_count * per_sm / job.grid.cluster_blocks, 1);
    IrQuietRange quiet[IR_QUIET_RANGES];
    bool repeatable = observer && job.grid.cluster_count * job.grid.index_count <= OBSERVED_ALONE_THREADS;
    bool alone = repeatable || job.grid.cluster_count == 1 || is_brief(launch, code) || schedule_seed();
    if (job.grid.observer && !observe_grid(&job.grid, alone || workers_count() == 1, quiet))
        return error_set(error, STATUS_OUT_OF_MEMORY, "out of host memory");
    if (alone) {
        share_out(&job, 0, 1);
        job.claim = job.grid.cluster_count;
        take_part(&job);
    } else {
        run_timed(&job);
    }
    if (job.grid.observer) job.grid.observer->end_grid(job.grid.observed);
    return job.grid.stopped ? error->status : STATUS_OK;
}
