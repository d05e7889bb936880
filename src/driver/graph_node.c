/* The parameters of each type of node. */
#include "driver/attributes.h"
#include "driver/copy.h"
#include "driver/event.h"
#include "driver/graph_resource.h"
#include "driver/host_work.h"
#include "driver/kernel_launch.h"
#include "driver/memory_operations.h"

enum { MOST_BODIES = 1 << 16 };

/* Kernels. */

typedef struct {
    CUlaunchConfig config;
    CUlaunchAttribute attributes[2];
} NodeLaunch;

static const CUlaunchConfig *describe_launch(const Node *node, const CUDA_KERNEL_NODE_PARAMS_v3 *kernel,
                                             NodeLaunch *launch) {
    static const CUlaunchAttributeID shaping[] = {CU_LAUNCH_ATTRIBUTE_COOPERATIVE,
                                                  CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION};
    unsigned count = node->attributes ? COUNT_OF(shaping) : 0;
    for (unsigned i = 0; i < count; i++)
        launch->attributes[i] = (CUlaunchAttribute){.id = shaping[i], .value = node->attributes[shaping[i]]};
    launch->config = (CUlaunchConfig){kernel->gridDimX,       kernel->gridDimY,
                                      kernel->gridDimZ,       kernel->blockDimX,
                                      kernel->blockDimY,      kernel->blockDimZ,
                                      kernel->sharedMemBytes, NULL,
                                      launch->attributes,     count};
    return &launch->config;
}

CUresult node_submit_kernel(const Node *node, Stream *stream) {
    const CUDA_KERNEL_NODE_PARAMS_v3 *kernel = &node->params.kernel;
    Function *function;
    NodeLaunch launch;
    TRY(function_find(kernel->func, NULL, &function));
    return kernel_submit(stream, function, describe_launch(node, kernel, &launch), kernel->kernelParams, NULL);
}

/* The payload is a pointer to each argument, and then the arguments. */
static CUresult keep_kernel(const Node *node, CUDA_KERNEL_NODE_PARAMS_v3 *kernel, void **payload) {
    Context *context = context_peek();
    Function *function;
    NodeLaunch launch;
    REQUIRE(kernel->func || kernel->kern);
    if (!kernel->func) TRY(context_find(kernel->ctx, &context));
    TRY(function_find(kernel->func ? kernel->func : (CUfunction)kernel->kern, context, &function));
    TRY(kernel_check(function, describe_launch(node, kernel, &launch)));
    const PtxKernel *ptx = function->kernel->ptx;
    size_t pointer_bytes = round_up((ptx->param_count + 1) * sizeof(void *), _Alignof(max_align_t));
    void **pointers = *payload = malloc(pointer_bytes + ptx->param_bytes);
    REQUIRE_OR(pointers, OUT_OF_MEMORY);
    char *packed = (char *)pointers + pointer_bytes;
    TRY(kernel_pack(ptx, kernel->kernelParams, kernel->extra, packed));
    for (uint32_t i = 0; i < ptx->param_count; i++) pointers[i] = packed + ptx->params[i].offset;
    const Library *library = function->instance->library;
    kernel->func = function->handle;
    kernel->kern = library ? library->kernels[function - function->instance->functions].handle : NULL;
    kernel->ctx = function->instance->context->handle;
    kernel->kernelParams = pointers;
    kernel->extra = NULL;
    return CUDA_SUCCESS;
}

/* Every type. */

static CUresult keep_bytes(const void *bytes, size_t size, void **payload) {
    if (!size) return CUDA_SUCCESS;
    REQUIRE(bytes);
    REQUIRE_OR(*payload = malloc(size), OUT_OF_MEMORY);
    memcpy(*payload, bytes, size);
    return CUDA_SUCCESS;
}

static CUresult keep_bodies(const Node *node, CUDA_CONDITIONAL_NODE_PARAMS *conditional, void **payload) {
    TRY(graph_condition_find(conditional->handle, &(const uint32_t *){NULL}));
    REQUIRE(conditional->size == node->child_count);
    REQUIRE_OR(*payload = conditional->phGraph_out = calloc(node->child_count, sizeof(CUgraph)), OUT_OF_MEMORY);
    for (unsigned i = 0; i < node->child_count; i++) conditional->phGraph_out[i] = node->children[i]->handle;
    return CUDA_SUCCESS;
}

