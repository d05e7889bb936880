/* Bounds of an integer, read as signed, from a shallow look at how it is computed. */
#pragma once

#include "ir/ir.h"

typedef struct {
    int64_t low, high;
} IrRange;

IrRange ir_range(const IrInst *value);
