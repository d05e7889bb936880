#include "ptx/image.h"

#include <elf.h>
#include <inttypes.h>
#include <lz4.h>
#include <string.h>
#include <zstd.h>

#define WRAPPER_MAGIC "\xb1\x43\x62\x46"
#define FATBIN_MAGIC "\x50\xed\x55\xba"

typedef struct {
    uint32_t magic, version;
    const void *fatbin;
    const void *const *objects; /* in version 2: the fatbins that went into an -rdc link, ending with NULL */
} Wrapper;

typedef struct {
    uint32_t magic;
    uint16_t version, header_bytes;
    uint64_t entry_bytes;
} FatbinHeader;

enum { ENTRY_PTX = 1, ENTRY_CUBIN = 2 };
enum { ENTRY_LZ4 = 0x2000, ENTRY_ZSTD = 0x8000, ENTRY_ARCHITECTURE_SPECIFIC = 0x100000 };

/* What the formats allow: a block of 128 KiB from 4 bytes, and 255 bytes more of a match from each byte. */
enum { ZSTD_BEST_RATIO = 1 << 15, LZ4_BEST_RATIO = 255 };

typedef struct {
    uint16_t kind, version;
    uint32_t header_bytes;
    uint64_t payload_bytes;
    uint32_t compressed_bytes, options_offset;
    uint16_t minor, major;
    uint32_t architecture, name_offset, name_bytes;
    uint64_t flags, reserved, uncompressed_bytes;
} EntryHeader;

typedef struct {
    EntryHeader header; /* its kind is 0 if there is no such entry */
    Bytes payload;
} Entry;

typedef struct {
    Entry ptx, cubin;
    bool empty;
} Choice;

static _Noreturn void fail_damaged(const ImageReader *reader, const char *cause) {
    fail(reader->arena->boundary, STATUS_INVALID_IMAGE, "the device code image is damaged (%s); rebuild it", cause);
}

static _Noreturn void fail_without_ptx(const ImageReader *reader) {
    fail(reader->arena->boundary, STATUS_NO_PTX,
         "the device code holds no PTX, only code for particular GPUs; rebuild it with `lockstep cc` in place of nvcc, "
         "or add `-gencode arch=compute_%" PRIu32 ",code=compute_%" PRIu32 "` (for a cubin, `-lineinfo`)",
         reader->architecture, reader->architecture);
}

Bytes image_slice(const ImageReader *reader, Bytes bytes, uint64_t offset, uint64_t size) {
    if (offset > bytes.size || size > bytes.size - offset) fail_damaged(reader, "it is cut short");
    return (Bytes){bytes.start + offset, size};
}

static char *new_buffer(const ImageReader *reader, Arena *arena, uint64_t size) {
    if (size > PTX_MAX_TEXT_BYTES)
        fail(reader->arena->boundary, STATUS_INVALID_IMAGE,
             "%" PRIu64 " bytes of device code in one file are over the limit of %d; split the file", size,
             PTX_MAX_TEXT_BYTES);
    return arena_alloc(arena, 1, size + 1);
}

char *image_new_text(ImageReader *reader, uint64_t length) { return new_buffer(reader, reader->arena, length); }

/* NVIDIA's device runtime is a shell around private system calls; lockstep supplies its functions instead. Its
 * first declaration names its source file. */
static bool is_device_runtime(const char *text, size_t length) {
    static const char file[] = "_22_cuda_device_runtime_cu_";
    return memmem(text, MIN(length, 1024), file, sizeof file - 1);
}

PtxObject *image_new_object(Arena *arena, const char *text) {
    return arena_copy(arena, &(PtxObject){.text = text, .length = strlen(text)}, sizeof(PtxObject));
}

void image_add_text(ImageReader *reader, const char *text) {
    PtxObject *object = image_new_object(reader->arena, text);
    if (!is_device_runtime(text, object->length)) vec_push(reader->scratch, &reader->objects, object);
}

/* An unknown size is huge, so stop at the first difference: the image may be a short string. */
static bool starts_with(Bytes bytes, const char magic[4]) {
    return bytes.size >= 4 && !strncmp((const char *)bytes.start, magic, 4);
}

static Bytes of_unknown_size(const void *start) { return (Bytes){start, PTRDIFF_MAX}; }

/* Code for the device's own architecture is best, then the newest that it could run, then the oldest that it could not.
 */
static int64_t suitability(const ImageReader *reader, const EntryHeader *entry) {
    if (!entry->kind) return INT64_MIN;
    int64_t architecture = entry->architecture;
    if (architecture > reader->architecture) return -architecture;
    /* sm_90a code may use instructions that the plain build beside it avoids. */
    return 2 * architecture + !(entry->flags & ENTRY_ARCHITECTURE_SPECIFIC);
}

