/* Checks the compiler on random kernels: every setting must agree with the others, and with a GPU's record. */
#include "runner.h"

#include <err.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

static const char usage[] =
    "usage: fuzz check FIRST COUNT [--record FILE] [--settings N]\n"
    "           Runs each seed with all passes, with none and with one off, and at each vector level. Compares\n"
    "           the results with each other and with the record. With --settings, each batch of seeds takes\n"
    "           only N of those: the default, and the others in turn.\n"
    "       fuzz record FIRST COUNT [--optimise]\n"
    "           Prints a record, on whichever libcuda.so.1 the loader finds: meant for a GPU.\n"
    "       fuzz print SEED\n"
    "           Prints the kernel.\n"
    "       fuzz shrink SEED\n"
    "           Prints the smallest part of the kernel that still fails, and says which passes the fault needs.\n";

enum { BATCH = 20 };

static const char *const without_pass[] = {
#define PASS(name) "-" #name,
#include "ir/optional.def"
#undef PASS
};

/* The first is what the others are compared with, where there is no record. */
static const Setting fixed_settings[] = {
    {.passes = "none"},
    {0},
    {.vector = "avx2"},
    {.vector = "sse"},
    {.registered_input = true},
    {.passes = "none", .vector = "avx2"},
    {.passes = "none", .vector = "sse"},
};

enum {
    PASSES = sizeof without_pass / sizeof *without_pass,
    PLAIN = 0,
    DEFAULT,
    ONE_PASS_OFF = sizeof fixed_settings / sizeof *fixed_settings,
    SETTINGS
};

/* The last setting turns off another pass for each batch of seeds. */
static Setting setting_for(uint32_t index, uint32_t seed) {
    uint64_t state = seed / BATCH;
    return index < ONE_PASS_OFF ? fixed_settings[index]
                                : (Setting){.passes = without_pass[next_random(&state) % PASSES]};
}

/* Whether a setting is among the `wanted` that a seed runs under. */
static bool takes_turn(uint32_t index, uint32_t seed, uint32_t wanted) {
    uint32_t among_others = index - (index > DEFAULT);
    return index == DEFAULT || (among_others + seed / BATCH) % (SETTINGS - 1) + 1 < wanted;
}

static Program program;

static uint32_t parse_number(const char *text) {
    char *end = NULL;
    unsigned long value = strtoul(text, &end, 10);
    if (end == text || *end || value > INT32_MAX) errx(2, "%s is not a seed or a count", text);
    return (uint32_t)value;
}

/* FNV-1a of the kernel's text. A record holds it, to tell a changed generator from a wrong result. */
static uint32_t text_hash(uint32_t seed) {
    generate(&program, seed, NULL);
    uint32_t hash = 2166136261;
    for (const char *c = program.ptx; *c; c++) hash = (hash ^ (uint8_t)*c) * 16777619;
    free(program.ptx);
    return hash;
}

static int record(uint32_t first, uint32_t count, bool optimise) {
    enum { SEEDS_IN_A_PROCESS = 250 };
    int status = 0;
    for (uint32_t done = 0; done < count; done += SEEDS_IN_A_PROCESS) {
        static Outcome outcomes[SEEDS_IN_A_PROCESS];
        uint32_t size = MIN(count - done, SEEDS_IN_A_PROCESS);
        run_seeds(&(Setting){.unoptimised_jit = !optimise}, first + done, size, NULL, outcomes);
        for (uint32_t i = 0, seed = first + done; i < size; i++, seed++) {
            if (outcomes[i].failure[0]) {
                printf("# %u: %s\n", seed, outcomes[i].failure);
                status = 1;
            } else {
                printf("%u %08x %016" PRIx64 "\n", seed, text_hash(seed), outcomes[i].digest);
            }
        }
    }
    return status;
}

/* The outcomes of the seeds from `first` on; those that the file lacks are marked as failures. */
static Outcome *read_record(const char *path, uint32_t first, uint32_t count) {
    Outcome *outcomes = calloc(count + 1, sizeof *outcomes);
    if (!outcomes) err(2, "calloc");
    for (uint32_t i = 0; i < count; i++) outcomes[i] = (Outcome){.failure = "not recorded"};
    if (!path) return outcomes;
    FILE *file = fopen(path, "r");
    if (!file) err(2, "%s", path);
    for (char text[256]; fgets(text, sizeof text, file);) {
        uint32_t seed = 0, hash = 0;
        uint64_t digest = 0;
        if (sscanf(text, "%u %x %" SCNx64, &seed, &hash, &digest) != 3 || seed - first >= count) continue;
        if (hash != text_hash(seed))
            errx(2, "seed %u no longer gives the kernel in %s: record it again on a GPU", seed, path);
        outcomes[seed - first] = (Outcome){.digest = digest};
    }
    fclose(file);
    return outcomes;
}

static bool is_wrong(const Outcome *outcome, const Outcome *expected) {
    return outcome->failure[0] || (!expected->failure[0] && outcome->digest != expected->digest);
}

