/* Kernels, copies and the rest of a stream's work: each gets its step when it is submitted, and its times as it runs.
 */
#include "driver/profiling.h"

#include "base/machine.h"
#include "model/profiler.h"
#include "model/step_costs.h"

#include <sched.h>
#include <xxhash.h>

enum {
    LEAST_PATIENCE = 200 * MICROSECOND,
    MOST_BRIEF_WAITS = 256,
    BRIEF_WORK = MILLISECOND,
    LARGE_COPY_BYTES = 64 << 10,
    REMEMBERED = 1024,
};

/* The work that this thread is running. Its step goes to NULL once it has been filled in. */
typedef struct {
    const Stream *stream;
    Step *step;
} Running;

static _Thread_local Running running;

/* The profiler's ids and the library calls' share the notes. */
static uint32_t note_count;

/* Both last until the streams are next idle: some work may wait for the host; and some seems to. */
static atomic_bool may_stall, has_stalled;
static _Atomic uint64_t stalls, last_progress;

/* How many kernels that might have waited were brief, in a row. Settling each of very many costs too much. */
static _Atomic uint64_t brief_kernels;

/* Submitting. */

static bool crosses_link(const Step *step) { return step->kind == STEP_COPY_IN || step->kind == STEP_COPY_OUT; }

Step *profiling_submit(const Stream *stream, const WorkType *type, const void *data, Pace *pace) {
    Step step = {.flags = *pace == PACE_AWAITED ? STEP_BLOCKS : 0};
    bool may_wait = !type->describe || type->describe(data, &step);
    if ((may_stall || has_stalled) && !queue_is_held_back() && !queue_has_work(NULL)) may_stall = has_stalled = false;
    if (may_wait) may_stall = true;
    if (!may_wait && *pace == PACE_QUEUED) *pace = PACE_BRIEF;
    if (!type->describe) return NULL;
    if (crosses_link(&step)) step.subject = profiling_site_of(step.bytes);
    return profiling_add_in(stream, step);
}

/* Slow work looks just like work that waits for the host, so patience runs out a little more each time it is tried. */
void profiling_settle(Stream *stream) {
    static uint64_t patience = SECOND;
    Mark end = {.stream = stream, .count = stream->submitted};
    if (!may_stall) queue_wait(end);
    bool is_last = stream->kind == STREAM_INTERNAL;
    if (!may_stall || (!is_last && (has_stalled || brief_kernels > MOST_BRIEF_WAITS))) return;
    uint64_t limit = is_last ? 2ULL * SECOND : patience;
    stream->references++;
    for (uint64_t start = machine_nanoseconds(), waited = 0; !mark_is_reached(end) && waited < limit;) {
        driver_unlock();
        if (waited < LEAST_PATIENCE)
            sched_yield();
        else
            nanosleep(&(struct timespec){.tv_nsec = (long)(waited / 8)}, NULL);
        driver_lock();
        uint64_t progress = last_progress;
        start = MAX(start, progress);
        waited = machine_nanoseconds() - start;
    }
    if (!mark_is_reached(end)) {
        has_stalled = true;
        stalls++;
        patience = MAX(patience / 4, LEAST_PATIENCE);
    }
    queue_release(stream);
}

void profiling_launching(const Stream *stream, Function *function, const Launch *launch) {
    if (!function->instance->is_in_use) profiling_add((Step){.kind = STEP_LOAD});
    if (!function->is_in_use)
        profiling_note(
            json_pack("{ss si}", "site_of", function->kernel->ptx->name, "site_id", profiling_site_of(UINT64_MAX)));
    function->is_in_use = function->instance->is_in_use = true;
    profiling_reach(stream, launch->params, function->kernel->ptx->param_bytes / sizeof(uint64_t), sizeof(uint64_t),
                    function->kernel->loads_pointers);
}

/* Whether `key` was given lately. */
static bool remember(uint64_t table[REMEMBERED], uint64_t key) {
    uint64_t *slot = &table[XXH3_64bits(&key, sizeof key) % REMEMBERED];
    bool known = *slot == key;
    *slot = key;
    return known;
}

void profiling_describe_buffer(Step *step, const void *host, bool is_written) {
    static uint64_t buffers[REMEMBERED];
    if (!remember(buffers, (uint64_t)host)) step->flags |= STEP_NEW_BUFFER;
    if (is_written && step->bytes >= LARGE_COPY_BYTES && page_is_untouched((const char *)host + step->bytes / 2))
        step->flags |= STEP_UNTOUCHED;
}

