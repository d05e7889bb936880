#include "files.h"

#include "support.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <libgen.h>
#include <png.h>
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
    FILE *file = fopen(path, "rbe");
    if (!file) return strerror(errno);
    contents->bytes = zeroed(status.st_size + 1, 1);
    contents->size = fread(contents->bytes, 1, status.st_size, file);
    const char *problem = ferror(file) ? strerror(errno) : NULL;
    fclose(file);
    APPEND(files_read, read_count) = status;
    return problem;
}

void decode_text(Contents *text, const char *path) {
    static const struct {
        const char *bytes, *encoding;
        size_t size;
    } marks[] = {{"\xef\xbb\xbf", NULL, 3},
                 {"\xff\xfe\0\0", "UTF-32LE", 4},
                 {"\0\0\xfe\xff", "UTF-32BE", 4},
                 {"\xff\xfe", "UTF-16LE", 2},
                 {"\xfe\xff", "UTF-16BE", 2}};
    for (size_t i = 0; i < sizeof marks / sizeof *marks; i++) {
        if (text->size < marks[i].size || memcmp(text->bytes, marks[i].bytes, marks[i].size)) continue;
        size_t left = text->size - marks[i].size, room = 2 * left;
        char *from = text->bytes + marks[i].size, *decoded = zeroed(room + 1, 1), *to = decoded;
        if (marks[i].encoding) {
            iconv_t decoder = iconv_open("UTF-8", marks[i].encoding);
            if (decoder == (iconv_t)-1 || iconv(decoder, &from, &left, &to, &room) == (size_t)-1)
                stop("cannot read %s as %s: %s", path, marks[i].encoding, strerror(errno));
            iconv_close(decoder);
        } else {
            to = mempcpy(to, from, left);
        }
        free(text->bytes);
        *text = (Contents){decoded, to - decoded};
        return;
    }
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

static void remove_escapes(char *to) {
    for (const char *from = to; (*to = *from); to++, from++) {
        if (*from != '%' || !isxdigit((unsigned char)from[1]) || !isxdigit((unsigned char)from[2])) continue;
        *to = (char)strtol((char[]){from[1], from[2], '\0'}, NULL, 16);
        from += 2;
    }
}

char *find_named_file(const char *name, const char *named_by) {
    char *copy = formatted("%s", named_by), *folder = dirname(copy), *plain = formatted("%s", name + (*name == '"'));
    if (*name == '"') plain[strcspn(plain, "\"")] = '\0';
    char *path = find_by_ending(plain, folder), *textures = find_entry(folder, "textures");
    remove_escapes(plain);
    if (!path) path = find_by_ending(plain, folder);
    if (!path && textures) path = find_by_ending(plain, textures);
    free(copy);
    free(plain);
    free(textures);
    return path;
}

/* A link stays a link, and its target is replaced. */
static char *real_target(const char *path) {
    char *target = realpath(path, NULL);
    return target ? target : formatted("%s", path);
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
    char *target = real_target(path);
    if ((exists && access(target, W_OK)) || access(dirname(target), W_OK | X_OK))
        stop("cannot write %s: %s", path, strerror(errno));
    free(target);
    for (size_t i = 0; exists && i < read_count; i++)
        if (files_read[i].st_dev == status.st_dev && files_read[i].st_ino == status.st_ino)
            stop("%s is part of the model; choose another name for the image", path);
}

void save_png(const char *path, const uint8_t *rgba, uint32_t width, uint32_t height) {
    bool is_direct = is_stream(path);
    char *target = real_target(path), *draft = formatted("%s.%d.part", target, getpid());
    FILE *file = is_direct ? fopen(path, "wbe") : fopen(draft, "wbxe");
    if (!file) stop("cannot write %s: %s", path, strerror(errno));
    struct stat old;
    if (!is_direct && stat(target, &old) == 0) fchmod(fileno(file), old.st_mode & ALLPERMS);
    png_image image = {.version = PNG_IMAGE_VERSION, .width = width, .height = height, .format = PNG_FORMAT_RGBA};
    image.flags = PNG_IMAGE_FLAG_FAST; /* or compressing takes longer than drawing */
    bool is_whole = png_image_write_to_stdio(&image, file, false, rgba, 0, NULL);
    if (fclose(file) || !is_whole || (!is_direct && rename(draft, target))) {
        const char *problem = strerror(errno);
        if (!is_direct) unlink(draft);
        stop("cannot write %s: %s", path, problem);
    }
    free(target);
    free(draft);
}
