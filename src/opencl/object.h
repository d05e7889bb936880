/* What every part of the platform shares: handles, errors, the answers to queries, and devices. */
#pragma once

#include "base/bits.h"
#include "device/device.h"
#include "opencl/bundle.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/* Handles. */

typedef enum {
    KIND_NONE,
    KIND_PLATFORM,
    KIND_DEVICE,
    KIND_CONTEXT,
    KIND_QUEUE,
    KIND_MEMORY,
    KIND_SAMPLER,
    KIND_PROGRAM,
    KIND_KERNEL,
    KIND_EVENT,
    KIND_EPOCH,
} Kind;

typedef struct Object {
    const cl_icd_dispatch *dispatch; /* where the loader looks */
    _Atomic Kind kind;
    atomic_uint references;
    uint64_t serial; /* tells it from an earlier object at the same address */
    void (*destroy)(void *object);
    struct Object *next_free;
} Object;

enum { OBJECT_BYTES = 320 };

extern const cl_icd_dispatch dispatch_table;

/* Zeroed, with one reference, or NULL. `destroy` frees what it holds, and is never called under a context's lock. */
void *object_allocate(Kind kind, void (*destroy)(void *object));
#define object_new(Handle, kind, destroy)                                                                              \
    ((Handle)object_allocate(kind, destroy) + 0 * sizeof(char[sizeof *(Handle)0 <= OBJECT_BYTES ? 1 : -1]))

/* Safe for any pointer, be it wild or released. */
bool object_is(const void *handle, Kind kind);

/* Both take NULL. */
void *object_retain(void *object);
void object_release(void *object);

/* Defines a kind's clRetain and clRelease calls. */
#define COUNTED(Name, Handle, kind, error)                                                                             \
    cl_int clRetain##Name(Handle handle) {                                                                             \
        REQUIRE(object_is(handle, kind), error);                                                                       \
        object_retain(handle);                                                                                         \
        return CL_SUCCESS;                                                                                             \
    }                                                                                                                  \
    cl_int clRelease##Name(Handle handle) {                                                                            \
        REQUIRE(object_is(handle, kind), error);                                                                       \
        object_release(handle);                                                                                        \
        return CL_SUCCESS;                                                                                             \
    }

/* The program's functions to call when an object ends, newest first. */
typedef struct Destructor {
    void (*function)(void *object, void *data);
    void *data;
    struct Destructor *next;
} Destructor;

cl_int destructor_add(Destructor *_Atomic *list, void *function, void *data);
void destructors_run(Destructor *list, void *object);

/* Errors. Each is told to `lockstep check` where it arises. */

void report_misuse(const char *format, ...) __attribute__((format(printf, 1, 2)));
cl_int error_from_driver(CUresult result);

/* The error may be followed by its cause, as a format and its values. */
#define FAILURE(error, ...) (report_misuse("CL_" #error __VA_OPT__(": ") __VA_ARGS__), CL_##error)

#define TRY(call)                                                                                                      \
    do {                                                                                                               \
        cl_int error_ = (call);                                                                                        \
        if (error_) return error_;                                                                                     \
    } while (0)
#define REQUIRE(condition, ...) TRY((condition) ? CL_SUCCESS : FAILURE(__VA_ARGS__))
#define TRY_DRIVER(call) TRY(error_from_driver(device_driver.call))

/* For calls that return an object, and an error through a parameter named `status`. */
#define TRY_OR_NULL(call)                                                                                              \
    do {                                                                                                               \
        cl_int error_ = (call);                                                                                        \
        if (error_) return outcome(NULL, error_, status);                                                              \
    } while (0)
#define REQUIRE_OR_NULL(condition, ...) TRY_OR_NULL((condition) ? CL_SUCCESS : FAILURE(__VA_ARGS__))

/* Gives the new object, or releases it if there is an error. */
void *outcome(void *object, cl_int error, cl_int *status);

/* Queries. */

typedef struct {
    size_t room;
    void *value;
    size_t *size;
} Query;

cl_int answer(Query query, const void *bytes, size_t size);
static inline cl_int answer_text(Query query, const char *text) { return answer(query, text, strlen(text) + 1); }
#define ANSWER(Type, ...) answer(query, (Type[]){__VA_ARGS__}, sizeof((Type[]){__VA_ARGS__}))

/* Devices and contexts. */

enum { MOST_DEVICES = 16 };

/* Each of the driver's devices has two handles: one says that it is a GPU, and the other a CPU. */
struct _cl_device_id {
    Object object;
    int ordinal;
    cl_device_type type;
    size_t most_threads[3], most_groups[3], local_bytes;
};

struct _cl_context {
    Object object;
    cl_device_id *devices;
    cl_uint device_count;
    bool spans_devices;
    cl_context_properties *properties;
    size_t property_count;
    void (*notify)(const char *, const void *, size_t, void *);
    void *notify_data;
    Destructor *_Atomic destructors;

    pthread_mutex_t lock; /* guards its events, queues and mappings */
    pthread_cond_t changed;
    cl_event held, watched; /* see event.h */
    bool has_watcher;
};

cl_platform_id the_platform(void);
int device_attribute(cl_device_id device, CUdevice_attribute attribute);
size_t device_largest_buffer(cl_device_id device);

/* Where the device stands among the context's, or -1. */
int context_index_of(cl_context context, cl_device_id device);

/* Waits for all that the context's devices have been given. */
void context_drain(cl_context context);

/* After any wait of the host's, with no lock; see early_use.c. */
void early_use_settle(void);

/* Makes the device current to the end of the block, and then gives the program back any CUDA context of its own. */
#define ON_DEVICE(device) __attribute__((cleanup(device_leave), unused)) CUcontext previous_ = device_visit(device)
CUcontext device_visit(cl_device_id device);
void device_leave(const CUcontext *previous);

enum { BUFFER_ALIGNMENT = sizeof(cl_long16) };
enum { LONGEST_IMAGE_SIDE = 16384, LONGEST_VOLUME_SIDE = 2048, MOST_LAYERS = 2048, LONGEST_BUFFER_IMAGE = 1 << 27 };
