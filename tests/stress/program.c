#include "program.h"

#include <sys/resource.h>
#include <sys/wait.h>

enum { MOST_SECONDS = 120, LONG_KERNEL_STEPS = 600 };

#define ENTRY(name, body)                                                                                              \
    ".visible .entry " name "(.param .u64 cell, .param .u32 value) {\n"                                                \
    ".reg .b64 %cell, %wide; .reg .b32 %value, %r; .reg .f32 %f; .reg .pred %p;\n"                                     \
    "ld.param.u64 %cell, [cell]; ld.param.u32 %value, [value];\n" body

/* clang-format off */
static const char ptx_start[] =
    ".version 8.0\n.target sm_90\n.address_size 64\n"
    ".extern .func (.param .b64 block) malloc(.param .b64 bytes);\n"
    ".func (.reg .b32 %sum) descend(.reg .b32 %depth) { .reg .pred %p; .reg .b32 %less;\n"
    "  mov.u32 %sum, 0; setp.eq.u32 %p, %depth, 0; @%p ret;\n"
    "  sub.u32 %less, %depth, 1; call (%sum), descend, (%less); add.u32 %sum, %sum, %depth; ret; }\n"
    ENTRY("add", "red.add.u32 [%cell], %value; }\n")
    ENTRY("await", "st.volatile.u32 [%cell + 4], 1;"
                   "again: ld.volatile.u32 %r, [%cell]; setp.ne.u32 %p, %r, %value; @%p bra again; }\n")
    ENTRY("recurse", "call (%r), descend, (%value); st.u32 [%cell], %r; }\n")
    ENTRY("allocate", ".param .b64 bytes, block; again: cvt.u64.u32 %wide, %value; st.param.b64 [bytes], %wide;"
                      "call (block), malloc, (bytes); ld.param.b64 %wide, [block]; setp.eq.u64 %p, %wide, 0; @%p ret;"
                      "red.add.u32 [%cell], 1; bra again; }\n")
    ENTRY("third", "cvt.rn.f32.u32 %f, %value; div.rn.f32 %f, 1.0, %f; st.f32 [%cell], %f;"
                   "st.f32 [%cell + 4], 0.1; ld.f32 %f, [%cell + 8]; mul.rn.f32 %f, %f, 0.5; st.f32 [%cell + 8], %f;"
                   "ld.f32 %f, [%cell + 12]; div.rn.f32 %f, %f, %f; st.f32 [%cell + 12], %f; }\n")
    ENTRY("long_to_make", "mov.u32 %r, %tid.x; mad.wide.u32 %cell, %r, 4, %cell;\n");
static const char ptx_step[] = "ld.volatile.u32 %r, [%cell]; mad.lo.u32 %value, %r, %value, 1; st.volatile.u32 [%cell], %value;\n";
/* clang-format on */

static const char *const kernel_names[KERNEL_COUNT] = {"add", "await", "recurse", "allocate", "third", "long_to_make"};

const char *program_ptx(void) {
    static char text[sizeof ptx_start + LONG_KERNEL_STEPS * sizeof ptx_step];
    if (*text) return text;
    char *end = stpcpy(text, ptx_start);
    for (int i = 0; i < LONG_KERNEL_STEPS; i++) end = stpcpy(end, ptx_step);
    stpcpy(end, "}");
    return text;
}

void **__cudaRegisterFatBinary(const void *image);
void __cudaRegisterFunction(void **image, const void *host, const char *device, const char *name);
void __cudaUnregisterFatBinary(void **image);

static void **image;

static void unregister_kernels(void) { __cudaUnregisterFatBinary(image); }

__attribute__((constructor)) static void register_kernels(void) {
    image = __cudaRegisterFatBinary(program_ptx());
    for (int i = 0; i < KERNEL_COUNT; i++)
        __cudaRegisterFunction(image, &kernel_names[i], kernel_names[i], kernel_names[i]);
    atexit(unregister_kernels);
}

cudaError_t start(KernelName kernel, unsigned blocks, unsigned threads, cudaStream_t stream, volatile void *cell,
                  uint32_t value) {
    return cudaLaunchKernel(&kernel_names[kernel], (dim3){blocks, 1, 1}, (dim3){threads, 1, 1},
                            (void *[]){&cell, &value}, 0, stream);
}

volatile uint32_t *mapped_cells(size_t count) {
    void *cells;
    MUST(cudaMallocHost(&cells, count * sizeof(uint32_t)));
    return cells;
}

uint32_t *device_cells(size_t count) {
    void *cells;
    MUST(cudaMalloc(&cells, count * sizeof(uint32_t)));
    return cells;
}

uint32_t read_cell(const uint32_t *cell) {
    uint32_t value;
    MUST(cudaMemcpy(&value, cell, sizeof value, cudaMemcpyDeviceToHost));
    return value;
}

static void run_in_own_process(void **state) {
    const Case *wanted = *state;
    static char output[1 << 16];
    int status = run_self(wanted->name, (const char *[]){wanted->settings, NULL}, output, sizeof output);
    status = WIFSIGNALED(status) ? -WTERMSIG(status) : WEXITSTATUS(status);
    if (status != wanted->status || (wanted->says ? !strstr(output, wanted->says) : *output)) {
        fputs(output, stderr);
        fail_msg("it ended with %d, and should with %d, saying `%s`", status, wanted->status, wanted->says ?: "");
    }
}

int run_cases(int argc, char **argv, const Case *cases, size_t count) {
    struct CMUnitTest tests[count];
    for (size_t i = 0; i < count; i++) {
        tests[i] = (struct CMUnitTest){cases[i].name, run_in_own_process, .initial_state = (void *)&cases[i]};
        if (argc < 2 || strcmp(argv[1], cases[i].name)) continue;
        alarm(MOST_SECONDS);
        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        return cases[i].run();
    }
    return argc < 2 ? _cmocka_run_group_tests(argv[0], tests, count, NULL, NULL) : 2;
}
