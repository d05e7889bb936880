#include "engine/code.h"

#include "base/disk_cache.h"
#include "codegen/window.h"
#include "engine/build_id.h"
#include "engine/events.h"
#include "engine/host.h"
#include "engine/memory.h"
#include "engine/texture/binding.h"

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <xxhash.h>

/* After so many block shapes a kernel gets code that takes any, so that a sweep does not compile without end. */
enum { MAX_SHAPES = 8 };

/* The passes recurse as deep as a kernel's branches nest. Only what is touched costs memory. */
#define COMPILER_STACK_BYTES ((size_t)1 << 29)

static struct {
    uint32_t vector_bytes, disabled;
    IrDebug debug;
    Error error;
} settings;

static void read_settings(void) {
    const char *vector = getenv("LOCKSTEP_VECTOR"), *passes = getenv("LOCKSTEP_PASSES"),
               *validate = getenv("LOCKSTEP_VALIDATE");
    settings.debug = (IrDebug){validate && !strcmp(validate, "1"), getenv("LOCKSTEP_DUMP"), stderr};
    settings.vector_bytes = host_vector_bytes(vector && *vector ? vector : NULL);
    if (!settings.vector_bytes)
        error_set(&settings.error, STATUS_UNSUPPORTED, "LOCKSTEP_VECTOR is `%s`; it may be %s", vector,
                  host_vector_names);
    if (passes && !ir_parse_passes(passes, &settings.disabled))
        error_set(&settings.error, STATUS_UNSUPPORTED,
                  "LOCKSTEP_PASSES is `%s`; it may be `none` or a list such as `-unroll,-gang`", passes);
}

/* A pointer may be biased to just outside its object. */
static bool reaches_plain_memory_only(const Launch *launch) {
    enum { BIAS = 64 };
    if (launch->kernel->loads_pointers) return false;
    for (uint32_t offset = 0; offset + sizeof(uint64_t) <= launch->kernel->ptx->param_bytes;
         offset += sizeof(uint64_t)) {
        uint64_t word;
        memcpy(&word, (const char *)launch->params + offset, sizeof word);
        bool in_window = word - memory_window() < 2 * WINDOW_HALF;
        if (!memory_is_plain(word) || (!in_window && !(memory_is_plain(word - BIAS) && memory_is_plain(word + BIAS))))
            return false;
    }
    return true;
}

/* There must be enough of them to keep every thread busy once they are merged. */
static bool has_tiny_blocks(const Launch *launch) {
    enum { MOST_THREADS = 8, LEAST_THREADS = 1024 };
    uint32_t threads = launch->block[0];
    if (threads > MOST_THREADS || !is_power_of_two(threads) || launch->block[1] * launch->block[2] > 1 ||
        launch->cluster[0])
        return false;
    uint64_t row = (uint64_t)launch->grid[0] * threads;
    return row >= IR_MERGED_THREADS / 2 && launch->grid[0] < INT32_MAX / IR_MERGED_THREADS &&
           row * launch->grid[1] * launch->grid[2] >= LEAST_THREADS;
}

static IrVariant variant_for(const Launch *launch) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_settings);
    IrVariant variant = {.block = {launch->block[0], launch->block[1], launch->block[2]},
                         .vector_bytes = settings.vector_bytes,
                         .stack_bytes = launch->stack_bytes,
                         .disabled = settings.disabled};
    uint64_t row = (uint64_t)launch->grid[0] * launch->block[0];
    if (row <= INT32_MAX) variant.facts |= IR_SMALL_GRID;
    if (settings.vector_bytes == 64 && host_has_byte_vectors()) variant.facts |= IR_BYTE_VECTORS;
    if (has_tiny_blocks(launch)) variant.facts |= IR_TINY_BLOCKS;
    if (!memory_needs_exact_addresses() || reaches_plain_memory_only(launch)) variant.facts |= IR_SMALL_OBJECTS;
    const Observer *watching = observer_of(launch);
    if (watching) { /* the other passes would move accesses away from their events, or only cost time */
        variant.facts |= watching->lower ? watching->lowers_for : IR_OBSERVED;
        variant.disabled |= ~(1U << IR_PASS_shape | 1U << IR_PASS_structured | 1U << IR_PASS_addresses |
                              (uint32_t)!watching->lower << IR_PASS_textures);
    }
    return variant;
}

