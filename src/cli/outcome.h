/* How a run ended: its exit status, and the record that --summary writes. */
#pragma once

#include "base/journal.h"
#include "cli/supervise.h"
#include "tool/text.h"

#include <stdio.h>

/* Where several apply, the first is the outcome. */
typedef enum {
    OUTCOME_TIMEOUT,
    OUTCOME_MEMORY_LIMIT,
    OUTCOME_COMPILE_ERROR,
    OUTCOME_UNSUPPORTED,
    OUTCOME_CRASH,
    OUTCOME_FINDINGS,
    OUTCOME_FAILED,
    OUTCOME_NO_LAUNCH,
    OUTCOME_OK,
} Outcome;

/* The moment after the build, if any, when the program itself was started. */
typedef struct {
    uint64_t time; /* by machine_nanoseconds() */
    int pid;
} Start;

typedef struct {
    Start start;
    Ending ending;
    bool started; /* the build, if any, succeeded */
    bool require_launch;
    bool fails_check; /* there are findings of a kind that fails the run */
    uint64_t launches;
    Words events[JOURNAL_EVENT_COUNT]; /* the first few distinct texts of each kind */
} RunRecord;

Outcome outcome_of(const RunRecord *record);
int outcome_exit_status(const RunRecord *record);
bool outcome_write_summary(const RunRecord *record, FILE *file);
