#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static char *read_open_file(int fd, size_t most_bytes, size_t *length) {
    struct stat status;
    if (fstat(fd, &status)) return NULL;
    if (!S_ISREG(status.st_mode) || (size_t)status.st_size > most_bytes) {
        errno = S_ISREG(status.st_mode) ? EFBIG : S_ISDIR(status.st_mode) ? EISDIR : EINVAL;
        return NULL;
    }
    char *bytes = malloc((size_t)status.st_size + 1);
    ssize_t count = bytes ? read(fd, bytes, (size_t)status.st_size) : -1;
    if (count < 0) {
        free(bytes);
        return NULL;
    }
    bytes[count] = '\0';
    *length = (size_t)count;
    return bytes;
}

char *file_read(const char *path, size_t most_bytes, size_t *length) {
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0) return NULL;
    char *bytes = read_open_file(fd, most_bytes, length);
    close(fd);
    return bytes;
}

static bool starts_with(const char *text, size_t length, const char *mark) {
    return length >= strlen(mark) && !memcmp(text, mark, strlen(mark));
}

size_t file_narrow_text(char *text, size_t length) {
    bool little = starts_with(text, length, "\xff\xfe"), big = starts_with(text, length, "\xfe\xff");
    size_t step = little || big ? 2 : 1, at = starts_with(text, length, "\xef\xbb\xbf") ? 3 : 2 * (step - 1), count = 0;
    for (; at + step <= length; at += step) {
        unsigned char low = (unsigned char)text[at + big];
        bool ascii = low < 0x80 && (step == 1 || !text[at + little]);
        text[count++] = (char)(ascii ? low : '?');
    }
    return count;
}
