/* Every copy that an interface asks of the driver, in one description. */
#pragma once

#include "device/device.h"

#include <stddef.h>

/* The driver's own entry points. Some of those in device_driver stage or measure, and then call these. */
extern Driver device_native, device_native_per_thread;

typedef struct {
    size_t x, y, z; /* x is in bytes */
} Triple;

static inline size_t volume_of(Triple extent) { return extent.x * extent.y * extent.z; }

/* Which of the driver's calls it is. */
typedef enum { FORM_TO_DEVICE, FORM_TO_HOST, FORM_ON_DEVICE, FORM_UNIFIED, FORM_BOX } CopyForm;

typedef struct {
    CopyForm form;
    CUDA_MEMCPY3D box; /* a plain range is one row */
    CUstream stream;   /* never 0: a default stream goes by its name */
    bool queued;       /* the call is an Async one */
} Copy;

typedef enum { PLACE_PAGEABLE, PLACE_PINNED, PLACE_MANAGED, PLACE_DEVICE, PLACE_ARRAY } Place;

/* One end of a copy. Unless it is an array, its first byte is at `start`, and `span` bytes on is the end of its last.
 */
typedef struct {
    Place place;
    char *start;
    size_t span, row_pitch, slice_pitch;
} CopyEnd;

static inline Triple copy_extent(const Copy *copy) {
    return (Triple){copy->box.WidthInBytes, copy->box.Height, copy->box.Depth};
}

/* False if the copy is empty, or malformed in a way that the driver will name. */
bool copy_find_ends(const Copy *copy, CopyEnd *target, CopyEnd *source);

/* The same call for a part of the copy. */
Copy copy_part(const Copy *copy, Triple origin, Triple extent);

CUresult copy_natively(const Copy *copy);

/* Whether work put in the stream now runs, rather than being captured or refused. */
bool stream_is_running(CUstream stream);

/* Lets this thread make calls of our own while the program captures a graph, which they would otherwise spoil. */
CUstreamCaptureMode capture_relax(void);
void capture_restore(CUstreamCaptureMode mode);

/* From here on, copies of `least_bytes` or more that are asked of device_driver go to `handler`. */
typedef CUresult CopyHandler(const Copy *copy);
void copy_intercept(CopyHandler *handler, size_t least_bytes);
