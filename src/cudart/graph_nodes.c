/* Each kind of graph node: adding one, reading and setting its parameters, and setting them in an instance. */
#include "cudart/copy.h"
#include "cudart/registry.h"

#include <string.h>

/* The parameters that every call to add a node starts with. */
#define NEW_NODE_PARAMETERS                                                                                            \
    cudaGraphNode_t *pGraphNode, cudaGraph_t graph, const cudaGraphNode_t *pDependencies, size_t numDependencies
#define NEW_NODE pGraphNode, graph, pDependencies, numDependencies

static cudaError_t current_context(CUcontext *context) { return IN_CONTEXT(cuCtxGetCurrent(context)); }

static cudaError_t kernel_to_driver(const struct cudaKernelNodeParams *from, CUDA_KERNEL_NODE_PARAMS *to) {
    REQUIRE_VALID(from);
    *to = (CUDA_KERNEL_NODE_PARAMS){
        .gridDimX = from->gridDim.x,
        .gridDimY = from->gridDim.y,
        .gridDimZ = from->gridDim.z,
        .blockDimX = from->blockDim.x,
        .blockDimY = from->blockDim.y,
        .blockDimZ = from->blockDim.z,
        .sharedMemBytes = from->sharedMemBytes,
        .kernelParams = from->kernelParams,
        .extra = from->extra,
    };
    return registry_function(from->func, &to->func);
}

cudaError_t cudaGraphAddKernelNode(NEW_NODE_PARAMETERS, const struct cudaKernelNodeParams *pNodeParams) {
    CUDA_KERNEL_NODE_PARAMS kernel;
    TRY(kernel_to_driver(pNodeParams, &kernel));
    return finish(driver.cuGraphAddKernelNode(NEW_NODE, &kernel));
}

cudaError_t cudaGraphKernelNodeSetParams(cudaGraphNode_t node, const struct cudaKernelNodeParams *pNodeParams) {
    CUDA_KERNEL_NODE_PARAMS kernel;
    TRY(kernel_to_driver(pNodeParams, &kernel));
    return finish(driver.cuGraphKernelNodeSetParams(node, &kernel));
}

cudaError_t cudaGraphExecKernelNodeSetParams(cudaGraphExec_t hGraphExec, cudaGraphNode_t node,
                                             const struct cudaKernelNodeParams *pNodeParams) {
    CUDA_KERNEL_NODE_PARAMS kernel;
    TRY(kernel_to_driver(pNodeParams, &kernel));
    return finish(driver.cuGraphExecKernelNodeSetParams(hGraphExec, node, &kernel));
}

cudaError_t cudaGraphKernelNodeGetParams(cudaGraphNode_t node, struct cudaKernelNodeParams *pNodeParams) {
    CUDA_KERNEL_NODE_PARAMS kernel = {0};
    REQUIRE_VALID(pNodeParams);
    TRY(IN_CONTEXT(cuGraphKernelNodeGetParams(node, &kernel)));
    *pNodeParams = (struct cudaKernelNodeParams){
        .func = registry_host_function(kernel.kern, kernel.func),
        .gridDim = {kernel.gridDimX, kernel.gridDimY, kernel.gridDimZ},
        .blockDim = {kernel.blockDimX, kernel.blockDimY, kernel.blockDimZ},
        .sharedMemBytes = kernel.sharedMemBytes,
        .kernelParams = kernel.kernelParams,
        .extra = kernel.extra,
    };
    REQUIRE(pNodeParams->func, cudaErrorInvalidDeviceFunction);
    return cudaSuccess;
}

cudaError_t cudaGraphKernelNodeCopyAttributes(cudaGraphNode_t hDst, cudaGraphNode_t hSrc) {
    return IN_CONTEXT(cuGraphKernelNodeCopyAttributes(hDst, hSrc));
}

cudaError_t cudaGraphKernelNodeGetAttribute(cudaGraphNode_t hNode, cudaKernelNodeAttrID attr,
                                            cudaKernelNodeAttrValue *value_out) {
    return IN_CONTEXT(
        cuGraphKernelNodeGetAttribute(hNode, (CUkernelNodeAttrID)attr, AS(CUkernelNodeAttrValue, value_out)));
}

