/* Where something happened. Safe from any thread. */
#pragma once

#include "engine/events.h"

#include <jansson.h>

enum { STACK_DEPTH = 64 };

/* An instruction of a kernel, a stack of the host's, or both if that launched it. Equal stacks are the same pointer,
 * and last for good. */
typedef struct {
    const Kernel *kernel;
    uint32_t site;
    const struct Stack *stack;
} Place;

Place place_here(void);

/* Like place_here, but with these return addresses. */
Place place_of_frames(void *const *frames, uint32_t depth);

static inline Place place_in(const Kernel *kernel, uint32_t site) { return (Place){.kernel = kernel, .site = site}; }

/* Whether a site has lines, and all are in the toolkit's headers. */
bool site_is_toolkits(const Kernel *kernel, uint32_t site);

uint64_t place_hash(const Place *place, uint64_t seed);
json_t *place_describe(const Place *place);

/* Names are bytes, and JSON is UTF-8, so all beyond ASCII travels as %xx. */
json_t *json_escaped(const char *text);
