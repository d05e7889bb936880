/* Constants: finding them by name, and setting them from numbers, text and bytes. */
#include "base/bits.h"
#include "shader/interface.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl_half.h>
#include <ctype.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { VIEW_ALIGNMENT = 256 }; /* to which Direct3D 12 programs pad a constant buffer */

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

static void pack_scalar(Packer *packer, const Type *type, char *bytes) {
    long double number = *packer->next++;
    if (type->kind == SpvOpTypeFloat) {
        union {
            uint16_t half;
            float single;
            double whole;
        } as;
        if (type->bits == 16) as.half = cl_half_from_double((double)number, CL_HALF_RTE);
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
    if (isalpha((unsigned char)*rest) && rest[strcspn(rest, VALUE_SEPARATORS)] == '(') rest = strchr(rest, '(');
    for (char *word; (word = strsep(&rest, VALUE_SEPARATORS));)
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