cudaError_t cudaGraphKernelNodeSetAttribute(cudaGraphNode_t hNode, cudaKernelNodeAttrID attr,
                                            const cudaKernelNodeAttrValue *value) {
    return IN_CONTEXT(cuGraphKernelNodeSetAttribute(hNode, (CUkernelNodeAttrID)attr, AS(CUkernelNodeAttrValue, value)));
}

static cudaError_t memcpy_to_driver(const struct cudaMemcpy3DParms *from, CUDA_MEMCPY_NODE_PARAMS *to) {
    *to = (CUDA_MEMCPY_NODE_PARAMS){0};
    return current_context(&to->copyCtx) ?: copy_to_driver(from, &to->copyParams);
}

cudaError_t cudaGraphAddMemcpyNode(NEW_NODE_PARAMETERS, const struct cudaMemcpy3DParms *pCopyParams) {
    CUDA_MEMCPY_NODE_PARAMS copy;
    TRY(memcpy_to_driver(pCopyParams, &copy));
    return finish(driver.cuGraphAddMemcpyNode(NEW_NODE, &copy.copyParams, copy.copyCtx));
}

cudaError_t cudaGraphMemcpyNodeSetParams(cudaGraphNode_t node, const struct cudaMemcpy3DParms *pNodeParams) {
    CUDA_MEMCPY_NODE_PARAMS copy;
    TRY(memcpy_to_driver(pNodeParams, &copy));
    return finish(driver.cuGraphMemcpyNodeSetParams(node, &copy.copyParams));
}

cudaError_t cudaGraphExecMemcpyNodeSetParams(cudaGraphExec_t hGraphExec, cudaGraphNode_t node,
                                             const struct cudaMemcpy3DParms *pNodeParams) {
    CUDA_MEMCPY_NODE_PARAMS copy;
    TRY(memcpy_to_driver(pNodeParams, &copy));
    return finish(driver.cuGraphExecMemcpyNodeSetParams(hGraphExec, node, &copy.copyParams, copy.copyCtx));
}

cudaError_t cudaGraphMemcpyNodeGetParams(cudaGraphNode_t node, struct cudaMemcpy3DParms *pNodeParams) {
    CUDA_MEMCPY3D copy;
    TRY(IN_CONTEXT(cuGraphMemcpyNodeGetParams(node, &copy)));
    return copy_from_driver(&copy, pNodeParams);
}

cudaError_t cudaGraphAddMemcpyNode1D(NEW_NODE_PARAMETERS, void *dst, const void *src, size_t count,
                                     enum cudaMemcpyKind kind) {
    struct cudaMemcpy3DParms copy = linear_copy(dst, src, count, kind);
    return cudaGraphAddMemcpyNode(NEW_NODE, &copy);
}

cudaError_t cudaGraphMemcpyNodeSetParams1D(cudaGraphNode_t node, void *dst, const void *src, size_t count,
                                           enum cudaMemcpyKind kind) {
    struct cudaMemcpy3DParms copy = linear_copy(dst, src, count, kind);
    return cudaGraphMemcpyNodeSetParams(node, &copy);
}

cudaError_t cudaGraphExecMemcpyNodeSetParams1D(cudaGraphExec_t hGraphExec, cudaGraphNode_t node, void *dst,
                                               const void *src, size_t count, enum cudaMemcpyKind kind) {
    struct cudaMemcpy3DParms copy = linear_copy(dst, src, count, kind);
    return cudaGraphExecMemcpyNodeSetParams(hGraphExec, node, &copy);
}

cudaError_t cudaGraphAddMemcpyNodeToSymbol(NEW_NODE_PARAMETERS, const void *symbol, const void *src, size_t count,
                                           size_t offset, enum cudaMemcpyKind kind) {
    void *part = NULL;
    TRY(symbol_as_target(symbol, offset, count, kind, &part));
    return cudaGraphAddMemcpyNode1D(NEW_NODE, part, src, count, kind);
}

