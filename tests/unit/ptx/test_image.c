/* Fatbins and cubins, put together here field by field. */
#include "ptx/support.h"

#include <elf.h>
#include <lz4.h>
#include <zstd.h>

enum { PTX = 1, CUBIN = 2, LTO = 8, PLAIN = 0x11, LZ4 = 0x2011, ZSTD = 0x8011, SPECIFIC = 0x100011 };

#define NAMED(name) HEADER ".visible .entry " name "() { ret; }\n"

typedef struct {
    _Alignas(8) uint8_t bytes[4096];
    size_t size;
} Blob;

typedef struct {
    uint32_t magic, version;
    const void *fatbin, *objects;
} Wrapper;

static void put(Blob *blob, size_t offset, uint64_t value, size_t bytes) {
    memcpy(blob->bytes + offset, &value, bytes);
}

static size_t append(Blob *blob, const void *bytes, size_t size) {
    size_t start = blob->size;
    memcpy(blob->bytes + start, bytes, size);
    blob->size = round_up(start + size, 8);
    return start;
}

static Blob empty_fatbin(void) {
    Blob fatbin = {.size = 16};
    put(&fatbin, 0, 0x00100001BA55ED50, 8);
    return fatbin;
}

static void add_entry(Blob *fatbin, int kind, int architecture, uint64_t flags, const void *payload, size_t size) {
    enum { HEADER_BYTES = 80 };
    char packed[2048];
    size_t packed_size = flags == ZSTD  ? ZSTD_compress(packed, sizeof packed, payload, size, 1)
                         : flags == LZ4 ? (size_t)LZ4_compress_default(payload, packed, (int)size, sizeof packed)
                                        : 0;
    size_t header = fatbin->size;
    fatbin->size += HEADER_BYTES;
    append(fatbin, packed_size ? packed : payload, packed_size ? packed_size : size);
    put(fatbin, header, kind, 2);
    put(fatbin, header + 4, HEADER_BYTES, 4);
    put(fatbin, header + 8, fatbin->size - header - HEADER_BYTES, 8);
    put(fatbin, header + 16, packed_size, 4);
    put(fatbin, header + 28, architecture, 4);
    put(fatbin, header + 40, flags, 8);
    put(fatbin, header + 56, packed_size ? size : 0, 8);
    put(fatbin, 8, fatbin->size - 16, 8);
}

static void add_ptx(Blob *fatbin, int architecture, uint64_t flags, const char *text) {
    add_entry(fatbin, PTX, architecture, flags, text, strlen(text) + 1);
}

/* Says that kernel k uses 37 registers. */
static Blob make_cubin(const char *ptx) {
    static const char names[] = "\0k\0.nv.info\0.nv_debug_ptx_txt";
    static const uint8_t info[] = {3, 0x1b, 0xff, 0,    4, 0x11, 8, 0, 1, 0, 0,  0, 9, 0,
                                   0, 0,    4,    0x2f, 8, 0,    1, 0, 0, 0, 37, 0, 0, 0};
    const Elf64_Sym symbols[2] = {[1].st_name = 1};
    Blob cubin = {.size = sizeof(Elf64_Ehdr)};
    Elf64_Shdr sections[5] = {0};
    sections[1] = (Elf64_Shdr){.sh_offset = append(&cubin, names, sizeof names), .sh_size = sizeof names};
    sections[2] =
        (Elf64_Shdr){.sh_offset = append(&cubin, symbols, sizeof symbols), .sh_size = sizeof symbols, .sh_link = 1};
    sections[3] = (Elf64_Shdr){3, .sh_offset = append(&cubin, info, sizeof info), .sh_size = sizeof info, .sh_link = 2};
    if (ptx) sections[4] = (Elf64_Shdr){12, .sh_offset = append(&cubin, ptx, strlen(ptx)), .sh_size = strlen(ptx)};
    for (size_t i = sections[4].sh_offset; ptx && i < cubin.size; i++)
        if (cubin.bytes[i] == '\n') cubin.bytes[i] = 0;
    Elf64_Ehdr header = {ELFMAG "\2", .e_machine = EM_CUDA, .e_shnum = COUNT_OF(sections), .e_shstrndx = 1};
    header.e_shoff = append(&cubin, sections, sizeof sections);
    memcpy(cubin.bytes, &header, sizeof header);
    return cubin;
}

static void assert_only_kernel(const void *image, size_t size, const char *name, uint32_t registers) {
    PtxModule *module = load_image(image, size);
    uint32_t count;
    const PtxKernel *kernels = ptx_kernels(module, &count);
    assert_int_equal(count, 1);
    assert_string_equal(kernels[0].name, name);
    assert_int_equal(kernels[0].registers, registers);
    ptx_unload(module);
}

static void reads_each_compression(void **state) {
    (void)state;
    const uint64_t flags[] = {PLAIN, LZ4, ZSTD};
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        Blob fatbin = empty_fatbin(), cubin = make_cubin(NULL);
        add_entry(&fatbin, LTO, 90, PLAIN | 0x18000, "not zstd", 8);
        add_ptx(&fatbin, 90, flags[i], NAMED("k"));
        add_entry(&fatbin, CUBIN, 90, flags[i], cubin.bytes, cubin.size);
        assert_only_kernel(fatbin.bytes, fatbin.size, "k", 37);
        assert_only_kernel(&(Wrapper){0x466243B1, 1, fatbin.bytes, NULL}, 0, "k", 37);
    }
}

