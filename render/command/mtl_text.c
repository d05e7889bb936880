#include "mtl_text.h"

#include "support.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

static bool is_among(const char *word, const char *const *choices) {
    while (*choices && strcasecmp(word, *choices)) choices++;
    return *choices;
}

#define IS_AMONG(word, ...) is_among(word, (const char *const[]){__VA_ARGS__, NULL})

static int compare_names(const void *a, const void *b) { return strcmp(a, b); }

static void define_material(Library *library, const char *name, double grey) {
    fprintf(library->text, "newmtl %s\nKd %g %g %g\n", name, grey, grey, grey);
    library->current = formatted("%s", name);
    tsearch(library->current, &library->names, compare_names);
}

/* Takes up to `most` numbers, as long as a word is left for the file's name. */
static void take_numbers(Lines *lines, int most, double *numbers) {
    for (int i = 0; i < most; i++) {
        char *end;
        double number = strtod(lines->arguments, &end);
        if (end == lines->arguments || !strspn(end, BLANKS)) return;
        numbers[i] = number;
        lines->arguments = end + strspn(end, BLANKS);
    }
}

/* Textures are named from the library's folder, which is lost once the libraries are joined. */
static void copy_map(Library *library, Lines *lines) {
    Tiling tiling = {library->current, {1, 1}, {0}};
    bool clamps = false, is_tiled = false;
    while (*lines->arguments == '-' && strpbrk(lines->arguments, BLANKS)) {
        const char *option = next_word(lines);
        is_tiled |= IS_AMONG(option, "-s", "-o");
        if (IS_AMONG(option, "-s", "-o", "-t", "-mm")) {
            take_numbers(lines, 3, option[1] == 's' ? tiling.scale : option[1] == 'o' ? tiling.offset : (double[3]){0});
        } else {
            const char *value = next_word(lines);
            if (!value || !lines->arguments) return;
            clamps |= !strcmp(option, "-clamp") && !strcmp(value, "on");
        }
        lines->arguments += strspn(lines->arguments, BLANKS);
    }
    if (!*lines->arguments) return;
    if (is_tiled && IS_AMONG(lines->keyword, "map_Kd"))
        APPEND(library->file->tilings, library->file->tiling_count) = tiling;
    char *found = find_named_file(lines->arguments, lines->path), *whole = found ? realpath(found, NULL) : NULL;
    fprintf(library->text, "%s %s%s\n", lines->keyword, clamps ? "-clamp on " : "", whole ? whole : lines->arguments);
    free(found);
    free(whole);
}

static void copy_statements(Library *library, Lines lines) {
    bool has_opacity = false;
    library->current = NULL;
    while (next_line(&lines)) {
        const char *keyword = lines.keyword;
        bool has_number = *lines.arguments && strchr("+-.0123456789", *lines.arguments); /* and not a spectrum */
        double n[MOST_NUMBERS] = {0};
        if (!strcmp(keyword, "newmtl")) {
            define_material(library, *lines.arguments ? lines.arguments : NO_MATERIAL, 1);
            has_opacity = false;
        } else if (!library->current) {
            continue;
        } else if (IS_AMONG(keyword, "map_Kd", "map_Ke", "map_d", "norm")) {
            copy_map(library, &lines);
        } else if (has_number && IS_AMONG(keyword, "Kd", "Ks", "Ke")) {
            bool is_grey = read_numbers(&lines, 1, n) < 3;
            fprintf(library->text, "%s %g %g %g\n", keyword, n[0], n[is_grey ? 0 : 1], n[is_grey ? 0 : 2]);
        } else if (has_number && IS_AMONG(keyword, "d", "Tr", "Ns", "Ni", "Pr", "Pm", "illum")) {
            read_numbers(&lines, 1, n);
            /* Exporters agree on d, but some write `Tr 1` for opaque. */
            if (IS_AMONG(keyword, "Tr") && (has_opacity || n[0] >= 1)) continue;
            has_opacity |= IS_AMONG(keyword, "d");
            fprintf(library->text, "%s %g\n", keyword, n[0]);
        }
    }
}

static bool copy_library(Library *library, const char *name) {
    Contents text;
    char *path = find_named_file(name, library->file->path);
    bool is_found = path && !read_whole(path, &text);
    if (is_found) {
        decode_text(&text, path);
        copy_statements(library, lines_of(text, path));
        free(text.bytes);
    }
    free(path);
    return is_found;
}

/* The arguments are one name with spaces in it, or else several names. */
void read_libraries(Library *library, Lines *lines) {
    if (!*lines->arguments || copy_library(library, lines->arguments)) return;
    char *names = formatted("%s", lines->arguments);
    bool has_all = true;
    for (const char *name; (name = next_word(lines));) has_all &= copy_library(library, name);
    if (!has_all) warn_of_loss("%s:%zu: cannot find the material library %s", lines->path, lines->number, names);
    library->lacks_file |= !has_all;
    free(names);
}

void require_material(Library *library, const char *name, double grey) {
    if (tfind(name, &library->names, compare_names)) return;
    if (!library->lacks_file && !IS_AMONG(name, NO_MATERIAL, "None", "default", "initialShadingGroup"))
        warn_of_loss("%s uses the material `%s`, which no library defines", library->file->path, name);
    define_material(library, name, grey);
}
