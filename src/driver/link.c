/* The linker's calls. PTX is linked when it is loaded, so these gather the inputs into a bundle and try it once. */
#include "base/file.h"
#include "driver/context.h"
#include "driver/image.h"

typedef struct {
    CUlinkState handle;
    JitOptions options; /* the values are the program's, and it keeps them until the link is destroyed */
    BundleHeader *bundle;
    CUjit_option names[];
} Link;

static void destroy_link(void *object) {
    free(((Link *)object)->bundle);
    handle_free_object(object);
}

static const HandleType link_type = {destroy_link};

CUresult cuLinkCreate_v2(unsigned numOptions, CUjit_option *options, void **optionValues, CUlinkState *stateOut) {
    ENTER_CONTEXT(context);
    REQUIRE(stateOut);
    TRY(jit_options_check((JitOptions){numOptions, options, optionValues}));
    Link *link = handle_new_object(&link_type, sizeof *link + numOptions * sizeof *options, context);
    REQUIRE_OR(link, OUT_OF_MEMORY);
    for (unsigned i = 0; i < numOptions; i++) link->names[i] = options[i];
    link->options = (JitOptions){numOptions, link->names, optionValues};
    link->bundle = malloc(sizeof *link->bundle);
    if (!link->bundle) {
        destroy_link(link);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    *link->bundle = (BundleHeader){BUNDLE_MAGIC, .bytes = sizeof(BundleHeader)};
    return ANSWER(stateOut, link->handle);
}

static CUresult add_image(Link *link, const void *bytes, uint64_t size) {
    uint64_t padded = bundle_padded(size);
    BundleHeader *bundle = size < INT64_MAX ? realloc(link->bundle, link->bundle->bytes + sizeof size + padded) : NULL;
    REQUIRE_OR(bundle, OUT_OF_MEMORY);
    char *end = mempcpy(mempcpy((char *)bundle + bundle->bytes, &size, sizeof size), bytes, size);
    memset(end, 0, padded - size);
    bundle->bytes += sizeof size + padded;
    bundle->image_count++;
    link->bundle = bundle;
    return CUDA_SUCCESS;
}

/* A host object or an archive holds its device code as fatbins, which are found by their headers. */
static CUresult add_embedded_images(Link *link, const char *bytes, size_t size) {
    static const char start[] = {'\x50', '\xed', '\x55', '\xba', 1, 0, 16, 0};
    enum { HEADER_BYTES = 16 };
    const char *end = bytes + size;
    for (const char *at = bytes;
         (at = memmem(at, (size_t)(end - at), start, sizeof start)) && end - at >= HEADER_BYTES;) {
        uint64_t entry_bytes;
        memcpy(&entry_bytes, at + sizeof start, sizeof entry_bytes);
        REQUIRE_OR(entry_bytes <= (uint64_t)(end - at - HEADER_BYTES), INVALID_IMAGE);
        TRY(add_image(link, at, HEADER_BYTES + entry_bytes));
        at += HEADER_BYTES + entry_bytes;
    }
    return CUDA_SUCCESS;
}

CUresult cuLinkAddData_v2(CUlinkState state, CUjitInputType type, void *data, size_t size, const char *name,
                          unsigned numOptions, CUjit_option *options, void **optionValues) {
    ENTER();
    FIND(Link, link, link_type, state);
    REQUIRE(data && size && (unsigned)type < CU_JIT_NUM_INPUT_TYPES);
    TRY(jit_options_check((JitOptions){numOptions, options, optionValues}));
    if (type == CU_JIT_INPUT_NVVM) return driver_lacks("linking NVVM IR");
    if (type != CU_JIT_INPUT_OBJECT && type != CU_JIT_INPUT_LIBRARY) return add_image(link, data, size);
    /* The engine is the device runtime. */
    return name && strstr(name, "libcudadevrt") ? CUDA_SUCCESS : add_embedded_images(link, data, size);
}

CUresult cuLinkAddFile_v2(CUlinkState state, CUjitInputType type, const char *path, unsigned numOptions,
                          CUjit_option *options, void **optionValues) {
    REQUIRE(path);
    size_t size;
    char *bytes = file_read(path, MOST_IMAGE_FILE_BYTES, &size);
    REQUIRE_OR(bytes, FILE_NOT_FOUND);
    CUresult result = cuLinkAddData_v2(state, type, bytes, size, path, numOptions, options, optionValues);
    free(bytes);
    return result;
}

CUresult cuLinkComplete(CUlinkState state, void **cubinOut, size_t *sizeOut) {
    ENTER();
    FIND(Link, link, link_type, state);
    REQUIRE(link->bundle->image_count);
    ModuleSource *source;
    TRY(image_parse((PtxImage){link->bundle, link->bundle->bytes}, link->options, &source));
    module_source_release(source);
    if (cubinOut) *cubinOut = link->bundle;
    if (sizeOut) *sizeOut = link->bundle->bytes;
    return CUDA_SUCCESS;
}

CUresult cuLinkDestroy(CUlinkState state) {
    ENTER();
    FIND(Link, link, link_type, state);
    destroy_link(link);
    return CUDA_SUCCESS;
}
