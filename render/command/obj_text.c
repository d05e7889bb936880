#include "obj_text.h"

#include "support.h"

#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BLANKS " \t\f\v"
#define NO_MATERIAL "(null)"

typedef struct {
    const char *path;
    char *rest, *end;
    size_t number, next_number;
    const char *keyword;
    char *arguments;
} Lines;

static Lines lines_of(Contents text, const char *path) {
    return (Lines){.path = path, .rest = text.bytes, .end = text.bytes + text.size, .next_number = 1};
}

/* Takes the next line, with any kind of ending, and those that backslashes join to it. It ends up in place. */
static bool next_line(Lines *lines) {
    if (lines->rest >= lines->end) return false;
    char *start = lines->rest, *stop_at;
    lines->number = lines->next_number;
    for (bool continues = true; continues; lines->next_number++) {
        stop_at = lines->rest + strcspn(lines->rest, "\r\n");
        lines->rest = stop_at + (stop_at[0] == '\r' && stop_at[1] == '\n' ? 2 : 1);
        while (stop_at > start && strchr(BLANKS, stop_at[-1])) stop_at--;
        continues = stop_at > start && stop_at[-1] == '\\' && lines->rest < lines->end && *start != '#';
        if (continues) memset(stop_at - 1, ' ', lines->rest - stop_at + 1);
    }
    *stop_at = '\0';
    lines->arguments = start + strspn(start, BLANKS);
    lines->keyword = strsep(&lines->arguments, BLANKS);
    lines->arguments = lines->arguments ? lines->arguments + strspn(lines->arguments, BLANKS) : stop_at;
    return true;
}

/* NULL at the end of the line, or at a comment. */
static char *next_word(Lines *lines) {
    if (!lines->arguments) return NULL;
    lines->arguments += strspn(lines->arguments, BLANKS);
    return *lines->arguments && *lines->arguments != '#' ? strsep(&lines->arguments, BLANKS) : NULL;
}

enum { MOST_NUMBERS = 7 }; /* a position, a colour and its alpha */

static int read_numbers(Lines *lines, int least, double numbers[MOST_NUMBERS]) {
    int count = 0;
    for (char *word, *end; count < MOST_NUMBERS && (word = next_word(lines)); count++) {
        char *comma = strchr(word, ',');
        if (comma && comma[1]) *comma = '.'; /* saved under a locale with a decimal comma */
        numbers[count] = strtod(word, &end);
        if (end > word && end[-1] == '.' && *end == '#')
            numbers[count] = NAN; /* as Windows prints it */
        else if (end == word || (*end && *end != '#'))
            stop("%s:%zu: `%.40s` is not a number", lines->path, lines->number, word);
    }
    if (count < least)
        stop("%s:%zu: `%s` needs %d numbers, and has %d", lines->path, lines->number, lines->keyword, least, count);
    return count;
}

typedef enum { POSITIONS, UVS, NORMALS, LISTS } List;

static const struct {
    const char *keyword, *name;
    int least;
} lists[LISTS] = {{"v", "vertex", 3}, {"vt", "texture coordinate", 1}, {"vn", "normal", 3}};

typedef struct {
    double numbers[6];
} Item;

typedef struct {
    Item *items[LISTS];
    size_t counts[LISTS];
    struct {
        size_t index, line;
    } highest[LISTS]; /* that any face names */
    bool has_list[LISTS], has_colours, lacks_library;
    size_t face_count;
    void *defined;     /* a tree of the names of materials */
    const char **used; /* and the names that faces use */
    size_t used_count;
    FILE *faces, *materials;
} Obj;

static void read_item(Obj *obj, Lines *lines, List list) {
    double n[MOST_NUMBERS] = {0};
    bool has_colour = read_numbers(lines, lists[list].least, n) >= 6 && list == POSITIONS;
    obj->has_colours |= has_colour;
    APPEND(obj->items[list], obj->counts[list]) =
        has_colour ? (Item){{n[0], n[1], n[2], n[3], n[4], n[5]}} : (Item){{n[0], n[1], n[2], 1, 1, 1}};
}

/* Gives 0 for an index that is left out. The lists' first items are blanks for these, so the rest are one later. */
static size_t read_index(Obj *obj, const Lines *lines, const char *text, List list) {
    if (list != POSITIONS && (!obj->has_list[list] || !text || !*text || !strcmp(text, "0"))) return 0;
    char *end;
    long long index = strtoll(text, &end, 10);
    if (end == text || (*end && *end != '#') || index == 0)
        stop("%s:%zu: `%.40s` is not the number of a %s; they start at 1", lines->path, lines->number, text,
             lists[list].name);
    if (index < -(long long)obj->counts[list])
        stop("%s:%zu: the face names %s %lld, but only %zu come before it", lines->path, lines->number,
             lists[list].name, index, obj->counts[list]);
    size_t absolute = index < 0 ? obj->counts[list] + 1 + index : (size_t)index;
    if (absolute > obj->highest[list].index)
        obj->highest[list].index = absolute, obj->highest[list].line = lines->number;
    return absolute;
}

