#include "report/compare/agreement.h"

#include "base/bits.h"
#include "base/kept_data.h"

#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { CPU, GPU, SIDES };

/* The worst that any copy shows is the verdict. */
typedef enum { VERDICT_NONE, VERDICT_IDENTICAL, VERDICT_ROUNDING, VERDICT_UNKNOWN, VERDICT_DIFFERENT } Verdict;
static const char *const verdict_names[] = {"none", "identical", "rounding", "unknown", "different"};

typedef struct {
    KeptData key;
    const char *data; /* only in the index of kept data */
    const Process *process;
    uint32_t site;
    uint64_t inputs;    /* the sum of the digests of the copies to the device before it */
    const char *kernel; /* the last that was launched before it, or NULL */
} CopyOut;

typedef Vec(CopyOut) Copies;

/* One process in one of the runs. */
typedef struct {
    const Profile *profile;
    const Process *process; /* NULL if only the other run has it */
    Copies copies;
    const char *last_kernel;
    uint64_t inputs;
    Copies kept; /* sorted; read at the first need */
    char *mapping;
    size_t mapped_bytes;
} Side;

/* What one pair of copies showed. */
typedef struct {
    Verdict verdict;
    uint64_t number;       /* from 1, through the whole run */
    CopyOut copies[SIDES]; /* a missing one has no bytes */
    Difference difference; /* no elements unless the data was compared */
    Frame site;
} Outcome;

static void note_step(void *data, const Step *step) {
    Side *side = data;
    if (step->kind == STEP_KERNEL) {
        const KernelSummary *kernel = profile_kernel_of(side->profile, side->process, step);
        side->last_kernel = kernel ? kernel->name : NULL;
    }
    if (step->kind == STEP_COPY_IN) side->inputs += step->digest;
    if (step->kind != STEP_COPY_OUT || !step->digest) return;
    CopyOut copy = {{step->digest, step->bytes}, NULL, side->process, step->subject, side->inputs, side->last_kernel};
    vec_push(side->profile->arena, &side->copies, copy);
}

static int by_key(const void *left, const void *right) { return memcmp(left, right, sizeof(KeptData)); }

static void sort(Copies *copies) {
    if (copies->count) qsort(copies->items, copies->count, sizeof(CopyOut), by_key);
}

