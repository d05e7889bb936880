/* One run of Slang's library, which is loaded at the first. */
#pragma once

#include "shader/front/source.h"

typedef struct {
    Arena *arena;
    const char *path;
    const LockstepShaderOptions *options;
    Sources sources; /* every file that Slang asked for, found or not; later runs see their edits */
    Notes defaults;

    /* Of the last run. */
    Vec(Diagnostic) diagnostics;
    const char *reflection; /* JSON */
    const char *code;
    size_t code_size;
} SlangJob;

/* With no entry, it only checks the source and lists the entry points. False if there were errors. */
bool slang_run(SlangJob *job, const char *entry);

/* Reads a file, or finds it among those read. */
Source *slang_source(SlangJob *job, const char *path);

/* messages.c */
Source *source_of(const SlangJob *job, const Diagnostic *diagnostic);
_Noreturn void refuse_with_errors(SlangJob *job);
const char *warnings_of(SlangJob *job);

/* reflection.c */
const char *choose_entry(SlangJob *job);
Notes list_declared(SlangJob *job);

/* packing.c */
Text pack_entry(SlangJob *job, const char *entry);
Compiled unpack_entry(Arena *arena, const char *packed, size_t size);
Text read_cache(Arena *arena, const uint64_t key[2]);
