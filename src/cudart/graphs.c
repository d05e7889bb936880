/* Graphs as a whole: their edges, instances and launches. */
#include "cudart/runtime.h"

cudaError_t cudaGraphCreate(cudaGraph_t *pGraph, unsigned flags) { return IN_CONTEXT(cuGraphCreate(pGraph, flags)); }
cudaError_t cudaGraphDestroy(cudaGraph_t graph) { return IN_CONTEXT(cuGraphDestroy(graph)); }
cudaError_t cudaGraphDestroyNode(cudaGraphNode_t node) { return IN_CONTEXT(cuGraphDestroyNode(node)); }

cudaError_t cudaGraphClone(cudaGraph_t *pGraphClone, cudaGraph_t originalGraph) {
    return IN_CONTEXT(cuGraphClone(pGraphClone, originalGraph));
}

cudaError_t cudaGraphNodeFindInClone(cudaGraphNode_t *pNode, cudaGraphNode_t originalNode, cudaGraph_t clonedGraph) {
    return IN_CONTEXT(cuGraphNodeFindInClone(pNode, originalNode, clonedGraph));
}

cudaError_t cudaGraphNodeGetType(cudaGraphNode_t node, enum cudaGraphNodeType *pType) {
    return IN_CONTEXT(cuGraphNodeGetType(node, AS(CUgraphNodeType, pType)));
}

cudaError_t cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t *nodes, size_t *numNodes) {
    return IN_CONTEXT(cuGraphGetNodes(graph, nodes, numNodes));
}

cudaError_t cudaGraphGetRootNodes(cudaGraph_t graph, cudaGraphNode_t *pRootNodes, size_t *pNumRootNodes) {
    return IN_CONTEXT(cuGraphGetRootNodes(graph, pRootNodes, pNumRootNodes));
}

cudaError_t cudaGraphGetEdges(cudaGraph_t graph, cudaGraphNode_t *from, cudaGraphNode_t *to,
                              cudaGraphEdgeData *edgeData, size_t *numEdges) {
    return IN_CONTEXT(cuGraphGetEdges(graph, from, to, AS(CUgraphEdgeData, edgeData), numEdges));
}

cudaError_t cudaGraphNodeGetDependencies(cudaGraphNode_t node, cudaGraphNode_t *pDependencies,
                                         cudaGraphEdgeData *edgeData, size_t *pNumDependencies) {
    return IN_CONTEXT(cuGraphNodeGetDependencies(node, pDependencies, AS(CUgraphEdgeData, edgeData), pNumDependencies));
}

cudaError_t cudaGraphNodeGetDependentNodes(cudaGraphNode_t node, cudaGraphNode_t *pDependentNodes,
                                           cudaGraphEdgeData *edgeData, size_t *pNumDependentNodes) {
    return IN_CONTEXT(
        cuGraphNodeGetDependentNodes(node, pDependentNodes, AS(CUgraphEdgeData, edgeData), pNumDependentNodes));
}

cudaError_t cudaGraphAddDependencies(cudaGraph_t graph, const cudaGraphNode_t *from, const cudaGraphNode_t *to,
                                     const cudaGraphEdgeData *edgeData, size_t numDependencies) {
    return IN_CONTEXT(cuGraphAddDependencies(graph, from, to, AS(CUgraphEdgeData, edgeData), numDependencies));
}

cudaError_t cudaGraphRemoveDependencies(cudaGraph_t graph, const cudaGraphNode_t *from, const cudaGraphNode_t *to,
                                        const cudaGraphEdgeData *edgeData, size_t numDependencies) {
    return IN_CONTEXT(cuGraphRemoveDependencies(graph, from, to, AS(CUgraphEdgeData, edgeData), numDependencies));
}

cudaError_t cudaGraphDebugDotPrint(cudaGraph_t graph, const char *path, unsigned flags) {
    return IN_CONTEXT(cuGraphDebugDotPrint(graph, path, flags));
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t *pGraphExec, cudaGraph_t graph, unsigned long long flags) {
    return IN_CONTEXT(cuGraphInstantiateWithFlags(pGraphExec, graph, flags));
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t *pGraphExec, cudaGraph_t graph, unsigned long long flags) {
    return cudaGraphInstantiate(pGraphExec, graph, flags);
}

