#include "base/file.h"

#include "base/bits.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

char *file_read_open(int fd, size_t most_bytes, size_t *length) {
    struct stat status;
    if (fstat(fd, &status)) return NULL;
    if (!S_ISREG(status.st_mode) || (size_t)status.st_size > most_bytes) {
        errno = S_ISREG(status.st_mode) ? EFBIG : S_ISDIR(status.st_mode) ? EISDIR : EINVAL;
        return NULL;
    }
    char *bytes = malloc((size_t)status.st_size + 1);
    ssize_t count = bytes ? 1 : -1;
    for (*length = 0; count > 0 && *length < (size_t)status.st_size; *length += (size_t)MAX(count, 0))
        count = read(fd, bytes + *length, (size_t)status.st_size - *length);
    if (count < 0) {
        free(bytes);
        return NULL;
    }
    bytes[*length] = '\0';
    return bytes;
}

char *file_read(const char *path, size_t most_bytes, size_t *length) {
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0) return NULL;
    char *bytes = file_read_open(fd, most_bytes, length);
    close(fd);
    return bytes;
}

uint64_t file_release(const char *path) {
    struct stat file;
    if (stat(path, &file)) return 0;
    int64_t facts[] = {file.st_size, file.st_mtim.tv_sec, file.st_mtim.tv_nsec};
    return XXH3_64bits(facts, sizeof facts) | 1;
}

/* Whether the text starts with the bytes of a string literal. */
#define HAS_MARK(text, length, mark) ((length) >= sizeof(mark) - 1 && !memcmp(text, mark, sizeof(mark) - 1))

static const char *wide_encoding(const char *bytes, size_t length) {
    if (HAS_MARK(bytes, length, "\xff\xfe\0\0") || HAS_MARK(bytes, length, "\0\0\xfe\xff")) return "UTF-32";
    return HAS_MARK(bytes, length, "\xff\xfe") || HAS_MARK(bytes, length, "\xfe\xff") ? "UTF-16" : NULL;
}

static char *to_utf8(char *wide, size_t *length, const char *encoding) {
    size_t room = 2 * *length;
    char *text = malloc(room + 1), *end = text, *rest = wide;
    iconv_t converter = iconv_open("UTF-8", encoding);
    bool whole = text && converter != (iconv_t)-1 && iconv(converter, &rest, length, &end, &room) != (size_t)-1;
    if (converter != (iconv_t)-1) iconv_close(converter);
    free(wide);
    *length = (size_t)(end - text);
    if (whole) return text;
    free(text);
    errno = EILSEQ;
    return NULL;
}

char *file_decode_text(char *bytes, size_t *length) {
    const char *encoding = wide_encoding(bytes, *length);
    if (encoding && !(bytes = to_utf8(bytes, length, encoding))) return NULL;
    size_t size = *length, at = HAS_MARK(bytes, size, "\xef\xbb\xbf") ? 3 : 0, count = 0;
    if (!at && !memchr(bytes, '\r', size)) at = count = size; /* meshes are large */
    for (; at < size; at++)
        if (!HAS_MARK(bytes + at, size - at, "\r\n")) bytes[count++] = bytes[at] == '\r' ? '\n' : bytes[at];
    bytes[ *length = count] = '\0';
    return bytes;
}

char *file_read_text(const char *path, size_t most_bytes, size_t *length) {
    char *bytes = file_read(path, most_bytes, length);
    return bytes ? file_decode_text(bytes, length) : NULL;
}
