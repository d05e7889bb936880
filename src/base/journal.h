/* What lockstep tells the user, and what its libraries tell the `lockstep run` above them.
 *
 * The journal is the file named by LOCKSTEP_JOURNAL, shared by every process of a run: a launch counter, then one line
 * for each event. Without that setting nothing is recorded. Everything here is safe from many threads. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum {
    JOURNAL_UNSUPPORTED,   /* a call, instruction or image that lockstep cannot run was reached; the run fails */
    JOURNAL_FAULT,         /* a kernel faulted */
    JOURNAL_FINDING,       /* a checker found something */
    JOURNAL_RUNNING,       /* the answer to JOURNAL_WHERE_SIGNAL, such as "kernel `scale` at scale.cu:7" */
    JOURNAL_COMPILE_ERROR, /* nvcc failed */
    JOURNAL_EVENT_COUNT,
} JournalEvent;

/* Sent to every thread of a run that has reached a limit, shortly before it is killed. Ignored by default. */
#define JOURNAL_WHERE_SIGNAL SIGURG

/* Writes "lockstep: ", the text and a newline to standard error, in one piece. */
void say(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Says the text and records it as `event`. */
void journal_report(JournalEvent event, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Records without saying. Safe in a signal handler once journal_is_active() has been called. */
void journal_record(JournalEvent event, const char *text);

/* Counts kernel launches, at the cost of one atomic add. */
void journal_count_launches(uint64_t count);
static inline void journal_count_launch(void) { journal_count_launches(1); }

/* Whether this process is under `lockstep run`. */
bool journal_is_active(void);

/* The command's side: make the empty file `fd` a journal, and later visit its events and get its launch count. */
bool journal_create(int fd);
uint64_t journal_read(const char *path, void (*visit)(void *data, JournalEvent event, const char *text), void *data);
