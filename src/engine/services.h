/* What the builtins need from the context that a kernel runs in. Launch.owner points at one of these. */
#pragma once

#include "engine/unit_map.h"

#include <pthread.h>
#include <stdatomic.h>

/* What kernels have printed and the host has not yet passed on. Zero is ready for use. */
typedef struct Console {
    pthread_mutex_t lock;
    char *text;
    atomic_size_t length;
    size_t capacity;
    size_t limit; /* beyond this the text is passed on at once, where a GPU would lose the oldest */
} Console;

void console_write(Console *console, const char *text, size_t length);

/* Writes the text to standard output. */
void console_flush(Console *console);
void console_destroy(Console *console);

/* Where device malloc gets its memory, which is taken at the first call. Zero is ready for use, and empty. */
typedef struct {
    pthread_mutex_t lock;
    size_t bytes;
    uint64_t address;
    UnitMap units;
} KernelHeap;

/* 0 if there is no room. */
uint64_t kernel_heap_allocate(KernelHeap *heap, uint64_t bytes);
bool kernel_heap_free(KernelHeap *heap, uint64_t address);

/* Fails once a kernel has used the heap. */
bool kernel_heap_resize(KernelHeap *heap, size_t bytes);
void kernel_heap_destroy(KernelHeap *heap);

typedef struct {
    Console console;
    KernelHeap heap;

    /* For the device runtime only. */
    int device, device_count;
    const int *attributes; /* by CUdevice_attribute */
    const size_t *limits;  /* by CUlimit */
} Services;