static Choice choose_entries(const ImageReader *reader, Bytes fatbin) {
    if (!fatbin.start || !starts_with(fatbin, FATBIN_MAGIC)) fail_damaged(reader, "its wrapper holds no fatbin");
    FatbinHeader header;
    memcpy(&header, image_slice(reader, fatbin, 0, sizeof header).start, sizeof header);
    Bytes entries = image_slice(reader, fatbin, header.header_bytes, header.entry_bytes);

    Choice choice = {.empty = !entries.size};
    for (uint64_t offset = 0; offset < entries.size;) {
        Entry entry;
        memcpy(&entry.header, image_slice(reader, entries, offset, sizeof entry.header).start, sizeof entry.header);
        if (entry.header.header_bytes < sizeof entry.header) fail_damaged(reader, "an entry's header is too short");
        entry.payload = image_slice(reader, entries, offset + entry.header.header_bytes, entry.header.payload_bytes);
        offset += entry.header.header_bytes + entry.header.payload_bytes;

        if (entry.header.kind != ENTRY_PTX && entry.header.kind != ENTRY_CUBIN) continue;
        Entry *best = entry.header.kind == ENTRY_PTX ? &choice.ptx : &choice.cubin;
        if (suitability(reader, &entry.header) > suitability(reader, &best->header)) *best = entry;
    }
    return choice;
}

static bool is_compressed(const Entry *entry) { return entry->header.flags & (ENTRY_LZ4 | ENTRY_ZSTD); }

/* A copy in `arena`, followed by a NUL. */
static Bytes decompress(const ImageReader *reader, Arena *arena, const Entry *entry) {
    Bytes packed = image_slice(reader, entry->payload, 0, entry->header.compressed_bytes);
    size_t size = entry->header.uncompressed_bytes;
    if (size / (entry->header.flags & ENTRY_ZSTD ? ZSTD_BEST_RATIO : LZ4_BEST_RATIO) > packed.size)
        fail_damaged(reader, "an entry claims more than it can hold");
    char *bytes = new_buffer(reader, arena, size);
    bool whole = entry->header.flags & ENTRY_ZSTD
                     ? ZSTD_decompress(bytes, size, packed.start, packed.size) == size
                     : LZ4_decompress_safe((const char *)packed.start, bytes, (int)packed.size, (int)size) == (int)size;
    if (!whole) fail_damaged(reader, "an entry does not decompress");
    return (Bytes){(const uint8_t *)bytes, size};
}

static void read_text(ImageReader *reader, Bytes text) {
    size_t length = strnlen((const char *)text.start, MIN(text.size, (size_t)PTX_MAX_TEXT_BYTES + 1));
    image_add_text(reader, memcpy(image_new_text(reader, length), text.start, length));
}

static Bytes cubin_of(const ImageReader *reader, const Entry *entry) {
    return is_compressed(entry) ? decompress(reader, reader->scratch, entry) : entry->payload;
}

static bool read_ptx(ImageReader *reader, const Choice *choice) {
    if (!choice->ptx.header.kind)
        return choice->empty || (choice->cubin.header.kind && cubin_read_ptx(reader, cubin_of(reader, &choice->cubin)));
    if (is_compressed(&choice->ptx))
        image_add_text(reader, (const char *)decompress(reader, reader->arena, &choice->ptx).start);
    else
        read_text(reader, choice->ptx.payload);
    return true;
}

/* The objects of a link may include libraries without PTX: that matters only if a kernel needs their symbols. */
static void read_fatbin(ImageReader *reader, Bytes fatbin, const void *const *objects) {
    Choice choice = choose_entries(reader, fatbin);
    if (choice.cubin.header.kind) cubin_read_registers(reader, cubin_of(reader, &choice.cubin));
    uint32_t known = reader->objects.count;
    bool is_linked = objects != NULL, complete = is_linked;
    for (; objects && *objects; objects++) {
        Choice object = choose_entries(reader, of_unknown_size(*objects));
        complete &= read_ptx(reader, &object);
    }
    if (!complete && reader->objects.count == known && !read_ptx(reader, &choice)) fail_without_ptx(reader);
    for (uint32_t i = known; i < reader->objects.count; i++) {
        reader->objects.items[i]->is_relocatable = is_linked;
        reader->objects.items[i]->has_foreign_cubin = choice.cubin.header.architecture != reader->architecture;
    }
}

void image_read(ImageReader *reader, PtxImage image) {
    if (!image.bytes) fail_damaged(reader, "it is a null pointer");
    Bytes bytes = image.size ? (Bytes){image.bytes, image.size} : of_unknown_size(image.bytes);
    if (starts_with(bytes, WRAPPER_MAGIC)) {
        /* A wrapper holds pointers, so one that came from a file, and so has a size, means nothing here. */
        if (image.size) fail_damaged(reader, "it is a wrapper without its fatbin");
        Wrapper wrapper;
        memcpy(&wrapper, bytes.start, sizeof wrapper);
        read_fatbin(reader, of_unknown_size(wrapper.fatbin), wrapper.version == 2 ? wrapper.objects : NULL);
    } else if (starts_with(bytes, FATBIN_MAGIC)) {
        read_fatbin(reader, bytes, NULL);
    } else if (starts_with(bytes, ELFMAG)) {
        cubin_read_registers(reader, bytes);
        if (!cubin_read_ptx(reader, bytes)) fail_without_ptx(reader);
    } else {
        read_text(reader, bytes);
    }
}
