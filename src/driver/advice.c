/* Advice about managed memory, and prefetching it. The host and the devices share one memory, so nothing moves: what
 * the program says is checked, and kept for when it asks. */
#include "driver/allocation.h"
#include "driver/capture.h"
#include "driver/profiling.h"
#include "driver/stream.h"

enum { PAGE_BYTES = 4096 };

/* A place is 0 for none, 1 for the host, and from 2 on for the devices. */
enum { NOWHERE, ON_HOST, ON_FIRST_DEVICE };

typedef struct {
    uint32_t accessed_by; /* a bit for each place */
    uint8_t preferred, prefetched;
    bool read_mostly;
} PageAdvice;

/* The tag of a managed allocation holds the handle of one of these, so that it goes with the context. */
typedef struct {
    void *handle;
    PageAdvice pages[];
} Advice;

static const HandleType advice_type = {handle_free_object};

void advice_forget(const Allocation *allocation) {
    Advice *advice = handle_find(&advice_type, allocation->tag.detail);
    if (advice) handle_free_object(advice);
}

typedef struct {
    PageAdvice *first, *end;
} Pages;

static CUresult find_pages(Context *context, CUdeviceptr address, size_t bytes, Pages *pages) {
    Allocation allocation;
    REQUIRE(bytes && memory_find(address, &allocation) && allocation.kind == MEMORY_MANAGED);
    uint64_t end = allocation.address + allocation.bytes, first_page = allocation.address / PAGE_BYTES;
    REQUIRE(bytes <= round_up(end, PAGE_BYTES) - address);
    Advice *advice = handle_find(&advice_type, allocation.tag.detail);
    if (!advice) {
        size_t size = sizeof *advice + (divide_up(end, PAGE_BYTES) - first_page) * sizeof(PageAdvice);
        advice = handle_new_object(&advice_type, size, allocation.tag.owner ? allocation.tag.owner : context);
        REQUIRE_OR(advice, OUT_OF_MEMORY);
        allocation.tag.detail = advice->handle;
        memory_retag(address, allocation.tag);
    }
    return ANSWER(pages, (Pages){advice->pages + (address / PAGE_BYTES - first_page),
                                 advice->pages + (divide_up(address + bytes, PAGE_BYTES) - first_page)});
}

static CUresult find_place(CUmemLocation location, uint8_t *place) {
    REQUIRE(location.type > CU_MEM_LOCATION_TYPE_INVALID && location.type <= CU_MEM_LOCATION_TYPE_HOST_NUMA_CURRENT);
    if (location.type != CU_MEM_LOCATION_TYPE_DEVICE) return ANSWER(place, ON_HOST);
    TRY(device_check(location.id));
    return ANSWER(place, (uint8_t)(ON_FIRST_DEVICE + location.id));
}

static CUmemLocation location_of_device(CUdevice device) {
    return (CUmemLocation){device == CU_DEVICE_CPU ? CU_MEM_LOCATION_TYPE_HOST : CU_MEM_LOCATION_TYPE_DEVICE, device};
}

CUresult cuMemAdvise_v2(CUdeviceptr devPtr, size_t count, CUmem_advise advice, CUmemLocation location) {
    ENTER_CONTEXT(context);
    REQUIRE(advice >= CU_MEM_ADVISE_SET_READ_MOSTLY && advice <= CU_MEM_ADVISE_UNSET_ACCESSED_BY);
    uint8_t place = NOWHERE;
    if (advice == CU_MEM_ADVISE_SET_PREFERRED_LOCATION || advice >= CU_MEM_ADVISE_SET_ACCESSED_BY)
        TRY(find_place(location, &place));
    Pages pages;
    TRY(find_pages(context, devPtr, count, &pages));
    for (PageAdvice *page = pages.first; page < pages.end; page++) {
        if (advice <= CU_MEM_ADVISE_UNSET_READ_MOSTLY)
            page->read_mostly = advice == CU_MEM_ADVISE_SET_READ_MOSTLY;
        else if (advice <= CU_MEM_ADVISE_UNSET_PREFERRED_LOCATION)
            page->preferred = place;
        else if (advice == CU_MEM_ADVISE_SET_ACCESSED_BY)
            page->accessed_by |= 1U << place;
        else
            page->accessed_by &= ~(1U << place);
    }
    return CUDA_SUCCESS;
}

CUresult cuMemAdvise(CUdeviceptr devPtr, size_t count, CUmem_advise advice, CUdevice device) {
    return cuMemAdvise_v2(devPtr, count, advice, location_of_device(device));
}

