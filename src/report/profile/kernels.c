/* Sums the notes of a kernel's launches, which may differ in shape and in behaviour, into one summary. */
#include "base/kernel_name.h"
#include "report/profile/parts.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static void add_to(json_t *object, const char *key, double amount) {
    json_t *sum = json_object_get(object, key);
    if (sum)
        json_real_set(sum, json_real_value(sum) + amount);
    else
        json_object_set_new(object, key, json_real(amount));
}

/* The sum for an entry, made of its members that say which it is. */
static json_t *sum_for(json_t *sums, const json_t *entry) {
    json_t *key = json_sprintf("%s:%g:%g:%s", text_in(entry, "kind"), number_in(entry, "threads"),
                               number_in(entry, "line"), text_in(entry, "file"));
    json_t *sum = json_object_get(sums, json_string_value(key));
    if (!sum) {
        sum = json_pack("{sO* sO* sO* sO*}", "kind", json_object_get(entry, "kind"), "file",
                        json_object_get(entry, "file"), "line", json_object_get(entry, "line"), "threads",
                        json_object_get(entry, "threads"));
        if (json_object_set_new(sums, json_string_value(key), sum)) sum = NULL;
    }
    json_decref(key);
    return sum;
}

/* The two averages are kept as weighted sums until finish_line. */
static void add_line(json_t *lines, json_t *line, const KernelNote *note) {
    json_t *sum = sum_for(lines, line), *value;
    const char *key;
    json_object_foreach(line, key, value) {
        if (!json_is_number(value) || !strcmp(key, "line")) continue;
        double weight = (double)note->launches;
        if (!strcmp(key, "stall_share")) weight = note->time_us;
        if (!strcmp(key, "active_lanes")) weight *= number_in(line, "instructions");
        add_to(sum, key, weight * json_number_value(value));
    }
}

static void finish_line(json_t *line, const KernelSummary *kernel) {
    json_t *value;
    const char *key;
    json_object_foreach(line, key, value) {
        double sum = json_number_value(value);
        if (!strcmp(key, "stall_share"))
            json_real_set(value, sum / fmax(kernel->time_us, 1e-9));
        else if (!strcmp(key, "active_lanes"))
            json_real_set(value, sum / fmax(number_in(line, "instructions"), 1));
        else if (json_is_real(value) && sum == floor(sum) && sum < 0x1p63)
            json_object_iter_set_new(line, json_object_key_to_iter(key), json_integer((json_int_t)sum));
    }
}

static void add_note(KernelSummary *kernel, json_t *details, const KernelNote *note) {
    size_t i;
    json_t *entry;
    kernel->launches += note->launches;
    kernel->untimed_launches += note->untimed_launches;
    kernel->time_us += note->time_us;
    kernel->cpu_us += note->cpu_us;
    json_array_foreach(json_object_get(details, "lines"), i, entry) add_line(kernel->lines, entry, note);
    json_array_foreach(json_object_get(details, "remedies"), i, entry) {
        double saved = number_in(details, "time_us") - number_in(entry, "time_us");
        add_to(sum_for(kernel->remedies, entry), "saved_us", saved * (double)note->launches);
    }
    bool is_longest = !kernel->details || note->time_us > kernel->details_time_us;
    json_t *schedule = json_object_get(details, "schedule");
    if (schedule && (is_longest || !kernel->schedule)) {
        json_decref(kernel->schedule);
        kernel->schedule = json_incref(schedule);
    }
    if (!is_longest) return;
    json_decref(kernel->details);
    kernel->details = json_incref(details);
    kernel->details_time_us = note->time_us;
}

static const char *name_in(Arena *arena, const json_t *details) {
    char readable[KERNEL_NAME_BYTES];
    if (!json_object_get(details, "kernel")) kernel_name_readable(text_in(details, "symbol"), readable);
    return arena_format(arena, "%s", json_object_get(details, "kernel") ? text_in(details, "kernel") : readable);
}

/* Two programs may each have a kernel of the same name. */
static KernelSummary *find_kernel(Profile *profile, json_t *numbers, const Process *process, const json_t *details) {
    char *key;
    if (asprintf(&key, "%s %s %s", process->header.program, text_in(details, "symbol"), text_in(details, "kernel")) < 0)
        fail(profile->arena->boundary, STATUS_OUT_OF_MEMORY, "out of memory");
    const json_t *known = json_object_get(numbers, key);
    uint32_t number = known ? (uint32_t)json_integer_value(known) : profile->kernels.count;
    if (!known) {
        json_object_set_new_nocheck(numbers, key, json_integer(number));
        vec_push(profile->arena, &profile->kernels,
                 (KernelSummary){.name = name_in(profile->arena, details),
                                 .is_library = json_is_true(json_object_get(details, "library")),
                                 .lines = json_object(),
                                 .remedies = json_object(),
                                 .site = json_object_get(process->sites, text_in(details, "symbol")),
                                 .number = number});
    }
    free(key);
    return &profile->kernels.items[number];
}

static void keep_site(Process *process, json_t *note) {
    char id[32];
    snprintf(id, sizeof id, "%.0f", number_in(note, "site_id"));
    if (json_object_get(note, "stack"))
        json_object_set(process->sites, id, note);
    else if (!json_object_get(process->sites, text_in(note, "site_of")))
        json_object_set(process->sites, text_in(note, "site_of"), json_object_get(process->sites, id));
}

static void read_notes(Profile *profile, Process *process, json_t *numbers) {
    FILE *file = process_open_notes(process);
    process->sites = json_object();
    int64_t offset;
    for (json_t *details; (details = notes_next(file, &offset)); json_decref(details)) {
        if (json_object_get(details, "site_id")) keep_site(process, details);
        double id = number_in(details, "kernel_id");
        if (!json_object_get(details, "kernel_id") || id < 0 || id >= process->notes.count) continue;
        KernelNote *note = &process->notes.items[(uint32_t)id];
        if (!note->launches || note->kernel) continue;
        KernelSummary *kernel = find_kernel(profile, numbers, process, details);
        note->offset = offset;
        note->kernel = kernel->number + 1;
        add_note(kernel, details, note);
    }
    if (file) fclose(file);
}

/* Takes the object's reference. */
static json_t *values_of(json_t *object) {
    json_t *values = json_array(), *value;
    const char *key;
    json_object_foreach(object, key, value) json_array_append(values, value);
    json_decref(object);
    return values;
}

static int longest_first(const void *left, const void *right) {
    const KernelSummary *x = left, *y = right;
    return x->time_us != y->time_us ? (x->time_us < y->time_us) - (x->time_us > y->time_us)
                                    : (int)(x->number - y->number);
}

void profile_read_notes(Profile *profile) {
    json_t *numbers = json_object(), *line;
    vec_each(process, &profile->processes) read_notes(profile, process, numbers);
    json_decref(numbers);
    if (!profile->kernels.count) return;
    qsort(profile->kernels.items, profile->kernels.count, sizeof(KernelSummary), longest_first);
    uint32_t *places = arena_array(profile->arena, uint32_t, profile->kernels.count + 1);
    vec_each(kernel, &profile->kernels) {
        size_t i;
        places[kernel->number + 1] = (uint32_t)(kernel - profile->kernels.items) + 1;
        kernel->lines = values_of(kernel->lines);
        kernel->remedies = values_of(kernel->remedies);
        json_array_foreach(kernel->lines, i, line) finish_line(line, kernel);
    }
    vec_each(process, &profile->processes)
        vec_each(note, &process->notes) note->kernel = places[note->kernel];
}
