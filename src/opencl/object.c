/* Objects lie in one reservation that is never unmapped. Any handle can so be tested without a lock, and the loader,
 * which follows a handle before we see it, survives one that was released. */
#include "opencl/object.h"

#include "driver/extension.h"

#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>

/* A place is used again only once so many others are free. */
enum { MOST_OBJECTS = 1 << 22, QUARANTINE = 1024 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static char *_Atomic places;
static size_t used, free_count;
static Object *oldest_free, *newest_free;
static uint64_t serials;

/* Pages become writable as they are needed, since only those count against a limit on data. */
static Object *new_place(void) {
    enum { PLACES_AT_ONCE = 4096 };
    if (!places) {
        void *reserved = mmap(NULL, (size_t)MOST_OBJECTS * OBJECT_BYTES, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (reserved == MAP_FAILED) return NULL;
        places = reserved;
    }
    char *place = places + used * OBJECT_BYTES;
    if (used == MOST_OBJECTS ||
        (used % PLACES_AT_ONCE == 0 && mprotect(place, (size_t)PLACES_AT_ONCE * OBJECT_BYTES, PROT_READ | PROT_WRITE)))
        return NULL;
    used++;
    return (Object *)place;
}

static Object *take_place(void) {
    if (free_count <= QUARANTINE) return new_place();
    Object *object = oldest_free;
    oldest_free = object->next_free;
    free_count--;
    return memset(object, 0, OBJECT_BYTES);
}

void *object_allocate(Kind kind, void (*destroy)(void *object)) {
    pthread_mutex_lock(&lock);
    Object *object = take_place();
    if (object) *object = (Object){&dispatch_table, kind, 1, ++serials, destroy, NULL};
    pthread_mutex_unlock(&lock);
    return object;
}

bool object_is(const void *handle, Kind kind) {
    uintptr_t offset = (uintptr_t)handle - (uintptr_t)places;
    return places && offset < (size_t)MOST_OBJECTS * OBJECT_BYTES && offset % OBJECT_BYTES == 0 &&
           ((const Object *)handle)->kind == kind;
}

void *object_retain(void *object) {
    if (object) ((Object *)object)->references++;
    return object;
}

void object_release(void *handle) {
    Object *object = handle;
    if (!object || --object->references) return;
    object->kind = KIND_NONE;
    object->destroy(object);
    pthread_mutex_lock(&lock);
    *(free_count++ ? &newest_free->next_free : &oldest_free) = object;
    newest_free = object;
    pthread_mutex_unlock(&lock);
}

cl_int destructor_add(Destructor *_Atomic *list, void *function, void *data) {
    REQUIRE(function, INVALID_VALUE);
    Destructor *destructor = malloc(sizeof *destructor);
    REQUIRE(destructor, OUT_OF_HOST_MEMORY);
    *destructor = (Destructor){function, data, *list};
    while (!atomic_compare_exchange_weak(list, &destructor->next, destructor)) {
    }
    return CL_SUCCESS;
}

void destructors_run(Destructor *list, void *object) {
    for (Destructor *next; list; list = next) {
        next = list->next;
        list->function(object, list->data);
        free(list);
    }
}

void report_misuse(const char *format, ...) {
    __typeof__(lockstepReportEntry) *report = device_is_cpu() ? device_extension("lockstepReportEntry") : NULL;
    char text[512];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    if (report) report(NULL, text, &lock);
}

cl_int error_from_driver(CUresult result) {
    if (!result) return CL_SUCCESS;
    bool is_full = result == CUDA_ERROR_OUT_OF_MEMORY;
    __typeof__(lockstepReportCall) *report = device_is_cpu() ? device_extension("lockstepReportCall") : NULL;
    if (report) report(result, is_full ? "CL_MEM_OBJECT_ALLOCATION_FAILURE" : "CL_OUT_OF_RESOURCES", &lock);
    return is_full ? CL_MEM_OBJECT_ALLOCATION_FAILURE : CL_OUT_OF_RESOURCES;
}

void *outcome(void *object, cl_int error, cl_int *status) {
    if (status) *status = error;
    if (error) object_release(object);
    return error ? NULL : object;
}

cl_int answer(Query query, const void *bytes, size_t size) {
    REQUIRE(!query.value || query.room >= size, INVALID_VALUE, "the answer takes %zu bytes, not %zu", size, query.room);
    if (query.value && size) memcpy(query.value, bytes, size);
    if (query.size) *query.size = size;
    return CL_SUCCESS;
}