cudaError_t cudaGraphInstantiateWithParams(cudaGraphExec_t *pGraphExec, cudaGraph_t graph,
                                           cudaGraphInstantiateParams *instantiateParams) {
    return IN_CONTEXT(
        cuGraphInstantiateWithParams(pGraphExec, graph, AS(CUDA_GRAPH_INSTANTIATE_PARAMS, instantiateParams)));
}

cudaError_t cudaGraphExecGetFlags(cudaGraphExec_t graphExec, unsigned long long *flags) {
    return IN_CONTEXT(cuGraphExecGetFlags(graphExec, AS(cuuint64_t, flags)));
}

cudaError_t cudaGraphExecUpdate(cudaGraphExec_t hGraphExec, cudaGraph_t hGraph,
                                cudaGraphExecUpdateResultInfo *resultInfo) {
    return IN_CONTEXT(cuGraphExecUpdate(hGraphExec, hGraph, AS(CUgraphExecUpdateResultInfo, resultInfo)));
}

cudaError_t cudaGraphNodeSetEnabled(cudaGraphExec_t hGraphExec, cudaGraphNode_t hNode, unsigned isEnabled) {
    return IN_CONTEXT(cuGraphNodeSetEnabled(hGraphExec, hNode, isEnabled));
}

cudaError_t cudaGraphNodeGetEnabled(cudaGraphExec_t hGraphExec, cudaGraphNode_t hNode, unsigned *isEnabled) {
    return IN_CONTEXT(cuGraphNodeGetEnabled(hGraphExec, hNode, isEnabled));
}

cudaError_t cudaGraphUpload(cudaGraphExec_t graphExec, cudaStream_t stream) {
    return IN_CONTEXT(cuGraphUpload(graphExec, stream));
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t graphExec, cudaStream_t stream) {
    return IN_CONTEXT(cuGraphLaunch(graphExec, stream));
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t graphExec) { return IN_CONTEXT(cuGraphExecDestroy(graphExec)); }

cudaError_t cudaDeviceGraphMemTrim(int device) { return ON_DEVICE(device, cuDeviceGraphMemTrim(device)); }

cudaError_t cudaDeviceGetGraphMemAttribute(int device, enum cudaGraphMemAttributeType attr, void *value) {
    return ON_DEVICE(device, cuDeviceGetGraphMemAttribute(device, (CUgraphMem_attribute)attr, value));
}

cudaError_t cudaDeviceSetGraphMemAttribute(int device, enum cudaGraphMemAttributeType attr, void *value) {
    return ON_DEVICE(device, cuDeviceSetGraphMemAttribute(device, (CUgraphMem_attribute)attr, value));
}

cudaError_t cudaUserObjectCreate(cudaUserObject_t *object_out, void *ptr, cudaHostFn_t destroy,
                                 unsigned initialRefcount, unsigned flags) {
    return IN_CONTEXT(cuUserObjectCreate(object_out, ptr, destroy, initialRefcount, flags));
}

cudaError_t cudaUserObjectRetain(cudaUserObject_t object, unsigned count) {
    return IN_CONTEXT(cuUserObjectRetain(object, count));
}

cudaError_t cudaUserObjectRelease(cudaUserObject_t object, unsigned count) {
    return IN_CONTEXT(cuUserObjectRelease(object, count));
}

cudaError_t cudaGraphRetainUserObject(cudaGraph_t graph, cudaUserObject_t object, unsigned count, unsigned flags) {
    return IN_CONTEXT(cuGraphRetainUserObject(graph, object, count, flags));
}

cudaError_t cudaGraphReleaseUserObject(cudaGraph_t graph, cudaUserObject_t object, unsigned count) {
    return IN_CONTEXT(cuGraphReleaseUserObject(graph, object, count));
}
