/* "Line Number Information" in DWARF 2 to 4, and NVIDIA's opcode for inlined calls. */
#include "ptx/line_table.h"

#include <limits.h>
#include <string.h>

enum { EXTENDED, COPY, ADVANCE_PC, ADVANCE_LINE, SET_FILE, SET_COLUMN, CONST_ADD_PC = 8, FIXED_ADVANCE_PC };
enum { END_SEQUENCE = 1, SET_ADDRESS, INLINED_CALL = 0x90 };

/* Past their end, bytes read as zero. */

static Bytes take(Bytes *bytes, uint64_t size) {
    Bytes taken = {bytes->start, MIN(size, bytes->size)};
    *bytes = (Bytes){bytes->start + taken.size, bytes->size - taken.size};
    return taken;
}

static uint64_t take_fixed(Bytes *bytes, size_t size) {
    uint64_t value = 0;
    Bytes taken = take(bytes, size);
    return *(uint64_t *)memcpy(&value, taken.start, taken.size);
}

static uint64_t take_number(Bytes *bytes, bool is_signed) {
    uint64_t value = 0, byte = 0x80;
    unsigned shift = 0;
    for (; byte & 0x80 && shift < 63; shift += 7) value |= ((byte = take_fixed(bytes, 1)) & 0x7f) << shift;
    return is_signed ? (uint64_t)sign_extend(value, shift) : value;
}

static const char *take_string(Bytes *bytes) {
    size_t length = strnlen((const char *)bytes->start, bytes->size);
    Bytes taken = take(bytes, length + 1);
    return taken.size > length ? (const char *)taken.start : "";
}

typedef struct {
    Arena *arena;
    LineTable table;
    const uint8_t *section;
    const LineRelocation *relocations, *relocations_end;

    /* Of the current unit and sequence. */
    uint32_t step, first_file, first_row;
    int8_t line_base;
    uint8_t line_range, opcode_base;
    Bytes operand_counts;
    LineRow row;
} Reader;

static void read_files(Reader *r, Bytes header) {
    Vec(const char *) folders = {0};
    for (const char *folder; *(folder = take_string(&header));) vec_push(r->arena, &folders, folder);
    r->first_file = r->table.files.count;
    for (const char *name; *(name = take_string(&header));) {
        uint64_t index = take_number(&header, false) - 1;
        const char *folder = index < folders.count && *name != '/' ? folders.items[index] : NULL;
        size_t length = folder ? strnlen(folder, PATH_MAX) : 0;
        char *path = arena_alloc(r->arena, 1, length + strlen(name) + 2);
        stpcpy(folder ? stpcpy(mempcpy(path, folder, length), "/") : path, name);
        PtxFile file = {r->table.files.count + 1, path};
        vec_push(r->arena, &r->table.files, file);
        take_number(&header, false); /* its time and size */
        take_number(&header, false);
    }
}

static void start_sequence(Reader *r) {
    r->row = (LineRow){.location.at = {r->first_file + 1, 1, 0}};
    r->first_row = r->table.rows.count;
}

static void set_address(Reader *r, Bytes operand) {
    uint64_t offset = (uint64_t)(operand.start - r->section);
    r->row.address = take_fixed(&operand, sizeof(uint64_t));
    while (r->relocations < r->relocations_end && r->relocations->offset < offset) r->relocations++;
    if (r->relocations == r->relocations_end || r->relocations->offset != offset) return;
    r->row.function = r->relocations->symbol;
    r->row.address += r->relocations->addend;
}

static void run_extended(Reader *r, Bytes operands) {
    uint64_t opcode = take_fixed(&operands, 1);
    if (opcode == END_SEQUENCE) start_sequence(r);
    if (opcode == SET_ADDRESS) set_address(r, operands);
    if (opcode != INLINED_CALL) return;
    uint64_t caller = take_number(&operands, false) - 1; /* a row of this sequence */
    r->row.location.inlined_at = caller < r->table.rows.count - r->first_row
                                     ? r->table.rows.items[r->first_row + caller].location.at
                                     : (PtxPosition){0};
}

static void run_opcode(Reader *r, Bytes *program) {
    unsigned opcode = (unsigned)take_fixed(program, 1);
    PtxPosition *at = &r->row.location.at;
    if (opcode >= r->opcode_base) {
        r->row.address += (uint64_t)(opcode - r->opcode_base) / r->line_range * r->step;
        at->line += (uint32_t)r->line_base + (opcode - r->opcode_base) % r->line_range;
        opcode = COPY;
    }
    switch (opcode) {
    case EXTENDED: run_extended(r, take(program, take_number(program, false))); break;
    case COPY: vec_push(r->arena, &r->table.rows, r->row); break;
    case ADVANCE_PC: r->row.address += take_number(program, false) * r->step; break;
    case ADVANCE_LINE: at->line += (uint32_t)take_number(program, true); break;
    case SET_FILE: at->file = r->first_file + (uint32_t)take_number(program, false); break;
    case SET_COLUMN: at->column = (uint32_t)take_number(program, false); break;
    case CONST_ADD_PC: r->row.address += (uint64_t)(UINT8_MAX - r->opcode_base) / r->line_range * r->step; break;
    case FIXED_ADVANCE_PC: r->row.address += take_fixed(program, sizeof(uint16_t)); break;
    default:
        for (unsigned i = 0; opcode <= r->operand_counts.size && i < r->operand_counts.start[opcode - 1]; i++)
            take_number(program, false);
    }
}

static void read_unit(Reader *r, Bytes unit) {
    uint64_t version = take_fixed(&unit, sizeof(uint16_t));
    Bytes header = take(&unit, take_fixed(&unit, sizeof(uint32_t)));
    r->step = (uint32_t)take_fixed(&header, 1);
    take(&header, version == 4 ? 2 : 1);
    r->line_base = (int8_t)take_fixed(&header, 1);
    r->line_range = (uint8_t)take_fixed(&header, 1);
    r->opcode_base = (uint8_t)take_fixed(&header, 1);
    if (version < 2 || version > 4 || !r->line_range || !r->opcode_base) return;
    r->operand_counts = take(&header, r->opcode_base - 1U);
    read_files(r, header);
    for (start_sequence(r); unit.size;) run_opcode(r, &unit);
}

LineTable line_table_read(Arena *arena, Bytes section, const LineRelocation *relocations, size_t relocation_count) {
    Reader reader = {.arena = arena,
                     .section = section.start,
                     .relocations = relocations,
                     .relocations_end = relocation_count ? relocations + relocation_count : relocations};
    while (section.size) read_unit(&reader, take(&section, take_fixed(&section, sizeof(uint32_t))));
    return reader.table;
}
