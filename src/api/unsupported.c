#include "api/api.h"
#include "base/bits.h"
#include "base/fork_lock.h"
#include "base/journal.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

FORK_SAFE_MUTEX(lock);

enum { TEXT_BYTES = 160 };

/* A program that ignores the error may make the same call in a loop. */
static bool is_news(const char text[TEXT_BYTES]) {
    static char recent[32][TEXT_BYTES];
    static size_t count;
    bool news = true;
    pthread_mutex_lock(&lock);
    for (size_t i = 0; news && i < MIN(count, COUNT_OF(recent)); i++) news = strcmp(recent[i], text) != 0;
    if (news) memcpy(recent[count++ % COUNT_OF(recent)], text, TEXT_BYTES);
    pthread_mutex_unlock(&lock);
    return news;
}

void api_unsupported(const char *format, ...) {
    char text[TEXT_BYTES] = "";
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    if (is_news(text))
        journal_report(JOURNAL_UNSUPPORTED, "%s is not implemented; docs/supported.md lists what is", text);
}
