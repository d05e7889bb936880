/* Takes back what a kernel wrote, to the byte, so that it can run again. Many threads may add to one log. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct SavedPage SavedPage;

typedef struct {
    SavedPage *pages;
    size_t capacity;
    atomic_size_t count;
    _Atomic uint32_t *_Atomic *tables; /* from a page's address to 1 + its place in the log */
    atomic_bool is_incomplete;
} UndoLog;

/* The pages that a writer wrote lately. Zero is none. */
typedef struct {
    struct {
        uintptr_t last_byte;
        SavedPage *page;
    } recent[64];
} UndoCursor;

/* It holds pages of up to `most_bytes` in all. Without the memory it is always incomplete. */
void undo_create(UndoLog *log, size_t most_bytes);

/* Before these bytes, at a device address, are written. A bad address faults as the write would. */
void undo_note(UndoLog *log, UndoCursor *cursor, uint64_t address, uint32_t bytes);

/* Empties the log, after putting the old bytes back if `restores`. */
void undo_finish(UndoLog *log, bool restores);
