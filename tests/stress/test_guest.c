/* The libraries are guests in a process that forks, exits, handles signals and sets floating-point modes. */
#include "program.h"

#include "base/bits.h"
#include "driver/extension.h"

#include <fenv.h>
#include <math.h>
#include <pmmintrin.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>

#define NO_CACHE "LOCKSTEP_CACHE=/dev/null"

enum { OWN_STATUS = 7, TRIES = 40 };

static int status_of(pid_t child) {
    int status;
    EXPECT(waitpid(child, &status, 0) == child);
    return WIFSIGNALED(status) ? -WTERMSIG(status) : WEXITSTATUS(status);
}

static pid_t fork_with_deadline(void) {
    pid_t child = fork();
    if (!child) alarm(20);
    return child;
}

static void count_to(uint32_t total) {
    uint32_t *cell = device_cells(1);
    MUST(start(ADD, total / 32, 32, NULL, cell, 1));
    EXPECT(read_cell(cell) == total);
    MUST(cudaFree(cell));
}

static void *call_for_ever(void *unused) {
    for (void *pointer;; cudaFree(pointer)) {
        cudaMalloc(&pointer, 4);
        cudaSetDevice(0);
        start(ADD, 1, 1, NULL, pointer, 1);
        start(ADD, 0, 0, NULL, pointer, 1);
        cudaGetLastError();
    }
    return unused;
}

static void in_background(void *(*function)(void *), void *data) {
    pthread_t thread;
    EXPECT(!pthread_create(&thread, NULL, function, data) && !pthread_detach(thread));
}

static volatile uint32_t *start_endless_kernel(void) {
    volatile uint32_t *cells = mapped_cells(2);
    MUST(start(AWAIT, 8, 64, NULL, cells, 1));
    while (!cells[1]) usleep(100);
    return cells;
}

/* fork */

static int children_forked_first_have_a_device_each(void) {
    pid_t child = fork_with_deadline();
    count_to(1 << 16);
    return child ? status_of(child) : 0;
}

static void *count_once(void *done) {
    count_to(32);
    *(_Atomic bool *)done = true;
    return NULL;
}

static int children_forked_during_the_first_compile_exit(void) {
    _Atomic bool done = false;
    MUST(cudaFree(NULL));
    in_background(count_once, &done);
    for (int i = 0; i < TRIES && !done; i++)
        if (!fork_with_deadline()) exit(0);
    for (int status; wait(&status) > 0;) EXPECT(!status);
    while (!done) usleep(100);
    return 0;
}

/* Whatever lock the other thread holds at that moment stays held in the child. */
static int a_child_of_a_busy_parent_is_refused_and_exits(void) {
    count_to(32);
    in_background(call_for_ever, NULL);
    for (int i = 0; i < 5 * TRIES; i++) {
        pid_t child = fork_with_deadline();
        if (child) {
            EXPECT(status_of(child) == OWN_STATUS);
            continue;
        }
        EXPECT(cudaMalloc(&(void *){0}, 4) == cudaErrorInitializationError);
        EXPECT(cudaSetDevice(0) == cudaErrorInitializationError && cudaDeviceReset() && cudaGetLastError());
        exit(OWN_STATUS);
    }
    count_to(1 << 16);
    return 0;
}

static int a_command_runs_during_a_kernel(void) {
    volatile uint32_t *cells = start_endless_kernel();
    EXPECT(WEXITSTATUS(system("exit 3")) == 3);
    cells[0] = 1;
    return cudaDeviceSynchronize();
}

/* Ctrl-C and exit */

static void *interrupt_soon(void *microseconds) {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    usleep((useconds_t)(uintptr_t)microseconds);
    kill(getpid(), SIGINT);
    return NULL;
}

static int interrupted_with(void (*handler)(int)) {
    signal(SIGINT, handler);
    start_endless_kernel();
    in_background(interrupt_soon, (void *)2000);
    return cudaDeviceSynchronize();
}

static void exit_now(int number) {
    (void)number;
    exit(OWN_STATUS); // NOLINT(bugprone-signal-handler): programs do
}

static int ctrl_c_ends_a_kernel(void) { return interrupted_with(SIG_DFL); }
static int a_handler_exits_during_a_kernel(void) { return interrupted_with(exit_now); }

static void *exit_soon(void *microseconds) {
    usleep((useconds_t)(uintptr_t)microseconds);
    exit(OWN_STATUS);
}