static void read_kept_data(Side *side) {
    Arena *arena = side->profile->arena;
    struct stat file;
    int fd = open(arena_format(arena, "%s" KEPT_DATA_EXTENSION, side->process->path), O_RDONLY | O_CLOEXEC);
    side->mapping = MAP_FAILED;
    if (fd < 0) return;
    if (!fstat(fd, &file)) side->mapping = mmap(NULL, (size_t)file.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    close(fd);
    if (side->mapping == MAP_FAILED) return;
    side->mapped_bytes = (size_t)file.st_size;
    CopyOut copy = {0};
    for (size_t at = 0; side->mapped_bytes - at >= sizeof copy.key; at += copy.key.bytes) {
        memcpy(&copy.key, side->mapping + at, sizeof copy.key);
        at += sizeof copy.key;
        if (copy.key.bytes > side->mapped_bytes - at) break;
        copy.data = side->mapping + at;
        vec_push(arena, &side->kept, copy);
    }
    sort(&side->kept);
}

static const char *data_of(Side *side, const CopyOut *copy) {
    if (!side->mapping) read_kept_data(side);
    const CopyOut *kept =
        side->kept.count ? bsearch(copy, side->kept.items, side->kept.count, sizeof *copy, by_key) : NULL;
    return kept ? kept->data : NULL;
}

/* The program's threads may have copied the same data in another order. */
static bool are_same_in_any_order(const Side sides[SIDES]) {
    uint64_t sums[SIDES] = {0};
    for (int i = 0; i < SIDES; i++)
        vec_each(copy, &sides[i].copies) sums[i] += copy->key.digest;
    return sides[CPU].copies.count == sides[GPU].copies.count && sums[CPU] == sums[GPU];
}

static Outcome judge_copy(Side sides[SIDES], uint32_t index, Tolerance tolerance) {
    Outcome outcome = {.verdict = VERDICT_DIFFERENT};
    const CopyOut *copies = outcome.copies;
    for (int i = 0; i < SIDES; i++)
        if (index < sides[i].copies.count) outcome.copies[i] = sides[i].copies.items[index];
    if (copies[CPU].key.bytes != copies[GPU].key.bytes) return outcome;
    outcome.verdict = copies[CPU].key.digest == copies[GPU].key.digest ? VERDICT_IDENTICAL : VERDICT_UNKNOWN;
    if (outcome.verdict == VERDICT_IDENTICAL) return outcome;
    const char *on_cpu = data_of(&sides[CPU], &copies[CPU]), *on_gpu = data_of(&sides[GPU], &copies[GPU]);
    if (!on_cpu || !on_gpu) return outcome;
    outcome.difference = difference_between(on_cpu, on_gpu, copies[CPU].key.bytes, tolerance);
    outcome.verdict = outcome.difference.wrong ? VERDICT_DIFFERENT : VERDICT_ROUNDING;
    return outcome;
}

typedef struct {
    Outcome worst; /* the first of its verdict */
    uint64_t copies;
    double largest_rounding;
} Findings;

static void judge_process(Side sides[SIDES], Tolerance tolerance, Findings *findings) {
    for (int i = 0; i < SIDES; i++)
        if (sides[i].process) profile_each_step(sides[i].profile, sides[i].process, note_step, &sides[i]);
    uint32_t count = MAX(sides[CPU].copies.count, sides[GPU].copies.count);
    bool is_same = are_same_in_any_order(sides);
    for (uint32_t index = 0; index < count && findings->worst.verdict != VERDICT_DIFFERENT; index++) {
        Outcome outcome = is_same ? (Outcome){.verdict = VERDICT_IDENTICAL} : judge_copy(sides, index, tolerance);
        outcome.number = findings->copies + index + 1;
        if (outcome.verdict == VERDICT_ROUNDING)
            findings->largest_rounding = MAX(findings->largest_rounding, outcome.difference.largest_error);
        if (outcome.verdict > findings->worst.verdict) findings->worst = outcome;
    }
    findings->copies += count;
    for (int i = 0; i < SIDES; i++)
        if (sides[i].mapped_bytes) munmap(sides[i].mapping, sides[i].mapped_bytes);
}

static const Process *process_at(const Profile *profile, uint32_t index) {
    return index < profile->processes.count ? &profile->processes.items[index] : NULL;
}

static Frame find_line(Arena *arena, const CopyOut *copy, AddressLookUp *look_up, const char *own_folder) {
    json_t *stack = copy->process ? json_object_get(copy->process->sites, arena_format(arena, "%u", copy->site)) : NULL;
    if (!stack) return (Frame){0};
    json_t *places = json_pack("[O]", stack);
    Frame frame = *report_read_places(arena, places, look_up, own_folder);
    json_decref(places);
    return frame;
}

static const CopyOut *either_copy(const Outcome *outcome) {
    return &outcome->copies[outcome->copies[GPU].key.bytes ? GPU : CPU];
}

static bool had_other_inputs(const Outcome *outcome) {
    const CopyOut *copies = outcome->copies;
    return copies[CPU].key.bytes && copies[GPU].key.bytes && copies[CPU].inputs != copies[GPU].inputs;
}

static const char *name_copy(Arena *arena, const Findings *findings) {
    const CopyOut *copy = either_copy(&findings->worst);
    Frame site = findings->worst.site;
    return arena_format(arena, "copy %" PRIu64 " of %" PRIu64 " (%" PRIu64 " bytes%s%s)", findings->worst.number,
                        findings->copies, copy->key.bytes,
                        site.file ? arena_format(arena, ", at %s:%u", report_short_path(site.file), site.line) : "",
                        copy->kernel ? arena_format(arena, ", after kernel `%s`", copy->kernel) : "");
}

static const char *value_text(Arena *arena, const Difference *difference, int side) {
    int digits = difference->type == ELEMENT_FLOAT ? 9 : 17;
    return arena_format(arena, "%.*g", digits, difference->first_values[side]);
}

static const char *explain_difference(Arena *arena, const Outcome *outcome) {
    uint64_t on_cpu = outcome->copies[CPU].key.bytes, on_gpu = outcome->copies[GPU].key.bytes;
    const Difference *difference = &outcome->difference;
    if (!on_cpu || !on_gpu) return on_cpu ? "Only the run on the CPU made it" : "Only the run on the GPU made it";
    if (on_cpu != on_gpu) return arena_format(arena, "On the CPU it had %" PRIu64 " bytes", on_cpu);
    const char *error =
        difference->type >= ELEMENT_FLOAT && isfinite(difference->largest_error)
            ? arena_format(arena, ", by up to %.2g of their size%s", difference->largest_error,
                           difference->largest_error < 0.01 ? " (if that is only rounding, raise --tolerance)" : "")
            : "";
    return arena_format(arena,
                        "Read as %ss, element %" PRIu64 " is %s on the CPU and %s on the GPU; %" PRIu64 " of %" PRIu64
                        " differ%s",
                        element_name(difference->type), difference->first, value_text(arena, difference, CPU),
                        value_text(arena, difference, GPU), difference->wrong, difference->elements, error);
}

static const char *as_sentence(Arena *arena, const Findings *findings) {
    const Outcome *worst = &findings->worst;
    switch (worst->verdict) {
    case VERDICT_NONE: return "No data was copied back, so none was compared.";
    case VERDICT_IDENTICAL:
        return arena_format(arena, "The data copied back agreed, bit for bit, in %" PRIu64 " cop%s.", findings->copies,
                            findings->copies == 1 ? "y" : "ies");
    case VERDICT_ROUNDING:
        return arena_format(arena,
                            "The data copied back agreed to within rounding, with relative errors up to %.2g. The "
                            "first whose bits differ is %s, read as %ss.",
                            findings->largest_rounding, name_copy(arena, findings),
                            element_name(worst->difference.type));
    case VERDICT_UNKNOWN:
        return arena_format(arena,
                            "The data copied back differs in %s. There was no room to keep it, so that may be "
                            "rounding or a fault.",
                            name_copy(arena, findings));
    default:
        return arena_format(arena, "The data copied back differs, first in %s. %s.", name_copy(arena, findings),
                            explain_difference(arena, worst));
    }
}

static json_t *real_or_null(double value) { return isfinite(value) ? json_real(value) : json_null(); }

static json_t *outcome_as_json(Arena *arena, const Outcome *outcome) {
    const CopyOut *copy = either_copy(outcome);
    const Difference *difference = &outcome->difference;
    json_t *object = json_pack("{s:I, s:I, s:I, s:o?, s:o?, s:o?}", "copy", (json_int_t)outcome->number, //
                               "cpu_bytes", (json_int_t)outcome->copies[CPU].key.bytes,                  //
                               "gpu_bytes", (json_int_t)outcome->copies[GPU].key.bytes,                  //
                               "file", outcome->site.file ? json_text(outcome->site.file) : NULL,        //
                               "line", outcome->site.file ? json_integer(outcome->site.line) : NULL,     //
                               "after_kernel", copy->kernel ? json_text(copy->kernel) : NULL);
    json_object_set_new(object, "inputs_differed", json_boolean(had_other_inputs(outcome)));
    if (!difference->elements) return object;
    uint64_t offset = difference->first * element_bytes(difference->type);
    json_object_update_new(object,
                           json_pack("{s:s, s:I, s:I, s:s, s:s, s:I, s:o}",                                         //
                                     "read_as", element_name(difference->type),                                     //
                                     "element", (json_int_t)difference->first,                                      //
                                     "offset", (json_int_t)offset, "cpu_value", value_text(arena, difference, CPU), //
                                     "gpu_value", value_text(arena, difference, GPU),                               //
                                     "wrong_elements", (json_int_t)difference->wrong,                               //
                                     "largest_error", real_or_null(difference->largest_error)));
    return object;
}

static json_t *as_json(Arena *arena, const Findings *findings) {
    Verdict verdict = findings->worst.verdict;
    bool is_known = verdict != VERDICT_NONE && verdict != VERDICT_UNKNOWN;
    return json_pack("{s:o?, s:s, s:I, s:o?}", "agreed", is_known ? json_boolean(verdict != VERDICT_DIFFERENT) : NULL,
                     "verdict", verdict_names[verdict], "copies", (json_int_t)findings->copies, "first_difference",
                     verdict > VERDICT_IDENTICAL ? outcome_as_json(arena, &findings->worst) : NULL);
}

void agreement_judge(Profile *report, Tolerance tolerance, AddressLookUp *look_up, const char *own_folder) {
    Findings findings = {0};
    uint32_t count = MAX(report->on_cpu->processes.count, report->on_gpu->processes.count);
    for (uint32_t i = 0; i < count; i++) {
        Side sides[SIDES] = {{.profile = report->on_cpu, .process = process_at(report->on_cpu, i)},
                             {.profile = report->on_gpu, .process = process_at(report->on_gpu, i)}};
        judge_process(sides, tolerance, &findings);
    }
    findings.worst.site = find_line(report->arena, either_copy(&findings.worst), look_up, own_folder);
    vec_push(report->arena, &report->remarks, as_sentence(report->arena, &findings));
    if (findings.worst.verdict > VERDICT_ROUNDING && had_other_inputs(&findings.worst))
        vec_push(report->arena, &report->remarks,
                 "What was copied to the device before that differed too, as it does if the program seeds itself from "
                 "the clock, or copies addresses.");
    json_object_set_new(report->extra, "data", as_json(report->arena, &findings));
}
