/* A worker is busy, searching (spinning, or on its way to) or asleep. It finds two kinds of work: offers to help with
 * a job, which it may ignore, and tasks, which must run.
 *
 * Nobody joins an offer once there are as many busy threads as cores. While a task waits, some worker is searching or
 * is watching (asleep with a timer), and a watcher starts the task even on a full machine: the busy threads may be
 * waiting for it. */
#include "engine/workers.h"

#include "base/bits.h"
#include "base/journal.h"
#include "base/machine.h"
#include "base/ranks.h"

#include <fenv.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <utlist.h>

enum {
    SPIN_TIME = 200 * MICROSECOND,
    GRACE_TIME = 3 * MICROSECOND,    /* for the poster of a task to withdraw it */
    PATIENCE_TIME = 2 * MILLISECOND, /* before a task starts on a full machine */
    MAX_CORES = 1024,
    MAX_EXTRA_THREADS = 128, /* the most kernels that a GPU runs at once */
    MAX_OFFERS = 64,
    STACK_BYTES = 16 << 20,
    CACHE_LINE = 64,
};

/* Fields of Offer.state. */
enum {
    ONE_RUNNING = 1,
    ONE_TICKET = 1 << 12,
    OWNER_ASLEEP = 1 << 24,
    CLAIMED = 1 << 25,
    RUNNING_MASK = ONE_TICKET - ONE_RUNNING,
    TICKET_MASK = OWNER_ASLEEP - ONE_TICKET,
};

typedef struct {
    _Alignas(CACHE_LINE) atomic_uint state;
    void (*job)(void *data);
    void *data;
} Offer;

/* Fields of pool.census. Other threads count as busy while they are in workers_run. */
enum { ONE_SEARCHING = 1, ONE_BUSY = 1 << 16 };

static struct {
    Offer offers[MAX_OFFERS];
    _Alignas(CACHE_LINE) atomic_uint census;
    _Alignas(CACHE_LINE) atomic_uint offers_used;
    _Atomic uint64_t first_ticket; /* of the oldest task, or 0 */

    _Alignas(CACHE_LINE) pthread_mutex_t lock;
    atomic_uint wake_ups; /* granted to sleepers, who already count as searching */
    unsigned threads, asleep;
    bool watched;
    WorkerTask *tasks;
    uint64_t last_ticket;
} pool = {.lock = PTHREAD_MUTEX_INITIALIZER};

static unsigned cores;
static _Thread_local bool counted_as_busy;

static unsigned busy_in(unsigned census) { return census / ONE_BUSY; }
static unsigned searching_in(unsigned census) { return census % ONE_BUSY; }
static bool core_is_free(void) { return busy_in(pool.census) < cores; }

/* A child of fork has none of our threads, and starts its own when it needs them. */
static void forget_threads(void) {
    memset(&pool, 0, sizeof pool);
    pthread_mutex_init(&pool.lock, NULL);
}

static void count_cores(void) {
    const char *setting = getenv("LOCKSTEP_THREADS");
    if (setting && *setting) {
        char *end;
        unsigned long wanted = strtoul(setting, &end, 10);
        if (!*end && wanted && wanted <= MAX_CORES)
            cores = (unsigned)wanted;
        else
            say("ignoring LOCKSTEP_THREADS=%s; give a number from 1 to %d", setting, MAX_CORES);
    }
    if (!cores) cores = machine_cores() / ranks_on_machine();
    cores = MAX(1, MIN(cores, MAX_CORES));
    pthread_atfork(NULL, NULL, forget_threads);
}

unsigned workers_count(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, count_cores);
    return cores;
}

static void *worker_main(void *unused);

/* The program's signals are for the program's threads. */
static sigset_t blocked_signals(void) {
    static const int ours[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGABRT, JOURNAL_WHERE_SIGNAL};
    sigset_t blocked;
    sigfillset(&blocked);
    for (size_t i = 0; i < COUNT_OF(ours); i++) sigdelset(&blocked, ours[i]);
    return blocked;
}

static bool start_thread(void) {
    sigset_t blocked = blocked_signals();
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    pthread_attr_setsigmask_np(&attributes, &blocked);
    pthread_t thread;
    bool started = !pthread_create(&thread, &attributes, worker_main, NULL);
    pthread_attr_destroy(&attributes);
    return started;
}

