/* The host's own accesses. While no work runs, pages are protected where work that the host has not waited for left a
 * footprint. An access that only shares a page with one is stepped over, so a report is exact to the byte. */
#include "engine/host.h"
#include "check/work.h"
#include "codegen/window.h"

#include <errno.h>
#include <execinfo.h>
#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* After so many steps under one raising of the guards they stay down, as each takes microseconds. */
enum { MOST_STEPS = 100000 };

static atomic_bool raised;
static unsigned steps;
static unsigned passing; /* instructions being stepped over, and system calls under way */
static struct sigaction previous_trap;
static _Thread_local bool is_stepping __attribute__((tls_model("initial-exec")));

static bool needs_guard(const Footprint *footprint) {
    const Object *object = footprint->object;
    if (object->kind == MEMORY_REGISTERED && !footprint->writes) return false; /* it may be mapped read-only */
    return host_can_touch(object) && !footprint->excused && !work_host_knows(footprint->slot, footprint->serial);
}

static void protect(const Footprint *footprint, int protection) {
    const Object *object = footprint->object;
    uint64_t page = (uint64_t)getpagesize();
    uint64_t start = (object->start + footprint->stretches->start) / page * page;
    uint64_t end = round_up(object->start + footprint->stretches[footprint->count - 1].end, page);
    if (object->shares_pages) {
        start = MAX(start, round_up(object->start, page));
        end = MIN(end, (object->start + object->bytes) / page * page);
    }
    if (start < end) mprotect((void *)start, end - start, protection);
}

static void protect_all(bool writes, int protection) {
    for (const Footprint *footprint = all_footprints; footprint; footprint = footprint->all_next)
        if (footprint->writes == writes && needs_guard(footprint)) protect(footprint, protection);
}

void guards_raise(void) {
    if (raised || work_is_running() || passing || !check_watches_host()) return;
    protect_all(false, PROT_READ);
    protect_all(true, PROT_NONE);
    raised = true;
}

void guards_lower(void) {
    if (!raised) return;
    protect_all(false, PROT_READ | PROT_WRITE);
    protect_all(true, PROT_READ | PROT_WRITE);
    raised = false;
}

typedef struct {
    uint64_t address, bytes;
    bool writes;
    const void *signal_context; /* NULL in a system call */
} HostAccess;

/* The stack of the faulting instruction, which is made to look like a return address. */
static Place place_of_fault(const void *signal_context) {
    if (!signal_context) return place_here();
    void *frames[STACK_DEPTH];
    uintptr_t instruction = host_interrupted_at(signal_context);
    uint32_t depth = (uint32_t)backtrace(frames, STACK_DEPTH), first = 0;
    while (first + 1 < depth && (uintptr_t)frames[first] != instruction) first++;
    frames[first] = (void *)(instruction + 1);
    return place_of_frames(frames + first, MAX(depth - first, 1));
}

static void report_device_access(const Object *object, const HostAccess *access) {
    Place place = place_of_fault(access->signal_context);
    bool freed = object && object->freed && host_can_touch(object);
    json_t *finding = finding_begin(freed ? FINDING_USE_AFTER_FREE : FINDING_HOST_ACCESS, &place, NULL, 1);
    if (!finding) return;
    char text[400];
    finding_say(finding, "the host %s %s memory", access->writes ? "writes" : "reads", freed ? "freed" : "device");
    if (object) {
        finding_note(finding, NULL, "the address is at offset %" PRIu64 " of %s", access->address - object->start,
                     object_describe(object, text, sizeof text));
        object_add_notes(object, finding);
    }
    finding_end(finding, freed ? NULL : "copy the data with cudaMemcpy, or allocate it with cudaMallocManaged");
}

static void report_early_access(const Footprint *footprint, const Stretch *stretch, uint64_t offset,
                                const HostAccess *access) {
    Place place = place_of_fault(access->signal_context), other = footprint_place(footprint, stretch);
    bool is_target = footprint->writes && footprint->author == AUTHOR_COPY;
    json_t *finding = finding_begin(is_target ? FINDING_HOST_ACCESS : FINDING_RACE, &place, &other, 1);
    if (!finding) return;
    char text[400];
    finding_say(finding, "the host %s memory that a %s may still be %s", access->writes ? "writes" : "reads",
                author_name(footprint), footprint->writes ? "writing" : "reading");
    finding_note_other(finding, "that access is here");
    finding_note(finding, NULL, "both touch offset %" PRIu64 " of %s", offset,
                 object_describe(footprint->object, text, sizeof text));
    if (footprint->kernel) finding_note(finding, &footprint->submitted, "the kernel was launched here");
    object_add_notes(footprint->object, finding);
    finding_end(finding, "wait first, with cudaStreamSynchronize, cudaEventSynchronize or cudaDeviceSynchronize");
}

