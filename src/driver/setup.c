/* The devices that the settings ask for. */
#include "base/journal.h"
#include "base/ranks.h"
#include "base/setting.h"
#include "driver/driver.h"
#include "engine/memory.h"

Setup setup;

static CUresult read_model(void) {
    const char *choice = setting("LOCKSTEP_GPU", "h100");
    Error error;
    if (!gpu_model_load(choice, &setup.gpu, &error)) return CUDA_SUCCESS;
    journal_report(JOURNAL_UNSUPPORTED, "cannot use the GPU model `%s`: %s", choice, error.message);
    return CUDA_ERROR_NO_DEVICE;
}

static CUresult read_memory(void) {
    const char *text = setting("LOCKSTEP_MEMORY", NULL);
    if (!text) {
        memory_set_capacity(MIN(memory_capacity(), setup.gpu.memory_bytes));
        return CUDA_SUCCESS;
    }
    uint64_t bytes = parse_bytes(text);
    if (!bytes) {
        say("LOCKSTEP_MEMORY=%s is not a size; give one such as 512M or 16G", text);
        return CUDA_ERROR_NO_DEVICE;
    }
    memory_set_capacity(bytes);
    return CUDA_SUCCESS;
}

/* The list ends at its first entry that names no device. */
static void choose_visible(const char *list, int present) {
    for (unsigned seen = 0;;) {
        char *end;
        long number = strtol(list, &end, 10);
        if (end == list || number < 0 || number >= present || seen >> number & 1) return;
        seen |= 1U << number;
        setup.device_numbers[setup.device_count++] = (int)number;
        if (*end != ',') return;
        list = end + 1;
    }
}

static CUresult read_devices(void) {
    const char *text = setting("LOCKSTEP_DEVICES", NULL), *visible = getenv("CUDA_VISIBLE_DEVICES");
    char *end = "";
    long present = text ? strtol(text, &end, 10) : MIN(ranks_on_machine(), MOST_DEVICES);
    if (*end || present < 1 || present > MOST_DEVICES) {
        say("LOCKSTEP_DEVICES=%s is not a number from 1 to %d", text, MOST_DEVICES);
        return CUDA_ERROR_NO_DEVICE;
    }
    if (visible) choose_visible(visible, (int)present);
    for (; !visible && setup.device_count < present; setup.device_count++)
        setup.device_numbers[setup.device_count] = setup.device_count;
    if (setup.device_count) return CUDA_SUCCESS;
    say("CUDA_VISIBLE_DEVICES=%s hides every device; unset it, or set it to 0", visible);
    return CUDA_ERROR_NO_DEVICE;
}

CUresult setup_read(void) {
    TRY(read_model());
    TRY(read_devices());
    Error error;
    if (memory_start(&error)) {
        journal_report(JOURNAL_UNSUPPORTED, "%s", error.message);
        return driver_result(error.status);
    }
    TRY(read_memory());
    setup.launches_block = !strcmp(setting("CUDA_LAUNCH_BLOCKING", ""), "1");
    return CUDA_SUCCESS;
}