/* Checks `params`, and moves what they point at into `payload`. */
static CUresult keep(const Node *node, CUgraphNodeParams *params, void **payload) {
    Context *context;
    switch (params->type) {
    case CU_GRAPH_NODE_TYPE_EMPTY: return CUDA_SUCCESS;
    case CU_GRAPH_NODE_TYPE_KERNEL: return keep_kernel(node, &params->kernel, payload);
    case CU_GRAPH_NODE_TYPE_MEMCPY:
        TRY(context_find(params->memcpy.copyCtx, &context));
        params->memcpy.copyCtx = context->handle;
        return copy_check(context, &params->memcpy.copyParams);
    case CU_GRAPH_NODE_TYPE_MEMSET:
        TRY(context_find(params->memset.ctx, &context));
        params->memset.ctx = context->handle;
        REQUIRE(params->memset.width && params->memset.height);
        return fill_check(context, &params->memset);
    case CU_GRAPH_NODE_TYPE_HOST:
        REQUIRE(params->host.fn);
        TRY(keep_bytes(params->host.userData, host_function_data_bytes(params->host), payload));
        if (*payload) params->host.userData = *payload;
        return CUDA_SUCCESS;
    case CU_GRAPH_NODE_TYPE_GRAPH: return ANSWER(&params->graph.graph, node->children[0]->handle);
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
        REQUIRE(handle_find(&event_type, params->eventWait.event));
        return CUDA_SUCCESS;
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC:
        TRY(keep_bytes(params->alloc.accessDescs, params->alloc.accessDescCount * sizeof(CUmemAccessDesc), payload));
        params->alloc.accessDescs = *payload;
        return CUDA_SUCCESS;
    case CU_GRAPH_NODE_TYPE_MEM_FREE: return graph_memory_find(params->free.dptr, &(GraphResource *){NULL});
    case CU_GRAPH_NODE_TYPE_BATCH_MEM_OP:
        TRY(context_find(params->memOp.ctx, &context));
        params->memOp.ctx = context->handle;
        TRY(memory_operations_check(context, params->memOp.paramArray, params->memOp.count));
        TRY(keep_bytes(params->memOp.paramArray, params->memOp.count * sizeof(CUstreamBatchMemOpParams), payload));
        params->memOp.paramArray = *payload;
        return CUDA_SUCCESS;
    case CU_GRAPH_NODE_TYPE_CONDITIONAL: return keep_bodies(node, &params->conditional, payload);
    case CU_GRAPH_NODE_TYPE_EXT_SEMAS_SIGNAL:
    case CU_GRAPH_NODE_TYPE_EXT_SEMAS_WAIT: return driver_lacks("a graph node for external semaphores");
    default: return CUDA_ERROR_INVALID_VALUE;
    }
}

CUresult node_assign(Node *node, const CUgraphNodeParams *params) {
    CUgraphNodeParams kept = *params;
    void *payload = NULL;
    CUresult result = keep(node, &kept, &payload);
    free(result ? payload : node->payload);
    TRY(result);
    node->params = kept;
    node->payload = payload;
    return CUDA_SUCCESS;
}

CUresult node_set_child(Node *node, unsigned index, const Graph *graph) {
    for (const Node *above = node; above; above = above->graph->parent) REQUIRE(above->graph != graph);
    Graph *clone;
    TRY(graph_clone(graph, node, &clone));
    graph_destroy(node->children[index]);
    node->children[index] = clone;
    return CUDA_SUCCESS;
}

static CUresult make_room_for_children(Node *node, unsigned count) {
    REQUIRE_OR(node->children = calloc(count, sizeof(Graph *)), OUT_OF_MEMORY);
    node->child_count = count;
    return CUDA_SUCCESS;
}

static CUresult take_child(Node *node, const CUDA_CHILD_GRAPH_NODE_PARAMS *params) {
    FIND_OR(Graph, child, graph_type, params->graph, INVALID_VALUE);
    REQUIRE_OR(!graph_has(child, CU_GRAPH_NODE_TYPE_CONDITIONAL), NOT_SUPPORTED);
    if (params->ownership == CU_GRAPH_CHILD_GRAPH_OWNERSHIP_CLONE) {
        REQUIRE_OR(!graph_has(child, CU_GRAPH_NODE_TYPE_MEM_ALLOC) && !graph_has(child, CU_GRAPH_NODE_TYPE_MEM_FREE),
                   NOT_SUPPORTED);
        return node_set_child(node, 0, child);
    }
    REQUIRE(!child->parent && !node->children[0]);
    for (const Node *above = node; above; above = above->graph->parent) REQUIRE(above->graph != child);
    node->children[0] = child;
    child->parent = node;
    return CUDA_SUCCESS;
}

