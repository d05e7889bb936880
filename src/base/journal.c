#include "base/journal.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define MAGIC "journal1"

/* The most that a pipe or an appended file takes without mixing it with another writer's. */
enum { LINE_BYTES = PIPE_BUF };

typedef struct {
    char magic[sizeof MAGIC - 1];
    _Atomic uint64_t launches;
} Header;

static pthread_once_t attach_once = PTHREAD_ONCE_INIT;
static char journal_path[PATH_MAX];
static Header *shared_header; /* NULL outside a run */

static bool read_header(int fd, Header *header) {
    return read(fd, header, sizeof *header) == sizeof *header && !memcmp(header->magic, MAGIC, sizeof header->magic);
}

/* No descriptor is kept, since the program may close or reuse any of them. */
static void attach(void) {
    const char *path = getenv("LOCKSTEP_JOURNAL");
    int fd = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
    if (fd < 0) return;
    Header header;
    if (read_header(fd, &header)) {
        void *mapping = mmap(NULL, sizeof header, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
        snprintf(journal_path, sizeof journal_path, "%s", path);
        if (mapping != MAP_FAILED) shared_header = mapping;
    }
    close(fd);
}

bool journal_is_active(void) {
    pthread_once(&attach_once, attach);
    return shared_header != NULL;
}

void journal_count_launches(uint64_t count) {
    if (journal_is_active()) atomic_fetch_add_explicit(&shared_header->launches, count, memory_order_relaxed);
}

static void write_line(int fd, const char *line, size_t length) {
    while (write(fd, line, length) < 0 && errno == EINTR) {
    }
}

void journal_record(JournalEvent event, const char *text) {
    int saved_errno = errno;
    int fd = journal_is_active() ? open(journal_path, O_WRONLY | O_APPEND | O_CLOEXEC) : -1;
    if (fd >= 0) {
        char line[LINE_BYTES] = {(char)('0' + event)};
        size_t length = 1;
        for (; *text && *text != '\n' && length < sizeof line - 1; text++) line[length++] = *text;
        line[length++] = '\n';
        write_line(fd, line, length);
        close(fd);
    }
    errno = saved_errno;
}

/* Returns the text within `line`. */
static const char *say_into(char line[LINE_BYTES], const char *format, va_list args) {
    int saved_errno = errno;
    char *text = stpcpy(line, "lockstep: ");
    vsnprintf(text, LINE_BYTES - 1 - (size_t)(text - line), format, args);
    char *end = stpcpy(text + strlen(text), "\n");
    write_line(STDERR_FILENO, line, (size_t)(end - line));
    errno = saved_errno;
    return text;
}

void say(const char *format, ...) {
    char line[LINE_BYTES];
    va_list args;
    va_start(args, format);
    say_into(line, format, args);
    va_end(args);
}

void journal_report(JournalEvent event, const char *format, ...) {
    char line[LINE_BYTES];
    va_list args;
    va_start(args, format);
    journal_record(event, say_into(line, format, args));
    va_end(args);
}

bool journal_create(int fd) {
    Header header = {0};
    memcpy(header.magic, MAGIC, sizeof header.magic);
    return write(fd, &header, sizeof header) == sizeof header;
}

uint64_t journal_read(const char *path, void (*visit)(void *data, JournalEvent event, const char *text), void *data) {
    FILE *file = fopen(path, "re");
    if (!file) return 0;
    Header header = {0};
    bool is_journal = read_header(fileno(file), &header);
    for (char line[LINE_BYTES + 1]; is_journal && fgets(line, sizeof line, file);) {
        unsigned event = (unsigned)(line[0] - '0');
        line[strcspn(line, "\n")] = '\0';
        if (event < JOURNAL_EVENT_COUNT) visit(data, (JournalEvent)event, line + 1);
    }
    fclose(file);
    return is_journal ? header.launches : 0;
}
