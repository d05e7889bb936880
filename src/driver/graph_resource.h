/* What graphs keep alive: the program's user objects, the memory of allocation nodes, and conditions. Each goes when
 * nothing refers to it and the work that might use it is done. */
#pragma once

#include "driver/graph.h"

typedef struct GraphResource GraphResource;

CUresult graph_share_holdings(const Graph *from, Graph *to);
void graph_drop_holdings(Graph *graph);

/* A node's memory has its address from the start. It is live from a launch of that node until it is freed. */
CUresult graph_memory_create(Graph *graph, CUdevice device, size_t bytes, CUdeviceptr *address);
CUresult graph_memory_find(CUdeviceptr address, GraphResource **memory);
CUresult graph_memory_hold(Graph *graph, GraphResource *memory);
CUresult graph_memory_set_live(GraphResource *memory, bool live); /* fails if it already is so */

/* A condition's handle is the device address of its 32-bit value. */
CUresult graph_condition_find(CUgraphConditionalHandle handle, const uint32_t **value);

/* Gives the graph's conditions that have a default their value for a new launch. */
CUresult graph_reset_conditions(const Graph *graph, Stream *stream);
