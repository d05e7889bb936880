/* lockstep info */
#include "base/cache_folder.h"
#include "cli/commands.h"
#include "cli/driver.h"
#include "cli/environment.h"
#include "cli/run_options.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void print_device(const Driver *driver, int ordinal) {
    CUdevice device = 0;
    size_t bytes = 0;
    driver->device(&device, ordinal);
    driver->total_memory(&bytes, device);
    int architecture = driver_architecture(driver, ordinal);
    printf("device %-3d %s\n", ordinal, driver_device_name(driver, ordinal));
    printf("           compute capability %d.%d, %d multiprocessors, %.1f GiB\n", architecture / 10, architecture % 10,
           driver_attribute(driver, ordinal, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT), (double)bytes / (1 << 30));
}

static void print_toolkit(void) {
    const char *nvcc = find_nvcc(), *output = "";
    if (!nvcc) {
        puts("nvcc       not found; built programs run, and lockstep's wheel or `make` installs it");
        return;
    }
    capture(nvcc, (const char *[]){nvcc, "--version", NULL}, STDOUT_FILENO, NULL, &output);
    const char *release = strstr(output, "release ");
    if (!release) release = "release unknown";
    printf("nvcc       %s, %.*s\n", nvcc, (int)strcspn(release, ",\n"), release);
}

static int run(int argc, char **argv) {
    for (int next = 1; next < argc;)
        if (!device_option_take(argc, argv, &next))
            quit("info cannot use `%s`; see `lockstep info --help`", argv[next]);

    Driver driver = driver_open();
    printf("lockstep   %s, built with LLVM %d\n", LOCKSTEP_VERSION, LOCKSTEP_LLVM_VERSION);
    printf("runs on    %s\n", device_is_cpu() ? "the CPU" : "an NVIDIA GPU");
    int count = 0;
    driver.device_count(&count);
    for (int ordinal = 0; ordinal < count; ordinal++) print_device(&driver, ordinal);
    printf("driver     %s\n", driver.path);
    print_toolkit();
    char cache[PATH_MAX];
    printf("cache      %s\n", cache_folder_path("", cache) ? cache : "none; set LOCKSTEP_CACHE");
    return 0;
}

const Command info_command = {
    .name = "info",
    .run = run,
    .purpose = "show the device and the toolkit that lockstep uses",
    .usage = "[OPTIONS]",
    .description = "Shows the devices that programs will see, and the toolkit that builds them.",
    .options = {device_options},
};
