#include "files.h"

#include "base/draft.h"
#include "base/file.h"
#include "base/percent.h"
#include "support.h"

#include <dirent.h>
#include <errno.h>
#include <libgen.h>
#include <png.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static struct stat *files_read;
static size_t read_count;

const char *read_whole(const char *path, Contents *contents) {
    struct stat status;
    if (stat(path, &status)) return strerror(errno);
    if (!S_ISREG(status.st_mode)) return S_ISDIR(status.st_mode) ? "it is a folder" : "it is not an ordinary file";
    if (!(contents->bytes = file_read(path, SIZE_MAX, &contents->size))) return strerror(errno);
    APPEND(files_read, read_count) = status;
    return NULL;
}

void decode_text(Contents *text, const char *path) {
    text->bytes = file_decode_text(text->bytes, &text->size);
    if (!text->bytes) stop("cannot read %s as text: %s", path, strerror(errno));
}

/* The entry of that name, or else one that differs only in case. */
static char *find_entry(const char *folder, const char *name) {
    char *path = formatted("%s/%s", folder, name);
    if (access(path, F_OK) == 0) return path;
    free(path);
    path = NULL;
    DIR *listing = opendir(folder);
    for (struct dirent *entry; listing && !path && (entry = readdir(listing));)
        if (!strcasecmp(entry->d_name, name)) path = formatted("%s/%s", folder, entry->d_name);
    if (listing) closedir(listing);
    return path;
}

static char *find_under(const char *folder, const char *relative) {
    char *path = formatted("%s", folder), *parts = formatted("%s", relative), *rest = parts;
    for (const char *part; path && (part = strsep(&rest, "/\\"));) {
        if (!*part) continue;
        char *deeper = find_entry(path, part);
        free(path);
        path = deeper;
    }
    free(parts);
    return path;
}

/* Tries the whole path, and then ever less of its start. */
static char *find_by_ending(const char *name, const char *folder) {
    if (*name == '/' && access(name, F_OK) == 0) return formatted("%s", name);
    for (const char *ending = name; *ending; ending += strspn(ending, "/\\")) {
        char *path = find_under(folder, ending);
        if (path) return path;
        ending += strcspn(ending, "/\\");
    }
    return NULL;
}

char *find_named_file(const char *name, const char *named_by) {
    char *copy = formatted("%s", named_by), *folder = dirname(copy), *plain = formatted("%s", name + (*name == '"'));
    if (*name == '"') plain[strcspn(plain, "\"")] = '\0';
    char *path = find_by_ending(plain, folder), *textures = find_entry(folder, "textures");
    percent_decode(plain);
    if (!path) path = find_by_ending(plain, folder);
    if (!path && textures) path = find_by_ending(plain, textures);
    free(copy);
    free(plain);
    free(textures);
    return path;
}

static bool is_stream(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode);
}

void check_output(const char *path) {
    if (is_stream(path)) return;
    if (!has_extension(path, ".png")) stop("the image is a PNG, so its name must end in .png, unlike %s", path);
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (exists && S_ISDIR(status.st_mode)) stop("cannot write %s: it is a folder", path);
    if (!draft_plan(&(Draft){0}, path)) stop("cannot write %s: %s", path, strerror(errno));
    for (size_t i = 0; exists && i < read_count; i++)
        if (files_read[i].st_dev == status.st_dev && files_read[i].st_ino == status.st_ino)
            stop("%s is part of the model; choose another name for the image", path);
}

void save_png(const char *path, const uint8_t *rgba, uint32_t width, uint32_t height) {
    bool is_direct = is_stream(path);
    Draft draft = {0};
    signal(SIGXFSZ, SIG_IGN); /* a limit on file size is then an error like any other */
    FILE *file = is_direct ? fopen(path, "wbe") : draft_plan(&draft, path) ? draft_open(&draft) : NULL;
    png_image image = {.version = PNG_IMAGE_VERSION, .width = width, .height = height, .format = PNG_FORMAT_RGBA};
    image.flags = PNG_IMAGE_FLAG_FAST; /* or compressing takes longer than drawing */
    if (file && png_image_write_to_stdio(&image, file, false, rgba, 0, NULL) && !fclose(file) &&
        (is_direct || draft_commit(&draft)))
        return;
    draft_discard(&draft);
    stop("cannot write %s: %s", path, strerror(errno));
}
