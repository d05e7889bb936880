/* Links LLVM's ELF object into a CodeImage, so that a cached kernel loads with neither LLVM nor a linker. */
#include "codegen/emitter.h"

#include <elf.h>
#include <stdlib.h>
#include <string.h>

enum { CODE_ALIGNMENT = 64 };

typedef struct {
    Arena *arena;
    const char *object;
    const Elf64_Shdr *sections;
    unsigned section_count;
    const Elf64_Sym *symbols;
    const char *names;
    size_t symbol_count;
    uint32_t *section_starts, *symbol_values; /* in the code */
    uint8_t *code;
    uint32_t code_bytes;
    Vec(CodeImport) imports;
} Linker;

static void place_sections(Linker *linker) {
    for (unsigned i = 0; i < linker->section_count; i++) {
        const Elf64_Shdr *section = &linker->sections[i];
        if (section->sh_type == SHT_SYMTAB) {
            linker->symbols = (const Elf64_Sym *)(linker->object + section->sh_offset);
            linker->symbol_count = section->sh_size / sizeof(Elf64_Sym);
            linker->names = linker->object + linker->sections[section->sh_link].sh_offset;
        }
        if (!(section->sh_flags & SHF_ALLOC)) continue;
        linker->section_starts[i] = (uint32_t)round_up(linker->code_bytes, MAX(section->sh_addralign, 1));
        linker->code_bytes = linker->section_starts[i] + (uint32_t)section->sh_size;
    }
}

static void place_symbols(Linker *linker) {
    linker->symbol_values = arena_array(linker->arena, uint32_t, linker->symbol_count);
    for (size_t i = 1; i < linker->symbol_count; i++) {
        const Elf64_Sym *symbol = &linker->symbols[i];
        if (symbol->st_shndx != SHN_UNDEF) {
            if (symbol->st_shndx < linker->section_count)
                linker->symbol_values[i] = linker->section_starts[symbol->st_shndx] + (uint32_t)symbol->st_value;
            continue;
        }
        linker->symbol_values[i] = (uint32_t)round_up(linker->code_bytes, HOST_STUB_BYTES);
        linker->code_bytes = linker->symbol_values[i] + HOST_STUB_BYTES;
        CodeImport import = {.place = linker->symbol_values[i] + HOST_STUB_TARGET};
        snprintf(import.name, sizeof import.name, "%s", linker->names + symbol->st_name);
        vec_push(linker->arena, &linker->imports, import);
    }
}

static void relocate(const Linker *linker, unsigned target, uint8_t *bytes) {
    for (unsigned i = 0; i < linker->section_count; i++) {
        const Elf64_Shdr *section = &linker->sections[i];
        if (section->sh_type != SHT_RELA || section->sh_info != target) continue;
        const Elf64_Rela *entries = (const Elf64_Rela *)(linker->object + section->sh_offset);
        for (const Elf64_Rela *entry = entries; entry < entries + section->sh_size / sizeof *entry; entry++) {
            int64_t value = linker->symbol_values[ELF64_R_SYM(entry->r_info)] + entry->r_addend;
            if (!host_relocate(ELF64_R_TYPE(entry->r_info), bytes + entry->r_offset, value,
                               (int64_t)(linker->section_starts[target] + entry->r_offset)))
                fail(linker->arena->boundary, STATUS_INTERNAL, "relocation type %u in generated code",
                     (unsigned)ELF64_R_TYPE(entry->r_info));
        }
    }
}

static CodeLineList copy_sections(Linker *linker, const char *section_names) {
    CodeLineList lines = {0};
    linker->code = arena_alloc(linker->arena, 1, linker->code_bytes);
    for (unsigned i = 0; i < linker->section_count; i++) {
        const Elf64_Shdr *section = &linker->sections[i];
        bool is_lines = !strcmp(section_names + section->sh_name, ".debug_line");
        if (!is_lines && (!(section->sh_flags & SHF_ALLOC) || section->sh_type == SHT_NOBITS)) continue;
        uint8_t *bytes =
            is_lines ? arena_alloc(linker->arena, 1, section->sh_size) : linker->code + linker->section_starts[i];
        relocate(linker, i, memcpy(bytes, linker->object + section->sh_offset, section->sh_size));
        if (is_lines) lines = read_line_table(linker->arena, bytes, section->sh_size);
    }
    vec_each(import, &linker->imports) host_write_stub(linker->code + import->place - HOST_STUB_TARGET);
    return lines;
}

static uint32_t reserve(CodeImage *header, size_t bytes) {
    uint32_t start = (uint32_t)round_up(header->size, CODE_ALIGNMENT);
    header->size = start + (uint32_t)bytes;
    return start;
}

CodeImage *make_image(Arena *arena, const IrKernel *kernel, CodeImage header, const char *object) {
    const Elf64_Ehdr *elf = (const Elf64_Ehdr *)object;
    Linker linker = {.arena = arena,
                     .object = object,
                     .sections = (const Elf64_Shdr *)(object + elf->e_shoff),
                     .section_count = elf->e_shnum};
    linker.section_starts = arena_array(arena, uint32_t, elf->e_shnum);
    place_sections(&linker);
    place_symbols(&linker);
    CodeLineList lines = copy_sections(&linker, object + linker.sections[elf->e_shstrndx].sh_offset);

    header.size = sizeof header;
    header.regions = reserve(&header, (header.region_count = kernel->regions.count) * sizeof(CodeRegion));
    header.lines = reserve(&header, (header.line_count = lines.count) * sizeof(CodeLine));
    header.imports = reserve(&header, (header.import_count = linker.imports.count) * sizeof(CodeImport));
    header.code = reserve(&header, linker.code_bytes);
    CodeImage *image = arena_alloc(arena, 1, header.size);
    *image = header;
    for (uint32_t i = 0; i < lines.count; i++) CODE_TABLE(image, CodeLine, lines)[i] = lines.items[i];
    for (uint32_t i = 0; i < linker.imports.count; i++)
        CODE_TABLE(image, CodeImport, imports)[i] = linker.imports.items[i];
    memcpy(CODE_TABLE(image, char, code), linker.code, linker.code_bytes);
    for (size_t i = 1; i < linker.symbol_count; i++) {
        const char *name = linker.names + linker.symbols[i].st_name;
        if (strncmp(name, REGION_PREFIX, strlen(REGION_PREFIX)) != 0) continue;
        unsigned long number = strtoul(name + strlen(REGION_PREFIX), NULL, 10);
        const IrRegion *region = &kernel->regions.items[number];
        CODE_TABLE(image, CodeRegion, regions)
        [number] = (CodeRegion){linker.symbol_values[i], region->gate, region->site};
    }
    return image;
}
