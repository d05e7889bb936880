/* Constants and samplers: finding them by name, and setting them from numbers, text and bytes. */
#include "base/bits.h"
#include "shader/interface.h"

#include <ctype.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { VIEW_ALIGNMENT = 256 }; /* to which Direct3D 12 programs pad a constant buffer */

static const char separators[] = ", \t\r\n;(){}[]";

static Layout unwrapped(Layout layout) {
    while (layout.type->is_wrapper) layout = layout_part(layout, 0);
    return layout;
}

/* Follows a path such as `lights[2].colour`. */
static bool follow(Layout *layout, const char *path) {
    while (*path) {
        const Type *type = layout->type;
        uint32_t index = 0;
        if (*path == '[') {
            char *end;
            unsigned long number = strtoul(path + 1, &end, 10);
            if (!isdigit((unsigned char)path[1]) || *end != ']' || type->members || number >= type->count) return false;
            index = (uint32_t)number;
            path = end + 1;
        } else {
            path += *path == '.';
            size_t length = strcspn(path, ".[");
            if (!type->members) return false;
            while (index < type->count &&
                   (strncmp(type->members[index].name, path, length) != 0 || type->members[index].name[length]))
                index++;
            if (index == type->count) return false;
            path += length;
        }
        *layout = unwrapped(layout_part(*layout, index));
    }
    return true;
}

Constant constant_find(Arena *arena, const Interface *interface, const char *name) {
    Constant found = {0};
    for (int is_qualified = 0; is_qualified < 2 && !found.block && *name; is_qualified++) {
        vec_each(resource, &interface->resources) {
            const LockstepResource *facts = &(*resource)->facts;
            size_t skipped = is_qualified ? strlen(facts->name) : 0;
            Layout layout = {.type = (*resource)->type};
            if (facts->kind != LOCKSTEP_CONSTANTS || strncmp(name, facts->name, skipped) != 0 ||
                (is_qualified && name[skipped] && name[skipped] != '.') || !follow(&layout, name + skipped))
                continue;
            if (found.block)
                refuse(arena, "`%s` is in both `%s` and `%s`; write `%s.%s`", name, found.block->facts.name,
                       facts->name, facts->name, name);
            found = (Constant){*resource, layout};
        }
    }
    return found;
}

static size_t count_scalars(const Type *type) {
    if (type_is_scalar(type)) return 1;
    if (!type->members) return type->count * count_scalars(type->element);
    size_t count = 0;
    for (uint32_t i = 0; i < type->count; i++) count += count_scalars(type->members[i].type);
    return count;
}

typedef struct {
    Arena *arena;
    const char *name;
    char *bytes;
    const long double *next, *end;
} Packer;

static uint16_t half_from_double(double number) {
    enum { FRACTION_BITS = 10, LEAST_EXPONENT = -14, INFINITE = 0x7c00, QUIET_NAN = 0x7e00, NEGATIVE = 0x8000 };
    if (isnan(number)) return QUIET_NAN;
    double size = fmin(fabs(number), 0x1p16);
    int exponent = MAX(ilogb(size), LEAST_EXPONENT);
    int bits = ((exponent - LEAST_EXPONENT) << FRACTION_BITS) + (int)rint(ldexp(size, FRACTION_BITS - exponent));
    return MIN(bits, INFINITE) | (signbit(number) ? NEGATIVE : 0);
}

static void pack_scalar(Packer *packer, const Type *type, char *bytes) {
    long double number = *packer->next++;
    if (type->kind == SpvOpTypeFloat) {
        union {
            uint16_t half;
            float single;
            double whole;
        } as;
        if (type->bits == 16) as.half = half_from_double((double)number);
        if (type->bits == 32) as.single = (float)number;
        if (type->bits == 64) as.whole = (double)number;
        memcpy(bytes, &as, type->bits / 8);
        return;
    }
    long double range = ldexpl(1, (int)type->bits), least = type->is_signed ? -range / 2 : 0;
    if (number != floorl(number) || number < least || number >= least + range)
        refuse(packer->arena, "`%s` takes a whole number from %.0Lf to %.0Lf, not %.12Lg", packer->name, least,
               least + range - 1, number);
    uint64_t bits = number < 0 ? (uint64_t)(int64_t)number : (uint64_t)number;
    memcpy(bytes, &bits, type->bits / 8);
}

static void pack(Packer *packer, Layout layout) {
    if (type_is_scalar(layout.type)) pack_scalar(packer, layout.type, packer->bytes + layout.offset);
    for (uint32_t i = 0; i < layout.type->count && packer->next < packer->end; i++)
        pack(packer, layout_part(layout, i));
}

static void mark_set(Constant constant) {
    uint32_t offset = constant.layout.offset;
    memset(constant.block->is_set + offset, true, layout_end(constant.layout) - offset);
    constant.block->is_ready = false;
}

void constant_set_numbers(Arena *arena, Constant constant, const char *name, size_t count, const long double *numbers) {
    const Type *type = constant.layout.type;
    size_t wanted = count_scalars(type), each = type->kind == SpvOpTypeArray ? wanted / type->count : wanted;
    if (each == wanted && count != wanted)
        refuse(arena, "`%s` takes %zu number%s, not %zu", name, wanted, wanted == 1 ? "" : "s", count);
    if (!count || count > wanted || count % each)
        refuse(arena, "`%s` takes up to %u elements of %zu number%s, not %zu numbers", name, type->count, each,
               each == 1 ? "" : "s", count);
    /* On a copy, so that a bad number changes nothing. */
    Resource *block = constant.block;
    Packer packer = {arena, name, arena_copy(arena, block->bytes, block->facts.stride), numbers, numbers + count};
    pack(&packer, constant.layout);
    memcpy(block->bytes, packer.bytes, block->facts.stride);
    mark_set(constant);
}

