#include "driver/graph_resource.h"

#include "driver/allocation.h"
#include "driver/copy.h"

#include <limits.h>
#include <utlist.h>

struct GraphResource {
    CUuserObject handle;
    uint64_t references;
    uint64_t unheld;  /* those that are the program's own, not a graph's */
    CUhostFn destroy; /* of a user object */
    void *pointer;
    uint64_t address, bytes; /* of memory or a condition */
    CUdevice device;
    bool live, has_default;
    uint32_t default_value;
};

typedef struct Holding {
    GraphResource *resource;
    uint64_t count;
    struct Holding *next;
} Holding;

typedef struct {
    uint64_t used, used_high, reserved, reserved_high;
} Footprint;

static const HandleType resource_type;
static Footprint footprints[MOST_DEVICES];

static void finalise(void *object) {
    GraphResource *resource = object;
    if (resource->destroy) {
        driver_in_callback = true;
        resource->destroy(resource->pointer);
        driver_in_callback = false;
    }
    memory_free(resource->address);
    footprints[resource->device].reserved -= resource->bytes;
    free(resource);
}

static void release(GraphResource *resource, uint64_t count) {
    if ((resource->references -= count)) return;
    handle_close(resource->handle);
    queue_defer(finalise, resource);
}

static GraphResource *new_resource(void) { return handle_new_object(&resource_type, sizeof(GraphResource), NULL); }

/* Holdings. A graph may have several of one resource. */

static CUresult hold(Graph *graph, GraphResource *resource, uint64_t count) {
    Holding *holding = malloc(sizeof *holding);
    REQUIRE_OR(holding, OUT_OF_MEMORY);
    *holding = (Holding){resource, count, graph->holdings};
    graph->holdings = holding;
    resource->references += count;
    return CUDA_SUCCESS;
}

CUresult graph_share_holdings(const Graph *from, Graph *to) {
    for (const Holding *holding = from->holdings; holding; holding = holding->next)
        TRY(hold(to, holding->resource, holding->count));
    return CUDA_SUCCESS;
}

void graph_drop_holdings(Graph *graph) {
    for (Holding *holding = graph->holdings, *next; holding; holding = next) {
        next = holding->next;
        release(holding->resource, holding->count);
        free(holding);
    }
    graph->holdings = NULL;
}

/* User objects. */

CUresult cuUserObjectCreate(CUuserObject *object_out, void *ptr, CUhostFn destroy, unsigned initialRefcount,
                            unsigned flags) {
    ENTER();
    REQUIRE(object_out && destroy && initialRefcount && initialRefcount <= INT_MAX &&
            flags == CU_USER_OBJECT_NO_DESTRUCTOR_SYNC);
    GraphResource *resource = new_resource();
    REQUIRE_OR(resource, OUT_OF_MEMORY);
    *resource = (GraphResource){resource->handle, initialRefcount, initialRefcount, destroy, .pointer = ptr};
    return ANSWER(object_out, resource->handle);
}

#define ENTER_OBJECT(name, handle, count)                                                                              \
    ENTER();                                                                                                           \
    FIND_OR(GraphResource, name, resource_type, handle, INVALID_VALUE);                                                \
    REQUIRE(name->destroy && (count) && (count) <= INT_MAX)

CUresult cuUserObjectRetain(CUuserObject object, unsigned count) {
    ENTER_OBJECT(resource, object, count);
    resource->references += count;
    resource->unheld += count;
    return CUDA_SUCCESS;
}

CUresult cuUserObjectRelease(CUuserObject object, unsigned count) {
    ENTER_OBJECT(resource, object, count);
    REQUIRE(count <= resource->unheld);
    resource->unheld -= count;
    release(resource, count);
    return CUDA_SUCCESS;
}

CUresult cuGraphRetainUserObject(CUgraph graph, CUuserObject object, unsigned count, unsigned flags) {
    ENTER_OBJECT(resource, object, count);
    FIND_OR(Graph, holder, graph_type, graph, INVALID_VALUE);
    REQUIRE(!flags || (flags == CU_GRAPH_USER_OBJECT_MOVE && count <= resource->unheld));
    Holding *holding;
    LL_SEARCH_SCALAR(holder->holdings, holding, resource, resource);
    if (holding) {
        holding->count += count;
        resource->references += count;
    } else {
        TRY(hold(holder, resource, count));
    }
    if (!flags) return CUDA_SUCCESS;
    resource->unheld -= count;
    release(resource, count);
    return CUDA_SUCCESS;
}

CUresult cuGraphReleaseUserObject(CUgraph graph, CUuserObject object, unsigned count) {
    ENTER_OBJECT(resource, object, count);
    FIND_OR(Graph, holder, graph_type, graph, INVALID_VALUE);
    Holding *holding;
    LL_SEARCH_SCALAR(holder->holdings, holding, resource, resource);
    REQUIRE(holding && count <= holding->count);
    if (!(holding->count -= count)) {
        LL_DELETE(holder->holdings, holding);
        free(holding);
    }
    release(resource, count);
    return CUDA_SUCCESS;
}

