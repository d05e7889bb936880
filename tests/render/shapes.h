/* Generated meshes and textures. They last until the process ends. */
#pragma once

#include "lockstep_render.h"

/* Fills in the vertex at a point of the unit square. */
typedef void Shape(double u, double v, RenderVertex *vertex);

/* Quads, in bands narrow enough for a GPU's vertex cache. */
RenderMesh make_grid(Shape *shape, uint32_t columns, uint32_t rows);

/* Each quad as two triangles. */
RenderMesh split_quads(RenderMesh mesh);

/* The first two are closed, with the same bits on both sides of their seams. */
void unit_sphere(double u, double v, RenderVertex *vertex);
void trefoil_knot(double u, double v, RenderVertex *vertex);
void flat_ground(double u, double v, RenderVertex *vertex); /* from -1 to 1 in x and z */

/* Soft coloured cells, whose alpha has round holes. */
RenderTexture make_cells(uint32_t size);

/* One mesh in one material. The scene points at both. */
RenderScene scene_of(const RenderMesh *mesh, const RenderMaterial *material);

/* The same sequence in every run, from 0 to 1. */
double next_random(void);
