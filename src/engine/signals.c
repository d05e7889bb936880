/* A program's handler often passes faults on to the one that it replaced, which is ours. If ours then went back to the
 * program's newest, the two would loop. So each time that we take a signal back we use another entry point, which
 * knows what lay beneath it. */
#include "engine/signals.h"

#include "base/bits.h"

#include <pthread.h>

/* Looking takes two system calls, which would show in a long series of brief launches. There it is done less often. */
enum { ALWAYS_CHECKED_CALLS = 256, CALLS_PER_CHECK = 64 };
enum { LAYERS = 8 };

typedef struct {
    int number;
    unsigned top;
    struct sigaction beneath[LAYERS];
} Stack;

static Stack stacks[] = {{.number = SIGSEGV}, {.number = SIGBUS}};
static FaultHandler *our_handler;

/* As the kernel would have called it. */
static void pass_on(const struct sigaction *action, int number, siginfo_t *info, void *context) {
    if (action->sa_handler == SIG_DFL || action->sa_handler == SIG_IGN) {
        sigaction(number, action, NULL);
        if (info->si_code <= 0) raise(number); /* a real fault comes again by itself */
        return;
    }
    if (action->sa_flags & SA_RESETHAND) signal(number, SIG_DFL);
    sigset_t blocked = action->sa_mask;
    if (!(action->sa_flags & SA_NODEFER)) sigaddset(&blocked, number);
    pthread_sigmask(SIG_BLOCK, &blocked, NULL);
    if (action->sa_flags & SA_SIGINFO)
        action->sa_sigaction(number, info, context);
    else
        action->sa_handler(number);
}

static void dispatch(unsigned layer, int number, siginfo_t *info, void *context) {
    if (info->si_code <= 0 || !our_handler(info, context))
        pass_on(&stacks[number == SIGBUS].beneath[layer], number, info, context);
}

#define EACH_LAYER(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7)
#define DEFINE(layer)                                                                                                  \
    static void on_fault_##layer(int number, siginfo_t *info, void *context) { dispatch(layer, number, info, context); }
#define LIST(layer) on_fault_##layer,
EACH_LAYER(DEFINE)
static void (*const entry_points[LAYERS])(int, siginfo_t *, void *) = {EACH_LAYER(LIST)};

static bool is_ours(const struct sigaction *action) {
    for (unsigned layer = 0; layer < LAYERS; layer++)
        if (action->sa_sigaction == entry_points[layer]) return true;
    return false;
}

static void take(Stack *stack, bool is_first) {
    struct sigaction action;
    sigaction(stack->number, NULL, &action);
    if (is_ours(&action) && action.sa_flags & SA_SIGINFO) return;
    if (!is_ours(&action)) { /* or else the program has put ours back with signal(), which loses the flags */
        bool is_new = !is_first && action.sa_handler != stack->beneath[stack->top].sa_handler;
        if (is_new && stack->top + 1 < LAYERS) stack->top++;
        stack->beneath[stack->top] = action;
        action.sa_sigaction = entry_points[stack->top];
    }
    /* Our handler leaves by a jump, so the signal must not stay blocked. */
    action = (struct sigaction){.sa_sigaction = action.sa_sigaction, .sa_flags = SA_SIGINFO | SA_NODEFER | SA_ONSTACK};
    sigaction(stack->number, &action, NULL);
}

static void take_all(bool is_first) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    for (Stack *stack = stacks; stack < stacks + COUNT_OF(stacks); stack++) take(stack, is_first);
    pthread_mutex_unlock(&lock);
}

void signals_start(FaultHandler *handler) {
    our_handler = handler;
    take_all(true);
}

void signals_reclaim(bool is_brief) {
    static _Thread_local uint64_t calls __attribute__((tls_model("initial-exec")));
    if ((is_brief && calls++ >= ALWAYS_CHECKED_CALLS && calls % CALLS_PER_CHECK) || !our_handler) return;
    struct sigaction action;
    sigaction(SIGSEGV, NULL, &action);
    if (!is_ours(&action) || !(action.sa_flags & SA_SIGINFO)) take_all(false);
    /* A fault that is blocked ends the process, so no program can depend on blocking it. */
    sigset_t faults;
    sigemptyset(&faults);
    for (size_t i = 0; i < COUNT_OF(stacks); i++) sigaddset(&faults, stacks[i].number);
    pthread_sigmask(SIG_UNBLOCK, &faults, NULL);
}