/* Memory. */

static CUresult create_memory(Graph *graph, CUdevice device, size_t bytes, AllocationUse use, GraphResource **created) {
    GraphResource *resource = new_resource();
    REQUIRE_OR(resource, OUT_OF_MEMORY);
    resource->device = device;
    resource->address =
        memory_allocate_tagged(MEMORY_DEVICE, bytes, (MemoryTag){.detail = resource, .device = device, .use = use});
    if (resource->address && !hold(graph, resource, 1)) return ANSWER(created, resource);
    release(resource, 0);
    return CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult graph_memory_create(Graph *graph, CUdevice device, size_t bytes, CUdeviceptr *address) {
    GraphResource *memory;
    TRY(create_memory(graph, device, bytes, USE_GRAPH, &memory));
    Footprint *footprint = &footprints[device];
    footprint->reserved += memory->bytes = bytes;
    footprint->reserved_high = MAX(footprint->reserved_high, footprint->reserved);
    return ANSWER(address, memory->address);
}

CUresult graph_memory_find(CUdeviceptr address, GraphResource **memory) {
    Allocation allocation;
    REQUIRE(allocation_at(address, &allocation) && allocation.tag.use == USE_GRAPH);
    *memory = allocation.tag.detail;
    REQUIRE((*memory)->references);
    return CUDA_SUCCESS;
}

CUresult graph_memory_hold(Graph *graph, GraphResource *memory) { return hold(graph, memory, 1); }

CUresult graph_memory_set_live(GraphResource *memory, bool live) {
    REQUIRE(memory->live != live);
    memory->live = live;
    Footprint *footprint = &footprints[memory->device];
    footprint->used += live ? memory->bytes : -memory->bytes;
    footprint->used_high = MAX(footprint->used_high, footprint->used);
    if (live)
        memory->references++;
    else
        release(memory, 1);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetGraphMemAttribute(CUdevice device, CUgraphMem_attribute attr, void *value) {
    ENTER();
    TRY(device_check(device));
    const Footprint *footprint = &footprints[device];
    uint64_t *bytes = value;
    switch (attr) {
    case CU_GRAPH_MEM_ATTR_USED_MEM_CURRENT: return ANSWER(bytes, footprint->used);
    case CU_GRAPH_MEM_ATTR_USED_MEM_HIGH: return ANSWER(bytes, footprint->used_high);
    case CU_GRAPH_MEM_ATTR_RESERVED_MEM_CURRENT: return ANSWER(bytes, footprint->reserved);
    case CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH: return ANSWER(bytes, footprint->reserved_high);
    default: return CUDA_ERROR_INVALID_VALUE;
    }
}

CUresult cuDeviceSetGraphMemAttribute(CUdevice device, CUgraphMem_attribute attr, void *value) {
    ENTER();
    TRY(device_check(device));
    REQUIRE(value && !*(uint64_t *)value);
    Footprint *footprint = &footprints[device];
    if (attr == CU_GRAPH_MEM_ATTR_USED_MEM_HIGH) return ANSWER(&footprint->used_high, footprint->used);
    REQUIRE(attr == CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH);
    footprint->reserved_high = footprint->reserved;
    return CUDA_SUCCESS;
}

/* Nothing is cached: a node's memory goes as soon as its graphs have. */
CUresult cuDeviceGraphMemTrim(CUdevice device) {
    ENTER();
    return device_check(device);
}

/* Conditions. */

CUresult cuGraphConditionalHandleCreate(CUgraphConditionalHandle *pHandle_out, CUgraph hGraph, CUcontext ctx,
                                        unsigned defaultLaunchValue, unsigned flags) {
    ENTER_GRAPH(graph, hGraph);
    REQUIRE(pHandle_out && flags <= CU_GRAPH_COND_ASSIGN_DEFAULT);
    Context *context;
    TRY(context_find(ctx, &context));
    GraphResource *condition;
    TRY(create_memory(graph, context->device, sizeof(uint32_t), USE_CONDITION, &condition));
    condition->has_default = flags;
    condition->default_value = defaultLaunchValue;
    return ANSWER(pHandle_out, condition->address);
}

CUresult graph_condition_find(CUgraphConditionalHandle handle, const uint32_t **value) {
    Allocation allocation;
    REQUIRE(allocation_at(handle, &allocation) && allocation.tag.use == USE_CONDITION);
    return ANSWER(value, memory_translate(handle));
}

CUresult graph_reset_conditions(const Graph *graph, Stream *stream) {
    for (const Holding *holding = graph->holdings; holding; holding = holding->next) {
        const GraphResource *condition = holding->resource;
        if (condition->has_default)
            TRY(fill_submit(stream, &(CUDA_MEMSET_NODE_PARAMS_v2){condition->address, 0, condition->default_value,
                                                                  sizeof(uint32_t), 1, 1, NULL}));
    }
    return CUDA_SUCCESS;
}
