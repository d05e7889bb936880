/* What the driver records (base/record.h) under `lockstep profile`. Call these only if `profiling`.
 *
 * Work is finished before the call that asked for it returns, unless it waits for the host. The program's own time is
 * then simply the time between its calls, and a kernel that is being timed has the CPU to itself. */
#pragma once

#include "base/record.h"
#include "driver/graph.h"
#include "driver/library.h"
#include "engine/launch.h"
#include "engine/memory.h"
#include "engine/transfer.h"

#include <jansson.h>

extern bool profiling;

/* Reads the setting. */
void profiling_start(void);

/* These tell the program's time from ours. */
void profiling_enter(void);
void profiling_leave(void);

/* Finishes the work that the program abandons, so that it is counted. Takes the lock. */
void profiling_finish(void);

/* Adds a step of the host's, or one in a stream. NULL if there is no room. */
Step *profiling_add(Step step);
Step *profiling_add_in(const Stream *stream, Step step);

/* Adds a line to the notes, and takes the reference. */
void profiling_note(json_t *note);

/* The id of the caller's stack. After the first few thousand, a call that handles few bytes gets 0 instead. */
uint32_t profiling_site_of(uint64_t bytes);

/* See lockstepProfileIgnore: whether this thread's calls are ignored now, and whether any ever were. The caller is then
 * timing the program, which hashing its copies would disturb. */
extern _Thread_local bool profiling_ignores;
extern atomic_bool profiling_is_watched;

/* The order of work. See model/timeline.h for the clocks. */

uint32_t profiling_new_clock(void);
void profiling_free_clock(uint32_t clock);
void profiling_new_stream(Stream *stream);

/* The host has waited for a stream, a clock or a context (NULL for all). */
void profiling_waited_for(const Stream *stream);
void profiling_waited_until(uint32_t clock);
void profiling_drained(const Context *context);

double profiling_elapsed_us(uint32_t from_clock, uint32_t to_clock);

/* A graph's nodes run here one by one, but on a GPU each waits only for those that it depends on. The first call
 * returns a clock for each node, or NULL if they form a chain, and the others are then not needed. */
uint32_t *profiling_begin_graph(const Stream *stream, const Graph *graph);
void profiling_begin_node(const Stream *stream, const Node *node, const uint32_t *clocks);
void profiling_end_node(const Stream *stream, const Node *node, const uint32_t *clocks);
void profiling_end_graph(const Stream *stream, const Graph *graph, uint32_t *clocks);

/* Work, in profiling_work.c. */

/* Returns the work's step or NULL, and quickens `pace` if the work cannot be waiting for the host. */
Step *profiling_submit(const Stream *stream, const WorkType *type, const void *data, Pace *pace);

/* Waits for the stream, but not for long, or not at all, if it may be waiting for the host. */
void profiling_settle(Stream *stream);

/* In place of type->run, for a stream's work and for that of a script within it. Need no lock. */
CUresult profiling_run(const Stream *stream, Step *step, const WorkType *type, const void *data);
CUresult profiling_run_nested(const WorkType *type, const void *data);

/* Before a launch is submitted; and, without the lock, in place of launch_run. */
void profiling_launching(const Stream *stream, Function *function, const Launch *launch);
Status profiling_launch(const Launch *launch, Error *error);

/* For WorkType.describe. */
void profiling_describe_buffer(Step *step, const void *host, bool is_written);
void profiling_describe_library(Step *step, double operations, double bytes, unsigned element_bytes);

/* From within the copy's work, once it is done. */
void profiling_copied(const Transfer *transfer);

/* Memory, in profiling_memory.c. */

void profiling_allocated(MemoryKind kind, uint64_t address, size_t bytes);
void profiling_freeing(const Allocation *allocation);

/* The work that is submitted next may reach these addresses, or with `follows_pointers` others too. */
void profiling_reach(const Stream *stream, const void *words, size_t count, size_t stride, bool follows_pointers);
void profiling_prefetch(const Stream *stream, uint64_t address, size_t bytes, bool to_device);

/* The devices are idle, so whatever next changes managed memory is the host. */
void profiling_host_has_memory(void);

/* Charges the host now for what it has changed lately, so that this falls on the right side of an event. */
void profiling_find_host_writes(void);

/* The process ends. */
void profiling_leave_memory(void);

/* Whether nothing has used the page at `address` yet. */
bool page_is_untouched(const void *address);
