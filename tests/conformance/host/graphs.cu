// Graphs: built by hand and captured, queried, updated, and with memory and conditional nodes.
#include "../harness/gate.h"

struct Append {
    int *cell, digit;
    void *arguments[2] = {&cell, &digit};
    cudaKernelNodeParams parameters = {(void *)append_digit, 1, 1, 0, arguments};
};

static cudaGraphNode_t add_append(cudaGraph_t graph, cudaGraphNode_t after, int *cell, int digit) {
    cudaGraphNode_t node;
    Append append{cell, digit};
    MUST(cudaGraphAddKernelNode(&node, graph, &after, after != NULL, &append.parameters));
    return node;
}

static cudaGraph_t new_graph() {
    cudaGraph_t graph;
    MUST(cudaGraphCreate(&graph, 0));
    return graph;
}

static cudaGraphExec_t instantiated(cudaGraph_t graph) {
    cudaGraphExec_t executable;
    MUST(cudaGraphInstantiate(&executable, graph));
    return executable;
}

static void show_shape(cudaGraph_t graph) {
    cudaGraphNode_t nodes[16];
    size_t count = 16, roots, edges;
    MUST(cudaGraphGetNodes(graph, nodes, &count));
    MUST(cudaGraphGetRootNodes(graph, NULL, &roots));
    MUST(cudaGraphGetEdges(graph, NULL, NULL, NULL, &edges));
    printf("%zu roots, %zu edges, node types", roots, edges);
    for (size_t i = 0; i < count; i++) {
        cudaGraphNodeType type;
        MUST(cudaGraphNodeGetType(nodes[i], &type));
        printf(" %d", type);
    }
    printf("\n");
}

static void run_and_show(cudaGraphExec_t executable, int *cell) {
    MUST(cudaMemset(cell, 0, sizeof *cell));
    MUST(cudaGraphLaunch(executable, 0));
    show_device("cell", cell, 1);
}

CASE(built) {
    int *cells = device_array<int>(2), *result = pinned_array<int>(2);
    cudaGraph_t graph = new_graph(), child = new_graph(), clone;
    cudaGraphNode_t fill, sides[2], join, nested, copy, host, record, found;
    cudaEvent_t done = new_event();
    cudaMemsetParams ones = {cells, 0, 1, 4, 2, 1};
    cudaHostNodeParams add_up = {[](void *data) { ((int *)data)[0] += ((int *)data)[1]; }, result};
    SHOW(cudaGraphAddMemsetNode(&fill, graph, NULL, 0, &ones));
    sides[0] = add_append(graph, fill, cells, 2);
    sides[1] = add_append(graph, fill, cells + 1, 3);
    SHOW(cudaGraphAddEmptyNode(&join, graph, sides, 2));
    add_append(child, add_append(child, NULL, cells, 4), cells, 5);
    SHOW(cudaGraphAddChildGraphNode(&nested, graph, &join, 1, child));
    SHOW(cudaGraphDestroy(child));
    SHOW(cudaGraphAddMemcpyNode1D(&copy, graph, NULL, 0, result, cells, 8, cudaMemcpyDeviceToHost));
    SHOW(cudaGraphAddDependencies(graph, &nested, &copy, NULL, 1));
    SHOW(cudaGraphAddDependencies(graph, &nested, &copy, NULL, 1));
    SHOW(cudaGraphAddHostNode(&host, graph, &copy, 1, &add_up));
    SHOW(cudaGraphAddEventRecordNode(&record, graph, &host, 1, done));
    show_shape(graph);
    size_t count;
    SHOW(cudaGraphNodeGetDependentNodes(fill, NULL, NULL, &count));
    SHOW_VALUE(count);
    cudaKernelNodeParams parameters;
    SHOW(cudaGraphKernelNodeGetParams(sides[1], &parameters));
    SHOW_VALUE(parameters.func == (void *)append_digit);
    SHOW_VALUE(*(int *)parameters.kernelParams[1]);
    SHOW(cudaGraphKernelNodeGetParams(fill, &parameters));
    SHOW(cudaGraphClone(&clone, graph));
    SHOW(cudaGraphNodeFindInClone(&found, sides[1], clone));
    SHOW(cudaGraphDestroyNode(found));
    show_shape(clone);
    cudaGraphExec_t executable = instantiated(graph);
    SHOW(cudaGraphAddDependencies(graph, &host, &fill, NULL, 1));
    cudaGraphExec_t cyclic;
    SHOW(cudaGraphInstantiate(&cyclic, graph));
    SHOW(cudaGraphDestroy(graph));
    SHOW(cudaGraphUpload(executable, 0));
    SHOW(cudaGraphLaunch(executable, new_stream()));
    SHOW(cudaGraphExecDestroy(executable));
    SHOW(cudaEventSynchronize(done));
    show_host("result", result, 2);
}

