#include "cli/replay.h"

#include "cli/environment.h"
#include "cli/scratch.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

Replay replay_open(void) {
    Replay replay = {.start = lseek(STDIN_FILENO, 0, SEEK_CUR), .kept = -1};
    if (replay.start >= 0 || errno == EBADF) return replay;
    const char *path;
    replay.kept = scratch_file(temporary_folder(), "input", &path);
    unlink(path);
    return replay;
}

/* False once the run is over. */
static bool wait_until(const Replay *replay, int fd, short event) {
    struct pollfd waits[] = {{replay->stop, POLLIN, 0}, {fd, event, 0}};
    while (poll(waits, 2, -1) < 0 && errno == EINTR) {
    }
    return !waits[0].revents;
}

static void keep_more(Replay *replay) {
    char buffer[1 << 16];
    ssize_t count = read(STDIN_FILENO, buffer, sizeof buffer);
    if (count < 0 && errno == EAGAIN) return;
    replay->has_lost_input = count > 0 && write(replay->kept, buffer, (size_t)count) != count;
    replay->has_ended = count <= 0 || replay->has_lost_input;
    if (!replay->has_ended) replay->kept_bytes += count;
}

static void *feed(void *data) {
    Replay *replay = data;
    int run = replay->to_run[1];
    for (off_t given = 0; wait_until(replay, run, POLLOUT);) {
        if (given < replay->kept_bytes) {
            char buffer[PIPE_BUF]; /* so much is written without waiting */
            ssize_t count = pread(replay->kept, buffer, sizeof buffer, given);
            if (count <= 0 || write(run, buffer, (size_t)count) != count) break;
            given += count;
        } else if (!replay->has_ended && wait_until(replay, STDIN_FILENO, POLLIN)) {
            keep_more(replay);
        } else {
            break;
        }
    }
    close(run);
    return NULL;
}

void replay_begin(Replay *replay) {
    if (replay->kept < 0) {
        lseek(STDIN_FILENO, replay->start, SEEK_SET);
        return;
    }
    pthread_attr_t attributes;
    sigset_t all;
    sigfillset(&all);
    pthread_attr_init(&attributes);
    pthread_attr_setsigmask_np(&attributes, &all);
    replay->stop = eventfd(0, EFD_CLOEXEC);
    if (replay->stop < 0 || pipe2(replay->to_run, O_CLOEXEC) ||
        (errno = pthread_create(&replay->feeder, &attributes, feed, replay)))
        quit("cannot pass on standard input: %s", strerror(errno));
    pthread_attr_destroy(&attributes);
}

/* The pipe ends only once this process too has closed it for writing. The feeder may have done that before the fork,
 * but nothing has been opened since. */
void replay_connect(const Replay *replay) {
    if (replay->kept < 0) return;
    close(replay->to_run[1]);
    dup2(replay->to_run[0], STDIN_FILENO);
}

void replay_end(Replay *replay) {
    if (replay->kept < 0) return;
    eventfd_write(replay->stop, 1);
    pthread_join(replay->feeder, NULL);
    close(replay->stop);
    close(replay->to_run[0]);
    if (replay->has_lost_input)
        quit("there is no room in %s for a copy of standard input; set TMPDIR, or give the input as a file",
             temporary_folder());
}
