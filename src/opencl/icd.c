/* What the loader asks of an installable client driver (cl_khr_icd). */
#include "base/journal.h"
#include "opencl/object.h"

#include <stdarg.h>

const char device_cpu_folder[] = "cpu";

static cl_int refuse(atomic_flag *said, const char *name) {
    if (!atomic_flag_test_and_set(said))
        journal_report(JOURNAL_UNSUPPORTED, "%s is not implemented: the platform is OpenCL 1.2; see docs/opencl.md",
                       name);
    return CL_INVALID_OPERATION;
}

/* Every parameter of these calls is an integer or a pointer. */
static void give_error(va_list parameters, int index, cl_int error) {
    cl_int *status = NULL;
    while (index--) status = va_arg(parameters, cl_int *);
    if (status) *status = error;
}

#define ENTRY(name)
#define REFUSED(name)                                                                                                  \
    static cl_int refuse_##name(void) {                                                                                \
        static atomic_flag said = ATOMIC_FLAG_INIT;                                                                    \
        return refuse(&said, #name);                                                                                   \
    }
#define NO_OBJECT(name, index)                                                                                         \
    static void *refuse_##name(void *first, ...) {                                                                     \
        static atomic_flag said = ATOMIC_FLAG_INIT;                                                                    \
        va_list parameters;                                                                                            \
        va_start(parameters, first);                                                                                   \
        give_error(parameters, index, refuse(&said, #name));                                                           \
        va_end(parameters);                                                                                            \
        return NULL;                                                                                                   \
    }
#include "opencl/entry_points.def"
#undef ENTRY
#undef REFUSED
#undef NO_OBJECT

const cl_icd_dispatch dispatch_table = {
#define ENTRY(name) .name = name,
#define REFUSED(name) .name = (void *)refuse_##name,
#define NO_OBJECT(name, index) REFUSED(name)
#include "opencl/entry_points.def"
};

cl_int clIcdGetPlatformIDsKHR(cl_uint room, cl_platform_id *platforms, cl_uint *count) {
    return clGetPlatformIDs(room, platforms, count);
}

void *clGetExtensionFunctionAddress(const char *name) {
    return name && !strcmp(name, "clIcdGetPlatformIDsKHR") ? (void *)clIcdGetPlatformIDsKHR : NULL;
}

void *clGetExtensionFunctionAddressForPlatform(cl_platform_id platform, const char *name) {
    return platform == the_platform() ? clGetExtensionFunctionAddress(name) : NULL;
}
