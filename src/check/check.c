/* Starting and finishing, and the errors of API calls. */
#include "check/grid.h"
#include "check/python.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <stdlib.h>
#include <string.h>

bool same_values_race;

void check_open(const char *path) { findings_open(path); }

void check_start(void) {
    place_here(); /* the first loads the unwinder, which a signal handler could not */
    same_values_race = getenv("LOCKSTEP_SAME_VALUE");
    watch_system_calls();
    python_ask_for_lines();
    observer = &checker;
}

void check_finish(void) { findings_flush(); }

/* How many frames there are up to the outermost in `library`. `name` gets that one's, if it is an entry point. */
static uint32_t count_inner_frames(void *const *frames, uint32_t depth, const void *library, const char **name) {
    Dl_info inside, frame;
    uint32_t count = 0;
    for (uint32_t i = 0; i < depth && dladdr(library, &inside) && (!count || count == i); i++) {
        if (!dladdr((char *)frames[i] - 1, &frame) || frame.dli_fbase != inside.dli_fbase) continue;
        count = i + 1;
        *name = frame.dli_sname;
    }
    return count;
}

void check_call_failed(CheckFailure failure) {
    static _Thread_local struct {
        const struct Stack *stack;
        uintptr_t frame;
    } last;
    static atomic_bool told_of_fault;
    if (failure.sticky && (findings_exist() || atomic_exchange(&told_of_fault, true))) return;
    void *frames[STACK_DEPTH];
    const char *name = NULL;
    uint32_t depth = (uint32_t)backtrace(frames, STACK_DEPTH),
             inner = count_inner_frames(frames, depth, failure.library, &name);
    Place place = place_of_frames(frames + inner, MIN(depth - inner, STACK_DEPTH * 3 / 4));
    /* One call's error is set again by each function that it passes through on its way out. */
    bool is_echo = last.stack == place.stack && last.frame < (uintptr_t)__builtin_frame_address(0);
    last.stack = place.stack;
    last.frame = (uintptr_t)__builtin_frame_address(0);
    json_t *finding = is_echo ? NULL : finding_begin(FINDING_API_ERROR, &place, NULL, 1);
    if (!finding) return;
    if (failure.entry_point) name = failure.entry_point;
    finding_say(finding, "%s failed with %s%s%s",
                !name                          ? "this call"
                : strstr(name, "LaunchKernel") ? "this launch"
                                               : name,
                failure.error ? failure.error : "an unknown error", failure.description ? ": " : "",
                failure.description ? failure.description : "");
    finding_end(finding, failure.sticky ? "a kernel failed earlier; its message is above" : NULL);
}
