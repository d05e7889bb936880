/* Waiting for a word of memory, and writing one, in stream order. */
#pragma once

#include "driver/queue.h"

CUresult memory_operations_check(Context *context, const CUstreamBatchMemOpParams *operations, unsigned count);
CUresult memory_operations_submit(Stream *stream, const CUstreamBatchMemOpParams *operations, unsigned count);

/* Holds the stream until `counter` reaches `value`. */
CUresult memory_operation_await(Stream *stream, _Atomic uint64_t *counter, uint64_t value, Pace pace);
