#include "cli/records.h"

#include "base/setting.h"
#include "cli/environment.h"
#include "cli/reporting.h"
#include "cli/scratch.h"

#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

const Option report_options[] = {
    {1, "json", "FILE", "also write every launch and its counters to FILE"},
    {2, "html", "FILE", "also write a page with the annotated source, a roofline and the timeline"},
    {3, "trace", "FILE", "also write the timeline as a trace, which Perfetto opens"},
    {0},
};

static void (*const writers[REPORT_FORMATS])(const Profile *, FILE *) = {profile_write_json, profile_write_html,
                                                                         profile_write_trace};

static pid_t owner; /* of the folders */

bool report_option_take(void *files, int argc, char **argv, int *next) {
    int key = option_take(report_options, argc, argv, next);
    if (key) ((ReportFiles *)files)->paths[key - 1] = optarg;
    return key;
}

void report_files_open(ReportFiles *files) {
    for (int i = 0; i < REPORT_FORMATS; i++)
        if (files->paths[i]) files->files[i] = open_output(files->paths[i], "profile");
}

void report_files_write(ReportFiles *files, const Profile *profile) {
    for (int i = 0; i < REPORT_FORMATS; i++) {
        FILE *file = files->files[i];
        if (!file) continue;
        writers[i](profile, file);
        bool failed = ferror(file);
        if (fclose(file) || failed) quit("cannot write the profile to %s: %s", files->paths[i], strerror(errno));
    }
}

const GpuModel *chosen_model(void) {
    static GpuModel model;
    const char *choice = setting("LOCKSTEP_GPU", "h100");
    Error error;
    if (!*model.name && gpu_model_load(choice, &model, &error))
        quit("cannot use the GPU model `%s`: %s", choice, error.message);
    return &model;
}

/* A run may end in quit(), and so may a child of this process. */
static void remove_at_exit(int status, void *folder) {
    (void)status;
    if (getpid() == owner) scratch_remove(folder);
}

/* A long run's record is large, so it goes to disk rather than to /dev/shm. */
const char *records_start(void) {
    const char *folder = scratch_make(scratch_name());
    owner = getpid();
    on_exit(remove_at_exit, (void *)folder);
    return folder;
}

Profile records_read(const char *folder, const char *const *argv) {
    Profile profile = profile_read(&command_arena, folder, chosen_model(), look_up_addresses, own_path("lib"));
    for (; *argv; argv++) profile.command = text_format("%s%s%s", profile.command, *profile.command ? " " : "", *argv);
    return profile;
}