static int ends_at_any_moment(void *(*end)(void *), void (*prepare)(void), void (*work)(void), unsigned step) {
    for (uintptr_t i = 0; i < TRIES; i++) {
        pid_t child = fork_with_deadline();
        if (!child) {
            signal(SIGINT, exit_now);
            prepare();
            in_background(end, (void *)(i * step));
            work();
        }
        int status = status_of(child);
        if (status != OWN_STATUS) return printf("try %d ended with %d\n", (int)i, status);
    }
    return 0;
}

static void warm_up(void) { count_to(32); }
static void start_driver(void) { MUST(cudaFree(NULL)); }

/* It allocates nothing: no handler can exit safely from within malloc. */
static void launch_for_ever(void) {
    static uint32_t *cell;
    if (!cell) cell = device_cells(1);
    for (;;) start(ADD, 1, 32, NULL, cell, 1), cudaSetDevice(0);
}

static void compile_for_ever(void) {
    uint32_t *cells = device_cells(1024);
    for (unsigned threads = 32;; threads = threads % 1024 + 32) start(LONG_TO_MAKE, 1, threads, NULL, cells, 1);
}

static void call_everything(void) { call_for_ever(NULL); }

static int a_handler_exits_inside_a_call(void) {
    return ends_at_any_moment(interrupt_soon, warm_up, launch_for_ever, 20);
}

static int a_thread_exits_while_another_calls(void) {
    return ends_at_any_moment(exit_soon, warm_up, call_everything, 20);
}

static int a_thread_exits_while_another_compiles(void) {
    return ends_at_any_moment(exit_soon, start_driver, compile_for_ever, 2500);
}

static void exit_from_callback(void *unused) { exit_soon(unused); }

static int a_callback_exits(void) {
    MUST(cudaLaunchHostFunc(NULL, exit_from_callback, NULL));
    return cudaDeviceSynchronize();
}

static int main_returns_during_a_kernel(void) {
    start_endless_kernel();
    return OWN_STATUS;
}

/* Signal handlers */

static char *own_page;
static volatile sig_atomic_t own_faults;
static struct sigaction replaced;

/* As a garbage collector's does: it mends its own faults and passes on the rest. */
static void open_own_page(int number, siginfo_t *info, void *context) {
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    EXPECT(sigismember(&blocked, SIGUSR1));
    if (info->si_addr == own_page) {
        own_faults++;
        mprotect(own_page, 1, PROT_READ | PROT_WRITE);
    } else if (replaced.sa_flags & SA_SIGINFO) {
        replaced.sa_sigaction(number, info, context);
    } else {
        signal(number, SIG_DFL);
    }
}

static void handle_own_faults(void) {
    struct sigaction action = {.sa_sigaction = open_own_page, .sa_flags = SA_SIGINFO};
    sigaddset(&action.sa_mask, SIGUSR1);
    sigaction(SIGSEGV, &action, &replaced);
}

static void expect_kernels_fault(void) {
    MUST(start(ADD, 1, 32, NULL, NULL, 1));
    EXPECT(cudaDeviceSynchronize() == cudaErrorIllegalAddress);
    MUST(cudaDeviceReset());
}

/* Each side's faults reach that side, and one that is nobody's still ends the process. */
static int share_faults(void) {
    expect_kernels_fault();
    own_page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    *(volatile char *)own_page = 1;
    EXPECT(own_faults == 1);
    expect_kernels_fault();
    fputs("both were handled\n", stderr);
    return *(volatile uint32_t *)device_cells(1);
}

static int a_fault_handler_installed_first(void) {
    handle_own_faults();
    return share_faults();
}

static int a_fault_handler_installed_later(void) {
    count_to(32);
    handle_own_faults();
    return share_faults();
}

static void report_crash(int number) {
    (void)number;
    EXPECT(write(STDERR_FILENO, "crashed\n", strlen("crashed\n")) > 0 && !own_faults++);
}

static int a_crash_reporter_runs_once(void) {
    count_to(32);
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = report_crash, .sa_flags = SA_RESETHAND}, NULL);
    expect_kernels_fault();
    EXPECT(!own_faults);
    return *(volatile char *)own_page;
}

/* As a server does that takes its signals with sigwait. */
static int every_signal_is_blocked(void) {
    sigset_t all;
    count_to(32);
    sigfillset(&all);
    sigdelset(&all, SIGALRM);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    expect_kernels_fault();
    return 0;
}

