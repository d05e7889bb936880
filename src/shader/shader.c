/* Loading a shader, and dispatching it. */
#include "shader/shader.h"

#include "base/bits.h"
#include "shader/translate/translate.h"

#include <stdlib.h>
#include <string.h>

/* Direct3D's limits. */
enum { MOST_THREADS = 1024, MOST_THREADS_IN_Z = 64, MOST_GROUPS = 65535 };

/* Later GPUs run its PTX too, and NVRTC may not know them. */
enum { NEWEST_ARCHITECTURE = 90 };

/* Work that needs scratch memory, and keeps its results in the shader's. */
typedef struct {
    LockstepShader *shader;
    const LockstepShaderOptions *options;
    const char *path;
} Job;

static bool run_job(void (*work)(Arena *scratch, void *job), Job job) {
    Arena scratch = {0};
    bool succeeded = attempt(&scratch, work, &job);
    job.shader->arena.boundary = NULL;
    arena_free(&scratch);
    return succeeded;
}

static void load(Arena *scratch, void *data) {
    const Job *job = data;
    LockstepShader *shader = job->shader;
    Arena *arena = &shader->arena;
    arena->boundary = scratch->boundary;
    shader->path = arena_format(arena, "%s", job->path);
    shader->compiled = front_compile(scratch, arena, job->path, job->options);
    shader->interface = interface_read(arena, &shader->compiled);
    const uint32_t *size = lockstep_group_size(shader);
    uint64_t threads = (uint64_t)MIN(size[0], UINT16_MAX) * MIN(size[1], UINT16_MAX) * size[2];
    if (!threads || threads > MOST_THREADS || size[2] > MOST_THREADS_IN_Z)
        refuse(arena, "%s has [numthreads(%u, %u, %u)], and a group has from 1 to %d threads, up to %d of them in z",
               job->path, size[0], size[1], size[2], MOST_THREADS, MOST_THREADS_IN_Z);
    translate(scratch, arena, &shader->interface); /* to learn what it uses */
    shader->arguments = arena_array(arena, void *, 4 * shader->interface.resources.count + 1);
    /* One may be for a name that an #if left out. */
    vec_each(note, &shader->compiled.defaults) lockstep_set(shader, note->name, note->text);
}

LockstepShader *lockstep_shader_load(const char *path, const LockstepShaderOptions *options) {
    LockstepShader *shader = path ? calloc(1, sizeof *shader) : NULL;
    if (!shader) complain(path ? "out of memory" : "the path is NULL");
    if (!shader || run_job(load, (Job){shader, options ? options : &(LockstepShaderOptions){0}, path})) return shader;
    lockstep_shader_free(shader);
    return NULL;
}

void lockstep_shader_free(LockstepShader *shader) {
    if (!shader) return;
    if (shader->variants.count && !device_enter()) device_driver.cuStreamSynchronize(NULL);
    vec_each(variant, &shader->variants) device_driver.cuLibraryUnload(variant->library);
    vec_each(resource, &shader->interface.resources) resource_hold(*resource, NULL, 0);
    arena_free(&shader->arena);
    free(shader);
}

const uint32_t *lockstep_group_size(const LockstepShader *shader) { return shader->interface.module.group_size; }
const char *lockstep_warnings(const LockstepShader *shader) { return shader->compiled.warnings; }

static int architecture(void) {
    int device = 0, major = 0, minor = 0;
    device_selected(&device);
    device_driver.cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
    device_driver.cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
    return MIN(10 * major + minor, NEWEST_ARCHITECTURE);
}

