/* A graph in Graphviz's DOT language. */
#include "driver/graph.h"
#include "driver/library.h"

static const char *const type_names[] = {
    [CU_GRAPH_NODE_TYPE_KERNEL] = "KERNEL",
    [CU_GRAPH_NODE_TYPE_MEMCPY] = "MEMCPY",
    [CU_GRAPH_NODE_TYPE_MEMSET] = "MEMSET",
    [CU_GRAPH_NODE_TYPE_HOST] = "HOST",
    [CU_GRAPH_NODE_TYPE_GRAPH] = "GRAPH",
    [CU_GRAPH_NODE_TYPE_EMPTY] = "EMPTY",
    [CU_GRAPH_NODE_TYPE_WAIT_EVENT] = "EVENT_WAIT",
    [CU_GRAPH_NODE_TYPE_EVENT_RECORD] = "EVENT_RECORD",
    [CU_GRAPH_NODE_TYPE_MEM_ALLOC] = "MEM_ALLOC",
    [CU_GRAPH_NODE_TYPE_MEM_FREE] = "MEM_FREE",
    [CU_GRAPH_NODE_TYPE_BATCH_MEM_OP] = "BATCH_MEM_OP",
    [CU_GRAPH_NODE_TYPE_CONDITIONAL] = "CONDITIONAL",
};

/* A PTX identifier has no character that DOT's strings treat specially. */
static void print_kernel(FILE *file, const CUDA_KERNEL_NODE_PARAMS_v3 *kernel) {
    Function *function;
    if (!function_find(kernel->func, NULL, &function)) fprintf(file, "\\n%s", function->kernel->ptx->name);
    fprintf(file, "\\n<<<(%u,%u,%u),(%u,%u,%u),%u>>>", kernel->gridDimX, kernel->gridDimY, kernel->gridDimZ,
            kernel->blockDimX, kernel->blockDimY, kernel->blockDimZ, kernel->sharedMemBytes);
}

static void print_graph(FILE *file, const Graph *graph, unsigned *last_number) {
    unsigned number = ++*last_number;
    fprintf(file, "subgraph cluster_%u {\nlabel=\"graph_%u\"\n", number, number);
    graph_each_node(node, graph) {
        fprintf(file, "graph_%u_node_%u [label=\"%u\\n%s", number, node->serial, node->serial,
                type_names[node->params.type]);
        if (node->params.type == CU_GRAPH_NODE_TYPE_KERNEL) print_kernel(file, &node->params.kernel);
        fputs("\"];\n", file);
        for (const Edge *edge = node->in; edge; edge = edge->next_in)
            fprintf(file, "graph_%u_node_%u -> graph_%u_node_%u;\n", number, edge->from->serial, number, node->serial);
        for (unsigned i = 0; i < node->child_count; i++) print_graph(file, node->children[i], last_number);
    }
    fputs("}\n", file);
}

CUresult cuGraphDebugDotPrint(CUgraph hGraph, const char *path, unsigned flags) {
    ENTER_GRAPH(graph, hGraph);
    REQUIRE(path && flags < 2 * CU_GRAPH_DEBUG_DOT_FLAGS_CONDITIONAL_NODE_PARAMS);
    FILE *file = fopen(path, "we");
    REQUIRE_OR(file, OPERATING_SYSTEM);
    fputs("digraph dot {\n", file);
    print_graph(file, graph, &(unsigned){0});
    fputs("}\n", file);
    bool failed = ferror(file);
    return fclose(file) || failed ? CUDA_ERROR_OPERATING_SYSTEM : CUDA_SUCCESS;
}
