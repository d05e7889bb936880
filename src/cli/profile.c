/* lockstep profile */
#include "cli/records.h"
#include "cli/run.h"
#include "cli/scratch.h"

#include <stdlib.h>

static const Option profile_options[] = {
    {'c', "cold", NULL, "start every launch with empty caches, as Nsight Compute does"},
    {0},
};

typedef struct {
    ReportFiles files;
    bool is_cold;
    const char *folder;
    const char *const *argv;
} Request;

static bool take_option(void *data, int argc, char **argv, int *next) {
    Request *request = data;
    if (!option_take(profile_options, argc, argv, next)) return report_option_take(&request->files, argc, argv, next);
    return request->is_cold = true;
}

static void conclude(void *data, RunRecord *record) {
    Request *request = data;
    Profile profile = records_read(request->folder, request->argv);
    profile.is_cold = request->is_cold;
    if (record->started) profile_print(&profile, stderr);
    report_files_write(&request->files, &profile);
    profile_free(&profile);
    scratch_remove(request->folder);
}

static int run(int argc, char **argv) {
    Request request = {0};
    unsetenv("LOCKSTEP_ON");
    RunOptions options = run_options_parse_with(argc, argv, take_option, &request);
    const char *device = getenv("LOCKSTEP_ON");
    if (device && !is_one_of(device, "auto cpu"))
        quit("profile predicts from a run on the CPU; to measure a GPU, use `lockstep compare`");
    setenv("LOCKSTEP_ON", "cpu", 1);
    setenv("LOCKSTEP_COLD", request.is_cold ? "1" : "0", 1);
    chosen_model();
    report_files_open(&request.files);
    request.argv = options.argv.items;
    setenv("LOCKSTEP_PROFILE", request.folder = records_start(), 1);
    return run_program(options, conclude, &request);
}

const Command profile_command = {
    .name = "profile",
    .run = run,
    .purpose = "run it, and predict its time on a real GPU, whether that pays, and what to improve",
    .usage = RUN_USAGE,
    .description =
        "Runs a program on the CPU, as `lockstep run` does, counts what its kernels do, and predicts how it would\n"
        "run on a GPU. The program's CUDA events return the predicted times.",
    .options = {profile_options, report_options, device_options, run_options},
    .examples = "lockstep profile transpose.cu\n"
                "lockstep profile --gpu h200 --html report.html ./solver input.dat",
    .notes = "The report goes to standard error. The exit status is that of `lockstep run`.",
};
