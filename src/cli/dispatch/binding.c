#include "cli/dispatch/binding.h"

#include "base/bits.h"
#include "tool/text.h"

#include <inttypes.h>
#include <string.h>

uint64_t extent_count(const Extent *extent) {
    uint64_t count = 1;
    for (uint32_t i = 0; i < extent->rank; i++)
        if (__builtin_mul_overflow(count, extent->lengths[i], &count)) return UINT64_MAX;
    return count;
}

static Extent leading_axes(const Array *array, uint32_t rank) {
    Extent extent = {.rank = rank};
    memcpy(extent.lengths, array->shape, sizeof extent.lengths);
    return extent;
}

static Scalar scalar_of(LockstepFormat format) {
    return (Scalar){format.number == LOCKSTEP_FLOAT  ? 'f'
                    : format.number == LOCKSTEP_SINT ? 'i'
                                                     : 'u',
                    format.bits / 8, NULL};
}

static bool same_scalar(Scalar a, Scalar b) { return a.kind == b.kind && a.bytes == b.bytes; }
static bool is_integer(Scalar scalar) { return scalar.kind == 'i' || scalar.kind == 'u'; }

/* The one type of an element's scalars, or else records with a field for each. */
static Scalar element_scalar(const LockstepResource *resource) {
    Scalar first = scalar_of(resource->fields->format);
    const char *fields = "";
    uint32_t end = 0;
    bool is_uniform = true;
    for (const LockstepField *field = resource->fields; field < resource->fields + resource->field_count; field++) {
        Scalar scalar = scalar_of(field->format);
        uint32_t count = field->format.channels;
        is_uniform &= same_scalar(scalar, first);
        if (field->offset > end) fields = text_format("%s('', '|V%u'), ", fields, field->offset - end);
        fields = text_format("%s('%s', '<%c%u'%s), ", fields, field->name, scalar.kind, scalar.bytes,
                             count > 1 ? text_format(", (%u,)", count) : "");
        end = field->offset + count * scalar.bytes;
    }
    if (resource->stride > end) fields = text_format("%s('', '|V%u')", fields, resource->stride - end);
    return is_uniform ? first : (Scalar){'V', resource->stride, text_format("[%s]", fields)};
}

static uint32_t scalars_in_element(const LockstepResource *resource) {
    return resource->stride / MAX(element_scalar(resource).bytes, 1);
}

static const char *element_text(const LockstepResource *resource) {
    Scalar scalar = element_scalar(resource);
    if (scalar.fields) return text_format("%u bytes, %s", scalar.bytes, scalar.fields);
    return text_format("%u x %s", scalars_in_element(resource), scalar_name(scalar));
}

static void set_shape(Binding *binding, Extent extent, Scalar scalar) {
    uint32_t scalars = scalars_in_element(binding->resource);
    Array *array = &binding->array;
    binding->extent = extent;
    array->scalar = scalar;
    array->rank = extent.rank;
    memcpy(array->shape, extent.lengths, sizeof array->shape);
    if (scalars > 1) array->shape[array->rank++] = scalars;
}

void binding_make_empty(Binding *binding, Extent extent) {
    const LockstepResource *resource = binding->resource;
    Scalar scalar = element_scalar(resource);
    if (resource->kind == LOCKSTEP_TEXTURE && binding->out.path && binding->out.type == FILE_PNG)
        scalar = (Scalar){scalar.kind == 'i' ? 'i' : 'u', scalar.kind == 'i' ? 4 : 1, NULL};
    if (resource->kind == LOCKSTEP_TEXTURE && extent.rank != resource->dimensions)
        quit("`%s` has %u dimensions, and --size gives it %u", binding->name, resource->dimensions, extent.rank);
    if (extent_count(&extent) > UINT32_MAX / resource->stride)
        quit("`%s` would take 4 GiB or more; give it less with --size %s=COUNT", binding->name, binding->name);
    set_shape(binding, extent, scalar);
    binding->array.data = NULL;
}

/* NumPy's default types are 64 bits wide, and are converted. Any other mismatch might be meant as bits or as values. */
static void match_scalar(Binding *binding, Scalar wanted) {
    Scalar found = binding->array.scalar;
    if (same_scalar(found, wanted) || (is_integer(found) && is_integer(wanted) && found.bytes == wanted.bytes)) return;
    bool is_default = found.bytes == 8 && (wanted.kind == 'f' || is_integer(found) || wanted.bytes < 8);
    bool widens = found.kind == 'b' || (found.kind == 'f' && wanted.kind == 'f' && found.bytes < wanted.bytes);
    if (found.kind == 'V' || !(is_default || widens) || (wanted.kind == 'f' && wanted.bytes == 2))
        array_file_fail(&binding->in,
                        "holds %s, and the shader wants %s; convert it with astype(), or give its bytes in a .bin file",
                        scalar_name(found), scalar_name(wanted));
    array_convert(&binding->array, wanted, 1, &binding->in);
}

