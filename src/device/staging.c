/* Decides which copies are staged. Whatever is doubtful, and whatever fails on the way, is handed whole to the driver's
 * own call, so every error that a program sees is the driver's. */
#include "device/staging.h"

#include "base/bits.h"
#include "base/journal.h"
#include "device/pages.h"
#include "device/relay.h"
#include "device/tuning.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static enum { STAGING_OFF, STAGING_AUTO, STAGING_ALWAYS } mode;

static bool is_on_device(const CopyEnd *end) {
    CUdeviceptr base = 0, start = (uintptr_t)end->start;
    size_t bytes = 0;
    return end->place == PLACE_ARRAY ||
           (end->place == PLACE_DEVICE && !device_native.cuMemGetAddressRange(&base, &bytes, start) &&
            end->span <= bytes - (start - base));
}

/* The ring's events belong to the current context. */
static bool is_in_this_context(CUstream stream) {
    CUcontext current = NULL, owner = NULL;
    return !device_native.cuCtxGetCurrent(&current) && !device_native.cuStreamGetCtx(stream, &owner) &&
           owner == current;
}

static uint64_t expected_gain(size_t bytes, bool to_host) {
    return mode == STAGING_ALWAYS ? RING_AT_ANY_COST : bytes / (to_host ? BYTES_FOR_GAIN_OUT : BYTES_FOR_GAIN_IN);
}

/* Makes a ring if that pays, while the stream's earlier work goes on. */
static bool can_get_ring(uint64_t gain) {
    CUstreamCaptureMode capture_mode = capture_relax();
    Ring *ring = ring_take(gain);
    if (ring) ring_return(ring);
    capture_restore(capture_mode);
    return ring != NULL;
}

/* The program's own call, for the copy's last bytes: the driver judges the stream, the kinds of memory, an array's
 * bounds and any capture in progress, before anything else is written. */
static CUresult try_far_corner(const Copy *copy) {
    Triple whole = copy_extent(copy), corner = {MIN(whole.x, PAGE_BYTES), 1, 1};
    Copy part = copy_part(copy, (Triple){whole.x - corner.x, whole.y - 1, whole.z - 1}, corner);
    return copy_natively(&part);
}

/* Earlier work is waited for with no ring in hand, so no copy ever waits for another stream's kernels. */
static bool try_staging(const Copy *copy, CUresult *result) {
    CopyEnd target, source;
    if (!copy_find_ends(copy, &target, &source)) return false;
    bool to_host = target.place == PLACE_PAGEABLE;
    const CopyEnd *host = to_host ? &target : &source;
    size_t bytes = volume_of(copy_extent(copy));
    if (host->place != PLACE_PAGEABLE || !is_on_device(to_host ? &source : &target)) return false;
    if (!stream_is_running(copy->stream) || !is_in_this_context(copy->stream)) return false;
    if (to_host && host->span == bytes) pages_provide(host->start, bytes);
    uint64_t gain = expected_gain(bytes, to_host);
    if (bytes < LEAST_STAGED_BYTES || !can_get_ring(gain) || !pages_are_mapped(host)) return false;
    if ((*result = try_far_corner(copy))) return true;

    CUstreamCaptureMode capture_mode = capture_relax();
    Ring *ring = device_native.cuStreamSynchronize(copy->stream) ? NULL : ring_take(gain);
    bool done = ring && relay_copy(copy, host, to_host, ring);
    if (ring) ring_return(ring);
    capture_restore(capture_mode);
    return done;
}

CUresult staging_copy(const Copy *copy, bool *was_staged) {
    if (mode == STAGING_OFF || volume_of(copy_extent(copy)) < LEAST_EXAMINED_BYTES) return copy_natively(copy);
    int saved_errno = errno, cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    CUresult result = CUDA_SUCCESS;
    bool done = try_staging(copy, &result);
    pthread_setcancelstate(cancel_state, NULL);
    errno = saved_errno;
    *was_staged = done;
    return done ? result : copy_natively(copy);
}

static CUresult copy_plainly(const Copy *copy) { return staging_copy(copy, &(bool){false}); }

/* A GPU that shares the host's memory or its page tables reaches pageable memory at full speed. */
static bool has_a_link(void) {
    int is_integrated = 0, shares_tables = 0;
    device_native.cuDeviceGetAttribute(&is_integrated, CU_DEVICE_ATTRIBUTE_INTEGRATED, 0);
    device_native.cuDeviceGetAttribute(&shares_tables, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES,
                                       0);
    return !is_integrated && !shares_tables;
}

/* A forked child has neither the rings nor the crew. */
static void stop(void) { mode = STAGING_OFF; }

CUresult staging_start(void) {
    const char *setting = getenv("LOCKSTEP_STAGING");
    if (!setting || !*setting || !strcmp(setting, "auto")) {
        mode = device_is_cpu() || !has_a_link() ? STAGING_OFF : STAGING_AUTO;
    } else if (!strcmp(setting, "always")) {
        mode = STAGING_ALWAYS;
    } else if (strcmp(setting, "off") != 0) {
        say("LOCKSTEP_STAGING is `%s`; set it to auto, always or off", setting);
        return CUDA_ERROR_NOT_INITIALIZED;
    }
    if (mode == STAGING_OFF) return CUDA_SUCCESS;
    pthread_atfork(NULL, NULL, stop);
    copy_intercept(copy_plainly, LEAST_EXAMINED_BYTES);
    return CUDA_SUCCESS;
}
