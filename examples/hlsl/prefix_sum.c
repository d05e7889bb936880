/* Sums a series with the two entry points of prefix_sum.hlsl. */
#include "prefix_sum.h"

int main(int argc, char **argv) {
    Timer timer = timer_for(argc, argv);
    Series series = series_make(timer.is_timed);
    LockstepShader *scan = LOAD_SHADER("ScanGroups"), *add = LOAD_SHADER("AddTotals");
    LockstepBuffer *values[LEVELS + 1], *sums[LEVELS + 1];
    for (int level = 0; level <= LEVELS; level++) {
        values[level] = make_buffer(series.counts[level] * sizeof(uint32_t), level ? NULL : series.values);
        sums[level] = make_buffer(series.counts[level] * sizeof(uint32_t), NULL);
    }

    while (timer.runs_left--) {
        timer_start(&timer);
        for (int level = 0; level < LEVELS; level++) {
            REQUIRE(lockstep_bind(scan, "values", values[level]));
            REQUIRE(lockstep_bind(scan, "sums", sums[level]));
            REQUIRE(lockstep_bind(scan, "totals", values[level + 1]));
            REQUIRE(lockstep_dispatch(scan, series.counts[level + 1], 1, 1));
        }
        for (int level = LEVELS - 2; level >= 0; level--) {
            REQUIRE(lockstep_bind(add, "sums", sums[level]));
            REQUIRE(lockstep_bind(add, "totals", sums[level + 1]));
            REQUIRE(lockstep_dispatch(add, series.counts[level + 1], 1, 1));
        }
        REQUIRE(lockstep_finish());
        timer_stop(&timer);
    }
    REQUIRE(lockstep_buffer_read(sums[0], 0, series.counts[0] * sizeof(uint32_t), series.sums));
    for (int level = 0; level <= LEVELS; level++) {
        lockstep_buffer_free(values[level]);
        lockstep_buffer_free(sums[level]);
    }
    lockstep_shader_free(scan);
    lockstep_shader_free(add);
    return verdict("prefix_sum", &timer, count_wrong(&series));
}
