/* The records of a run (base/record.h): added up, judged, and written for people and for tools.
 * Steps stay in their files and are read again by each writer, so memory does not grow with the launches. */
#pragma once

#include "base/record.h"
#include "model/gpu_model.h"
#include "report/report.h"

typedef struct {
    int64_t offset; /* in the notes */
    uint64_t launches, untimed_launches;
    double time_us, cpu_us;
    uint32_t kernel; /* one more than its index among the profile's; 0 if the note is missing */
} KernelNote;

typedef struct {
    const char *path; /* without the extension */
    RecordHeader header;
    Vec(KernelNote) notes; /* by id */
    json_t *sites;         /* call stacks, under the id of a copy's site or the symbol of a kernel */
    double origin_us, end_us;
} Process;

/* All the launches of one kernel, in every process. */
typedef struct {
    const char *name;
    bool is_library;
    uint64_t launches, untimed_launches;
    double time_us, cpu_us;
    json_t *details;  /* the note of the launches that took the most time together */
    json_t *schedule; /* or NULL */
    json_t *lines;    /* summed over all launches */
    json_t *remedies; /* each with the time that it saves in all launches, `saved_us` */
    json_t *site;     /* the call stack of its first launch, or NULL */
    double details_time_us;
    uint32_t number; /* in the order of their finding */
} KernelSummary;

/* Summed over the processes. */
typedef struct {
    double parts_us[PART_COUNT]; /* these may overlap in time */
    uint64_t bytes[PART_COUNT];
    double total_us;   /* from each process's start to its end */
    double host_us;    /* the program's own time, between its calls */
    double gpu_us;     /* what using the device costs, without that */
    double cpu_us;     /* the same kernels on this CPU */
    double overlap_us; /* during which a copy or kernel ran beside an earlier one */
    double pass_us;    /* of gpu_us, the kernels with their launches and waits */
    uint64_t launches, untimed_launches, unfinished_launches;
} Totals;

typedef struct {
    const char *kind, *message;
    const char *kernel;         /* or NULL */
    Frame frame;                /* the file is NULL if unknown */
    double gain_us;             /* for the whole program */
    double before_us, after_us; /* for what the advice changes */
} Advice;

typedef struct Profile {
    Arena *arena;
    const GpuModel *model;
    bool is_measured;
    bool hides_host;            /* play the steps as if the program's own code took no time */
    Vec(Process) processes;     /* in the order of their starting */
    Vec(KernelSummary) kernels; /* the longest first */
    Totals totals;
    Vec(Advice) advice; /* the best first */

    /* The command fills in the rest before it writes. */
    const char *command;
    bool is_cold;
    /* For `compare`: the same program as measured. Set both or neither. The verdict then rests on their total_us. */
    const struct Profile *on_gpu, *on_cpu;
    const char *device_name;   /* of the GPU that `on_gpu` ran on */
    Vec(const char *) remarks; /* sentences that follow the verdict */
    json_t *extra;             /* members for the JSON's top level, or NULL */
} Profile;

/* Reads every record in `folder`, which must outlast the profile. The other two are as for report_read. */
Profile profile_read(Arena *arena, const char *folder, const GpuModel *model, AddressLookUp *look_up,
                     const char *own_folder);

void profile_free(Profile *profile);

/* Visits a process's steps in order, each with its start and time. Pending ones are left out. */
typedef void StepVisitor(void *data, const Step *step);
void profile_each_step(const Profile *profile, const Process *process, StepVisitor *visit, void *data);

/* The kernel that a step launched, or NULL. */
const KernelSummary *profile_kernel_of(const Profile *profile, const Process *process, const Step *step);

void profile_print(const Profile *profile, FILE *out);
void profile_write_json(const Profile *profile, FILE *out);
void profile_write_trace(const Profile *profile, FILE *out);
void profile_write_html(const Profile *profile, FILE *out);
