/* What the files of this folder share. */
#pragma once

#include "base/bits.h"
#include "report/profile/profile.h"

#include <math.h>

/* read.c */

/* Alters a step before it is played, or returns false to leave it out. */
typedef bool StepChange(void *data, const Process *process, Step *step);

/* What using the GPU would cost, with the change (which may be NULL) and without the program's own time. */
Totals profile_replay(const Profile *profile, StepChange *change, void *data);

/* NULL if there are none. */
FILE *process_open_notes(const Process *process);

/* The next whole note, or NULL at the end. */
json_t *notes_next(FILE *notes, int64_t *offset);

/* kernels.c: sums the notes of every process into the profile's kernels. */
void profile_read_notes(Profile *profile);

static inline double number_in(const json_t *object, const char *key) {
    return json_number_value(json_object_get(object, key));
}

static inline const char *text_in(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

/* advice.c */
void profile_advise(Profile *profile, AddressLookUp *look_up, const char *own_folder);

/* verdict.c */

typedef struct {
    double cpu_us, gpu_us;
    const char *winner; /* "gpu", "cpu", or "unknown" */
    double speedup;     /* of the GPU over the CPU */
    double passes;      /* over the data, at which the two tie; negative if they never do */
} Contest;

typedef struct {
    Contest whole, warm; /* the second leaves out start-up */
    Vec(const char *) sentences;
} Verdict;

Verdict profile_verdict(const Profile *profile);

/* The rows of the table of costs: the parts up to PART_OTHER, which here is whatever they leave unexplained. */
extern const char *const part_names[PART_COUNT], *const part_keys[PART_COUNT];
double part_us(const Totals *totals, StepPart part);

/* Warnings about how far the figures can be trusted. */
json_t *profile_caveats(const Profile *profile);

/* For `compare`: the time of the kernel of that name on the GPU, or a negative number. */
double measured_kernel_us(const Profile *profile, const KernelSummary *kernel);

/* text.c */
void print_wrapped(FILE *out, int indent, const char *text);

/* json.c: everything but the lists that grow with the run. */
json_t *profile_summary(const Profile *profile);

/* Microseconds for printf, to the nanosecond. A million launches have millions of these, and integers print far faster.
 */
#define TIME_FORMAT "%lld.%03lld"
#define TIME_PARTS(us) llround(MAX(us, 0) * 1e3) / 1000, llround(MAX(us, 0) * 1e3) % 1000

/* trace.c */

/* Visits what a timeline shows: steps that take time, each in a lane where it overlaps no other. Lane 0 is the host's.
 */
typedef void SpanVisitor(void *data, const Step *step, uint32_t lane);
void profile_each_span(const Profile *profile, const Process *process, SpanVisitor *visit, void *data);
const char *lane_name(Arena *arena, const Step *step, uint32_t lane);
const char *process_name(const Profile *profile, const Process *process);
enum { MOST_LANES = 65 };
