/* HLSL compute shaders from C, on the CPU or on an NVIDIA GPU, as LOCKSTEP_ON says. Link with -llockstep-shader.
 *
 * A call that fails returns false or NULL, and lockstep_error() then says why. Dispatches, reads and writes take effect
 * in the order of the calls. One thread at a time may use a shader. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* The message of this thread's last failure. */
const char *lockstep_error(void);

/* Memory on the device, for buffers, textures, counters and indirect arguments alike. */
typedef struct LockstepBuffer LockstepBuffer;

/* Holds a copy of `bytes`, or zeros if that is NULL. */
LockstepBuffer *lockstep_buffer_create(size_t size, const void *bytes);
bool lockstep_buffer_write(LockstepBuffer *buffer, size_t offset, size_t size, const void *bytes);
bool lockstep_buffer_read(LockstepBuffer *buffer, size_t offset, size_t size, void *bytes);

/* The memory lasts until no shader has it bound. */
void lockstep_buffer_free(LockstepBuffer *buffer);

typedef struct LockstepShader LockstepShader;

/* Zero is the default for each. The lists end with NULL. */
typedef struct {
    const char *entry;          /* otherwise `main`, or the only function with [numthreads] */
    const char *const *defines; /* NAME or NAME=VALUE */
    const char *const *include_folders;
    bool row_major;           /* for matrices that do not say */
    bool enable_16_bit_types; /* half and min16float have 16 bits rather than 32 */
} LockstepShaderOptions;

/* Compiles a file, or finds it in the cache. `options` may be NULL. */
LockstepShader *lockstep_shader_load(const char *path, const LockstepShaderOptions *options);
void lockstep_shader_free(LockstepShader *shader);

/* Binds a structured, byte-address or typed buffer, or the 4-byte counter `NAME.counter`. */
bool lockstep_bind(LockstepShader *shader, const char *name, LockstepBuffer *buffer);
bool lockstep_bind_range(LockstepShader *shader, const char *name, LockstepBuffer *buffer, size_t offset, size_t size);

typedef enum { LOCKSTEP_FLOAT, LOCKSTEP_UINT, LOCKSTEP_SINT, LOCKSTEP_UNORM, LOCKSTEP_SNORM } LockstepNumber;

/* DXGI_FORMAT_R8G8B8A8_UNORM is {LOCKSTEP_UNORM, 8, 4}. */
typedef struct {
    LockstepNumber number;
    uint32_t bits, channels;
} LockstepFormat;

/* Binds a texture, or a typed buffer with a format. Texels follow each other with no padding. `size` is width, height
 * and depth; layers and cube faces come after the last dimension, and what is left is 1. */
bool lockstep_bind_texture(LockstepShader *shader, const char *name, LockstepBuffer *buffer, LockstepFormat format,
                           const uint32_t size[3]);

/* Sets a constant such as `gravity`, `lights[2].colour` or `Frame.time`, from numbers in the order of an HLSL
 * initialiser, as in "0, -9.8, 0". Also sets a sampler, as in "point, wrap". */
bool lockstep_set(LockstepShader *shader, const char *name, const char *text);
bool lockstep_set_numbers(LockstepShader *shader, const char *name, size_t count, const double *numbers);

/* Sets a constant, or a whole constant buffer, from bytes that are packed as Direct3D packs them. */
bool lockstep_set_bytes(LockstepShader *shader, const char *name, size_t size, const void *bytes);

/* Starts groups of threads, with what is bound and set now. */
bool lockstep_dispatch(LockstepShader *shader, uint32_t x, uint32_t y, uint32_t z);

/* The group counts are three uint32_t at `offset`, as earlier dispatches leave them. It waits for those. */
bool lockstep_dispatch_indirect(LockstepShader *shader, LockstepBuffer *arguments, size_t offset);

/* Waits for all dispatches. */
bool lockstep_finish(void);

/* What a shader declares. It lasts as long as the shader. */

typedef enum {
    LOCKSTEP_CONSTANTS,
    LOCKSTEP_STRUCTURED_BUFFER,
    LOCKSTEP_APPEND_BUFFER,
    LOCKSTEP_CONSUME_BUFFER,
    LOCKSTEP_BYTE_BUFFER,
    LOCKSTEP_COUNTER,
    LOCKSTEP_TYPED_BUFFER,
    LOCKSTEP_TEXTURE,
    LOCKSTEP_SAMPLER,
} LockstepKind;

/* A run of scalars in a buffer's element, or the texel that a texture is declared with. */
typedef struct {
    const char *name;
    uint32_t offset;
    LockstepFormat format; /* `channels` is the length of the run */
} LockstepField;

typedef struct {
    const char *name;
    LockstepKind kind;
    bool is_writable, is_used;
    uint32_t stride;     /* the bytes of an element, or of a constant buffer */
    uint32_t dimensions; /* of a texture, with layers counted as one */
    uint32_t field_count;
    const LockstepField *fields;
} LockstepResource;

/* NULL past the last. What the entry point never mentions is left out. */
const LockstepResource *lockstep_resource_at(const LockstepShader *shader, size_t index);

/* For the name of a constant, this is the constant buffer that holds it. A resource that is left out counts as a
 * byte-address buffer, and accepts anything. */
const LockstepResource *lockstep_resource_named(LockstepShader *shader, const char *name);

/* The three numbers of [numthreads]. */
const uint32_t *lockstep_group_size(const LockstepShader *shader);

/* The compiler's warnings, a line for each, or "". */
const char *lockstep_warnings(const LockstepShader *shader);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