static CUresult make_bodies(Node *node, const CUDA_CONDITIONAL_NODE_PARAMS *params) {
    static const unsigned most[] = {
        [CU_GRAPH_COND_TYPE_IF] = 2, [CU_GRAPH_COND_TYPE_WHILE] = 1, [CU_GRAPH_COND_TYPE_SWITCH] = MOST_BODIES};
    REQUIRE((unsigned)params->type < COUNT_OF(most) && params->size && params->size <= most[params->type]);
    TRY(make_room_for_children(node, params->size));
    for (unsigned i = 0; i < params->size; i++) REQUIRE_OR(node->children[i] = graph_create(node), OUT_OF_MEMORY);
    return CUDA_SUCCESS;
}

static CUresult allocate(Node *node, CUDA_MEM_ALLOC_NODE_PARAMS_v2 *params) {
    const CUmemLocation *location = &params->poolProps.location;
    REQUIRE(params->bytesize && params->accessDescCount <= MOST_DEVICES && params->poolProps.allocType &&
            location->type);
    if (params->poolProps.allocType != CU_MEM_ALLOCATION_TYPE_PINNED || location->type != CU_MEM_LOCATION_TYPE_DEVICE)
        return driver_lacks("a graph node that allocates host or managed memory");
    TRY(device_check(location->id));
    return graph_memory_create(node->graph, location->id, params->bytesize, &params->dptr);
}

CUresult node_initialise(Node *node, CUgraphNodeParams *params) {
    GraphResource *memory;
    switch (params->type) {
    case CU_GRAPH_NODE_TYPE_GRAPH:
        TRY(make_room_for_children(node, 1));
        TRY(take_child(node, &params->graph));
        break;
    case CU_GRAPH_NODE_TYPE_CONDITIONAL: TRY(make_bodies(node, &params->conditional)); break;
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC: TRY(allocate(node, &params->alloc)); break;
    case CU_GRAPH_NODE_TYPE_MEM_FREE:
        TRY(graph_memory_find(params->free.dptr, &memory));
        TRY(graph_memory_hold(node->graph, memory));
        break;
    default: break;
    }
    TRY(node_assign(node, params));
    if (params->type == CU_GRAPH_NODE_TYPE_CONDITIONAL)
        params->conditional.phGraph_out = node->params.conditional.phGraph_out;
    return CUDA_SUCCESS;
}

/* Entry points. */

CUresult cuGraphNodeGetType(CUgraphNode hNode, CUgraphNodeType *type) {
    ENTER_NODE(node, hNode);
    return ANSWER(type, node->params.type);
}

CUresult cuGraphNodeSetParams(CUgraphNode hNode, CUgraphNodeParams *nodeParams) {
    ENTER_NODE(node, hNode);
    REQUIRE(nodeParams && nodeParams->type == node->params.type);
    TRY(node_check_changeable(node));
    if (nodeParams->type == CU_GRAPH_NODE_TYPE_GRAPH) TRY(take_child(node, &nodeParams->graph));
    return node_assign(node, nodeParams);
}

CUresult node_check_changeable(const Node *node) {
    CUgraphNodeType type = node->params.type;
    REQUIRE_OR(type != CU_GRAPH_NODE_TYPE_MEM_ALLOC && type != CU_GRAPH_NODE_TYPE_MEM_FREE &&
                   type != CU_GRAPH_NODE_TYPE_CONDITIONAL,
               NOT_SUPPORTED);
    return CUDA_SUCCESS;
}

#define ENTER_KERNEL_NODE(name, handle)                                                                                \
    ENTER_NODE(name, handle);                                                                                          \
    REQUIRE(name->params.type == CU_GRAPH_NODE_TYPE_KERNEL)

CUresult cuGraphKernelNodeGetAttribute(CUgraphNode hNode, CUkernelNodeAttrID attr, CUkernelNodeAttrValue *value_out) {
    ENTER_KERNEL_NODE(node, hNode);
    REQUIRE(attribute_applies(attr, ATTRIBUTES_OF_NODE));
    return ANSWER(value_out, attribute_get(node->attributes, attr));
}

CUresult cuGraphKernelNodeSetAttribute(CUgraphNode hNode, CUkernelNodeAttrID attr, const CUkernelNodeAttrValue *value) {
    ENTER_KERNEL_NODE(node, hNode);
    REQUIRE(value && attribute_applies(attr, ATTRIBUTES_OF_NODE));
    return attribute_set(&node->attributes, attr, value);
}

CUresult cuGraphKernelNodeCopyAttributes(CUgraphNode dst, CUgraphNode src) {
    ENTER_KERNEL_NODE(to, dst);
    FIND_OR(Node, from, node_type, src, INVALID_VALUE);
    REQUIRE(from->params.type == CU_GRAPH_NODE_TYPE_KERNEL);
    return attributes_copy(&to->attributes, from->attributes);
}
