/* Samples go in and out as they are stored, with no gamma, which libpng's simplified calls would apply. */
#include "cli/dispatch/array.h"
#include "tool/text.h"

#include <png.h>
#include <zlib.h>

enum { LONGEST_SIDE = 16384, QUICK_COMPRESSION = 2 }; /* the first is Direct3D's */

static void reading_failed(png_structp png, const char *message) {
    array_file_fail(png_get_error_ptr(png), "is not a sound PNG file: %s", message);
}

static void writing_failed(png_structp png, const char *message) {
    (void)message;
    png_longjmp(png, 1);
}

static void ignore_warning(png_structp png, const char *message) { (void)png, (void)message; }

static png_bytepp rows_of(const Array *array) {
    png_bytepp rows = arena_array(&command_arena, png_bytep, array->shape[0]);
    for (uint64_t y = 0; y < array->shape[0]; y++)
        rows[y] = (png_bytep)array->data + y * (array_bytes(array) / array->shape[0]);
    return rows;
}

Array png_file_read(FILE *in, const ArrayFile *file) {
    png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, (void *)file, reading_failed, ignore_warning);
    png_infop info = png_create_info_struct(png);
    if (!info) quit("out of memory");
    png_init_io(png, in);
    png_read_info(png, info);
    Array array = {.scalar = {'u', png_get_bit_depth(png, info) == 16 ? 2 : 1, NULL},
                   .rank = 3,
                   .shape = {png_get_image_height(png, info), png_get_image_width(png, info), 4}};
    if (array.shape[0] > LONGEST_SIDE || array.shape[1] > LONGEST_SIDE)
        array_file_fail(file, "has a side of more than %d pixels", LONGEST_SIDE);
    png_set_expand(png);
    png_set_gray_to_rgb(png);
    png_set_add_alpha(png, UINT16_MAX, PNG_FILLER_AFTER);
    png_set_swap(png);
    png_set_interlace_handling(png);
    png_read_update_info(png, info);
    array_allocate(&array);
    png_read_image(png, rows_of(&array));
    png_destroy_read_struct(&png, &info, NULL);
    return array;
}

static bool write_image(png_structp png, png_infop info, const Array *array) {
    if (setjmp(png_jmpbuf(png))) return false;
    int type = array->shape[2] == 1   ? PNG_COLOR_TYPE_GRAY
               : array->shape[2] == 3 ? PNG_COLOR_TYPE_RGB
                                      : PNG_COLOR_TYPE_RGBA;
    png_set_IHDR(png, info, array->shape[1], array->shape[0], 8 * (int)array->scalar.bytes, type, PNG_INTERLACE_NONE,
                 PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    png_set_compression_level(png, QUICK_COMPRESSION);
    png_set_filter(png, PNG_FILTER_TYPE_BASE, PNG_FILTER_UP); /* trying each takes as long as compressing */
    png_set_compression_strategy(png, Z_RLE);
    png_set_rows(png, info, rows_of(array));
    png_write_png(png, info, PNG_TRANSFORM_SWAP_ENDIAN, NULL);
    return true;
}

/* The array has the shape (height, width, 1, 3 or 4), and unsigned samples of 8 or 16 bits. */
bool png_file_write(FILE *out, const Array *array) {
    png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, NULL, writing_failed, ignore_warning);
    png_infop info = png_create_info_struct(png);
    if (!info) quit("out of memory");
    png_init_io(png, out);
    bool written = write_image(png, info, array);
    png_destroy_write_struct(&png, &info);
    return written;
}