cudaError_t cudaGraphAddMemcpyNodeFromSymbol(NEW_NODE_PARAMETERS, void *dst, const void *symbol, size_t count,
                                             size_t offset, enum cudaMemcpyKind kind) {
    void *part = NULL;
    TRY(symbol_as_source(symbol, offset, count, kind, &part));
    return cudaGraphAddMemcpyNode1D(NEW_NODE, dst, part, count, kind);
}

cudaError_t cudaGraphMemcpyNodeSetParamsToSymbol(cudaGraphNode_t node, const void *symbol, const void *src,
                                                 size_t count, size_t offset, enum cudaMemcpyKind kind) {
    void *part = NULL;
    TRY(symbol_as_target(symbol, offset, count, kind, &part));
    return cudaGraphMemcpyNodeSetParams1D(node, part, src, count, kind);
}

cudaError_t cudaGraphMemcpyNodeSetParamsFromSymbol(cudaGraphNode_t node, void *dst, const void *symbol, size_t count,
                                                   size_t offset, enum cudaMemcpyKind kind) {
    void *part = NULL;
    TRY(symbol_as_source(symbol, offset, count, kind, &part));
    return cudaGraphMemcpyNodeSetParams1D(node, dst, part, count, kind);
}

cudaError_t cudaGraphExecMemcpyNodeSetParamsToSymbol(cudaGraphExec_t hGraphExec, cudaGraphNode_t node,
                                                     const void *symbol, const void *src, size_t count, size_t offset,
                                                     enum cudaMemcpyKind kind) {
    void *part = NULL;
    TRY(symbol_as_target(symbol, offset, count, kind, &part));
    return cudaGraphExecMemcpyNodeSetParams1D(hGraphExec, node, part, src, count, kind);
}

cudaError_t cudaGraphExecMemcpyNodeSetParamsFromSymbol(cudaGraphExec_t hGraphExec, cudaGraphNode_t node, void *dst,
                                                       const void *symbol, size_t count, size_t offset,
                                                       enum cudaMemcpyKind kind) {
    void *part = NULL;
    TRY(symbol_as_source(symbol, offset, count, kind, &part));
    return cudaGraphExecMemcpyNodeSetParams1D(hGraphExec, node, dst, part, count, kind);
}

cudaError_t cudaGraphAddMemsetNode(NEW_NODE_PARAMETERS, const struct cudaMemsetParams *pMemsetParams) {
    CUcontext context = NULL;
    TRY(current_context(&context));
    return finish(driver.cuGraphAddMemsetNode(NEW_NODE, AS(CUDA_MEMSET_NODE_PARAMS, pMemsetParams), context));
}

cudaError_t cudaGraphMemsetNodeGetParams(cudaGraphNode_t node, struct cudaMemsetParams *pNodeParams) {
    return IN_CONTEXT(cuGraphMemsetNodeGetParams(node, AS(CUDA_MEMSET_NODE_PARAMS, pNodeParams)));
}

cudaError_t cudaGraphMemsetNodeSetParams(cudaGraphNode_t node, const struct cudaMemsetParams *pNodeParams) {
    return IN_CONTEXT(cuGraphMemsetNodeSetParams(node, AS(CUDA_MEMSET_NODE_PARAMS, pNodeParams)));
}

cudaError_t cudaGraphExecMemsetNodeSetParams(cudaGraphExec_t hGraphExec, cudaGraphNode_t node,
                                             const struct cudaMemsetParams *pNodeParams) {
    CUcontext context = NULL;
    TRY(current_context(&context));
    return finish(
        driver.cuGraphExecMemsetNodeSetParams(hGraphExec, node, AS(CUDA_MEMSET_NODE_PARAMS, pNodeParams), context));
}

cudaError_t cudaGraphAddHostNode(NEW_NODE_PARAMETERS, const struct cudaHostNodeParams *pNodeParams) {
    return IN_CONTEXT(cuGraphAddHostNode(NEW_NODE, AS(CUDA_HOST_NODE_PARAMS, pNodeParams)));
}

