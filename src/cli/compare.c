/* lockstep compare */
#include "base/journal.h"
#include "base/machine.h"
#include "cli/driver.h"
#include "cli/environment.h"
#include "cli/records.h"
#include "cli/replay.h"
#include "cli/reporting.h"
#include "cli/run.h"
#include "cli/scratch.h"
#include "report/compare/agreement.h"
#include "report/compare/breakdown.h"

#include <ctype.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static const Option compare_options[] = {
    {'t', "tolerance", "X", "the relative error that counts as rounding (default 1e-4, and 1e-10 in doubles)"},
    {'g', "gpu", "MODEL", "the GPU to predict for (default: this machine's if there is a model of it, else h100)"},
    {0},
};

typedef struct {
    ReportFiles files;
    Tolerance tolerance;
} Request;

/* Each run is supervised by a process of its own, so this is in memory that they share. */
typedef struct {
    RunOptions options;
    const char *device, *measured, *modelled; /* the last two are folders of records; the last may be NULL */
    const Replay *input;
    Ending ending;  /* of the supervisor */
    RunSpan span;   /* all 0 unless the program started */
    bool was_ended; /* by a limit, by the user or by a failed exec, and not by itself */
} Run;

static bool take_option(void *data, int argc, char **argv, int *next) {
    Request *request = data;
    int after = *next;
    /* --gpu is left to the parser of `run`. */
    if (option_take(compare_options, argc, argv, &after) != 't')
        return report_option_take(&request->files, argc, argv, next);
    char *end;
    double tolerance = strtod(optarg, &end);
    if (end == optarg || *end || !(tolerance >= 0 && tolerance < 1))
        quit("--tolerance takes a number from 0 to below 1, such as 1e-3, not `%s`", optarg);
    request->tolerance = (Tolerance){tolerance, tolerance};
    *next = after;
    return true;
}

/* "NVIDIA GeForce RTX 4090" is the model rtx4090, but "NVIDIA L40S" is not l4. */
static const char *model_of(const char *device_name) {
    char *name = text_format("%s", device_name), *end = name;
    for (const char *letter = device_name; *letter; letter++)
        if (isalnum((unsigned char)*letter) || (letter > device_name && isdigit((unsigned char)letter[-1])))
            *end++ = (char)tolower((unsigned char)*letter);
    *end = '\0';
    for (const BuiltInModel *model = built_in_models; model->name; model++) {
        const char *found = strstr(name, model->name);
        if (found && !isalnum((unsigned char)found[strlen(model->name)])) return model->name;
    }
    return NULL;
}

static bool is_interruption(int status) {
    int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    return signal == SIGINT || signal == SIGTERM || signal == SIGHUP || signal == SIGQUIT || signal == SIGKILL;
}

static void note_ending(void *data, RunRecord *record) {
    Run *run = data;
    int status = record->ending.wait_status;
    run->was_ended =
        record->ending.limit || is_interruption(status) ||
        (!record->launches && (shell_status(status) == EXIT_NOT_FOUND || shell_status(status) == EXIT_CANNOT_RUN));
    if (record->started)
        run->span = (RunSpan){(double)record->start.time / MICROSECOND, (double)record->ending.time / MICROSECOND,
                              record->start.pid};
}

static void supervise_run(void *data) {
    Run *run = data;
    replay_connect(run->input);
    setenv("LOCKSTEP_ON", run->device, 1);
    setenv("LOCKSTEP_MEASURE", run->measured, 1);
    unsetenv("LOCKSTEP_PROFILE");
    if (run->modelled) setenv("LOCKSTEP_PROFILE", run->modelled, 1);
    _exit(run_program(run->options, note_ending, run));
}

/* True if the program ran until it ended by itself. */
static bool make_run(Run *run, Replay *replay) {
    sigset_t signals;
    sigprocmask(SIG_SETMASK, NULL, &signals);
    run->input = replay;
    replay_begin(replay);
    run->ending = supervise(supervise_run, run, (Limits){0});
    replay_end(replay);
    sigprocmask(SIG_SETMASK, &signals, NULL);
    return run->span.pid && !run->was_ended;
}

static void note_staging(void *was_staged, const Step *step) { *(bool *)was_staged |= step->flags & STEP_STAGED; }

