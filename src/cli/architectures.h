/* Rewrites nvcc's target options so that the toolkit accepts them and the output keeps its PTX. */
#pragma once

#include "tool/text.h"

typedef struct {
    Vec(int) supported; /* what the toolkit can build, such as 75 and 90 */
    int native;         /* the device's; read only where architectures_need_device() */
} Targets;

/* Whether nvcc's arguments name any architecture, and whether they refer to the device's. */
bool architectures_named(const Words *args);
bool architectures_need_device(const Words *args);

/* Returns a notice if it had to raise an architecture, else NULL. */
const char *architectures_rewrite(Words *args, const Targets *targets);
