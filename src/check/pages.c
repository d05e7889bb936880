/* The records of a launch, a page of memory at a time. They last only as long as the launch, so that memory it does not
 * write costs nothing, and a later launch never has to ask whether a record is its own. */
#include "check/pages.h"

#include <stdlib.h>
#include <string.h>

/* Planes are kept for the next launch, by the logarithm of their size, since fresh memory is slow to fault in. */
static struct {
    pthread_mutex_t lock;
    void *spare[PAGE_SHIFT + 1];
} pool = {.lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP};

/* Each thread takes them a handful at a time, so that threads seldom meet at the lock. */
enum { HANDFUL = 16 };
static _Thread_local void *at_hand[PAGE_SHIFT + 1];

static void *pop(void **list) {
    void *plane = *list;
    if (plane) *list = *(void **)plane;
    return plane;
}

static void push(void **list, void *plane) {
    *(void **)plane = *list;
    *list = plane;
}

/* A new one takes the place of as many bytes of other sizes, so that the pool is no larger than one launch needed. */
static Record *take_plane(uint32_t cell_count) {
    unsigned size = log2_ceil(cell_count);
    if (!at_hand[size]) {
        pthread_mutex_lock(&pool.lock);
        for (unsigned i = 0; i < HANDFUL && pool.spare[size]; i++) push(&at_hand[size], pop(&pool.spare[size]));
        for (unsigned other = 0, freed = 0; !at_hand[size] && other <= PAGE_SHIFT; other++)
            for (; freed < cell_count && pool.spare[other]; freed += 1U << other) free(pop(&pool.spare[other]));
        pthread_mutex_unlock(&pool.lock);
    }
    void *plane = pop(&at_hand[size]);
    if (!plane) plane = aligned_alloc(64, MAX(sizeof(Record) << size, 64));
    return plane ? memset(plane, 0, cell_count * sizeof(Record)) : NULL;
}

static void give_back_plane(void *plane, uint32_t cell_count) {
    if (!plane) return;
    unsigned size = log2_ceil(cell_count);
    pthread_mutex_lock(&pool.lock);
    push(&pool.spare[size], plane);
    pthread_mutex_unlock(&pool.lock);
}

Record *page_add_plane(Page *page, unsigned plane) {
    Record *made = take_plane(page->cell_count), *present = NULL;
    if (plane >= PLANE_STRONG_WRITES) page->has_strong_planes = true;
    if (!atomic_compare_exchange_strong(&page->planes[plane], &present, made)) {
        give_back_plane(made, page->cell_count);
        return present;
    }
    if (made && page->shelf) page->shelf->plane_bytes += page->cell_count * sizeof(Record);
    return made;
}

void page_drop_plane(Page *page, unsigned plane) {
    Record *records = page->planes[plane];
    if (!records) return;
    page->planes[plane] = NULL;
    if (page->shelf) page->shelf->plane_bytes -= page->cell_count * sizeof(Record);
    give_back_plane(records, page->cell_count);
}

void page_release(Page *page) {
    for (Page *coarser; page; page = coarser) {
        coarser = page->coarser;
        for (unsigned plane = 0; plane < PLANE_COUNT; plane++) {
            page_drop_plane(page, plane);
            free(page->packed[plane]);
        }
        free(page);
    }
}

static Page *split(Page *coarser, Shelf *shelf, Region *region, size_t index, unsigned cell_shift) {
    uint64_t bytes = MIN(region->bytes - index * PAGE_BYTES, PAGE_BYTES);
    Page *page = malloc(sizeof *page);
    if (!page) return coarser;
    *page = (Page){.cell_shift = (uint16_t)cell_shift,
                   .cell_count = (uint16_t)divide_up(bytes, 1U << cell_shift),
                   .has_narrow_scope = coarser && coarser->has_narrow_scope,
                   .coarser = coarser,
                   .shelf = shelf,
                   .region = region,
                   .index = index};
    for (unsigned plane = 0; coarser && plane < PLANE_COUNT; plane++) {
        const Record *from = coarser->planes[plane];
        Record *to = from ? page_add_plane(page, plane) : NULL;
        for (uint32_t i = 0; to && i < page->cell_count; i++) to[i] = from[i >> (coarser->cell_shift - cell_shift)];
    }
    return page;
}

static Page *page_at(const Region *region, size_t index) {
    return region->object ? region->all_pages[index] : region->pages[index];
}

static void note_in_use(Region *region, size_t index) {
    region->first_page = MIN(region->first_page, index);
    region->end_page = MAX(region->end_page, index + 1);
}

