/* What an MPI launcher says about this process. */
#pragma once

/* This process's rank, or -1 outside an MPI job. */
int rank_in_job(void);

/* How many ranks share this machine; 1 outside an MPI job. */
unsigned ranks_on_machine(void);
