/* A loader reads one folder of .icd files, each of which names a library. Where the machine has platforms of its own,
 * we make a folder that names ours and then theirs. */
#include "cli/opencl.h"

#include "base/cache_folder.h"
#include "cli/environment.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#define LIBRARY "liblockstep-opencl.so"
#define LISTS "opencl-vendors"

static const char *setting(const char *name, const char *otherwise) {
    return getenv(name) && *getenv(name) ? getenv(name) : otherwise;
}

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

static const char *file_in(const char *folder, uint32_t number) { return text_format("%s/%03u.icd", folder, number); }

/* ocl-icd takes files in the order of readdir, which only the file system decides. So the files are made first, and
 * then filled in that order. */
static bool fill_folder(const char *folder, const Words *libraries) {
    for (uint32_t i = 0; i < libraries->count; i++) close(creat(file_in(folder, i), S_IRUSR | S_IWUSR));
    DIR *listing = opendir(folder);
    uint32_t filled = 0;
    for (struct dirent *entry; listing && filled < libraries->count && (entry = readdir(listing));) {
        int fd = ends_with(entry->d_name, ".icd") ? openat(dirfd(listing), entry->d_name, O_WRONLY | O_CLOEXEC) : -1;
        filled += fd >= 0 && dprintf(fd, "%s\n", libraries->items[filled]) > 0;
        if (fd >= 0) close(fd);
    }
    if (listing) closedir(listing);
    return filled == libraries->count;
}

/* NULL if the cache has no room for it. */
static const char *folder_listing(const Words *libraries) {
    char lists[PATH_MAX];
    int fd = cache_folder_open(LISTS, true);
    if (fd < 0 || close(fd) || !cache_folder_path(LISTS, lists)) return NULL;
    uint64_t hash = 0;
    vec_each(library, libraries) hash = XXH3_64bits_withSeed(*library, strlen(*library), hash);
    char *folder = text_format("%s/%016" PRIx64, lists, hash), *draft = text_format("%s-XXXXXX", folder);
    if (!path_exists(file_in(folder, 0)) && mkdtemp(draft) &&
        (!fill_folder(draft, libraries) || rename(draft, folder))) {
        for (uint32_t i = 0; i < libraries->count; i++) unlink(file_in(draft, i));
        rmdir(draft);
    }
    return realpath(folder, lists) ? text_format("%s", lists) : NULL;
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
