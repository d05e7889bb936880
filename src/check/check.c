/* Starting and finishing, and the errors of API calls. */
#include "check/grid.h"

#include <dlfcn.h>
#include <string.h>

void check_start(const char *path) {
    findings_open(path);
    observer = &checker;
}

void check_finish(void) { findings_flush(); }

/* Removes the frames up to the outermost in `library`, and returns that one's function if it is an entry point. */
static const char *leave_library(Place *place, const void *library) {
    Dl_info inside, frame;
    const char *name = NULL;
    uint32_t first = 0;
    if (!dladdr(library, &inside)) return NULL;
    for (uint32_t i = 0; i < place->depth; i++) {
        if (!dladdr((char *)place->stack[i] - 1, &frame) || frame.dli_fbase != inside.dli_fbase) continue;
        if (first == i || !first) first = i + 1;
        if (first == i + 1) name = frame.dli_sname;
    }
    place->depth = MIN(place->depth - first, STACK_DEPTH / 2);
    memmove(place->stack, place->stack + first, place->depth * sizeof *place->stack);
    return name;
}

void check_call_failed(const char *error, const char *description, const void *library, bool sticky) {
    static _Thread_local struct {
        void *caller;
        uintptr_t frame;
    } last;
    static atomic_bool told_of_fault;
    if (sticky && (findings_exist() || atomic_exchange(&told_of_fault, true))) return;
    Place place = place_here();
    const char *name = leave_library(&place, library);
    /* One call's error is set again by each function that it passes through on its way out. */
    bool is_echo = last.caller == place.stack[0] && last.frame < (uintptr_t)__builtin_frame_address(0);
    last.caller = place.stack[0];
    last.frame = (uintptr_t)__builtin_frame_address(0);
    json_t *finding = is_echo ? NULL : finding_begin(FINDING_API_ERROR, &place, NULL, 1);
    if (!finding) return;
    bool is_launch = name && strstr(name, "LaunchKernel");
    finding_say(finding, "%s failed with %s: %s",
                is_launch ? "this launch"
                : name    ? name
                          : "this call",
                error, description);
    finding_end(finding, sticky ? "a kernel failed earlier; its message is above" : NULL);
}