static atomic_int ticks;
static _Thread_local bool is_main_thread;

static void tick(int number) {
    (void)number;
    EXPECT(is_main_thread);
    ticks++;
}

/* The handler does not restart calls, so every wait and read of ours is interrupted. */
static int a_timer_interrupts_everything(void) {
    is_main_thread = true;
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = tick}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, NULL);
    while (ticks < 1000) count_to(1 << 18);
    return 0;
}

/* Floating-point modes */

/* cuBLAS does its work in this way. */
static CUresult expect_default_mode(const void *data, void *const *addresses) {
    (void)data, (void)addresses;
    EXPECT((_mm_getcsr() & ~_MM_EXCEPT_MASK) == _MM_MASK_MASK);
    return CUDA_SUCCESS;
}

/* The expected bits are IEEE 754's, rounded to nearest. */
static int kernels_ignore_the_hosts_float_mode(void) {
    static const int roundings[] = {FE_DOWNWARD, FE_UPWARD, FE_TOWARDZERO};
    for (size_t i = 0; i < COUNT_OF(roundings); i++) {
        pid_t child = fork_with_deadline();
        if (child) {
            EXPECT(status_of(child) == 0);
            continue;
        }
        fesetround(roundings[i]);
        feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW | FE_UNDERFLOW);
        _mm_setcsr(_mm_getcsr() | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON);
        unsigned mode = _mm_getcsr() & ~_MM_EXCEPT_MASK;
        volatile uint32_t *cells = mapped_cells(4);
        cells[2] = 0x00800000;
        MUST(start(THIRD, 1, 1, NULL, cells, i == 1 ? 25 : 3));
        EXPECT(!lockstepLaunchHostWork(NULL, expect_default_mode, NULL, 0, NULL, 0, (LockstepCost){0}));
        count_to(1 << 18);
        EXPECT(cells[0] == (i == 1 ? 0x3d23d70a : 0x3eaaaaab));
        EXPECT(cells[1] == 0x3dcccccd && cells[2] == 0x00400000 && (cells[3] & 0x7fffffff) > 0x7f800000);
        EXPECT(fegetround() == roundings[i] && (_mm_getcsr() & ~_MM_EXCEPT_MASK) == mode && !fetestexcept(FE_INVALID));

        CUmodule module;
        CUdeviceptr address;
        uint64_t bits[3];
        EXPECT(!cuModuleLoadData(&module, ".version 8.0\n.target sm_90\n.address_size 64\n"
                                          ".global .f64 x[3] = {0.1, 1.0 / 3.0, 1e308 * 10.0};"));
        EXPECT(!cuModuleGetGlobal(&address, NULL, module, "x") && !cuMemcpyDtoH(bits, address, sizeof bits));
        EXPECT(bits[0] == 0x3fb999999999999a && bits[1] == 0x3fd5555555555555 && bits[2] == 0x7ff0000000000000);
        break;
    }
    return 0;
}

int main(int argc, char **argv) {
    static const Case cases[] = {
        CASE(children_forked_first_have_a_device_each),
        CASE(children_forked_during_the_first_compile_exit, .settings = NO_CACHE),
        CASE(a_child_of_a_busy_parent_is_refused_and_exits),
        CASE(a_command_runs_during_a_kernel),
        CASE(ctrl_c_ends_a_kernel, .status = -SIGINT),
        CASE(a_handler_exits_during_a_kernel, .status = OWN_STATUS),
        CASE(a_handler_exits_inside_a_call),
        CASE(a_thread_exits_while_another_calls),
        CASE(a_thread_exits_while_another_compiles, .settings = NO_CACHE),
        CASE(a_callback_exits, .status = OWN_STATUS),
        CASE(main_returns_during_a_kernel, .status = OWN_STATUS),
        CASE(a_fault_handler_installed_first, .status = -SIGSEGV, .says = "both were handled"),
        CASE(a_fault_handler_installed_later, .status = -SIGSEGV, .says = "both were handled"),
        CASE(a_crash_reporter_runs_once, .status = -SIGSEGV, .says = "the device's\ncrashed"),
        CASE(every_signal_is_blocked, .says = "illegal address"),
        CASE(a_timer_interrupts_everything, .settings = NO_CACHE),
        CASE(kernels_ignore_the_hosts_float_mode, .settings = NO_CACHE),
    };
    return run_cases(argc, argv, cases, COUNT_OF(cases));
}
