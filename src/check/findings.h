/* Writing findings down. `lockstep check` reads them when the program has ended, however it ends. */
#pragma once

#include "check/places.h"

typedef enum {
#define KIND(id, name, summary) FINDING_##id,
#include "base/finding_kinds.def"
#undef KIND
} FindingKind;

/* One recursive lock guards all that is not a single launch's. */
void check_lock(void);
void check_unlock(void);

void findings_open(const char *path);

/* Counts the finding, and returns NULL if it has been seen before. Otherwise describe it and end it, or free it.
 * `other` is the other side of a conflict, or NULL. */
json_t *finding_begin(FindingKind kind, const Place *place, const Place *other, uint64_t count);
void finding_say(json_t *finding, const char *format, ...) __attribute__((format(printf, 2, 3)));
void finding_note(json_t *finding, const Place *place, const char *format, ...) __attribute__((format(printf, 3, 4)));
void finding_note_other(json_t *finding, const char *format, ...) __attribute__((format(printf, 2, 3)));
void finding_end(json_t *finding, const char *hint);

/* Writes down the repeats since the last time. */
void findings_flush(void);
bool findings_exist(void);
