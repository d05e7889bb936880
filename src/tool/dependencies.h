/* The files that a build depends on. */
#pragma once

#include "tool/text.h"

/* Adds the prerequisites in a compiler's dependency rules, and in a linker's. */
void dependencies_from_compiler(Words *inputs, const char *rules);
void dependencies_from_linker(Words *inputs, const char *rules);

/* Adds the paths where a new header would be found in place of one of the inputs. */
void dependencies_add_rivals(Words *inputs, const Words *search_folders);