static Page *page_refine(GridState *grid, Region *region, size_t index, unsigned cell_shift) {
    Shelf *shelf = region->object ? &grid->shelf : NULL;
    pthread_mutex_lock(&grid->lock);
    if (shelf) shelf_sweep(grid);
    Page *page = page_at(region, index);
    if (shelf && page) shelf_take(shelf, page);
    if (!page || page->cell_shift > cell_shift) page = split(page, shelf, region, index, cell_shift);
    if (shelf && page) shelf_put(shelf, region->all_pages[index] = page);
    region->pages[index] = page;
    note_in_use(region, index);
    pthread_mutex_unlock(&grid->lock);
    return page && page->cell_shift <= cell_shift ? page : NULL;
}

static void shelve(SeatState *seat) {
    GridState *grid = seat->grid;
    pthread_mutex_lock(&grid->lock);
    for (unsigned i = 0; i < seat->loose_count; i++) {
        Region *region = seat->loose[i].region;
        size_t index = seat->loose[i].index;
        note_in_use(region, index);
        shelf_make_room(&grid->shelf, region->object, MIN(region->bytes - index * PAGE_BYTES, PAGE_BYTES));
        if (region->all_pages[index]->standing == PAGE_LOOSE) shelf_put(&grid->shelf, region->all_pages[index]);
    }
    seat->loose_count = 0;
    shelf_sweep(grid);
    pthread_mutex_unlock(&grid->lock);
}

void pages_leave(SeatState *seat) {
    shelve(seat);
    pthread_mutex_lock(&pool.lock);
    for (unsigned size = 0; size <= PAGE_SHIFT; size++)
        while (at_hand[size]) push(&pool.spare[size], pop(&at_hand[size]));
    pthread_mutex_unlock(&pool.lock);
}

/* A new page of global memory, which most are, is made without the grid's lock. */
Page *page_fetch(SeatState *seat, Region *region, size_t index, unsigned cell_shift) {
    if (!region->object || region->all_pages[index]) return page_refine(seat->grid, region, index, cell_shift);
    if (seat->loose_count == LOOSE_PAGES) shelve(seat);
    Page *page = split(NULL, &seat->grid->shelf, region, index, cell_shift);
    if (!page) return NULL;
    seat->loose[seat->loose_count].region = region;
    seat->loose[seat->loose_count++].index = index;
    region->pages[index] = region->all_pages[index] = page;
    return page;
}

const Page *region_page(GridState *grid, Region *region, size_t index) {
    const Page *page = page_at(region, index);
    return page && page->standing == PAGE_PACKED ? page_refine(grid, region, index, PAGE_SHIFT) : page;
}

void region_clear(Region *region) {
    for (size_t index = region->first_page; index < region->end_page; index++) {
        Page *page = region->pages[index];
        for (unsigned plane = 0; page && plane < PLANE_COUNT; plane++)
            if (page->planes[plane]) memset(page->planes[plane], 0, page->cell_count * sizeof(Record));
    }
}

void region_release(Region *region) {
    for (size_t index = region->first_page; index < region->end_page; index++) page_release(page_at(region, index));
    free(region->pages);
    free(region->all_pages);
}

static void trace_page(const GridState *grid, Footprint *footprint, const Page *page, uint64_t start) {
    const Record *weak = page->planes[footprint->writes ? PLANE_WRITE : PLANE_READS];
    const Record *strong = page->planes[footprint->writes ? PLANE_STRONG_WRITES : PLANE_STRONG_READS];
    const Record manner = low_bits(RECORD_SCOPE_SHIFT + 2) | RECORD_SILENT;
    for (uint64_t cell = 0, first; (weak || strong) && cell < page->cell_count;) {
        const Record *plane = !strong || (weak && weak[cell]) ? weak : strong;
        Record record = plane[first = cell++];
        if (!record) continue;
        while (plane == weak && cell < page->cell_count && weak[cell] && !((weak[cell] ^ record) & manner)) cell++;
        footprint_add(footprint, (Stretch){start + (first << page->cell_shift), start + (cell << page->cell_shift),
                                           record_site(grid, record), record_scope(record), record & RECORD_SILENT});
    }
}

void region_leave_footprints(GridState *grid, Region *region, size_t end_pages) {
    Footprint reads = {region->object,
                       false,
                       grid->published,
                       grid->polled,
                       grid->has_fences,
                       grid->kernel,
                       .excused = grid->signals_host && grid->variables};
    Footprint writes = reads;
    writes.writes = true;
    for (size_t index = region->first_page; index < region->end_page; index++) {
        if (MIN(index - region->first_page, region->end_page - 1 - index) >= end_pages) continue;
        const Page *page = region_page(grid, region, index);
        if (page) trace_page(grid, &reads, page, index * PAGE_BYTES);
        if (page) trace_page(grid, &writes, page, index * PAGE_BYTES);
    }
    check_lock();
    footprint_leave(&reads, grid->work);
    footprint_leave(&writes, grid->work);
    check_unlock();
}
