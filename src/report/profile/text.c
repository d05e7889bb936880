/* A profile on one screen. */
#include "base/bits.h"
#include "base/machine.h"
#include "report/profile/parts.h"
#include "report/quantities.h"

#include <string.h>

enum { WIDTH = 100, NAME_WIDTH = 26, MOST_KERNELS = 6, MOST_ADVICE = 4 };

/* Names are the user's, and must not drive the terminal. A long one loses its end. */
static const char *shown(Arena *arena, const char *text, size_t most) {
    size_t length = strlen(text), kept = length > most ? most - strlen("...") : length;
    while (kept && (text[kept] & 0xc0) == 0x80) kept--;
    char *copy = arena_format(arena, "%.*s%s", (int)kept, text, kept < length ? "..." : "");
    for (char *letter = copy; *letter; letter++)
        if ((unsigned char)*letter < ' ' || *letter == 0x7f) *letter = '?';
    return copy;
}

void print_wrapped(FILE *out, int indent, const char *text) {
    for (size_t room = (size_t)(WIDTH - indent), length; *text; text += length + strspn(text + length, " ")) {
        length = strlen(text);
        const char *space = length > room ? memrchr(text, ' ', room + 1) : NULL;
        if (space) length = (size_t)(space - text);
        fprintf(out, "%*s%.*s\n", indent, "", (int)length, text);
    }
}

static const char *percent_in(Arena *arena, const json_t *object, const char *key) {
    return json_object_get(object, key) ? arena_format(arena, "%.0f%%", 100 * number_in(object, key)) : "-";
}

static void print_kernel(const Profile *profile, const KernelSummary *kernel, FILE *out) {
    Arena *arena = profile->arena;
    const json_t *details = kernel->details, *utilization = json_object_get(details, "utilization");
    const char *bottleneck = text_in(details, "bottleneck");
    double measured = measured_kernel_us(profile, kernel);
    fprintf(out, "  %-*s %9s %9s", NAME_WIDTH, shown(arena, kernel->name, NAME_WIDTH),
            format_count(arena, (double)kernel->launches, "", ""),
            kernel->untimed_launches ? "-" : format_time(arena, kernel->cpu_us));
    if (profile->on_gpu) fprintf(out, " %9s", measured < 0 ? "-" : format_time(arena, measured));
    fprintf(out, " %9s %9s %5s %7s  %s", format_time(arena, kernel->time_us), percent_in(arena, details, "occupancy"),
            json_object_get(details, "active_lanes") ? arena_format(arena, "%.1f", number_in(details, "active_lanes"))
                                                     : "-",
            percent_in(arena, details, "latency_hidden"), bottleneck);
    if (json_object_get(utilization, bottleneck))
        fprintf(out, " (%s busy)", percent_in(arena, utilization, bottleneck));
    fputc('\n', out);
}

static void print_kernels(const Profile *profile, FILE *out) {
    uint32_t count = profile->kernels.count;
    if (!count) return;
    fprintf(out, "\n  %-*s                 CPU%s       GPU                 latency\n", NAME_WIDTH, "",
            profile->on_gpu ? "       GPU" : "");
    fprintf(out, "  %-*s  launches  measured%s predicted occupancy lanes  hidden  bound by\n", NAME_WIDTH, "kernel",
            profile->on_gpu ? "  measured" : "");
    double rest = 0;
    for (uint32_t i = 0; i < count; i++) {
        if (i < MOST_KERNELS - 1 || count == MOST_KERNELS)
            print_kernel(profile, &profile->kernels.items[i], out);
        else
            rest += profile->kernels.items[i].time_us;
    }
    if (count > MOST_KERNELS)
        fprintf(out, "  %-*s %*s\n", NAME_WIDTH, arena_format(profile->arena, "%u more", count - MOST_KERNELS + 1),
                profile->on_gpu ? 39 : 29, format_time(profile->arena, rest));
}

/* The rows after the parts. */
enum { ROW_SUM = PART_COUNT, ROW_HOST, ROW_PROCESS };