static void read_raw(Binding *binding) {
    const LockstepResource *resource = binding->resource;
    uint64_t bytes = array_bytes(&binding->array);
    if (bytes % resource->stride)
        array_file_fail(&binding->in, "has %" PRIu64 " bytes, which is not a whole number of elements of %u bytes",
                        bytes, resource->stride);
    if (resource->kind == LOCKSTEP_TEXTURE && !binding->size.rank && resource->dimensions > 1)
        array_file_fail(&binding->in, "has no shape; add --size %s=WIDTHxHEIGHT", binding->name);
    Extent extent = {1, {bytes / resource->stride}};
    if (binding->size.rank && extent_count(&binding->size) == extent_count(&extent)) extent = binding->size;
    set_shape(binding, extent, element_scalar(resource));
}

static bool is_packed_pixel(const LockstepResource *resource) {
    return !resource->dimensions && resource->stride == 4 && is_integer(element_scalar(resource));
}

static void read_picture(Binding *binding) {
    const LockstepResource *resource = binding->resource;
    Array *array = &binding->array;
    Scalar scalar = element_scalar(resource);
    uint32_t channels = scalars_in_element(resource);
    binding->extent = leading_axes(array, 2);
    if (is_packed_pixel(resource) && array->scalar.bytes == 1) {
        set_shape(binding, binding->extent, scalar);
        return;
    }
    if (scalar.kind == 'V' || scalar.bytes != 4 || channels > 4 || is_packed_pixel(resource) ||
        (resource->kind == LOCKSTEP_TEXTURE && resource->dimensions != 2))
        array_file_fail(&binding->in, "is a picture, which does not fit this resource; use a .npy file");
    *array = array_with_channels(array, channels);
    if (!binds_image(binding) || scalar.kind == 'i')
        array_convert(array, scalar, scalar.kind == 'f' ? (double)low_bits(8 * array->scalar.bytes) : 1, &binding->in);
    set_shape(binding, binding->extent, array->scalar);
}

/* The last axes make an element, or the last is a row of them. */
static Extent extent_of_elements(const Binding *binding, uint64_t scalars) {
    const Array *array = &binding->array;
    uint64_t inner = 1;
    uint32_t rank = array->rank;
    while (inner < scalars && rank) inner *= array->shape[--rank];
    if (inner == scalars) return leading_axes(array, rank);
    if (array->rank && scalars && array->shape[array->rank - 1] % scalars == 0)
        return (Extent){1, {array_count(array) / scalars}};
    array_file_fail(&binding->in, "is %s of shape %s, which does not divide into elements of %s",
                    scalar_name(array->scalar), array_shape_text(array), element_text(binding->resource));
}

/* Records are taken as bytes. Where they name the struct's fields, they must agree with it. */
static void check_records(const Binding *binding) {
    const LockstepResource *resource = binding->resource;
    const char *previous = binding->array.scalar.fields;
    for (const LockstepField *field = resource->fields; field < resource->fields + resource->field_count; field++) {
        const char *start = text_format("('%s', '<", field->name), *at = strstr(binding->array.scalar.fields, start);
        if (!at) continue;
        if (at < previous || (at[strlen(start)] == 'f') != (field->format.number == LOCKSTEP_FLOAT))
            array_file_fail(&binding->in, "has `%s` %s, and an element is %s", field->name,
                            at < previous ? "too early" : "with another type", element_text(resource));
        previous = at;
    }
}

static void read_buffer(Binding *binding) {
    const LockstepResource *resource = binding->resource;
    const Array *array = &binding->array;
    Scalar wanted = element_scalar(resource), found = array->scalar;
    if (resource->kind == LOCKSTEP_BYTE_BUFFER) {
        binding->extent = (Extent){1, {array_bytes(array) / resource->stride}};
        return;
    }
    bool is_bytes = found.kind == 'u' && found.bytes == 1 && resource->field_count > 1;
    if (found.kind == 'V' ? found.bytes != resource->stride && array_count(array)
                          : wanted.kind == 'V' && (found.bytes == 8 || resource->stride % found.bytes))
        array_file_fail(&binding->in, "holds %s, and an element is %s", scalar_name(found), element_text(resource));
    if (found.kind == 'V') check_records(binding);
    if (found.kind != 'V' && wanted.kind != 'V' && !is_bytes) match_scalar(binding, wanted);
    binding->extent = extent_of_elements(binding, found.kind == 'V' ? 1 : resource->stride / array->scalar.bytes);
}

