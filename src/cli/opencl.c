/* A loader reads one folder of .icd files, each of which names a library. Where the machine has platforms of its own,
 * we make a folder that names ours and then theirs. */
#include "cli/opencl.h"

#include "base/bits.h"
#include "base/cache_folder.h"
#include "base/setting.h"
#include "cli/environment.h"
#include "cli/scratch.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#define LIBRARY "liblockstep-opencl.so"
#define LISTS "opencl-vendors"

static void add_library(Words *libraries, const char *path) {
    if (*path && !ends_with(path, LIBRARY) && !words_contain(libraries, path)) words_add(libraries, path);
}

static void add_listed(Words *libraries, const char *file) {
    char *text = read_file(file);
    if (text) add_library(libraries, text_format("%.*s", (int)strcspn(text, "\r\n"), text));
}

/* As ocl-icd reads it, the setting is a folder, one .icd file or one library. */
static void add_others(Words *libraries) {
    const char *usual = setting("OPENCL_VENDOR_PATH", "/etc/OpenCL/vendors"),
               *chosen = setting("OCL_ICD_VENDORS", usual);
    struct dirent **entries = NULL;
    int count = scandir(chosen, &entries, NULL, alphasort);
    for (int i = 0; i < count; i++) {
        if (ends_with(entries[i]->d_name, ".icd"))
            add_listed(libraries, text_format("%s/%s", chosen, entries[i]->d_name));
        free(entries[i]);
    }
    free(entries);
    if (count >= 0 || chosen == usual) return;
    if (ends_with(chosen, ".icd"))
        add_listed(libraries, path_exists(chosen) ? chosen : text_format("%s/%s", usual, chosen));
    else
        add_library(libraries, chosen);
}

/* ocl-icd takes files in the order of readdir, which only the file system decides. */
static Words listed_files(const char *folder) {
    Words files = {0};
    DIR *listing = opendir(folder);
    for (struct dirent *entry; listing && (entry = readdir(listing));)
        if (ends_with(entry->d_name, ".icd")) words_add(&files, text_format("%s/%s", folder, entry->d_name));
    if (listing) closedir(listing);
    return files;
}

static bool lists_just(const char *folder, const Words *libraries) {
    Words files = listed_files(folder);
    bool same = files.count == libraries->count;
    for (uint32_t i = 0; same && i < files.count; i++)
        same = !strcmp(read_file(files.items[i]) ?: "", text_format("%s\n", libraries->items[i]));
    return same;
}

/* The files are made first, and then filled in the order that they turn out to have. */
static void write_list(const char *folder, const Words *libraries) {
    scratch_remove(folder);
    mkdir(folder, S_IRWXU);
    for (uint32_t i = 0; i < libraries->count; i++)
        close(creat(text_format("%s/%03u.icd", folder, i), S_IRUSR | S_IWUSR));
    Words files = listed_files(folder);
    for (uint32_t i = 0; i < MIN(files.count, libraries->count); i++) {
        int fd = open(files.items[i], O_WRONLY | O_CLOEXEC);
        dprintf(fd, "%s\n", libraries->items[i]);
        close(fd);
    }
}

/* NULL if the cache has no room for it. */
static const char *folder_listing(const Words *libraries) {
    enum { MOST_BYTES = 1 << 20, MOST_LISTS = 256 };
    char path[PATH_MAX];
    int lists = cache_folder_open(LISTS, true);
    if (lists < 0 || !cache_folder_path(LISTS, path)) return NULL;
    uint64_t hash = 0;
    vec_each(library, libraries) hash = XXH3_64bits_withSeed(*library, strlen(*library), hash);
    const char *folder = text_format("%s/%016" PRIx64, path, hash);
    bool is_whole = lists_just(folder, libraries);
    if (!is_whole) flock(lists, LOCK_EX);
    if (!is_whole && !lists_just(folder, libraries)) {
        cache_folder_prune(lists, (CacheBounds){.names = HEX_DIGITS_16, .bytes = MOST_BYTES, .entries = MOST_LISTS}, 0);
        write_list(folder, libraries);
    }
    close(lists);
    return (is_whole || lists_just(folder, libraries)) && realpath(folder, path) ? text_format("%s", path) : NULL;
}

void opencl_enter(void) {
    const char *ours = own_path("lib/" LIBRARY), *named = setting("OCL_ICD_FILENAMES", NULL);
    Words libraries = {0};
    words_add(&libraries, ours);
    add_others(&libraries);
    const char *folder = libraries.count > 1 ? folder_listing(&libraries) : NULL;
    setenv("OCL_ICD_VENDORS", folder ? folder : own_path("share/opencl/vendors"), 1);
    /* ocl-icd would put first whichever platform has most GPUs. Khronos' loader puts these first. */
    setenv("OCL_ICD_PLATFORM_SORT", "none", 1);
    if (!named || !starts_with(named, ours))
        setenv("OCL_ICD_FILENAMES", named ? text_format("%s:%s", ours, named) : ours, 1);
}
