#include "runner.h"

#include <cuda.h>
#include <err.h>
#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CPU_SECONDS = 20, WALL_SECONDS = 300, OUTPUT_CAPACITY = 8 << 20, GUARD_BYTES = 1024, STACK_BYTES = 4096 };

/* Shared between a child and its parent. */
typedef struct {
    uint32_t done;
    Outcome outcomes[];
} Board;

typedef struct {
    Outcome *outcome;
    uint64_t *noise, *result;
    CUdeviceptr input, outputs[2];
} Child;

/* Errors can be sticky, so the next seed gets a new process. */
static void check(const Child *child, CUresult result) {
    if (result == CUDA_SUCCESS) return;
    const char *name = "an unknown error";
    cuGetErrorName(result, &name);
    snprintf(child->outcome->failure, sizeof child->outcome->failure, "%s", name);
    _exit(1);
}

static void open_device(Child *child, const Setting *setting) {
    CUdevice device = 0;
    CUcontext context = NULL;
    check(child, cuInit(0));
    check(child, cuDeviceGet(&device, 0));
    check(child, cuDevicePrimaryCtxRetain(&context, device));
    check(child, cuCtxSetCurrent(context));
    check(child, cuCtxSetLimit(CU_LIMIT_STACK_SIZE, STACK_BYTES));

    child->noise = malloc(OUTPUT_CAPACITY);
    child->result = malloc(OUTPUT_CAPACITY);
    if (!child->noise || !child->result) err(1, "malloc");
    uint64_t state = 0;
    for (size_t i = 0; i < OUTPUT_CAPACITY / sizeof(uint64_t); i++) child->noise[i] = next_random(&state);
    size_t input_bytes = 2 * INPUT_REACH * sizeof(uint32_t);
    check(child, cuMemAlloc(&child->input, input_bytes));
    for (int i = 0; i < 2; i++) check(child, cuMemAlloc(&child->outputs[i], OUTPUT_CAPACITY));
    check(child, cuMemcpyHtoD(child->input, (char *)child->noise + OUTPUT_CAPACITY - input_bytes, input_bytes));
    if (setting->registered_input) {
        void *input = (char *)child->noise + OUTPUT_CAPACITY - input_bytes;
        check(child, cuMemHostRegister(input, input_bytes, CU_MEMHOSTREGISTER_DEVICEMAP));
        check(child, cuMemHostGetDevicePointer(&child->input, input, 0));
    }
    memset((char *)child->noise + GUARD_BYTES, 0, ZEROED_BYTES);
}

static uint64_t digest_words(uint64_t digest, const uint64_t *words, size_t count) {
    for (size_t i = 0; i < count; i++) {
        digest ^= words[i];
        digest = next_random(&digest);
    }
    return digest;
}

static void run_program(const Child *child, const Setting *setting, Program *program) {
    CUmodule module = NULL;
    CUfunction kernel = NULL;
    CUjit_option option = CU_JIT_OPTIMIZATION_LEVEL;
    void *level = NULL;
    check(child, cuModuleLoadDataEx(&module, program->ptx, setting->unoptimised_jit, &option, &level));
    check(child, cuModuleGetFunction(&kernel, module, "fuzz"));

    /* The digest takes in a margin on both sides, to catch stray stores. */
    size_t bytes = program->output_bytes + 2 * GUARD_BYTES;
    for (int i = 0; i < 2; i++) check(child, cuMemcpyHtoD(child->outputs[i], child->noise, bytes));
    for (int i = 0; i < LAUNCHES; i++) {
        CUdeviceptr in = child->input + INPUT_REACH * sizeof(uint32_t), out = child->outputs[0] + GUARD_BYTES;
        bool apart = program->launches[i].alias_is_apart;
        CUdeviceptr alias = child->outputs[apart] + GUARD_BYTES + program->launches[i].alias_offset;
        void *arguments[3 + SCALARS] = {&in, &out, &alias};
        for (int s = 0; s < SCALARS; s++) arguments[3 + s] = &program->launches[i].scalars[s];
        const uint32_t *grid = program->grid, *block = program->block;
        check(child, cuLaunchKernel(kernel, grid[0], grid[1], grid[2] + program->idle_layers, block[0], block[1],
                                    block[2], program->dynamic_shared_bytes, NULL, arguments, NULL));
        for (int buffer = 0; buffer <= apart; buffer++) {
            check(child, cuMemcpyDtoH(child->result, child->outputs[buffer], bytes));
            child->outcome->digest = digest_words(child->outcome->digest, child->result, bytes / sizeof(uint64_t));
        }
    }
    check(child, cuModuleUnload(module));
}

static void apply_setting(const Setting *setting, const char *cache) {
    if (setting->passes) setenv("LOCKSTEP_PASSES", setting->passes, 1);
    if (setting->vector) setenv("LOCKSTEP_VECTOR", setting->vector, 1);
    setenv("LOCKSTEP_VALIDATE", "1", 0);
    setenv("LOCKSTEP_CACHE", cache, 1);
    setenv("CUDA_CACHE_DISABLE", "1", 1);
    if (setting->quiet && !freopen("/dev/null", "w", stderr)) _exit(1);
}

static _Noreturn void run_child(const Setting *setting, uint32_t first, uint32_t count, const Edits *edits,
                                Board *board) {
    static Program program;
    Child child = {.outcome = &board->outcomes[board->done]};
    open_device(&child, setting);
    for (; board->done < count; board->done++) {
        /* Processor time catches a spin even on a busy machine, and the clock catches a sleep. */
        setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_sec = CPU_SECONDS}, NULL);
        alarm(WALL_SECONDS);
        child.outcome = &board->outcomes[board->done];
        generate(&program, first + board->done, edits);
        run_program(&child, setting, &program);
        free(program.ptx);
    }
    _exit(0);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *position) {
    (void)status, (void)kind, (void)position;
    return remove(path);
}

void run_seeds(const Setting *setting, uint32_t first, uint32_t count, const Edits *edits, Outcome *outcomes) {
    size_t bytes = sizeof(Board) + count * sizeof(Outcome);
    Board *board = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    char cache[] = P_tmpdir "/lockstep-fuzz-XXXXXX";
    if (board == MAP_FAILED || !mkdtemp(cache)) err(2, "cannot prepare a run");
    fflush(NULL);
    while (board->done < count) {
        pid_t child = fork();
        if (child == 0) {
            apply_setting(setting, cache);
            run_child(setting, first, count, edits, board);
        }
        int status = 0;
        if (child < 0 || waitpid(child, &status, 0) < 0) err(2, "cannot run a child process");
        if (board->done == count) break;
        Outcome *last = &board->outcomes[board->done++];
        int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
        const char *cause = signal == SIGPROF || signal == SIGALRM ? "Hang" : signal ? strsignal(signal) : "Exit";
        if (!last->failure[0]) snprintf(last->failure, sizeof last->failure, "%s", cause);
    }
    memcpy(outcomes, board->outcomes, count * sizeof(Outcome));
    munmap(board, bytes);
    nftw(cache, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}
