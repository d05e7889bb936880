#include "base/ranks.h"

#include <stdlib.h>

/* Open MPI's variable, else that of MPICH and its relatives. */
static int launcher_value(const char *open_mpi, const char *mpich) {
    const char *text = getenv(open_mpi) ? getenv(open_mpi) : getenv(mpich);
    return text ? (int)strtol(text, NULL, 10) : -1;
}

int rank_in_job(void) { return launcher_value("OMPI_COMM_WORLD_RANK", "PMI_RANK"); }

unsigned ranks_on_machine(void) {
    int count = launcher_value("OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS");
    return count > 1 ? (unsigned)count : 1;
}