static void print_cost(const Profile *run, int row, FILE *out) {
    const Totals *totals = &run->totals;
    double time = row == ROW_SUM       ? totals->gpu_us
                  : row == ROW_HOST    ? totals->host_us
                  : row == ROW_PROCESS ? totals->total_us
                                       : part_us(totals, row);
    fprintf(out, " %13s", format_time(run->arena, time));
}

static void print_costs(const Profile *profile, FILE *out) {
    static const char *const sum_names[] = {"the device, in all", "the program's own code", "the whole process"};
    Arena *arena = profile->arena;
    const Totals *best = profile->on_gpu ? &profile->on_gpu->totals : &profile->totals;
    fprintf(out, "\n  %-*s%s GPU predicted\n", NAME_WIDTH, "", profile->on_gpu ? "  CPU measured  GPU measured" : "");
    for (int row = 0; row <= ROW_PROCESS; row++) {
        fprintf(out, "  %-*s", NAME_WIDTH, row < ROW_SUM ? part_names[row] : sum_names[row - ROW_SUM]);
        if (profile->on_gpu) print_cost(profile->on_cpu, row, out), print_cost(profile->on_gpu, row, out);
        print_cost(profile, row, out);
        if ((row == PART_COPY_IN || row == PART_COPY_OUT) && best->bytes[row] && best->parts_us[row] > 0)
            fprintf(out, "   %s at %s GB/s", format_bytes(arena, (double)best->bytes[row]),
                    format_number(arena, (double)best->bytes[row] / best->parts_us[row] / 1e3));
        fputc('\n', out);
    }
}

static void print_advice(const Profile *profile, FILE *out) {
    Arena *arena = profile->arena;
    uint32_t count = profile->advice.count;
    if (count) fputs("\n  Advice, by predicted gain:\n", out);
    for (uint32_t i = 0; i < MIN(count, MOST_ADVICE); i++) {
        const Advice *advice = &profile->advice.items[i];
        fprintf(out, "  %u. ", i + 1);
        if (advice->frame.file)
            fprintf(out, "%s:%u: ", shown(arena, report_short_path(advice->frame.file), SIZE_MAX), advice->frame.line);
        fprintf(out, "saves %s", format_time(arena, advice->gain_us));
        if (advice->kernel)
            fprintf(out, " (%s: %s to %s)", shown(arena, advice->kernel, NAME_WIDTH),
                    format_time(arena, advice->before_us), format_time(arena, advice->after_us));
        fputc('\n', out);
        print_wrapped(out, 5, advice->message);
    }
    if (count > MOST_ADVICE) fprintf(out, "  --html and --json give %u more.\n", count - MOST_ADVICE);
}

void profile_print(const Profile *profile, FILE *out) {
    Arena *arena = profile->arena;
    if (!profile->processes.count) {
        fputs("lockstep: nothing to profile: no kernel was launched and nothing was copied\n", out);
        return;
    }
    const char *device = profile->device_name ? arena_format(arena, " measured on %s, and", profile->device_name) : "";
    const char *title = arena_format(arena, "lockstep: %s%s predicted for %s%s%s; this CPU has %s",
                                     format_count(arena, (double)profile->totals.launches, "launch", "launches"),
                                     device, profile->model->name, profile->model->validated ? "" : " (not validated)",
                                     profile->is_cold ? " with cold caches" : "",
                                     format_count(arena, machine_cores(), "core", "cores"));
    print_wrapped(out, 0, shown(arena, title, SIZE_MAX));
    print_kernels(profile, out);
    print_costs(profile, out);
    fputc('\n', out);
    Verdict verdict = profile_verdict(profile);
    vec_each(sentence, &verdict.sentences) print_wrapped(out, 2, shown(arena, *sentence, SIZE_MAX));
    json_t *caveats = profile_caveats(profile);
    for (size_t i = 0; i < json_array_size(caveats); i++)
        print_wrapped(out, 2, json_string_value(json_array_get(caveats, i)));
    json_decref(caveats);
    print_advice(profile, out);
}
