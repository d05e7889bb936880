/* Keeps a launch's records within a budget. An array that is written by the byte has eight times its size in records,
 * but they are regular, and few are wanted twice, so pages that have gone unused are compressed.
 *
 * Accesses take no lock. A sweep therefore only takes pages out of their regions, from where the next access fetches
 * them back. Those that are still out at a later sweep are packed, once every seat has left the event that it was in.
 * Each time that a page has had to be unpacked, it is left out for twice as many sweeps. */
#include "check/pages.h"

#include <lz4.h>
#include <stdlib.h>
#include <string.h>
#include <utlist.h>

enum {
    ALLOWANCE = 48 << 20,
    GROWTH_PER_SWEEP = 32, /* as a divisor of the budget */
    LEAST_GROWTH = 8 << 20,
    MOST_DOUBLINGS = 20,
    PLANE_BYTES = PAGE_BYTES * sizeof(Record),
};

/* With the memory itself, the host's copy and any states, this makes just under six times its size. */
void shelf_make_room(Shelf *shelf, const Object *object, uint64_t bytes) {
    shelf->room += bytes * (object->states ? 11 : 15) / 4;
}

/* The planes become differences between neighbours, which repeat. */
static void pack(Page *page) {
    char buffer[LZ4_COMPRESSBOUND(PLANE_BYTES)];
    page_release(page->coarser);
    page->coarser = NULL;
    for (unsigned plane = 0; plane < PLANE_COUNT; plane++) {
        Record *records = page->planes[plane], steps[PAGE_BYTES];
        if (!records) continue;
        steps[0] = records[0];
        for (uint32_t i = 1; i < page->cell_count; i++) steps[i] = records[i] - records[i - 1];
        int bytes =
            LZ4_compress_default((char *)steps, buffer, (int)(page->cell_count * sizeof(Record)), sizeof buffer);
        Packed *packed = malloc(sizeof *packed + (size_t)bytes);
        if (!packed) continue;
        packed->size = bytes;
        memcpy(packed->bytes, buffer, (size_t)bytes);
        page->packed[plane] = packed;
        page_drop_plane(page, plane);
    }
}

static void unpack(Page *page) {
    page->unpackings++;
    for (unsigned plane = 0; plane < PLANE_COUNT; plane++) {
        Packed *packed = page->packed[plane];
        Record *records = packed ? page_add_plane(page, plane) : NULL;
        if (records) {
            LZ4_decompress_safe(packed->bytes, (char *)records, packed->size, (int)(page->cell_count * sizeof(Record)));
            for (uint32_t i = 1; i < page->cell_count; i++) records[i] += records[i - 1];
        }
        free(packed);
        page->packed[plane] = NULL;
    }
}

static bool seats_have_moved_on(const GridState *grid) {
    for (const SeatState *seat = grid->seats; seat; seat = seat->next_in_grid) {
        uint64_t entered = seat->sweep_at_entry;
        if (entered && entered != grid->shelf.sweep) return false;
    }
    return true;
}

void shelf_sweep(GridState *grid) {
    Shelf *shelf = &grid->shelf;
    size_t wanted = ALLOWANCE + shelf->room, growth = MAX(wanted / GROWTH_PER_SWEEP, LEAST_GROWTH);
    if (shelf->plane_bytes <= MAX(wanted, shelf->bytes_after_sweep + growth) || !seats_have_moved_on(grid)) return;
    for (Page *page = shelf->idle, *next; page && shelf->plane_bytes > wanted; page = next) {
        next = page->next;
        if (shelf->sweep < page->packed_at) continue;
        DL_DELETE(shelf->idle, page); // NOLINT(clang-analyzer-core.NullDereference): it is in the list
        page->standing = PAGE_PACKED;
        pack(page);
    }
    for (Page *page = shelf->busy, *next; page; page = next) {
        next = page->next;
        page->packed_at = shelf->sweep + (UINT64_C(1) << MIN(page->unpackings, MOST_DOUBLINGS));
        DL_DELETE(shelf->busy, page); // NOLINT(clang-analyzer-core.NullDereference): it is in the list
        DL_APPEND(shelf->idle, page);
        page->standing = PAGE_IDLE;
        page->region->pages[page->index] = NULL;
    }
    shelf->bytes_after_sweep = shelf->plane_bytes;
    shelf->sweep++;
}

void shelf_take(Shelf *shelf, Page *page) {
    if (page->standing == PAGE_BUSY) DL_DELETE(shelf->busy, page);
    if (page->standing == PAGE_IDLE) DL_DELETE(shelf->idle, page);
    if (page->standing == PAGE_PACKED) unpack(page);
    page->standing = PAGE_LOOSE;
}

void shelf_put(Shelf *shelf, Page *page) {
    DL_APPEND(shelf->busy, page);
    page->standing = PAGE_BUSY;
}
