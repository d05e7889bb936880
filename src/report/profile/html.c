/* A profile as one page that needs no other file. The page's script (page/) draws it from the JSON written here, and
 * puts the user's text only into text nodes. */
#include "base/file.h"
#include "report/profile/parts.h"

#include <cuda.h>
#include <stdlib.h>
#include <string.h>

#define EMBED(name, file)                                                                                              \
    __asm__(".pushsection .rodata\n" #name ": .incbin \"" PAGE_FOLDER "/" file "\"\n.byte 0\n.popsection");            \
    extern const char name[] __attribute__((visibility("hidden")))

EMBED(page_style, "style.css");
EMBED(page_helpers, "helpers.js");
EMBED(page_timeline, "timeline.js");
EMBED(page_charts, "charts.js");
EMBED(page_report, "report.js");

enum {
    MOST_SOURCE_BYTES = 16 << 20,
    CONTEXT_LINES = 4,
    LONGEST_LINE = 400,
    MOST_STEPS = 20000,
    GRAINS = 5000,
    MOST_KERNELS = 200,
    MOST_PROCESSES = 8
};

/* Source. Only the lines near those that the profile names are included. */

static void want_line(json_t *sources, const char *file, double line) {
    if (!*file || line < 1) return;
    if (!json_object_get(sources, file)) json_object_set_new(sources, file, json_object());
    for (long long near = (long long)line - CONTEXT_LINES; near <= (long long)line + CONTEXT_LINES; near++) {
        char key[24];
        snprintf(key, sizeof key, "%lld", near);
        json_object_set_new(json_object_get(sources, file), key, json_null());
    }
}

/* Returns the wanted lines that the file has. */
static json_t *read_lines(const char *path, const json_t *wanted) {
    size_t length;
    char *text = file_read_text(path, MOST_SOURCE_BYTES, &length), *rest = text;
    json_t *lines = json_object();
    char *line;
    for (unsigned number = 1; (line = strsep(&rest, "\n")); number++) {
        char key[16];
        snprintf(key, sizeof key, "%u", number);
        if (!json_object_get(wanted, key)) continue;
        size_t end = MIN(strlen(line), LONGEST_LINE);
        while (end && (line[end] & 0xc0) == 0x80) end--;
        line[end] = '\0';
        json_object_set_new(lines, key, json_text(line));
    }
    free(text);
    return lines;
}

static json_t *read_sources(const json_t *summary) {
    json_t *sources = json_object(), *item, *line, *wanted;
    size_t i, j;
    const char *path;
    json_array_foreach(json_object_get(summary, "kernels"), i, item) {
        json_array_foreach(json_object_get(item, "lines"), j, line)
            want_line(sources, text_in(line, "file"), number_in(line, "line"));
    }
    json_array_foreach(json_object_get(summary, "advice"), i, item)
        want_line(sources, text_in(item, "file"), number_in(item, "line"));
    json_object_foreach(sources, path, wanted)
        json_object_iter_set_new(sources, json_object_key_to_iter(path), read_lines(path, wanted));
    return sources;
}

/* The timeline. In a long run, spans too short to see are joined. */

typedef struct {
    double start, end, longest, bytes, count;
    int kind, kernel; /* of the longest */
    bool is_pageable;
} Span;

typedef struct {
    const Profile *profile;
    const Process *process;
    double grain_us;
    json_t *lanes[MOST_LANES];
    Span open[MOST_LANES];
} Drawing;

static void close_span(Drawing *drawing, uint32_t lane) {
    Span *span = &drawing->open[lane];
    if (span->count > 0)
        json_array_append_new(json_object_get(drawing->lanes[lane], "spans"),
                              json_pack("[ffiiffb]", span->start, span->end - span->start, span->kind, span->kernel,
                                        span->bytes, span->count, span->is_pageable));
    *span = (Span){0};
}

static void draw_span(void *data, const Step *step, uint32_t lane) {
    Drawing *drawing = data;
    const Profile *profile = drawing->profile;
    if (!drawing->lanes[lane])
        drawing->lanes[lane] = json_pack("{ss s[]}", "name", lane_name(profile->arena, step, lane), "spans");
    Span *span = &drawing->open[lane];
    if (step->start_us + step->time_us - span->start >= drawing->grain_us) close_span(drawing, lane);
    if (span->count == 0) span->start = step->start_us;
    span->end = step->start_us + step->time_us;
    span->bytes += (double)step->bytes;
    span->count++;
    if (step->time_us < span->longest) return;
    const KernelSummary *kernel = profile_kernel_of(profile, drawing->process, step);
    span->longest = step->time_us;
    span->kind = step->kind;
    span->kernel = kernel ? (int)(kernel - profile->kernels.items) : -1;
    span->is_pageable = step->flags & STEP_PAGEABLE;
}

static json_t *draw_process(const Profile *profile, const Process *process, double grain_us) {
    Drawing drawing = {profile, process, .grain_us = grain_us};
    profile_each_span(profile, process, draw_span, &drawing);
    json_t *lanes = json_array();
    double end = 0;
    for (uint32_t lane = 0; lane < MOST_LANES; lane++) {
        end = fmax(end, drawing.open[lane].end);
        close_span(&drawing, lane);
        json_array_append_new(lanes, drawing.lanes[lane]);
    }
    return json_pack("{sf so}", "end_us", end, "lanes", lanes);
}

/* A prediction is drawn twice, since the program's own time often dwarfs the rest. */
static void draw_processes(const Profile *profile, json_t *timelines) {
    json_t *names = json_array();
    uint64_t steps = 0;
    vec_each(kernel, &profile->kernels) json_array_append_new(names, json_text(kernel->name));
    vec_each(process, &profile->processes) steps += process->header.step_count;
    double grain = steps > MOST_STEPS ? 1.0 / GRAINS : 0;
    Profile bare = *profile;
    bare.hides_host = true;
    for (uint32_t i = 0; i < MIN(profile->processes.count, MOST_PROCESSES); i++) {
        const Process *process = &profile->processes.items[i];
        json_t *whole = draw_process(profile, process, grain * profile->totals.total_us);
        json_t *without_host =
            profile->is_measured ? NULL : draw_process(&bare, process, grain * profile->totals.gpu_us);
        json_array_append_new(timelines, json_pack("{so sO so so*}", "name", json_text(process_name(profile, process)),
                                                   "kernels", names, "whole", whole, "bare", without_host));
    }
    json_decref(names);
}

/* The page. */

/* In GFLOP/s and GB/s. */
static json_t *describe_ceilings(const GpuModel *model) {
    const GpuTiming *timing = &model->timing;
    double issues = model->attributes[CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT] *
                    (double)model->register_file_partitions * model->attributes[CU_DEVICE_ATTRIBUTE_CLOCK_RATE] / 1e6;
    const double warp_fma = 2 * 32, matrix_product = 2 * 16 * 8 * 16;
    return json_pack("{sf s{sf sf sf}}", "dram", timing->dram_read_bandwidth, "flops", "tensor",
                     issues * matrix_product / timing->tensor_f16_interval, "fp32",
                     issues * warp_fma / timing->fma_interval, "fp64", issues * warp_fma / timing->fp64_interval);
}

static json_t *describe_page(const Profile *profile) {
    json_t *page = profile_summary(profile), *kernels = json_object_get(page, "kernels");
    json_t *timelines = json_array(), *kinds = json_array(), *parts = json_array();
    while (json_array_size(kernels) > MOST_KERNELS) json_array_remove(kernels, json_array_size(kernels) - 1);
    if (profile->on_gpu) draw_processes(profile->on_gpu, timelines);
    draw_processes(profile, timelines);
    for (int kind = 0; kind < STEP_KIND_COUNT; kind++)
        json_array_append_new(
            kinds, json_pack("{ss ss}", "name", step_kinds[kind].name, "part", part_keys[step_kinds[kind].part]));
    for (int part = 0; part < PART_COUNT; part++)
        json_array_append_new(parts, json_pack("{ss ss}", "name", part_names[part], "key", part_keys[part]));
    json_object_update_new(page, json_pack("{so so so so so si}", "sources", read_sources(page), "timelines", timelines,
                                           "kinds", kinds, "parts", parts, "ceilings",
                                           describe_ceilings(profile->model), "kernel_count", profile->kernels.count));
    return page;
}

/* With no `<`, nothing in the data can end its element. */
static int write_escaped(const char *text, size_t length, void *out) {
    for (size_t i = 0; i < length; i++) text[i] == '<' ? fputs("\\u003c", out) : fputc(text[i], out);
    return 0;
}

void profile_write_html(const Profile *profile, FILE *out) {
    fprintf(out,
            "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
            "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
            "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'; "
            "script-src 'unsafe-inline'\">\n<title>lockstep profile</title>\n<style>\n%s</style>\n"
            "<body><noscript>This report needs JavaScript.</noscript>\n<script id=\"data\" type=\"application/json\">",
            page_style);
    json_t *page = describe_page(profile);
    json_dump_callback(page, write_escaped, out, JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(12));
    json_decref(page);
    fprintf(out, "</script>\n<script>\n\"use strict\";\n%s%s%s%s</script>\n</html>\n", page_helpers, page_timeline,
            page_charts, page_report);
}
