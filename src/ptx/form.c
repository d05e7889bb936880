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

typedef enum { WORD_UNKNOWN, WORD_HINT, WORD_MODIFIER } WordKind;

static WordKind kind_of(const char *word) {
    static const struct {
        const char *words;
        WordKind kind;
    } lists[] = {
#define HINTS(words) {" " words " ", WORD_HINT},
#define MODIFIERS(words) {" " words " ", WORD_MODIFIER},
#include "ptx/modifiers.def"
    };
    if (word[0] == 'm' && word[1] >= '0' && word[1] <= '9') return WORD_MODIFIER;
    char spaced[40] = " ";
    *(char *)mempcpy(spaced + 1, word, MIN(strcspn(word, ":"), sizeof spaced - 3)) = ' ';
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        if (strstr(lists[i].words, spaced)) return lists[i].kind;
    return WORD_UNKNOWN;
}

static void add_word(PtxForm *form, const char *word) {
    PtxType type = ptx_find_type(word, strlen(word));
    if (type) {
        form->types[form->type_count++] = type;
        return;
    }
    WordKind kind = kind_of(word);
    if (kind == WORD_UNKNOWN) form->unknown_word = word;
    form->has_cache_policy |= !strcmp(word, "L2::cache_hint");
    form->skips_l1 |= !strcmp(word, "cg") || !strcmp(word, "L1::no_allocate");
    if (kind != WORD_HINT) form->modifiers[form->modifier_count++] = strcmp(word, "shared::cta") ? word : "shared";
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
        add_word(form, word);
    }
    form->opcode = find_row(name, form->types[0]);
    form->denormals = ptx_denormals(form);
    return form;
}
