#include "model/recording/undo.h"

#include "base/bits.h"
#include "engine/memory.h"

#include <string.h>
#include <sys/mman.h>

enum { PAGE = 4096, PAGE_BITS = 12, TABLE_BITS = 18, ADDRESS_BITS = 48, KEPT_PAGES = 1 << 15 };

struct SavedPage {
    _Alignas(64) char bytes[PAGE];
    _Atomic uint64_t written[PAGE / 64];
    char *home;
    _Atomic uint32_t *entry;
};

static void *reserve(size_t bytes) {
    void *start = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return start == MAP_FAILED ? NULL : start;
}

void undo_create(UndoLog *log, size_t most_bytes) {
    size_t capacity = MIN(most_bytes / sizeof(SavedPage), UINT32_MAX - 1);
    log->pages = reserve(capacity * sizeof(SavedPage));
    log->tables = reserve(sizeof *log->tables << (ADDRESS_BITS - PAGE_BITS - TABLE_BITS));
    log->capacity = log->pages && log->tables ? capacity : 0;
    if (log->pages) madvise(log->pages, capacity * sizeof(SavedPage), MADV_HUGEPAGE);
}

static _Atomic uint32_t *find_entry(UndoLog *log, const char *home) {
    uintptr_t number = (uintptr_t)home >> PAGE_BITS;
    _Atomic uint32_t *_Atomic *place =
        &log->tables[number >> TABLE_BITS & low_bits(ADDRESS_BITS - PAGE_BITS - TABLE_BITS)];
    _Atomic uint32_t *table = *place;
    if (!table) {
        _Atomic uint32_t *made = reserve(sizeof *made << TABLE_BITS);
        if (atomic_compare_exchange_strong(place, &table, made))
            table = made;
        else if (made)
            munmap((void *)made, sizeof *made << TABLE_BITS);
    }
    return table ? &table[number & low_bits(TABLE_BITS)] : NULL;
}

/* Nobody writes to a page before its entry is set, so whoever sets it has copied the page unchanged. */
static SavedPage *find_page(UndoLog *log, char *home) {
    _Atomic uint32_t *entry = log->capacity ? find_entry(log, home) : NULL;
    uint32_t known = entry ? *entry : 0;
    if (known) return &log->pages[known - 1];
    size_t index = entry ? log->count++ : log->capacity;
    if (index >= log->capacity) {
        log->is_incomplete = true;
        return NULL;
    }
    SavedPage *page = &log->pages[index];
    page->entry = entry;
    page->home = home;
    memset((void *)page->written, 0, sizeof page->written);
    memcpy(page->bytes, home, PAGE);
    return atomic_compare_exchange_strong(entry, &known, (uint32_t)index + 1) ? page : &log->pages[known - 1];
}

void undo_note(UndoLog *log, UndoCursor *cursor, uint64_t address, uint32_t bytes) {
    for (uint32_t part; bytes; address += part, bytes -= part) {
        part = MIN(bytes, 64 - address % 64);
        __auto_type recent = &cursor->recent[(uint32_t)(address / PAGE) * 0x9e3779b1U >> 26];
        if (recent->last_byte != (address | (PAGE - 1))) {
            char *host = log->is_incomplete ? NULL : memory_translate(address);
            SavedPage *page = host ? find_page(log, host - address % PAGE) : NULL;
            if (!page) return;
            recent->last_byte = address | (PAGE - 1);
            recent->page = page;
        }
        _Atomic uint64_t *written = &recent->page->written[address % PAGE / 64];
        uint64_t bits = low_bits(part) << address % 64;
        if (part == 64)
            atomic_store_explicit(written, bits, memory_order_relaxed);
        else if (bits & ~atomic_load_explicit(written, memory_order_relaxed))
            atomic_fetch_or_explicit(written, bits, memory_order_relaxed);
    }
}

static void restore(const SavedPage *page) {
    for (uint32_t first = 0; first < PAGE; first += 64) {
        uint64_t bits = atomic_load_explicit(&page->written[first / 64], memory_order_relaxed);
        if (bits == UINT64_MAX) {
            memcpy(page->home + first, page->bytes + first, 64);
            continue;
        }
        for (; bits; bits &= bits - 1)
            page->home[first + trailing_zeros(bits)] = page->bytes[first + trailing_zeros(bits)];
    }
}

void undo_finish(UndoLog *log, bool restores) {
    size_t count = MIN(log->count, log->capacity);
    for (const SavedPage *page = log->pages; page < log->pages + count; page++) {
        if (restores) restore(page);
        atomic_store_explicit(page->entry, 0, memory_order_relaxed);
    }
    if (count > KEPT_PAGES) madvise(log->pages + KEPT_PAGES, (count - KEPT_PAGES) * sizeof(SavedPage), MADV_FREE);
    log->count = 0;
    log->is_incomplete = false;
}
