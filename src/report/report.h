/* The findings of a run: read from the log that its processes wrote, and written for people and for tools. */
#pragma once

#include "base/arena.h"
#include "base/json_text.h"

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

typedef struct {
    const char *file;
    uint32_t line, column; /* the column is 0 if unknown */
} Frame;

typedef struct {
    Vec(Frame) frames;    /* innermost first; those inside the toolkit's headers are left out if there are others */
    const char *kernel;   /* NULL on the host */
    bool is_inlined;      /* the frames are a kernel's, not a stack */
    const char *fallback; /* what can be said with no frames: a PTX instruction, or a binary and an address */
} Location;

typedef struct {
    const char *message;
    Location *location; /* may be NULL */
} Note;

typedef struct {
    unsigned kind;
    uint64_t count;
    const char *message, *hint;
    Location *location, *other; /* the second may be NULL */
    Vec(Note) notes;
    bool has_thread;
    int thread[3], block[3];
} Finding;

typedef struct {
    Arena *arena;
    Vec(Finding) findings;
    uint32_t suppressed;
} Report;

typedef struct {
    const char *name, *summary;
} FindingKindInfo;

extern const FindingKindInfo report_kinds[];
extern const unsigned report_kind_count;
int report_find_kind(const char *name); /* -1 if there is none */

/* Returns what `addr2line --addresses --functions --inlines` prints. */
typedef const char *AddressLookUp(const char *object, const uint64_t *addresses, uint32_t count);

/* Findings at the same lines become one. Frames of libraries under `own_folder` are left out. `log` may be NULL. */
Report report_read(Arena *arena, const char *log, AddressLookUp *look_up, const char *own_folder);

/* The frame that stands for each place of an array, as check/findings.h describes them. */
Frame *report_read_places(Arena *arena, const json_t *places, AddressLookUp *look_up, const char *own_folder);

/* Whether lockstep's own command made the call, as under `dispatch`. The user can change nothing there. */
bool report_is_in_command(Arena *arena, const json_t *place);

/* A read that races, or a shuffle with a wrong mask, may also find nothing there. That is no second bug. */
void report_drop_echoes(Report *report);

/* The frame that stands for the location; its file is NULL if there is none. */
Frame location_frame(const Location *location);

/* languages.c: the hint in the terms of the language that a record or a place comes from. NULL stays NULL. */
const char *report_reword(Arena *arena, const char *hint, json_t *record);

/* suppress.c */
typedef struct {
    int kind; /* -1 for any */
    const char *pattern;
} Suppression;

typedef Vec(Suppression) Suppressions;

/* Returns the number of the first line that is not understood, or 0. */
unsigned suppressions_parse(Arena *arena, Suppressions *suppressions, const char *text);
void report_suppress(Report *report, const Suppressions *suppressions);

/* text.c */
void report_print(const Report *report, uint64_t launches, FILE *out);
const char *report_headline(Arena *arena, const Finding *finding);

/* The path as seen from the current folder, if it lies under it. */
const char *report_short_path(const char *path);

/* json.c */
json_t *report_as_json(const Report *report, uint64_t launches);
json_t *report_as_sarif(const Report *report, const char *version);
