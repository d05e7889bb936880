/* The window: one reservation of address space that holds everything a kernel may touch.
 *
 *   guard | device half: never readable | backing half | guard
 *
 * Device memory has its address in the first half and its bytes at the same offset of the second, so the host
 * faults on a device pointer. Pinned and managed memory, and blocks' shared and local memory, have their address in
 * the second. Setting one bit therefore translates any of them. Nothing is mapped within WINDOW_GUARD of the ends of
 * a half, so generated code tests a base pointer once and adds smaller offsets unchecked: a wild one faults inside
 * the reservation and cannot reach the host's memory. */
#pragma once

#include "ir/ir.h"

#define WINDOW_GUARD IR_BLOCK_AREA_BYTES
#define WINDOW_HALF (8 * WINDOW_GUARD)

/* Offsets in a half. Allocations lie in [WINDOW_HEAP, WINDOW_BLOCKS), blocks' memory up to the last guard. */
#define WINDOW_HEAP WINDOW_GUARD
#define WINDOW_BLOCKS (WINDOW_HALF - 2 * WINDOW_GUARD)

/* Offsets in the device half that stand for a bad base pointer, each with a guard's room on either side. */
#define WINDOW_MISALIGNED (2 * WINDOW_GUARD)
#define WINDOW_ILLEGAL (5 * WINDOW_GUARD)
