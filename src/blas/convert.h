/* OpenBLAS computes in single and double alone, so narrower operands pass through copies. */
#pragma once

#include <library_types.h>
#include <stdbool.h>
#include <stddef.h>

/* 0 for a type that we do not handle. */
size_t type_bytes(cudaDataType type);

typedef void Conversion(void *restrict to, const void *restrict from, size_t count);

/* NULL if there is none. Rounds to nearest even. */
Conversion *find_conversion(cudaDataType to, cudaDataType from);
