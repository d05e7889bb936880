/* Runs lockstep-opencl-compiler, unless the cache has its reply. */
#include "base/disk_cache.h"
#include "base/process.h"
#include "opencl/program.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>
#include <xxhash.h>

enum { LONGEST_LOG = 1 << 20 };

static char compiler[PATH_MAX + NAME_MAX];
static uint64_t compiler_id;

static void find_compiler(void) {
    Dl_info self;
    char folder[PATH_MAX] = "", id[sizeof compiler];
    void *handle = dladdr(compiler, &self) ? dlopen(self.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    if (handle) dlinfo(handle, RTLD_DI_ORIGIN, folder);
    snprintf(compiler, sizeof compiler, "%s/../bin/lockstep-opencl-compiler", folder);
    snprintf(id, sizeof id, "%s/../share/opencl/compiler.id", folder);
    compiler_id = file_digest(id);
}

static Bundle ask_compiler(const Bundle *request) {
    int files[] = {process_memory_file(), process_memory_file(), process_memory_file()};
    bool ready = MIN(MIN(files[0], files[1]), files[2]) >= 0 &&
                 write(files[0], request->bytes, request->size) == (ssize_t)request->size;
    int error = ready ? process_run((char *[]){compiler, NULL}, files) : errno;
    Bundle answered = bundle_read(files[1]), reply = {0};
    for (Item item = {0}; bundle_next(&answered, &item);)
        if (item.tag > ITEM_CHECKSUM) bundle_add(&reply, item.tag, item.bytes, item.size);
    if (!answered.size) {
        dprintf(files[2], "error: %s gave no answer: %s\n", compiler, error ? strerror(error) : "it stopped early");
        if (error) bundle_add(&reply, ITEM_STATUS, &(cl_int){CL_COMPILER_NOT_AVAILABLE}, sizeof(cl_int));
    }
    char *log = malloc(LONGEST_LOG);
    ssize_t length = log ? pread(files[2], log, LONGEST_LOG, 0) : 0;
    bundle_add(&reply, ITEM_LOG, log, (size_t)MAX(length, 0));
    free(log);
    free(answered.bytes);
    for (int i = 0; i < 3; i++) close(files[i]);
    return reply;
}

static Bundle find_in_cache(const uint64_t key[2]) {
    size_t size = 0;
    void *bytes = disk_cache_read(key, &size);
    Bundle reply = bytes ? bundle_copy(bytes, size) : (Bundle){0};
    free(bytes);
    bundle_each(file, &reply, ITEM_DEPENDENCY) {
        uint64_t digest = file_digest(file.bytes);
        if (!memcmp(item_rest(file).bytes, &digest, sizeof digest)) continue;
        free(reply.bytes);
        return (Bundle){0};
    }
    return reply;
}

Bundle build_request(Bundle *request, Action action) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_compiler);
    bundle_add(request, ITEM_ACTION, &action, sizeof action);
    Bundle reply = {0};
    if (bundle_seal(request)) {
        XXH128_hash_t hash = XXH3_128bits_withSeed(request->bytes, request->size, compiler_id);
        const uint64_t key[] = {hash.low64, hash.high64};
        reply = find_in_cache(key);
        bool is_new = !reply.size;
        if (is_new) reply = ask_compiler(request);
        if (is_new && bundle_seal(&reply) && bundle_find(&reply, ITEM_TYPE).bytes &&
            !bundle_find(&reply, ITEM_UNREPEATABLE).bytes)
            disk_cache_write(key, reply.bytes, reply.size);
    }
    free(request->bytes);
    if (!reply.out_of_memory) return reply;
    free(reply.bytes);
    return (Bundle){0};
}
