/* lockstep check */
#include "cli/commands.h"
#include "cli/environment.h"
#include "cli/reporting.h"
#include "cli/run.h"
#include "cli/scratch.h"
#include "report/report.h"

#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const Option check_options[] = {
    {'j', "json", "FILE", "also write the findings to FILE as JSON"},
    {'a', "sarif", "FILE", "also write them as SARIF, for code review"},
    {'s', "suppress", "FILE", "leave out the findings that FILE's lines match, such as `race vendor/*`"},
    {'f', "fail-on", "KINDS", "exit with 1 only for these kinds, separated by commas, or `none`"},
    {'v', "same-value", NULL, "also report races between stores of the same value"},
    {0},
};

typedef struct {
    const char *json_path, *sarif_path, *log_path;
    FILE *json, *sarif;
    Suppressions suppressions;
    unsigned failing_kinds; /* a bit for each */
} Check;

static unsigned parse_kinds(const char *list) {
    Words names = {0};
    unsigned kinds = 0;
    words_split(&names, list, ", ");
    if (!names.count) quit("--fail-on needs kinds, or `none`; `lockstep check --help` lists them");
    vec_each(name, &names) {
        int kind = report_find_kind(*name);
        if (kind < 0 && strcmp(*name, "none"))
            quit("`%s` is not a kind of finding; `lockstep check --help` lists them", *name);
        if (kind >= 0) kinds |= 1U << kind;
    }
    return kinds;
}

static void read_suppressions(Check *check, const char *path) {
    enum { MOST_BYTES = 1 << 20 };
    const char *text = read_users_text(path, "suppressions", MOST_BYTES);
    unsigned line = suppressions_parse(&command_arena, &check->suppressions, text);
    if (line) quit("%s:%u: a suppression is a kind or `*`, and then a pattern, such as `race vendor/*`", path, line);
}

static bool take_option(void *data, int argc, char **argv, int *next) {
    Check *check = data;
    switch (option_take(check_options, argc, argv, next)) {
    case 'j': check->json_path = optarg; break;
    case 'a': check->sarif_path = optarg; break;
    case 's': read_suppressions(check, optarg); break;
    case 'f': check->failing_kinds = parse_kinds(optarg); break;
    case 'v': setenv("LOCKSTEP_SAME_VALUE", "1", 1); break;
    default: return false;
    }
    return true;
}

static void conclude(void *data, RunRecord *record) {
    Check *check = data;
    Report report = report_read(&command_arena, read_file(check->log_path), look_up_addresses, own_path("lib"));
    unlink(check->log_path);
    report_suppress(&report, &check->suppressions);
    report_drop_echoes(&report);
    vec_each(finding, &report.findings) {
        record->fails_check |= check->failing_kinds >> finding->kind & 1;
        words_add(&record->events[JOURNAL_FINDING], report_headline(&command_arena, finding));
    }
    if (record->started) report_print(&report, record->launches, stderr);
    if (check->json) write_json(check->json, check->json_path, "findings", report_as_json(&report, record->launches));
    if (check->sarif)
        write_json(check->sarif, check->sarif_path, "findings", report_as_sarif(&report, LOCKSTEP_VERSION));
}

static int run(int argc, char **argv) {
    Check check = {.failing_kinds = ~0U};
    unsetenv("LOCKSTEP_ON");
    RunOptions options = run_options_parse_with(argc, argv, take_option, &check);
    const char *device = getenv("LOCKSTEP_ON");
    if (device && !is_one_of(device, "auto cpu")) quit("check runs on the CPU only; leave out --on %s", device);
    setenv("LOCKSTEP_ON", "cpu", 1);
    if (check.json_path) check.json = open_output(check.json_path, "findings");
    if (check.sarif_path) check.sarif = open_output(check.sarif_path, "findings");
    close(scratch_file(temporary_folder(), "findings", &check.log_path));
    setenv("LOCKSTEP_FINDINGS", check.log_path, 1);
    return run_program(options, conclude, &check);
}

const Command check_command = {
    .name = "check",
    .run = run,
    .purpose = "run it, and report races, bad accesses, uninitialised values and leaks",
    .usage = RUN_USAGE,
    .description = "Runs a program on the CPU, as `lockstep run` does, and reports the bugs that a GPU may hide.",
    .options = {check_options, device_options, run_options},
    .examples = "lockstep check reduce.cu\n"
                "lockstep check --fail-on race,out-of-bounds --sarif check.sarif ctest",
    .notes = "Kinds:\n"
#define KIND(id, name, summary) "  " name "\n      " summary "\n"
#include "base/finding_kinds.def"
#undef KIND
             "\nThe exit status is 1 if there are findings, and otherwise that of `lockstep run`.",
};
