/* Divides polygons, concave ones too, into faces that the renderer takes. */
#pragma once

#include "lockstep_render.h"

/* Writes at most count - 2 faces, with the polygon's winding, and returns how many. A convex quad stays whole. */
uint32_t divide_polygon(const RenderVertex *vertices, const uint32_t *corners, uint32_t count, RenderFace *faces);
