#include "cli/dispatch/array.h"

#include "base/bits.h"
#include "tool/text.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl_half.h>
#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

ArrayFile array_file(const char *name, const char *path) {
    static const char *const extensions[] = {[FILE_NPY] = ".npy", [FILE_PNG] = ".png", [FILE_BIN] = ".bin"};
    const char *extension = strrchr(path, '.');
    ArrayFile file = {name, path, 0};
    for (; file.type < COUNT_OF(extensions); file.type++)
        if (extension && !strcasecmp(extension, extensions[file.type])) return file;
    array_file_fail(&file, "does not end in .npy, .png or .bin");
}

void array_file_fail(const ArrayFile *file, const char *format, ...) {
    char fault[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(fault, sizeof fault, format, args);
    va_end(args);
    quit("`%s`: %s %s", file->name, file->path, fault);
}

uint64_t array_count(const Array *array) {
    uint64_t count = 1;
    for (uint32_t i = 0; i < array->rank; i++) count *= array->shape[i];
    return count;
}

void array_allocate(Array *array) { array->data = arena_alloc(&command_arena, array_bytes(array) + 1, 1); }

void array_map(Array *array, FILE *in, const ArrayFile *file) {
    size_t start = (size_t)ftell(in);
    char *bytes = mmap(NULL, MAX(start + array_bytes(array), 1), PROT_READ | PROT_WRITE, MAP_PRIVATE, fileno(in), 0);
    if (bytes == MAP_FAILED) array_file_fail(file, "cannot be read: %s", strerror(errno));
    array->data = bytes + start;
}

Array array_read(const ArrayFile *file) {
    FILE *in = fopen(file->path, "re");
    struct stat status;
    if (!in || fstat(fileno(in), &status)) array_file_fail(file, "cannot be read: %s", strerror(errno));
    if (!S_ISREG(status.st_mode)) array_file_fail(file, "is not a regular file");
    Array array = {.scalar = {.bytes = 1}, .rank = 1, .shape = {(uint64_t)status.st_size}};
    if (file->type == FILE_NPY) {
        array = npy_read(in, (uint64_t)status.st_size, file);
    } else if (file->type == FILE_PNG) {
        array = png_file_read(in, file);
    } else {
        if (status.st_size > UINT32_MAX) array_file_fail(file, "is too large; a buffer must be smaller than 4 GiB");
        array_map(&array, in, file);
    }
    fclose(in);
    return array;
}

/* In pieces, since fresh memory for the whole would take longer than the copy. */
static bool write_from_buffer(FILE *out, const Array *array) {
    enum { PIECE_BYTES = 16 << 20 };
    uint64_t size = array_bytes(array), piece = MIN(size, PIECE_BYTES);
    char *bytes = arena_alloc(&command_arena, piece, 1);
    for (uint64_t at = 0; at < size; at += piece) {
        piece = MIN(piece, size - at);
        if (!lockstep_buffer_read(array->buffer, at, piece, bytes)) quit("%s", lockstep_error());
        if (fwrite(bytes, 1, piece, out) != piece) return false;
    }
    return true;
}

bool array_write(FILE *out, const ArrayFile *file, const Array *array) {
    if (file->type == FILE_PNG) return png_file_write(out, array);
    return (file->type == FILE_BIN || npy_write(out, array)) && write_from_buffer(out, array);
}

const char *scalar_name(Scalar scalar) {
    if (scalar.kind == 'b') return "bool";
    if (!scalar.kind) return "bytes";
    if (scalar.kind == 'V') return text_format("%u-byte records", scalar.bytes);
    return text_format("%s%u", scalar.kind == 'f' ? "float" : scalar.kind == 'u' ? "uint" : "int", 8 * scalar.bytes);
}

const char *array_shape_text(const Array *array) {
    const char *text = "";
    for (uint32_t i = 0; i < array->rank; i++) text = text_format("%s%s%" PRIu64, text, i ? ", " : "", array->shape[i]);
    return text_format("(%s%s)", text, array->rank == 1 ? "," : "");
}

typedef union {
    uint64_t bits;
    float single;
    double whole;
} Number;

/* A size that the compiler can see is a move, and any other a call. */
static void copy_scalar(void *to, const void *from, uint32_t bytes) {
    bytes == 8   ? memcpy(to, from, 8)
    : bytes == 4 ? memcpy(to, from, 4)
    : bytes == 2 ? memcpy(to, from, 2)
                 : memcpy(to, from, 1);
}

static inline long double value_at(Scalar scalar, const char *at) {
    Number number = {0};
    copy_scalar(&number, at, scalar.bytes);
    if (scalar.kind == 'f')
        return scalar.bytes == 8   ? number.whole
               : scalar.bytes == 4 ? number.single
                                   : cl_half_to_float((cl_half)number.bits);
    return scalar.kind == 'i' ? (long double)sign_extend(number.bits, 8 * scalar.bytes) : (long double)number.bits;
}

long double scalar_get(Scalar scalar, const char *at) { return value_at(scalar, at); }

static bool scalar_put(Scalar scalar, char *at, long double value) {
    Number number = {.whole = (double)value};
    if (scalar.kind == 'f' && scalar.bytes == 4) number.single = (float)value;
    if (scalar.kind != 'f') {
        long double range = (long double)low_bits(8 * scalar.bytes) + 1, least = scalar.kind == 'i' ? -range / 2 : 0;
        if (!(value >= least && value < least + range)) return false;
        number.bits = value < 0 ? (uint64_t)(int64_t)value : (uint64_t)value;
        if (value != (value < 0 ? (long double)(int64_t)number.bits : (long double)number.bits)) return false;
    }
    copy_scalar(at, &number, scalar.bytes);
    return true;
}

void array_convert(Array *array, Scalar to, double scale, const ArrayFile *file) {
    Array from = *array;
    array->scalar = to;
    array_allocate(array);
    for (uint64_t i = 0, count = array_count(array); i < count; i++) {
        long double value = value_at(from.scalar, from.data + i * from.scalar.bytes);
        if (!scalar_put(to, array->data + i * to.bytes, scale == 1 ? value : value / scale))
            array_file_fail(file, "holds %Lg at index %" PRIu64 ", which is no %s", value, i, scalar_name(to));
    }
}

Array array_quantised(const Array *array) {
    Array bytes = *array;
    bytes.scalar = (Scalar){'u', 1, NULL};
    array_allocate(&bytes);
    double scale = array->scalar.kind == 'f' ? UINT8_MAX : 1;
    for (uint64_t i = 0, count = array_count(array); i < count; i++) {
        double value = (double)value_at(array->scalar, array->data + i * array->scalar.bytes) * scale + 0.5;
        bytes.data[i] = (char)(value > 0 ? (uint8_t)MIN(value, UINT8_MAX) : 0);
    }
    return bytes;
}

Array array_with_channels(const Array *array, uint32_t channels) {
    uint64_t had = array->shape[array->rank - 1], bytes = array->scalar.bytes;
    if (had == channels) return *array;
    Array result = *array;
    result.shape[array->rank - 1] = channels;
    array_allocate(&result);
    for (uint64_t i = 0, count = array_count(array) / had; i < count; i++)
        memcpy(result.data + i * channels * bytes, array->data + i * had * bytes, MIN(had, channels) * bytes);
    return result;
}
