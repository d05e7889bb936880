/* Reads a DWARF line table, as ptxas writes them. What is damaged or not understood is left out, and is no error. */
#pragma once

#include "ptx/image.h"

typedef struct {
    uint64_t offset; /* in the section */
    uint32_t symbol;
    uint64_t addend;
} LineRelocation;

typedef struct {
    uint32_t function; /* the symbol that its address counts from */
    uint64_t address;
    PtxLocation location;
} LineRow;

typedef struct {
    Vec(LineRow) rows;  /* in the table's order */
    Vec(PtxFile) files; /* numbered from 1 */
} LineTable;

/* `relocations` ascend. */
LineTable line_table_read(Arena *arena, Bytes section, const LineRelocation *relocations, size_t relocation_count);
