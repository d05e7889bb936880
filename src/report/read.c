/* Reads the log: a JSON object on each line, as check/findings.c writes them. */
#include "base/bits.h"
#include "base/percent.h"
#include "base/toolkit.h"
#include "report/report.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

const FindingKindInfo report_kinds[] = {
#define KIND(id, name, summary) {name, summary},
#include "base/finding_kinds.def"
#undef KIND
};

const unsigned report_kind_count = COUNT_OF(report_kinds);

int report_find_kind(const char *name) {
    for (unsigned kind = 0; name && kind < report_kind_count; kind++)
        if (!strcmp(name, report_kinds[kind].name)) return (int)kind;
    return -1;
}

Frame location_frame(const Location *location) {
    return location && location->frames.count ? location->frames.items[0] : (Frame){0};
}

typedef struct {
    Arena *arena;
    const char *own_folder;
    json_t *objects; /* for each binary, for each address, its frames as [function, "file:line"] */
} Reader;

static char *text_of(Arena *arena, const json_t *object, const char *key) {
    const char *escaped = json_string_value(json_object_get(object, key));
    return escaped ? percent_decode(arena_format(arena, "%s", escaped)) : NULL;
}

static uint64_t number_of(const json_t *object, const char *key) {
    return (uint64_t)json_integer_value(json_object_get(object, key));
}

/* The host's stacks. A return address is one past its call. */

static json_t *entry_for(const Reader *reader, const json_t *frame) {
    const char *object = json_string_value(json_object_get(frame, "object"));
    if (!object || !strncmp(text_of(reader->arena, frame, "object"), reader->own_folder, strlen(reader->own_folder)))
        return NULL;
    const char *address = arena_format(reader->arena, "%" PRIx64, number_of(frame, "address") - 1);
    if (!json_object_get(reader->objects, object)) json_object_set_new(reader->objects, object, json_object());
    json_t *addresses = json_object_get(reader->objects, object);
    if (!json_object_get(addresses, address)) json_object_set_new(addresses, address, json_array());
    return json_object_get(addresses, address);
}

bool report_is_in_command(Arena *arena, const json_t *place) {
    const json_t *stack = json_object_get(place, "stack");
    struct stat command, object;
    if (stat("/proc/self/exe", &command)) return false;
    for (size_t i = 0; i < json_array_size(stack); i++) {
        const char *path = text_of(arena, json_array_get(stack, i), "object");
        if (path && !stat(path, &object) && object.st_dev == command.st_dev && object.st_ino == command.st_ino)
            return true;
    }
    return false;
}

static void want_stack(const Reader *reader, const json_t *place) {
    const json_t *stack = json_object_get(place, "stack");
    for (size_t i = 0; i < json_array_size(stack); i++) entry_for(reader, json_array_get(stack, i));
}

static void look_up_object(Arena *arena, const char *object, json_t *entries, AddressLookUp *look_up) {
    Vec(uint64_t) addresses = {0};
    const char *key;
    json_t *entry;
    json_object_foreach(entries, key, entry) vec_push(arena, &addresses, strtoull(key, NULL, 16));
    const char *output = look_up(object, addresses.items, addresses.count);
    char *rest = arena_string(arena, output, strlen(output));
    entry = NULL;
    for (const char *line; (line = strsep(&rest, "\n")) && rest;) {
        if (!strncmp(line, "0x", 2))
            entry = json_object_get(entries, arena_format(arena, "%llx", strtoull(line, NULL, 16)));
        else
            json_array_append_new(entry, json_string_nocheck(line));
    }
}

