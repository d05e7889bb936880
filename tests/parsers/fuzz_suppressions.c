/* Files of suppressions, parsed and then matched against a finding. */
#include "exercise.h"

#include "base/file.h"
#include "report/report.h"

#include <stdlib.h>

static void suppress(Arena *arena, const Suppressions *suppressions) {
    Location device = {.kernel = "ns::scale<float, 4>(float*)"}, host = {.fallback = "/home/caf\xe9/app+0x1234"};
    vec_push(arena, &device.frames, (Frame){"/home/a b/vendor/aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa/scale.cu", 7, 1});
    Report report = {.arena = arena};
    vec_push(arena, &report.findings, (Finding){.location = &device, .other = &host});
    report_suppress(&report, suppressions);
    if (report.findings.count + report.suppressed != 1) abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Arena arena = {0};
    Suppressions suppressions = {0};
    char *text = file_read_text(as_file(data, size), size, &size);
    if (text && !suppressions_parse(&arena, &suppressions, text)) suppress(&arena, &suppressions);
    free(text);
    arena_free(&arena);
    return 0;
}