static KernelCode *find(const Kernel *kernel, const IrVariant *variant, unsigned *count) {
    KernelCode *code = atomic_load_explicit(&kernel->code, memory_order_acquire);
    for (*count = 0; code && memcmp(&code->variant, variant, sizeof *variant) != 0; code = code->next)
        *count += !((code->variant.facts ^ variant->facts) & IR_WATCHED);
    return code;
}

/* Leaves in `variant` the one to compile if there is no code. */
static KernelCode *choose_variant(const Launch *launch, IrVariant *variant) {
    unsigned count;
    *variant = variant_for(launch);
    IrVariant unbound = *variant;
    if (!(variant->disabled >> IR_PASS_textures & 1)) texture_bind(launch, variant);
    KernelCode *code = find(launch->kernel, variant, &count);
    if (code || (count < MAX_SHAPES && !(variant->disabled >> IR_PASS_shape & 1))) return code;
    *variant = unbound;
    variant->block[1] = variant->block[2] = launch->block[1] * launch->block[2] == 1;
    variant->block[0] = 0;
    variant->facts &= IR_WATCHED | IR_SMALL_OBJECTS;
    return find(launch->kernel, variant, &count);
}

KernelCode *code_find(const Launch *launch) {
    IrVariant variant;
    return choose_variant(launch, &variant);
}

static Status map_image(const CodeImage *source, CodeImage **mapped, Error *error) {
    CodeImage *image = mmap(NULL, source->size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (image == MAP_FAILED)
        return error_set(error, STATUS_OUT_OF_MEMORY, "no memory for %u bytes of code", source->size);
    memcpy(image, source, source->size);
    const char *missing = NULL;
    for (uint32_t i = 0; i < source->import_count; i++) {
        /* Only a host without FMA or half conversions needs any: libm has the first, GCC's runtime the second. */
        const CodeImport *import = &CODE_TABLE(source, CodeImport, imports)[i];
        void *address = dlsym(dlopen(import->name[0] == '_' ? "libgcc_s.so.1" : "libm.so.6", RTLD_NOW), import->name);
        if (!address) missing = import->name;
        memcpy(CODE_TABLE(image, char, code) + import->place, &address, sizeof address);
    }
    if (missing || mprotect(image, source->size, PROT_READ | PROT_EXEC)) {
        munmap(image, source->size);
        return missing
                   ? error_set(error, STATUS_INTERNAL, "generated code needs `%s`, which the C library lacks", missing)
                   : error_set(error, STATUS_UNSUPPORTED,
                               "this system does not let lockstep run the code it generates: %m");
    }
    *mapped = image;
    return STATUS_OK;
}

typedef struct {
    const Launch *launch;
    KernelCode *code;
    uint64_t key[2];
} Job;

static IrProgram *lower(const Launch *launch, Arena *arena) {
    const Observer *watching = observer_of(launch);
    if (watching && watching->lower) return watching->lower(launch, arena);
    return (watching ? ptx_lower_marked : ptx_lower)(launch->kernel->module->ptx, launch->kernel->ptx, arena);
}

static void compile(void *data, Arena *arena) {
    const Job *job = data;
    void *library = dlopen(build_codegen_path(), RTLD_NOW | RTLD_LOCAL);
    CodeCompiler *compiler = library ? (CodeCompiler *)dlsym(library, CODE_COMPILER_NAME) : NULL;
    if (!compiler) fail(arena->boundary, STATUS_INTERNAL, "cannot load the code generator: %s", dlerror());
    const CodeImage *image = compiler(lower(job->launch, arena), &job->code->variant, &settings.debug);
    disk_cache_write(job->key, image, image->size);
    map_image(image, &job->code->image, arena->boundary->error);
}

typedef struct {
    void (*run)(void *data, Arena *arena);
    void *data;
    Arena arena;
    Boundary boundary;
} Passes;

/* The libraries behind LLVM register destructors as they load. A child forked at such a moment would hang in exit() on
 * the C library's lock, so fork waits. Not for ever: it may come from a constructor, which keeps us from loading them.
 */
static pthread_rwlock_t compiling = PTHREAD_RWLOCK_INITIALIZER;
static _Thread_local bool holds_compilers;

static void hold_compilers(void) {
    enum { PATIENCE_SECONDS = 5 };
    holds_compilers = !pthread_rwlock_timedwrlock(&compiling, &(struct timespec){time(NULL) + PATIENCE_SECONDS, 0});
}

static void release_compilers(void) {
    if (holds_compilers) pthread_rwlock_unlock(&compiling);
}

static void forget_compilers(void) { pthread_rwlock_init(&compiling, NULL); }

__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(hold_compilers, release_compilers, forget_compilers);
}

