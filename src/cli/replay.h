/* Gives several runs the same standard input. A file is rewound. A pipe or a terminal is read only while a run is under
 * way, and little ahead of it, so it need never end; what was read is kept for the next run. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <sys/types.h>

typedef struct {
    off_t start; /* where a file is read from, or -1 */
    int kept;    /* an unnamed file, or -1 if the input needs none */
    off_t kept_bytes;
    bool has_ended, has_lost_input;
    int to_run[2], stop;
    pthread_t feeder;
} Replay;

Replay replay_open(void);

/* Around each run. Between them, the forked child that will start it calls replay_connect. */
void replay_begin(Replay *replay);
void replay_connect(const Replay *replay);
void replay_end(Replay *replay);
