/* NumPy's format: a magic string, a version, the length of a Python dictionary, that dictionary, and the data. */
#include "base/bits.h"
#include "cli/dispatch/array.h"
#include "tool/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const char magic[] = "\x93NUMPY";
enum { MAGIC_BYTES = sizeof magic - 1, HEADER_ALIGNMENT = 64, LONGEST_HEADER = 1 << 20 };

/* The text of a key's value, to the end of the header. */
static const char *value_of(const ArrayFile *file, const char *header, const char *key) {
    /* The name of a field may look like a key, but no colon follows it. */
    for (const char *at = header; (at = strstr(at, key)); at++) {
        const char *rest = at + strlen(key);
        rest += strspn(rest, "'\" ");
        if (*rest == ':') return rest + 1 + strspn(rest + 1, " ");
    }
    array_file_fail(file, "has no `%s` in its header", key);
}

static void parse_shape(const ArrayFile *file, const char *text, Array *array) {
    uint64_t count = 1;
    for (char *at = (char *)text + 1; *text == '(';) {
        at += strspn(at, " ,L");
        if (*at == ')') return;
        if (!isdigit((unsigned char)*at) || array->rank == MOST_AXES - 1) break;
        uint64_t length = array->shape[array->rank++] = strtoull(at, &at, 10);
        if (__builtin_mul_overflow(count, MAX(length, 1), &count) || count > UINT32_MAX) break;
    }
    array_file_fail(file, "has a shape that is damaged or too large");
}

/* Returns whether it is big-endian. */
static bool parse_scalar(const ArrayFile *file, const char *text, Scalar *scalar) {
    if (*text == '[') {
        const char *end = strrchr(text, ']');
        *scalar = (Scalar){'V', 0, text_format("%.*s", end ? (int)(end - text) + 1 : 0, text)};
        if (!end || strstr(scalar->fields, "'>") || strstr(scalar->fields, "|O'"))
            array_file_fail(file,
                            "has records with big-endian or object fields; save them as plain little-endian numbers");
        return false;
    }
    if (strlen(text) > 3) *scalar = (Scalar){text[2], strtoul(text + 3, NULL, 10), NULL};
    if (!scalar->kind || !strchr("fiub", scalar->kind) || !is_power_of_two(scalar->bytes) || scalar->bytes > 8 ||
        (scalar->kind == 'f' && scalar->bytes == 1))
        array_file_fail(file, "has the dtype %.*s; save it as integers or floats", (int)strcspn(text, ",}"), text);
    return text[1] == '>';
}

static void swap_bytes(Array *array) {
    for (char *at = array->data, *end = at + array_bytes(array); at < end; at += array->scalar.bytes) {
        for (char *low = at, *high = at + array->scalar.bytes - 1; low < high; low++, high--) {
            char kept = *low;
            *low = *high;
            *high = kept;
        }
    }
}

static void reorder_from_fortran(Array *array) {
    const char *from = array->data;
    uint64_t bytes = array->scalar.bytes, count = array_count(array);
    array_allocate(array);
    for (uint64_t i = 0; i < count; i++) {
        uint64_t to = 0, rest = i;
        for (uint32_t axis = 0; axis < array->rank; axis++) {
            to = to * array->shape[axis] + rest % array->shape[axis];
            rest /= array->shape[axis];
        }
        memcpy(array->data + to * bytes, from + i * bytes, bytes);
    }
}

Array npy_read(FILE *in, uint64_t size, const ArrayFile *file) {
    char start[MAGIC_BYTES + 2];
    uint32_t length = 0;
    if (fread(start, sizeof start, 1, in) != 1 || memcmp(start, magic, MAGIC_BYTES) != 0)
        array_file_fail(file, "is not a NumPy file; raw bytes go in a .bin file");
    bool has_length = fread(&length, start[MAGIC_BYTES] == 1 ? 2 : 4, 1, in) == 1 && length < LONGEST_HEADER;
    char *header = arena_alloc(&command_arena, has_length ? length + 1 : 1, 1);
    if (!has_length || fread(header, 1, length, in) != length) array_file_fail(file, "has a damaged header");

    Array array = {0};
    parse_shape(file, value_of(file, header, "shape"), &array);
    bool is_swapped = parse_scalar(file, value_of(file, header, "descr"), &array.scalar);
    size -= (uint64_t)ftell(in);
    if (array.scalar.kind == 'V') array.scalar.bytes = MIN(size / MAX(array_count(&array), 1), UINT32_MAX);
    if (size < array_bytes(&array))
        array_file_fail(file, "is cut short: its shape needs %" PRIu64 " bytes, and it has %" PRIu64,
                        array_bytes(&array), size);
    array_map(&array, in, file);
    if (is_swapped) swap_bytes(&array);
    if (*value_of(file, header, "fortran_order") == 'T') reorder_from_fortran(&array);
    return array;
}

bool npy_write(FILE *out, const Array *array) {
    Scalar scalar = array->scalar;
    const char *type = scalar.fields ? scalar.fields
                                     : text_format("'%c%c%u'", scalar.bytes > 1 ? '<' : '|', scalar.kind, scalar.bytes);
    const char *header =
        text_format("{'descr': %s, 'fortran_order': False, 'shape': %s, }", type, array_shape_text(array));
    int version = strlen(header) < UINT16_MAX - HEADER_ALIGNMENT ? 1 : 2;
    uint32_t before = MAGIC_BYTES + 2 + 2 * version,
             length = round_up(before + strlen(header) + 1, HEADER_ALIGNMENT) - before;
    return fprintf(out, "%s%c%c", magic, version, 0) > 0 && fwrite(&length, 2 * version, 1, out) == 1 &&
           fprintf(out, "%-*s\n", (int)length - 1, header) > 0;
}
