/* A profile as JSON. The lists that grow with the run are written as they are read. */
#include "base/bits.h"
#include "base/machine.h"
#include "report/profile/parts.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { PROFILE_VERSION = 1, CACHED_NOTES = 4096, DUMP_FLAGS = JSON_ENCODE_ANY | JSON_REAL_PRECISION(9) };

/* What a launch repeats of its note. The rest is under "profiles". */
static const char *const launch_fields[] = {
    "symbol",
    "grid",
    "block",
    "registers",
    "occupancy",
    "bottleneck",
    "active_lanes",
    "dram_bytes",
    "global_load_requests",
    "global_load_sectors",
    "global_store_requests",
    "global_store_sectors",
    "shared_load_wavefronts",
    "shared_store_wavefronts",
    "shared_load_conflicts",
    "shared_store_conflicts",
};

/* The summary. */

static json_t *describe_totals(const Totals *totals) {
    json_t *object = json_pack(
        "{sf sf sf sI sI sI sI}", "gpu_us", totals->gpu_us, "host_us", totals->host_us, "program_us", totals->total_us,
        "bytes_in", (json_int_t)totals->bytes[PART_COPY_IN], "bytes_out", (json_int_t)totals->bytes[PART_COPY_OUT],
        "launches", (json_int_t)totals->launches, "unfinished_launches", (json_int_t)totals->unfinished_launches);
    for (StepPart part = 0; part < PART_COUNT; part++)
        json_object_set_new(object, part_keys[part], json_real(part_us(totals, part)));
    return object;
}

static json_t *describe_contest(Contest contest) {
    return json_pack("{ss sf sf sf so?}", "winner", contest.winner, "cpu_us", contest.cpu_us, "gpu_us", contest.gpu_us,
                     "speedup", contest.speedup, "break_even_passes",
                     contest.passes < 0 ? NULL : json_real(contest.passes));
}

static json_t *describe_verdict(const Profile *profile) {
    Verdict verdict = profile_verdict(profile);
    json_t *object = describe_contest(verdict.whole), *sentences = json_array();
    vec_each(sentence, &verdict.sentences) json_array_append_new(sentences, json_text(*sentence));
    json_object_update_new(object, json_pack("{si sI so so}", "cpu_cores", machine_cores(), "untimed_launches",
                                             (json_int_t)profile->totals.untimed_launches, "without_startup",
                                             describe_contest(verdict.warm), "text", sentences));
    return object;
}

static json_t *describe_advice(const Advice *advice) {
    Frame frame = advice->frame;
    return json_pack("{so so so? so? so? sf sf sf}", "kind", json_text(advice->kind), "message",
                     json_text(advice->message), "kernel", advice->kernel ? json_text(advice->kernel) : NULL, "file",
                     frame.file ? json_text(frame.file) : NULL, "line", frame.file ? json_integer(frame.line) : NULL,
                     "gain_us", advice->gain_us, "before_us", advice->before_us, "after_us", advice->after_us);
}

static json_t *describe_kernel(const Profile *profile, const KernelSummary *kernel) {
    double measured = measured_kernel_us(profile, kernel);
    json_t *typical = json_copy(kernel->details);
    json_object_del(typical, "kernel_id");
    json_object_del(typical, "lines");
    json_object_del(typical, "schedule");
    return json_pack("{so sI sf so? so* so sO sO*}", "kernel", json_text(kernel->name), "launches",
                     (json_int_t)kernel->launches, "time_us", kernel->time_us, "cpu_us",
                     kernel->untimed_launches ? NULL : json_real(kernel->cpu_us), "measured_us",
                     measured < 0 ? NULL : json_real(measured), "typical", typical, "lines", kernel->lines, "schedule",
                     kernel->schedule);
}

static json_t *describe_process(const Process *process) {
    const RecordHeader *header = &process->header;
    return json_pack("{so si so? sf}", "program", json_text(header->program), "pid", header->pid, "rank",
                     header->rank < 0 ? NULL : json_integer(header->rank), "program_us", process->end_us);
}

static json_t *describe_measured(const Profile *measured, const char *device) {
    if (!measured) return NULL;
    json_t *object = describe_totals(&measured->totals), *kernels = json_array();
    vec_each(kernel, &measured->kernels)
        json_array_append_new(kernels, json_pack("{so sI sf}", "kernel", json_text(kernel->name), "launches",
                                                 (json_int_t)kernel->launches, "time_us", kernel->time_us));
    json_object_set_new(object, "kernels", kernels);
    if (device) json_object_set_new(object, "device", json_text(device));
    return object;
}

json_t *profile_summary(const Profile *profile) {
    const GpuModel *model = profile->model;
    json_t *advice = json_array(), *kernels = json_array(), *processes = json_array();
    vec_each(item, &profile->advice) json_array_append_new(advice, describe_advice(item));
    vec_each(kernel, &profile->kernels) json_array_append_new(kernels, describe_kernel(profile, kernel));
    vec_each(process, &profile->processes) json_array_append_new(processes, describe_process(process));
    json_t *summary = json_pack("{si so s{so sb si} sb so so so so* so* so so so}", //
                                "version", PROFILE_VERSION,                         //
                                "command", json_text(profile->command),             //
                                "gpu", "name", json_text(model->name), "validated", model->validated,
                                "borrowed_timings", model->borrowed_timings,                          //
                                "cold", profile->is_cold,                                             //
                                "caveats", profile_caveats(profile),                                  //
                                "verdict", describe_verdict(profile),                                 //
                                "predicted", describe_totals(&profile->totals),                       //
                                "measured", describe_measured(profile->on_gpu, profile->device_name), //
                                "measured_on_cpu", describe_measured(profile->on_cpu, NULL),          //
                                "advice", advice, "kernels", kernels, "processes", processes);
    if (profile->extra) json_object_update(summary, profile->extra);
    return summary;
}