static void *run_passes(void *data) {
    Passes *passes = data;
    pthread_rwlock_rdlock(&compiling);
    passes->arena.boundary = &passes->boundary;
    host_enter_float_mode(false);
    if (!setjmp(passes->boundary.jump)) passes->run(passes->data, &passes->arena);
    arena_free(&passes->arena);
    pthread_rwlock_unlock(&compiling);
    return NULL;
}

void code_run_passes(void (*run)(void *data, Arena *arena), void *data, Error *error) {
    pthread_attr_t attributes;
    pthread_t thread;
    sigset_t all;
    sigfillset(&all);
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, COMPILER_STACK_BYTES);
    pthread_attr_setsigmask_np(&attributes, &all);
    Passes passes = {run, data, .boundary.error = error};
    if (pthread_create(&thread, &attributes, run_passes, &passes))
        error_set(error, STATUS_OUT_OF_MEMORY, "cannot start a thread to compile on");
    else
        pthread_join(thread, NULL);
    pthread_attr_destroy(&attributes);
}

static void load_or_compile(const Launch *launch, KernelCode *code, Error *error) {
    const Kernel *kernel = launch->kernel;
    struct {
        uint64_t module[2];
        IrVariant variant;
    } identity = {.variant = code->variant};
    ptx_fingerprint(kernel->module->ptx, identity.module);
    XXH128_hash_t hash = XXH3_128bits_withSeed(&identity, sizeof identity.module + sizeof identity.variant,
                                               build_id() + (uint64_t)(kernel - kernel->module->kernels));
    Job job = {.launch = launch, .code = code, .key = {hash.low64, hash.high64}};
    size_t size;
    CodeImage *cached = settings.debug.dump ? NULL : disk_cache_read(job.key, &size);
    if (cached)
        map_image(cached, &code->image, error);
    else
        code_run_passes(compile, &job, error);
    free(cached);
}

Status code_get(const Launch *launch, KernelCode **code, Error *error) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    if ((*code = code_find(launch))) return STATUS_OK;
    if (settings.error.status) return (*error = settings.error).status;
    KernelCode *made = calloc(1, sizeof *made);
    if (!made) return error_set(error, STATUS_OUT_OF_MEMORY, "out of host memory");
    pthread_mutex_lock(&lock);
    if (!(*code = choose_variant(launch, &made->variant))) load_or_compile(launch, made, error);
    if (made->image) {
        if (made->image->loads_pointers) launch->kernel->loads_pointers = true;
        made->next = launch->kernel->code;
        atomic_store_explicit(&launch->kernel->code, *code = made, memory_order_release);
    } else {
        free(made);
    }
    pthread_mutex_unlock(&lock);
    /* What the code turned out to do may call for another variant. */
    return *code ? code_get(launch, code, error) : error->status;
}

bool code_site_at(const KernelCode *code, uintptr_t address, uint32_t *site) {
    uintptr_t offset = address - (uintptr_t)CODE_TABLE(code->image, char, code);
    if (offset >= code->image->size - code->image->code) return false;
    const CodeLine *lines = CODE_TABLE(code->image, CodeLine, lines);
    *site = code->image->line_count ? lines[0].site : 0;
    for (uint32_t i = 0; i < code->image->line_count && lines[i].start <= offset; i++) *site = lines[i].site;
    return true;
}

void launch_forget(Kernel *kernel) {
    KernelNotes *notes = atomic_exchange(&kernel->notes, NULL);
    if (notes) notes->destroy(notes);
    for (KernelCode *code = atomic_exchange(&kernel->code, NULL), *next; code; code = next) {
        next = code->next;
        munmap(code->image, code->image->size);
        free(code);
    }
}
