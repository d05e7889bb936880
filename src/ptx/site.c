/* From an instruction back to its text and its source line. A site numbers the module's instructions from 1. */
#include "ptx/syntax.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

/* Copies up to the first of `stops`, with runs of white space made one space. */
static void quote_until(const char *at, const char *stops, char *quote, size_t size) {
    size_t length = 0;
    for (; *at && !strchr(stops, *at) && length + 1 < size; at++) {
        if (at[0] == '/' && at[1] == '/')
            at += strcspn(at, "\n") - 1;
        else if (!strchr(" \t\r\n", *at))
            quote[length++] = *at >= ' ' && *at <= '~' ? *at : '?';
        else if (length && quote[length - 1] != ' ')
            quote[length++] = ' ';
    }
    if (length && quote[length - 1] == ' ') length--;
    quote[length] = 0;
}

/* Where the line around `offset` starts, or the last `limit` bytes of it do, or else what follows one of `stops`. */
static const char *quote_start(const char *text, size_t offset, const char *stops, size_t limit) {
    const char *start = text + offset;
    while (start > text && limit-- && !strchr(stops, start[-1])) start--;
    return start;
}

void ptx_fail_at(Boundary *boundary, Status status, const char *text, size_t offset, uint32_t line,
                 const char *message) {
    char quote[200];
    quote_until(quote_start(text, offset, "\n", sizeof quote / 2), "\n", quote, sizeof quote);
    fail(boundary, status, "PTX line %u: %s%s%s", line, message, quote[0] ? "\n    " : "", quote);
}

static bool is_in_toolkit(const char *path) {
    static const char *const patterns[] = {
        "*/bin/../*include/*", /* as nvcc finds its own headers */
        "*/targets/*-linux/include/*",
        "/usr/local/cuda*/include/*",
        "/opt/cuda*/include/*",
        "*/nvidia/cu*/include/*",
        "*/include/cccl/*",
        "*/include/crt/*",
        "*/include/c++/*",
        "/usr/include/*",
        "*/lib/clang/*/include/*",
    };
    for (size_t i = 0; i < COUNT_OF(patterns); i++)
        if (!fnmatch(patterns[i], path, 0)) return true;
    return false;
}

int ptx_compare_files(const void *first, const void *second) {
    uint32_t x = ((const PtxFile *)first)->number, y = ((const PtxFile *)second)->number;
    return (x > y) - (x < y);
}

static const char *path_of(const PtxObject *object, uint32_t number) {
    if (!object->files.count) return NULL;
    const PtxFile *file = bsearch(&(PtxFile){.number = number}, object->files.items, object->files.count, sizeof *file,
                                  ptx_compare_files);
    return file ? file->path : NULL;
}

/* Walks outwards through the calls that were inlined. Each caller's own .loc came earlier, and names its caller. */
static void locate(const PtxObject *object, uint32_t index, PtxSite *site) {
    PtxLocation location = object->locations.items[index];
    for (;;) {
        const char *path = path_of(object, location.at.file);
        if (path && location.at.line) {
            site->file = path;
            site->line = location.at.line;
            site->column = location.at.column;
            if (!is_in_toolkit(path)) return;
        }
        if (!location.inlined_at.file) return;
        location = (PtxLocation){.at = location.inlined_at};
        while (index && memcmp(&object->locations.items[index - 1].at, &location.at, sizeof location.at)) index--;
        if (index) location = object->locations.items[--index];
    }
}

static int compare_site(const void *key, const void *item) {
    uint32_t site = *(const uint32_t *)key;
    const PtxFunction *function = *(PtxFunction *const *)item;
    return site < function->first_site ? -1 : site - function->first_site >= function->instruction_count;
}

PtxSite ptx_site(const PtxModule *module, uint32_t site) {
    PtxSite result = {0};
    if (!site || site > module->site_count) return result;
    const PtxFunction *function = *(PtxFunction *const *)bsearch(
        &site, module->functions.items, module->functions.count, sizeof(PtxFunction *), compare_site);
    const PtxInstruction *instruction = &function->instructions[site - function->first_site];
    const char *text = function->object->text;
    result.ptx_line = instruction->line;
    const char *start =
        instruction->guarded ? quote_start(text, instruction->offset, "@", 64) - 1 : text + instruction->offset;
    quote_until(start, ";", result.instruction, sizeof result.instruction);
    if (instruction->location) locate(function->object, instruction->location - 1, &result);
    return result;
}
