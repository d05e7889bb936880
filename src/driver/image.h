/* From what a program hands us to load, to parsed PTX. */
#pragma once

#include "driver/driver.h"
#include "engine/module.h"

/* Of the compiler's options only the logs matter to us. */
typedef struct {
    unsigned count;
    const CUjit_option *names;
    void **values;
} JitOptions;

CUresult jit_options_check(JitOptions options);

/* These need no lock. They tell the user what went wrong, and put it in the error log too. */
CUresult image_parse(PtxImage image, JitOptions options, ModuleSource **source);
CUresult image_parse_file(const char *path, JitOptions options, ModuleSource **source);
CUresult image_report(const Error *error, JitOptions options);

/* A bundle is what linking makes: this header, then each image as its size and its bytes, with at least one NUL after
 * them, up to a multiple of 8. It can be saved and loaded like any image. */
#define BUNDLE_MAGIC "\177lockstep-link1"

typedef struct {
    char magic[sizeof BUNDLE_MAGIC];
    uint64_t bytes, image_count;
} BundleHeader;

static inline uint64_t bundle_padded(uint64_t bytes) { return round_up(bytes + 1, sizeof(uint64_t)); }

enum { MOST_IMAGE_FILE_BYTES = 1 << 30 };
