/* Times the named workloads on one runtime. */
#include "backend.h"
#include "support.h"

#include <getopt.h>
#include <jansson.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

enum { MIN_RUNS = 2, MAX_RUNS = 20000 };

static const char usage[] =
    "usage: %s [--json] [--seconds S] [--runs N] [--shrink TIMES] [--kernels FOLDER] NAME...\n"
    "Runs each workload once to compile it, then N times (default 2) and for S seconds (default 0.1).\n";

typedef struct {
    const char *folder;
    double seconds, shrink;
    size_t runs;
    bool json;
} Options;

typedef struct {
    double first; /* loading, compiling and one run */
    double best, median;
    double first_processor;
    double processor;                     /* the least of any run, over all threads */
    double fingerprint[FINGERPRINT_SIZE]; /* of the first run's result */
} Timing;

static Timing measure(Workload *workload, const char *name, const Options *options) {
    Timing timing = {.processor = INFINITY};
    for (int i = 0; i < workload->buffer_count; i++) backend_upload(&workload->buffers[i]);
    clock_t before = clock();
    double start = seconds_now();
    backend_load(workload, options->folder, name);
    backend_run(workload);
    timing.first = seconds_now() - start;
    timing.first_processor = (double)(clock() - before) / CLOCKS_PER_SEC;
    for (int i = 0; i < workload->buffer_count; i++)
        if (workload->buffers[i].role & WRITTEN) backend_download(&workload->buffers[i]);
    workload_fingerprint(workload, timing.fingerprint);

    static double times[MAX_RUNS];
    size_t runs = 0;
    for (double spent = 0; runs < options->runs || (spent < options->seconds && runs < MAX_RUNS);
         spent += times[runs++]) {
        clock_t used = clock();
        start = seconds_now();
        backend_run(workload);
        times[runs] = seconds_now() - start;
        timing.processor = fmin(timing.processor, (double)(clock() - used) / CLOCKS_PER_SEC);
    }
    timing.median = median(times, runs);
    timing.best = times[0];
    backend_release(workload);
    return timing;
}

static size_t device_bytes(const Workload *workload) {
    size_t bytes = 0;
    for (int i = 0; i < workload->buffer_count; i++) bytes += workload->buffers[i].bytes;
    return bytes;
}

static size_t peak_bytes(void) {
    struct rusage used;
    return getrusage(RUSAGE_SELF, &used) ? 0 : (size_t)used.ru_maxrss * 1024;
}

static void print_json(const char *name, const char *device, const Workload *workload, const Timing *timing) {
    json_t *fingerprint = json_array();
    for (int i = 0; i < FINGERPRINT_SIZE; i++)
        json_array_append_new(fingerprint,
                              isfinite(timing->fingerprint[i]) ? json_real(timing->fingerprint[i]) : json_null());
    json_t *line = json_pack("{ss ss sf sf sf sf sI sI sf so}", "name", name, "device", device, "first", timing->first,
                             "best", timing->best, "median", timing->median, "flops", workload->flops, "bytes_read",
                             (json_int_t)workload_bytes(workload, READ), "bytes_written",
                             (json_int_t)workload_bytes(workload, WRITTEN), "tolerance", workload->tolerance,
                             "fingerprint", fingerprint);
    json_object_update_new(line, json_pack("{sf sf sI sI}", "processor", timing->processor, "first_processor",
                                           timing->first_processor, "device_bytes", (json_int_t)device_bytes(workload),
                                           "peak_bytes", (json_int_t)peak_bytes()));
    json_dumpf(line, stdout, 0);
    putchar('\n');
    json_decref(line);
}

static void print_text(const char *name, const Workload *workload, const Timing *timing) {
    double bytes = (double)(workload_bytes(workload, READ) + workload_bytes(workload, WRITTEN));
    printf("%-18s %9.3f ms (median %9.3f) %7.1f GB/s %7.1f GFLOP/s   first run +%.0f ms\n", name, 1e3 * timing->best,
           1e3 * timing->median, 1e-9 * bytes / timing->best, 1e-9 * workload->flops / timing->best,
           1e3 * (timing->first - timing->median));
}

static const WorkloadEntry *find_workload(const char *name) {
    for (const WorkloadEntry *entry = workloads; entry->name; entry++)
        if (strcmp(entry->name, name) == 0) return entry;
    errx(2, "no workload is named %s: see bench/kernels.def", name);
}

static Options parse_options(int argc, char **argv) {
    static const struct option known[] = {
        {"json", no_argument, NULL, 'j'},          {"seconds", required_argument, NULL, 's'},
        {"runs", required_argument, NULL, 'r'},    {"shrink", required_argument, NULL, 't'},
        {"kernels", required_argument, NULL, 'k'}, {0}};
    Options options = {.folder = KERNEL_FOLDER, .seconds = 0.1, .shrink = 1, .runs = MIN_RUNS};
    int option = 0;
    while ((option = getopt_long(argc, argv, "", known, NULL)) != -1 && option != '?') {
        if (option == 'j') options.json = true;
        if (option == 's') options.seconds = strtod(optarg, NULL);
        if (option == 'r') options.runs = strtoul(optarg, NULL, 10);
        if (option == 't') options.shrink = strtod(optarg, NULL);
        if (option == 'k') options.folder = optarg;
    }
    if (option == '?' || optind == argc || !options.runs || options.runs > MAX_RUNS || !(options.shrink > 0)) {
        fprintf(stderr, usage, argv[0]);
        exit(2);
    }
    return options;
}

int main(int argc, char **argv) {
    Options options = parse_options(argc, argv);
    const char *device = backend_open();
    for (int i = optind; i < argc; i++) {
        Workload workload = {.shrink = options.shrink};
        find_workload(argv[i])->describe(&workload);
        Timing timing = measure(&workload, argv[i], &options);
        if (options.json)
            print_json(argv[i], device, &workload, &timing);
        else
            print_text(argv[i], &workload, &timing);
        fflush(stdout);
        workload_free(&workload);
    }
    return 0;
}
