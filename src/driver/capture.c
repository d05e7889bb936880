#include "driver/capture.h"

#include "driver/stream.h"

#include <utlist.h>

typedef struct CaptureMember {
    struct Capture *capture;
    Stream *stream;
    CapturePoint point;
    struct CaptureMember *next;
} CaptureMember;

typedef struct Capture {
    unsigned long long id;
    Graph *graph; /* NULL if the program has destroyed it */
    bool owns_graph, spoiled;
    CUstreamCaptureMode mode;
    pthread_t thread;
    Stream *origin;
    CaptureMember *members;
    struct Capture *next;
} Capture;

static Capture *captures;
static _Thread_local CUstreamCaptureMode thread_mode;

/* Points. */

void capture_point_clear(CapturePoint *point) {
    free(point->nodes);
    free(point->data);
    *point = (CapturePoint){0};
}

static CUresult extend(CapturePoint *point, Dependencies more) {
    if (!more.count) return CUDA_SUCCESS;
    CUgraphNode *nodes = reallocarray(point->nodes, point->count + more.count, sizeof(CUgraphNode));
    if (nodes) point->nodes = nodes;
    CUgraphEdgeData *data = reallocarray(point->data, point->count + more.count, sizeof *data);
    if (data) point->data = data;
    REQUIRE_OR(nodes && data, OUT_OF_MEMORY);
    for (size_t i = 0; i < more.count; i++) {
        size_t place = 0;
        while (place < point->count && nodes[place] != more.nodes[i]) place++;
        nodes[place] = more.nodes[i];
        data[place] = more.data ? more.data[i] : (CUgraphEdgeData){0};
        point->count += place == point->count;
    }
    return CUDA_SUCCESS;
}

static Dependencies dependencies_of(const CapturePoint *point) {
    return (Dependencies){point->nodes, point->data, point->count};
}

CUresult capture_point_set(CapturePoint *point, const Stream *stream) {
    point->capture_id = stream->capture->capture->id;
    point->count = 0;
    return extend(point, dependencies_of(&stream->capture->point));
}

static Capture *capture_of(const CapturePoint *point) {
    Capture *capture;
    LL_SEARCH_SCALAR(captures, capture, id, point->capture_id);
    return capture;
}

static CUresult join(Capture *capture, Stream *stream) {
    CaptureMember *member = calloc(1, sizeof *member);
    REQUIRE_OR(member, OUT_OF_MEMORY);
    *member = (CaptureMember){.capture = capture, .stream = stream, .next = capture->members};
    capture->members = stream->capture = member;
    return CUDA_SUCCESS;
}

CUresult capture_point_follow(Stream *stream, const CapturePoint *point) {
    Capture *capture = capture_of(point);
    REQUIRE(capture);
    if (stream->kind == STREAM_LEGACY || (stream->capture && stream->capture->capture != capture)) {
        capture->spoiled = true;
        return stream->capture ? capture_spoil(stream, CUDA_ERROR_STREAM_CAPTURE_MERGE)
                               : CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
    }
    if (!stream->capture) TRY(join(capture, stream));
    return extend(&stream->capture->point, dependencies_of(point));
}

CUresult capture_node(Stream *stream, CUgraphNodeParams *params, const CUlaunchConfig *launch) {
    CapturePoint *point = &stream->capture->point;
    Node *node;
    CUresult result = graph_add_node(stream->capture->capture->graph, dependencies_of(point), params, launch, &node);
    if (result) return capture_spoil(stream, result);
    point->count = 0;
    return extend(point, (Dependencies){&node->handle, NULL, 1});
}

/* What a capture forbids. */

CUresult capture_spoil(Stream *stream, CUresult error) {
    stream->capture->capture->spoiled = true;
    return error;
}

static bool spoil_in(const Context *context, bool only_blocking, bool spoil) {
    bool found = false;
    for (Capture *capture = captures; capture; capture = capture->next) {
        for (const CaptureMember *member = capture->members; member; member = member->next) {
            if (member->stream->context != context || (only_blocking && member->stream->kind != STREAM_BLOCKING))
                continue;
            capture->spoiled |= spoil;
            found = true;
        }
    }
    return found;
}

CUresult capture_check_use(Stream *stream) {
    if (!captures) return CUDA_SUCCESS;
    REQUIRE_OR(!stream->capture || !stream->capture->capture->spoiled, STREAM_CAPTURE_INVALIDATED);
    REQUIRE_OR(stream->kind != STREAM_LEGACY || !spoil_in(stream->context, true, true), STREAM_CAPTURE_IMPLICIT);
    return CUDA_SUCCESS;
}

