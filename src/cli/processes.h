/* Every process below this one, found through /proc. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Orphans stay below this process from now on, so that none escapes the functions here. */
void processes_adopt_orphans(void);

/* Whether they hold more than `limit` bytes of memory together. A page that they share counts once. */
bool processes_exceed(uint64_t limit);

void processes_signal_threads(int signal);

/* Returns when they are gone. */
void processes_kill(void);
