/* On a GPU, code with NVIDIA's own runtime inside runs as it would without lockstep. The user is told so. */
#pragma once

#include <link.h>

/* `object` has asked the loader for NVIDIA's driver. */
void notice_native_runtime(const struct link_map *object);
