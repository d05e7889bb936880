/* What the driver tells the checker (check/check.h) under `lockstep check`. Call these only if `checking`. */
#pragma once

#include "check/check.h"
#include "driver/graph.h"

extern bool checking;

/* Reads the setting. `shut_down` is called once the program's own destructors have run. */
void checking_start(void (*shut_down)(void));

/* A context has failed. Later errors are its echoes, and memory can no longer be freed. */
void checking_note_fault(void);

/* The order that the program asked for. The queue's own bookkeeping forgets it as soon as work happens to finish. */
void checking_new_stream(Stream *stream);
void checking_order(Stream *stream);
void checking_follow(Stream *stream, Mark mark);
void checking_join(Stream *join, const Context *context);
void checking_follow_unknown(Stream *stream);
void checking_mark(Mark *mark);

/* A graph's nodes are submitted to one stream, but only follow those that they depend on. Put these round the graph and
 * round each node, in order. The first gives NULL if there is no memory. */
typedef struct GraphOrder GraphOrder;
GraphOrder *checking_begin_graph(Stream *stream, const Graph *graph);
void checking_begin_node(GraphOrder *graph, uint32_t index);
void checking_end_node(GraphOrder *graph, uint32_t index);
void checking_end_graph(GraphOrder *graph);

void checking_submit(Stream *stream);
CheckWork *checking_next_work(Stream *stream);

/* Waits for the stream, so that the host's next accesses can be judged, unless the stream waits for the host. */
void checking_settle(Stream *stream);

/* What the host knows once it has waited for a mark, or for a context (NULL for all). */
CheckClock checking_clock_at(Mark mark);
CheckClock checking_clock_of(const Context *context);

/* The host has seen that the mark was reached. */
void checking_seen(Mark mark);

void checking_free_in(Stream *stream, uint64_t address);
