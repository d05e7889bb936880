/* What `profile` and `compare` share: a folder for the records of a run (base/record.h), and the reports made of them.
 */
#pragma once

#include "cli/commands.h"
#include "report/profile/profile.h"

/* --json, --html and --trace. */
extern const Option report_options[];

enum { REPORT_FORMATS = 3 };

typedef struct {
    const char *paths[REPORT_FORMATS];
    FILE *files[REPORT_FORMATS];
} ReportFiles;

/* An OptionTaker for a ReportFiles. */
bool report_option_take(void *files, int argc, char **argv, int *next);

/* Before the run, so that a bad path costs no time. */
void report_files_open(ReportFiles *files);

/* Writes and closes them, or quits. */
void report_files_write(ReportFiles *files, const Profile *profile);

/* The model that the settings name, or quits. */
const GpuModel *chosen_model(void);

/* A new scratch folder, which is removed at exit if not before. */
const char *records_start(void);

/* `argv` is the command that was run. The folder must stay until the profile has been written. */
Profile records_read(const char *folder, const char *const *argv);
