/* A compiled shader as an entry of the cache, with a hash of each file that it came from. */
#include "base/disk_cache.h"
#include "shader/front/slang.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const char *hash_text(Arena *arena, const Source *source) {
    return source->path ? arena_format(arena, "%" PRIx64, source->hash) : "";
}

static void pack_notes(Arena *arena, Text *packed, const Notes *notes) {
    vec_each(note, notes) text_add(arena, packed, "%s%c%s%c", note->name, 0, note->text, 0);
    text_add(arena, packed, "%c", 0);
}

/* Three lists of notes, the entry's name, the warnings, and then the module. A NUL ends each text and each list. */
Text pack_entry(SlangJob *job, const char *entry) {
    Arena *arena = job->arena;
    Text packed = {0};
    Notes files = {0}, declared = list_declared(job);
    vec_each(source, &job->sources) vec_push(arena, &files, (Note){(*source)->asked_path, hash_text(arena, *source)});
    pack_notes(arena, &packed, &files);
    pack_notes(arena, &packed, &declared);
    pack_notes(arena, &packed, &job->defaults);
    text_add(arena, &packed, "%s%c%s%c", entry, 0, warnings_of(job), 0);
    for (size_t i = 0; i < job->code_size; i++) vec_push(arena, &packed, job->code[i]);
    return packed;
}

static const char *take_string(const char **at) {
    const char *text = *at;
    *at += strlen(text) + 1;
    return text;
}

static Notes take_notes(Arena *arena, const char **at) {
    Notes notes = {0};
    for (const char *name; *(name = take_string(at));) vec_push(arena, &notes, (Note){name, take_string(at)});
    return notes;
}

Compiled unpack_entry(Arena *arena, const char *packed, size_t size) {
    const char *bytes = arena_copy(arena, packed, size), *at = bytes;
    Compiled compiled = {0};
    take_notes(arena, &at);
    compiled.declared = take_notes(arena, &at);
    compiled.defaults = take_notes(arena, &at);
    compiled.entry = take_string(&at);
    compiled.warnings = take_string(&at);
    size -= (size_t)(at - bytes);
    compiled.words = arena_copy(arena, at, size);
    compiled.word_count = size / sizeof(uint32_t);
    return compiled;
}

/* Empty unless every file is as it was. */
Text read_cache(Arena *arena, const uint64_t key[2]) {
    size_t size;
    char *bytes = disk_cache_read(key, &size);
    if (!bytes) return (Text){0};
    Text packed = {.items = arena_copy(arena, bytes, size), .count = (uint32_t)size};
    free(bytes);
    Notes files = take_notes(arena, &(const char *){packed.items});
    vec_each(file, &files) {
        if (strcmp(file->text, hash_text(arena, source_read(arena, file->name))) != 0) return (Text){0};
    }
    return packed;
}
