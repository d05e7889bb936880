/* Runs Slang until no repair is left to make. The result is kept in the cache with a hash of each file. */
#include "shader/front/front.h"

#include "base/bits.h"
#include "base/disk_cache.h"
#include "shader/front/slang.h"

#include <errno.h>
#include <inttypes.h>
#include <jansson.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_ROUNDS = 12, MOST_SHOWN = 10, LONGEST_SHOWN_LINE = 300 };

/* Slang's other warnings are about its own language and about Vulkan. */
static const char useful_warnings[] = "E15901 E41000 E41009 E41010 E41016 E41018 E41019";

static Source *source_of(const SlangJob *job, const Diagnostic *diagnostic) {
    vec_each(source, &job->sources) {
        if ((*source)->path && !strcmp((*source)->asked_path, diagnostic->path)) return *source;
    }
    return NULL;
}

static const char *line_of(const char *text, uint32_t line) {
    while (--line && strchr(text, '\n')) text = strchr(text, '\n') + 1;
    return text;
}

/* Whether an edit changed the line's columns. */
static bool was_moved(const Source *source, uint32_t line) {
    return strcspn(line_of(source->text, line), "\n") != strcspn(line_of(source->original, line), "\n");
}

static void describe(SlangJob *job, Text *text, const Diagnostic *diagnostic) {
    const Source *source = diagnostic->line ? source_of(job, diagnostic) : NULL;
    if (source) text_add(job->arena, text, "%s:%u:%u: ", source->path, diagnostic->line, diagnostic->column);
    text_add(job->arena, text, "%s: %s\n", diagnostic->severity, diagnostic->message);
    if (!source) return;
    const char *line = line_of(source->original, diagnostic->line);
    int length = (int)strcspn(line, "\n");
    if (length > LONGEST_SHOWN_LINE) return;
    text_add(job->arena, text, "%5u | %.*s\n", diagnostic->line, length, line);
    if (was_moved(source, diagnostic->line)) return;
    text_add(job->arena, text, "      | ");
    for (int i = 0; i + 1 < (int)diagnostic->column && i < length; i++)
        text_add(job->arena, text, line[i] == '\t' ? "\t" : " ");
    text_add(job->arena, text, "^\n");
}

static _Noreturn void refuse_with_errors(SlangJob *job) {
    Text text = {0};
    int shown = 0;
    vec_each(diagnostic, &job->diagnostics) {
        bool is_error = strstr(diagnostic->severity, "error");
        if ((is_error || !*diagnostic->code) && shown++ < MOST_SHOWN) describe(job, &text, diagnostic);
    }
    refuse(job->arena, "%s did not compile:\n%.*s", job->path, (int)text.count - 1, text_of(&text));
}

static const char *warnings_of(SlangJob *job) {
    Text text = {0};
    int shown = 0;
    vec_each(diagnostic, &job->diagnostics) {
        const Source *source = source_of(job, diagnostic);
        if (token_is(&(Token){.text = diagnostic->code}, useful_warnings) && source &&
            !was_moved(source, diagnostic->line) && shown++ < MOST_SHOWN)
            describe(job, &text, diagnostic);
    }
    return text_of(&text);
}

static bool make_repairs(SlangJob *job) {
    vec_each(diagnostic, &job->diagnostics) {
        Source *source = source_of(job, diagnostic);
        bool is_last = diagnostic == job->diagnostics.items + job->diagnostics.count - 1;
        if (source && strcmp(diagnostic->severity, "warning") != 0)
            repair(job->arena, &job->sources, source, diagnostic, is_last ? NULL : diagnostic + 1);
    }
    bool changed = false;
    vec_each(source, &job->sources) {
        source_rewrite(job->arena, *source);
        changed |= (*source)->is_edited;
    }
    return changed;
}

static void run_with_repairs(SlangJob *job, const char *entry) {
    for (int round = 0; !slang_run(job, entry); round++)
        if (round == MOST_ROUNDS || !make_repairs(job)) refuse_with_errors(job);
}

