/* Graphs. A node keeps its parameters as the program gave them, and launching it makes the call that they describe. */
#pragma once

#include "driver/queue.h"

typedef struct Graph Graph;
typedef struct Node Node;

typedef struct Edge {
    Node *from, *to;
    CUgraphEdgeData data;
    struct Edge *prev_in, *next_in, *prev_out, *next_out;
} Edge;

struct Node {
    CUgraphNode handle;
    Graph *graph;
    uint32_t serial;      /* its place in the graph's list; a clone has the same */
    CUgraphNode original; /* what it is a clone of */
    Edge *in, *out;

    CUgraphNodeParams params; /* whose pointers lead into `payload` */
    void *payload;
    CUlaunchAttributeValue *attributes; /* see driver/attributes.h */
    Graph **children;                   /* a child graph, or a conditional node's bodies */
    unsigned child_count;
    bool disabled;
    uint32_t scratch;
};

struct Graph {
    CUgraph handle;
    Node *parent;
    Node **nodes; /* in the order of their making, with NULL for those destroyed */
    uint32_t slots, capacity, count;
    Node **order; /* after graph_sort: each node after those that it depends on */
    struct Holding *holdings;
};

enum { MOST_GRAPH_DEPTH = 64 };

extern const HandleType graph_type, node_type;

#define ENTER_GRAPH(name, handle)                                                                                      \
    ENTER();                                                                                                           \
    FIND_OR(Graph, name, graph_type, handle, INVALID_VALUE)

#define ENTER_NODE(name, handle)                                                                                       \
    ENTER();                                                                                                           \
    FIND_OR(Node, name, node_type, handle, INVALID_VALUE)

#define graph_each_node(node, graph)                                                                                   \
    for (Node **slot_##node = (graph)->nodes, *node; slot_##node && slot_##node < (graph)->nodes + (graph)->slots;     \
         slot_##node++)                                                                                                \
        if ((node = *slot_##node))

/* NULL when out of memory. */
Graph *graph_create(Node *parent);
void graph_destroy(Graph *graph);
CUresult graph_clone(const Graph *graph, Node *parent, Graph **clone);

/* Fills `order`, here and in the graphs below. Fails on a cycle. */
CUresult graph_sort(Graph *graph);

/* Whether a node of that type is here or in a graph below. */
bool graph_has(const Graph *graph, CUgraphNodeType type);

typedef struct {
    const CUgraphNode *nodes;
    const CUgraphEdgeData *data; /* may be NULL */
    size_t count;
} Dependencies;

CUresult graph_check_dependencies(const Graph *graph, Dependencies dependencies);

/* Writes the node's outputs into `params`. `launch`, if given, has a kernel node's attributes. */
CUresult graph_add_node(Graph *graph, Dependencies dependencies, CUgraphNodeParams *params,
                        const CUlaunchConfig *launch, Node **node);

/* In graph_node.c. */

/* Gives a new node what its type needs, such as memory or bodies, and then its parameters. */
CUresult node_initialise(Node *node, CUgraphNodeParams *params);

/* Checks the parameters and keeps a copy, but for the node's children. The node is unchanged if they are wrong. */
CUresult node_assign(Node *node, const CUgraphNodeParams *params);

/* Puts a clone of `graph` in place of the node's child with that index. */
CUresult node_set_child(Node *node, unsigned index, const Graph *graph);

CUresult node_check_changeable(const Node *node);
CUresult node_submit_kernel(const Node *node, Stream *stream);
