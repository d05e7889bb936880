#include "obj_text.h"

#include "lines.h"
#include "mtl_text.h"
#include "strays.h"
#include "support.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

typedef enum { POSITIONS, UVS, NORMALS, LISTS } List;

static const struct {
    const char *keyword, *name;
    int least;
} lists[LISTS] = {{"v", "vertex", 3}, {"vt", "texture coordinate", 1}, {"vn", "normal", 3}};

typedef struct {
    double numbers[6];
    const char *spelling; /* in the file, with NULs between the words, if assimp can take it as it is */
    uint8_t length;
    bool is_used;
} Item;

typedef struct {
    Item *items[LISTS];
    size_t counts[LISTS];
    struct {
        size_t index, line;
    } highest[LISTS]; /* that any face names */
    bool has_list[LISTS], has_colours;
    bool is_smoothing;
    size_t face_count, smooth_count;
    const char **used; /* the names of materials */
    size_t used_count;
    FILE *faces;
    Library library;
} Obj;

/* Printing numbers again would take longer than all the rest. Gives 0 unless they are short and plain decimals. */
static uint8_t plain_length(const char *text) {
    enum { LONGEST = 80 };
    size_t length = 0;
    for (; text[length]; length++) {
        char letter = text[length];
        bool is_inner_point = letter == '.' && length && isdigit(text[length - 1]) && isdigit(text[length + 1]);
        if (length == LONGEST || !(isdigit(letter) || letter == ' ' || letter == '-' || is_inner_point)) return 0;
    }
    return length;
}

static void read_item(Obj *obj, Lines *lines, List list) {
    Item item = {.spelling = lines->arguments, .length = plain_length(lines->arguments)};
    double n[MOST_NUMBERS] = {0};
    int count = read_numbers(lines, lists[list].least, n);
    bool has_colour = count >= 6 && list == POSITIONS;
    obj->has_colours |= has_colour;
    if (count != (list == UVS ? 2 : 3)) item.length = 0;
    for (int i = 0; i < 6; i++) item.numbers[i] = i < 3 || has_colour ? n[i] : 1;
    APPEND(obj->items[list], obj->counts[list]) = item;
}

static void write_index(char before, size_t index, FILE *out) {
    char text[24], *first = text + sizeof text;
    for (; index; index /= 10) *--first = (char)('0' + index % 10);
    *--first = before;
    while (first < text + sizeof text) putc_unlocked(*first++, out);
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
    if (absolute <= obj->counts[list]) obj->items[list][absolute - 1].is_used = true;
    if (absolute > obj->highest[list].index)
        obj->highest[list].index = absolute, obj->highest[list].line = lines->number;
    return absolute;
}

/* Every corner gets an index into each list that the file has, and into no other. */
static void read_face(Obj *obj, Lines *lines) {
    int corners = 0;
    putc_unlocked('f', obj->faces);
    for (char *word; (word = next_word(lines)); corners++) {
        for (List list = 0; list < LISTS; list++) {
            size_t index = read_index(obj, lines, strsep(&word, "/"), list);
            if (obj->has_list[list])
                write_index(list == POSITIONS ? ' ' : '/', index + 1, obj->faces);
            else if (list == UVS && obj->has_list[NORMALS])
                putc_unlocked('/', obj->faces);
        }
    }
    putc_unlocked('\n', obj->faces);
    /* Some exporters write a loose edge so, and it is left out later. At the very end, the file has been cut short. */
    if (corners < 2 + (lines->rest > lines->end))
        stop("%s:%zu: a face needs 3 corners, and this has %d", lines->path, lines->number, corners);
    obj->face_count += corners > 2;
    obj->smooth_count += corners > 2 && obj->is_smoothing;
}

static void use_material(Obj *obj, const char *name) {
    fprintf(obj->faces, "usemtl %s\n", name);
    APPEND(obj->used, obj->used_count) = name;
}

static void read_statement(Obj *obj, Lines *lines) {
    for (List list = 0; list < LISTS; list++)
        if (!strcmp(lines->keyword, lists[list].keyword)) read_item(obj, lines, list);
    if (!strcmp(lines->keyword, "f") || !strcmp(lines->keyword, "fo")) read_face(obj, lines);
    if (!strcmp(lines->keyword, "usemtl") && *lines->arguments) use_material(obj, lines->arguments);
    if (!strcmp(lines->keyword, "s"))
        obj->is_smoothing = !strcmp(lines->arguments, "on") || strtol(lines->arguments, NULL, 10) > 0;
    if (!strcmp(lines->keyword, "mtllib")) read_libraries(&obj->library, lines);
}