/* Every corner gets an index into each list that the file has, and into no other. */
static void read_face(Obj *obj, Lines *lines) {
    int corners = 0;
    fputc('f', obj->faces);
    for (char *word; (word = next_word(lines)); corners++) {
        for (List list = 0; list < LISTS; list++) {
            size_t index = read_index(obj, lines, strsep(&word, "/"), list);
            if (obj->has_list[list])
                fprintf(obj->faces, "%c%zu", list == POSITIONS ? ' ' : '/', index + 1);
            else if (list == UVS && obj->has_list[NORMALS])
                fputc('/', obj->faces);
        }
    }
    fputc('\n', obj->faces);
    if (corners < 3) stop("%s:%zu: a face needs 3 corners, and this has %d", lines->path, lines->number, corners);
    obj->face_count++;
}

/* Textures are named from the library's folder, which is lost once the libraries are joined. */
static void copy_map(FILE *out, Lines *lines) {
    bool clamps = false;
    while (*lines->arguments == '-' && strpbrk(lines->arguments, BLANKS)) {
        const char *option = next_word(lines), *value = next_word(lines);
        if (!value || !lines->arguments) return;
        clamps |= !strcmp(option, "-clamp") && !strcmp(value, "on");
        for (char *end; strtod(lines->arguments, &end), end > lines->arguments && *end && strchr(BLANKS, *end);)
            lines->arguments = end;
        lines->arguments += strspn(lines->arguments, BLANKS);
    }
    if (!*lines->arguments) return;
    char *found = find_named_file(lines->arguments, lines->path), *whole = found ? realpath(found, NULL) : NULL;
    fprintf(out, "%s %s%s\n", lines->keyword, clamps ? "-clamp on " : "", whole ? whole : lines->arguments);
    free(found);
    free(whole);
}

static bool is_among(const char *keyword, const char *const *choices) {
    while (*choices && strcasecmp(keyword, *choices)) choices++;
    return *choices;
}

static int compare_names(const void *a, const void *b) { return strcmp(a, b); }

static void define_material(Obj *obj, const char *name, double grey) {
    fprintf(obj->materials, "newmtl %s\nKd %g %g %g\n", name, grey, grey, grey);
    tsearch(formatted("%s", name), &obj->defined, compare_names);
}

static bool copy_library(Obj *obj, const char *name, const char *named_by) {
    static const char *const maps[] = {"map_Kd", "map_Ke", "map_d", "norm", NULL};
    static const char *const colours[] = {"Kd", "Ks", "Ke", "Tf", NULL};
    static const char *const amounts[] = {"d", "Tr", "Ns", "Ni", "Pr", "Pm", "illum", NULL};
    FILE *out = obj->materials;
    Contents text;
    char *path = find_named_file(name, named_by);
    if (!path || read_whole(path, &text)) return free(path), false;
    decode_text(&text, path);
    bool has_opacity = false;
    for (Lines lines = lines_of(text, path); next_line(&lines);) {
        const char *keyword = lines.keyword;
        double n[MOST_NUMBERS] = {0};
        if (!strcmp(keyword, "newmtl")) {
            define_material(obj, lines.arguments, 1);
            has_opacity = false;
        } else if (is_among(keyword, maps)) {
            copy_map(out, &lines);
        } else if (!strchr("+-.0123456789", *lines.arguments) || !*lines.arguments) {
            continue; /* spectra and other forms that nothing writes */
        } else if (is_among(keyword, colours)) {
            bool is_grey = read_numbers(&lines, 1, n) < 3;
            fprintf(out, "%s %g %g %g\n", keyword, n[0], n[is_grey ? 0 : 1], n[is_grey ? 0 : 2]);
        } else if (is_among(keyword, amounts) && !(has_opacity && !strcmp(keyword, "Tr"))) {
            /* Exporters agree on d, but some write `Tr 1` for opaque. */
            has_opacity |= !strcmp(keyword, "d");
            read_numbers(&lines, 1, n);
            if (strcmp(keyword, "Tr") || n[0] < 1) fprintf(out, "%s %g\n", keyword, n[0]);
        }
    }
    free(text.bytes);
    free(path);
    return true;
}

/* The arguments are one name with spaces in it, or else several names. */
static void read_libraries(Obj *obj, Lines *lines) {
    if (!*lines->arguments || copy_library(obj, lines->arguments, lines->path)) return;
    char *names = formatted("%s", lines->arguments);
    bool has_all = true;
    for (const char *name; (name = next_word(lines));) has_all &= copy_library(obj, name, lines->path);
    if (!has_all) warn_of_loss("%s:%zu: cannot find the material library %s", lines->path, lines->number, names);
    obj->lacks_library |= !has_all;
    free(names);
}

