#include "check/places.h"

#include "base/kernel_name.h"
#include "base/percent.h"
#include "base/stack.h"
#include "base/toolkit.h"
#include "check/findings.h"
#include "check/python.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

enum { MOST_INLINED = 16 };

typedef struct Stack {
    uint64_t hash;
    char *traceback; /* of Python, or NULL */
    UT_hash_handle hh;
    uint32_t depth;
    void *frames[];
} Stack;

static Stack *stacks;

Place place_of_frames(void *const *frames, uint32_t depth) {
    char *traceback = python_traceback();
    uint64_t hash =
        XXH3_64bits_withSeed(frames, depth * sizeof *frames, traceback ? XXH3_64bits(traceback, strlen(traceback)) : 0);
    Stack *stack;
    check_lock();
    HASH_FIND(hh, stacks, &hash, sizeof hash, stack);
    if (!stack && (stack = malloc(sizeof *stack + depth * sizeof *frames))) {
        *stack = (Stack){hash, traceback, .depth = depth};
        memcpy(stack->frames, frames, depth * sizeof *frames);
        HASH_ADD(hh, stacks, hash, sizeof hash, stack);
    } else {
        free(traceback);
    }
    check_unlock();
    return (Place){.stack = stack};
}

Place place_here(void) {
    void *frames[STACK_DEPTH];
    return place_of_frames(frames, (uint32_t)backtrace(frames, STACK_DEPTH));
}

uint64_t place_hash(const Place *place, uint64_t seed) {
    if (!place) return seed;
    uint64_t identity[4] = {place->stack ? place->stack->hash : 0, place->site};
    if (place->kernel) ptx_fingerprint(place->kernel->module->ptx, identity + 2);
    return XXH3_64bits_withSeed(identity, sizeof identity, seed);
}

json_t *json_escaped(const char *text) {
    char buffer[3 * PATH_MAX + 1];
    return json_string(percent_encode(buffer, sizeof buffer, text));
}

static void add_frame(json_t *list, PtxFrame frame) {
    json_array_append_new(
        list, json_pack("{so si si}", "file", json_escaped(frame.file), "line", frame.line, "column", frame.column));
}

bool site_is_toolkits(const Kernel *kernel, uint32_t site) {
    const PtxModule *ptx = kernel->module->ptx;
    PtxFrame frame;
    return ptx_site_frames(ptx, ptx_site_to_blame(ptx, site), &frame, 1) && is_in_toolkit(frame.file);
}

static json_t *describe_site(const Kernel *kernel, uint32_t site) {
    PtxFrame frames[MOST_INLINED];
    json_t *list = json_array();
    uint32_t count =
        ptx_site_frames(kernel->module->ptx, ptx_site_to_blame(kernel->module->ptx, site), frames, MOST_INLINED);
    for (uint32_t i = 0; i < count; i++) add_frame(list, frames[i]);
    char name[KERNEL_NAME_BYTES];
    kernel_name_readable(kernel->ptx->name, name);
    PtxSite ptx = ptx_site(kernel->module->ptx, site);
    return json_pack("{so so si ss}", "kernel", json_escaped(name), "frames", list, "ptx_line", ptx.ptx_line,
                     "instruction", ptx.instruction);
}

static bool is_in_package(const void *address) {
    Dl_info info;
    return dladdr(address, &info) && is_in_toolkit(info.dli_fname);
}

/* Python's own frames take the place of its interpreter's and its packages'. */
static json_t *describe_stack(const Stack *stack) {
    void *frames[STACK_DEPTH] = {0};
    uint32_t depth = 0;
    for (uint32_t i = 0; stack && i < stack->depth && !python_holds(stack->frames[i]); i++)
        if (!python_is_present() || !is_in_package(stack->frames[i])) frames[depth++] = stack->frames[i];
    char path[PATH_MAX], *text = stack_describe(frames, depth);
    json_t *list = json_loads(text ? text : "[]", 0, NULL), *script = json_array();
    free(text);
    uint32_t line;
    for (const char *rest = stack ? stack->traceback : NULL; python_next_frame(&rest, path, &line);)
        add_frame(script, (PtxFrame){path, line, 0});
    return json_pack("{so so}", "stack", list, "frames", script);
}

/* In a kernel of the toolkit's own, such as Thrust's, the user's line is the one that launched it. */
json_t *place_describe(const Place *place) {
    if (!place || !place->kernel) return place ? describe_stack(place->stack) : NULL;
    json_t *site = describe_site(place->kernel, place->site);
    if (place->stack && site_is_toolkits(place->kernel, place->site)) {
        json_t *launch = describe_stack(place->stack);
        json_object_set(site, "stack", json_object_get(launch, "stack"));
        json_array_extend(json_object_get(site, "frames"), json_object_get(launch, "frames"));
        json_decref(launch);
    }
    return site;
}
