/* Reads the steps of a run's records, and adds them up. */
#include "base/bits.h"
#include "model/timeline.h"
#include "report/profile/parts.h"

#include <dirent.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { STEPS_AT_ONCE = 1024, MOST_NOTES = 1 << 26 };

static FILE *open_part(const Process *process, const char *extension) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s.%s", process->path, extension);
    return fopen(path, "re");
}

FILE *process_open_notes(const Process *process) { return open_part(process, "notes"); }

json_t *notes_next(FILE *notes, int64_t *offset) {
    char *line = NULL;
    size_t capacity = 0;
    json_t *note = NULL;
    while (notes && !note) {
        *offset = ftello(notes);
        if (getline(&line, &capacity, notes) < 0) break;
        note = json_loads(line, 0, NULL);
    }
    free(line);
    return note;
}

/* Visits the steps as they were written. A modelled process also exits, however it really ended. */
static void read_steps(const Process *process, StepVisitor *visit, void *data) {
    FILE *file = open_part(process, "steps");
    if (!file) return;
    fseek(file, sizeof process->header, SEEK_SET);
    Step steps[STEPS_AT_ONCE];
    for (size_t left = process->header.step_count, count;
         (count = fread(steps, sizeof *steps, MIN(left, STEPS_AT_ONCE), file)); left -= count) {
        for (const Step *step = steps; step < steps + count; step++)
            if (step->kind < STEP_KIND_COUNT) visit(data, step);
        if (count == left || feof(file)) break;
    }
    fclose(file);
    if (!process->header.is_measured) visit(data, &(Step){.kind = STEP_EXIT});
}

/* Playing. */

typedef struct {
    const Process *process;
    Timeline *timeline; /* NULL if the times were measured */
    StepChange *change;
    StepVisitor *visit;
    void *change_data, *visit_data;
    bool without_host;
} Player;

static void play_step(void *data, const Step *written) {
    const Player *player = data;
    Step step = *written;
    if (player->without_host) step.host_us = 0;
    if (player->without_host && step.kind == STEP_HOST_WORK) step.time_us = 0;
    if (player->change && !player->change(player->change_data, player->process, &step)) return;
    if (player->timeline) timeline_play(player->timeline, &step);
    step.start_us -= player->process->origin_us;
    if (!step.is_pending) player->visit(player->visit_data, &step);
}

static void play(const Profile *profile, Player player) {
    if (!player.process->header.is_measured && !(player.timeline = timeline_new(profile->model)))
        fail(profile->arena->boundary, STATUS_OUT_OF_MEMORY, "out of memory");
    read_steps(player.process, play_step, &player);
    timeline_free(player.timeline);
}

void profile_each_step(const Profile *profile, const Process *process, StepVisitor *visit, void *data) {
    play(profile, (Player){process, .visit = visit, .visit_data = data, .without_host = profile->hides_host});
}

/* Adding up. */

typedef struct {
    Totals *totals;
    double end, end_of_work;
} Sum;

static void add_step(void *data, const Step *step) {
    Sum *sum = data;
    Totals *totals = sum->totals;
    const StepKindInfo *kind = &step_kinds[step->kind];
    double end = step->start_us + step->time_us;
    if (step->kind != STEP_WAIT) totals->parts_us[kind->part] += step->time_us;
    if (step->kind != STEP_FREE) totals->bytes[kind->part] += step->bytes;
    totals->host_us += step->host_us;
    sum->end = MAX(sum->end, end);
    if (kind->place > RUNS_ON_LINK_OUT) return;
    totals->overlap_us += MAX(MIN(end, sum->end_of_work) - step->start_us, 0);
    sum->end_of_work = MAX(sum->end_of_work, end);
}

static double add_process(const Profile *profile, Player player, Totals *totals) {
    Sum sum = {.totals = totals};
    player.visit = add_step;
    player.visit_data = &sum;
    play(profile, player);
    totals->total_us += sum.end;
    return sum.end;
}

Totals profile_replay(const Profile *profile, StepChange *change, void *data) {
    Totals totals = {0};
    vec_each(process, &profile->processes)
        add_process(profile, (Player){process, .change = change, .change_data = data, .without_host = true}, &totals);
    totals.gpu_us = totals.total_us;
    return totals;
}

/* Another pass over data that is already there needs only the kernels, and whatever orders them. */
static bool keep_one_pass(void *data, const Process *process, Step *step) {
    (void)data, (void)process;
    StepPart part = step_kinds[step->kind].part;
    if ((part == PART_COPY_IN || part == PART_COPY_OUT) && step->flags & STEP_BLOCKS) step->kind = STEP_WAIT;
    return step_kinds[step->kind].part == PART_KERNELS ||
           (step_kinds[step->kind].part == PART_OTHER && step->kind != STEP_STREAM);
}

