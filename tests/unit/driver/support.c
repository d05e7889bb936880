#include "support.h"

#include <spawn.h>
#include <sys/wait.h>

#define KERNEL(name, body)                                                                                             \
    ".visible .entry " name "(.param .u64 cell, .param .u32 value) {\n"                                                \
    ".reg .b64 %cell, %other; .reg .b32 %value, %old; .reg .pred %p;\n"                                                \
    "ld.param.u64 %cell, [cell]; ld.param.u32 %value, [value];\n" body "\nret; }\n"

/* clang-format off */
const char TEST_PTX[] =
    ".version 8.0\n.target sm_90\n.address_size 64\n"
    ".extern .func cudaNoSuchFunction();\n"
    ".global .u32 counter = 5;\n"
    ".global .attribute(.managed) .u32 shared_counter = 7;\n"
    KERNEL("set", "st.volatile.u32 [%cell], %value;")
    KERNEL("add", "atom.add.u32 %old, [%cell], %value;")
    KERNEL("append", "ld.u32 %old, [%cell]; mad.lo.u32 %old, %old, 10, %value; st.u32 [%cell], %old;")
    KERNEL("await", "again: ld.volatile.u32 %old, [%cell]; setp.ne.u32 %p, %old, %value; @%p bra again;")
    KERNEL("lacking", "call cudaNoSuchFunction;")
    KERNEL("count", "atom.global.add.u32 %old, [counter], %value; st.u32 [%cell], %old;");
/* clang-format on */

static CUmodule module;

int enter_context(void **state) {
    setenv("LOCKSTEP_DEVICES", "2", 0);
    OK(cuInit(0));
    OK(cuCtxCreate((CUcontext *)state, NULL, 0, 0));
    OK(cuModuleLoadData(&module, TEST_PTX));
    return 0;
}

int leave_context(void **state) { return (int)cuCtxDestroy(*state); }

CUstream new_stream(unsigned flags) {
    CUstream stream;
    OK(cuStreamCreate(&stream, flags));
    return stream;
}

CUevent new_event(void) {
    CUevent event;
    OK(cuEventCreate(&event, 0));
    return event;
}

volatile uint32_t *new_cells(size_t count) {
    void *cells;
    OK(cuMemAllocHost(&cells, count * sizeof(uint32_t)));
    return cells;
}

CUfunction kernel_named(const char *name) {
    CUfunction function = NULL;
    cuModuleGetFunction(&function, module, name);
    return function;
}

CUresult launch(const char *name, CUstream stream, volatile uint32_t *cell, uint32_t value) {
    return cuLaunchKernel(kernel_named(name), 1, 1, 1, 1, 1, 1, 0, stream, (void *[]){&cell, &value}, NULL);
}

int run_self(const char *argument, const char *const *settings, char *output, size_t capacity) {
    char *environment[256] = {0};
    size_t count = 0;
    for (; settings && settings[count]; count++) environment[count] = (char *)settings[count];
    for (char **entry = environ; *entry && count < 255; entry++) environment[count++] = *entry;
    int ends[2], status;
    assert_int_equal(pipe(ends), 0);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
    pid_t child;
    assert_int_equal(
        posix_spawn(&child, "/proc/self/exe", &actions, NULL, (char *[]){"test", (char *)argument, NULL}, environment),
        0);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    size_t length = 0;
    for (ssize_t got; (got = read(ends[0], output + length, capacity - 1 - length)) > 0;) length += (size_t)got;
    output[length] = '\0';
    close(ends[0]);
    waitpid(child, &status, 0);
    return status;
}
