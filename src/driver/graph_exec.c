/* Executable graphs. One is a sorted clone, and a launch submits its nodes to the stream in that order: each kernel
 * has all the cores, so running branches side by side would gain nothing. */
#include "driver/capture.h"
#include "driver/checking.h"
#include "driver/copy.h"
#include "driver/event.h"
#include "driver/graph_resource.h"
#include "driver/host_work.h"
#include "driver/memory_operations.h"
#include "driver/profiling.h"
#include "driver/stream.h"

typedef struct {
    CUgraphExec handle;
    Graph *graph;
    uint64_t flags;
    Mark last_launch;
} Executable;

static const HandleType executable_type;

#define ENTER_EXECUTABLE(name, handle)                                                                                 \
    ENTER();                                                                                                           \
    FIND_OR(Executable, name, executable_type, handle, INVALID_VALUE)

/* Making and destroying. */

/* A body is run from inside one piece of work, which cannot wait for a stream or change what memory is live. */
static CUresult check_bodies(const Graph *graph, bool in_body) {
    graph_each_node(node, graph) {
        CUgraphNodeType type = node->params.type;
        bool is_ours = type == CU_GRAPH_NODE_TYPE_HOST && host_function_data_bytes(node->params.host);
        REQUIRE_OR(!in_body || is_ours || type <= CU_GRAPH_NODE_TYPE_MEMSET || type == CU_GRAPH_NODE_TYPE_EMPTY ||
                       node->child_count,
                   NOT_SUPPORTED);
        for (unsigned i = 0; i < node->child_count; i++)
            TRY(check_bodies(node->children[i], in_body || type == CU_GRAPH_NODE_TYPE_CONDITIONAL));
    }
    return CUDA_SUCCESS;
}

static void destroy_executable(Executable *executable) {
    graph_destroy(executable->graph);
    mark_set(&executable->last_launch, NULL);
    handle_free_object(executable);
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *phGraphExec, CUgraph hGraph, unsigned long long flags) {
    ENTER_GRAPH(graph, hGraph);
    REQUIRE(phGraphExec && flags < 2 * CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY);
    TRY(check_bodies(graph, false));
    Graph *clone;
    TRY(graph_clone(graph, NULL, &clone));
    CUresult result = graph_sort(clone);
    Executable *executable = result ? NULL : handle_new_object(&executable_type, sizeof *executable, NULL);
    if (!executable) {
        graph_destroy(clone);
        return result ? result : CUDA_ERROR_OUT_OF_MEMORY;
    }
    executable->graph = clone;
    executable->flags = flags & ~(uint64_t)CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD;
    return ANSWER(phGraphExec, executable->handle);
}

CUresult cuGraphInstantiateWithParams(CUgraphExec *phGraphExec, CUgraph hGraph,
                                      CUDA_GRAPH_INSTANTIATE_PARAMS *instantiateParams) {
    REQUIRE(instantiateParams);
    CUresult result = cuGraphInstantiateWithFlags(phGraphExec, hGraph, instantiateParams->flags);
    instantiateParams->hErrNode_out = NULL;
    instantiateParams->result_out = result ? CUDA_GRAPH_INSTANTIATE_ERROR : CUDA_GRAPH_INSTANTIATE_SUCCESS;
    return result;
}

CUresult cuGraphExecDestroy(CUgraphExec hGraphExec) {
    ENTER_EXECUTABLE(executable, hGraphExec);
    destroy_executable(executable);
    return CUDA_SUCCESS;
}

CUresult cuGraphExecGetFlags(CUgraphExec hGraphExec, cuuint64_t *flags) {
    ENTER_EXECUTABLE(executable, hGraphExec);
    return ANSWER(flags, executable->flags);
}

/* There is nowhere to upload to. */
CUresult cuGraphUpload(CUgraphExec hGraphExec, CUstream hStream) {
    ENTER_STREAM(stream, hStream);
    REQUIRE(handle_find(&executable_type, hGraphExec));
    return capture_forbid(stream);
}

