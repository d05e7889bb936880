/* A cubin is an ELF file. We never run its code, but it knows register counts and may hold the PTX it came from. */
#include "ptx/line_table.h"

#include <elf.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    ImageReader *reader;
    Bytes file, sections, names;
    uint32_t section_count;
} Cubin;

static Elf64_Shdr section_header(const Cubin *cubin, uint64_t index) {
    Elf64_Shdr header;
    memcpy(&header, image_slice(cubin->reader, cubin->sections, index * sizeof header, sizeof header).start,
           sizeof header);
    return header;
}

static Bytes section_bytes(const Cubin *cubin, uint64_t index) {
    Elf64_Shdr header = section_header(cubin, index);
    return image_slice(cubin->reader, cubin->file, header.sh_offset, header.sh_size);
}

static const char *string_at(const Cubin *cubin, Bytes strings, uint32_t offset) {
    const char *string = (const char *)image_slice(cubin->reader, strings, offset, 1).start;
    return strings.start[strings.size - 1] ? "" : string;
}

static const char *section_name(const Cubin *cubin, uint32_t index) {
    return string_at(cubin, cubin->names, section_header(cubin, index).sh_name);
}

static Cubin open_cubin(ImageReader *reader, Bytes file) {
    Elf64_Ehdr header;
    memcpy(&header, image_slice(reader, file, 0, sizeof header).start, sizeof header);
    if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != EM_CUDA)
        fail(reader->arena->boundary, STATUS_INVALID_IMAGE,
             "the image is an ELF file but not a cubin; pass PTX, a fatbin or a cubin");
    Cubin cubin = {.reader = reader, .file = file, .section_count = header.e_shnum};
    cubin.sections = image_slice(reader, file, header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr));
    if (cubin.section_count) cubin.names = section_bytes(&cubin, header.e_shstrndx);
    return cubin;
}

/* .nv.info is a list of records: a format, an attribute, and a value or (in one format) the size of what follows. */
static void read_info(const Cubin *cubin, uint32_t section) {
    enum { FORMAT_SIZED = 4, ATTRIBUTE_REGISTERS = 0x2f };
    ImageReader *reader = cubin->reader;
    Bytes info = section_bytes(cubin, section);
    uint32_t symbol_section = section_header(cubin, section).sh_link;
    Bytes symbols = section_bytes(cubin, symbol_section);
    Bytes names = section_bytes(cubin, section_header(cubin, symbol_section).sh_link);
    struct {
        uint8_t format, attribute;
        uint16_t size;
        uint32_t symbol, count;
    } record;
    for (size_t offset = 0; offset + sizeof record <= info.size;) {
        memcpy(&record, info.start + offset, sizeof record);
        offset += 4 + (record.format == FORMAT_SIZED ? record.size : 0);
        if (record.format != FORMAT_SIZED || record.attribute != ATTRIBUTE_REGISTERS) continue;
        Elf64_Sym symbol;
        memcpy(&symbol, image_slice(reader, symbols, record.symbol * sizeof symbol, sizeof symbol).start,
               sizeof symbol);
        vec_push(reader->scratch, &reader->registers,
                 (RegisterCount){string_at(cubin, names, symbol.st_name), record.count});
    }
}

void cubin_read_registers(ImageReader *reader, Bytes file) {
    Cubin cubin = open_cubin(reader, file);
    uint32_t i = 0;
    while (i < cubin.section_count && strcmp(section_name(&cubin, i), ".nv.info")) i++;
    if (i < cubin.section_count) read_info(&cubin, i);
}

/* Source lines. The PTX in a cubin has blank lines where its .loc were. One table gives the source line of each
 * address, and another its PTX line. */

static int compare_relocations(const void *first, const void *second) {
    uint64_t x = ((const LineRelocation *)first)->offset, y = ((const LineRelocation *)second)->offset;
    return (x > y) - (x < y);
}

static LineTable read_line_table(const Cubin *cubin, const char *name, Arena *arena) {
    uint32_t section = 0;
    while (section < cubin->section_count && strcmp(section_name(cubin, section), name)) section++;
    if (section == cubin->section_count) return (LineTable){0};
    Vec(LineRelocation) relocations = {0};
    for (uint32_t i = 0; i < cubin->section_count; i++) {
        Elf64_Shdr header = section_header(cubin, i);
        if (header.sh_info != section || (header.sh_type != SHT_REL && header.sh_type != SHT_RELA)) continue;
        size_t size = header.sh_type == SHT_REL ? sizeof(Elf64_Rel) : sizeof(Elf64_Rela);
        Bytes entries = section_bytes(cubin, i);
        for (size_t at = 0; at + size <= entries.size; at += size) {
            Elf64_Rela entry = {0};
            memcpy(&entry, entries.start + at, size);
            vec_push(cubin->reader->scratch, &relocations,
                     (LineRelocation){entry.r_offset, ELF64_R_SYM(entry.r_info), (uint64_t)entry.r_addend});
        }
    }
    if (relocations.count) qsort(relocations.items, relocations.count, sizeof(LineRelocation), compare_relocations);
    return line_table_read(arena, section_bytes(cubin, section), relocations.items, relocations.count);
}

