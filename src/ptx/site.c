/* From an instruction back to its text and its source line. A site numbers the module's instructions from 1. */
#include "base/toolkit.h"
#include "ptx/syntax.h"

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
static uint32_t locate(const PtxObject *object, uint32_t index, PtxFrame *frames, uint32_t most) {
    PtxLocation location = object->locations.items[index];
    for (uint32_t count = 0;;) {
        const char *path = path_of(object, location.at.file);
        /* When there is no room, the toolkit's inner frames give way to their callers. */
        if (count == most && !is_in_toolkit(frames[count - 1].file)) return count;
        if (path && location.at.line) {
            count -= count == most;
            frames[count++] = (PtxFrame){path, location.at.line, location.at.column};
        }
        if (!location.inlined_at.file) return count;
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

static const PtxFunction *function_at(const PtxModule *module, uint32_t site) {
    if (!site || site > module->site_count) return NULL;
    return *(PtxFunction *const *)bsearch(&site, module->functions.items, module->functions.count,
                                          sizeof(PtxFunction *), compare_site);
}

const PtxForm *ptx_site_form(const PtxModule *module, uint32_t site) {
    const PtxFunction *function = function_at(module, site);
    return function ? function->instructions[site - function->first_site].form : NULL;
}

bool ptx_loop_stays_rolled(const PtxModule *module, uint32_t site) {
    const PtxFunction *function = function_at(module, site);
    if (!function) return false;
    const PtxInstruction *branch = &function->instructions[site - function->first_site];
    if (!branch->operand_count || branch->operands->kind != OPERAND_LABEL) return false;
    uint32_t start = function->labels[branch->operands->index].position;
    return start < function->instruction_count && function->instructions[start].stays_rolled;
}

uint32_t ptx_site_frames(const PtxModule *module, uint32_t site, PtxFrame *frames, uint32_t most) {
    const PtxFunction *function = function_at(module, site);
    uint32_t location = function ? function->instructions[site - function->first_site].location : 0;
    return location ? locate(function->object, location - 1, frames, most) : 0;
}

static bool has_users_line(const PtxModule *module, uint32_t site) {
    PtxFrame frame;
    return ptx_site_frames(module, site, &frame, 1) && !is_in_toolkit(frame.file);
}

/* nvcc gives no line to the loop that it makes of memcpy, nor to some stores that it merges; the branch that leads
 * there has one. Under -G it does not say where it inlined the toolkit's code, which is just after the user's last
 * line. */
uint32_t ptx_site_to_blame(const PtxModule *module, uint32_t site) {
    enum { FURTHEST_BRANCH = 64 };
    const PtxFunction *function = function_at(module, site);
    if (!function || has_users_line(module, site)) return site;
    PtxFrame frame;
    bool has_line = ptx_site_frames(module, site, &frame, 1);
    uint32_t nearest = 0;
    for (uint32_t other = site; other-- > function->first_site && (!nearest || site - other < FURTHEST_BRANCH);) {
        const PtxInstruction *instruction = &function->instructions[other - function->first_site];
        if (!has_users_line(module, other)) continue;
        if (has_line)
            return function->object->locations.items[instruction->location - 1].inlined_at.file ? site : other;
        if (!strcmp(instruction->form->opcode->name, "bra")) return other;
        if (!nearest) nearest = other;
    }
    return nearest ? nearest : site;
}

PtxSite ptx_site(const PtxModule *module, uint32_t site) {
    PtxSite result = {0};
    const PtxFunction *function = function_at(module, site);
    if (!function) return result;
    const PtxInstruction *instruction = &function->instructions[site - function->first_site];
    const char *text = function->object->text;
    result.ptx_line = instruction->line;
    const char *start =
        instruction->guarded ? quote_start(text, instruction->offset, "@", 64) - 1 : text + instruction->offset;
    quote_until(start, ";", result.instruction, sizeof result.instruction);
    PtxFrame frame = {0};
    ptx_site_frames(module, site, &frame, 1);
    result.file = frame.file;
    result.line = frame.line;
    result.column = frame.column;
    return result;
}

const char *ptx_kernel_text(const PtxModule *module, const PtxKernel *kernel) {
    return ptx_symbol_at(module, kernel->address)->function->object->text;
}
