/* The structure of graphs: their nodes and edges. */
#include "driver/graph.h"

#include "driver/attributes.h"
#include "driver/capture.h"
#include "driver/graph_resource.h"

#include <utlist.h>

const HandleType graph_type, node_type;

/* Edges. */

/* Searches from both ends at once, so that a node with very many neighbours costs nothing extra. */
static Edge *find_edge(const Node *from, const Node *to) {
    for (Edge *out = from->out, *in = to->in; out && in; out = out->next_out, in = in->next_in) {
        if (out->to == to) return out;
        if (in->from == from) return in;
    }
    return NULL;
}

static CUresult add_edge(Node *from, Node *to, const CUgraphEdgeData *data) {
    REQUIRE(from != to && !find_edge(from, to));
    Edge *edge = calloc(1, sizeof *edge);
    REQUIRE_OR(edge, OUT_OF_MEMORY);
    edge->from = from;
    edge->to = to;
    if (data) edge->data = *data;
    DL_APPEND2(from->out, edge, prev_out, next_out);
    DL_APPEND2(to->in, edge, prev_in, next_in);
    return CUDA_SUCCESS;
}

static void remove_edge(Edge *edge) {
    DL_DELETE2(edge->from->out, edge, prev_out, next_out);
    DL_DELETE2(edge->to->in, edge, prev_in, next_in);
    free(edge);
}

/* Nodes. */

static Node *find_node_in(const Graph *graph, CUgraphNode handle) {
    Node *node = handle_find(&node_type, handle);
    return node && node->graph == graph ? node : NULL;
}

static CUresult create_node(Graph *graph, uint32_t serial, Node **created) {
    if (serial >= graph->capacity) {
        REQUIRE_OR(serial < INT32_MAX, OUT_OF_MEMORY);
        Node **grown = reallocarray(graph->nodes, 2 * (size_t)serial + 1, sizeof(Node *));
        REQUIRE_OR(grown, OUT_OF_MEMORY);
        graph->nodes = grown;
        graph->capacity = 2 * serial + 1;
    }
    Node *node = handle_new_object(&node_type, sizeof *node, NULL);
    REQUIRE_OR(node, OUT_OF_MEMORY);
    while (graph->slots < serial) graph->nodes[graph->slots++] = NULL;
    graph->nodes[graph->slots++] = node;
    graph->count++;
    node->graph = graph;
    node->serial = serial;
    return ANSWER(created, node);
}

static void destroy_node(Node *node) {
    for (Edge *edge = node->in, *next; edge; edge = next) next = edge->next_in, remove_edge(edge);
    for (Edge *edge = node->out, *next; edge; edge = next) next = edge->next_out, remove_edge(edge);
    for (unsigned i = 0; i < node->child_count; i++) graph_destroy(node->children[i]);
    node->graph->nodes[node->serial] = NULL;
    node->graph->count--;
    free(node->children);
    free(node->payload);
    free(node->attributes);
    handle_free_object(node);
}

CUresult graph_check_dependencies(const Graph *graph, Dependencies dependencies) {
    REQUIRE(dependencies.nodes || !dependencies.count);
    for (size_t i = 0; i < dependencies.count; i++) REQUIRE(find_node_in(graph, dependencies.nodes[i]));
    return CUDA_SUCCESS;
}

static CUresult furnish(Node *node, Dependencies dependencies, CUgraphNodeParams *params,
                        const CUlaunchConfig *launch) {
    for (size_t i = 0; i < dependencies.count; i++)
        TRY(add_edge(find_node_in(node->graph, dependencies.nodes[i]), node,
                     dependencies.data ? &dependencies.data[i] : NULL));
    for (unsigned i = 0; launch && i < launch->numAttrs; i++)
        if (attribute_applies(launch->attrs[i].id, ATTRIBUTES_OF_NODE))
            TRY(attribute_set(&node->attributes, launch->attrs[i].id, &launch->attrs[i].value));
    return node_initialise(node, params);
}

