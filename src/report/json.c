/* Findings as JSON, and as SARIF 2.1.0. */
#include "report/report.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { REPORT_VERSION = 1 };

static json_t *number_or_null(uint32_t number) { return number ? json_integer(number) : json_null(); }

static json_t *with_frame(json_t *object, Frame frame) {
    json_object_update_new(object, json_pack("{so so so}", "file", json_text(frame.file), "line",
                                             number_or_null(frame.line), "column", number_or_null(frame.column)));
    return object;
}

static json_t *triple(const Finding *finding, const int *numbers) {
    return finding->has_thread ? json_pack("[iii]", numbers[0], numbers[1], numbers[2]) : json_null();
}

static json_t *finding_as_json(const Finding *finding) {
    json_t *frames = json_array(), *notes = json_array();
    vec_each(frame, &finding->location->frames) json_array_append_new(frames, with_frame(json_object(), *frame));
    vec_each(note, &finding->notes)
        json_array_append_new(
            notes, with_frame(json_pack("{so}", "message", json_text(note->message)), location_frame(note->location)));
    Frame other = location_frame(finding->other);
    json_t *object =
        with_frame(json_pack("{ss}", "kind", report_kinds[finding->kind].name), location_frame(finding->location));
    json_object_update_new(object, json_pack("{so so so so so so sI so so so}",              //
                                             "other_file", json_text(other.file),            //
                                             "other_line", number_or_null(other.line),       //
                                             "message", json_text(finding->message),         //
                                             "kernel", json_text(finding->location->kernel), //
                                             "thread", triple(finding, finding->thread),     //
                                             "block", triple(finding, finding->block),       //
                                             "count", (json_int_t)finding->count,            //
                                             "frames", frames, "notes", notes, "hint", json_text(finding->hint)));
    return object;
}

json_t *report_as_json(const Report *report, uint64_t launches) {
    json_t *findings = json_array();
    vec_each(finding, &report->findings) json_array_append_new(findings, finding_as_json(finding));
    return json_pack("{si so si sI}", "version", REPORT_VERSION, "findings", findings, "suppressed", report->suppressed,
                     "launches", (json_int_t)launches);
}

static const char *uri_of(Arena *arena, const char *file) {
    const char *path = report_short_path(file);
    char *uri = arena_alloc(arena, 3 * strlen(path) + sizeof "file://", 1),
         *end = stpcpy(uri, *path == '/' ? "file://" : "");
    for (; *path; path++)
        end += sprintf(end, isalnum((unsigned char)*path) || strchr("/-._~", *path) ? "%c" : "%%%02X",
                       (unsigned char)*path);
    return uri;
}

static json_t *sarif_location(Arena *arena, const Location *location) {
    Frame frame = location_frame(location);
    if (!frame.file) return json_object();
    return json_pack("{s{s{ss} s{si so*}}}", "physicalLocation", "artifactLocation", "uri", uri_of(arena, frame.file),
                     "region", "startLine", frame.line, "startColumn",
                     frame.column ? json_integer(frame.column) : NULL);
}

static json_t *sarif_result(Arena *arena, const Finding *finding) {
    json_t *related = json_array();
    vec_each(note, &finding->notes) {
        json_t *location = sarif_location(arena, note->location ? note->location : finding->location);
        json_object_update_new(location, json_pack("{si s{so}}", "id", (int)json_array_size(related), "message", "text",
                                                   json_text(note->message)));
        json_array_append_new(related, location);
    }
    const char *text =
        finding->hint ? arena_format(arena, "%s; %s", finding->message, finding->hint) : finding->message;
    return json_pack("{ss si ss s{so} s[o] so sI}", "ruleId", report_kinds[finding->kind].name, "ruleIndex",
                     finding->kind, "level", "error", "message", "text", json_text(text), "locations",
                     sarif_location(arena, finding->location), "relatedLocations", related, "occurrenceCount",
                     (json_int_t)finding->count);
}

json_t *report_as_sarif(const Report *report, const char *version) {
    json_t *rules = json_array(), *results = json_array();
    for (unsigned kind = 0; kind < report_kind_count; kind++)
        json_array_append_new(rules, json_pack("{ss s{ss}}", "id", report_kinds[kind].name, "shortDescription", "text",
                                               report_kinds[kind].summary));
    vec_each(finding, &report->findings) json_array_append_new(results, sarif_result(report->arena, finding));
    return json_pack("{ss s[{s{s{ss ss so}} so}]}", "version", "2.1.0", "runs", "tool", "driver", "name", "lockstep",
                     "version", version, "rules", rules, "results", results);
}
