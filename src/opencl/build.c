/* Runs lockstep-opencl-compiler, unless the cache has its reply. */
#include "base/disk_cache.h"
#include "base/own_object.h"
#include "base/process.h"
#include "opencl/program.h"
#include "opencl/tools.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>
#include <xxhash.h>

enum { LONGEST_LOG = 1 << 20 };

static char compiler[PATH_MAX + NAME_MAX];
static uint64_t compiler_id, tools;

static void find_compiler(void) {
    char id[sizeof compiler];
    snprintf(compiler, sizeof compiler, "%s/../bin/lockstep-opencl-compiler", own_object_folder());
    snprintf(id, sizeof id, "%s/../share/opencl/compiler.id", own_object_folder());
    compiler_id = file_digest(id);
    tools = tools_release();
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
    bundle_add(&reply, ITEM_TOOLS, &tools, sizeof tools);
    free(log);
    free(answered.bytes);
    for (int i = 0; i < 3; i++) close(files[i]);
    return reply;
}

/* Where nothing could be compiled, what other tools made is better than a failure. */
static bool is_current(const Bundle *reply) {
    bundle_each(made_by, reply, ITEM_TOOLS)
        if (tools && memcmp(made_by.bytes, &tools, sizeof tools)) return false;
    bundle_each(file, reply, ITEM_DEPENDENCY) {
        uint64_t digest = file_digest(file.bytes);
        if (memcmp(item_rest(file).bytes, &digest, sizeof digest)) return false;
    }
    return true;
}

static Bundle find_in_cache(const uint64_t key[2]) {
    size_t size = 0;
    void *bytes = disk_cache_read(key, &size);
    Bundle reply = bytes ? bundle_copy(bytes, size) : (Bundle){0};
    free(bytes);
    if (is_current(&reply)) return reply;
    free(reply.bytes);
    return (Bundle){0};
}

static void meet_compiler(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_compiler);
}

uint64_t compiler_release(void) { return meet_compiler(), compiler_id; }
bool compiler_has_tools(void) { return meet_compiler(), tools != 0; }

Bundle build_request(Bundle *request, Action action) {
    meet_compiler();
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