static void read_image(Binding *binding) {
    const LockstepResource *resource = binding->resource;
    const Array *array = &binding->array;
    Scalar wanted = element_scalar(resource), found = array->scalar;
    bool is_narrow =
        found.bytes < 4 && wanted.bytes < 8 && (wanted.kind == 'f' ? found.kind != 'b' : found.kind == wanted.kind);
    if (!is_narrow) match_scalar(binding, (Scalar){wanted.kind, MAX(wanted.bytes, 4), NULL});
    if (resource->kind == LOCKSTEP_TYPED_BUFFER) {
        binding->extent = extent_of_elements(binding, resource->fields->format.channels);
        return;
    }
    bool has_channels = array->rank == resource->dimensions + 1 && array->shape[array->rank - 1] <= 4;
    if ((array->rank != resource->dimensions && !has_channels) || !array_count(array)) {
        static const char *const axes[] = {"width", "height, width", "depth, height, width"};
        array_file_fail(&binding->in, "has the shape %s, and the texture takes (%s) or (%s, 1 to 4 channels)",
                        array_shape_text(array), axes[resource->dimensions - 1], axes[resource->dimensions - 1]);
    }
    binding->extent = leading_axes(array, resource->dimensions);
}

void binding_read(Binding *binding) {
    binding->array = array_read(&binding->in);
    if (binding->in.type == FILE_BIN)
        read_raw(binding);
    else if (binding->in.type == FILE_PNG)
        read_picture(binding);
    else if (binds_image(binding))
        read_image(binding);
    else
        read_buffer(binding);
    uint64_t count = extent_count(&binding->extent);
    if (binding->size.rank && extent_count(&binding->size) != count)
        array_file_fail(&binding->in, "has %" PRIu64 " elements, and --size says %" PRIu64, count,
                        extent_count(&binding->size));
    if (binding->resource->kind == LOCKSTEP_TEXTURE && binding->extent.rank != binding->resource->dimensions)
        quit("`%s` has %u dimensions, and --size gives it %u", binding->name, binding->resource->dimensions,
             binding->extent.rank);
}

LockstepFormat binding_format(const Binding *binding) {
    LockstepFormat format = binding->resource->fields->format;
    Scalar scalar = binding->array.scalar;
    uint64_t texels = extent_count(&binding->extent);
    if (format.number == LOCKSTEP_FLOAT && scalar.kind != 'f')
        format.number = scalar.kind == 'u' ? LOCKSTEP_UNORM : LOCKSTEP_SNORM;
    format.bits = 8 * scalar.bytes;
    if (texels) format.channels = array_count(&binding->array) / texels;
    return format;
}

void binding_check_output(const Binding *binding) {
    const Array *array = &binding->array;
    uint64_t pixels = extent_count(&binding->extent);
    if (binding->out.type != FILE_PNG) return;
    if (binding->extent.rank != 2 || !pixels)
        array_file_fail(&binding->out, "needs a width and a height; give them with --size %s=WIDTHxHEIGHT",
                        binding->name);
    if (array->scalar.kind == 'V' || array_count(array) / pixels > 4)
        array_file_fail(&binding->out, "cannot hold elements of %s; use a .npy file", element_text(binding->resource));
}

Array binding_output(const Binding *binding) {
    Array from = binding->array;
    from.buffer = binding->buffer;
    if (binding->out.type != FILE_PNG) return from;
    array_allocate(&from);
    if (!lockstep_buffer_read(from.buffer, 0, array_bytes(&from), from.data)) quit("%s", lockstep_error());
    from.shape[2] = array_count(&from) / extent_count(&binding->extent);
    from.rank = 3;
    if (is_packed_pixel(binding->resource)) {
        from.scalar = (Scalar){'u', 1, NULL};
        from.shape[2] = 4;
    }
    Array picture = from.scalar.kind != 'u' || from.scalar.bytes > 2 ? array_quantised(&from) : from;
    return picture.shape[2] == 2 ? array_with_channels(&picture, 3) : picture;
}