CASE(captured) {
    int *cells = device_array<int>(2), *result = pinned_array<int>(2);
    cudaStream_t stream = new_stream(), side = new_stream();
    cudaEvent_t event = new_event();
    cudaStreamCaptureStatus status;
    cudaGraph_t graph;
    SHOW(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    SHOW(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    append_digit<<<1, 1, 0, stream>>>(cells, 1);
    MUST(cudaEventRecord(event, stream));
    MUST(cudaStreamWaitEvent(side, event));
    SHOW(cudaStreamIsCapturing(side, &status));
    SHOW_VALUE(status);
    MUST(cudaMemsetAsync(cells + 1, 1, 1, side));
    append_digit<<<1, 1, 0, stream>>>(cells, 2);
    MUST(cudaEventRecord(event, side));
    MUST(cudaStreamWaitEvent(stream, event));
    size_t count;
    const cudaGraphNode_t *frontier;
    SHOW(cudaStreamGetCaptureInfo(stream, &status, NULL, &graph, &frontier, NULL, &count));
    SHOW_VALUE(count);
    MUST(cudaMemcpyAsync(result, cells, 8, cudaMemcpyDeviceToHost, stream));
    MUST(cudaLaunchHostFunc(
        stream, [](void *data) { show_host("in the graph", (int *)data, 2); }, result));
    SHOW(cudaStreamEndCapture(stream, &graph));
    show_shape(graph);
    show_device("before any launch", cells, 2);
    cudaGraphExec_t executable = instantiated(graph);
    for (int round = 0; round < 3; round++) MUST(cudaGraphLaunch(executable, stream));
}

ISOLATED_CASE(capture_errors) {
    cudaStream_t stream = new_stream(), side = new_stream();
    cudaEvent_t event = new_event();
    cudaGraph_t graph;
    int *cell = device_array<int>(1), *more;
    SHOW(cudaStreamBeginCapture(0, cudaStreamCaptureModeGlobal));
    SHOW(cudaStreamEndCapture(stream, &graph));
    MUST(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    SHOW(cudaStreamSynchronize(stream));
    SHOW_LAUNCH(set<<<1, 1, 0, stream>>>(cell, 1));
    SHOW(cudaStreamEndCapture(stream, &graph));
    MUST(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    SHOW(cudaMalloc(&more, 4));
    SHOW(cudaStreamEndCapture(stream, &graph));
    MUST(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed));
    SHOW(cudaMalloc(&more, 4));
    SHOW_LAUNCH(set<<<1, 1>>>(cell, 1));
    SHOW(cudaStreamEndCapture(stream, &graph));
    MUST(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    MUST(cudaEventRecord(event, stream));
    MUST(cudaStreamWaitEvent(side, event));
    set<<<1, 1, 0, side>>>(cell, 1);
    SHOW(cudaStreamEndCapture(stream, &graph));
}

CASE(updates) {
    int *cell = device_array<int>(1);
    cudaGraph_t graph = new_graph(), alike = new_graph();
    cudaGraphNode_t first = add_append(graph, NULL, cell, 1), second = add_append(graph, first, cell, 2);
    cudaGraphExec_t executable = instantiated(graph);
    Append seven{cell, 7};
    SHOW(cudaGraphKernelNodeSetParams(first, &seven.parameters));
    run_and_show(executable, cell);
    SHOW(cudaGraphExecKernelNodeSetParams(executable, second, &seven.parameters));
    run_and_show(executable, cell);
    SHOW(cudaGraphNodeSetEnabled(executable, first, 0));
    run_and_show(executable, cell);
    SHOW(cudaGraphNodeSetEnabled(executable, first, 1));
    cudaGraphNode_t last = add_append(alike, add_append(alike, NULL, cell, 3), cell, 4);
    cudaGraphExecUpdateResultInfo info;
    SHOW(cudaGraphExecUpdate(executable, alike, &info));
    run_and_show(executable, cell);
    add_append(alike, last, cell, 5);
    SHOW(cudaGraphExecUpdate(executable, alike, &info));
    SHOW_VALUE(info.result);
    run_and_show(executable, cell);
}

CASE(memory_nodes) {
    int *cell = device_array<int>(1), *scratch;
    cudaStream_t stream = new_stream();
    cudaGraph_t graph;
    MUST(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    SHOW(cudaMallocAsync(&scratch, 4, stream));
    set<<<1, 1, 0, stream>>>(scratch, 8);
    MUST(cudaMemcpyAsync(cell, scratch, 4, cudaMemcpyDeviceToDevice, stream));
    SHOW(cudaFreeAsync(scratch, stream));
    SHOW(cudaStreamEndCapture(stream, &graph));
    show_shape(graph);
    cudaGraphExec_t executable = instantiated(graph);
    run_and_show(executable, cell);
    run_and_show(executable, cell);

    graph = new_graph();
    cudaMemAllocNodeParams allocation = {
        {cudaMemAllocationTypePinned, cudaMemHandleTypeNone, {cudaMemLocationTypeDevice, 0}}, NULL, 0, 4};
    cudaGraphNode_t node;
    SHOW(cudaGraphAddMemAllocNode(&node, graph, NULL, 0, &allocation));
    executable = instantiated(graph);
    SHOW(cudaGraphLaunch(executable, stream));
    SHOW(cudaGraphLaunch(executable, stream));
    SHOW(cudaFreeAsync(allocation.dptr, stream));
    SHOW(cudaStreamSynchronize(stream));
    SHOW(cudaDeviceGraphMemTrim(0));
}

__global__ void continue_below(cudaGraphConditionalHandle handle, const int *cell, int limit) {
    cudaGraphSetConditional(handle, *cell < limit);
}

CASE(conditional_nodes) {
    int *cell = device_array<int>(1);
    cudaGraph_t graph = new_graph();
    cudaGraphNode_t loop, branch;
    cudaGraphNodeParams repeat = {cudaGraphNodeTypeConditional}, choose = {cudaGraphNodeTypeConditional};
    SHOW(cudaGraphConditionalHandleCreate(&repeat.conditional.handle, graph, 1, cudaGraphCondAssignDefault));
    SHOW(cudaGraphConditionalHandleCreate(&choose.conditional.handle, graph, 0, cudaGraphCondAssignDefault));
    repeat.conditional.type = cudaGraphCondTypeWhile, repeat.conditional.size = 1;
    choose.conditional.type = cudaGraphCondTypeIf, choose.conditional.size = 2;
    MUST(cudaGraphAddNode(&loop, graph, NULL, NULL, 0, &repeat));
    MUST(cudaGraphAddNode(&branch, graph, &loop, NULL, 1, &choose));
    cudaStream_t stream = new_stream();
    SHOW(cudaStreamBeginCaptureToGraph(stream, repeat.conditional.phGraph_out[0], NULL, NULL, 0,
                                       cudaStreamCaptureModeGlobal));
    append_digit<<<1, 1, 0, stream>>>(cell, 1);
    continue_below<<<1, 1, 0, stream>>>(repeat.conditional.handle, cell, 1000);
    SHOW(cudaStreamEndCapture(stream, NULL));
    add_append(choose.conditional.phGraph_out[0], NULL, cell, 2);
    add_append(choose.conditional.phGraph_out[1], NULL, cell, 3);
    cudaGraphExec_t executable = instantiated(graph);
    run_and_show(executable, cell);
    run_and_show(executable, cell);
}