CUresult graph_add_node(Graph *graph, Dependencies dependencies, CUgraphNodeParams *params,
                        const CUlaunchConfig *launch, Node **node) {
    TRY(graph_check_dependencies(graph, dependencies));
    TRY(create_node(graph, graph->slots, node));
    CUresult result = furnish(*node, dependencies, params, launch);
    if (result) destroy_node(*node);
    return result;
}

/* Graphs. */

Graph *graph_create(Node *parent) {
    unsigned depth = 0;
    for (const Node *above = parent; above; above = above->graph->parent) depth++;
    Graph *graph = depth < MOST_GRAPH_DEPTH ? handle_new_object(&graph_type, sizeof *graph, NULL) : NULL;
    if (graph) graph->parent = parent;
    return graph;
}

void graph_destroy(Graph *graph) {
    if (!graph) return;
    capture_forget_graph(graph);
    graph_each_node(node, graph) destroy_node(node);
    graph_drop_holdings(graph);
    free(graph->nodes);
    free(graph->order);
    handle_free_object(graph);
}

static CUresult clone_node(const Node *node, Graph *into) {
    Node *clone;
    TRY(create_node(into, node->serial, &clone));
    clone->original = node->handle;
    TRY(attributes_copy(&clone->attributes, node->attributes));
    if (node->child_count) REQUIRE_OR(clone->children = calloc(node->child_count, sizeof(Graph *)), OUT_OF_MEMORY);
    clone->child_count = node->child_count;
    for (unsigned i = 0; i < node->child_count; i++) TRY(node_set_child(clone, i, node->children[i]));
    return node_assign(clone, &node->params);
}

static CUresult clone_contents(const Graph *graph, Graph *clone) {
    TRY(graph_share_holdings(graph, clone));
    graph_each_node(node, graph) TRY(clone_node(node, clone));
    graph_each_node(node, graph) {
        for (const Edge *edge = node->in; edge; edge = edge->next_in)
            TRY(add_edge(clone->nodes[edge->from->serial], clone->nodes[node->serial], &edge->data));
    }
    return CUDA_SUCCESS;
}

CUresult graph_clone(const Graph *graph, Node *parent, Graph **clone) {
    REQUIRE_OR(*clone = graph_create(parent), OUT_OF_MEMORY);
    CUresult result = clone_contents(graph, *clone);
    if (result) graph_destroy(*clone);
    return result;
}

/* Keeps the order of making where the edges allow, since that is the order in which a capture saw the work. A node
 * whose turn came too early goes in as soon as it is ready. */
CUresult graph_sort(Graph *graph) {
    free(graph->order);
    REQUIRE_OR(graph->order = calloc(graph->count + 1, sizeof(Node *)), OUT_OF_MEMORY);
    graph_each_node(node, graph) {
        const Edge *edge;
        DL_COUNT2(node->in, edge, node->scratch, next_in);
        for (unsigned i = 0; i < node->child_count; i++) TRY(graph_sort(node->children[i]));
    }
    uint32_t placed = 0, followed = 0;
    graph_each_node(node, graph) {
        if (!node->scratch) graph->order[placed++] = node;
        while (followed < placed)
            for (const Edge *edge = graph->order[followed++]->out; edge; edge = edge->next_out)
                if (!--edge->to->scratch && edge->to->serial < node->serial) graph->order[placed++] = edge->to;
    }
    REQUIRE(placed == graph->count);
    return CUDA_SUCCESS;
}

bool graph_has(const Graph *graph, CUgraphNodeType type) {
    graph_each_node(node, graph) {
        if (node->params.type == type) return true;
        for (unsigned i = 0; i < node->child_count; i++)
            if (node->children[i] && graph_has(node->children[i], type)) return true;
    }
    return false;
}

/* Entry points. */

