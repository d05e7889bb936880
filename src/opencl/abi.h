/* What a launch tells a kernel beyond its arguments. The runtime, the compiler and the built-in library, which is
 * OpenCL C, all read this.
 *
 * A kernel's PTX parameters are its own, then IMAGE_WORDS 32-bit words for each image among them, then 64-bit launch
 * values. A local pointer is an offset into dynamic shared memory, and an image is the address of its packed texels.
 *
 * Each program has two forms. The plain one assumes no offset and sizes below 2^31, so that its ids are CUDA's own
 * 32-bit arithmetic. The general one assumes nothing, and is compiled when a launch first needs it. */
#pragma once

enum {
    LAUNCH_DIMENSIONS,
    LAUNCH_PLAIN_VALUES,
    LAUNCH_OFFSET = LAUNCH_PLAIN_VALUES,
    LAUNCH_SIZE = LAUNCH_OFFSET + 3,
    LAUNCH_FIRST_GROUP = LAUNCH_SIZE + 3, /* a range with more groups than a grid holds takes several */
    LAUNCH_GENERAL_VALUES = LAUNCH_FIRST_GROUP + 3,

    /* These two are constants of the code. */
    LAUNCH_IS_GENERAL = LAUNCH_GENERAL_VALUES,
    LAUNCH_MAY_BE_PADDED,
};

/* The `extern` array to which a local pointer's offset is added, by its kernel's name and its index. */
#define LOCAL_ARGUMENT_NAME "__local_%s_%u"
enum { FIRST_LOCAL_ALIGNMENT = 128 };

enum { IMAGE_WIDTH, IMAGE_ROWS_AND_SLICES, IMAGE_FORMAT, IMAGE_WORDS };

/* Where the fields of the word IMAGE_FORMAT start. Each has 4 bits but the last, which has 3 for each of r, g, b and a:
 * the stored channel that gives it, or a constant. */
enum { FORMAT_ORDER = 0, FORMAT_TYPE = 4, FORMAT_LOG_CHANNEL = 8, FORMAT_LOG_TEXEL = 12, FORMAT_SWIZZLE = 16 };
enum { SWIZZLE_ZERO = 4, SWIZZLE_ONE, SWIZZLE_BITS = 3 };

/* A sampler is the sum of these, which are clang's CLK_ values. The address mode counts in steps. */
enum { SAMPLER_NORMALIZED = 1, SAMPLER_ADDRESS_STEP = 2, SAMPLER_NEAREST = 0x10, SAMPLER_LINEAR = 0x20 };

#define LANGUAGE_EXTENSIONS                                                                                            \
    "cl_khr_byte_addressable_store cl_khr_fp64 cl_khr_3d_image_writes cl_khr_global_int32_base_atomics "               \
    "cl_khr_global_int32_extended_atomics cl_khr_local_int32_base_atomics cl_khr_local_int32_extended_atomics "        \
    "cl_khr_int64_base_atomics cl_khr_int64_extended_atomics"
