/* Turns a kernel's wild access into an error that names its source line, and explains the host's own. */
#include "base/journal.h"
#include "base/kernel_name.h"
#include "codegen/window.h"
#include "engine/block.h"
#include "engine/host.h"
#include "engine/memory.h"
#include "engine/signals.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

_Thread_local Runner *current_runner;

void describe_kernel(const Kernel *kernel, uint32_t site, char *text, size_t size) {
    char name[KERNEL_NAME_BYTES];
    kernel_name_readable(kernel->ptx->name, name);
    int used = snprintf(text, size, "kernel `%s`", name);
    if (!site || (size_t)used >= size) return;
    PtxSite place = ptx_site(kernel->module->ptx, site);
    if (place.file)
        snprintf(text + used, size - (size_t)used, " at %s:%u", place.file, place.line);
    else
        snprintf(text + used, size - (size_t)used, " at PTX line %u (`%s`)", place.ptx_line, place.instruction);
}

static void stop_grid(const Runner *runner, uint32_t site, Status status, const char *cause) {
    if (atomic_exchange(&runner->grid->stopped, true)) return;
    char place[768];
    describe_kernel(runner->grid->launch->kernel, site, place, sizeof place);
    error_set(runner->grid->error, status, "%s: %s", place, cause);
}

void runner_fail(Runner *runner, uint32_t site, Status status, const char *cause) {
    stop_grid(runner, site, status, cause);
    siglongjmp(runner->escape, 1);
}

static bool is_near(uint64_t offset, uint64_t marker) { return offset - (marker - WINDOW_GUARD) < 2 * WINDOW_GUARD; }

/* The commonest way to get a pointer that is not the device's is to pass one. Counts from 1; 0 for none. */
static uint32_t find_host_pointer(const Launch *launch) {
    const PtxKernel *kernel = launch->kernel->ptx;
    for (uint32_t i = 0; i < kernel->param_count; i++) {
        uint64_t value = 0;
        unsigned char resident;
        if (kernel->params[i].bytes == sizeof value)
            memcpy(&value, (const char *)launch->params + kernel->params[i].offset, sizeof value);
        bool mapped = value && !mincore((void *)(value & ~(uint64_t)(getpagesize() - 1)), 1, &resident);
        if (mapped && !memory_translate(value)) return i + 1;
    }
    return 0;
}

void runner_report_fault(Runner *runner) {
    uint32_t site = runner->builtin_site, argument;
    code_site_at(runner->grid->code, runner->fault.instruction, &site);
    uint64_t offset = runner->fault.address - memory_window();
    const uint64_t *id = &runner->block->context.specials[IR_BLOCK_ID];
    Status status = is_near(offset, WINDOW_MISALIGNED) ? STATUS_MISALIGNED_ADDRESS : STATUS_ILLEGAL_ADDRESS;
    char reason[200] = "outside every allocation", cause[400];
    if (status == STATUS_MISALIGNED_ADDRESS)
        strcpy(reason, "at an address that is not a multiple of its size");
    else if (offset >= WINDOW_HALF + WINDOW_BLOCKS)
        strcpy(reason, "outside its shared or local memory");
    else if (is_near(offset, WINDOW_ILLEGAL) && (argument = find_host_pointer(runner->grid->launch)))
        snprintf(reason, sizeof reason,
                 "through a pointer that is not the device's. Argument %u points to host memory: copy the data to "
                 "memory from cudaMalloc, or use cudaMallocManaged",
                 argument);
    else if (is_near(offset, WINDOW_ILLEGAL))
        strcpy(reason, "through a pointer that is null or not the device's");
    char who[100] = "a block";
    if (!runner->grid->code->image->merged_blocks)
        snprintf(who, sizeof who, "block (%lu,%lu,%lu)", id[0], id[1], id[2]);
    snprintf(cause, sizeof cause, "%s address: %s %s %s", status == STATUS_ILLEGAL_ADDRESS ? "illegal" : "misaligned",
             who, runner->fault.is_write ? "wrote" : "read", reason);
    stop_grid(runner, site, status, cause);
}

static bool on_fault(const siginfo_t *info, void *context) {
    Runner *runner = current_runner;
    uint64_t offset = (uintptr_t)info->si_addr - memory_window();
    if (runner && runner->block) {
        runner->fault = (__typeof__(runner->fault)){(uintptr_t)info->si_addr, host_interrupted_at(context), true,
                                                    host_fault_was_write(context)};
        siglongjmp(runner->escape, 1);
    }
    if (observer && observer->host_fault((uintptr_t)info->si_addr, context)) return true;
    if (offset < WINDOW_HALF)
        say("the host %s device memory at %p, which crashes on a GPU too. Copy it with cudaMemcpy, or allocate it with "
            "cudaMallocManaged",
            host_fault_was_write(context) ? "wrote to" : "read", info->si_addr);
    return false;
}

/* Describing allocates, which can block a thread that is outside generated code, so that one gives the raw name first.
 * The process is about to be killed. */
static void on_where(int number, siginfo_t *info, void *context) {
    (void)number;
    (void)info;
    const Runner *runner = current_runner;
    if (!runner) return;
    char place[768];
    uint32_t site = runner->builtin_site;
    if (!code_site_at(runner->grid->code, host_interrupted_at(context), &site)) {
        snprintf(place, sizeof place, "kernel `%s`", runner->grid->launch->kernel->ptx->name);
        journal_record(JOURNAL_RUNNING, place);
    }
    describe_kernel(runner->grid->launch->kernel, site, place, sizeof place);
    journal_record(JOURNAL_RUNNING, place);
}

static void install_handlers(void) {
    signals_start(on_fault);
    struct sigaction action = {.sa_sigaction = on_where, .sa_flags = SA_SIGINFO | SA_RESTART};
    if (journal_is_active()) sigaction(JOURNAL_WHERE_SIGNAL, &action, NULL);
}

void launch_start(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, install_handlers);
}
