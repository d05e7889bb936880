/* The operating system gets no signal from a guarded page: the call just fails with EFAULT. So the program's calls that
 * hand it a buffer are rebound to wrappers, which have the buffer judged, and its guards lowered meanwhile. */
#include "check/work.h"

#include <link.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

/* What _FORTIFY_SOURCE calls instead. */
ssize_t __read_chk(int fd, void *buffer, size_t bytes, size_t room);                  // NOLINT(*reserved-identifier)
size_t __fread_chk(void *buffer, size_t room, size_t size, size_t count, FILE *file); // NOLINT(*reserved-identifier)

/* CALL(name, parameters, arguments, the size of `buffer`, whether it is written) */
#define CALLS                                                                                                          \
    CALL(read, (int fd, void *buffer, size_t bytes), (fd, buffer, bytes), bytes, true)                                 \
    CALL(write, (int fd, void *buffer, size_t bytes), (fd, buffer, bytes), bytes, false)                               \
    CALL(pread, (int fd, void *buffer, size_t bytes, off_t at), (fd, buffer, bytes, at), bytes, true)                  \
    CALL(pwrite, (int fd, void *buffer, size_t bytes, off_t at), (fd, buffer, bytes, at), bytes, false)                \
    CALL(pread64, (int fd, void *buffer, size_t bytes, off_t at), (fd, buffer, bytes, at), bytes, true)                \
    CALL(pwrite64, (int fd, void *buffer, size_t bytes, off_t at), (fd, buffer, bytes, at), bytes, false)              \
    CALL(recv, (int fd, void *buffer, size_t bytes, int flags), (fd, buffer, bytes, flags), bytes, true)               \
    CALL(send, (int fd, void *buffer, size_t bytes, int flags), (fd, buffer, bytes, flags), bytes, false)              \
    CALL(fread, (void *buffer, size_t size, size_t n, FILE *file), (buffer, size, n, file), n *size, true)             \
    CALL(fwrite, (void *buffer, size_t size, size_t n, FILE *file), (buffer, size, n, file), n *size, false)           \
    CALL(__read_chk, (int fd, void *buffer, size_t bytes, size_t room), (fd, buffer, bytes, room), bytes, true)        \
    CALL(__fread_chk, (void *buffer, size_t room, size_t size, size_t n, FILE *file), (buffer, room, size, n, file),   \
         n *size, true)

#define CALL(name, parameters, arguments, bytes, writes)                                                               \
    static ssize_t watched_##name parameters {                                                                         \
        unsigned loans = guards_lend(buffer, bytes, writes);                                                           \
        ssize_t result = (ssize_t)name arguments;                                                                      \
        guards_take_back(loans);                                                                                       \
        return result;                                                                                                 \
    }
CALLS
#undef CALL

/* As std::ofstream writes. */
static ssize_t watched_writev(int fd, const struct iovec *parts, int count) {
    unsigned loans = 0;
    for (int i = 0; parts && i < count; i++) loans += guards_lend(parts[i].iov_base, parts[i].iov_len, false);
    ssize_t result = writev(fd, parts, count);
    guards_take_back(loans);
    return result;
}

static void *wrapper_of(const char *symbol) {
#define CALL(name, ...)                                                                                                \
    if (!strcmp(symbol, #name)) return (void *)watched_##name;
    CALLS
    CALL(writev)
#undef CALL
    return NULL;
}

static const ElfW(Phdr) * segment_at(const struct dl_phdr_info *object, uint32_t type, const void *address) {
    for (const ElfW(Phdr) *segment = object->dlpi_phdr; segment < object->dlpi_phdr + object->dlpi_phnum; segment++)
        if (segment->p_type == type &&
            (!address || (uintptr_t)address - object->dlpi_addr - segment->p_vaddr < segment->p_memsz))
            return segment;
    return NULL;
}

/* The loader has made the whole pages of the RELRO segment read-only. */
static void rebind(const struct dl_phdr_info *object, void **slot, void *wrapper) {
    uintptr_t size = (uintptr_t)getpagesize(), page = (uintptr_t)slot / size * size;
    bool is_sealed = segment_at(object, PT_GNU_RELRO, (void *)(page + size - 1));
    if (is_sealed && mprotect((void *)page, size, PROT_READ | PROT_WRITE)) return;
    *slot = wrapper;
    if (is_sealed) mprotect((void *)page, size, PROT_READ);
}

static int rebind_calls_of(struct dl_phdr_info *object, size_t size, void *unused) {
    (void)size, (void)unused;
    const ElfW(Phdr) *dynamic = segment_at(object, PT_DYNAMIC, NULL);
    if (!dynamic || !(dynamic->p_flags & PF_W) || segment_at(object, PT_LOAD, (void *)wrapper_of)) return 0;
    uintptr_t values[DT_NUM] = {0};
    for (const ElfW(Dyn) *entry = (void *)(object->dlpi_addr + dynamic->p_vaddr); entry->d_tag; entry++)
        if (entry->d_tag > 0 && entry->d_tag < DT_NUM) values[entry->d_tag] = entry->d_un.d_ptr;
    const ElfW(Rela) *calls = (void *)values[DT_JMPREL];
    const ElfW(Sym) *symbols = (void *)values[DT_SYMTAB];
    for (size_t i = 0; calls && symbols && i < values[DT_PLTRELSZ] / sizeof *calls; i++) {
        const ElfW(Sym) *symbol = &symbols[ELF64_R_SYM(calls[i].r_info)];
        void *wrapper = symbol->st_shndx == SHN_UNDEF ? wrapper_of((char *)values[DT_STRTAB] + symbol->st_name) : NULL;
        if (wrapper) rebind(object, (void **)(object->dlpi_addr + calls[i].r_offset), wrapper);
    }
    return 0;
}

void watch_system_calls(void) { dl_iterate_phdr(rebind_calls_of, NULL); }
