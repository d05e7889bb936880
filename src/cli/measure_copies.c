#include "cli/measure_copies.h"

#include "base/bits.h"
#include "base/machine.h"
#include "cli/driver.h"
#include "tool/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Beyond the largest sample, the rates no longer change. */
enum { LARGEST_SAMPLE = 256 << 20, RUNS = 3 };

/* The macros of cuda.h give each function the name of its present revision. */
#define SPELLED(name) #name
#define CALL(function, ...)                                                                                            \
    check(((__typeof__(function) *)driver_function(driver, SPELLED(function)))(__VA_ARGS__), #function)
#define TIMED(...) (start = machine_nanoseconds(), __VA_ARGS__, microseconds_since(start))

static void check(CUresult result, const char *call) {
    if (result) quit("cannot measure the GPU: %s failed with error %d; `--on cpu` predicts instead", call, result);
}

static double microseconds_since(uint64_t start) { return (double)(machine_nanoseconds() - start) / MICROSECOND; }

static double time_copy(const Driver *driver, StepPart way, CUdeviceptr device, void *host, size_t bytes) {
    double least = INFINITY, most = 0, sum = 0;
    uint64_t start;
    for (int run = 0; run < RUNS; run++) {
        double time = TIMED(way == PART_COPY_IN ? CALL(cuMemcpyHtoD, device, host, bytes)
                                                : CALL(cuMemcpyDtoH, host, device, bytes),
                            CALL(cuCtxSynchronize));
        least = fmin(least, time);
        most = fmax(most, time);
        sum += time;
    }
    return sum - least - most; /* the median */
}

static void measure_buffer(const Driver *driver, Estimate *estimate, StepPart way, uint64_t whole) {
    size_t bytes = MIN(whole, LARGEST_SAMPLE);
    double scale = (double)whole / (double)bytes, *pageable = estimate->parts_us[BUFFERS_PAGEABLE],
           *pinned = estimate->parts_us[BUFFERS_PINNED];
    void *host = malloc(bytes);
    if (!host) quit("out of memory");
    memset(host, 1, bytes);
    CUdeviceptr device;
    uint64_t start;
    double allocating = TIMED(CALL(cuMemAlloc, &device, bytes));
    pageable[way] = scale * time_copy(driver, way, device, host, bytes);
    double pinning = TIMED(CALL(cuMemHostRegister, host, bytes, 0));
    pinned[way] = scale * time_copy(driver, way, device, host, bytes);
    pinning += TIMED(CALL(cuMemHostUnregister, host));
    allocating += TIMED(CALL(cuMemFree, device));
    free(host);
    pageable[PART_ALLOCATION] += scale * allocating;
    pinned[PART_ALLOCATION] += scale * (allocating + pinning);
}

void measure_copies(Estimate *estimate) {
    uint64_t start = machine_nanoseconds();
    const Driver opened = driver_open(), *driver = &opened;
    CUdevice device;
    CUcontext context;
    check(driver->device(&device, 0), "cuDeviceGet");
    CALL(cuDevicePrimaryCtxRetain, &context, device);
    CALL(cuCtxSetCurrent, context);
    double starting = microseconds_since(start);
    for (BufferKind kind = 0; kind < BUFFER_KINDS; kind++) {
        estimate->parts_us[kind][PART_STARTUP] = starting + estimate->model->timing.exit_time;
        estimate->parts_us[kind][PART_ALLOCATION] = 0;
    }
    if (estimate->bytes_in) measure_buffer(driver, estimate, PART_COPY_IN, estimate->bytes_in);
    if (estimate->bytes_out) measure_buffer(driver, estimate, PART_COPY_OUT, estimate->bytes_out);
    size_t memory_bytes = 0;
    driver->total_memory(&memory_bytes, device);
    estimate->device_bytes = memory_bytes;
    estimate->device = driver_device_name(driver, 0);
}
