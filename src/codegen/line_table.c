/* Reads the DWARF 4 line program that LLVM wrote, so that a fault's address gives its site at no cost to the code. */
#include "codegen/emitter.h"

#include <string.h>

enum { EXTENDED, COPY, ADVANCE_PC, ADVANCE_LINE, CONST_ADD_PC = 8, FIXED_ADVANCE_PC };
enum { END_SEQUENCE = 1, SET_ADDRESS };

typedef struct __attribute__((packed)) {
    uint32_t unit_length;
    uint16_t version;
    uint32_t header_length;
    uint8_t instruction_length, operations, default_is_statement;
    int8_t line_base;
    uint8_t line_range, opcode_base, operand_counts[];
} Header;

static int64_t read_leb128(const uint8_t **at, bool is_signed) {
    uint64_t value = 0;
    unsigned bits = 0;
    do {
        value |= (uint64_t)(**at & 0x7f) << bits;
        bits += 7;
    } while (*(*at)++ & 0x80);
    return is_signed && bits < 64 ? sign_extend(value, bits) : (int64_t)value;
}

CodeLineList read_line_table(Arena *arena, const uint8_t *bytes, size_t size) {
    const Header *header = (const Header *)bytes;
    CodeLineList lines = {0};
    CodeLine row = {0, 1};
    for (const uint8_t *at = &header->instruction_length + header->header_length; at < bytes + size;) {
        unsigned opcode = *at++, special = (opcode == CONST_ADD_PC ? UINT8_MAX : opcode) - header->opcode_base;
        if (opcode >= header->opcode_base || opcode == CONST_ADD_PC)
            row.start += special / header->line_range * header->instruction_length;
        if (opcode >= header->opcode_base) {
            row.site += (uint32_t)(header->line_base + (int)(special % header->line_range));
        } else if (opcode == EXTENDED) {
            int64_t length = read_leb128(&at, false);
            if (*at == SET_ADDRESS) memcpy(&row.start, at + 1, sizeof row.start);
            if (*at == END_SEQUENCE) row = (CodeLine){0, 1};
            at += length;
        } else if (opcode == ADVANCE_PC) {
            row.start += (uint32_t)read_leb128(&at, false) * header->instruction_length;
        } else if (opcode == ADVANCE_LINE) {
            row.site += (uint32_t)read_leb128(&at, true);
        } else if (opcode == FIXED_ADVANCE_PC) {
            row.start += at[0] | at[1] << 8;
            at += 2;
        } else {
            for (unsigned i = 0; i < header->operand_counts[opcode - 1]; i++) read_leb128(&at, false);
        }
        bool is_row = opcode >= header->opcode_base || opcode == COPY;
        if (is_row && row.site && (!lines.count || lines.items[lines.count - 1].site != row.site))
            vec_push(arena, &lines, row);
    }
    return lines;
}
