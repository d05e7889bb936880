/* Textures and typed buffers. They are plain memory with one level, and textures.cuh does the filtering. */
#include "shader/translate/writer.h"

typedef struct {
    const char *level, *offset;
} Extras;

/* The optional operands that start with the mask at args[at]. */
static Extras extras_of(Writer *w, const Instruction *in, uint32_t at) {
    Extras extras = {"0", "0u"};
    uint32_t mask = at < in->count ? in->args[at++] : 0;
    if (mask & SpvImageOperandsBiasMask) at++;
    if (mask & SpvImageOperandsLodMask) extras.level = operand(w, in->args[at++]);
    if (mask & SpvImageOperandsGradMask) at += 2;
    if (mask & (SpvImageOperandsConstOffsetMask | SpvImageOperandsOffsetMask | SpvImageOperandsConstOffsetsMask))
        extras.offset = operand(w, in->args[at]);
    return extras;
}

static const Type *image_type(Writer *w, const Instruction *in) {
    const Type *type = value_of(w, in->args[0]).type;
    if (type->is_multisampled) unsupported(w, "a multisampled texture");
    return type;
}

/* Whether texels are floats or signed or unsigned integers, as a C type. */
static const char *texel_type(Writer *w, const Type *image) {
    const Type *scalar = image->element;
    return scalar->kind == SpvOpTypeFloat
               ? "float"
               : text(w, "%c%u", scalar->is_signed ? 'i' : 'u', scalar->bits == 64 ? 64 : 32);
}

static const char *known(Writer *w, Value value) {
    return text(w, "Known<%s>", value.known ? setting_numbers(w, value.known) : "");
}

static void define_texel(Writer *w, const Instruction *in, const char *expression) {
    const char *texel = new_variable(w, text(w, "Row<%s, 4>", texel_type(w, image_type(w, in))));
    emit(w, "%s = %s; ", texel, expression);
    Value result = define(w, in);
    for (uint32_t i = 0; i < component_count(result.type); i++)
        emit(w, "%s = %s.e[%u]; ", part_of(w, result, i).text, texel, i);
}

static void write_fetch(Writer *w, const Instruction *in) {
    Extras extras = extras_of(w, in, 2);
    define_texel(w, in,
                 text(w, "read_texel<%s, %s>(%s, position(%s, %s), %s == 0)", texel_type(w, image_type(w, in)),
                      known(w, value_of(w, in->args[0])), operand(w, in->args[0]), operand(w, in->args[1]),
                      extras.offset, extras.level));
}

static void write_texel(Writer *w, const Instruction *in) {
    const char *type = texel_type(w, image_type(w, in));
    Value value = value_of(w, in->args[2]);
    const char *sign = *type == 'i' ? "as_signed" : "";
    emit(w, "write_texel<%s, %s>(%s, position(%s, 0u), {{", type, known(w, value_of(w, in->args[0])),
         operand(w, in->args[0]), operand(w, in->args[1]));
    for (uint32_t i = 0; i < component_count(value.type); i++) emit(w, "%s(%s), ", sign, part_of(w, value, i).text);
    emit(w, "}}); ");
}

/* The template's arguments, and then those that sample() and gather() share. */
static const char *sampling(Writer *w, const Instruction *in, const char *offset, bool compares) {
    const Type *type = image_type(w, in);
    Value image = value_of(w, in->args[0]), sampler = value_of(w, image.sampler);
    return text(w, "<%s, %s, %s, %u, %d>(%s, %s, padded(%s), padded(%s), %s", texel_type(w, type), known(w, image),
                known(w, sampler), type->shape + 1, compares, image.text, sampler.text, operand(w, in->args[1]), offset,
                compares ? operand(w, in->args[2]) : "0");
}

static void write_sample(Writer *w, const Instruction *in, bool compares) {
    define_texel(w, in, text(w, "sample%s)", sampling(w, in, extras_of(w, in, 2 + compares).offset, compares)));
}

static void write_gather(Writer *w, const Instruction *in, bool compares) {
    bool has_four_offsets = in->count > 3 && in->args[3] & SpvImageOperandsConstOffsetsMask;
    const char *offset = extras_of(w, in, 3).offset, *channel = compares ? "0" : operand(w, in->args[2]);
    Text texels = {0};
    for (uint32_t i = 0; i < 4; i++)
        text_add(w->arena, &texels, "gather%s, %u, %s), ",
                 sampling(w, in, has_four_offsets ? text(w, "%s.e[%u]", offset, i) : offset, compares), i, channel);
    define_texel(w, in, text(w, "{{%s}}", texels.items));
}

static void write_size(Writer *w, const Instruction *in) {
    Value result = define(w, in);
    bool is_cube = value_of(w, in->args[0]).type->shape == SpvDimCube;
    for (uint32_t i = 0; i < component_count(result.type); i++)
        emit(w, "%s = %s ? 0 : %s.size[%u] / %u; ", part_of(w, result, i).text,
             in->count > 1 ? operand(w, in->args[1]) : "0", operand(w, in->args[0]), i, is_cube && i == 2 ? 6 : 1);
}

static void write_texel_pointer(Writer *w, const Instruction *in) {
    Value image = value_of(w, in->args[0]);
    const char *handle = image.place == PLACE_RESOURCES ? resource_handle(w, image) : image.text;
    const char *at = text(w, "%s, position(%s, 0u)", handle, operand(w, in->args[1]));
    for (uint32_t i = 0; i < image.resource_count; i++) {
        LockstepFormat format = image.resources[i]->setting.format;
        if (format.bits != image.type->element->bits || format.channels != 1)
            refuse(w->arena, "atomic operations need `%s` to have one channel of %u bits",
                   image.resources[i]->facts.name, image.type->element->bits);
    }
    w->values[in->id] = (Value){.type = result_type(w, in)->element,
                                .place = PLACE_MEMORY,
                                .text = text(w, "texel_address(%s)", at),
                                .guard = text(w, "is_inside(%s)", at)};
}

bool write_image(Writer *w, const Instruction *in) {
    switch (in->op) {
    case SpvOpSampledImage:
        w->values[in->id] = value_of(w, in->args[0]);
        w->values[in->id].sampler = in->args[1];
        break;
    case SpvOpImage: w->values[in->id] = value_of(w, in->args[0]); break;
    case SpvOpImageFetch:
    case SpvOpImageRead: write_fetch(w, in); break;
    case SpvOpImageWrite: write_texel(w, in); break;
    case SpvOpImageSampleImplicitLod:
    case SpvOpImageSampleExplicitLod: write_sample(w, in, false); break;
    case SpvOpImageSampleDrefImplicitLod:
    case SpvOpImageSampleDrefExplicitLod: write_sample(w, in, true); break;
    case SpvOpImageGather: write_gather(w, in, false); break;
    case SpvOpImageDrefGather: write_gather(w, in, true); break;
    case SpvOpImageQuerySize:
    case SpvOpImageQuerySizeLod: write_size(w, in); break;
    case SpvOpImageQueryLevels:
    case SpvOpImageQuerySamples: define_as(w, in, "1"); break;
    case SpvOpImageTexelPointer: write_texel_pointer(w, in); break;
    default:
        if (in->op >= SpvOpDPdx && in->op <= SpvOpFwidthCoarse) unsupported(w, "ddx, ddy or fwidth");
        return false;
    }
    return true;
}
