/* What the tests of the C API share. */
#pragma once

#include "shapes.h"
#include "unit.h"

/* The renderer for one of the compiled files of shaders, or the standard one for NULL. Each is made once. */
Renderer *renderer_for(const char *shaders);

/* For cmocka, at the end of the group. */
int destroy_renderers(void **state);

/* The image lasts until the next call. */
const uint8_t *draw(const char *shaders, const RenderScene *scene, const RenderView *view);