/* Conditional nodes. The work is this, and then a script for each body. */

typedef struct {
    const volatile uint32_t *condition;
    CUgraphConditionalNodeType type;
    unsigned body_count;
    size_t starts[]; /* of each script, and the end of the last */
} Choice;

static CUresult run_body(const Choice *choice, uint32_t index, Context *context) {
    if (index >= choice->body_count) return CUDA_SUCCESS;
    return queue_run_script((const char *)choice + choice->starts[index],
                            choice->starts[index + 1] - choice->starts[index], context);
}

static CUresult run_choice(const void *data, Context *context) {
    const Choice *choice = data;
    if (choice->type == CU_GRAPH_COND_TYPE_IF) return run_body(choice, !*choice->condition, context);
    if (choice->type == CU_GRAPH_COND_TYPE_SWITCH) return run_body(choice, *choice->condition, context);
    while (*choice->condition && !context->cancel) TRY(run_body(choice, 0, context));
    return CUDA_SUCCESS;
}

static CUresult submit_graph(const Executable *executable, const Graph *graph, Stream *stream);

static CUresult write_choice(const Executable *executable, const Node *node, Stream *recorder, Choice *header,
                             size_t header_bytes) {
    *header = (Choice){.type = node->params.conditional.type, .body_count = node->child_count};
    TRY(graph_condition_find(node->params.conditional.handle, (const uint32_t **)&header->condition));
    fwrite(header, 1, header->starts[0] = header_bytes, recorder->script);
    for (unsigned i = 0; i < node->child_count; i++) {
        TRY(submit_graph(executable, node->children[i], recorder));
        header->starts[i + 1] = (size_t)ftell(recorder->script);
    }
    return fflush(recorder->script) ? CUDA_ERROR_OUT_OF_MEMORY : CUDA_SUCCESS;
}

static CUresult submit_choice(const Executable *executable, const Node *node, Stream *stream) {
    static const WorkType type = {.run = run_choice};
    size_t header_bytes = round_up(sizeof(Choice) + (node->child_count + 1) * sizeof(size_t), sizeof(max_align_t)),
           bytes;
    char *work = NULL;
    Choice *header = calloc(1, header_bytes);
    Stream recorder = {.context = stream->context, .script = open_memstream(&work, &bytes)};
    CUresult result = header && recorder.script ? write_choice(executable, node, &recorder, header, header_bytes)
                                                : CUDA_ERROR_OUT_OF_MEMORY;
    if (!result) result = queue_submit(stream, &type, memcpy(work, header, header_bytes), bytes, PACE_QUEUED);
    if (recorder.script) fclose(recorder.script);
    free(work);
    free(header);
    return result;
}

/* Launching. */

static CUresult submit_allocation(const Executable *executable, CUdeviceptr address, bool allocates) {
    GraphResource *memory;
    TRY(graph_memory_find(address, &memory));
    CUresult result = graph_memory_set_live(memory, allocates);
    return allocates && executable->flags & CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH ? CUDA_SUCCESS : result;
}

static CUresult submit_node(const Executable *executable, const Node *node, Stream *stream) {
    const CUgraphNodeParams *params = &node->params;
    switch (node->disabled ? CU_GRAPH_NODE_TYPE_EMPTY : params->type) {
    case CU_GRAPH_NODE_TYPE_KERNEL: return node_submit_kernel(node, stream);
    case CU_GRAPH_NODE_TYPE_MEMCPY: return copy_submit(stream, &params->memcpy.copyParams);
    case CU_GRAPH_NODE_TYPE_MEMSET: return fill_submit(stream, &params->memset);
    case CU_GRAPH_NODE_TYPE_HOST: return host_function_submit(stream, params->host);
    case CU_GRAPH_NODE_TYPE_GRAPH: return submit_graph(executable, node->children[0], stream);
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT: return event_follow(stream, params->eventWait.event);
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD: return event_record(stream, params->eventRecord.event);
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC: return submit_allocation(executable, params->alloc.dptr, true);
    case CU_GRAPH_NODE_TYPE_MEM_FREE: return submit_allocation(executable, params->free.dptr, false);
    case CU_GRAPH_NODE_TYPE_BATCH_MEM_OP:
        return memory_operations_submit(stream, params->memOp.paramArray, params->memOp.count);
    case CU_GRAPH_NODE_TYPE_CONDITIONAL: return submit_choice(executable, node, stream);
    default: return CUDA_SUCCESS;
    }
}