static void on_trap(int number, siginfo_t *info, void *context) {
    (void)info;
    if (!is_stepping) {
        sigaction(number, &previous_trap, NULL);
        raise(number);
        return;
    }
    is_stepping = false;
    host_single_step(context, false);
    check_lock();
    passing--;
    if (++steps % MOST_STEPS) guards_raise();
    check_unlock();
}

static void step_over(void *signal_context) {
    struct sigaction action = {.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO}, old;
    sigaction(SIGTRAP, &action, &old);
    if (old.sa_sigaction != on_trap) previous_trap = old;
    passing += !is_stepping;
    is_stepping = true;
    host_single_step(signal_context, true);
}

/* The host may poll what a kernel updates strongly. An atomic does not reach it, though, unless its scope is the system
 * or the kernel follows the older custom of adding a fence. */
static bool may_be_polled(const Footprint *footprint, const Stretch *stretch) {
    if (!stretch->strong || footprint->has_fences) return stretch->strong;
    PtxSite site = ptx_site(footprint->kernel->module->ptx, stretch->site);
    return strstr(site.instruction, ".sys") || !(strstr(site.instruction, "atom.") || strstr(site.instruction, "red."));
}

static void judge(const Object *object, const HostAccess *access) {
    uint64_t offset = access->address - object->start;
    for (Footprint *footprint = object->footprints; footprint; footprint = footprint->next) {
        const Stretch *stretch = footprint_find(footprint, offset, access->bytes);
        if (!stretch || !needs_guard(footprint) || !(access->writes || footprint->writes) ||
            may_be_polled(footprint, stretch))
            continue;
        report_early_access(footprint, stretch, MAX(offset, stretch->start), access);
        footprint->excused = true;
    }
}

static bool is_not_the_hosts(uint64_t address, const Object *object) {
    return address - memory_window() < WINDOW_HALF || (object && object->freed);
}

/* Another thread may have lowered the guard since the fault, so the first fault at an address is always tried again. */
bool guards_handle_fault(uint64_t address, void *signal_context) {
    static _Thread_local uint64_t retried __attribute__((tls_model("initial-exec")));
    HostAccess access = {address, host_access_bytes(signal_context), host_fault_was_write(signal_context),
                         signal_context};
    /* At the start of a page, the fault may be for the end of a vector. */
    if (address % (uint64_t)getpagesize() == 0 && access.bytes > sizeof(uint64_t)) access.bytes = 1;
    check_lock();
    const Object *object = object_at(address);
    const Object *on_page = object ? object : object_on_page(address);
    bool guarded = on_page && host_can_touch(on_page) && !on_page->freed && (raised || retried != address);
    if (guarded) {
        retried = address;
        guards_lower();
        judge(on_page, &access);
        step_over(signal_context);
    } else if (is_not_the_hosts(address, object)) {
        report_device_access(object, &access);
    }
    check_unlock();
    return guarded;
}

bool guards_lend(const void *buffer, size_t bytes, bool writes) {
    HostAccess access = {(uint64_t)buffer, bytes, writes, NULL};
    if (!bytes || (!raised && access.address - memory_window() >= 2 * WINDOW_HALF)) return false;
    check_lock();
    const Object *object = object_at(access.address);
    bool lends = object && host_can_touch(object) && !object->freed;
    if (lends) {
        bool can_judge = raised;
        guards_lower();
        if (can_judge) judge(object, &access);
        passing++;
    } else if (object && is_not_the_hosts(access.address, object)) {
        report_device_access(object, &access);
    }
    check_unlock();
    return lends;
}

void guards_take_back(unsigned loans) {
    if (!loans) return;
    int error = errno;
    check_lock();
    passing -= loans;
    guards_raise();
    check_unlock();
    errno = error;
}
