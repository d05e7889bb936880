/* Virtual memory management. Physical memory is a memory file, which may be mapped many times and passed on. */
#include "driver/allocation.h"
#include "driver/checking.h"
#include "driver/queue.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <utlist.h>

typedef struct {
    void *handle;
    int fd;
    uint64_t bytes, charged;
    CUmemAllocationProp properties;
    unsigned retains, mappings;
} Physical;

typedef struct Reservation {
    uint64_t start, bytes;
    unsigned mappings;
    struct Reservation *prev, *next;
} Reservation;

typedef struct {
    Physical *physical;
    Reservation *reservation;
    CUmemAccess_flags access[MOST_DEVICES];
} Mapping;

static const HandleType physical_type;
static Reservation *reservations;

static bool is_whole(uint64_t value) { return value % MEMORY_GRANULE == 0; }

/* Addresses. */

static Reservation *find_reservation(uint64_t address, uint64_t bytes) {
    for (Reservation *reservation = reservations; reservation; reservation = reservation->next) {
        uint64_t offset = address - reservation->start;
        if (offset < reservation->bytes) return bytes <= reservation->bytes - offset ? reservation : NULL;
    }
    return NULL;
}

CUresult cuMemAddressReserve(CUdeviceptr *ptr, size_t size, size_t alignment, CUdeviceptr addr,
                             unsigned long long flags) {
    ENTER();
    REQUIRE(ptr && size && is_whole(size) && !flags && (!alignment || is_power_of_two(alignment)));
    Reservation *reservation = calloc(1, sizeof *reservation);
    REQUIRE_OR(reservation, OUT_OF_MEMORY);
    *reservation = (Reservation){.start = memory_reserve(size, alignment, addr), .bytes = size};
    if (!reservation->start) {
        free(reservation);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    DL_PREPEND(reservations, reservation);
    return ANSWER(ptr, reservation->start);
}

CUresult cuMemAddressFree(CUdeviceptr ptr, size_t size) {
    ENTER();
    Reservation *reservation = find_reservation(ptr, size);
    REQUIRE(reservation && reservation->bytes == size && !reservation->mappings);
    memory_unreserve(ptr);
    DL_DELETE(reservations, reservation);
    free(reservation);
    return CUDA_SUCCESS;
}

/* Physical memory. */

static CUresult check_properties(const CUmemAllocationProp *properties) {
    REQUIRE(properties && properties->type == CU_MEM_ALLOCATION_TYPE_PINNED && properties->location.type);
    if (properties->location.type != CU_MEM_LOCATION_TYPE_DEVICE) return driver_lacks("cuMemCreate of host memory");
    if (properties->requestedHandleTypes > CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR)
        return driver_lacks("memory that is shared other than by file descriptor");
    return device_check(properties->location.id);
}

CUresult cuMemGetAllocationGranularity(size_t *granularity, const CUmemAllocationProp *prop,
                                       CUmemAllocationGranularity_flags option) {
    ENTER();
    REQUIRE(prop && (unsigned)option <= CU_MEM_ALLOC_GRANULARITY_RECOMMENDED);
    return ANSWER(granularity, MEMORY_GRANULE);
}

static void drop_if_unused(Physical *physical) {
    if (physical->retains || physical->mappings) return;
    if (physical->fd >= 0) close(physical->fd);
    memory_refund(physical->charged);
    handle_free_object(physical);
}

static Physical *new_physical(uint64_t bytes, const CUmemAllocationProp *properties) {
    Physical *physical = handle_new_object(&physical_type, sizeof *physical, NULL);
    if (physical) *physical = (Physical){physical->handle, .fd = -1, .bytes = bytes, .properties = *properties};
    return physical;
}

static CUresult hand_out(Physical *physical, bool ready, CUmemGenericAllocationHandle *handle) {
    physical->retains += ready;
    if (ready) return ANSWER(handle, (uintptr_t)physical->handle);
    drop_if_unused(physical);
    return CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuMemCreate(CUmemGenericAllocationHandle *handle, size_t size, const CUmemAllocationProp *prop,
                     unsigned long long flags) {
    ENTER();
    REQUIRE(handle && size && is_whole(size) && !flags);
    TRY(check_properties(prop));
    Physical *physical = new_physical(size, prop);
    REQUIRE_OR(physical, OUT_OF_MEMORY);
    if (memory_charge(size)) {
        physical->charged = size;
        physical->fd = memfd_create("lockstep", MFD_CLOEXEC);
    }
    return hand_out(physical, physical->fd >= 0 && !ftruncate(physical->fd, (off_t)size), handle);
}

#define ENTER_PHYSICAL(name, handle)                                                                                   \
    ENTER();                                                                                                           \
    FIND_OR(Physical, name, physical_type, (void *)(handle), INVALID_VALUE);                                           \
    REQUIRE(name->retains)

CUresult cuMemRelease(CUmemGenericAllocationHandle handle) {
    ENTER_PHYSICAL(physical, handle);
    physical->retains--;
    drop_if_unused(physical);
    return CUDA_SUCCESS;
}

CUresult cuMemGetAllocationPropertiesFromHandle(CUmemAllocationProp *prop, CUmemGenericAllocationHandle handle) {
    ENTER_PHYSICAL(physical, handle);
    return ANSWER(prop, physical->properties);
}

CUresult cuMemExportToShareableHandle(void *shareableHandle, CUmemGenericAllocationHandle handle,
                                      CUmemAllocationHandleType handleType, unsigned long long flags) {
    ENTER_PHYSICAL(physical, handle);
    REQUIRE(shareableHandle && !flags && handleType && handleType == physical->properties.requestedHandleTypes);
    int fd = fcntl(physical->fd, F_DUPFD_CLOEXEC, 0);
    REQUIRE_OR(fd >= 0, OUT_OF_MEMORY);
    return ANSWER((int *)shareableHandle, fd);
}

CUresult cuMemImportFromShareableHandle(CUmemGenericAllocationHandle *handle, void *osHandle,
                                        CUmemAllocationHandleType shHandleType) {
    ENTER();
    int fd = (int)(intptr_t)osHandle;
    struct stat status;
    REQUIRE(handle && shHandleType == CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR && !fstat(fd, &status));
    REQUIRE(S_ISREG(status.st_mode) && !status.st_nlink && status.st_size && is_whole((uint64_t)status.st_size));
    const Context *context = context_peek();
    CUmemLocation location = {CU_MEM_LOCATION_TYPE_DEVICE, context ? context->device : 0};
    Physical *physical =
        new_physical((uint64_t)status.st_size,
                     &(CUmemAllocationProp){CU_MEM_ALLOCATION_TYPE_PINNED, shHandleType, .location = location});
    REQUIRE_OR(physical, OUT_OF_MEMORY);
    physical->fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    return hand_out(physical, physical->fd >= 0, handle);
}

/* Mappings. */

static bool find_mapping(uint64_t address, Allocation *allocation) {
    return memory_find(address, allocation) && allocation->tag.use == USE_MAPPING;
}

CUresult cuMemRetainAllocationHandle(CUmemGenericAllocationHandle *handle, void *addr) {
    ENTER();
    Allocation allocation;
    REQUIRE(handle && find_mapping((uint64_t)addr, &allocation));
    return hand_out(((Mapping *)allocation.tag.detail)->physical, true, handle);
}

CUresult cuMemMap(CUdeviceptr ptr, size_t size, size_t offset, CUmemGenericAllocationHandle handle,
                  unsigned long long flags) {
    ENTER_PHYSICAL(physical, handle);
    Reservation *reservation = find_reservation(ptr, size);
    REQUIRE(reservation && size && is_whole(ptr) && is_whole(size) && size <= physical->bytes && !flags);
    REQUIRE_OR(!offset, NOT_SUPPORTED); /* as on hardware */
    for (uint64_t at = ptr; at < ptr + size; at += MEMORY_GRANULE) REQUIRE(!memory_find(at, &(Allocation){0}));
    Mapping *mapping = calloc(1, sizeof *mapping);
    Allocation record = {ptr, size, .kind = MEMORY_DEVICE,
                         .tag = {.detail = mapping, .device = physical->properties.location.id, .use = USE_MAPPING}};
    if (!mapping || !memory_map(ptr, size, physical->fd, &record)) {
        free(mapping);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    if (checking) check_adopt_mapping(ptr);
    *mapping = (Mapping){.physical = physical, .reservation = reservation};
    physical->mappings++;
    reservation->mappings++;
    return CUDA_SUCCESS;
}

/* Fails unless whole mappings fill the range. */
static CUresult check_mapped(uint64_t start, uint64_t bytes) {
    Allocation allocation;
    uint64_t at = start;
    for (; at - start < bytes; at += allocation.bytes)
        REQUIRE(find_mapping(at, &allocation) && allocation.address == at);
    REQUIRE(bytes && at - start == bytes);
    return CUDA_SUCCESS;
}

CUresult cuMemUnmap(CUdeviceptr ptr, size_t size) {
    ENTER();
    TRY(queue_drain(NULL));
    TRY(check_mapped(ptr, size));
    Allocation allocation;
    for (uint64_t at = ptr; at < ptr + size && find_mapping(at, &allocation); at += allocation.bytes) {
        Mapping *mapping = allocation.tag.detail;
        memory_free(at);
        mapping->reservation->mappings--;
        mapping->physical->mappings--;
        drop_if_unused(mapping->physical);
        free(mapping);
    }
    return CUDA_SUCCESS;
}

static CUresult check_location(const CUmemLocation *location) {
    REQUIRE(location && location->type == CU_MEM_LOCATION_TYPE_DEVICE);
    return device_check(location->id);
}

/* The devices share page tables, so each gets the widest access that any has. */
static CUresult protect(Allocation *allocation) {
    const Mapping *mapping = allocation->tag.detail;
    allocation->tag.flags = 0;
    for (int device = 0; device < setup.device_count; device++) allocation->tag.flags |= mapping->access[device];
    memory_retag(allocation->address, allocation->tag);
    _Static_assert(CU_MEM_ACCESS_FLAGS_PROT_READ == PROT_READ &&
                       CU_MEM_ACCESS_FLAGS_PROT_READWRITE == (PROT_READ | PROT_WRITE),
                   "");
    return memory_protect(allocation->address, allocation->bytes, allocation->tag.flags) ? CUDA_SUCCESS
                                                                                         : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuMemSetAccess(CUdeviceptr ptr, size_t size, const CUmemAccessDesc *desc, size_t count) {
    ENTER();
    REQUIRE(desc && count);
    bool narrows = false;
    for (size_t i = 0; i < count; i++) {
        TRY(check_location(&desc[i].location));
        REQUIRE(desc[i].flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE ||
                (unsigned)desc[i].flags <= CU_MEM_ACCESS_FLAGS_PROT_READ);
        narrows |= desc[i].flags != CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
    }
    if (narrows) TRY(queue_drain(NULL));
    TRY(check_mapped(ptr, size));
    Allocation allocation;
    for (uint64_t at = ptr; at < ptr + size && find_mapping(at, &allocation); at += allocation.bytes) {
        for (size_t i = 0; i < count; i++)
            ((Mapping *)allocation.tag.detail)->access[desc[i].location.id] = desc[i].flags;
        TRY(protect(&allocation));
    }
    return CUDA_SUCCESS;
}

CUresult cuMemGetAccess(unsigned long long *flags, const CUmemLocation *location, CUdeviceptr ptr) {
    ENTER();
    TRY(check_location(location));
    Allocation allocation;
    REQUIRE(find_mapping(ptr, &allocation));
    return ANSWER(flags, ((Mapping *)allocation.tag.detail)->access[location->id]);
}