static CUresult submit_graph(const Executable *executable, const Graph *graph, Stream *stream) {
    GraphOrder *order = checking && !stream->script ? checking_begin_graph(stream, graph) : NULL;
    uint32_t *clocks = profiling ? profiling_begin_graph(stream, graph) : NULL;
    CUresult result = CUDA_SUCCESS;
    for (uint32_t i = 0; i < graph->count && !result; i++) {
        if (order) checking_begin_node(order, i);
        if (clocks) profiling_begin_node(stream, graph->order[i], clocks);
        result = submit_node(executable, graph->order[i], stream);
        if (clocks) profiling_end_node(stream, graph->order[i], clocks);
        if (order) checking_end_node(order, i);
    }
    if (order) checking_end_graph(order);
    if (clocks) profiling_end_graph(stream, graph, clocks);
    return result;
}

static CUresult reset_conditions(const Graph *graph, Stream *stream) {
    TRY(graph_reset_conditions(graph, stream));
    graph_each_node(node, graph) {
        for (unsigned i = 0; i < node->child_count; i++) TRY(reset_conditions(node->children[i], stream));
    }
    return CUDA_SUCCESS;
}

static CUresult launch(Executable *executable, Stream *stream) {
    TRY(queue_follow(stream, executable->last_launch)); /* a graph never runs beside itself */
    TRY(reset_conditions(executable->graph, stream));
    return submit_graph(executable, executable->graph, stream);
}

CUresult cuGraphLaunch(CUgraphExec hGraph, CUstream hStream) {
    ENTER_STREAM(stream, hStream);
    FIND_OR(Executable, executable, executable_type, hGraph, INVALID_VALUE);
    if (stream->capture)
        return capture_node(
            stream, &(CUgraphNodeParams){CU_GRAPH_NODE_TYPE_GRAPH, .graph.graph = executable->graph->handle}, NULL);
    if (profiling) profiling_add_in(stream, (Step){.kind = STEP_GRAPH, .subject = executable->graph->count});
    /* Another thread must not see half a launch, or change the graph under it. */
    queue_hold_back(true);
    CUresult result = launch(executable, stream);
    mark_set(&executable->last_launch, stream);
    queue_hold_back(false);
    TRY(result);
    return queue_catch_up(stream, setup.launches_block ? PACE_AWAITED : PACE_BRIEF);
}

/* Changing. */

/* The executable's clone of one of the program's nodes, or NULL. */
static Node *find_clone(const Executable *executable, const Node *original) {
    const Graph *graph = executable->graph;
    const Node *parent = original->graph->parent ? find_clone(executable, original->graph->parent) : NULL;
    for (unsigned i = 0; parent && i < parent->child_count; i++)
        if (original->graph->parent->children[i] == original->graph) graph = parent->children[i];
    Node *clone = original->serial < graph->slots ? graph->nodes[original->serial] : NULL;
    return clone && clone->original == original->handle ? clone : NULL;
}

#define ENTER_CLONE(name, executable_handle, node_handle)                                                              \
    ENTER_EXECUTABLE(executable, executable_handle);                                                                   \
    FIND_OR(Node, original, node_type, node_handle, INVALID_VALUE);                                                    \
    Node *name = find_clone(executable, original);                                                                     \
    REQUIRE(name)

CUresult cuGraphNodeSetEnabled(CUgraphExec hGraphExec, CUgraphNode hNode, unsigned isEnabled) {
    ENTER_CLONE(node, hGraphExec, hNode);
    REQUIRE(node->params.type <= CU_GRAPH_NODE_TYPE_MEMSET);
    node->disabled = !isEnabled;
    return CUDA_SUCCESS;
}

