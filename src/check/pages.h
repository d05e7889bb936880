/* The records of a launch, a page of memory at a time. */
#pragma once

#include "check/grid.h"

/* pages.c. Those that return a pointer give NULL if there is no memory. */
Page *page_fetch(SeatState *seat, Region *region, size_t index, unsigned cell_shift); /* hold its PageLock */
void pages_leave(SeatState *seat);
Record *page_add_plane(Page *page, unsigned plane);
void page_drop_plane(Page *page, unsigned plane);
void page_release(Page *page);

/* For a launch that has ended. NULL if it left no records there. */
const Page *region_page(GridState *grid, Region *region, size_t index);

void region_clear(Region *region);
void region_release(Region *region);

/* Of so many pages at each end of what the launch touched. */
void region_leave_footprints(GridState *grid, Region *region, size_t end_pages);

/* packing.c, for the pages of global memory. Hold the grid's lock. */
void shelf_make_room(Shelf *shelf, const Object *object, uint64_t bytes);
void shelf_take(Shelf *shelf, Page *page);
void shelf_put(Shelf *shelf, Page *page);
void shelf_sweep(GridState *grid);
