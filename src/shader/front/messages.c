/* Slang's diagnostics as the user reads them: with the lines as they were before any edit. */
#include "shader/front/slang.h"

#include <string.h>

enum { MOST_SHOWN = 10, LONGEST_SHOWN_LINE = 300 };

/* Slang's other warnings are about its own language and about Vulkan. */
static const char useful_warnings[] = "E15901 E41000 E41009 E41010 E41016 E41018 E41019";

Source *source_of(const SlangJob *job, const Diagnostic *diagnostic) {
    vec_each(source, &job->sources) {
        if ((*source)->path && !strcmp((*source)->asked_path, diagnostic->path)) return *source;
    }
    return NULL;
}

static const char *line_of(const char *text, uint32_t line) {
    while (--line && strchr(text, '\n')) text = strchr(text, '\n') + 1;
    return text;
}

/* Whether an edit changed the line's columns. */
static bool was_moved(const Source *source, uint32_t line) {
    return strcspn(line_of(source->text, line), "\n") != strcspn(line_of(source->original, line), "\n");
}

static void describe(SlangJob *job, Text *text, const Diagnostic *diagnostic) {
    const Source *source = diagnostic->line ? source_of(job, diagnostic) : NULL;
    if (source) text_add(job->arena, text, "%s:%u:%u: ", source->path, diagnostic->line, diagnostic->column);
    text_add(job->arena, text, "%s: %s\n", diagnostic->severity, diagnostic->message);
    if (!source) return;
    const char *line = line_of(source->original, diagnostic->line);
    int length = (int)strcspn(line, "\n");
    if (length > LONGEST_SHOWN_LINE) return;
    text_add(job->arena, text, "%5u | %.*s\n", diagnostic->line, length, line);
    if (was_moved(source, diagnostic->line)) return;
    text_add(job->arena, text, "      | ");
    for (int i = 0; i + 1 < (int)diagnostic->column && i < length; i++)
        text_add(job->arena, text, line[i] == '\t' ? "\t" : " ");
    text_add(job->arena, text, "^\n");
}

void refuse_with_errors(SlangJob *job) {
    Text text = {0};
    int shown = 0;
    vec_each(diagnostic, &job->diagnostics) {
        bool is_error = strstr(diagnostic->severity, "error");
        if ((is_error || !*diagnostic->code) && shown++ < MOST_SHOWN) describe(job, &text, diagnostic);
    }
    refuse(job->arena, "%s did not compile:\n%.*s", job->path, (int)text.count - 1, text_of(&text));
}

const char *warnings_of(SlangJob *job) {
    Text text = {0};
    int shown = 0;
    vec_each(diagnostic, &job->diagnostics) {
        const Source *source = source_of(job, diagnostic);
        if (token_is(&(Token){.text = diagnostic->code}, useful_warnings) && source &&
            !was_moved(source, diagnostic->line) && shown++ < MOST_SHOWN)
            describe(job, &text, diagnostic);
    }
    return text_of(&text);
}
