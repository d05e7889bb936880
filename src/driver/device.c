/* What the devices say about themselves. They are alike, but for their place on the bus. */
#include "driver/driver.h"
#include "engine/memory.h"

#include <stdio.h>

#define ENTER_DEVICE(device)                                                                                           \
    ENTER();                                                                                                           \
    TRY(device_check(device))

static int bus_of(CUdevice device) { return GPU(PCI_BUS_ID) + setup.device_numbers[device]; }

CUresult cuDeviceGetCount(int *count) {
    ENTER();
    return ANSWER(count, setup.device_count);
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
    ENTER_DEVICE(ordinal);
    return ANSWER(device, ordinal);
}

CUresult cuDeviceGetName(char *name, int len, CUdevice dev) {
    ENTER_DEVICE(dev);
    REQUIRE(name && len > 0);
    snprintf(name, (size_t)len, "lockstep %s", setup.gpu.name);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice dev) {
    ENTER_DEVICE(dev);
    TRY(ANSWER(uuid, (CUuuid){"lockstep device"}));
    uuid->bytes[sizeof uuid->bytes - 1] = (char)setup.device_numbers[dev];
    return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem_v2(size_t *bytes, CUdevice dev) {
    ENTER_DEVICE(dev);
    return ANSWER(bytes, memory_capacity());
}

CUresult cuDeviceGetAttribute(int *pi, CUdevice_attribute attrib, CUdevice dev) {
    ENTER_DEVICE(dev);
    REQUIRE(attrib > 0 && attrib < MIN((int)CU_DEVICE_ATTRIBUTE_MAX, (int)GPU_ATTRIBUTE_LIMIT));
    return ANSWER(pi, attrib == CU_DEVICE_ATTRIBUTE_PCI_BUS_ID ? bus_of(dev) : setup.gpu.attributes[attrib]);
}

CUresult cuDeviceComputeCapability(int *major, int *minor, CUdevice dev) {
    ENTER_DEVICE(dev);
    TRY(ANSWER(major, GPU(COMPUTE_CAPABILITY_MAJOR)));
    return ANSWER(minor, GPU(COMPUTE_CAPABILITY_MINOR));
}

CUresult cuDeviceGetProperties(CUdevprop *prop, CUdevice dev) {
    ENTER_DEVICE(dev);
    return ANSWER(prop, (CUdevprop){
                            .maxThreadsPerBlock = GPU(MAX_THREADS_PER_BLOCK),
                            .maxThreadsDim = {GPU(MAX_BLOCK_DIM_X), GPU(MAX_BLOCK_DIM_Y), GPU(MAX_BLOCK_DIM_Z)},
                            .maxGridSize = {GPU(MAX_GRID_DIM_X), GPU(MAX_GRID_DIM_Y), GPU(MAX_GRID_DIM_Z)},
                            .sharedMemPerBlock = GPU(MAX_SHARED_MEMORY_PER_BLOCK),
                            .totalConstantMemory = GPU(TOTAL_CONSTANT_MEMORY),
                            .SIMDWidth = GPU(WARP_SIZE),
                            .memPitch = GPU(MAX_PITCH),
                            .regsPerBlock = GPU(MAX_REGISTERS_PER_BLOCK),
                            .clockRate = GPU(CLOCK_RATE),
                            .textureAlign = GPU(TEXTURE_ALIGNMENT),
                        });
}

CUresult cuDeviceGetPCIBusId(char *pciBusId, int len, CUdevice dev) {
    ENTER_DEVICE(dev);
    REQUIRE(pciBusId && len > 0);
    snprintf(pciBusId, (size_t)len, "%04X:%02X:%02X.0", GPU(PCI_DOMAIN_ID), bus_of(dev), GPU(PCI_DEVICE_ID));
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetByPCIBusId(CUdevice *dev, const char *pciBusId) {
    ENTER();
    REQUIRE(dev && pciBusId);
    unsigned domain, bus, slot;
    if (sscanf(pciBusId, "%x:%x:%x", &domain, &bus, &slot) != 3) {
        domain = 0;
        REQUIRE(sscanf(pciBusId, "%x:%x", &bus, &slot) == 2);
    }
    for (*dev = 0; *dev < setup.device_count; ++*dev)
        if ((int)domain == GPU(PCI_DOMAIN_ID) && (int)bus == bus_of(*dev) && (int)slot == GPU(PCI_DEVICE_ID))
            return CUDA_SUCCESS;
    return CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDeviceGetExecAffinitySupport(int *pi, CUexecAffinityType type, CUdevice dev) {
    ENTER_DEVICE(dev);
    REQUIRE((unsigned)type < CU_EXEC_AFFINITY_TYPE_MAX);
    return ANSWER(pi, 0);
}

CUresult cuDeviceCanAccessPeer(int *canAccessPeer, CUdevice dev, CUdevice peerDev) {
    ENTER_DEVICE(dev);
    TRY(device_check(peerDev));
    return ANSWER(canAccessPeer, dev != peerDev);
}

CUresult cuDeviceGetP2PAttribute(int *value, CUdevice_P2PAttribute attrib, CUdevice srcDevice, CUdevice dstDevice) {
    ENTER_DEVICE(srcDevice);
    TRY(device_check(dstDevice));
    REQUIRE_OR(srcDevice != dstDevice, INVALID_DEVICE);
    switch (attrib) {
    case CU_DEVICE_P2P_ATTRIBUTE_ACCESS_SUPPORTED:
    case CU_DEVICE_P2P_ATTRIBUTE_NATIVE_ATOMIC_SUPPORTED:
    case CU_DEVICE_P2P_ATTRIBUTE_CUDA_ARRAY_ACCESS_SUPPORTED: return ANSWER(value, 1);
    case CU_DEVICE_P2P_ATTRIBUTE_PERFORMANCE_RANK:
    case CU_DEVICE_P2P_ATTRIBUTE_ONLY_PARTIAL_NATIVE_ATOMIC_SUPPORTED: return ANSWER(value, 0);
    default: return CUDA_ERROR_INVALID_VALUE;
    }
}
