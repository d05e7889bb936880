/* What the commands that write reports share. */
#pragma once

#include <jansson.h>
#include <stdint.h>
#include <stdio.h>

/* Opens a file for a report, but not one that looks like code. Under an MPI launcher, "summary.json" becomes
 * "summary.rank3.json". */
FILE *open_output(const char *path, const char *what);

/* Writes the document to such a file and closes it, or quits. Takes the reference. */
void write_json(FILE *file, const char *path, const char *what, json_t *document);

/* An AddressLookUp, for reports that name the host's lines. */
const char *look_up_addresses(const char *object, const uint64_t *addresses, uint32_t count);
