#include "cli/dispatch/outputs.h"

#include "base/draft.h"
#include "tool/text.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

typedef struct {
    const ArrayFile *file;
    Draft draft;
    bool commits;
} Output;

static Vec(Output *) outputs;
static Words targets;

static Output *plan(const ArrayFile *file) {
    Output *output = arena_new(&command_arena, Output);
    output->file = file;
    struct stat status;
    if (!stat(file->path, &status) && !S_ISREG(status.st_mode)) array_file_fail(file, "is not a regular file");
    if (!draft_plan(&output->draft, file->path)) array_file_fail(file, "cannot be written: %s", strerror(errno));
    return output;
}

void output_check(const ArrayFile *file) {
    const char *target = plan(file)->draft.target;
    if (words_contain(&targets, target)) array_file_fail(file, "is also the output of another name");
    words_add(&targets, target);
}

static void discard_drafts(void) {
    vec_each(output, &outputs) draft_discard(&(*output)->draft);
}

void output_draft(const ArrayFile *file, const Array *array, bool commits) {
    Output *output = plan(file);
    output->commits = commits;
    if (!outputs.count) atexit(discard_drafts);
    vec_push(&command_arena, &outputs, output);
    signal(SIGXFSZ, SIG_IGN); /* a limit on file size is then an error like any other */
    FILE *out = draft_open(&output->draft);
    if (!out || !array_write(out, file, array) || fclose(out))
        array_file_fail(file, "cannot be written: %s", strerror(errno));
}

void outputs_commit(void) {
    vec_each(output, &outputs) {
        if ((*output)->commits && !draft_commit(&(*output)->draft))
            array_file_fail((*output)->file, "cannot be replaced: %s", strerror(errno));
    }
}