/* nvcc turns a launch into a call of a stub, which it attributes to the kernel's own lines. */
static void add_host_frames(const Reader *reader, Location *location, const json_t *lines, bool *in_stub) {
    for (size_t i = 0; i + 1 < json_array_size(lines); i += 2) {
        const char *function = json_string_value(json_array_get(lines, i));
        const char *where = json_string_value(json_array_get(lines, i + 1)), *colon = strrchr(where, ':');
        bool is_stub = strstr(function, "__device_stub_"), called_stub = *in_stub;
        *in_stub = is_stub;
        uint32_t line = colon ? (uint32_t)strtoul(colon + 1, NULL, 10) : 0;
        if (is_stub || called_stub) location->frames.count = 0;
        if (!line || is_stub || called_stub || *where != '/') continue;
        vec_push(reader->arena, &location->frames,
                 (Frame){arena_string(reader->arena, where, (size_t)(colon - where)), line, 0});
    }
}

static void drop_toolkit_frames(Location *location) {
    uint32_t kept = 0;
    vec_each(frame, &location->frames)
        if (!is_in_toolkit(frame->file)) location->frames.items[kept++] = *frame;
    if (kept) location->frames.count = kept;
}

static Location *read_location(const Reader *reader, const json_t *place) {
    Arena *arena = reader->arena;
    if (!place) return NULL;
    Location *location = arena_new(arena, Location);
    const json_t *frames = json_object_get(place, "frames"), *stack = json_object_get(place, "stack");
    location->kernel = text_of(arena, place, "kernel");
    if (location->kernel)
        location->fallback = arena_format(arena, "PTX line %" PRIu64 " (`%s`)", number_of(place, "ptx_line"),
                                          text_of(arena, place, "instruction"));
    location->is_inlined = !stack;
    bool in_stub = false;
    for (size_t i = 0; i < json_array_size(stack); i++) {
        const json_t *frame = json_array_get(stack, i), *lines = entry_for(reader, frame);
        if (lines && !location->fallback)
            location->fallback =
                arena_format(arena, "%s+0x%" PRIx64, text_of(arena, frame, "object"), number_of(frame, "address") - 1);
        add_host_frames(reader, location, lines, &in_stub);
    }
    for (size_t i = 0; i < json_array_size(frames); i++) {
        const json_t *frame = json_array_get(frames, i);
        const char *file = text_of(arena, frame, "file");
        if (file)
            vec_push(arena, &location->frames, (Frame){file, number_of(frame, "line"), number_of(frame, "column")});
    }
    if (!location->fallback) location->fallback = "an unknown place";
    drop_toolkit_frames(location);
    return location;
}

/* Findings. */

static Finding read_finding(const Reader *reader, json_t *record) {
    Arena *arena = reader->arena;
    Finding finding = {.kind = (unsigned)report_find_kind(json_string_value(json_object_get(record, "kind"))),
                       .count = number_of(record, "count"),
                       .message = text_of(arena, record, "message"),
                       .hint = report_reword(arena, text_of(arena, record, "hint"), record),
                       .location = read_location(reader, json_object_get(record, "place")),
                       .other = read_location(reader, json_object_get(record, "other"))};
    finding.has_thread = !json_unpack(record, "{s[iii] s[iii]}", "thread", finding.thread, finding.thread + 1,
                                      finding.thread + 2, "block", finding.block, finding.block + 1, finding.block + 2);
    const json_t *notes = json_object_get(record, "notes");
    for (size_t i = 0; i < json_array_size(notes); i++) {
        const json_t *note = json_array_get(notes, i);
        if (report_is_in_command(arena, json_object_get(note, "place"))) continue;
        vec_push(arena, &finding.notes,
                 (Note){text_of(arena, note, "message"), read_location(reader, json_object_get(note, "place"))});
    }
    return finding;
}

static bool are_same_line(const Location *x, const Location *y) {
    if (!x || !y) return x == y;
    Frame first = location_frame(x), second = location_frame(y);
    if (!first.file || !second.file) return first.file == second.file && !strcmp(x->fallback, y->fallback);
    return first.line == second.line && !strcmp(first.file, second.file);
}