cudaError_t cudaGraphHostNodeGetParams(cudaGraphNode_t node, struct cudaHostNodeParams *pNodeParams) {
    return IN_CONTEXT(cuGraphHostNodeGetParams(node, AS(CUDA_HOST_NODE_PARAMS, pNodeParams)));
}

cudaError_t cudaGraphHostNodeSetParams(cudaGraphNode_t node, const struct cudaHostNodeParams *pNodeParams) {
    return IN_CONTEXT(cuGraphHostNodeSetParams(node, AS(CUDA_HOST_NODE_PARAMS, pNodeParams)));
}

cudaError_t cudaGraphExecHostNodeSetParams(cudaGraphExec_t hGraphExec, cudaGraphNode_t node,
                                           const struct cudaHostNodeParams *pNodeParams) {
    return IN_CONTEXT(cuGraphExecHostNodeSetParams(hGraphExec, node, AS(CUDA_HOST_NODE_PARAMS, pNodeParams)));
}

cudaError_t cudaGraphAddChildGraphNode(NEW_NODE_PARAMETERS, cudaGraph_t childGraph) {
    return IN_CONTEXT(cuGraphAddChildGraphNode(NEW_NODE, childGraph));
}

cudaError_t cudaGraphChildGraphNodeGetGraph(cudaGraphNode_t node, cudaGraph_t *pGraph) {
    return IN_CONTEXT(cuGraphChildGraphNodeGetGraph(node, pGraph));
}

cudaError_t cudaGraphExecChildGraphNodeSetParams(cudaGraphExec_t hGraphExec, cudaGraphNode_t node,
                                                 cudaGraph_t childGraph) {
    return IN_CONTEXT(cuGraphExecChildGraphNodeSetParams(hGraphExec, node, childGraph));
}

cudaError_t cudaGraphAddEmptyNode(NEW_NODE_PARAMETERS) { return IN_CONTEXT(cuGraphAddEmptyNode(NEW_NODE)); }

cudaError_t cudaGraphAddEventRecordNode(NEW_NODE_PARAMETERS, cudaEvent_t event) {
    return IN_CONTEXT(cuGraphAddEventRecordNode(NEW_NODE, event));
}

cudaError_t cudaGraphEventRecordNodeGetEvent(cudaGraphNode_t node, cudaEvent_t *event_out) {
    return IN_CONTEXT(cuGraphEventRecordNodeGetEvent(node, event_out));
}

cudaError_t cudaGraphEventRecordNodeSetEvent(cudaGraphNode_t node, cudaEvent_t event) {
    return IN_CONTEXT(cuGraphEventRecordNodeSetEvent(node, event));
}

cudaError_t cudaGraphExecEventRecordNodeSetEvent(cudaGraphExec_t hGraphExec, cudaGraphNode_t hNode, cudaEvent_t event) {
    return IN_CONTEXT(cuGraphExecEventRecordNodeSetEvent(hGraphExec, hNode, event));
}

cudaError_t cudaGraphAddEventWaitNode(NEW_NODE_PARAMETERS, cudaEvent_t event) {
    return IN_CONTEXT(cuGraphAddEventWaitNode(NEW_NODE, event));
}

cudaError_t cudaGraphEventWaitNodeGetEvent(cudaGraphNode_t node, cudaEvent_t *event_out) {
    return IN_CONTEXT(cuGraphEventWaitNodeGetEvent(node, event_out));
}

cudaError_t cudaGraphEventWaitNodeSetEvent(cudaGraphNode_t node, cudaEvent_t event) {
    return IN_CONTEXT(cuGraphEventWaitNodeSetEvent(node, event));
}

cudaError_t cudaGraphExecEventWaitNodeSetEvent(cudaGraphExec_t hGraphExec, cudaGraphNode_t hNode, cudaEvent_t event) {
    return IN_CONTEXT(cuGraphExecEventWaitNodeSetEvent(hGraphExec, hNode, event));
}

