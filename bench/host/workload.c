#include "workload.h"

#include <assert.h>
#include <err.h>
#include <stdlib.h>
#include <sys/mman.h>

static const size_t element_bytes[] = {[BYTES] = 1, [INTS] = 4, [FLOATS] = 4, [DOUBLES] = 8};

uint32_t random_at(uint32_t index) {
    uint32_t bits = (index + 1) * 0x9e3779b1U;
    bits = (bits ^ bits >> 16) * 0x85ebca6bU;
    bits = (bits ^ bits >> 13) * 0xc2b2ae35U;
    return bits ^ bits >> 16;
}

static double fraction_at(size_t index) { return (int32_t)(random_at((uint32_t)index) >> 8) * 0x1p-24; }

Argument buffer_zeroed(Workload *workload, Role role, Element element, size_t count) {
    assert(workload->buffer_count < MAX_BUFFERS);
    size_t bytes = count * element_bytes[element];
    void *host = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (host == MAP_FAILED) err(1, "cannot allocate %zu bytes", bytes);
    madvise(host, bytes, MADV_HUGEPAGE); /* only shortens the set-up: kernels run on the runtime's own memory */
    Buffer *buffer = &workload->buffers[workload->buffer_count++];
    *buffer = (Buffer){.element = element, .role = role, .count = count, .bytes = bytes, .host = host};
    return (Argument){.kind = ARGUMENT_BUFFER, .buffer = buffer};
}

Argument buffer_random(Workload *workload, Role role, Element element, size_t count, double low, double high) {
    Argument argument = buffer_zeroed(workload, role, element, count);
    void *host = argument.buffer->host;
    size_t seed = random_at(workload->buffer_count);
    for (size_t i = 0; i < count; i++) {
        double value = low + (high - low) * fraction_at(seed + i);
        switch (element) {
        case BYTES: ((uint8_t *)host)[i] = (uint8_t)value; break;
        case INTS: ((int32_t *)host)[i] = (int32_t)value; break;
        case FLOATS: ((float *)host)[i] = (float)value; break;
        case DOUBLES: ((double *)host)[i] = value; break;
        }
    }
    return argument;
}

void workload_add_step(Workload *workload, Step step) {
    assert(workload->step_count < MAX_STEPS);
    workload->steps[workload->step_count++] = step;
}

size_t workload_bytes(const Workload *workload, Role role) {
    size_t bytes = 0;
    for (int i = 0; i < workload->buffer_count; i++)
        if (workload->buffers[i].role & role) bytes += workload->buffers[i].bytes;
    return bytes;
}

static double element_at(const Buffer *buffer, size_t i) {
    switch (buffer->element) {
    case BYTES: return ((const uint8_t *)buffer->host)[i];
    case INTS: return ((const int32_t *)buffer->host)[i];
    case FLOATS: return ((const float *)buffer->host)[i];
    default: return ((const double *)buffer->host)[i];
    }
}

void workload_fingerprint(const Workload *workload, double fingerprint[FINGERPRINT_SIZE]) {
    for (int i = 0; i < FINGERPRINT_SIZE; i++) fingerprint[i] = 0;
    size_t position = 0;
    for (const Buffer *buffer = workload->buffers; buffer < workload->buffers + workload->buffer_count; buffer++) {
        if (!(buffer->role & WRITTEN)) continue;
        for (size_t i = 0; i < buffer->count; i++, position++)
            fingerprint[position % FINGERPRINT_SIZE] += element_at(buffer, i) * (fraction_at(~position) - 0.5);
    }
}

void workload_free(Workload *workload) {
    for (int i = 0; i < workload->buffer_count; i++) munmap(workload->buffers[i].host, workload->buffers[i].bytes);
}
