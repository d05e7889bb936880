/* A sampler's state, from words. */
#include "base/bits.h"
#include "shader/interface.h"

#include <string.h>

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
    for (char *word; (word = strsep(&rest, VALUE_SEPARATORS));) {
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
