/* Stream capture: while a stream's `capture` is set, its work becomes nodes of a graph. A forbidden call spoils the
 * capture, which can then only be ended. */
#pragma once

#include "driver/graph.h"

/* The nodes that whatever comes next in a stream depends on. An event recorded in a capture keeps one. */
typedef struct {
    unsigned long long capture_id; /* 0 for none */
    CUgraphNode *nodes;
    CUgraphEdgeData *data;
    size_t count;
} CapturePoint;

/* Adds a node after the stream's last, and writes its outputs into `params`. `launch` is as for graph_add_node. */
CUresult capture_node(Stream *stream, CUgraphNodeParams *params, const CUlaunchConfig *launch);

CUresult capture_point_set(CapturePoint *point, const Stream *stream);
void capture_point_clear(CapturePoint *point);

/* Makes the stream depend on the point, drawing it into that capture if it is in none. */
CUresult capture_point_follow(Stream *stream, const CapturePoint *point);

/* Each of these fails, and spoils the captures concerned, if there are any. */
CUresult capture_check_use(Stream *stream);         /* a spoiled one, or the legacy stream beside a blocking one */
CUresult capture_forbid(Stream *stream);            /* a call that cannot be captured */
CUresult capture_forbid_in(const Context *context); /* waiting for a whole context */
CUresult capture_check_unsafe(void);                /* a call that the capture modes guard against */
CUresult capture_point_misuse(const CapturePoint *point);
CUresult capture_spoil(Stream *stream, CUresult error);

/* For when a stream or a graph is destroyed in the middle of a capture. */
void capture_abandon(Stream *stream);
void capture_forget_graph(const Graph *graph);