/* Makes `count` more workers search, and releases the lock. */
static void recruit_and_unlock(unsigned count) {
    unsigned woken = MIN(count, pool.asleep);
    unsigned created = MIN(count - woken, cores + MAX_EXTRA_THREADS - pool.threads);
    pool.asleep -= woken;
    pool.threads += created;
    if (woken) pool.wake_ups += woken;
    if (woken + created) pool.census += (woken + created) * ONE_SEARCHING;
    pthread_mutex_unlock(&pool.lock);
    if (woken) machine_wake(&pool.wake_ups, woken);
    while (created && start_thread()) created--;
    if (!created) return;
    pthread_mutex_lock(&pool.lock);
    pool.threads -= created;
    pool.census -= created * ONE_SEARCHING;
    pthread_mutex_unlock(&pool.lock);
}

static void look_after_tasks_and_unlock(void) {
    recruit_and_unlock(pool.tasks && !searching_in(pool.census) && (!pool.watched || core_is_free()));
}

/* Offers. */

static bool take_ticket(Offer *offer) {
    for (unsigned state = offer->state; state & TICKET_MASK;)
        if (atomic_compare_exchange_weak(&offer->state, &state, state - ONE_TICKET + ONE_RUNNING)) return true;
    return false;
}

static Offer *open_offer(void) {
    for (unsigned i = 0, used = pool.offers_used; i < used; i++)
        if (pool.offers[i].state & TICKET_MASK) return core_is_free() ? &pool.offers[i] : NULL;
    return NULL;
}

static bool help(void) {
    Offer *offer = open_offer();
    if (!offer || !take_ticket(offer)) return false;
    pool.census += ONE_BUSY - ONE_SEARCHING;
    if (pool.first_ticket) {
        pthread_mutex_lock(&pool.lock);
        look_after_tasks_and_unlock();
    }
    offer->job(offer->data);
    pool.census -= ONE_BUSY - ONE_SEARCHING;
    unsigned state = atomic_fetch_sub(&offer->state, ONE_RUNNING) - ONE_RUNNING;
    if ((state & (RUNNING_MASK | OWNER_ASLEEP)) == OWNER_ASLEEP) machine_wake(&offer->state, 1);
    return true;
}

static Offer *make_offer(unsigned helpers, void (*job)(void *data), void *data) {
    for (unsigned i = 0; i < MAX_OFFERS; i++) {
        Offer *offer = &pool.offers[i];
        if (!atomic_compare_exchange_strong(&offer->state, &(unsigned){0}, CLAIMED)) continue;
        for (unsigned used = pool.offers_used; used <= i;)
            atomic_compare_exchange_weak(&pool.offers_used, &used, i + 1);
        offer->job = job;
        offer->data = data;
        offer->state = CLAIMED + helpers * ONE_TICKET;
        return offer;
    }
    return NULL;
}

static void close_offer(Offer *offer) {
    unsigned state = atomic_fetch_and(&offer->state, ~(unsigned)TICKET_MASK);
    for (uint64_t start = state & RUNNING_MASK ? machine_nanoseconds() : 0; state & RUNNING_MASK;
         state = offer->state) {
        if (machine_nanoseconds() - start < SPIN_TIME)
            machine_relax();
        else if ((state = atomic_fetch_or(&offer->state, OWNER_ASLEEP) | OWNER_ASLEEP) & RUNNING_MASK)
            machine_sleep(&offer->state, state, 0);
    }
    atomic_store_explicit(&offer->state, 0, memory_order_release);
}

static unsigned missing_helpers(unsigned helpers) {
    unsigned census = pool.census, wanted = MIN(helpers, cores - MIN(cores, busy_in(census)));
    return wanted - MIN(wanted, searching_in(census));
}

void workers_run(unsigned helpers, void (*job)(void *data), void *data) {
    unsigned others = workers_count() - 1;
    helpers = MIN(helpers, others);
    if (!helpers) {
        job(data);
        return;
    }
    bool was_counted = counted_as_busy;
    counted_as_busy = true;
    if (!was_counted) pool.census += ONE_BUSY;
    Offer *offer = make_offer(helpers, job, data);
    if (offer && missing_helpers(helpers)) {
        pthread_mutex_lock(&pool.lock);
        recruit_and_unlock(missing_helpers(helpers));
    }
    job(data);
    if (offer) close_offer(offer);
    if (!was_counted) pool.census -= ONE_BUSY;
    counted_as_busy = was_counted;
}

/* Tasks. */

