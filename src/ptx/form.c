#include "ptx/form.h"

#include "base/bits.h"

#include <string.h>

static const struct {
    const char *name;
    unsigned bits;
} types[PTX_TYPE_COUNT] = {
#define TYPE(name, bits) [PTX_##name] = {#name, bits},
#include "ptx/types.def"
#undef TYPE
};

unsigned ptx_type_bits(PtxType type) { return types[type].bits; }

PtxType ptx_find_type(const char *name, size_t length) {
    for (PtxType type = PTX_NO_TYPE + 1; length && type < PTX_TYPE_COUNT; type++)
        if (types[type].name[0] == name[0] && !strncmp(types[type].name, name, length) && !types[type].name[length])
            return type;
    return PTX_NO_TYPE;
}

static bool is_hint(const char *modifier) {
    static const char *const hints[] = {"aligned", "uni", "weak", "ca", "cg", "cs", "lu", "wb", "wt", "unified"};
    for (size_t i = 0; i < COUNT_OF(hints); i++)
        if (!strcmp(modifier, hints[i])) return true;
    return !strncmp(modifier, "L1::", 4) || !strncmp(modifier, "L2::", 4);
}

/* The length of the longest opcode name that `text` starts with, in whole words. */
static size_t name_length(const char *text) {
    size_t longest = 0;
    for (const PtxOpcode *row = ptx_opcodes; row < ptx_opcodes + ptx_opcode_count; row++) {
        if (row->name[0] != text[0]) continue;
        size_t length = strlen(row->name);
        if (!strncmp(text, row->name, length) && (text[length] == '.' || !text[length])) longest = MAX(longest, length);
    }
    return longest;
}

static const PtxOpcode *find_row(const char *name, PtxType first_type) {
    static const PtxOpcode other_types = {.name = "", .operands = "*", .guarding = GUARD_BRANCHES};
    for (const PtxOpcode *row = ptx_opcodes; row < ptx_opcodes + ptx_opcode_count; row++)
        if (ptx_type_in(first_type, row->types) && !strcmp(row->name, name)) return row;
    return &other_types;
}

const PtxForm *ptx_decode_form(Arena *arena, const char *text, size_t length) {
    char *name = arena_string(arena, text, length);
    char *rest = name + name_length(name);
    if (rest == name) return NULL;
    strsep(&rest, ".");

    PtxForm *form = arena_new(arena, PtxForm);
    while (rest) {
        const char *word = strsep(&rest, ".");
        if (!*word || form->type_count == PTX_MAX_TYPES || form->modifier_count == PTX_MAX_MODIFIERS) return NULL;
        form->has_cache_policy |= !strcmp(word, "L2::cache_hint");
        PtxType type = ptx_find_type(word, strlen(word));
        if (type)
            form->types[form->type_count++] = type;
        else if (!strcmp(word, "shared::cta"))
            form->modifiers[form->modifier_count++] = "shared";
        else if (!is_hint(word))
            form->modifiers[form->modifier_count++] = word;
    }
    form->opcode = find_row(name, form->types[0]);
    return form;
}