void profiling_describe_library(Step *step, double operations, double bytes, unsigned element_bytes) {
    static struct {
        uint64_t key;
        uint32_t id;
    } notes[REMEMBERED];
    static bool started;
    if (!started) profiling_add((Step){.kind = STEP_LIBRARY_START});
    started = true;
    LibraryCost cost = library_cost(&setup.gpu.timing, operations, bytes, element_bytes);
    uint64_t key = XXH3_64bits((double[]){operations, bytes, element_bytes}, 3 * sizeof(double));
    __typeof__(*notes) *known = &notes[key % REMEMBERED];
    if (known->key != key) {
        const char *type = element_bytes == 8 ? "fp64" : element_bytes == 4 ? "fp32" : "tensor";
        *known = (__typeof__(*notes)){key, note_count++};
        profiling_note(json_pack("{si so sb sf ss sI sf s{sI}}", "kernel_id", known->id, "kernel",
                                 json_sprintf("cuBLAS (%s)", type), "library", true, "time_us", cost.time_us,
                                 "bottleneck", cost.is_bound_by_memory ? "dram" : type, "dram_bytes", (json_int_t)bytes,
                                 "arithmetic_intensity", operations / MAX(bytes, 1), "flops", type,
                                 (json_int_t)operations));
    }
    step->kind = STEP_LIBRARY;
    step->subject = known->id;
    step->time_us = cost.time_us;
    step->gpu_share = (float)cost.gpu_share;
    step->is_pending = true;
}

/* Running. */

CUresult profiling_run(const Stream *stream, Step *step, const WorkType *type, const void *data) {
    Running outer = running;
    running = (Running){stream, step};
    bool is_timed = step && (step->kind == STEP_LIBRARY || step->kind == STEP_HOST_WORK);
    uint64_t start = is_timed ? machine_nanoseconds() : 0, stalls_before = stalls;
    CUresult result = type->run(data, stream->context);
    running = outer;
    if (!outer.stream && may_stall) last_progress = machine_nanoseconds();
    if (!is_timed) return result;
    double time_us = (double)(machine_nanoseconds() - start) / MICROSECOND;
    driver_lock();
    if (step->kind == STEP_LIBRARY)
        step->cpu_us = (float)time_us;
    else if (stalls == stalls_before) /* otherwise it was waiting for a host that was waiting for it */
        step->time_us = time_us;
    step->is_pending = false;
    driver_unlock();
    return result;
}

CUresult profiling_run_nested(const WorkType *type, const void *data) {
    Step step = {.flags = STEP_NO_CALL}, *added = NULL;
    driver_lock();
    if (type->describe) {
        type->describe(data, &step);
        added = profiling_add_in(running.stream, step);
    }
    driver_unlock();
    return profiling_run(running.stream, added, type, data);
}

/* The id of the profile's note, which is written when the profile is first seen. */
static uint32_t note_profile(const KernelProfile *profile) {
    static uint32_t *ids, capacity;
    if (profile->id >= capacity) {
        uint32_t more = 2 * profile->id + 64, *grown = realloc(ids, more * sizeof *ids);
        if (!grown) return UINT32_MAX;
        memset(grown + capacity, 0, (more - capacity) * sizeof *ids);
        ids = grown;
        capacity = more;
    }
    if (!ids[profile->id]) ids[profile->id] = ++note_count;
    if (profile->details) {
        json_object_set_new(profile->details, "kernel_id", json_integer(ids[profile->id] - 1));
        profiling_note(profile->details);
    }
    return ids[profile->id] - 1;
}

/* The grids that a kernel launches come here too, and get their steps now. */
Status profiling_launch(const Launch *launch, Error *error) {
    static pthread_mutex_t cpu = PTHREAD_MUTEX_INITIALIZER;
    KernelProfile profile;
    double cpu_us;
    bool takes_turn = !launch_may_wait(launch);
    if (takes_turn) pthread_mutex_lock(&cpu);
    uint64_t start = takes_turn ? 0 : machine_nanoseconds();
    Status status = profiler_run(launch, &profile, &cpu_us, error);
    if (takes_turn) pthread_mutex_unlock(&cpu);
    if (status || *launch->cancel) return status;
    if (!takes_turn) brief_kernels = machine_nanoseconds() - start < BRIEF_WORK ? brief_kernels + 1 : 0;
    driver_lock();
    Step child = {.kind = STEP_KERNEL, .flags = STEP_NO_CALL, .is_pending = true};
    Step *step = running.step ? running.step : profiling_add_in(running.stream, child);
    running.step = NULL;
    uint32_t id = note_profile(&profile);
    if (step) {
        step->subject = id;
        step->time_us = profile.time_us;
        step->gpu_share = (float)profile.gpu_share;
        step->cpu_us = (float)cpu_us;
        step->is_pending = false;
    }
    driver_unlock();
    return STATUS_OK;
}

void profiling_copied(const Transfer *transfer) {
    if (profiling_is_watched || !running.step || !crosses_link(running.step)) return;
    Extent extent = transfer->extent;
    Pitched to = transfer->to;
    uint64_t digest = 0;
    XXH3_state_t *state = extent.height * extent.depth > 1 ? XXH3_createState() : NULL;
    if (state) {
        XXH3_64bits_reset(state);
        for (size_t z = 0; z < extent.depth; z++)
            for (size_t y = 0; y < extent.height; y++)
                XXH3_64bits_update(state, to.start + z * to.slice_pitch + y * to.row_pitch, extent.width);
        digest = XXH3_64bits_digest(state);
        XXH3_freeState(state);
    } else {
        digest = XXH3_64bits(to.start, extent.width);
    }
    driver_lock();
    running.step->digest = digest;
    driver_unlock();
}