static void use_material(Obj *obj, const char *name) {
    fprintf(obj->faces, "usemtl %s\n", name);
    APPEND(obj->used, obj->used_count) = name;
}

/* The first is that of faces which name none. */
static void define_the_rest(Obj *obj, const char *path) {
    for (size_t i = 0; i < obj->used_count; i++) {
        const char *name = obj->used[i];
        if (tfind(name, &obj->defined, compare_names)) continue;
        static const char *const placeholders[] = {NO_MATERIAL, "None", "default", "initialShadingGroup", NULL};
        if (!obj->lacks_library && !is_among(name, placeholders))
            warn_of_loss("%s uses the material `%s`, which no library defines", path, name);
        define_material(obj, name, obj->has_colours ? 1 : PLAIN_GREY);
    }
    tdestroy(obj->defined, free);
    free(obj->used);
}

static void read_statement(Obj *obj, Lines *lines) {
    for (List list = 0; list < LISTS; list++)
        if (!strcmp(lines->keyword, lists[list].keyword)) read_item(obj, lines, list);
    if (!strcmp(lines->keyword, "f") || !strcmp(lines->keyword, "fo")) read_face(obj, lines);
    if (!strcmp(lines->keyword, "usemtl") && *lines->arguments) use_material(obj, lines->arguments);
    if (!strcmp(lines->keyword, "mtllib")) read_libraries(obj, lines);
}

static void place_origin(const Obj *obj, ModelFile *file) {
    Bounds bounds = no_bounds();
    for (size_t i = 0; i < obj->counts[POSITIONS]; i++) {
        const double *n = obj->items[POSITIONS][i].numbers;
        if (is_finite((Vector){n[0], n[1], n[2]})) include_point(&bounds, (Vector){n[0], n[1], n[2]});
    }
    if (!suits_floats(bounds)) file->origin = centre_of(bounds), file->scale = 1 / radius_of(bounds);
}

static void write_lists(const Obj *obj, const ModelFile *file, FILE *out) {
    fprintf(out, "mtllib " OBJ_MATERIALS "\nv 0 0 0%s\nvt 0 0\nvn 0 0 0\n", obj->has_colours ? " 1 1 1" : "");
    for (List list = 0; list < LISTS; list++) {
        for (size_t i = 0; i < obj->counts[list]; i++) {
            const double *n = obj->items[list][i].numbers;
            Vector v = {n[0], n[1], n[2]};
            if (list == POSITIONS) v = times(minus(v, file->origin), file->scale);
            fprintf(out, "%s %.9g %.9g %.9g", lists[list].keyword, v.x, v.y, v.z);
            if (list == POSITIONS && obj->has_colours) fprintf(out, " %g %g %g", n[3], n[4], n[5]);
            fputc('\n', out);
        }
        free(obj->items[list]);
    }
}

static FILE *start_text(Contents *text) {
    FILE *out = open_memstream(&text->bytes, &text->size);
    if (!out) stop("out of memory");
    return out;
}

static void end_text(FILE *out) {
    if (ferror(out) || fclose(out)) stop("out of memory");
}

void tidy_obj(ModelFile *file, Contents *text, Contents *materials) {
    while (text->size && !text->bytes[text->size - 1]) text->size--;
    if (strlen(text->bytes) < text->size) stop("%s is not an OBJ file: it holds binary data", file->path);
    Contents faces;
    Obj obj = {.faces = start_text(&faces), .materials = start_text(materials)};
    obj.has_list[POSITIONS] = true;
    obj.has_list[UVS] = strstr(text->bytes, "vt ") || strstr(text->bytes, "vt\t");
    obj.has_list[NORMALS] = strstr(text->bytes, "vn ") || strstr(text->bytes, "vn\t");
    use_material(&obj, NO_MATERIAL);
    for (Lines lines = lines_of(*text, file->path); next_line(&lines);) read_statement(&obj, &lines);
    define_the_rest(&obj, file->path);
    end_text(obj.faces);
    end_text(obj.materials);
    for (List list = 0; list < LISTS; list++)
        if (obj.highest[list].index > obj.counts[list])
            stop("%s:%zu: the face names %s %zu, but the file has %zu", file->path, obj.highest[list].line,
                 lists[list].name, obj.highest[list].index, obj.counts[list]);
    if (!obj.face_count) stop("%s has no faces; points, lines and curves are not drawn", file->path);

    place_origin(&obj, file);
    free(text->bytes);
    FILE *out = start_text(text);
    write_lists(&obj, file, out);
    fwrite(faces.bytes, 1, faces.size, out);
    end_text(out);
    free(faces.bytes);
}
