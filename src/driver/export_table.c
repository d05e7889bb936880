/* The export tables are private to NVIDIA's libraries, and we have none. NVRTC and nvJitLink ask, and carry on without.
 * NVIDIA's runtime cannot, so its request is where a binary that contains it is recognised. */
#include "api/api.h"
#include "base/journal.h"
#include "base/nvidia_runtime.h"
#include "base/python_package.h"
#include "base/text.h"

API_HEADERS_BEGIN
#include <cuda.h>
API_HEADERS_END

#include <errno.h>
#include <link.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>

#define CANNOT_RUN "contains NVIDIA's static CUDA runtime, which cannot run on the CPU"

static bool holds_address(const struct dl_phdr_info *object, uintptr_t address) {
    for (const ElfW(Phdr) *segment = object->dlpi_phdr; segment < object->dlpi_phdr + object->dlpi_phnum; segment++)
        if (segment->p_type == PT_LOAD && address - object->dlpi_addr - segment->p_vaddr < segment->p_memsz)
            return true;
    return false;
}

static bool is_library(const char *path, const char *prefix) { return starts_with(basename(path), prefix); }

static void explain(const char *path) {
    const char *extension = python_package_file(path);
    if (is_library(path, "libcu") || is_library(path, "libnpp") || is_library(path, "libnccl")) {
        journal_report(JOURNAL_UNSUPPORTED, "the library %s " CANNOT_RUN ", and lockstep has no replacement for it",
                       basename(path));
    } else if (extension) {
        journal_report(JOURNAL_UNSUPPORTED, "the Python extension %s " CANNOT_RUN "; " PYTHON_PACKAGE_ADVICE,
                       extension);
    } else {
        journal_report(
            JOURNAL_UNSUPPORTED,
            "%s " CANNOT_RUN "; relink it with `lockstep cc` in place of nvcc, or with `lockstep run make -B`", path);
    }
}

static int inspect_caller(struct dl_phdr_info *object, size_t size, void *caller) {
    (void)size;
    static _Atomic(const void *) last_inspected;
    if (!holds_address(object, (uintptr_t)caller)) return 0;
    const char *path = *object->dlpi_name ? object->dlpi_name : program_invocation_name;
    bool is_compiler = is_library(path, "libnvrtc") || is_library(path, "libnvJitLink"); /* too large to search idly */
    if (!is_compiler && atomic_exchange(&last_inspected, object->dlpi_phdr) != object->dlpi_phdr &&
        holds_nvidia_runtime(object->dlpi_addr, object->dlpi_phdr, object->dlpi_phnum))
        explain(path);
    return 1;
}

CUresult cuGetExportTable(const void **ppExportTable, const CUuuid *pExportTableId) {
    if (!ppExportTable || !pExportTableId) return CUDA_ERROR_INVALID_VALUE;
    *ppExportTable = NULL;
    dl_iterate_phdr(inspect_caller, __builtin_return_address(0));
    return CUDA_ERROR_NOT_SUPPORTED;
}