static void fold_in(Report *report, Finding finding) {
    vec_each(known, &report->findings) {
        bool alike = are_same_line(known->location, finding.location) && are_same_line(known->other, finding.other);
        bool mirrored = are_same_line(known->location, finding.other) && are_same_line(known->other, finding.location);
        if (known->kind != finding.kind || !(alike || mirrored)) continue;
        known->count += finding.count;
        return;
    }
    vec_push(report->arena, &report->findings, finding);
}

static bool explains(const Finding *cause, const Finding *effect) {
    const char *kind = report_kinds[cause->kind].name;
    return (!strcmp(kind, "race") || !strcmp(kind, "invalid-mask")) &&
           !strcmp(report_kinds[effect->kind].name, "uninitialized") &&
           (are_same_line(cause->location, effect->location) || are_same_line(cause->other, effect->location));
}

void report_drop_echoes(Report *report) {
    if (!report->findings.count) return;
    Finding *all = arena_copy(report->arena, report->findings.items, report->findings.count * sizeof *all);
    uint32_t count = report->findings.count, kept = 0;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t cause = 0;
        while (cause < count && !explains(&all[cause], &all[i])) cause++;
        if (cause == count) report->findings.items[kept++] = all[i];
    }
    report->findings.count = kept;
}

/* The records by key, in order, each with all its repeats counted. A line that was cut short is skipped. */
static json_t *read_records(Arena *arena, const char *log) {
    json_t *records = json_object();
    for (const char *line = log; line && *line; line += strcspn(line, "\n"), line += *line == '\n') {
        json_t *record = json_loadb(line, strcspn(line, "\n"), 0, NULL);
        const char *key = arena_format(arena, "%" PRIx64, number_of(record, "key"));
        json_t *known = json_object_get(records, key);
        bool is_whole = report_find_kind(json_string_value(json_object_get(record, "kind"))) >= 0 &&
                        json_object_get(record, "place") && json_object_get(record, "message");
        if (known)
            json_integer_set(json_object_get(known, "count"),
                             (json_int_t)number_of(known, "count") + (json_int_t)number_of(record, "count"));
        else if (is_whole)
            json_object_set(records, key, record);
        json_decref(record);
    }
    return records;
}

static void look_up_wanted(const Reader *reader, AddressLookUp *look_up) {
    const char *key;
    json_t *value;
    json_object_foreach(reader->objects, key, value) {
        json_t *name = json_pack("{ss}", "object", key);
        look_up_object(reader->arena, text_of(reader->arena, name, "object"), value, look_up);
        json_decref(name);
    }
}

Frame *report_read_places(Arena *arena, const json_t *places, AddressLookUp *look_up, const char *own_folder) {
    Reader reader = {arena, arena_format(arena, "%s/", own_folder), json_object()};
    size_t count = json_array_size(places);
    Frame *frames = arena_array(arena, Frame, count);
    for (size_t i = 0; i < count; i++) want_stack(&reader, json_array_get(places, i));
    look_up_wanted(&reader, look_up);
    for (size_t i = 0; i < count; i++) frames[i] = location_frame(read_location(&reader, json_array_get(places, i)));
    json_decref(reader.objects);
    return frames;
}

Report report_read(Arena *arena, const char *log, AddressLookUp *look_up, const char *own_folder) {
    Report report = {.arena = arena};
    Reader reader = {arena, arena_format(arena, "%s/", own_folder), json_object()};
    json_t *records = read_records(arena, log), *value;
    const char *key;
    json_object_foreach(records, key, value) {
        const json_t *notes = json_object_get(value, "notes");
        want_stack(&reader, json_object_get(value, "place"));
        for (size_t i = 0; i < json_array_size(notes); i++)
            want_stack(&reader, json_object_get(json_array_get(notes, i), "place"));
    }
    look_up_wanted(&reader, look_up);
    json_object_foreach(records, key, value) fold_in(&report, read_finding(&reader, value));
    json_decref(records);
    json_decref(reader.objects);
    return report;
}