void workers_post(WorkerTask *task) {
    workers_count();
    pthread_mutex_lock(&pool.lock);
    task->ticket = ++pool.last_ticket;
    DL_APPEND(pool.tasks, task);
    pool.first_ticket = pool.tasks->ticket;
    look_after_tasks_and_unlock();
}

static void unlist_task(WorkerTask *task) {
    DL_DELETE(pool.tasks, task);
    task->ticket = 0;
    pool.first_ticket = pool.tasks ? pool.tasks->ticket : 0;
}

bool workers_withdraw(WorkerTask *task) {
    pthread_mutex_lock(&pool.lock);
    bool waiting = task->ticket != 0;
    if (waiting) unlist_task(task);
    pthread_mutex_unlock(&pool.lock);
    return waiting;
}

/* Runs the oldest task if it is still the one with that ticket. */
static void run_task(uint64_t ticket) {
    pthread_mutex_lock(&pool.lock);
    WorkerTask *task = pool.tasks && pool.tasks->ticket == ticket ? pool.tasks : NULL;
    if (task) {
        unlist_task(task);
        pool.census += ONE_BUSY - ONE_SEARCHING;
    }
    look_after_tasks_and_unlock();
    if (!task) return;
    task->run(task);
    pool.census -= ONE_BUSY - ONE_SEARCHING;
}

/* A worker's life. */

/* When nothing is busy, the program's own thread is taken to need a core. */
static bool may_spin(void) {
    unsigned census = pool.census;
    return MAX(busy_in(census), 1) + searching_in(census) <= cores;
}

static void search(void) {
    uint64_t now = machine_nanoseconds(), last_work = now, seen_ticket = 0, seen_at = now;
    for (unsigned turn = 0; now - last_work < SPIN_TIME; turn++, now = machine_nanoseconds()) {
        uint64_t ticket = pool.first_ticket;
        if (ticket != seen_ticket) {
            seen_ticket = ticket;
            last_work = seen_at = now;
        }
        bool due = ticket && now - seen_at >= GRACE_TIME && core_is_free();
        if (due) run_task(ticket);
        if (due || help()) last_work = machine_nanoseconds();
        /* Seldom, since reading the census slows those who are changing it. */
        if (turn % 64 == 63 && !may_spin()) return;
        machine_relax();
    }
}

/* Stops searching until there is a reason to. Returns the ticket of a task that must start at once, or 0. */
static uint64_t rest(void) {
    pthread_mutex_lock(&pool.lock);
    pool.census -= ONE_SEARCHING;
    uint64_t urgent = 0;
    for (bool woken = false; !woken;) {
        uint64_t ticket = pool.first_ticket;
        if (ticket && core_is_free()) urgent = ticket;
        if (urgent || open_offer()) {
            pool.census += ONE_SEARCHING;
            break;
        }
        bool watching = ticket && !pool.watched;
        pool.watched |= watching;
        pool.asleep++;
        pthread_mutex_unlock(&pool.lock);
        machine_sleep(&pool.wake_ups, 0, watching ? PATIENCE_TIME : 0);
        pthread_mutex_lock(&pool.lock);
        if (watching) pool.watched = false;
        woken = pool.wake_ups != 0;
        if (woken) {
            pool.wake_ups--;
        } else {
            pool.asleep--;
            if (watching && pool.first_ticket == ticket) urgent = ticket;
        }
    }
    pthread_mutex_unlock(&pool.lock);
    return urgent;
}

static void *worker_main(void *unused) {
    sigset_t blocked = blocked_signals();
    pthread_sigmask(SIG_SETMASK, &blocked, NULL); /* a sanitizer in the program undoes the attribute */
    pthread_setname_np(pthread_self(), "lockstep");
    fesetenv(FE_DFL_ENV);
    counted_as_busy = true;
    for (;;) {
        search();
        uint64_t urgent = rest();
        if (urgent) run_task(urgent);
    }
    return unused;
}

bool workers_spin_for_change(const atomic_uint *word, unsigned value) {
    for (uint64_t start = machine_nanoseconds(); *word == value; machine_relax()) {
        unsigned census = pool.census;
        if (busy_in(census) + searching_in(census) >= workers_count()) return false;
        if (machine_nanoseconds() - start >= SPIN_TIME) return false;
    }
    return true;
}

void workers_nap(long nanoseconds) {
    if (counted_as_busy) pool.census -= ONE_BUSY;
    nanosleep(&(struct timespec){.tv_nsec = nanoseconds}, NULL);
    if (counted_as_busy) pool.census += ONE_BUSY;
}