CUresult capture_forbid(Stream *stream) {
    return stream->capture ? capture_spoil(stream, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED) : CUDA_SUCCESS;
}

CUresult capture_forbid_in(const Context *context) {
    return spoil_in(context, false, true) ? CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED : CUDA_SUCCESS;
}

/* The rules are those given for cuThreadExchangeStreamCaptureMode. */
CUresult capture_check_unsafe(void) {
    CUresult result = CUDA_SUCCESS;
    for (Capture *capture = captures; capture && thread_mode != CU_STREAM_CAPTURE_MODE_RELAXED;
         capture = capture->next) {
        bool forbids =
            pthread_equal(capture->thread, pthread_self())
                ? capture->mode != CU_STREAM_CAPTURE_MODE_RELAXED
                : capture->mode == CU_STREAM_CAPTURE_MODE_GLOBAL && thread_mode == CU_STREAM_CAPTURE_MODE_GLOBAL;
        if (forbids) result = capture_spoil(capture->origin, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    }
    return result;
}

CUresult capture_point_misuse(const CapturePoint *point) {
    Capture *capture = capture_of(point);
    REQUIRE(capture);
    return capture_spoil(capture->origin, CUDA_ERROR_CAPTURED_EVENT);
}

/* Beginning and ending. */

static void leave(Capture *capture, CaptureMember *member) {
    LL_DELETE(capture->members, member);
    member->stream->capture = NULL;
    capture_point_clear(&member->point);
    free(member);
}

static void dissolve(Capture *capture) {
    while (capture->members) leave(capture, capture->members);
    LL_DELETE(captures, capture);
    if (capture->owns_graph) graph_destroy(capture->graph);
    free(capture);
}

void capture_abandon(Stream *stream) {
    if (!stream->capture) return;
    Capture *capture = stream->capture->capture;
    if (capture->origin == stream)
        dissolve(capture);
    else
        leave(capture, stream->capture);
}

void capture_forget_graph(const Graph *graph) {
    for (Capture *capture = captures; capture; capture = capture->next) {
        if (capture->graph != graph) continue;
        capture->graph = NULL;
        capture->spoiled = true;
    }
}

static CUresult begin(CUstream handle, Graph *graph, Dependencies dependencies, CUstreamCaptureMode mode) {
    Stream *stream;
    TRY(stream_find(handle, &stream));
    REQUIRE((unsigned)mode <= CU_STREAM_CAPTURE_MODE_RELAXED);
    REQUIRE_OR(stream->kind != STREAM_LEGACY, STREAM_CAPTURE_UNSUPPORTED);
    REQUIRE_OR(!stream->capture, ILLEGAL_STATE);
    Capture *capture = malloc(sizeof *capture);
    REQUIRE_OR(capture, OUT_OF_MEMORY);
    *capture = (Capture){driver_new_id(), graph ? graph : graph_create(NULL), .owns_graph = !graph,
                         .mode = mode,    .thread = pthread_self(),           .origin = stream,
                         .next = captures};
    captures = capture;
    if (capture->graph && !join(capture, stream) && !extend(&stream->capture->point, dependencies)) return CUDA_SUCCESS;
    dissolve(capture);
    return CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuStreamBeginCapture_v2(CUstream hStream, CUstreamCaptureMode mode) {
    ENTER();
    return begin(hStream, NULL, (Dependencies){0}, mode);
}

CUresult cuStreamBeginCaptureToGraph(CUstream hStream, CUgraph hGraph, const CUgraphNode *dependencies,
                                     const CUgraphEdgeData *dependencyData, size_t numDependencies,
                                     CUstreamCaptureMode mode) {
    ENTER_GRAPH(graph, hGraph);
    Dependencies first = {dependencies, dependencyData, numDependencies};
    TRY(graph_check_dependencies(graph, first));
    return begin(hStream, graph, first, mode);
}

/* Every stream that joined must have led back to the origin. */
static CUresult check_joined(const Capture *capture) {
    Graph *graph = capture->graph;
    if (!capture->members->next) return CUDA_SUCCESS;
    TRY(graph_sort(graph));
    const CapturePoint *end = &capture->origin->capture->point;
    TRY(graph_check_dependencies(graph, dependencies_of(end)));
    for (size_t i = 0; i < end->count; i++) ((Node *)handle_find(&node_type, end->nodes[i]))->scratch = true;
    for (uint32_t i = graph->count; i--;)
        for (const Edge *edge = graph->order[i]->out; edge; edge = edge->next_out)
            graph->order[i]->scratch |= edge->to->scratch;
    for (const CaptureMember *member = capture->members; member; member = member->next) {
        for (size_t i = 0; i < member->point.count; i++) {
            const Node *node = handle_find(&node_type, member->point.nodes[i]);
            REQUIRE_OR(!node || node->scratch, STREAM_CAPTURE_UNJOINED);
        }
    }
    return CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream hStream, CUgraph *phGraph) {
    ENTER();
    Stream *stream;
    TRY(stream_find(hStream, &stream));
    if (phGraph) *phGraph = NULL;
    REQUIRE_OR(stream->capture, ILLEGAL_STATE);
    Capture *capture = stream->capture->capture;
    if (capture->origin != stream) return capture_spoil(stream, CUDA_ERROR_STREAM_CAPTURE_UNMATCHED);
    CUresult result = capture->spoiled ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED : check_joined(capture);
    if (capture->mode != CU_STREAM_CAPTURE_MODE_RELAXED && !pthread_equal(capture->thread, pthread_self()))
        result = CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD;
    if (!result && phGraph) {
        *phGraph = capture->graph->handle;
        capture->owns_graph = false;
    }
    dissolve(capture);
    return result;
}

/* Queries and adjustments. */

CUresult cuStreamGetCaptureInfo_v3(CUstream hStream, CUstreamCaptureStatus *captureStatus_out, cuuint64_t *id_out,
                                   CUgraph *graph_out, const CUgraphNode **dependencies_out,
                                   const CUgraphEdgeData **edgeData_out, size_t *numDependencies_out) {
    ENTER();
    Stream *stream;
    TRY(stream_find(hStream, &stream));
    REQUIRE_OR(stream->kind != STREAM_LEGACY || !spoil_in(stream->context, true, false), STREAM_CAPTURE_IMPLICIT);
    if (!stream->capture) return ANSWER(captureStatus_out, CU_STREAM_CAPTURE_STATUS_NONE);
    const Capture *capture = stream->capture->capture;
    if (capture->spoiled) return ANSWER(captureStatus_out, CU_STREAM_CAPTURE_STATUS_INVALIDATED);
    if (id_out) *id_out = capture->id;
    if (graph_out) *graph_out = capture->graph->handle;
    if (dependencies_out) *dependencies_out = stream->capture->point.nodes;
    if (edgeData_out) *edgeData_out = stream->capture->point.data;
    if (numDependencies_out) *numDependencies_out = stream->capture->point.count;
    return ANSWER(captureStatus_out, CU_STREAM_CAPTURE_STATUS_ACTIVE);
}

CUresult cuStreamIsCapturing(CUstream hStream, CUstreamCaptureStatus *captureStatus) {
    return cuStreamGetCaptureInfo_v3(hStream, captureStatus, NULL, NULL, NULL, NULL, NULL);
}

/* The program may pass back the very array that it was lent. */
CUresult cuStreamUpdateCaptureDependencies_v2(CUstream hStream, CUgraphNode *dependencies,
                                              const CUgraphEdgeData *dependencyData, size_t numDependencies,
                                              unsigned flags) {
    ENTER_STREAM(stream, hStream);
    REQUIRE(flags <= CU_STREAM_SET_CAPTURE_DEPENDENCIES);
    REQUIRE_OR(stream->capture, ILLEGAL_STATE);
    Dependencies given = {dependencies, dependencyData, numDependencies};
    TRY(graph_check_dependencies(stream->capture->capture->graph, given));
    CapturePoint *point = &stream->capture->point, changed = {0};
    CUresult result = flags ? CUDA_SUCCESS : extend(&changed, dependencies_of(point));
    if (!result) result = extend(&changed, given);
    capture_point_clear(result ? &changed : point);
    if (!result) *point = changed;
    return result;
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode) {
    REQUIRE(mode && (unsigned)*mode <= CU_STREAM_CAPTURE_MODE_RELAXED);
    CUstreamCaptureMode previous = thread_mode;
    thread_mode = *mode;
    return ANSWER(mode, previous);
}
