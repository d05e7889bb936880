#include "base/bits.h"
#include "model/gpu_model.h"
#include "unit.h"

#include <cuda.h>
#include <cuda_occupancy.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static Status load_fields(const char *fields, GpuModel *model, Error *error) {
    char path[] = BUILD_DIR "/tests/model-XXXXXX";
    int fd = mkstemp(path);
    assert_true(dprintf(fd, "{\"version\": 1, %s}", fields) > 0 && !close(fd));
    Status status = gpu_model_load(path, model, error);
    unlink(path);
    return status;
}

static void only_the_measured_cards_are_validated(void **state) {
    (void)state;
    for (const BuiltInModel *each = built_in_models; each->name; each++) {
        GpuModel model;
        Error error;
        if (gpu_model_load(each->name, &model, &error)) fail_msg("%s: %s", each->name, error.message);
        assert_int_equal(model.borrowed_timings, 0);
        assert_int_equal(model.validated, !strcmp(each->name, "h100") || !strcmp(each->name, "h200"));
        /* Two transfers for each cycle of the memory's clock. */
        double peak = 2e-6 * model.attributes[CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE] *
                      model.attributes[CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH] / 8;
        assert_in_range(100 * model.timing.dram_read_bandwidth / peak, 70, 99);
    }
}

static void allocation_rules_are_the_toolkits(void **state) {
    (void)state;
    for (const BuiltInModel *each = built_in_models; each->name; each++) {
        GpuModel model;
        Error error;
        assert_int_equal(gpu_model_load(each->name, &model, &error), STATUS_OK);
        cudaOccDeviceProp card = {.computeMajor = model.attributes[CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR],
                                  .computeMinor = model.attributes[CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR]};
        int value = 0;
        cudaOccSMemAllocationGranularity(&value, &card);
        assert_int_equal(model.shared_unit_bytes, value);
        cudaOccRegAllocationGranularity(&value, &card);
        assert_int_equal(model.register_unit_per_warp, value);
        cudaOccSubPartitionsPerMultiprocessor(&value, &card);
        assert_int_equal(model.register_file_partitions, value);
        cudaOccMaxBlocksPerMultiprocessor(&value, &card);
        assert_int_equal(model.attributes[CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR], value);
        size_t bytes = 0, count = 0;
        for (; !cudaOccAlignUpShmemSizeVoltaPlus(&bytes, &card); bytes++)
            assert_int_equal((size_t)model.shared_carveouts_kib[count++] * 1024, bytes);
        assert_int_equal(model.shared_carveouts_kib[count], 0);
        assert_int_equal(model.attributes[CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR], bytes - 1);
    }
}

static void a_file_inherits_timing_but_not_validation(void **state) {
    (void)state;
    GpuModel base, model;
    Error error;
    assert_int_equal(gpu_model_load("h200", &base, &error), STATUS_OK);
    const char *fields = "\"base\": \"h200\", \"timing\": "
                         "{\"l2_latency\": {\"value\": 99.5, \"unit\": \"cycles\", \"source\": \"a guess\"}}";
    assert_int_equal(load_fields(fields, &model, &error), STATUS_OK);
    assert_false(model.validated);
    base.timing.l2_latency = 99.5;
    assert_memory_equal(&model.timing, &base.timing, sizeof base.timing);
}

static void a_file_without_base_or_timing_borrows_the_h100s(void **state) {
    (void)state;
    const char *fields =
        "\"memory_bytes\": 4096, \"validated\": true, \"allocation\": {\"register_unit_per_warp\": 256, "
        "\"register_file_partitions\": 4, \"shared_unit_bytes\": 128, \"portable_cluster_blocks\": 1, "
        "\"max_cluster_blocks\": 1}, \"attributes\": {\"warp_size\": 32, \"max_threads_per_block\": 1024, "
        "\"multiprocessor_count\": 2, \"max_threads_per_multiprocessor\": 1024, \"max_blocks_per_multiprocessor\": 8, "
        "\"max_registers_per_block\": 65536, \"compute_capability_major\": 8}";
    GpuModel h100, model;
    Error error;
    assert_int_equal(gpu_model_load("h100", &h100, &error), STATUS_OK);
    assert_int_equal(load_fields(fields, &model, &error), STATUS_OK);
    assert_false(model.validated);
    assert_int_equal(model.borrowed_timings, sizeof model.timing / sizeof(double) + 2);
    assert_int_equal(model.attributes[CU_DEVICE_ATTRIBUTE_CLOCK_RATE], h100.attributes[CU_DEVICE_ATTRIBUTE_CLOCK_RATE]);
    assert_memory_equal(&model.timing, &h100.timing, sizeof h100.timing);
}

static void a_wrong_field_is_named(void **state) {
    (void)state;
#define L2(entry) "\"timing\": {\"l2_latency\": " entry "}"
    const char *const cases[][2] = {
        {"\"timing\": {\"l3_latency\": {}}", "`timing.l3_latency` is not"},
        {L2("200"), "`timing.l2_latency` must be an object"},
        {L2("{\"value\": 0, \"unit\": \"cycles\", \"source\": \"s\"}"), "`timing.l2_latency.value`"},
        {L2("{\"value\": \"200\", \"unit\": \"cycles\", \"source\": \"s\"}"), "`timing.l2_latency.value`"},
        {L2("{\"value\": 1e300, \"unit\": \"cycles\", \"source\": \"s\"}"), "`timing.l2_latency.value`"},
        {L2("{\"value\": 200, \"unit\": \"ns\", \"source\": \"s\"}"), "`timing.l2_latency.unit` must be \"cycles\""},
        {L2("{\"value\": 200, \"unit\": \"cycles\"}"), "`timing.l2_latency.source`"},
        {"\"timing\": []", "`timing` must be an object"},
        {"\"validated\": 1", "`validated` must be true or false"},
        {"\"memory_bytes\": \"8G\"", "`memory_bytes` must be an integer"},
        {"\"allocation\": {\"shared_unit_bytes\": 1.5}", "`shared_unit_bytes` must be an integer"},
        {"\"allocation\": {\"shared_carveouts_kib\": [0, \"8\"]}", "`shared_carveouts_kib`"},
        {"\"attributes\": {\"clock_rate\": -1}", "clock_rate must be"},
        {"\"attributes\": {\"multiprocessor_count\": 0}", "multiprocessor_count must be"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char fields[256];
        GpuModel model;
        Error error;
        snprintf(fields, sizeof fields, "\"base\": \"h100\", %s", cases[i][0]);
        assert_int_not_equal(load_fields(fields, &model, &error), STATUS_OK);
        if (!strstr(error.message, cases[i][1])) fail_msg("%s: %s", cases[i][0], error.message);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_measured_cards_are_validated),
        cmocka_unit_test(allocation_rules_are_the_toolkits),
        cmocka_unit_test(a_file_inherits_timing_but_not_validation),
        cmocka_unit_test(a_file_without_base_or_timing_borrows_the_h100s),
        cmocka_unit_test(a_wrong_field_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
