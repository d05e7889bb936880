/* A cubin is an ELF file. We never run its code, but it knows register counts and may hold the PTX it came from. */
#include "ptx/image.h"

#include <elf.h>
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
    bool found = false;
    for (uint64_t i = 0, total = 0; i < cubin.section_count; i++) {
        if (strncmp(section_name(&cubin, i), prefix, sizeof prefix - 1)) continue;
        Bytes lines = section_bytes(&cubin, i);
        image_slice(reader, file, 0, total += lines.size); /* sections that overlap could multiply a small file */
        char *text = image_new_text(reader, lines.size);
        for (size_t k = 0; k < lines.size; k++) text[k] = lines.start[k] ? (char)lines.start[k] : '\n';
        add_each_object(reader, text);
        found = true;
    }
    return found;
}
