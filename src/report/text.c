/* Findings as a compiler would print them. */
#include "report/report.h"

#include "base/file.h"

#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_CALLERS = 4, LONGEST_QUOTE = 240, MOST_SOURCE_BYTES = 64 << 20 };

const char *report_short_path(const char *path) {
    char folder[PATH_MAX];
    size_t length = getcwd(folder, sizeof folder) ? strlen(folder) : 0;
    return length > 1 && !strncmp(path, folder, length) && path[length] == '/' ? path + length + 1 : path;
}

static const char *frame_name(Arena *arena, Frame frame) {
    const char *path = report_short_path(frame.file);
    return frame.column ? arena_format(arena, "%s:%u:%u", path, frame.line, frame.column)
                        : arena_format(arena, "%s:%u", path, frame.line);
}

static const char *location_name(Arena *arena, const Location *location) {
    return location->frames.count ? frame_name(arena, location_frame(location)) : location->fallback;
}

const char *report_headline(Arena *arena, const Finding *finding) {
    const char *kernel = finding->location->kernel;
    return arena_format(arena, "%s: error: %s%s [%s]", location_name(arena, finding->location), finding->message,
                        kernel ? arena_format(arena, ", in kernel `%s`", kernel) : "",
                        report_kinds[finding->kind].name);
}

/* NULL if the source is not to be had. The caller frees it. */
static char *read_line(Frame frame) {
    size_t length;
    char *text = file_read_text(frame.file, MOST_SOURCE_BYTES, &length), *rest = text, *line = NULL;
    for (uint32_t number = 0; number < frame.line && (line = strsep(&rest, "\n"));) number++;
    line = line ? strdup(line) : NULL;
    free(text);
    return line;
}

static void quote(FILE *out, Frame frame) {
    char *text = frame.file ? read_line(frame) : NULL;
    if (!text) return;
    size_t length = strlen(text), caret = frame.column ? frame.column - 1 : strspn(text, " \t");
    size_t start = caret < length && caret > LONGEST_QUOTE ? caret - LONGEST_QUOTE / 2 : 0;
    fprintf(out, "%5u | ", frame.line);
    for (size_t i = start; i < length && i - start <= LONGEST_QUOTE; i++)
        fputc((unsigned char)text[i] < ' ' && text[i] != '\t' ? ' ' : text[i], out);
    fputs("\n      | ", out);
    for (size_t i = start; i < caret && caret < length; i++)
        if ((text[i] & 0xc0) != 0x80) fputc(text[i] == '\t' ? '\t' : ' ', out);
    fputs("^\n", out);
    free(text);
}

static void print_location(FILE *out, Arena *arena, const Location *location) {
    quote(out, location_frame(location));
    for (uint32_t i = 1; i < location->frames.count && i <= MOST_CALLERS; i++)
        fprintf(out, "      %s %s\n", location->is_inlined ? "inlined at" : "called from",
                frame_name(arena, location->frames.items[i]));
}

static void print_finding(FILE *out, Arena *arena, const Finding *finding) {
    fprintf(out, "%s\n", report_headline(arena, finding));
    print_location(out, arena, finding->location);
    vec_each(note, &finding->notes) {
        if (note->location) fprintf(out, "%s: ", location_name(arena, note->location));
        fprintf(out, "note: %s\n", note->message);
        if (note->location) print_location(out, arena, note->location);
    }
    if (finding->count > 1) fprintf(out, "note: seen %" PRIu64 " times\n", finding->count);
    if (finding->hint) fprintf(out, "help: %s\n", finding->hint);
    fputc('\n', out);
}

void report_print(const Report *report, uint64_t launches, FILE *out) {
    bool kernel_lacks_lines = false, host_lacks_lines = false;
    vec_each(finding, &report->findings) {
        print_finding(out, report->arena, finding);
        *(finding->location->kernel ? &kernel_lacks_lines : &host_lacks_lines) |= !finding->location->frames.count;
    }
    if (kernel_lacks_lines)
        fputs("lockstep: for a kernel's source lines, build it under lockstep or with nvcc -lineinfo; in Numba, use "
              "@cuda.jit(lineinfo=True)\n",
              out);
    if (host_lacks_lines) fputs("lockstep: for the host's source lines, build with -g\n", out);
    uint32_t count = report->findings.count;
    fprintf(out, "lockstep: %s finding%s in %" PRIu64 " kernel launch%s",
            count ? arena_format(report->arena, "%u", count) : "no", count == 1 ? "" : "s", launches,
            launches == 1 ? "" : "es");
    if (report->suppressed) fprintf(out, ", and %u suppressed", report->suppressed);
    fputc('\n', out);
}