static void add_up(Profile *profile) {
    Totals *totals = &profile->totals;
    vec_each(process, &profile->processes) process->end_us = add_process(profile, (Player){.process = process}, totals);
    if (!profile->is_measured) {
        totals->gpu_us = profile_replay(profile, NULL, NULL).gpu_us;
        totals->pass_us = profile_replay(profile, keep_one_pass, NULL).gpu_us;
        return;
    }
    for (int part = 0; part < PART_COUNT; part++) totals->gpu_us += totals->parts_us[part];
    totals->gpu_us = fmin(totals->gpu_us - totals->overlap_us, totals->total_us);
    totals->host_us = totals->total_us - totals->gpu_us;
    totals->pass_us = totals->parts_us[PART_KERNELS];
}

/* Finding the processes. */

typedef struct {
    Profile *profile;
    Process process;
    bool has_work;
} Survey;

static void survey_step(void *data, const Step *step) {
    Survey *survey = data;
    Process *process = &survey->process;
    Totals *totals = &survey->profile->totals;
    survey->has_work |= step_kinds[step->kind].place <= RUNS_ON_LINK_OUT;
    if (process->header.is_measured && !step->is_pending) process->origin_us = fmin(process->origin_us, step->start_us);
    if (step_kinds[step->kind].part != PART_KERNELS) return;
    totals->unfinished_launches += step->is_pending;
    if (step->is_pending || step->subject >= MOST_NOTES) return;
    while (process->notes.count <= step->subject) vec_push(survey->profile->arena, &process->notes, (KernelNote){0});
    KernelNote *note = &process->notes.items[step->subject];
    note->launches++;
    note->time_us += step->time_us;
    note->untimed_launches += step->cpu_us < 0;
    note->cpu_us += MAX(step->cpu_us, 0);
    totals->launches += step->kind == STEP_KERNEL;
    totals->untimed_launches += step->cpu_us < 0;
    totals->cpu_us += MAX(step->cpu_us, 0);
}

/* A process that only asked about the device, as build systems do, is left out. */
static void find_process(Profile *profile, const char *path) {
    Survey survey = {profile, {.path = path}, false};
    RecordHeader *header = &survey.process.header;
    FILE *file = open_part(&survey.process, "steps");
    bool is_record =
        file && fread(header, sizeof *header, 1, file) && !memcmp(header->magic, RECORD_MAGIC, sizeof RECORD_MAGIC);
    if (file) fclose(file);
    if (!is_record) return;
    header->program[sizeof header->program - 1] = '\0';
    survey.process.origin_us = header->is_measured ? INFINITY : 0;
    read_steps(&survey.process, survey_step, &survey);
    if (!survey.has_work) return;
    profile->is_measured = header->is_measured;
    vec_push(profile->arena, &profile->processes, survey.process);
}

static int by_rank_and_start(const void *left, const void *right) {
    const RecordHeader *x = &((const Process *)left)->header, *y = &((const Process *)right)->header;
    return x->rank != y->rank ? x->rank - y->rank : (x->opened > y->opened) - (x->opened < y->opened);
}

Profile profile_read(Arena *arena, const char *folder, const GpuModel *model, AddressLookUp *look_up,
                     const char *own_folder) {
    Profile profile = {.arena = arena, .model = model, .command = ""};
    DIR *listing = opendir(folder);
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        const char *dot = strrchr(entry->d_name, '.');
        if (dot && !strcmp(dot, ".steps"))
            find_process(&profile, arena_format(arena, "%s/%.*s", folder, (int)(dot - entry->d_name), entry->d_name));
    }
    if (listing) closedir(listing);
    if (!profile.processes.count) return profile;
    qsort(profile.processes.items, profile.processes.count, sizeof(Process), by_rank_and_start);
    profile_read_notes(&profile);
    add_up(&profile);
    if (!profile.is_measured) profile_advise(&profile, look_up, own_folder);
    return profile;
}

void profile_free(Profile *profile) {
    vec_each(process, &profile->processes) json_decref(process->sites);
    vec_each(kernel, &profile->kernels) {
        json_decref(kernel->details);
        json_decref(kernel->schedule);
        json_decref(kernel->lines);
        json_decref(kernel->remedies);
    }
}

const KernelSummary *profile_kernel_of(const Profile *profile, const Process *process, const Step *step) {
    if (step_kinds[step->kind].part != PART_KERNELS || step->subject >= process->notes.count) return NULL;
    uint32_t kernel = process->notes.items[step->subject].kernel;
    return kernel ? &profile->kernels.items[kernel - 1] : NULL;
}