CUresult cuGraphCreate(CUgraph *phGraph, unsigned flags) {
    ENTER();
    REQUIRE(phGraph && !flags);
    const Graph *graph = graph_create(NULL);
    REQUIRE_OR(graph, OUT_OF_MEMORY);
    return ANSWER(phGraph, graph->handle);
}

CUresult cuGraphDestroy(CUgraph hGraph) {
    ENTER_GRAPH(graph, hGraph);
    REQUIRE(!graph->parent);
    graph_destroy(graph);
    return CUDA_SUCCESS;
}

static bool has_memory_nodes(const Graph *graph) {
    return graph_has(graph, CU_GRAPH_NODE_TYPE_MEM_ALLOC) || graph_has(graph, CU_GRAPH_NODE_TYPE_MEM_FREE);
}

CUresult cuGraphClone(CUgraph *phGraphClone, CUgraph originalGraph) {
    ENTER_GRAPH(graph, originalGraph);
    REQUIRE(phGraphClone);
    REQUIRE_OR(!has_memory_nodes(graph) && !graph_has(graph, CU_GRAPH_NODE_TYPE_CONDITIONAL), NOT_SUPPORTED);
    Graph *clone;
    TRY(graph_clone(graph, NULL, &clone));
    return ANSWER(phGraphClone, clone->handle);
}

CUresult cuGraphNodeFindInClone(CUgraphNode *phNode, CUgraphNode hOriginalNode, CUgraph hClonedGraph) {
    ENTER_NODE(original, hOriginalNode);
    FIND_OR(Graph, clone, graph_type, hClonedGraph, INVALID_VALUE);
    const Node *node = original->serial < clone->slots ? clone->nodes[original->serial] : NULL;
    REQUIRE(node && node->original == hOriginalNode);
    return ANSWER(phNode, node->handle);
}

CUresult cuGraphAddNode_v2(CUgraphNode *phGraphNode, CUgraph hGraph, const CUgraphNode *dependencies,
                           const CUgraphEdgeData *dependencyData, size_t numDependencies,
                           CUgraphNodeParams *nodeParams) {
    ENTER_GRAPH(graph, hGraph);
    REQUIRE(phGraphNode && nodeParams);
    Node *node;
    TRY(graph_add_node(graph, (Dependencies){dependencies, dependencyData, numDependencies}, nodeParams, NULL, &node));
    return ANSWER(phGraphNode, node->handle);
}

CUresult cuGraphDestroyNode(CUgraphNode hNode) {
    ENTER_NODE(node, hNode);
    REQUIRE_OR(!has_memory_nodes(node->graph), NOT_SUPPORTED);
    destroy_node(node);
    return CUDA_SUCCESS;
}

CUresult cuGraphAddDependencies_v2(CUgraph hGraph, const CUgraphNode *from, const CUgraphNode *to,
                                   const CUgraphEdgeData *edgeData, size_t numDependencies) {
    ENTER_GRAPH(graph, hGraph);
    TRY(graph_check_dependencies(graph, (Dependencies){from, NULL, numDependencies}));
    TRY(graph_check_dependencies(graph, (Dependencies){to, NULL, numDependencies}));
    for (size_t i = 0; i < numDependencies; i++)
        TRY(add_edge(find_node_in(graph, from[i]), find_node_in(graph, to[i]), edgeData ? &edgeData[i] : NULL));
    return CUDA_SUCCESS;
}

static const CUgraphEdgeData plain_edge;

CUresult cuGraphRemoveDependencies_v2(CUgraph hGraph, const CUgraphNode *from, const CUgraphNode *to,
                                      const CUgraphEdgeData *edgeData, size_t numDependencies) {
    ENTER_GRAPH(graph, hGraph);
    REQUIRE(!numDependencies || (from && to));
    REQUIRE_OR(!numDependencies || !has_memory_nodes(graph), NOT_SUPPORTED);
    for (size_t i = 0; i < numDependencies; i++) {
        const Node *source = find_node_in(graph, from[i]), *target = find_node_in(graph, to[i]);
        Edge *edge = source && target ? find_edge(source, target) : NULL;
        REQUIRE(edge && !memcmp(&edge->data, edgeData ? &edgeData[i] : &plain_edge, sizeof plain_edge));
        remove_edge(edge);
    }
    return CUDA_SUCCESS;
}

