/* Runs Slang until no repair is left to make. The result is kept in the cache. */
#include "shader/front/front.h"

#include "base/disk_cache.h"
#include "shader/front/slang.h"
#include "shader/front/syntax.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

enum { MOST_ROUNDS = 12 };

static bool make_repairs(SlangJob *job) {
    vec_each(diagnostic, &job->diagnostics) {
        Source *source = source_of(job, diagnostic);
        bool is_last = diagnostic == job->diagnostics.items + job->diagnostics.count - 1;
        if (source && strcmp(diagnostic->severity, "warning") != 0)
            repair(job->arena, &job->sources, source, diagnostic, is_last ? NULL : diagnostic + 1, &job->defaults);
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

/* Slang finds an entry point by its name alone, which other functions may share. Returns the name that it now has. */
static const char *set_entry_apart(SlangJob *job, const char *entry) {
    const char *own_name = entry;
    int count = 0;
    each_token(token, &job->sources) {
        count += !strcmp(token->text, entry) && token[-1].kind == TOKEN_WORD && token_is(token + 1, "(");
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

static bool is_zero(const Sources *sources, const Token *value) {
    if (token_is(value, "(") && value->partner == value + 2) value++;
    if (value->kind == TOKEN_NUMBER) return !value->text[strspn(value->text, "0.xXfFuUhH")];
    each_token(token, sources)
        if (!strcmp(token->text, value->text) && token_is(token - 1, "define"))
            return token_is(token + 1, "0 0.0 0.0f 0u");
    return false;
}

/* `(Name)x` sets every member in Direct3D. Slang would set the first, and say nothing. So a number other than 0 is
 * refused, and any other operand must be of the struct already. */
static void refuse_filled_structs(SlangJob *job) {
    vec_each(source, &job->sources) {
        vec_each(name, &(*source)->tokens) {
            if (name->kind != TOKEN_WORD || !token_is(name - 1, "(") || !token_is(name + 1, ")")) continue;
            if (name[-2].kind == TOKEN_WORD && !token_is(name - 2, "return") && !name->is_in_directive) continue;
            Token *first = name + 2, *value = first + token_is(first, "-");
            bool is_operand = value->kind == TOKEN_WORD || value->kind == TOKEN_NUMBER || token_is(value, "(");
            if (!is_operand || !is_struct(&job->sources, name) || is_zero(&job->sources, value)) continue;
            if (value->kind == TOKEN_NUMBER)
                refuse(job->arena, "%s:%u: only 0 can be cast to the struct `%s`; set its members", (*source)->path,
                       name->line, name->text);
            enclose(job->arena, first, far_end(value->partner ?: value, 1, UNARY),
                    arena_format(job->arena, "lockstep_same<%s>", name->text), "");
        }
        source_rewrite(job->arena, *source);
    }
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
    refuse_filled_structs(&job);
    const char *entry = choose_entry(&job);
    if (!slang_run(&job, entry)) run_with_repairs(&job, set_entry_apart(&job, entry));
    packed = pack_entry(&job, entry);
    disk_cache_write(key, packed.items, packed.count);
    return unpack_entry(lasting, packed.items, packed.count);
}
