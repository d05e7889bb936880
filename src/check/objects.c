#include "check/objects.h"

#include "base/kernel_name.h"
#include "check/python.h"
#include "check/work.h"
#include "codegen/window.h"

#include <inttypes.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <utlist.h>

enum { MOST_DEAD = 1 << 16 };

static void *tree;
static Object *living, *dead;
static size_t dead_count;
static atomic_size_t host_object_count;
static atomic_bool forgives_leaks;

static int compare_ranges(const void *first, const void *second) {
    const Object *x = first, *y = second;
    return x->start + x->bytes <= y->start ? -1 : y->start + y->bytes <= x->start;
}

static Object *overlapping(uint64_t start, uint64_t bytes) {
    Object key;
    key.start = start;
    key.bytes = bytes;
    Object *const *node = start + bytes > start ? tfind(&key, &tree, compare_ranges) : NULL;
    return node ? *node : NULL;
}

Object *object_at(uint64_t address) { return overlapping(address, 1); }

Object *object_on_page(uint64_t address) {
    uint64_t page = (uint64_t)getpagesize();
    return overlapping(address / page * page, page);
}

Object *object_behind(const void *host) {
    Object *object = object_at((uint64_t)host);
    bool in_backing = (uint64_t)host - memory_window() - WINDOW_HALF < WINDOW_HALF;
    return object || !in_backing ? object : object_at((uint64_t)host - WINDOW_HALF);
}

void object_end(Object *object, const Place *place) {
    if (object->freed) return;
    if (place) object->ended = *place;
    object->freed = true;
    host_object_count -= host_can_touch(object);
    DL_DELETE(living, object); // NOLINT(clang-analyzer-core.NullDereference): it is in the list
    DL_APPEND(dead, object);
    dead_count++;
}

static void displace(Object *object) {
    object_end(object, NULL);
    if (!atomic_exchange(&object->displaced, true)) tdelete(object, &tree, compare_ranges);
}

Object *object_create(uint64_t start, uint64_t bytes, MemoryKind kind, ObjectRole role) {
    for (Object *old; (old = overlapping(start, bytes));) displace(old);
    Object *object = calloc(1, sizeof *object);
    if (!object) return NULL;
    object->start = start;
    object->bytes = bytes;
    object->host = kind == MEMORY_REGISTERED ? (char *)start : (char *)(start | WINDOW_HALF);
    object->kind = kind;
    object->role = role;
    if (!tsearch(object, &tree, compare_ranges)) {
        free(object);
        return NULL;
    }
    host_object_count += host_can_touch(object);
    DL_APPEND(living, object);
    return object;
}

bool check_watches_host(void) { return host_object_count; }

/* Definedness. */

void object_start_undefined(Object *object) { object->states = calloc(1, object->bytes + STATE_SLACK); }

void object_define(Object *object, uint64_t offset, uint64_t bytes) {
    if (object->states) memset(object->states + offset, BYTE_DEFINED, MIN(bytes, object->bytes - offset));
}

uint8_t *object_states(Object *object) {
    bool is_watched = object->role == OBJECT_ALLOCATION || object->role == OBJECT_HEAP;
    uint8_t *states = !object->states && is_watched ? malloc(object->bytes + STATE_SLACK) : NULL;
    if (states) object->states = memset(states, BYTE_DEFINED, object->bytes + STATE_SLACK);
    return object->states;
}

/* The first byte in [from, end) that is undefined, or `end`. */
static uint64_t find_fresh(const Object *object, uint64_t from, uint64_t end) {
    const uint8_t *states = object->states;
    for (const uint8_t *fresh; (fresh = memchr(states + from, BYTE_FRESH, end - from));) {
        from = (uint64_t)(fresh - states);
        object_notice_host_writes(object, from, MIN(end - from, 4096));
        if (*fresh == BYTE_FRESH) return from;
    }
    return end;
}

void object_review_states(Object *object) {
    if (!object->states) return;
    uint64_t known = object->defined_bytes, fresh = find_fresh(object, known, object->bytes);
    if (fresh == object->bytes && (fresh = find_fresh(object, 0, known)) == known) fresh = object->bytes;
    object->defined_bytes = fresh % object->bytes;
    if (fresh < object->bytes && (!object->freed || object->freed_after)) return;
    free(object->states);
    object->states = NULL;
}

void check_define(uint64_t address, size_t bytes) {
    check_lock();
    Object *object = object_at(address);
    if (object) object_define(object, address - object->start, bytes);
    check_unlock();
}

void objects_forget_oldest(void) {
    for (; dead_count > MOST_DEAD; dead_count--) {
        Object *object = dead;
        displace(object);
        footprints_forget_object(object);
        DL_DELETE(dead, object); // NOLINT(clang-analyzer-core.NullDereference): it is in the list
        free(object->states);
        free(object->freed_after);
        free(object);
    }
}

/* Describing. */

const char *object_describe(const Object *object, char *text, size_t size) {
    static const char *const kinds[] = {[MEMORY_DEVICE] = "allocation",
                                        [MEMORY_PINNED] = "pinned allocation",
                                        [MEMORY_MANAGED] = "managed allocation",
                                        [MEMORY_REGISTERED] = "registered range"};
    char name[KERNEL_NAME_BYTES];
    if (object->name) kernel_name_readable(object->name, name);
    if (object->name)
        snprintf(text, size, "the %" PRIu64 "-byte variable `%s`", object->bytes, name);
    else
        snprintf(text, size, "the %" PRIu64 "-byte %s", object->bytes,
                 object->role == OBJECT_ARRAY ? "array" : kinds[object->kind]);
    return text;
}

