#include "driver/image.h"

#include "base/file.h"
#include "base/journal.h"
#include "base/machine.h"
#include "base/python_package.h"

#include <dlfcn.h>
#include <errno.h>

CUresult jit_options_check(JitOptions options) {
    REQUIRE(!options.count || (options.names && options.values));
    return CUDA_SUCCESS;
}

static void **find_option(JitOptions options, CUjit_option name) {
    for (unsigned i = 0; i < options.count; i++)
        if (options.names[i] == name) return &options.values[i];
    return NULL;
}

/* The size option is the buffer's on the way in, and the text's on the way out. */
static void write_log(JitOptions options, CUjit_option buffer_option, CUjit_option size_option, const char *text) {
    void **buffer = find_option(options, buffer_option), **size = find_option(options, size_option);
    if (!buffer || !*buffer || !size || !(unsigned)(uintptr_t)*size) return;
    snprintf(*buffer, (unsigned)(uintptr_t)*size, "%s", text);
    *size = (void *)strlen(*buffer);
}

CUresult image_report(const Error *error, JitOptions options) {
    write_log(options, CU_JIT_INFO_LOG_BUFFER, CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES, "");
    write_log(options, CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES,
              error->status ? error->message : "");
    if (error->status == STATUS_NO_PTX || error->status == STATUS_UNSUPPORTED)
        journal_report(JOURNAL_UNSUPPORTED, "%s", error->message);
    else if (error->status)
        say("%s", error->message);
    return driver_result(error->status);
}

static Status parse_bundle(PtxImage bundle, ModuleSource **source, Error *error) {
    BundleHeader header;
    memcpy(&header, bundle.bytes, sizeof header);
    bool sound = (!bundle.size || header.bytes <= bundle.size) && header.image_count &&
                 header.image_count < header.bytes / sizeof(uint64_t);
    PtxImage *images = sound ? calloc(header.image_count, sizeof *images) : NULL;
    uint64_t at = sizeof header, count = 0;
    for (uint64_t size; images && count < header.image_count && at + sizeof size < header.bytes;
         at += bundle_padded(size)) {
        memcpy(&size, (const char *)bundle.bytes + at, sizeof size);
        at += sizeof size;
        if (size >= header.bytes - at) break;
        images[count++] = (PtxImage){(const char *)bundle.bytes + at, size};
    }
    Status status = images && count == header.image_count
                        ? module_parse(images, count, gpu_architecture(), source, error)
                        : error_set(error, STATUS_INVALID_IMAGE, "the linked image is damaged; link it again");
    free(images);
    return status;
}

/* The user of a published package cannot change how it is compiled. */
static void blame_package(const void *image, Error *error) {
    Dl_info owner;
    const char *extension = dladdr(image, &owner) ? python_package_file(owner.dli_fname) : NULL;
    if (extension)
        error_set(error, STATUS_NO_PTX,
                  "the Python extension %s holds no PTX, only code for particular GPUs; " PYTHON_PACKAGE_ADVICE,
                  extension);
}

CUresult image_parse(PtxImage image, JitOptions options, ModuleSource **source) {
    REQUIRE(image.bytes);
    TRY(jit_options_check(options));
    uint64_t start = machine_nanoseconds();
    Error error;
    bool is_bundle =
        (!image.size || image.size >= sizeof(BundleHeader)) && !strncmp(image.bytes, BUNDLE_MAGIC, sizeof BUNDLE_MAGIC);
    error.status =
        is_bundle ? parse_bundle(image, source, &error) : module_parse(&image, 1, gpu_architecture(), source, &error);
    if (error.status == STATUS_NO_PTX) blame_package(image.bytes, &error);
    float milliseconds = (float)(machine_nanoseconds() - start) / MILLISECOND;
    void **wall_time = find_option(options, CU_JIT_WALL_TIME);
    if (wall_time) memcpy(wall_time, &milliseconds, sizeof milliseconds);
    return image_report(&error, options);
}

CUresult image_parse_file(const char *path, JitOptions options, ModuleSource **source) {
    REQUIRE(path);
    size_t size;
    char *bytes = file_read(path, MOST_IMAGE_FILE_BYTES, &size);
    REQUIRE_OR(bytes || errno == ENOENT || errno == EACCES || errno == ENOTDIR, INVALID_IMAGE);
    REQUIRE_OR(bytes, FILE_NOT_FOUND);
    CUresult result = image_parse((PtxImage){bytes, size}, options, source);
    free(bytes);
    return result;
}
