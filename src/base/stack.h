/* The host's call stack, for a report that another process will give lines to. */
#pragma once

#include <stdint.h>

/* Return addresses as the files that hold them know them, in JSON: [{"object": "/path", "address": 4660}, ...].
 * A path is bytes, so all that is not plain ASCII travels as %xx. The caller frees the text, which may be NULL. */
char *stack_describe(void *const *stack, uint32_t depth);
