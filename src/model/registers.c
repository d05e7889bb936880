#include "model/registers.h"

#include "base/disk_cache.h"
#include "base/file.h"
#include "base/process.h"
#include "base/toolkit.h"

#include <cuda.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>

typedef struct {
    uint32_t registers;
    Spills spills;
} Answer;

typedef struct {
    char ptxas[PATH_MAX], target[32], limit[32];
    const char *text;
    uint64_t key[2]; /* of all but the kernel's name */
} Question;

/* What ptxas says of one kernel, or of all if that is NULL. To be freed; NULL on failure. */
static char *run_ptxas(Question *question, const char *kernel) {
    char *command[12] = {question->ptxas, "-v", "-arch", question->target, "-o", "/dev/null", "/dev/stdin"};
    char **next = command + 7, *log = NULL;
    if (strstr(question->text, ".extern .func")) *next++ = "-c";
    if (*question->limit) *next++ = question->limit;
    if (kernel) *next++ = "-e", *next = (char *)kernel;
    int input = process_memory_file(), output = process_memory_file();
    size_t length = strlen(question->text);
    if (input >= 0 && output >= 0 && write(input, question->text, length) == (ssize_t)length &&
        !process_run(command, (int[]){input, output, output}) && !lseek(output, 0, SEEK_SET))
        log = file_read_open(output, INT32_MAX, &length);
    close(input);
    close(output);
    return log;
}

static void key_for(const Question *question, const char *kernel, uint64_t key[2]) {
    key[0] = XXH3_64bits_withSeed(kernel, strlen(kernel), question->key[0]);
    key[1] = question->key[1];
}

/* Starting ptxas costs about as much as compiling this much PTX. Once the starts for one text have cost as much as
 * the whole of it would, it is compiled whole. */
static bool has_asked_often(const char *text) {
    enum { BYTES_A_START = 16 << 10, FEWEST_STARTS = 4 };
    static _Thread_local const char *last;
    static _Thread_local size_t starts;
    size_t most_starts = FEWEST_STARTS + strlen(text) / BYTES_A_START;
    starts = text == last ? starts + 1 : 1;
    bool is_often = starts > most_starts;
    last = is_often ? NULL : text;
    return is_often;
}

static uint32_t number_after(const char *log, const char *words) {
    const char *found = log ? strstr(log, words) : NULL;
    return found ? (uint32_t)strtoul(found + strlen(words), NULL, 10) : 0;
}

/* From the kernel's place in the log: "552 bytes stack frame, 1064 bytes spill stores, 1088 bytes spill loads". */
static Answer read_answer(const char *log) {
    enum { WORD_BYTES = 4 };
    uint32_t frame = number_after(log, "\n    "), stores = number_after(log, "stack frame, "),
             loads = number_after(log, "spill stores, ");
    return (Answer){number_after(log, ": Used "),
                    {loads / WORD_BYTES, stores / WORD_BYTES, MIN(frame, stores) / WORD_BYTES}};
}

/* Keeps each answer that ptxas gives, and returns the kernel's, or zeros. */
static Answer ask(Question *question, const char *kernel) {
    static const char before_name[] = "entry function '";
    char *log = run_ptxas(question, has_asked_often(question->text) ? NULL : kernel), *rest = log;
    Answer answer = {0};
    while (rest && (rest = strstr(rest, before_name))) {
        rest += strlen(before_name);
        const char *name = strsep(&rest, "'");
        Answer each = read_answer(rest);
        uint64_t key[2];
        key_for(question, name, key);
        if (each.registers) disk_cache_write(key, &each, sizeof each);
        if (!strcmp(name, kernel)) answer = each;
    }
    free(log);
    return answer;
}

/* A `limit` of 0 leaves the registers to ptxas. */
static Answer look_up(const GpuModel *gpu, const PtxModule *module, const PtxKernel *kernel, uint32_t limit) {
    Question question = {.text = ptx_kernel_text(module, kernel)};
    if (!toolkit_program("ptxas", question.ptxas)) return (Answer){0};
    if (limit) snprintf(question.limit, sizeof question.limit, "-maxrregcount=%u", limit);
    char special[48];
    snprintf(question.target, sizeof question.target, "sm_%d%d", GPU_ATTRIBUTE(gpu, COMPUTE_CAPABILITY_MAJOR),
             GPU_ATTRIBUTE(gpu, COMPUTE_CAPABILITY_MINOR));
    snprintf(special, sizeof special, ".target %sa", question.target);
    if (strstr(question.text, special)) strcat(question.target, "a");
    ptx_fingerprint(module, question.key);
    question.key[0] += limit;
    question.key[1] =
        XXH3_64bits_withSeed(question.target, strlen(question.target), question.key[1] ^ file_release(question.ptxas));

    uint64_t key[2];
    size_t size;
    key_for(&question, kernel->name, key);
    Answer *cached = disk_cache_read(key, &size);
    Answer answer = cached && size == sizeof answer ? *cached : ask(&question, kernel->name);
    free(cached);
    return answer;
}

uint32_t registers_on(const GpuModel *gpu, const PtxModule *module, const PtxKernel *kernel) {
    if (kernel->registers && !kernel->registers_are_foreign) return kernel->registers;
    return look_up(gpu, module, kernel, 0).registers ?: kernel->registers;
}

/* The cubin may have been built with a limit that the PTX does not name. */
Spills spills_on(const GpuModel *gpu, const ListingSource *source) {
    Answer answer = look_up(gpu, source->module, source->kernel, 0);
    if (answer.registers > source->registers) answer = look_up(gpu, source->module, source->kernel, source->registers);
    return answer.spills;
}
