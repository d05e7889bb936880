#include "cli/reporting.h"

#include "base/ranks.h"
#include "cli/run_options.h"
#include "tool/child.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

static bool is_program(const char *path) {
    char start[SELFMAG + 1] = "";
    int fd = access(path, X_OK) ? -1 : open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    bool has_start = fd >= 0 && pread(fd, start, SELFMAG, 0) > 0;
    if (fd >= 0) close(fd);
    return has_start && (starts_with(start, ELFMAG) || starts_with(start, "#!"));
}

FILE *open_output(const char *path, const char *what) {
    /* As when the name is left out: `--json main.cu kernels.cu`. */
    if (is_source(path) || has_extension(path, ".h .cuh .hpp .cl .hlsl .py") || is_program(path))
        quit("not writing the %s over %s; name a file for it after the option", what, path);
    if (rank_in_job() >= 0 && !starts_with(path, "/dev/")) {
        const char *extension = strrchr(path_name(path), '.');
        if (!extension) extension = strchr(path, '\0');
        path = text_format("%.*s.rank%d%s", (int)(extension - path), path, rank_in_job(), extension);
    }
    FILE *file = fopen(path, "we");
    if (!file) quit("cannot write the %s to %s: %s", what, path, strerror(errno));
    return file;
}

void write_json(FILE *file, const char *path, const char *what, json_t *document) {
    bool written =
        document && !json_dumpf(document, file, JSON_INDENT(2) | JSON_REAL_PRECISION(9)) && fputc('\n', file) != EOF;
    if (fclose(file) || !written) quit("cannot write the %s to %s: %s", what, path, strerror(errno));
    json_decref(document);
}

const char *look_up_addresses(const char *object, const uint64_t *addresses, uint32_t count) {
    Words argv = {0};
    words_add_all(&argv, (const char *[]){"addr2line", "--addresses", "--functions", "--inlines", "-e", object, NULL});
    for (uint32_t i = 0; i < count; i++) words_add(&argv, text_format("%#llx", (unsigned long long)addresses[i]));
    const char *output = "";
    return path_exists(object) && !capture(argv.items[0], argv.items, STDOUT_FILENO, NULL, &output) ? output : "";
}
