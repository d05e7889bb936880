#include "cli/outcome.h"

#include "cli/environment.h"
#include "report/report.h"

#include <jansson.h>
#include <string.h>
#include <sys/wait.h>

enum { SUMMARY_VERSION = 1 };
enum { EXIT_NO_LAUNCH = 121, EXIT_UNSUPPORTED = 122, EXIT_MEMORY_LIMIT = 123, EXIT_TIMEOUT = 124 };

static const char *const outcome_names[] = {
    [OUTCOME_TIMEOUT] = "timeout",
    [OUTCOME_MEMORY_LIMIT] = "memory-limit",
    [OUTCOME_COMPILE_ERROR] = "compile-error",
    [OUTCOME_UNSUPPORTED] = "unsupported",
    [OUTCOME_CRASH] = "crash",
    [OUTCOME_FINDINGS] = "findings",
    [OUTCOME_FAILED] = "failed",
    [OUTCOME_NO_LAUNCH] = "no-launch",
    [OUTCOME_OK] = "ok",
};

static const char *const event_names[JOURNAL_EVENT_COUNT] = {
    [JOURNAL_UNSUPPORTED] = "unsupported",
    [JOURNAL_FAULT] = "faults",
    [JOURNAL_FINDING] = "findings",
    [JOURNAL_RUNNING] = "running",
    [JOURNAL_COMPILE_ERROR] = "compile_errors",
};

Outcome outcome_of(const RunRecord *record) {
    const Ending *ending = &record->ending;
    if (ending->limit) return ending->limit == LIMIT_TIME ? OUTCOME_TIMEOUT : OUTCOME_MEMORY_LIMIT;
    bool failed = ending->wait_status != 0;
    /* A build system's probes fail to compile too, so a compile error counts only if it stopped everything. */
    bool stopped_by_compiler = failed && record->events[JOURNAL_COMPILE_ERROR].count && !record->launches;
    if (stopped_by_compiler || (!record->started && WIFEXITED(ending->wait_status))) return OUTCOME_COMPILE_ERROR;
    if (record->events[JOURNAL_UNSUPPORTED].count) return OUTCOME_UNSUPPORTED;
    if (WIFSIGNALED(ending->wait_status) || record->events[JOURNAL_FAULT].count) return OUTCOME_CRASH;
    if (record->events[JOURNAL_FINDING].count) return OUTCOME_FINDINGS;
    if (failed) return OUTCOME_FAILED;
    return record->require_launch && !record->launches ? OUTCOME_NO_LAUNCH : OUTCOME_OK;
}

int outcome_exit_status(const RunRecord *record) {
    if (record->fails_check && !record->ending.limit) return 1;
    switch (outcome_of(record)) {
    case OUTCOME_TIMEOUT: return EXIT_TIMEOUT;
    case OUTCOME_MEMORY_LIMIT: return EXIT_MEMORY_LIMIT;
    case OUTCOME_NO_LAUNCH: return EXIT_NO_LAUNCH;
    case OUTCOME_UNSUPPORTED:
        return record->ending.wait_status ? shell_status(record->ending.wait_status) : EXIT_UNSUPPORTED;
    default: return shell_status(record->ending.wait_status);
    }
}

bool outcome_write_summary(const RunRecord *record, FILE *file) {
    int status = record->ending.wait_status;
    bool ran_to_end = record->started && !record->ending.limit;
    json_t *summary =
        json_pack("{s:i, s:s, s:i, s:o?, s:o?, s:I, s:f}",      //
                  "version", SUMMARY_VERSION,                   //
                  "outcome", outcome_names[outcome_of(record)], //
                  "exit_status", outcome_exit_status(record),   //
                  "program_status", ran_to_end && WIFEXITED(status) ? json_integer(WEXITSTATUS(status)) : NULL,
                  "signal", ran_to_end && WIFSIGNALED(status) ? json_integer(WTERMSIG(status)) : NULL, "launches",
                  (json_int_t)record->launches, //
                  "seconds", record->ending.seconds);
    for (int event = 0; event < JOURNAL_EVENT_COUNT; event++) {
        json_t *texts = json_array();
        vec_each(text, &record->events[event]) json_array_append_new(texts, json_text(*text));
        json_object_set_new(summary, event_names[event], texts);
    }
    bool written = json_dumpf(summary, file, JSON_INDENT(2) | JSON_REAL_PRECISION(6)) == 0 && fputc('\n', file) != EOF;
    json_decref(summary);
    return written;
}
