/* A device's properties and attributes. */
#include "cudart/runtime.h"

#include <string.h>

#if RUNTIME_MAJOR == 12
#define IN_12(field) field
#define IN_13(field)
/* The header has CUDA 13's layout, so the table spells out the older one. */
typedef struct {
    char name[256];
    cudaUUID_t uuid;
    char luid[8];
    unsigned luidDeviceNodeMask;
    size_t totalGlobalMem;
#define FIELD(type, name, attribute) type name;
#define ARRAY2(name, ...) int name[2];
#define ARRAY3(name, ...) int name[3];
#include "cudart/properties.def"
#undef FIELD
#undef ARRAY2
#undef ARRAY3
    int reserved[63];
} Properties;
_Static_assert(sizeof(Properties) == 1032, "CUDA 12's cudaDeviceProp has 1032 bytes");
#else
#define IN_12(field)
#define IN_13(field) field
typedef struct cudaDeviceProp Properties;
#endif

/* An attribute that an older driver does not know reads as zero. */
static int attribute_or_zero(CUdevice_attribute attribute, int device) {
    int value = 0;
    return driver.cuDeviceGetAttribute(&value, attribute, device) ? 0 : value;
}

cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *prop, int device) {
    Properties *properties = (Properties *)prop;
    REQUIRE_VALID(properties);
    TRY(device_check(device));
    memset(properties, 0, sizeof *properties);
    TRY(driver.cuDeviceGetName(properties->name, sizeof properties->name, device));
    TRY(driver.cuDeviceGetUuid(&properties->uuid, device));
    TRY(driver.cuDeviceTotalMem(&properties->totalGlobalMem, device));
#define FIELD(type, name, attribute)                                                                                   \
    properties->name = (type)attribute_or_zero(CU_DEVICE_ATTRIBUTE_##attribute, device);
#define ARRAY2(name, prefix, x, y) FIELD(int, name[0], prefix##x) FIELD(int, name[1], prefix##y)
#define ARRAY3(name, prefix, x, y, z) ARRAY2(name, prefix, x, y) FIELD(int, name[2], prefix##z)
#include "cudart/properties.def"
    return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int *value, enum cudaDeviceAttr attr, int device) {
    return ON_DEVICE(device, cuDeviceGetAttribute(value, (CUdevice_attribute)attr, device));
}

/* One point for each wish that the device meets. */
static int score(const Properties *has, const Properties *wanted) {
    return !strncmp(has->name, wanted->name, sizeof has->name) +
           (has->major > wanted->major || (has->major == wanted->major && has->minor >= wanted->minor)) +
           (has->totalGlobalMem >= wanted->totalGlobalMem);
}

cudaError_t cudaChooseDevice(int *device, const struct cudaDeviceProp *prop) {
    REQUIRE_VALID(device && prop);
    TRY(device_open());
    for (int i = 0, best = -1; i < device_count(); i++) {
        Properties properties;
        TRY(cudaGetDeviceProperties((struct cudaDeviceProp *)&properties, i));
        int points = score(&properties, (const Properties *)prop);
        if (points <= best) continue;
        best = points;
        *device = i;
    }
    return cudaSuccess;
}