static const char *string_at(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static const char *choose_entry(SlangJob *job) {
    json_t *reflection = json_loads(job->reflection, 0, NULL), *entry;
    const char *asked = job->options->entry, *chosen = NULL;
    Text names = {0};
    size_t index, count = 0;
    json_array_foreach(json_object_get(reflection, "entryPoints"), index, entry) {
        const char *name = string_at(entry, "name");
        if (strcmp(string_at(entry, "stage"), "compute") != 0) continue;
        text_add(job->arena, &names, "%s%s", count++ ? ", " : "", name);
        if (!strcmp(name, asked ? asked : "main")) chosen = arena_format(job->arena, "%s", name);
    }
    json_decref(reflection);
    if (chosen) return chosen;
    if (!count) refuse(job->arena, "%s has no compute shader: no function has [numthreads]", job->path);
    if (asked) refuse(job->arena, "%s has no entry point `%s`; it has %s", job->path, asked, names.items);
    if (count > 1)
        refuse(job->arena, "%s has several entry points; choose with --entry from %s", job->path, names.items);
    return names.items;
}

/* Slang finds an entry point by its name alone, which other functions may share. Returns the name that it now has. */
static const char *set_entry_apart(SlangJob *job, const char *entry) {
    const char *own_name = entry;
    int count = 0;
    vec_each(source, &job->sources) {
        vec_each(token, &(*source)->tokens) {
            count += !strcmp(token->text, entry) && token[-1].kind == TOKEN_WORD && token_is(token + 1, "(");
        }
    }
    vec_each(source, &job->sources) {
        vec_each(token, &(*source)->tokens) {
            if (count > 1 && !strcmp(token->text, entry) && token_is(token - 1, "void") && token_is(token - 2, "]"))
                own_name = token->replacement = "lockstep_main";
        }
        source_rewrite(job->arena, *source);
    }
    return own_name;
}

/* Goes through arrays, structs and constant buffers, naming a resource as SPIR-V does. */
static void collect_declared(Arena *arena, Notes *declared, const char *prefix, const json_t *variables) {
    size_t index;
    json_t *variable;
    json_array_foreach(variables, index, variable) {
        const char *name = arena_format(arena, "%s%s", prefix, string_at(variable, "name"));
        const json_t *type = json_object_get(variable, "type");
        bool is_block = !strcmp(string_at(type, "kind"), "constantBuffer");
        while (json_object_get(type, "elementType")) type = json_object_get(type, "elementType");
        collect_declared(arena, declared, arena_format(arena, "%s.", name), json_object_get(type, "fields"));
        if (is_block) collect_declared(arena, declared, "", json_object_get(type, "fields"));
        Declared kind = strcmp(string_at(type, "kind"), "resource") != 0 ? DECLARED_VALUE
                        : json_object_get(type, "access")                ? DECLARED_WRITABLE
                                                                         : DECLARED_READABLE;
        json_int_t channels = json_integer_value(json_object_get(json_object_get(type, "resultType"), "elementCount"));
        vec_push(arena, declared, (Note){name, arena_format(arena, "%c%d", kind, (int)MAX(channels, 1))});
    }
}

static const char *hash_text(Arena *arena, const Source *source) {
    return source->path ? arena_format(arena, "%" PRIx64, source->hash) : "";
}

static void pack_notes(Arena *arena, Text *packed, const Notes *notes) {
    vec_each(note, notes) text_add(arena, packed, "%s%c%s%c", note->name, 0, note->text, 0);
    text_add(arena, packed, "%c", 0);
}

/* Three lists of notes, the entry's name, the warnings, and then the module. A NUL ends each text and each list. */
static Text pack_entry(SlangJob *job, const char *entry) {
    Arena *arena = job->arena;
    Text packed = {0};
    Notes files = {0}, declared = {0};
    vec_each(source, &job->sources) vec_push(arena, &files, (Note){(*source)->asked_path, hash_text(arena, *source)});
    json_t *reflection = json_loads(job->reflection, 0, NULL);
    collect_declared(arena, &declared, "", json_object_get(reflection, "parameters"));
    json_decref(reflection);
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

static Compiled unpack_entry(Arena *arena, const char *packed, size_t size) {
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
static Text read_cache(Arena *arena, const uint64_t key[2]) {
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

static const char *absolute(Arena *arena, const char *path) {
    char folder[PATH_MAX];
    if (*path == '/') return path;
    if (!getcwd(folder, sizeof folder)) refuse(arena, "cannot find the current folder: %s", strerror(errno));
    return arena_format(arena, "%s/%s", folder, path);
}

Compiled front_compile(Arena *arena, Arena *lasting, const char *path, const LockstepShaderOptions *given) {
    LockstepShaderOptions options = *given;
    SlangJob job = {.arena = arena, .path = absolute(arena, path), .options = &options};
    Vec(const char *) folders = {0};
    Text facts = {0};
    text_add(arena, &facts, "%s\n%s\n%d %d\n", job.path, options.entry ? options.entry : "", options.row_major,
             options.enable_16_bit_types);
    for (const char *const *define = options.defines; define && *define; define++)
        text_add(arena, &facts, "-D%zu:%s", strlen(*define), *define);
    for (const char *const *folder = options.include_folders; folder && *folder; folder++) {
        vec_push(arena, &folders, absolute(arena, *folder));
        text_add(arena, &facts, "\n-I%s", folders.items[folders.count - 1]);
    }
    /* A header in another folder may include one that lies beside the shader. */
    vec_push(arena, &folders, arena_string(arena, job.path, (size_t)(strrchr(job.path, '/') - job.path) + 1));
    vec_push(arena, &folders, NULL);
    options.include_folders = folders.items;

    uint64_t key[2];
    cache_key(facts.items, key);
    Text packed = read_cache(arena, key);
    if (packed.count) return unpack_entry(lasting, packed.items, packed.count);
    if (!slang_source(&job, job.path)->path) refuse(arena, "cannot read %s: %s", path, strerror(errno));
    run_with_repairs(&job, NULL);
    const char *entry = choose_entry(&job);
    if (!slang_run(&job, entry)) run_with_repairs(&job, set_entry_apart(&job, entry));
    packed = pack_entry(&job, entry);
    disk_cache_write(key, packed.items, packed.count);
    return unpack_entry(lasting, packed.items, packed.count);
}