static void describe(FILE *file, uint32_t seed, const Setting *setting, const Outcome *outcome, const char *reference) {
    fprintf(file, "seed %u, passes %s, vector %s%s: %s%s\n", seed, setting->passes ? setting->passes : "default",
            setting->vector ? setting->vector : "default", setting->registered_input ? ", registered input" : "",
            outcome->failure[0] ? outcome->failure : "differs from ", outcome->failure[0] ? "" : reference);
}

static int check(uint32_t first, uint32_t count, const char *record_path, uint32_t settings) {
    Outcome *recorded = read_record(record_path, first, count);
    uint32_t failures = 0, with_record = 0;
    for (uint32_t done = 0, size = 0; done < count; done += size) {
        size = MIN(count - done, BATCH - (first + done) % BATCH);
        Outcome expected[BATCH], outcomes[BATCH];
        bool failed[BATCH] = {0};
        memcpy(expected, recorded + done, size * sizeof *expected);
        for (uint32_t s = 0; s < SETTINGS; s++) {
            if (!takes_turn(s, first + done, settings)) continue;
            Setting setting = setting_for(s, first + done);
            run_seeds(&setting, first + done, size, NULL, outcomes);
            for (uint32_t i = 0; i < size; i++) {
                if (is_wrong(&outcomes[i], &expected[i])) {
                    const char *reference = recorded[done + i].failure[0] ? "an earlier setting" : "the record";
                    describe(stdout, first + done + i, &setting, &outcomes[i], reference);
                    failed[i] = true;
                } else {
                    expected[i] = outcomes[i];
                }
            }
        }
        for (uint32_t i = 0; i < size; i++) {
            failures += failed[i];
            with_record += !recorded[done + i].failure[0];
        }
    }
    printf("%u of %u kernels failed; %u were in the record\n", failures, count, with_record);
    free(recorded);
    return failures > 0 || (record_path && with_record == 0);
}

/* Whether `setting` goes wrong on the edited kernel, and how. */
static bool fails(uint32_t seed, const Edits *edits, Setting setting, Outcome *outcome) {
    Setting plain = fixed_settings[PLAIN];
    Outcome expected;
    setting.quiet = plain.quiet = true;
    run_seeds(&setting, seed, 1, edits, outcome);
    if (outcome->failure[0]) return true;
    run_seeds(&plain, seed, 1, edits, &expected);
    return is_wrong(outcome, &expected);
}

/* Keeps every edit after which the kernel fails in the same way, until none is left. */
static void minimise(uint32_t seed, const Setting *setting, const Outcome *original, Edits *edits) {
    for (bool progress = true; progress;) {
        progress = false;
        for (int next = 0;;) {
            generate(&program, seed, edits);
            free(program.ptx);
            if (next >= program.possible.count) break;
            edits->items[edits->count++] = program.possible.items[next];
            Outcome outcome;
            if (fails(seed, edits, *setting, &outcome) && strcmp(outcome.failure, original->failure) == 0) {
                progress = true;
            } else {
                edits->count--;
                next++;
            }
        }
    }
}

static int print(uint32_t seed, const Edits *edits) {
    generate(&program, seed, edits);
    fputs(program.ptx, stdout);
    free(program.ptx);
    return 0;
}

static int shrink(uint32_t seed) {
    static Edits edits;
    Outcome outcome;
    uint32_t index = 0;
    while (!fails(seed, NULL, setting_for(index, seed), &outcome))
        if (++index == SETTINGS) errx(1, "every setting agrees on seed %u", seed);
    Setting setting = setting_for(index, seed);
    describe(stderr, seed, &setting, &outcome, "no passes");
    minimise(seed, &setting, &outcome, &edits);
    for (int pass = 0; pass < PASSES && !setting.passes; pass++) {
        Setting without = setting;
        without.passes = without_pass[pass];
        if (!fails(seed, &edits, without, &outcome))
            fprintf(stderr, "it is right with LOCKSTEP_PASSES=%s\n", without.passes);
    }
    run_seeds(&setting, seed, 1, &edits, &outcome); /* aloud, for its messages and any LOCKSTEP_DUMP */
    return print(seed, &edits);
}

int main(int argc, char **argv) {
    static const struct option known[] = {{"record", required_argument, NULL, 'r'},
                                          {"settings", required_argument, NULL, 's'},
                                          {"optimise", no_argument, NULL, 'o'},
                                          {0}};
    const char *record_path = NULL;
    uint32_t settings = SETTINGS;
    bool optimise = false;
    int option = 0;
    while ((option = getopt_long(argc, argv, "", known, NULL)) != -1 && option != '?') {
        if (option == 'r') record_path = optarg;
        if (option == 's') settings = parse_number(optarg);
        optimise |= option == 'o';
    }
    char **words = argv + optind;
    int count = option == '?' ? 0 : argc - optind;
    if (count == 3 && strcmp(words[0], "check") == 0)
        return check(parse_number(words[1]), parse_number(words[2]), record_path, settings);
    if (count == 3 && strcmp(words[0], "record") == 0)
        return record(parse_number(words[1]), parse_number(words[2]), optimise);
    if (count == 2 && strcmp(words[0], "print") == 0) return print(parse_number(words[1]), NULL);
    if (count == 2 && strcmp(words[0], "shrink") == 0) return shrink(parse_number(words[1]));
    fputs(usage, stderr);
    return 2;
}