static void add_remarks(Profile *report, const Run *gpu, const Run *cpu) {
#define REMARK(...) vec_push(&command_arena, &report->remarks, text_format(__VA_ARGS__))
    int on_gpu = shell_status(gpu->ending.wait_status), on_cpu = shell_status(cpu->ending.wait_status);
    if (on_gpu != on_cpu) REMARK("The exit status was %d on the CPU and %d on the GPU.", on_cpu, on_gpu);
    json_object_set_new(report->extra, "exit_status", json_pack("{s:i, s:i}", "cpu", on_cpu, "gpu", on_gpu));
    if (report->processes.count && !report->on_gpu->processes.count)
        REMARK("Only whole runs were timed, and the CPU's with the model's own work, because the program calls the "
               "driver itself rather than through lockstep's runtime.");
    bool has_library = false, was_staged = false;
    vec_each(process, &report->on_gpu->processes) profile_each_step(report->on_gpu, process, note_staging, &was_staged);
    if (was_staged)
        REMARK("lockstep sped up the large copies. The prediction is for NVIDIA's runtime, whose copies "
               "LOCKSTEP_STAGING=off measures.");
    vec_each(kernel, &report->kernels) has_library |= kernel->is_library;
    if (has_library) REMARK("cuBLAS is not timed by itself, so the measured columns count it as the program's own.");
#undef REMARK
}

static double kernels_on_cpu_us(const Profile *predicted) {
    double time_us = 0;
    vec_each(kernel, &predicted->kernels) time_us += kernel->is_library ? 0 : kernel->cpu_us;
    return time_us;
}

static void write_report(Request *request, const Run *gpu, const Run *cpu, const char *device_name) {
    const char *const *argv = gpu->options.argv.items;
    Profile report = records_read(cpu->modelled, argv);
    Profile on_gpu = records_read(gpu->measured, argv), on_cpu = records_read(cpu->measured, argv);
    breakdown_run(&on_gpu, gpu->span, -1);
    breakdown_run(&on_cpu, cpu->span, on_cpu.processes.count ? kernels_on_cpu_us(&report) : -1);
    report.on_gpu = &on_gpu;
    report.on_cpu = &on_cpu;
    report.device_name = device_name;
    report.extra = json_object();
    agreement_judge(&report, request->tolerance, look_up_addresses, own_path("lib"));
    add_remarks(&report, gpu, cpu);
    profile_print(&report, stderr);
    report_files_write(&request->files, &report);
    json_decref(report.extra);
    profile_free(&on_cpu);
    profile_free(&on_gpu);
    profile_free(&report);
}

static int run(int argc, char **argv) {
    Request request = {.tolerance = {1e-4, 1e-10}};
    unsetenv("LOCKSTEP_ON");
    RunOptions options = run_options_parse_with(argc, argv, take_option, &request);
    if (getenv("LOCKSTEP_ON")) quit("compare runs on both the GPU and the CPU; leave out --on");
    require_gpu("`lockstep profile` predicts a GPU's times without one");
    setenv("LOCKSTEP_ON", "gpu", 1);
    const char *device_name = driver_check();
    setenv("LOCKSTEP_GPU", model_of(device_name) ?: "h100", 0);
    setenv("LOCKSTEP_COLD", "0", 1);
    chosen_model();
    report_files_open(&request.files);
    Replay replay = replay_open();

    Run *gpu = mmap(NULL, 2 * sizeof *gpu, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0), *cpu = gpu + 1;
    if (gpu == MAP_FAILED) quit("out of memory");
    *gpu = (Run){.options = options, .device = "gpu", .measured = records_start()};
    *cpu = (Run){.options = options, .device = "cpu", .measured = records_start(), .modelled = records_start()};
    cpu->options.summary_path = NULL;

    say("run 1 of 2, on the GPU");
    bool has_run = make_run(gpu, &replay);
    if (has_run) say("run 2 of 2, on the CPU");
    if (has_run && make_run(cpu, &replay))
        write_report(&request, gpu, cpu, device_name);
    else
        say("there is nothing to compare, since the program did not run to its end on the %s", has_run ? "CPU" : "GPU");
    scratch_remove(gpu->measured);
    scratch_remove(cpu->measured);
    scratch_remove(cpu->modelled);
    int status = gpu->ending.wait_status ?: cpu->ending.wait_status;
    if (WIFSIGNALED(status)) die_by_signal(WTERMSIG(status));
    return shell_status(status);
}

const Command compare_command = {
    .name = "compare",
    .run = run,
    .purpose = "run it twice, on an NVIDIA GPU and on the CPU, and compare their times and results",
    .usage = RUN_USAGE,
    .description =
        "Runs a program twice, first on the NVIDIA GPU and then on the CPU, with the same arguments and standard\n"
        "input. Whatever it prints or writes, it does twice. Reports where each run's time went, beside the model's\n"
        "prediction, which side won, and whether the data that was copied back from the device agreed.",
    .options = {compare_options, report_options, run_options},
    .examples = "lockstep compare saxpy.cu 100000000\n"
                "lockstep compare --html report.html ./solver < input.dat",
    .notes = "The report goes to standard error. The exit status is that of `lockstep run` on the GPU, or if that is\n"
             "0, on the CPU. Limits apply to each run, and --summary describes the GPU's.",
};