cudaError_t cudaGraphAddMemAllocNode(NEW_NODE_PARAMETERS, struct cudaMemAllocNodeParams *nodeParams) {
    return IN_CONTEXT(cuGraphAddMemAllocNode(NEW_NODE, AS(CUDA_MEM_ALLOC_NODE_PARAMS, nodeParams)));
}

cudaError_t cudaGraphMemAllocNodeGetParams(cudaGraphNode_t node, struct cudaMemAllocNodeParams *params_out) {
    return IN_CONTEXT(cuGraphMemAllocNodeGetParams(node, AS(CUDA_MEM_ALLOC_NODE_PARAMS, params_out)));
}

cudaError_t cudaGraphAddMemFreeNode(NEW_NODE_PARAMETERS, void *dptr) {
    return IN_CONTEXT(cuGraphAddMemFreeNode(NEW_NODE, address_of(dptr)));
}

cudaError_t cudaGraphMemFreeNodeGetParams(cudaGraphNode_t node, void *dptr_out) {
    return IN_CONTEXT(cuGraphMemFreeNodeGetParams(node, dptr_out));
}

cudaError_t cudaGraphConditionalHandleCreate(cudaGraphConditionalHandle *pHandle_out, cudaGraph_t graph,
                                             unsigned defaultLaunchValue, unsigned flags) {
    CUcontext context = NULL;
    TRY(current_context(&context));
    return finish(driver.cuGraphConditionalHandleCreate(AS(CUgraphConditionalHandle, pHandle_out), graph, context,
                                                        defaultLaunchValue, flags));
}

/* The two unions agree, but for kernels, copies, and the context that the driver adds to some members. */
static cudaError_t node_to_driver(const struct cudaGraphNodeParams *from, CUgraphNodeParams *to) {
    _Static_assert(sizeof *from == sizeof *to, "the driver's node parameters differ from the runtime's");
    TRY(device_enter());
    REQUIRE_VALID(from);
    memcpy(to, from, sizeof *to);
    switch (from->type) {
    case cudaGraphNodeTypeKernel:
        return kernel_to_driver(AS(struct cudaKernelNodeParams, &from->kernel),
                                AS(CUDA_KERNEL_NODE_PARAMS, &to->kernel));
    case cudaGraphNodeTypeMemcpy: return memcpy_to_driver(&from->memcpy.copyParams, &to->memcpy);
    case cudaGraphNodeTypeMemset: return current_context(&to->memset.ctx);
    case cudaGraphNodeTypeConditional: return current_context(&to->conditional.ctx);
    default: return cudaSuccess;
    }
}

cudaError_t cudaGraphAddNode(cudaGraphNode_t *pGraphNode, cudaGraph_t graph, const cudaGraphNode_t *pDependencies,
                             const cudaGraphEdgeData *dependencyData, size_t numDependencies,
                             struct cudaGraphNodeParams *nodeParams) {
    CUgraphNodeParams node;
    TRY(node_to_driver(nodeParams, &node));
    TRY(driver.cuGraphAddNode(pGraphNode, graph, pDependencies, AS(CUgraphEdgeData, dependencyData), numDependencies,
                              &node));
    if (node.type == CU_GRAPH_NODE_TYPE_MEM_ALLOC) nodeParams->alloc.dptr = pointer_to(node.alloc.dptr);
    if (node.type == CU_GRAPH_NODE_TYPE_CONDITIONAL) nodeParams->conditional.phGraph_out = node.conditional.phGraph_out;
    return cudaSuccess;
}

cudaError_t cudaGraphNodeSetParams(cudaGraphNode_t node, struct cudaGraphNodeParams *nodeParams) {
    CUgraphNodeParams converted;
    TRY(node_to_driver(nodeParams, &converted));
    return finish(driver.cuGraphNodeSetParams(node, &converted));
}

cudaError_t cudaGraphExecNodeSetParams(cudaGraphExec_t graphExec, cudaGraphNode_t node,
                                       struct cudaGraphNodeParams *nodeParams) {
    CUgraphNodeParams converted;
    TRY(node_to_driver(nodeParams, &converted));
    return finish(driver.cuGraphExecNodeSetParams(graphExec, node, &converted));
}