/* Not strtold's usual form, whose decimal point is the host program's to choose. */
static long double parse_number(Arena *arena, const char *name, const char *word) {
    if (!strcasecmp(word, "true") || !strcasecmp(word, "false")) return tolower(*word) == 't';
    char *end;
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
    long double number = strtold_l(word, &end, plain);
    freelocale(plain);
    if (end == word || (*end && (end[1] || !strchr("fFuUhHlL", *end))))
        refuse(arena, "`%s` takes numbers, and `%s` is not one", name, word);
    return number;
}

void constant_set_text(Arena *arena, Constant constant, const char *name, const char *text) {
    Vec(long double) numbers = {0};
    char *rest = arena_format(arena, "%s", text);
    /* A constructor's name may come first, as in float3(0, 1, 0). */
    if (isalpha((unsigned char)*rest) && rest[strcspn(rest, separators)] == '(') rest = strchr(rest, '(');
    for (char *word; (word = strsep(&rest, separators));)
        if (*word) vec_push(arena, &numbers, parse_number(arena, name, word));
    constant_set_numbers(arena, constant, name, numbers.count, numbers.items);
}

void constant_set_bytes(Arena *arena, Constant constant, const char *name, size_t size, const void *bytes) {
    uint32_t offset = constant.layout.offset, wanted = layout_end(constant.layout) - offset;
    bool is_whole = constant.layout.type == constant.block->type;
    bool is_padded = size == round_up(wanted, 16) || size == round_up(wanted, VIEW_ALIGNMENT);
    if (size != wanted && !(is_padded && (is_whole || size - wanted < 16)))
        refuse(arena, "`%s` takes %u bytes, as Direct3D packs it, not %zu", name, wanted, size);
    memcpy(constant.block->bytes + offset, bytes, wanted);
    mark_set(constant);
}

const Reading *constants_find_unset(const Resource *block) {
    vec_each(reading, &block->readings) {
        if (!memchr(block->is_set + reading->offset, true, reading->end - reading->offset)) return reading;
    }
    return NULL;
}

typedef enum { FILTER, ADDRESS, COMPARISON } Aspect;

/* Where one word is part of another, the longer comes later. */
static const struct {
    const char *word;
    Aspect aspect;
    uint32_t value;
} sampler_words[] = {
    {"linear", FILTER, false},
    {"point", FILTER, true},
    {"nearest", FILTER, true},
    {"clamp", ADDRESS, ADDRESS_CLAMP},
    {"wrap", ADDRESS, ADDRESS_WRAP},
    {"repeat", ADDRESS, ADDRESS_WRAP},
    {"border", ADDRESS, ADDRESS_BORDER},
    {"mirror", ADDRESS, ADDRESS_MIRROR},
    {"mirror_once", ADDRESS, ADDRESS_MIRROR_ONCE},
    {"mirroronce", ADDRESS, ADDRESS_MIRROR_ONCE},
    {"less", COMPARISON, PASSES_LESS},
    {"less_equal", COMPARISON, PASSES_LESS | PASSES_EQUAL},
    {"equal", COMPARISON, PASSES_EQUAL},
    {"not_equal", COMPARISON, PASSES_LESS | PASSES_GREATER},
    {"greater", COMPARISON, PASSES_GREATER},
    {"greater_equal", COMPARISON, PASSES_GREATER | PASSES_EQUAL},
};

/* The first address mode is for every axis, the second for v and w, and the third for w. */
static void apply_word(Setting *setting, size_t word, uint32_t first_axis) {
    uint32_t value = sampler_words[word].value;
    if (sampler_words[word].aspect == FILTER) setting->is_point = value;
    if (sampler_words[word].aspect == COMPARISON) setting->passes = value;
    for (uint32_t axis = first_axis; axis < 3 && sampler_words[word].aspect == ADDRESS; axis++)
        setting->address[axis] = value;
}

void sampler_set_by_name(Resource *sampler) {
    sampler->setting.passes = PASSES_LESS | PASSES_EQUAL;
    for (size_t i = 0; i < COUNT_OF(sampler_words); i++)
        if (sampler_words[i].aspect != COMPARISON && strcasestr(sampler->facts.name, sampler_words[i].word))
            apply_word(&sampler->setting, i, 0);
}

void sampler_set_text(Arena *arena, Resource *sampler, const char *text) {
    Setting setting = sampler->setting;
    uint32_t axis = 0;
    char *rest = arena_format(arena, "%s", text);
    for (char *word; (word = strsep(&rest, separators));) {
        size_t i = 0;
        if (!*word) continue;
        while (i < COUNT_OF(sampler_words) && strcasecmp(word, sampler_words[i].word) != 0) i++;
        if (i == COUNT_OF(sampler_words))
            refuse(arena,
                   "the sampler `%s` takes point or linear; clamp, wrap, mirror, mirror_once or border; and a "
                   "comparison such as less_equal; not `%s`",
                   sampler->facts.name, word);
        apply_word(&setting, i, axis);
        axis += sampler_words[i].aspect == ADDRESS;
    }
    sampler->setting = setting;
}
