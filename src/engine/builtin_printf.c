/* printf in kernels. The arguments lie in a buffer, each aligned to its size, and only the format says what they are.
 */
#include "engine/builtin.h"
#include "engine/services.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_ARGUMENTS = 32, MOST_SPECIFIER = 64, USUAL_LINE = 1024, MOST_FIELD = 1 << 20 };

/* The console. */

static void flush_locked(Console *console) {
    if (console->length) fwrite(console->text, 1, console->length, stdout);
    console->length = 0;
}

void console_flush(Console *console) {
    if (!console->length) return;
    pthread_mutex_lock(&console->lock);
    flush_locked(console);
    fflush(stdout);
    pthread_mutex_unlock(&console->lock);
}

void console_destroy(Console *console) {
    free(console->text);
    console->text = NULL;
    console->length = console->capacity = 0;
}

static bool make_room(Console *console, size_t length) {
    size_t wanted = console->length + length;
    if (wanted <= console->capacity) return true;
    char *grown = wanted <= console->limit ? realloc(console->text, 2 * wanted) : NULL;
    if (!grown) return false;
    console->text = grown;
    console->capacity = 2 * wanted;
    return true;
}

void console_write(Console *console, const char *text, size_t length) {
    if (!length) return;
    pthread_mutex_lock(&console->lock);
    if (make_room(console, length)) {
        memcpy(console->text + console->length, text, length);
        console->length += length;
    } else {
        flush_locked(console);
        fwrite(text, 1, length, stdout);
    }
    pthread_mutex_unlock(&console->lock);
}

/* Formatting. */

typedef struct {
    const BuiltinCall *call;
    uint64_t next_argument;
    int arguments_read;
    char *text;
    size_t length, capacity; /* the length goes on counting when the text is full */
} Formatter;

static void put(Formatter *f, const char *specifier, ...) {
    size_t room = f->capacity - MIN(f->length, f->capacity);
    va_list args;
    va_start(args, specifier);
    int length = vsnprintf(room ? f->text + f->length : NULL, room, specifier, args);
    va_end(args);
    f->length += (size_t)MAX(length, 0);
}

static void put_bytes(Formatter *f, const char *bytes, size_t length) {
    if (f->length + length < f->capacity) memcpy(f->text + f->length, bytes, length);
    f->length += length;
}

static uint64_t read_argument(Formatter *f, size_t bytes) {
    uint64_t address = round_up(f->next_argument, bytes), value = 0;
    memcpy(&value, builtin_memory(f->call, address), bytes);
    f->next_argument = address + bytes;
    f->arguments_read++;
    return value;
}

static const char *skip_field(const char *at) { return at + (*at == '*' ? 1 : strspn(at, "0123456789")); }

/* Copies the flags, width and precision in [start, end), with each `*` replaced by its argument. */
static char *copy_fields(Formatter *f, const char *start, const char *end, char *out) {
    for (const char *at = start; at < end; at++) {
        if (*at != '*') {
            *out++ = *at;
            continue;
        }
        int32_t value = (int32_t)read_argument(f, sizeof value);
        if (value < 0 && at[-1] == '.')
            out--; /* a negative precision is none */
        else
            out += sprintf(out, "%d", MAX(-MOST_FIELD, MIN(value, MOST_FIELD)));
    }
    return out;
}

/* Formats the conversion whose `%` is at `start`, and returns what follows it. One that a GPU does not know, such
 * as %zu, stays as it is. */
static const char *convert(Formatter *f, const char *start) {
    const char *size = skip_field(start + 1 + strspn(start + 1, "-+ #0"));
    if (*size == '.') size = skip_field(size + 1);
    const char *type = size + strspn(size, "hl");
    if (*type == '%') {
        put_bytes(f, "%", 1);
        return type + 1;
    }
    if (!*type || !strchr("diouxXcpsaAeEfFgG", *type) || type - size > 2 || type - start > MOST_SPECIFIER / 2 ||
        f->arguments_read >= MOST_ARGUMENTS) {
        put_bytes(f, start, (size_t)(type - start));
        return type;
    }

    char specifier[MOST_SPECIFIER];
    char *end = copy_fields(f, start, size, specifier);
    bool integer = strchr("diouxX", *type), wide = integer && size < type && *size != 'h';
    if (integer) end = wide ? stpcpy(end, "ll") : mempcpy(end, "hh", (size_t)(type - size));
    end[0] = *type;
    end[1] = '\0';

    if (wide) {
        put(f, specifier, (long long)read_argument(f, sizeof(uint64_t)));
    } else if (integer || *type == 'c') {
        put(f, specifier, (int)read_argument(f, sizeof(uint32_t)));
    } else if (*type == 'p') {
        put(f, specifier, (void *)read_argument(f, sizeof(uint64_t)));
    } else if (*type == 's') {
        uint64_t address = read_argument(f, sizeof address);
        put(f, specifier, address ? (const char *)builtin_memory(f->call, address) : "(null)");
    } else {
        union {
            uint64_t bits;
            double value;
        } number = {read_argument(f, sizeof(double))};
        put(f, specifier, number.value);
    }
    return type + 1;
}

static Formatter format_lane(const BuiltinCall *call, unsigned lane, char *text, size_t capacity) {
    Formatter f = {.call = call, .next_argument = call->arguments[1].u64[lane], .text = text, .capacity = capacity};
    const char *format = builtin_memory(call, call->arguments[0].u64[lane]);
    while (*format) {
        size_t plain = strcspn(format, "%");
        put_bytes(&f, format, plain);
        format += plain;
        if (*format) format = convert(&f, format);
    }
    return f;
}

/* A bad pointer unwinds out of the first pass, before there is anything to free. Returns what printf does. */
static int print_lane(const BuiltinCall *call, unsigned lane) {
    enum { NULL_FORMAT = -1, INTERNAL_ERROR = -2 };
    if (!call->arguments[0].u64[lane]) return NULL_FORMAT;
    char usual[USUAL_LINE], *longer = NULL;
    Formatter f = format_lane(call, lane, usual, sizeof usual);
    if (f.length >= f.capacity) {
        if (!(longer = malloc(f.length + 1))) return INTERNAL_ERROR;
        f = format_lane(call, lane, longer, f.length + 1);
    }
    Console *console = call->launch->console ? call->launch->console : &((Services *)call->launch->owner)->console;
    if (f.length < f.capacity) console_write(console, f.text, f.length);
    free(longer);
    return f.arguments_read;
}

void builtin_vprintf(const BuiltinCall *call) {
    for (uint32_t lanes = call->active; lanes; lanes &= lanes - 1) {
        unsigned lane = trailing_zeros(lanes);
        call->results[0].u32[lane] = (uint32_t)print_lane(call, lane);
    }
}
