#include "cli/supervise.h"

#include "base/bits.h"
#include "base/journal.h"
#include "base/machine.h"
#include "cli/processes.h"
#include "tool/text.h"

#include <errno.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static const double memory_check_seconds = 0.02, seconds_between_questions = 0.004, idle_seconds = 3600;

static const int forwarded_signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM};

static double now(void) { return 1e-9 * (double)machine_nanoseconds(); }

static struct timespec duration(double seconds) {
    time_t whole = (time_t)seconds;
    return (struct timespec){whole, (long)(1e9 * (seconds - (double)whole))};
}

/* Collects adopted orphans too. */
static bool has_ended(pid_t child, int *wait_status) {
    int status;
    for (pid_t ended; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
        if (ended != child) continue;
        *wait_status = status;
        return true;
    }
    return false;
}

static Limit wait_for(pid_t child, const sigset_t *signals, Limits limits, int *wait_status) {
    double deadline = now() + limits.seconds;
    for (;;) {
        double pause = limits.bytes ? memory_check_seconds : idle_seconds;
        if (limits.seconds) pause = MIN(pause, MAX(deadline - now(), 0));
        struct timespec timeout = duration(pause);
        siginfo_t info;
        int signal = sigtimedwait(signals, &info, &timeout);
        /* What the terminal sends has reached the child already. */
        if (signal > 0 && signal != SIGCHLD && info.si_code != SI_KERNEL) kill(child, signal);

        if (has_ended(child, wait_status)) return LIMIT_NONE;
        if (limits.seconds && now() >= deadline) return LIMIT_TIME;
        if (limits.bytes && processes_exceed(limits.bytes)) return LIMIT_MEMORY;
    }
}

/* A thread knows its line only when it is caught in the kernel's own code, so it is asked several times. */
static void ask_where(void) {
    enum { QUESTIONS = 25 };
    struct timespec pause = duration(seconds_between_questions);
    for (int i = 0; i < QUESTIONS; i++) {
        processes_signal_threads(JOURNAL_WHERE_SIGNAL);
        nanosleep(&pause, NULL);
    }
}

Ending supervise(void (*child)(void *data), void *data, Limits limits) {
    sigset_t signals, inherited_mask;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    for (size_t i = 0; i < COUNT_OF(forwarded_signals); i++) sigaddset(&signals, forwarded_signals[i]);
    sigprocmask(SIG_BLOCK, &signals, &inherited_mask);
    signal(SIGCHLD, SIG_DFL); /* if ignored, the child would leave no status */
    bool is_limited = limits.seconds || limits.bytes;
    if (is_limited) processes_adopt_orphans();

    double start = now();
    pid_t id = fork();
    if (id < 0) quit("cannot start a process: %s", strerror(errno));
    if (id == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        sigprocmask(SIG_SETMASK, &inherited_mask, NULL);
        child(data);
        _exit(EXIT_LOCKSTEP);
    }

    Ending ending = {0};
    ending.limit = wait_for(id, &signals, limits, &ending.wait_status);
    ending.seconds = now() - start;
    ending.time = machine_nanoseconds();
    if (ending.limit) ask_where();
    if (is_limited) processes_kill();
    return ending;
}

void die_by_signal(int number) {
    setrlimit(RLIMIT_CORE, &(struct rlimit){0}); /* the child's core is the one to keep */
    signal(number, SIG_DFL);
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    raise(number);
}
