#include "unit.h"

#include "base/journal.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { WRITERS = 4, LAUNCHES = 1000 };

static void count_event(void *data, JournalEvent event, const char *text) {
    unsigned *counts = data;
    counts[event]++;
    if (event == JOURNAL_FAULT) assert_string_equal(text, "first line");
    if (event == JOURNAL_FINDING) assert_int_equal(strspn(text, "x"), strlen(text));
}

static void write_events(void) {
    static char long_text[10000];
    memset(long_text, 'x', sizeof long_text - 1);
    for (int i = 0; i < LAUNCHES; i++) journal_count_launch();
    journal_record(JOURNAL_FAULT, "first line\n0 not an event");
    journal_record(JOURNAL_FINDING, long_text);
}

static void write_from_processes(const char *path) {
    for (int i = 0; i < WRITERS; i++) {
        if (fork()) continue;
        setenv("LOCKSTEP_JOURNAL", path, 1);
        write_events();
        _exit(0);
    }
    while (wait(NULL) > 0) {
    }
}

static void processes_share_one_journal(void **state) {
    (void)state;
    char path[] = "journal-XXXXXX";
    int fd = mkstemp(path);
    assert_true(journal_create(fd));
    write_from_processes(path);

    unsigned counts[JOURNAL_EVENT_COUNT] = {0};
    assert_int_equal(journal_read(path, count_event, counts), WRITERS * LAUNCHES);
    assert_int_equal(counts[JOURNAL_FAULT], WRITERS);
    assert_int_equal(counts[JOURNAL_FINDING], WRITERS);
    assert_int_equal(counts[JOURNAL_UNSUPPORTED], 0);
    close(fd);
    unlink(path);
}

static void another_file_is_left_alone(void **state) {
    (void)state;
    static const char text[] = "a file of the user's own, named by mistake";
    char path[] = "journal-XXXXXX";
    int fd = mkstemp(path);
    assert_int_equal(write(fd, text, sizeof text), sizeof text);
    write_from_processes(path);

    char after[2 * sizeof text];
    assert_int_equal(pread(fd, after, sizeof after, 0), sizeof text);
    assert_memory_equal(after, text, sizeof text);
    close(fd);
    unlink(path);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(processes_share_one_journal),
        cmocka_unit_test(another_file_is_left_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
