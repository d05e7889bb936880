/* lockstep run */
#include "cli/run.h"

#include "base/machine.h"
#include "cli/commands.h"
#include "cli/driver.h"
#include "cli/environment.h"
#include "cli/reporting.h"
#include "cli/scratch.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { TEXTS_KEPT = 100 };

typedef struct {
    const RunOptions *options;
    Start *start; /* shared with the supervisor */
} Child;

/* The build is part of the child, so that the limits cover it. */
static void build_and_execute(void *data) {
    const Child *child = data;
    const Program *program = &child->options->program;
    const char *const *argv = child->options->argv.items;
    const char *executable = argv[0];
    int status = program->sources.count ? program_build(program, &executable) : 0;
    if (status) _exit(status);
    *child->start = (Start){machine_nanoseconds(), getpid()};
    execute(executable, argv);
}

static const char *start_journal(void) {
    /* In memory unless the user names a place: on a busy disk, making a file can take a second. */
    const char *folder = !getenv("TMPDIR") && access("/dev/shm", W_OK) == 0 ? "/dev/shm" : temporary_folder();
    const char *path;
    int fd = scratch_file(folder, "journal", &path);
    if (!journal_create(fd)) scratch_failed(path);
    close(fd);
    journal_is_active(); /* this process reports to the run above it, if any */
    setenv("LOCKSTEP_JOURNAL", path, 1);
    return path;
}

static void collect_event(void *data, JournalEvent event, const char *text) {
    Words *texts = &((RunRecord *)data)->events[event];
    if (texts->count == TEXTS_KEPT || words_contain(texts, text)) return;
    words_add(texts, text_format("%s", text));
    journal_record(event, text);
}

/* Defaults that fit other software to the CPU. The user's own settings win. */
static void set_cpu_defaults(void) {
    /* MPI ranks stand for GPUs rather than cores: any number may start, and each takes a share of all the cores. */
    setenv("OMPI_MCA_rmaps_base_oversubscribe", "1", 0);
    setenv("OMPI_MCA_hwloc_base_binding_policy", "none", 0);
    setenv("PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe", 0);
    setenv("PRTE_MCA_hwloc_default_binding_policy", "none", 0);
    /* For later targets Triton emits wgmma and tensor copies, which lockstep lacks. */
    setenv("TRITON_OVERRIDE_ARCH", "sm89", 0);
}

/* Of the answers to the question where, those that give a line, if any does. */
static Words most_exact(const Words *places) {
    Words with_line = {0};
    vec_each(place, places) {
        if (strstr(*place, "` at ")) words_add(&with_line, *place);
    }
    return with_line.count ? with_line : *places;
}

static void explain(const RunRecord *record, Limits limits) {
    const Words *running = &record->events[JOURNAL_RUNNING], *unsupported = &record->events[JOURNAL_UNSUPPORTED];
    const char *where = !record->started ? ", while building"
                        : running->count ? text_format(", in %s", running->items[0])
                                         : ", with no kernel running";
    switch (outcome_of(record)) {
    case OUTCOME_TIMEOUT: say("stopped at the time limit of %g s%s", limits.seconds, where); break;
    case OUTCOME_MEMORY_LIMIT:
        say("stopped at the memory limit of %g MiB%s", (double)limits.bytes / 0x1p20, where);
        break;
    case OUTCOME_NO_LAUNCH:
        say("no kernel was launched, and --require-launch asks for one%s",
            device_is_cpu() ? "" : "; on a GPU, only launches through lockstep's runtime are seen");
        break;
    case OUTCOME_UNSUPPORTED:
        if (!record->ending.wait_status)
            say("the program reported success, but this run failed: %s", unsupported->items[0]);
        break;
    default: break;
    }
}

int run_program(RunOptions options, void (*conclude)(void *data, RunRecord *record), void *data) {
    FILE *summary = options.summary_path ? open_output(options.summary_path, "summary") : NULL;
    driver_choose(options.names_model);
    environment_enter();
    if (device_is_cpu()) set_cpu_defaults();
    if (options.program.sources.count) program_open(&options.program);

    Child child = {&options, mmap(NULL, sizeof(Start), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0)};
    if (child.start == MAP_FAILED) quit("out of memory");
    const char *journal = start_journal();
    RunRecord record = {.require_launch = options.require_launch};
    record.ending = supervise(build_and_execute, &child, options.limits);
    record.start = *child.start;
    record.started = record.start.pid != 0;
    record.launches = journal_read(journal, collect_event, &record);
    record.events[JOURNAL_RUNNING] = most_exact(&record.events[JOURNAL_RUNNING]);
    journal_count_launches(record.launches);
    unlink(journal);

    if (conclude) conclude(data, &record);
    program_close(&options.program);
    explain(&record, options.limits);
    if (summary && (!outcome_write_summary(&record, summary) || fclose(summary)))
        quit("cannot write the summary to %s: %s", options.summary_path, strerror(errno));
    if (!record.ending.limit && !record.fails_check && WIFSIGNALED(record.ending.wait_status))
        die_by_signal(WTERMSIG(record.ending.wait_status));
    return outcome_exit_status(&record);
}

static int run(int argc, char **argv) { return run_program(run_options_parse(argc, argv), NULL, NULL); }

const Command run_command = {
    .name = "run",
    .run = run,
    .purpose = "run a .cu file, or any command that builds or runs CUDA programs",
    .usage = RUN_USAGE,
    .description = "Builds and runs CUDA sources, keeping the build for next time, or runs any command.\n"
                   "Whatever the command builds or starts uses lockstep too.",
    .options = {device_options, run_options},
    .examples = "lockstep run vector_add.cu 1000000\n"
                "lockstep run main.cu kernels.cu -O2 -Iinclude -- --size 64\n"
                "lockstep run --timeout 10m --require-launch ctest",
    .notes = "The exit status is the program's, or nvcc's if the build failed, except:\n"
             "  121  no kernel was launched, with --require-launch\n"
             "  122  the program succeeded, but reached something that lockstep does not implement\n"
             "  123  the memory limit was reached\n"
             "  124  the time limit was reached\n"
             "  125  lockstep could not start the run",
};