typedef struct {
    LineTable source, ptx;
    const LineRow **by_address; /* of `source` */
    Vec(PtxLocation) locations; /* one for each of its rows */
} Lines;

static int compare_addresses(const LineRow *x, const LineRow *y) {
    if (x->function != y->function) return x->function < y->function ? -1 : 1;
    return (x->address > y->address) - (x->address < y->address);
}

static int compare_rows(const void *first, const void *second) {
    const LineRow *x = *(const LineRow *const *)first, *y = *(const LineRow *const *)second;
    return compare_addresses(x, y) ? compare_addresses(x, y) : (x > y) - (x < y);
}

static Lines read_lines(const Cubin *cubin) {
    ImageReader *reader = cubin->reader;
    Lines lines = {.source = read_line_table(cubin, ".debug_line", reader->scratch),
                   .ptx = read_line_table(cubin, ".nv_debug_line_sass", reader->scratch)};
    lines.by_address = arena_array(reader->scratch, const LineRow *, lines.source.rows.count + 1);
    vec_each(row, &lines.source.rows) {
        lines.by_address[lines.locations.count] = row;
        vec_push(reader->arena, &lines.locations, row->location);
    }
    qsort(lines.by_address, lines.locations.count, sizeof(LineRow *), compare_rows);
    return lines;
}

/* As PtxInstruction.location. */
static uint32_t location_at(const Lines *lines, const LineRow *place) {
    size_t low = COUNT_WHILE(i, lines->locations.count, compare_addresses(lines->by_address[i], place) <= 0);
    const LineRow *row = low ? lines->by_address[low - 1] : NULL;
    return row && row->function == place->function ? (uint32_t)(row - lines->source.rows.items) + 1 : 0;
}

/* Lines with no blank between them had one .loc, so those that ptxas folded away take their neighbours'. */
static void fill_gaps(PtxObject *object) {
    uint32_t *locations = object->line_locations.items, start = 0, latest = 0;
    const char *text = object->text;
    for (uint32_t line = 0; line < object->line_locations.count; line++, text = strchr(text, '\n') + 1) {
        if (*text == '\n') {
            start = line + 1;
            latest = 0;
        } else if (locations[line]) {
            for (latest = locations[line]; start < line; start++) locations[start] = latest;
            start = line + 1;
        } else if (latest) {
            locations[start++] = latest;
        }
    }
}

/* In a linked cubin, the second table's files are the sections that hold the texts. */
static void add_lines(const Cubin *cubin, const Lines *lines, const char *section, PtxObject *object) {
    Arena *arena = cubin->reader->arena;
    for (const char *end = object->text; (end = strchr(end, '\n')); end++) vec_push(arena, &object->line_locations, 0);
    vec_each(row, &lines->ptx.rows) {
        PtxPosition at = row->location.at;
        if (at.file - 1 < lines->ptx.files.count && strcmp(lines->ptx.files.items[at.file - 1].path, section)) continue;
        if (at.line - 1 < object->line_locations.count && !object->line_locations.items[at.line - 1])
            object->line_locations.items[at.line - 1] = location_at(lines, row);
    }
    fill_gaps(object);
    object->locations.items = lines->locations.items;
    object->locations.count = object->locations.capacity = lines->locations.count;
    vec_each(file, &lines->source.files)
        vec_push(arena, &object->files, (PtxFile){file->number, arena_string(arena, file->path, strlen(file->path))});
}

/* A linker joins sections that have the same name, as those of identical objects do. */
static void add_each_object(ImageReader *reader, char *text) {
    for (char *version = strstr(text, ".version"); version && (version = strstr(version, "\n.version"));
         text = ++version) {
        *version = 0;
        image_add_text(reader, text);
    }
    image_add_text(reader, text);
}

bool cubin_read_ptx(ImageReader *reader, Bytes file) {
    static const char prefix[] = ".nv_debug_ptx_txt"; /* a linked cubin has one for each object, with a suffix */
    Cubin cubin = open_cubin(reader, file);
    Lines lines = read_lines(&cubin);
    bool found = false;
    for (uint64_t i = 0, total = 0; i < cubin.section_count; i++) {
        if (strncmp(section_name(&cubin, i), prefix, sizeof prefix - 1)) continue;
        Bytes bytes = section_bytes(&cubin, i);
        image_slice(reader, file, 0, total += bytes.size); /* sections that overlap could multiply a small file */
        char *text = image_new_text(reader, bytes.size);
        for (size_t k = 0; k < bytes.size; k++) text[k] = bytes.start[k] ? (char)bytes.start[k] : '\n';
        uint32_t first = reader->objects.count;
        add_each_object(reader, text);
        if (reader->objects.count > first)
            add_lines(&cubin, &lines, section_name(&cubin, i), reader->objects.items[first]);
        found = true;
    }
    return found;
}
