/* Sharing SIGSEGV and SIGBUS with the program, which may install handlers of its own at any time. */
#pragma once

#include <signal.h>
#include <stdbool.h>

/* Returns whether it has dealt with the fault. If not, the program's handler or the default action gets it. */
typedef bool FaultHandler(const siginfo_t *info, void *context);

void signals_start(FaultHandler *handler);

/* Makes sure that this thread's faults still come to that handler first. Call it before running a kernel. */
void signals_reclaim(bool is_brief);
