/* Draws the same scenes with OpenGL 4.5 through EGL, as a reference for pixels and for speed. It has its own matrices,
 * mipmaps and depth convention. Of the maps, it reads only the colour's. A failure ends the process. */
#pragma once

#include "lockstep_render.h"

/* Twins of the standard shaders and of two examples. */
typedef enum { OPENGL_STANDARD, OPENGL_TERRAIN, OPENGL_EXPLODE } OpenglShaders;

/* Opens Mesa's llvmpipe or else the first GPU, and returns its name and version. */
const char *opengl_open(bool on_gpu);

/* With `is_exact` the image is kept in floats. Otherwise it is sRGB bytes, as a program would have it. */
void opengl_set_scene(const RenderScene *scene, const RenderView *view, OpenglShaders shaders, bool is_exact);

/* Clears, draws and waits. */
void opengl_draw(void);

/* As render_read. */
void opengl_read(uint8_t *rgba);

/* The part of the pixels that either image covers in which no channel differs by more than 2. */
double agreement(const uint8_t *a, const uint8_t *b, uint32_t pixels);
