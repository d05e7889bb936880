/* Telling the user's sources from the headers that they include. */
#pragma once

#include <stdbool.h>

/* Whether the file belongs to the CUDA toolkit, a compiler or the system. */
bool is_in_toolkit(const char *path);