static Vector point_of(const Item *item) { return (Vector){item->numbers[0], item->numbers[1], item->numbers[2]}; }

static void place_origin(const Obj *obj, ModelFile *file) {
    const Item *first = obj->items[POSITIONS], *end = first + obj->counts[POSITIONS];
    Magnitudes magnitudes = {0};
    for (const Item *item = first; item < end; item++)
        if (item->is_used) note_magnitude(&magnitudes, point_of(item));
    double stray = stray_magnitude(&magnitudes);
    Bounds bounds = no_bounds();
    for (const Item *item = first; item < end; item++)
        if (item->is_used && is_finite(point_of(item)) && magnitude_of(point_of(item)) < stray)
            include_point(&bounds, point_of(item));
    if (!suits_floats(bounds)) file->origin = centre_of(bounds), file->scale = 1 / radius_of(bounds);
}

static void copy_item(const Item *item, List list, FILE *out) {
    fputs_unlocked(lists[list].keyword, out);
    putc_unlocked(' ', out);
    for (int i = 0; i < item->length; i++) putc_unlocked(item->spelling[i] ? item->spelling[i] : ' ', out);
    putc_unlocked('\n', out);
}

static void write_lists(const Obj *obj, const ModelFile *file, FILE *out) {
    fprintf(out, "mtllib " OBJ_MATERIALS "\nv 0 0 0%s\nvt 0 0\nvn 0 0 0\n", obj->has_colours ? " 1 1 1" : "");
    for (List list = 0; list < LISTS; list++) {
        bool changes = list == POSITIONS && (obj->has_colours || file->scale != 1 || length(file->origin));
        for (size_t i = 0; i < obj->counts[list]; i++) {
            if (obj->items[list][i].length && !changes) {
                copy_item(&obj->items[list][i], list, out);
                continue;
            }
            const double *n = obj->items[list][i].numbers;
            Vector v = {n[0], n[1], n[2]};
            if (list == POSITIONS) v = times(minus(v, file->origin), file->scale);
            fprintf(out, "%s %.9g %.9g %.9g", lists[list].keyword, v.x, v.y, v.z);
            if (list == POSITIONS && obj->has_colours) fprintf(out, " %g %g %g", n[3], n[4], n[5]);
            putc_unlocked('\n', out);
        }
        free(obj->items[list]);
    }
}

static bool has_statement(const char *text, const char *keyword) {
    for (const char *at = text; (at = strstr(at, keyword)); at++) {
        const char *start = at;
        while (start > text && strchr(BLANKS, start[-1])) start--;
        if ((start == text || strchr("\r\n", start[-1])) && strspn(at + strlen(keyword), BLANKS)) return true;
    }
    return false;
}

void tidy_obj(ModelFile *file, Contents *text, Contents *materials) {
    while (text->size && !text->bytes[text->size - 1]) text->size--;
    if (strlen(text->bytes) < text->size) stop("%s is not an OBJ file: it holds binary data", file->path);
    Contents faces;
    Obj obj = {.faces = start_text(&faces), .library = {.text = start_text(materials), .file = file}};
    for (List list = 0; list < LISTS; list++)
        obj.has_list[list] = list == POSITIONS || has_statement(text->bytes, lists[list].keyword);
    use_material(&obj, NO_MATERIAL);
    for (Lines lines = lines_of(*text, file->path); next_line(&lines);) read_statement(&obj, &lines);
    for (size_t i = 0; i < obj.used_count; i++)
        require_material(&obj.library, obj.used[i], obj.has_colours ? 1 : PLAIN_GREY);
    free(obj.used);
    end_text(obj.faces);
    end_text(obj.library.text);
    for (List list = 0; list < LISTS; list++)
        if (obj.highest[list].index > obj.counts[list])
            stop("%s:%zu: the face names %s %zu, but the file has %zu", file->path, obj.highest[list].line,
                 lists[list].name, obj.highest[list].index, obj.counts[list]);
    if (!obj.face_count) stop("%s has no faces; points, lines and curves are not drawn", file->path);

    file->is_smooth = obj.smooth_count == obj.face_count && !obj.has_list[NORMALS];
    place_origin(&obj, file);
    char *original = text->bytes;
    FILE *out = start_text(text);
    write_lists(&obj, file, out);
    free(original);
    fwrite(faces.bytes, 1, faces.size, out);
    end_text(out);
    free(faces.bytes);
}