static bool is_known(const Place *place) { return place->kernel || place->stack; }

void object_add_notes(const Object *object, json_t *finding) {
    if (is_known(&object->ended)) finding_note(finding, &object->ended, "it was freed here");
    if (is_known(&object->made)) finding_note(finding, &object->made, "it was allocated here");
}

/* Leaks. */

void check_forgive_leaks(void) { forgives_leaks = true; }

static void report_leak(const Object *object) {
    /* Python leaves what is still referred to, or not yet collected, to the end of the process. */
    if (forgives_leaks || python_is_present()) return;
    json_t *finding = finding_begin(FINDING_LEAK, &object->made, NULL, 1);
    if (!finding) return;
    char text[KERNEL_NAME_BYTES];
    finding_say(finding, "%s made here is never freed", object_describe(object, text, sizeof text));
    finding_end(finding, object->role == OBJECT_HEAP     ? "call free() on it in a kernel"
                         : object->role == OBJECT_ARRAY  ? "release it with cudaFreeArray"
                         : object->kind == MEMORY_PINNED ? "release it with cudaFreeHost"
                                                         : "release it with cudaFree");
}

/* What the engine says. */

void objects_allocated(const Allocation *allocation) {
    check_lock();
    object_create(allocation->address, allocation->bytes, allocation->kind, OBJECT_INTERNAL);
    check_unlock();
}

void objects_freed(uint64_t address) {
    check_lock();
    Object *object = object_at(address);
    if (object && object->start == address) {
        Place here = object->made.stack ? place_here() : (Place){0};
        object_end(object, &here);
        footprints_forget_object(object);
        if (work_is_alone()) {
            free(object->states);
            object->states = NULL;
        }
    }
    check_unlock();
}

void objects_name_variables(const Module *module) {
    uint32_t count;
    const PtxVariable *variables = ptx_variables(module->ptx, &count);
    check_lock();
    for (uint32_t i = 0; i < count; i++) {
        Object *object = object_at(module->variables[i]);
        if (!object || !variables[i].bytes) continue;
        object->role = OBJECT_VARIABLE;
        object->name = variables[i].name;
    }
    check_unlock();
}

static void forget_module_in(Object *list, const Module *module) {
    for (Object *object = list; object; object = object->next) {
        if (object->made.kernel && object->made.kernel->module == module) {
            if (!object->freed) report_leak(object);
            object->made.kernel = NULL;
        }
        if (object->ended.kernel && object->ended.kernel->module == module) object->ended.kernel = NULL;
    }
}

void objects_forget_module(const Module *module) {
    uint32_t count;
    ptx_variables(module->ptx, &count);
    check_lock();
    for (uint32_t i = 0; i < count; i++) {
        Object *object = object_at(module->variables[i]);
        if (object) object->name = NULL;
    }
    forget_module_in(living, module);
    forget_module_in(dead, module);
    footprints_forget_module(module);
    check_unlock();
}

/* What the driver says. */

static void adopt(uint64_t address, const void *owner, ObjectRole role) {
    Place here = place_here();
    check_lock();
    Object *object = object_at(address);
    if (object) {
        object->role = role;
        object->owner = owner;
        object->made = here;
        if (role == OBJECT_ALLOCATION) (host_can_touch(object) ? object_poison : object_start_undefined)(object);
    }
    check_unlock();
}

void check_adopt(uint64_t address, const void *owner) { adopt(address, owner, OBJECT_ALLOCATION); }
void check_adopt_array(uint64_t address, const void *owner) { adopt(address, owner, OBJECT_ARRAY); }

void check_adopt_mapping(uint64_t address) {
    check_lock();
    Object *object = object_at(address);
    if (object) object->role = OBJECT_MAPPING;
    check_unlock();
}

/* glibc gives a large block pages of its own, and says so in the two words before it. */
static bool is_mapped_block(uint64_t address, size_t bytes) {
    enum { IS_MAPPED = 2 };
    uint64_t page = (uint64_t)getpagesize();
    const uint64_t *header = (const uint64_t *)address - 2;
    return (uint64_t)header % page == 0 && !header[0] && header[1] % page == IS_MAPPED && header[1] > bytes;
}

void check_register(uint64_t address, size_t bytes, const void *owner) {
    bool has_own_pages = is_mapped_block(address, bytes);
    check_lock();
    Object *object = object_create(address, bytes, MEMORY_REGISTERED, OBJECT_MAPPING);
    if (object) {
        object->owner = owner;
        object->shares_pages = !has_own_pages;
    }
    check_unlock();
}

void check_unregister(uint64_t address) {
    check_lock();
    Object *object = object_at(address);
    if (object) {
        footprints_forget_object(object);
        displace(object);
    }
    check_unlock();
}

void check_free_after(uint64_t address, const CheckClock *clock) {
    Place here = place_here();
    check_lock();
    Object *object = object_at(address);
    if (object && !object->freed && (object->freed_after = malloc(sizeof *clock))) {
        *object->freed_after = *clock;
        work_add_host_clock(object->freed_after);
        object_end(object, &here);
        footprints_check_free(object);
    }
    check_unlock();
}

void check_owner_ends(const void *owner) {
    check_lock();
    for (Object *object = living, *next; object; object = next) {
        next = object->next;
        if (owner && object->owner != owner) continue;
        if (is_known(&object->made)) report_leak(object);
        if (object->kind == MEMORY_REGISTERED) check_unregister(object->start);
    }
    check_unlock();
}