/* The lists. */

typedef struct {
    const Profile *profile;
    const Process *process;
    FILE *out, *notes;
    uint32_t process_index;
    json_int_t first_note; /* the profiles of all processes are numbered together */
    bool has_items;
    struct CachedNote {
        uint32_t id;
        char *text;
    } * cache;
} ListWriter;

static void begin_item(ListWriter *writer) {
    fputs(writer->has_items ? ",\n  " : "\n  ", writer->out);
    writer->has_items = true;
}

static json_t *read_note(const ListWriter *writer, const KernelNote *note) {
    int64_t offset;
    return writer->notes && !fseeko(writer->notes, note->offset, SEEK_SET) ? notes_next(writer->notes, &offset) : NULL;
}

/* What all the launches of a note share, as an object with no closing brace. */
static const char *launch_text(const ListWriter *writer, const Step *step, const KernelSummary *kernel) {
    struct CachedNote *cached = &writer->cache[step->subject % CACHED_NOTES];
    if (cached->text && cached->id == step->subject) return cached->text;
    json_t *note = read_note(writer, &writer->process->notes.items[step->subject]);
    json_t *launch = json_pack("{so sI si}", "kernel", json_text(kernel->name), "profile",
                               writer->first_note + step->subject, "process", writer->process_index);
    for (size_t i = 0; i < COUNT_OF(launch_fields); i++)
        json_object_set(launch, launch_fields[i], json_object_get(note, launch_fields[i]));
    free(cached->text);
    *cached = (struct CachedNote){step->subject, json_dumps(launch, DUMP_FLAGS | JSON_COMPACT)};
    json_decref(launch);
    json_decref(note);
    if (!cached->text) fail(writer->profile->arena->boundary, STATUS_OUT_OF_MEMORY, "out of memory");
    *strrchr(cached->text, '}') = '\0';
    return cached->text;
}

static void write_launch(void *data, const Step *step) {
    ListWriter *writer = data;
    const KernelSummary *kernel = profile_kernel_of(writer->profile, writer->process, step);
    if (!kernel || step->kind != STEP_KERNEL) return;
    begin_item(writer);
    fputs(launch_text(writer, step, kernel), writer->out);
    fprintf(writer->out, ",\"device\":%u,\"start_us\":" TIME_FORMAT ",\"time_us\":" TIME_FORMAT, step->device,
            TIME_PARTS(step->start_us), TIME_PARTS(step->time_us));
    if (step->cpu_us < 0)
        fputs(",\"cpu_us\":null}", writer->out);
    else
        fprintf(writer->out, ",\"cpu_us\":" TIME_FORMAT "}", TIME_PARTS(step->cpu_us));
}

static void write_copy(void *data, const Step *step) {
    ListWriter *writer = data;
    const StepKindInfo *kind = &step_kinds[step->kind];
    if (kind->place > RUNS_ON_LINK_OUT || kind->part == PART_KERNELS) return;
    begin_item(writer);
    fprintf(writer->out,
            "{\"kind\":\"%s\",\"process\":%u,\"device\":%u,\"bytes\":%" PRIu64
            ",\"pageable\":%s,\"start_us\":" TIME_FORMAT ",\"time_us\":" TIME_FORMAT "}",
            kind->name, writer->process_index, step->device, step->bytes,
            step->flags & STEP_PAGEABLE ? "true" : "false", TIME_PARTS(step->start_us), TIME_PARTS(step->time_us));
}

static void write_launches(ListWriter *writer) {
    profile_each_step(writer->profile, writer->process, write_launch, writer);
}
static void write_copies(ListWriter *writer) {
    profile_each_step(writer->profile, writer->process, write_copy, writer);
}

/* A launch's "profile" is an index into this list, so a missing note keeps its place. */
static void write_profiles(ListWriter *writer) {
    vec_each(entry, &writer->process->notes) {
        json_t *note = entry->kernel ? read_note(writer, entry) : NULL;
        json_object_del(note, "kernel_id");
        json_object_del(note, "schedule");
        json_object_set_new(note, "launches", json_integer((json_int_t)entry->launches));
        begin_item(writer);
        json_dumpf(note ? note : json_null(), writer->out, DUMP_FLAGS | JSON_COMPACT);
        json_decref(note);
    }
}

static void write_list(const Profile *profile, const char *name, void (*write)(ListWriter *writer), FILE *out) {
    ListWriter writer = {profile, .out = out, .cache = arena_array(profile->arena, struct CachedNote, CACHED_NOTES)};
    fprintf(out, ",\n\"%s\": [", name);
    vec_each(process, &profile->processes) {
        writer.process = process;
        writer.notes = process_open_notes(process);
        write(&writer);
        if (writer.notes) fclose(writer.notes);
        for (size_t i = 0; i < CACHED_NOTES; i++) free(writer.cache[i].text);
        memset(writer.cache, 0, CACHED_NOTES * sizeof *writer.cache);
        writer.first_note += process->notes.count;
        writer.process_index++;
    }
    fputs("]", out);
}

void profile_write_json(const Profile *profile, FILE *out) {
    json_t *summary = profile_summary(profile), *value;
    const char *key, *separator = "{";
    json_object_foreach(summary, key, value) {
        fprintf(out, "%s\"%s\": ", separator, key);
        json_dumpf(value, out, DUMP_FLAGS);
        separator = ",\n";
    }
    json_decref(summary);
    write_list(profile, "launches", write_launches, out);
    write_list(profile, "copies", write_copies, out);
    write_list(profile, "profiles", write_profiles, out);
    fputs("}\n", out);
}
