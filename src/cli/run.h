/* Running a program, for the commands that do. */
#pragma once

#include "cli/outcome.h"
#include "cli/run_options.h"

#include <jansson.h>

/* Returns the exit status. `conclude`, if not NULL, may add to the record once the program has ended. */
int run_program(RunOptions options, void (*conclude)(void *data, RunRecord *record), void *data);

/* Opens a file that the command writes. Under an MPI launcher, "summary.json" becomes "summary.rank3.json". */
FILE *open_output(const char *path, const char *what);

/* Writes the document to such a file and closes it, or quits. Takes the reference. */
void write_json(FILE *file, const char *path, const char *what, json_t *document);

/* An AddressLookUp, for reports that name the host's lines. */
const char *look_up_addresses(const char *object, const uint64_t *addresses, uint32_t count);