/* Lists. With no arrays to fill, the program is asking how long one is. */

typedef struct {
    CUgraphNode *from, *to;
    CUgraphEdgeData *data;
    size_t *length;
    size_t found;
    bool loses_data;
} Listing;

static void list(Listing *listing, const Node *from, const Node *to, const CUgraphEdgeData *data) {
    size_t index = listing->found++;
    if (!listing->length || (!listing->from && !listing->to) || index >= *listing->length) return;
    if (listing->from) listing->from[index] = from->handle;
    if (listing->to) listing->to[index] = to->handle;
    if (listing->data)
        listing->data[index] = *data;
    else
        listing->loses_data |= memcmp(data, &plain_edge, sizeof plain_edge) != 0;
}

static CUresult finish(const Listing *listing) {
    REQUIRE(listing->length);
    if (!listing->from && !listing->to) return ANSWER(listing->length, listing->found);
    for (size_t i = listing->found; i < *listing->length; i++) {
        if (listing->from) listing->from[i] = NULL;
        if (listing->to) listing->to[i] = NULL;
    }
    *listing->length = MIN(*listing->length, listing->found);
    return listing->loses_data ? CUDA_ERROR_LOSSY_QUERY : CUDA_SUCCESS;
}

static CUresult list_nodes(CUgraph handle, bool only_roots, Listing listing) {
    ENTER_GRAPH(graph, handle);
    graph_each_node(node, graph) {
        if (!only_roots || !node->in) list(&listing, node, node, &plain_edge);
    }
    return finish(&listing);
}

CUresult cuGraphGetNodes(CUgraph hGraph, CUgraphNode *nodes, size_t *numNodes) {
    return list_nodes(hGraph, false, (Listing){.to = nodes, .length = numNodes});
}

CUresult cuGraphGetRootNodes(CUgraph hGraph, CUgraphNode *rootNodes, size_t *numRootNodes) {
    return list_nodes(hGraph, true, (Listing){.to = rootNodes, .length = numRootNodes});
}

CUresult cuGraphGetEdges_v2(CUgraph hGraph, CUgraphNode *from, CUgraphNode *to, CUgraphEdgeData *edgeData,
                            size_t *numEdges) {
    ENTER_GRAPH(graph, hGraph);
    REQUIRE(!from == !to);
    Listing listing = {from, to, edgeData, .length = numEdges};
    graph_each_node(node, graph) {
        for (const Edge *edge = node->out; edge; edge = edge->next_out) list(&listing, node, edge->to, &edge->data);
    }
    return finish(&listing);
}

CUresult cuGraphNodeGetDependencies_v2(CUgraphNode hNode, CUgraphNode *dependencies, CUgraphEdgeData *edgeData,
                                       size_t *numDependencies) {
    ENTER_NODE(node, hNode);
    Listing listing = {.from = dependencies, .data = edgeData, .length = numDependencies};
    for (const Edge *edge = node->in; edge; edge = edge->next_in) list(&listing, edge->from, node, &edge->data);
    return finish(&listing);
}

CUresult cuGraphNodeGetDependentNodes_v2(CUgraphNode hNode, CUgraphNode *dependentNodes, CUgraphEdgeData *edgeData,
                                         size_t *numDependentNodes) {
    ENTER_NODE(node, hNode);
    Listing listing = {.to = dependentNodes, .data = edgeData, .length = numDependentNodes};
    for (const Edge *edge = node->out; edge; edge = edge->next_out) list(&listing, node, edge->to, &edge->data);
    return finish(&listing);
}
