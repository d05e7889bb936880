/* A workload is some buffers and a sequence of launches, described without reference to an API. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { MAX_BUFFERS = 8, MAX_ARGUMENTS = 10, MAX_STEPS = 24, FINGERPRINT_SIZE = 32 };

typedef enum { BYTES, INTS, FLOATS, DOUBLES } Element;

/* Reads and writes count towards the least traffic that the job needs; written buffers are its result. */
typedef enum { SCRATCH = 0, READ = 1, WRITTEN = 2, UPDATED = READ | WRITTEN } Role;

typedef struct {
    Element element;
    Role role;
    size_t count, bytes;
    void *host;
    union {
        uint64_t address; /* CUDA's */
        void *object;     /* OpenCL's */
    } device;
} Buffer;

typedef struct {
    enum { ARGUMENT_NONE, ARGUMENT_BUFFER, ARGUMENT_SCALAR } kind;
    Buffer *buffer;
    union {
        int32_t integer;
        float real;
    } scalar;
} Argument;

typedef struct {
    unsigned x, y;
} Shape;

typedef struct {
    const char *kernel;
    Shape grid, block;
    Argument arguments[MAX_ARGUMENTS + 1]; /* ends at ARGUMENT_NONE */
    void *function;                        /* a CUfunction or a cl_kernel */
} Step;

typedef struct {
    Buffer buffers[MAX_BUFFERS];
    Step steps[MAX_STEPS];
    int buffer_count, step_count;
    double shrink;    /* given: how many times smaller than the benchmark's the job is to be */
    double flops;     /* in single precision, where a double counts twice; 0 if not known */
    double tolerance; /* on the result's relative error in the 2-norm; 0 asks for equality */
    void *program;    /* a CUmodule or a cl_program */
} Workload;

typedef struct {
    const char *name;
    void (*describe)(Workload *workload);
} WorkloadEntry;

extern const WorkloadEntry workloads[]; /* ends at a null name */

Argument buffer_zeroed(Workload *workload, Role role, Element element, size_t count);
/* Uniform in [low, high), and the same on every run. */
Argument buffer_random(Workload *workload, Role role, Element element, size_t count, double low, double high);
uint32_t random_at(uint32_t index);

void workload_add_step(Workload *workload, Step step);
size_t workload_bytes(const Workload *workload, Role role);

/* Random projections of the result. They keep distances, so two sides' results can be compared through them. */
void workload_fingerprint(const Workload *workload, double fingerprint[FINGERPRINT_SIZE]);
void workload_free(Workload *workload);
