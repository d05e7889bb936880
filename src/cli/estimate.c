/* lockstep estimate */
#include "base/journal.h"
#include "base/setting.h"
#include "cli/driver.h"
#include "cli/environment.h"
#include "cli/measure_copies.h"
#include "cli/records.h"
#include "cli/reporting.h"
#include "cli/run.h"

#include <getopt.h>
#include <stdlib.h>
#include <string.h>

static const Option estimate_options[] = {
    {'i', "in", "SIZE", "what the job reads, and so would send to the GPU, such as 512M or 4G"},
    {'o', "out", "SIZE", "what it writes, and so would bring back"},
    {'t', "cpu-time", "TIME", "what it takes now, such as 300us, 40ms or 2m, in place of a command to time"},
    {'j', "json", "FILE", "also write the figures to FILE"},
    {0},
};

typedef struct {
    const char *in, *out, *cpu_time, *json_path;
    bool names_model;
    char **command;
} Question;

static Question parse(int argc, char **argv) {
    Question question = {0};
    int next = 1;
    while (next < argc && *argv[next] == '-' && strcmp(argv[next], "--")) {
        int device_key = device_option_take(argc, argv, &next);
        question.names_model |= device_key == 'g';
        if (device_key) continue;
        switch (option_take(estimate_options, argc, argv, &next)) {
        case 'i': question.in = optarg; break;
        case 'o': question.out = optarg; break;
        case 't': question.cpu_time = optarg; break;
        case 'j': question.json_path = optarg; break;
        default: quit("estimate has no option `%s`; see `lockstep estimate --help`", argv[next]);
        }
    }
    question.command = argv + next + (next < argc && !strcmp(argv[next], "--"));
    if (!question.in || !question.out) quit("estimate needs --in and --out; see `lockstep estimate --help`");
    if (!question.cpu_time == !*question.command)
        quit("estimate needs either --cpu-time or a command to time, and not both");
    return question;
}

static uint64_t size_of(const char *option, const char *text) {
    uint64_t bytes = parse_bytes(text);
    if ((!bytes && strcmp(text, "0")) || bytes >> 60)
        quit("%s takes a size such as 0, 4096, 512M or 4G, not `%s`", option, text);
    return bytes;
}

static void execute_command(void *data) {
    const char *const *argv = data;
    execute(argv[0], argv);
}

static int run(int argc, char **argv) {
    Question question = parse(argc, argv);
    Estimate estimate = {chosen_model(), .bytes_in = size_of("--in", question.in), size_of("--out", question.out),
                         chosen_model()->memory_bytes};
    if (question.cpu_time && !(estimate.cpu_us = 1e6 * parse_seconds(question.cpu_time)))
        quit("--cpu-time takes a time such as 300us, 40ms, 1.5 or 2m, not `%s`", question.cpu_time);
    /* Someone who names a model is asking about that GPU, and not about this machine's. */
    if (question.names_model) setenv("LOCKSTEP_ON", "cpu", 0);
    bool measures = !device_is_cpu();
    if (measures) require_gpu("`--on cpu` predicts instead");
    FILE *json = question.json_path ? open_output(question.json_path, "estimate") : NULL;
    if (*question.command) {
        Ending ending = supervise(execute_command, question.command, (Limits){0});
        if (ending.wait_status) {
            say("`%s` failed, so there is no time to compare with", *question.command);
            return shell_status(ending.wait_status);
        }
        estimate.cpu_us = 1e6 * ending.seconds;
    }
    estimate_predict(&estimate);
    if (measures) measure_copies(&estimate);
    estimate_print(&command_arena, &estimate, stderr);
    if (json) write_json(json, question.json_path, "estimate", estimate_as_json(&command_arena, &estimate));
    return 0;
}

const Command estimate_command = {
    .name = "estimate",
    .run = run,
    .purpose = "say whether a port to a GPU could pay, before any kernel is written",
    .usage = "--in SIZE --out SIZE [OPTIONS] --cpu-time TIME\n--in SIZE --out SIZE [OPTIONS] COMMAND [ARGS...]",
    .description =
        "Sets a job's time on the CPU against the least that a GPU would need to start, to take its data and\n"
        "to give the result back. The copies are measured if there is a GPU, and predicted otherwise.",
    .options = {estimate_options, device_options},
    .examples = "lockstep estimate --in 2G --out 1G --cpu-time 600ms\n"
                "lockstep estimate --in 48M --out 48M ./blur photo.ppm",
    .notes = "The report goes to standard error. The exit status is the command's.",
};
