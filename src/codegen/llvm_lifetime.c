/* Keeps LLVM whole until the process ends.
 *
 * LLVM's globals register destructors as it loads and runs. exit() would call those before any handler of ours, under a
 * compile on another thread, which then crashes. They only free memory, and LLVM has no switch to leave them out, so
 * its import of __cxa_atexit is bound to a function that does nothing. This library is linked with -z initfirst, which
 * makes that happen before LLVM's constructors run. An LLVM that the program loaded itself is left alone. */
#include <dlfcn.h>
#include <link.h>
#include <llvm-c/Core.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static int forget_destructor(void) { return 0; }

static const struct link_map *library_of(const void *address) {
    Dl_info info;
    struct link_map *map = NULL;
    return dladdr1(address, &info, (void **)&map, RTLD_DL_LINKMAP) ? map : NULL;
}

/* The loader has made the addresses among these absolute. */
static uintptr_t dynamic_value(const struct link_map *library, ElfW(Sxword) tag) {
    for (const ElfW(Dyn) *entry = library->l_ld; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag) return entry->d_un.d_val;
    return 0;
}

static void rebind(const struct link_map *library, ElfW(Sxword) table_tag, ElfW(Sxword) size_tag, size_t first) {
    const ElfW(Rela) *table = (void *)dynamic_value(library, table_tag);
    const ElfW(Sym) *symbols = (void *)dynamic_value(library, DT_SYMTAB);
    const char *names = (void *)dynamic_value(library, DT_STRTAB);
    if (!table || !symbols || !names) return;
    for (size_t i = first; i < dynamic_value(library, size_tag) / sizeof *table; i++) {
        const ElfW(Sym) *symbol = &symbols[ELF64_R_SYM(table[i].r_info)];
        if (symbol->st_shndx != SHN_UNDEF || strcmp(names + symbol->st_name, "__cxa_atexit")) continue;
        uintptr_t slot = library->l_addr + table[i].r_offset, page = (uintptr_t)getpagesize();
        if (!mprotect((void *)(slot - slot % page), page, PROT_READ | PROT_WRITE))
            *(int (**)(void))slot = forget_destructor;
    }
}

__attribute__((constructor)) static void disarm_destructors(void) {
    const struct link_map *llvm = library_of(LLVMContextCreate), *later = library_of(forget_destructor);
    while (later && later != llvm) later = later->l_next;
    if (!later) return;
    rebind(llvm, DT_JMPREL, DT_PLTRELSZ, 0);
    rebind(llvm, DT_RELA, DT_RELASZ, dynamic_value(llvm, DT_RELACOUNT)); /* where -fno-plt puts it */
}
