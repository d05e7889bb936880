#include "opencl/bundle.h"

#include "base/bits.h"
#include "base/file.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <xxhash.h>

static const char format[] = "lockstep OpenCL binary, version 2";

typedef struct {
    uint32_t tag, size;
} Header;

static size_t footprint(size_t size) { return round_up(size + 1, sizeof(Header)); }

/* Zeroed room for the item's bytes, or NULL. */
static char *append(Bundle *bundle, ItemTag tag, size_t size) {
    size_t end = bundle->size + sizeof(Header) + footprint(size);
    char *grown = size < INT32_MAX ? realloc(bundle->bytes, end) : NULL;
    bundle->out_of_memory |= !grown;
    if (!grown) return NULL;
    char *place = mempcpy(grown + bundle->size, &(Header){tag, (uint32_t)size}, sizeof(Header));
    bundle->bytes = grown;
    bundle->size = end;
    return memset(place, 0, footprint(size));
}

static char *add(Bundle *bundle, ItemTag tag, size_t size) {
    char *first = bundle->size ? NULL : append(bundle, ITEM_FORMAT, sizeof format);
    if (first) memcpy(first, format, sizeof format);
    return append(bundle, tag, size);
}

void bundle_add(Bundle *bundle, ItemTag tag, const void *bytes, size_t size) {
    char *place = add(bundle, tag, size);
    if (place && size) memcpy(place, bytes, size);
}

void bundle_add_text(Bundle *bundle, ItemTag tag, const char *text) { bundle_add(bundle, tag, text, strlen(text)); }

void bundle_add_named(Bundle *bundle, ItemTag tag, const char *name, const void *bytes, size_t size) {
    char *place = add(bundle, tag, strlen(name) + 1 + size);
    if (place) memcpy(stpcpy(place, name) + 1, bytes, size);
}

void bundle_add_all(Bundle *bundle, ItemTag tag, const Bundle *from) {
    bundle_each(item, from, tag) bundle_add(bundle, tag, item.bytes, item.size);
}

bool bundle_seal(Bundle *bundle) {
    uint64_t checksum = XXH3_64bits(bundle->bytes, bundle->size);
    bundle_add(bundle, ITEM_CHECKSUM, &checksum, sizeof checksum);
    return !bundle->out_of_memory;
}

bool bundle_next(const Bundle *bundle, Item *item) {
    size_t at = item->bytes ? (size_t)(item->bytes - bundle->bytes) + footprint(item->size) : 0;
    Header header;
    if (bundle->size - at < sizeof header) return false;
    memcpy(&header, bundle->bytes + at, sizeof header);
    at += sizeof header;
    if (bundle->size - at < footprint(header.size) || bundle->bytes[at + header.size]) return false;
    *item = (Item){bundle->bytes + at, header.size, (ItemTag)header.tag};
    return true;
}

Item bundle_find(const Bundle *bundle, ItemTag tag) {
    bundle_each(item, bundle, tag) return item;
    return (Item){0};
}

Item item_rest(Item item) {
    size_t skipped = MIN(strlen(item.bytes) + 1, item.size);
    return (Item){item.bytes + skipped, item.size - skipped, item.tag};
}

Bundle bundle_copy(const void *bytes, size_t size) {
    Bundle given = {.bytes = (char *)bytes, .size = size};
    Item version = bundle_find(&given, ITEM_FORMAT), last = bundle_find(&given, ITEM_CHECKSUM);
    if (!version.bytes || strcmp(version.bytes, format) || last.size != sizeof(uint64_t)) return (Bundle){0};
    size_t covered = (size_t)(last.bytes - given.bytes) - sizeof(Header);
    uint64_t checksum = XXH3_64bits(bytes, covered);
    size = covered + sizeof(Header) + footprint(last.size);
    char *copy = memcmp(&checksum, last.bytes, sizeof checksum) ? NULL : malloc(size);
    return copy ? (Bundle){.bytes = memcpy(copy, bytes, size), .size = size} : (Bundle){0};
}

Bundle bundle_read(int fd) {
    struct stat status;
    void *bytes = fstat(fd, &status) ? MAP_FAILED : mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (bytes == MAP_FAILED) return (Bundle){0};
    Bundle bundle = bundle_copy(bytes, (size_t)status.st_size);
    munmap(bytes, (size_t)status.st_size);
    return bundle;
}

uint64_t file_digest(const char *path) {
    size_t length = 0;
    char *bytes = file_read(path, INT32_MAX, &length);
    uint64_t digest = bytes ? XXH3_64bits(bytes, length) | 1 : 0;
    free(bytes);
    return digest;
}
