/* The entry points for one type of node each, put in terms of those for any type. */
#include "driver/graph.h"

#define PLACE CUgraphNode *phGraphNode, CUgraph hGraph, const CUgraphNode *dependencies, size_t numDependencies
#define ADD(params) cuGraphAddNode_v2(phGraphNode, hGraph, dependencies, NULL, numDependencies, params)
#define PARAMS(kind, ...)                                                                                              \
    &(CUgraphNodeParams) { .type = CU_GRAPH_NODE_TYPE_##kind, __VA_ARGS__ }

/* A type's own structure is the start of the one in the general form. NULL gives NULL, which is refused later. */
static CUgraphNodeParams *with(CUgraphNodeParams *params, size_t offset, const void *own, size_t bytes) {
    if (own) memcpy((char *)params + offset, own, bytes);
    return own ? params : NULL;
}

#define WITH(params, member, own) with(params, offsetof(CUgraphNodeParams, member), own, sizeof *(own))

static CUresult get(CUgraphNode handle, CUgraphNodeType type, size_t offset, void *own, size_t bytes) {
    ENTER_NODE(node, handle);
    REQUIRE(own && node->params.type == type);
    memcpy(own, (const char *)&node->params + offset, bytes);
    return CUDA_SUCCESS;
}

#define GET(kind, member, own)                                                                                         \
    get(hNode, CU_GRAPH_NODE_TYPE_##kind, offsetof(CUgraphNodeParams, member), own, sizeof *(own))

#define KERNEL(own) WITH(PARAMS(KERNEL), kernel, own)
#define MEMCPY(own, context) WITH(PARAMS(MEMCPY, .memcpy.copyCtx = (context)), memcpy.copyParams, own)
#define MEMSET(own, context) WITH(PARAMS(MEMSET, .memset.ctx = (context)), memset, own)
#define HOST(own) WITH(PARAMS(HOST), host, own)
#define BATCH(own) WITH(PARAMS(BATCH_MEM_OP), memOp, own)
#define CHILD(child) PARAMS(GRAPH, .graph.graph = (child))
#define RECORD(event) PARAMS(EVENT_RECORD, .eventRecord = {event})
#define WAIT(event) PARAMS(WAIT_EVENT, .eventWait = {event})

/* Kernels. */

CUresult cuGraphAddKernelNode_v2(PLACE, const CUDA_KERNEL_NODE_PARAMS *nodeParams) { return ADD(KERNEL(nodeParams)); }

CUresult cuGraphKernelNodeGetParams_v2(CUgraphNode hNode, CUDA_KERNEL_NODE_PARAMS *nodeParams) {
    return GET(KERNEL, kernel, nodeParams);
}

CUresult cuGraphKernelNodeSetParams_v2(CUgraphNode hNode, const CUDA_KERNEL_NODE_PARAMS *nodeParams) {
    return cuGraphNodeSetParams(hNode, KERNEL(nodeParams));
}

CUresult cuGraphExecKernelNodeSetParams_v2(CUgraphExec hGraphExec, CUgraphNode hNode,
                                           const CUDA_KERNEL_NODE_PARAMS *nodeParams) {
    return cuGraphExecNodeSetParams(hGraphExec, hNode, KERNEL(nodeParams));
}

/* Copies. */

CUresult cuGraphAddMemcpyNode(PLACE, const CUDA_MEMCPY3D *copyParams, CUcontext ctx) {
    return ADD(MEMCPY(copyParams, ctx));
}

CUresult cuGraphMemcpyNodeGetParams(CUgraphNode hNode, CUDA_MEMCPY3D *nodeParams) {
    return GET(MEMCPY, memcpy.copyParams, nodeParams);
}

CUresult cuGraphMemcpyNodeSetParams(CUgraphNode hNode, const CUDA_MEMCPY3D *nodeParams) {
    return cuGraphNodeSetParams(hNode, MEMCPY(nodeParams, NULL));
}

CUresult cuGraphExecMemcpyNodeSetParams(CUgraphExec hGraphExec, CUgraphNode hNode, const CUDA_MEMCPY3D *copyParams,
                                        CUcontext ctx) {
    return cuGraphExecNodeSetParams(hGraphExec, hNode, MEMCPY(copyParams, ctx));
}

/* Memsets. */

CUresult cuGraphAddMemsetNode(PLACE, const CUDA_MEMSET_NODE_PARAMS *memsetParams, CUcontext ctx) {
    return ADD(MEMSET(memsetParams, ctx));
}

CUresult cuGraphMemsetNodeGetParams(CUgraphNode hNode, CUDA_MEMSET_NODE_PARAMS *nodeParams) {
    return GET(MEMSET, memset, nodeParams);
}

CUresult cuGraphMemsetNodeSetParams(CUgraphNode hNode, const CUDA_MEMSET_NODE_PARAMS *nodeParams) {
    return cuGraphNodeSetParams(hNode, MEMSET(nodeParams, NULL));
}

CUresult cuGraphExecMemsetNodeSetParams(CUgraphExec hGraphExec, CUgraphNode hNode,
                                        const CUDA_MEMSET_NODE_PARAMS *memsetParams, CUcontext ctx) {
    return cuGraphExecNodeSetParams(hGraphExec, hNode, MEMSET(memsetParams, ctx));
}

/* Host functions. */

CUresult cuGraphAddHostNode(PLACE, const CUDA_HOST_NODE_PARAMS *nodeParams) { return ADD(HOST(nodeParams)); }

CUresult cuGraphHostNodeGetParams(CUgraphNode hNode, CUDA_HOST_NODE_PARAMS *nodeParams) {
    return GET(HOST, host, nodeParams);
}

CUresult cuGraphHostNodeSetParams(CUgraphNode hNode, const CUDA_HOST_NODE_PARAMS *nodeParams) {
    return cuGraphNodeSetParams(hNode, HOST(nodeParams));
}

CUresult cuGraphExecHostNodeSetParams(CUgraphExec hGraphExec, CUgraphNode hNode,
                                      const CUDA_HOST_NODE_PARAMS *nodeParams) {
    return cuGraphExecNodeSetParams(hGraphExec, hNode, HOST(nodeParams));
}

/* Memory operations. */

CUresult cuGraphAddBatchMemOpNode(PLACE, const CUDA_BATCH_MEM_OP_NODE_PARAMS *nodeParams) {
    return ADD(BATCH(nodeParams));
}

CUresult cuGraphBatchMemOpNodeGetParams(CUgraphNode hNode, CUDA_BATCH_MEM_OP_NODE_PARAMS *nodeParams_out) {
    return GET(BATCH_MEM_OP, memOp, nodeParams_out);
}

CUresult cuGraphBatchMemOpNodeSetParams(CUgraphNode hNode, const CUDA_BATCH_MEM_OP_NODE_PARAMS *nodeParams) {
    return cuGraphNodeSetParams(hNode, BATCH(nodeParams));
}

CUresult cuGraphExecBatchMemOpNodeSetParams(CUgraphExec hGraphExec, CUgraphNode hNode,
                                            const CUDA_BATCH_MEM_OP_NODE_PARAMS *nodeParams) {
    return cuGraphExecNodeSetParams(hGraphExec, hNode, BATCH(nodeParams));
}

/* Child graphs. */

CUresult cuGraphAddChildGraphNode(PLACE, CUgraph childGraph) { return ADD(CHILD(childGraph)); }

CUresult cuGraphChildGraphNodeGetGraph(CUgraphNode hNode, CUgraph *phGraph) { return GET(GRAPH, graph.graph, phGraph); }

CUresult cuGraphExecChildGraphNodeSetParams(CUgraphExec hGraphExec, CUgraphNode hNode, CUgraph childGraph) {
    return cuGraphExecNodeSetParams(hGraphExec, hNode, CHILD(childGraph));
}

/* Recording events. */

CUresult cuGraphAddEventRecordNode(PLACE, CUevent event) { return ADD(RECORD(event)); }

CUresult cuGraphEventRecordNodeGetEvent(CUgraphNode hNode, CUevent *event_out) {
    return GET(EVENT_RECORD, eventRecord, event_out);
}

CUresult cuGraphEventRecordNodeSetEvent(CUgraphNode hNode, CUevent event) {
    return cuGraphNodeSetParams(hNode, RECORD(event));
}

CUresult cuGraphExecEventRecordNodeSetEvent(CUgraphExec hGraphExec, CUgraphNode hNode, CUevent event) {
    return cuGraphExecNodeSetParams(hGraphExec, hNode, RECORD(event));
}

/* Waiting for events. */

CUresult cuGraphAddEventWaitNode(PLACE, CUevent event) { return ADD(WAIT(event)); }

CUresult cuGraphEventWaitNodeGetEvent(CUgraphNode hNode, CUevent *event_out) {
    return GET(WAIT_EVENT, eventWait, event_out);
}

CUresult cuGraphEventWaitNodeSetEvent(CUgraphNode hNode, CUevent event) {
    return cuGraphNodeSetParams(hNode, WAIT(event));
}

CUresult cuGraphExecEventWaitNodeSetEvent(CUgraphExec hGraphExec, CUgraphNode hNode, CUevent event) {
    return cuGraphExecNodeSetParams(hGraphExec, hNode, WAIT(event));
}

/* Memory. */

CUresult cuGraphAddMemAllocNode(PLACE, CUDA_MEM_ALLOC_NODE_PARAMS *nodeParams) {
    REQUIRE(nodeParams);
    CUgraphNodeParams *params = WITH(PARAMS(MEM_ALLOC), alloc, nodeParams);
    TRY(ADD(params));
    return ANSWER(&nodeParams->dptr, params->alloc.dptr);
}

CUresult cuGraphMemAllocNodeGetParams(CUgraphNode hNode, CUDA_MEM_ALLOC_NODE_PARAMS *params_out) {
    return GET(MEM_ALLOC, alloc, params_out);
}

CUresult cuGraphAddMemFreeNode(PLACE, CUdeviceptr dptr) { return ADD(PARAMS(MEM_FREE, .free = {dptr})); }

CUresult cuGraphMemFreeNodeGetParams(CUgraphNode hNode, CUdeviceptr *dptr_out) { return GET(MEM_FREE, free, dptr_out); }

CUresult cuGraphAddEmptyNode(PLACE) { return ADD(PARAMS(EMPTY)); }
