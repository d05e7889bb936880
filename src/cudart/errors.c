/* The last error, the errors' texts, and the notice of launch errors that nobody read. */
#include "base/bits.h"
#include "base/fork_lock.h"
#include "base/journal.h"
#include "base/kernel_name.h"
#include "cudart/runtime.h"
#include "driver/extension.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    char kernel[KERNEL_NAME_BYTES], shape[256];
    cudaError_t error;
    pid_t process, thread;
    unsigned long count; /* 0 for a free entry */
} UnreadError;

static _Thread_local cudaError_t last_error;
FORK_SAFE_MUTEX(unread_lock);
static UnreadError unread[16];

static void report_to_checker(cudaError_t error) {
    if (!device_is_cpu()) return;
    __typeof__(lockstepReportCall) *report = device_extension("lockstepReportCall");
    report((CUresult)error, api_error_name((int)error), unread);
}

cudaError_t set_last_error(cudaError_t error) {
    if (error == cudaErrorNotReady) return error;
    last_error = error;
    report_to_checker(error);
    return error;
}

int api_refuse(const char *entry_point) {
    api_unsupported("%s", entry_point);
    return set_last_error(cudaErrorNotSupported);
}

/* After a fault every launch fails with the fault's code, which says nothing about that launch. */
static bool is_sticky(cudaError_t error) {
    return error == cudaErrorIllegalAddress || error == cudaErrorAssert || error == cudaErrorLaunchTimeout ||
           (error >= cudaErrorHardwareStackError && error <= cudaErrorLaunchFailure);
}

void note_failed_launch(const char *kernel, const cudaLaunchConfig_t *config, const char *cause, cudaError_t error) {
    if (!journal_is_active() || is_sticky(error)) return;
    UnreadError note = {.error = error, .process = getpid(), .thread = gettid()};
    dim3 grid = config->gridDim, block = config->blockDim;
    kernel_name_readable(kernel, note.kernel);
    snprintf(note.shape, sizeof note.shape, "grid (%u,%u,%u), block (%u,%u,%u), %zu bytes of dynamic shared memory%s",
             grid.x, grid.y, grid.z, block.x, block.y, block.z, config->dynamicSmemBytes, cause);
    pthread_mutex_lock(&unread_lock);
    UnreadError *place = NULL;
    for (UnreadError *entry = unread; entry < unread + COUNT_OF(unread); entry++) {
        bool same = entry->error == error && entry->thread == note.thread && !strcmp(entry->kernel, note.kernel);
        if (entry->count ? same : !place) place = entry;
    }
    if (place) {
        note.count = place->count + 1;
        *place = note;
    }
    pthread_mutex_unlock(&unread_lock);
}

__attribute__((destructor)) static void name_unread_errors(void) {
    pid_t process = getpid(); /* a forked child has its parent's notes */
    for (const UnreadError *entry = unread; entry < unread + COUNT_OF(unread); entry++) {
        if (!entry->count || entry->process != process) continue;
        char times[32] = "";
        if (entry->count > 1) snprintf(times, sizeof times, " %lu times", entry->count);
        say("the launch of kernel `%s` failed%s with %s, and the program never read the error (%s); call "
            "cudaGetLastError() after a launch",
            entry->kernel, times, cudaGetErrorName(entry->error), entry->shape);
    }
}

cudaError_t cudaPeekAtLastError(void) {
    if (!last_error) return cudaSuccess;
    pid_t thread = gettid();
    pthread_mutex_lock(&unread_lock);
    for (UnreadError *entry = unread; entry < unread + COUNT_OF(unread); entry++)
        if (entry->thread == thread && entry->error == last_error) entry->count = 0;
    pthread_mutex_unlock(&unread_lock);
    return last_error;
}

cudaError_t cudaGetLastError(void) {
    cudaError_t error = cudaPeekAtLastError();
    last_error = cudaSuccess;
    return error;
}

static const char *or_unrecognized(const char *text) { return text ? text : "unrecognized error code"; }

const char *cudaGetErrorName(cudaError_t error) { return or_unrecognized(api_error_name((int)error)); }
const char *cudaGetErrorString(cudaError_t error) { return or_unrecognized(api_error_description((int)error)); }
