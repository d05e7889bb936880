/* cuBLAS's own copies between the host and the device. */
#pragma once

#include "blas/call.h"

/* Waits, unless there is a `stream`. */
cublasStatus_t transfer(const CUstream *stream, int64_t element_bytes, Operand from, Operand to);