static void add_variant(Arena *scratch, void *data) {
    LockstepShader *shader = ((const Job *)data)->shader;
    const Resources *resources = &shader->interface.resources;
    shader->arena.boundary = scratch->boundary;
    Translation translation = translate(scratch, NULL, &shader->interface);
    const char *entry = shader->compiled.entry, *ptx = translation_to_ptx(scratch, &translation, entry, architecture());

    Variant variant = {.settings = arena_array(&shader->arena, Setting, resources->count)};
    for (uint32_t i = 0; i < resources->count; i++) variant.settings[i] = resources->items[i]->setting;
    char log[1024] = "";
    CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    void *values[] = {log, (void *)sizeof log};
    CUkernel kernel;
    CUresult result =
        device_driver.cuLibraryLoadData(&variant.library, ptx, options, values, COUNT_OF(options), NULL, NULL, 0);
    if (!result) result = device_driver.cuLibraryGetKernel(&kernel, variant.library, entry);
    if (!result) result = device_driver.cuKernelGetFunction(&variant.function, kernel);
    if (!driver_did(result, "load the shader")) {
        if (variant.library) device_driver.cuLibraryUnload(variant.library);
        refuse(scratch, "%s%s%s", arena_format(scratch, "%s", lockstep_error()), *log ? "\n" : "", log);
    }
    vec_push(&shader->arena, &shader->variants, variant);
}

static bool variant_suits(const Variant *variant, const Resources *resources) {
    for (uint32_t i = 0; i < resources->count; i++)
        if (memcmp(&variant->settings[i], &resources->items[i]->setting, sizeof(Setting)) != 0) return false;
    return true;
}

static const Variant *find_variant(LockstepShader *shader) {
    vec_each(variant, &shader->variants) {
        if (variant_suits(variant, &shader->interface.resources)) return variant;
    }
    return run_job(add_variant, (Job){.shader = shader}) ? &shader->variants.items[shader->variants.count - 1] : NULL;
}

static bool prepare_constants(Resource *block) {
    if (block->is_ready) return true;
    const Reading *unset = constants_find_unset(block);
    if (unset) return complain("the shader reads the constant `%s`, which has not been set", unset->name);
    if (!block->is_parameter && !block->buffer) block->buffer = lockstep_buffer_create(block->facts.stride, NULL);
    block->is_ready = block->is_parameter ||
                      (block->buffer && lockstep_buffer_write(block->buffer, 0, block->facts.stride, block->bytes));
    return block->is_ready;
}

static bool gather_arguments(LockstepShader *shader) {
    void **next = shader->arguments;
    vec_each(each, &shader->interface.resources) {
        Resource *resource = *each;
        if (!resource->facts.is_used || resource->facts.kind == LOCKSTEP_SAMPLER) continue;
        if (resource->facts.kind == LOCKSTEP_CONSTANTS && !prepare_constants(resource)) return false;
        if (resource->is_parameter) {
            *next++ = resource->bytes;
            continue;
        }
        if (!resource->buffer) return complain("the shader uses `%s`, which has not been bound", resource->facts.name);
        resource->address = resource->buffer->address + resource->offset;
        *next++ = &resource->address;
        for (uint32_t i = 0; i < size_parameter_count(resource); i++) *next++ = &resource->size[i];
    }
    return true;
}

bool lockstep_dispatch(LockstepShader *shader, uint32_t x, uint32_t y, uint32_t z) {
    if (!shader) return complain("the shader is NULL");
    /* CUDA allows more in x, and a shader cannot tell. */
    if (x > INT32_MAX || y > MOST_GROUPS || z > MOST_GROUPS)
        return complain("cannot dispatch %u x %u x %u groups; the most in y and z is %d", x, y, z, MOST_GROUPS);
    if (!enter_device() || !gather_arguments(shader)) return false;
    if (!x || !y || !z) return true;
    const Variant *variant = find_variant(shader);
    const uint32_t *size = lockstep_group_size(shader);
    return variant && driver_did(device_driver.cuLaunchKernel(variant->function, x, y, z, size[0], size[1], size[2], 0,
                                                              NULL, shader->arguments, NULL),
                                 "dispatch");
}

bool lockstep_dispatch_indirect(LockstepShader *shader, LockstepBuffer *arguments, size_t offset) {
    uint32_t groups[3];
    return lockstep_buffer_read(arguments, offset, sizeof groups, groups) &&
           lockstep_dispatch(shader, groups[0], groups[1], groups[2]);
}
