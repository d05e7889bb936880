/* Suppressions. Each line is a kind or `*`, and a shell pattern for a kernel's name, a file, or a file and a line. */
#include "report/report.h"

#include <fnmatch.h>
#include <string.h>

unsigned suppressions_parse(Arena *arena, Suppressions *suppressions, const char *text) {
    static const char blank[] = " \t";
    char *rest = arena_string(arena, text, strlen(text));
    for (unsigned number = 1; rest; number++) {
        char *line = strsep(&rest, "\n");
        line += strspn(line, blank);
        for (size_t length = strlen(line); length && strchr(blank, line[length - 1]);) line[--length] = '\0';
        if (!*line || *line == '#') continue;
        const char *kind = strsep(&line, blank);
        if (!line || (report_find_kind(kind) < 0 && strcmp(kind, "*"))) return number;
        vec_push(arena, suppressions, (Suppression){report_find_kind(kind), line + strspn(line, blank)});
    }
    return 0;
}

/* A pattern may leave out any leading folders. */
static bool matches_path(const char *pattern, const char *path) {
    for (const char *tail = path; tail; tail = strchr(tail, '/'), tail += tail != NULL)
        if (!fnmatch(pattern, tail, 0)) return true;
    return false;
}

static bool matches(Arena *arena, const char *pattern, const Location *location) {
    if (!location) return false;
    if (location->kernel && !fnmatch(pattern, location->kernel, 0)) return true;
    vec_each(frame, &location->frames)
        if (matches_path(pattern, frame->file) ||
            matches_path(pattern, arena_format(arena, "%s:%u", frame->file, frame->line)))
            return true;
    return !location->frames.count && matches_path(pattern, location->fallback);
}

void report_suppress(Report *report, const Suppressions *suppressions) {
    uint32_t kept = 0;
    vec_each(finding, &report->findings) {
        bool suppressed = false;
        vec_each(rule, suppressions)
            suppressed |= (rule->kind < 0 || rule->kind == (int)finding->kind) &&
                          (matches(report->arena, rule->pattern, finding->location) ||
                           matches(report->arena, rule->pattern, finding->other));
        if (!suppressed) report->findings.items[kept++] = *finding;
    }
    report->suppressed += report->findings.count - kept;
    report->findings.count = kept;
}