CUresult cuMemPrefetchAsync_v2(CUdeviceptr devPtr, size_t count, CUmemLocation location, unsigned flags,
                               CUstream hStream) {
    ENTER_STREAM(stream, hStream);
    REQUIRE(!flags);
    uint8_t place;
    TRY(find_place(location, &place));
    Pages pages;
    TRY(find_pages(stream->context, devPtr, count, &pages));
    for (PageAdvice *page = pages.first; page < pages.end; page++) page->prefetched = place;
    if (profiling && !stream->capture) profiling_prefetch(stream, devPtr, count, place != ON_HOST);
    return stream->capture ? CUDA_SUCCESS : queue_order(stream);
}

CUresult cuMemPrefetchAsync(CUdeviceptr devPtr, size_t count, CUdevice dstDevice, CUstream hStream) {
    return cuMemPrefetchAsync_v2(devPtr, count, location_of_device(dstDevice), 0, hStream);
}

CUresult cuStreamAttachMemAsync(CUstream hStream, CUdeviceptr dptr, size_t length, unsigned flags) {
    ENTER_STREAM(stream, hStream);
    TRY(capture_forbid(stream));
    REQUIRE(is_power_of_two(flags) && flags <= CU_MEM_ATTACH_SINGLE);
    REQUIRE(flags != CU_MEM_ATTACH_SINGLE || stream->kind != STREAM_LEGACY);
    Allocation allocation;
    REQUIRE(allocation_at(dptr, &allocation) && allocation.kind == MEMORY_MANAGED);
    REQUIRE(!length || length == allocation.bytes);
    return queue_order(stream);
}

/* What all the pages agree on. */
static PageAdvice common_advice(Pages pages) {
    PageAdvice common = *pages.first;
    for (const PageAdvice *page = pages.first; page < pages.end; page++) {
        common.accessed_by &= page->accessed_by;
        common.read_mostly &= page->read_mostly;
        if (page->preferred != common.preferred) common.preferred = NOWHERE;
        if (page->prefetched != common.prefetched) common.prefetched = NOWHERE;
    }
    return common;
}

static int device_of(unsigned place) {
    _Static_assert(NOWHERE - ON_FIRST_DEVICE == CU_DEVICE_INVALID && ON_HOST - ON_FIRST_DEVICE == CU_DEVICE_CPU, "");
    return (int)place - ON_FIRST_DEVICE;
}

static int type_of(unsigned place) {
    if (place == NOWHERE) return CU_MEM_LOCATION_TYPE_INVALID;
    return place == ON_HOST ? CU_MEM_LOCATION_TYPE_HOST : CU_MEM_LOCATION_TYPE_DEVICE;
}

static CUresult report(PageAdvice advice, CUmem_range_attribute attribute, int *data, size_t bytes) {
    REQUIRE(data && bytes && bytes % sizeof *data == 0);
    REQUIRE(bytes == sizeof *data || attribute == CU_MEM_RANGE_ATTRIBUTE_ACCESSED_BY);
    switch (attribute) {
    case CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY: return ANSWER(data, advice.read_mostly);
    case CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION:
    case CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION_ID: return ANSWER(data, device_of(advice.preferred));
    case CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION:
    case CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION_ID: return ANSWER(data, device_of(advice.prefetched));
    case CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION_TYPE: return ANSWER(data, type_of(advice.preferred));
    case CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION_TYPE: return ANSWER(data, type_of(advice.prefetched));
    case CU_MEM_RANGE_ATTRIBUTE_ACCESSED_BY:
        for (size_t i = 0; i < bytes / sizeof *data; i++, advice.accessed_by &= advice.accessed_by - 1)
            data[i] = device_of(advice.accessed_by ? trailing_zeros(advice.accessed_by) : NOWHERE);
        return CUDA_SUCCESS;
    default: return CUDA_ERROR_INVALID_VALUE;
    }
}

CUresult cuMemRangeGetAttributes(void **data, size_t *dataSizes, CUmem_range_attribute *attributes,
                                 size_t numAttributes, CUdeviceptr devPtr, size_t count) {
    ENTER_CONTEXT(context);
    REQUIRE(data && dataSizes && attributes && numAttributes);
    Pages pages;
    TRY(find_pages(context, devPtr, count, &pages));
    PageAdvice common = common_advice(pages);
    for (size_t i = 0; i < numAttributes; i++) TRY(report(common, attributes[i], data[i], dataSizes[i]));
    return CUDA_SUCCESS;
}

CUresult cuMemRangeGetAttribute(void *data, size_t dataSize, CUmem_range_attribute attribute, CUdeviceptr devPtr,
                                size_t count) {
    return cuMemRangeGetAttributes(&data, &dataSize, &attribute, 1, devPtr, count);
}
