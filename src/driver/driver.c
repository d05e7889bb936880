/* The driver's life: from cuInit, through fork, to exit. */
#include "driver/driver.h"

#include "base/journal.h"
#include "base/machine.h"
#include "driver/checking.h"
#include "driver/library.h"
#include "driver/profiling.h"
#include "driver/queue.h"
#include "engine/block.h"

API_HEADERS_BEGIN
#include <cudaProfiler.h>
API_HEADERS_END

enum { EXIT_PATIENCE = SECOND, BRIEF_EXIT_PATIENCE = 20 * MILLISECOND };

_Thread_local bool driver_in_callback;
static _Thread_local volatile bool in_call __attribute__((tls_model("initial-exec")));

static pthread_mutex_t lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
static _Atomic CUresult availability = CUDA_ERROR_NOT_INITIALIZED;
static CUresult init_result;
static bool forked;

static struct {
    uint64_t count;
    CUfunction first;
} unwaited;

void driver_lock(void) { pthread_mutex_lock(&lock); }
void driver_unlock(void) { pthread_mutex_unlock(&lock); }

CUresult driver_enter(void) {
    TRY(availability);
    REQUIRE_OR(!driver_is_beneath(), NOT_PERMITTED);
    in_call = true;
    driver_lock();
    if (profiling) profiling_enter();
    return CUDA_SUCCESS;
}

void driver_return(void) {
    if (profiling) profiling_leave();
    driver_unlock();
    in_call = false;
}

bool driver_is_beneath(void) { return in_call || driver_in_callback; }

unsigned long long driver_new_id(void) {
    static unsigned long long last;
    return ++last;
}

CUresult driver_result(Status status) {
    switch (status) {
    case STATUS_OK: return CUDA_SUCCESS;
    case STATUS_OUT_OF_MEMORY: return CUDA_ERROR_OUT_OF_MEMORY;
    case STATUS_INVALID_IMAGE: return CUDA_ERROR_INVALID_IMAGE;
    case STATUS_NO_PTX: return CUDA_ERROR_NO_BINARY_FOR_GPU;
    case STATUS_INVALID_PTX:
    case STATUS_UNRESOLVED_SYMBOL: return CUDA_ERROR_INVALID_PTX;
    case STATUS_UNSUPPORTED: return CUDA_ERROR_NOT_SUPPORTED;
    case STATUS_ILLEGAL_ADDRESS:
    case STATUS_STACK_OVERFLOW: return CUDA_ERROR_ILLEGAL_ADDRESS;
    case STATUS_MISALIGNED_ADDRESS: return CUDA_ERROR_MISALIGNED_ADDRESS;
    case STATUS_ASSERT: return CUDA_ERROR_ASSERT;
    case STATUS_TRAP: return CUDA_ERROR_LAUNCH_FAILED;
    case STATUS_DEADLOCK: return CUDA_ERROR_LAUNCH_TIMEOUT;
    default: return CUDA_ERROR_UNKNOWN;
    }
}

CUresult driver_lacks(const char *use) {
    api_unsupported("%s", use);
    return CUDA_ERROR_NOT_SUPPORTED;
}

/* Exit and fork. */

void driver_note_launch(CUfunction function) {
    if (!unwaited.count++) unwaited.first = function;
}

void driver_note_wait(void) { unwaited.count = 0; }

static void name_unwaited_work(void) {
    if (!unwaited.count && !queue_has_work(NULL)) return;
    char work[512] = "the work in its streams";
    Function *function;
    if (unwaited.count && !function_find(unwaited.first, NULL, &function))
        describe_kernel(function->kernel, 0, work, sizeof work);
    say("the program exited without waiting for %s%s; call cudaDeviceSynchronize() first, or its output and errors are "
        "lost",
        work, unwaited.count > 1 ? " and the launches after it" : "");
}

/* As on a GPU, pending work is abandoned and what it printed is lost. It is stopped here because the program's
 * memory and libraries are about to go. The waits are bounded: a callback may be blocked for good, and a signal
 * handler that calls exit may have interrupted the very work or lock that we wait for. */
static void shut_down(void) {
    if (forked) return;
    availability = CUDA_ERROR_DEINITIALIZED;
    if (profiling && !driver_is_beneath()) profiling_finish();
    uint64_t deadline = machine_nanoseconds() + (driver_is_beneath() ? BRIEF_EXIT_PATIENCE : EXIT_PATIENCE);
    for (bool stopped = false, running = true; running && machine_nanoseconds() < deadline;) {
        if (!pthread_mutex_trylock(&lock)) {
            if (!stopped && journal_is_active() && !driver_is_beneath()) name_unwaited_work();
            if (!stopped) context_fail_all(CUDA_ERROR_DEINITIALIZED);
            stopped = true;
            running = queue_shut_down();
            driver_unlock();
        }
        if (running) nanosleep(&(struct timespec){.tv_nsec = 100 * MICROSECOND}, NULL);
    }
}

/* A GPU's context does not survive fork either. */
static void enter_child(void) {
    forked = true;
    availability = CUDA_ERROR_NOT_INITIALIZED;
}

/* Start. */

static CUresult start(void) {
    TRY(setup_read());
    launch_start();
    pthread_atfork(NULL, NULL, enter_child);
    checking_start(shut_down);
    profiling_start();
    if (!checking) atexit(shut_down);
    availability = CUDA_SUCCESS;
    return CUDA_SUCCESS;
}

static void start_once(void) { init_result = start(); }

CUresult cuInit(unsigned Flags) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    REQUIRE(Flags == 0);
    pthread_once(&once, start_once);
    TRY(init_result);
    return availability;
}

CUresult cuDriverGetVersion(int *driverVersion) { return ANSWER(driverVersion, CUDA_VERSION); }

/* These mark a range for a profiler, and do nothing when none is attached. */
CUresult cuProfilerStart(void) {
    ENTER_CONTEXT(context);
    return CUDA_SUCCESS;
}

CUresult cuProfilerStop(void) { return cuProfilerStart(); }