CUresult cuGraphNodeGetEnabled(CUgraphExec hGraphExec, CUgraphNode hNode, unsigned *isEnabled) {
    ENTER_CLONE(node, hGraphExec, hNode);
    REQUIRE(node->params.type <= CU_GRAPH_NODE_TYPE_MEMSET);
    return ANSWER(isEnabled, !node->disabled);
}

static bool differs(CUgraphExecUpdateResultInfo *info, CUgraphExecUpdateResult result, const Node *node,
                    const Node *from) {
    *info = (CUgraphExecUpdateResultInfo){result, node ? node->handle : NULL, from ? from->handle : NULL};
    return true;
}

/* Nodes are paired by their place in the two orders. */
static bool shape_differs(const Graph *old, const Graph *new, CUgraphExecUpdateResultInfo *info) {
    const CUgraphExecUpdateResult topology = CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED;
    if (old->count != new->count) return differs(info, topology, NULL, NULL);
    for (uint32_t i = 0; i < old->count; i++) {
        Node *before = old->order[i], *after = new->order[i];
        before->scratch = after->scratch = i;
        const Edge *was = before->in, *is = after->in;
        for (; was && is; was = was->next_in, is = is->next_in)
            if (was->from->scratch != is->from->scratch) return differs(info, topology, after, is->from);
        if (was || is) return differs(info, topology, after, NULL);
        if (before->params.type != after->params.type)
            return differs(info, CU_GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED, after, NULL);
        if (before->child_count != after->child_count) return differs(info, topology, after, NULL);
        for (unsigned k = 0; k < before->child_count; k++)
            if (shape_differs(before->children[k], after->children[k], info)) return true;
    }
    return false;
}

static CUresult take_parameters(Graph *old, const Graph *new) {
    for (uint32_t i = 0; i < old->count; i++) {
        Node *before = old->order[i];
        const Node *after = new->order[i];
        for (unsigned k = 0; k < before->child_count; k++)
            TRY(take_parameters(before->children[k], after->children[k]));
        TRY(attributes_copy(&before->attributes, after->attributes));
        TRY(node_assign(before, &after->params));
    }
    graph_drop_holdings(old);
    return graph_share_holdings(new, old);
}

static CUresult update(Graph *old, Graph *new, CUgraphExecUpdateResultInfo *info) {
    *info = (CUgraphExecUpdateResultInfo){.result = CU_GRAPH_EXEC_UPDATE_ERROR};
    REQUIRE(old != new);
    REQUIRE_OR(!graph_sort(new) && !shape_differs(old, new, info) && !take_parameters(old, new),
               GRAPH_EXEC_UPDATE_FAILURE);
    info->result = CU_GRAPH_EXEC_UPDATE_SUCCESS;
    return CUDA_SUCCESS;
}

CUresult cuGraphExecUpdate_v2(CUgraphExec hGraphExec, CUgraph hGraph, CUgraphExecUpdateResultInfo *resultInfo) {
    ENTER_EXECUTABLE(executable, hGraphExec);
    FIND_OR(Graph, graph, graph_type, hGraph, INVALID_VALUE);
    REQUIRE(resultInfo);
    return update(executable->graph, graph, resultInfo);
}

CUresult cuGraphExecNodeSetParams(CUgraphExec hGraphExec, CUgraphNode hNode, CUgraphNodeParams *nodeParams) {
    ENTER_CLONE(node, hGraphExec, hNode);
    REQUIRE(nodeParams && nodeParams->type == node->params.type);
    TRY(node_check_changeable(node));
    if (nodeParams->type != CU_GRAPH_NODE_TYPE_GRAPH) return node_assign(node, nodeParams);
    FIND_OR(Graph, child, graph_type, nodeParams->graph.graph, INVALID_VALUE);
    REQUIRE(!update(node->children[0], child, &(CUgraphExecUpdateResultInfo){0}));
    return CUDA_SUCCESS;
}