static void chooses_the_newest_ptx_that_the_device_runs(void **state) {
    (void)state;
    Blob fatbin = empty_fatbin();
    add_ptx(&fatbin, 120, PLAIN, NAMED("for_120"));
    add_ptx(&fatbin, 100, PLAIN, NAMED("for_100"));
    assert_only_kernel(fatbin.bytes, 0, "for_100", 0);
    add_ptx(&fatbin, 75, PLAIN, NAMED("for_75"));
    assert_only_kernel(fatbin.bytes, 0, "for_75", 0);
    add_ptx(&fatbin, 90, SPECIFIC, NAMED("for_90a"));
    assert_only_kernel(fatbin.bytes, 0, "for_90a", 0);
    add_ptx(&fatbin, 90, PLAIN, NAMED("for_90"));
    add_ptx(&fatbin, 80, PLAIN, NAMED("for_80"));
    assert_only_kernel(fatbin.bytes, 0, "for_90", 0);
}

static void links_the_objects_of_a_wrapper(void **state) {
    (void)state;
    Blob linked = empty_fatbin(), caller = linked, callee = linked, runtime = linked, library = linked,
         cubin = make_cubin(NULL);
    add_entry(&linked, CUBIN, 90, ZSTD, cubin.bytes, cubin.size);
    add_entry(&library, CUBIN, 90, ZSTD, cubin.bytes, cubin.size);
    add_ptx(&caller, 90, ZSTD, HEADER ".extern .func f();\n.visible .entry k() { call f; }");
    add_ptx(&callee, 90, LZ4, HEADER ".visible .func f() { ret; }");
    add_ptx(&runtime, 121, ZSTD, NAMED("__nv_static_52__0_22_cuda_device_runtime_cu_0_memset"));
    const void *objects[] = {caller.bytes, runtime.bytes, library.bytes, callee.bytes, NULL};
    assert_only_kernel(&(Wrapper){0x466243B1, 2, linked.bytes, objects}, 0, "k", 37);

    const void *without_ptx[] = {runtime.bytes, library.bytes, NULL};
    assert_image_refused(&(Wrapper){0x466243B1, 2, linked.bytes, without_ptx}, 0, STATUS_NO_PTX, "lockstep cc");
}

static void recovers_ptx_from_a_cubin(void **state) {
    (void)state;
    Blob cubin = make_cubin(NAMED("k") ".section .debug_str\n{\n}\n.section .debug_loc\n"), fatbin = empty_fatbin();
    assert_only_kernel(cubin.bytes, 0, "k", 37);
    add_entry(&fatbin, CUBIN, 90, ZSTD, cubin.bytes, cubin.size);
    assert_only_kernel(fatbin.bytes, fatbin.size, "k", 37);
}

static void separates_objects_that_share_a_section(void **state) {
    (void)state;
    Blob cubin = make_cubin("\n" HEADER ".common .global .u32 x;\n\n" NAMED("k") ".common .global .u32 x;\n");
    assert_only_kernel(cubin.bytes, cubin.size, "k", 37);
}

static void names_the_fix_when_there_is_no_ptx(void **state) {
    (void)state;
    Blob cubin = make_cubin(NULL), fatbin = empty_fatbin();
    assert_image_refused(cubin.bytes, cubin.size, STATUS_NO_PTX, "-lineinfo");
    add_entry(&fatbin, CUBIN, 90, PLAIN, cubin.bytes, cubin.size);
    assert_image_refused(fatbin.bytes, 0, STATUS_NO_PTX, "-gencode arch=compute_90,code=compute_90");
    put(&cubin, offsetof(Elf64_Ehdr, e_machine), EM_X86_64, 2);
    assert_image_refused(cubin.bytes, cubin.size, STATUS_INVALID_IMAGE, "not a cubin");
    assert_image_refused(&(Wrapper){0x466243B1, 1, "", NULL}, sizeof(Wrapper), STATUS_INVALID_IMAGE, "a wrapper");
    assert_image_refused(NULL, 0, STATUS_INVALID_IMAGE, "null");
}

static void reads_text_that_does_not_end_in_nul(void **state) {
    (void)state;
    static const char text[sizeof NAMED("k") - 1] __attribute__((nonstring)) = NAMED("k");
    assert_only_kernel(text, sizeof text, "k", 0);
}

/* The copies are exact, so that a sanitizer sees any read beyond them. */
static void refuses_or_loads_every_damaged_copy(void **state) {
    (void)state;
    Blob fatbin = empty_fatbin(), cubin = make_cubin(NULL);
    add_entry(&fatbin, CUBIN, 90, PLAIN, cubin.bytes, cubin.size);
    add_ptx(&fatbin, 90, LZ4, NAMED("k"));
    for (size_t at = 4; at < fatbin.size; at++) {
        uint8_t *copy = memcpy(malloc(at), fatbin.bytes, at);
        assert_image_refused(copy, at, STATUS_INVALID_IMAGE, "cut short");
        copy =
            memcpy(realloc(copy, fatbin.size), fatbin.bytes, fatbin.size); // NOLINT(bugprone-suspicious-realloc-usage)
        copy[at] ^= 0xa5;
        PtxModule *module;
        Error error;
        Status status = ptx_load(&(PtxImage){copy, fatbin.size}, 1, 90, &module, &error);
        assert_true(status == STATUS_OK || (status >= STATUS_INVALID_IMAGE && status <= STATUS_INVALID_PTX));
        ptx_unload(module);
        free(copy);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_each_compression),
        cmocka_unit_test(chooses_the_newest_ptx_that_the_device_runs),
        cmocka_unit_test(links_the_objects_of_a_wrapper),
        cmocka_unit_test(recovers_ptx_from_a_cubin),
        cmocka_unit_test(separates_objects_that_share_a_section),
        cmocka_unit_test(names_the_fix_when_there_is_no_ptx),
        cmocka_unit_test(reads_text_that_does_not_end_in_nul),
        cmocka_unit_test(refuses_or_loads_every_damaged_copy),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
