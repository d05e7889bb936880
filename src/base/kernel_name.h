/* Kernels' names in messages. */
#pragma once

enum { KERNEL_NAME_BYTES = 300 };

/* The name as its author wrote it, such as scale<float>, cut to fit. */
void kernel_name_readable(const char *symbol, char readable[KERNEL_NAME_BYTES]);
