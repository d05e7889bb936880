/* The records of a launch, a page of memory at a time. They last only as long as the launch, so that memory it does not
 * write costs nothing, and a later launch never has to ask whether a record is its own. */
#include "check/grid.h"

#include <stdlib.h>
#include <string.h>

/* Planes are kept for the next launch, by the logarithm of their size, since fresh memory is slow to fault in. */
static struct {
    pthread_mutex_t lock;
    void *spare[PAGE_SHIFT + 1];
} pool = {.lock = PTHREAD_MUTEX_INITIALIZER};

static Record *take_plane(uint32_t cell_count) {
    unsigned size = log2_ceil(cell_count);
    pthread_mutex_lock(&pool.lock);
    void *plane = pool.spare[size];
    if (plane) pool.spare[size] = *(void **)plane;
    pthread_mutex_unlock(&pool.lock);
    if (!plane) plane = aligned_alloc(64, MAX(sizeof(Record) << size, 64));
    return plane ? memset(plane, 0, cell_count * sizeof(Record)) : NULL;
}

static void give_back_plane(void *plane, uint32_t cell_count) {
    if (!plane) return;
    unsigned size = log2_ceil(cell_count);
    pthread_mutex_lock(&pool.lock);
    *(void **)plane = pool.spare[size];
    pool.spare[size] = plane;
    pthread_mutex_unlock(&pool.lock);
}

Record *page_add_plane(Page *page, unsigned plane) {
    Record *made = take_plane(page->cell_count), *present = NULL;
    if (atomic_compare_exchange_strong(&page->planes[plane], &present, made)) return made;
    give_back_plane(made, page->cell_count);
    return present;
}

static Page *split(Page *coarser, uint64_t bytes, unsigned cell_shift) {
    Page *page = calloc(1, sizeof *page);
    if (!page) return NULL;
    page->cell_shift = cell_shift;
    page->cell_count = (uint32_t)divide_up(MIN(bytes, PAGE_BYTES), 1U << cell_shift);
    page->coarser = coarser;
    page->has_narrow_scope = coarser && coarser->has_narrow_scope;
    for (unsigned plane = 0; coarser && plane < PLANE_COUNT; plane++) {
        const Record *from = coarser->planes[plane];
        Record *to = from ? page_add_plane(page, plane) : NULL;
        for (uint32_t i = 0; to && i < page->cell_count; i++) to[i] = from[i >> (coarser->cell_shift - cell_shift)];
    }
    return page;
}

Page *page_refine(GridState *grid, Region *region, size_t index, unsigned cell_shift) {
    pthread_mutex_lock(&grid->lock);
    Page *page = region->pages[index];
    if (!page || page->cell_shift > cell_shift) page = split(page, region->bytes - index * PAGE_BYTES, cell_shift);
    if (page) region->pages[index] = page;
    region->first_page = MIN(region->first_page, index);
    region->end_page = MAX(region->end_page, index + 1);
    pthread_mutex_unlock(&grid->lock);
    return page;
}

void region_clear(Region *region) {
    for (size_t index = region->first_page; index < region->end_page; index++) {
        Page *page = region->pages[index];
        for (unsigned plane = 0; page && plane < PLANE_COUNT; plane++)
            if (page->planes[plane]) memset(page->planes[plane], 0, page->cell_count * sizeof(Record));
    }
}

void region_release(Region *region) {
    for (size_t index = region->first_page; index < region->end_page; index++) {
        for (Page *page = region->pages[index], *coarser; page; page = coarser) {
            coarser = page->coarser;
            for (unsigned plane = 0; plane < PLANE_COUNT; plane++)
                give_back_plane(page->planes[plane], page->cell_count);
            free(page);
        }
    }
    free(region->pages);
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

void region_leave_footprints(const GridState *grid, const Region *region) {
    for (unsigned writes = 0; writes < 2; writes++) {
        Footprint footprint = {region->object, writes,       grid->variables,
                               grid->polls,    grid->kernel, .excused = grid->signals_host && grid->variables};
        for (size_t index = region->first_page; index < region->end_page; index++)
            if (region->pages[index]) trace_page(grid, &footprint, region->pages[index], index * PAGE_BYTES);
        check_lock();
        footprint_leave(&footprint, grid->work);
        check_unlock();
    }
}
