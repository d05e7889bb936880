/* The operands that texture and surface instructions share. */
#pragma once

#include "ir/texture.h"
#include "ptx/lower/lower.h"

/* [handle, {layer, x, y, z}]. What the geometry does not have is NULL. */
typedef struct {
    IrInst *handle, *layer, *at[3];
} ImagePlace;

/* .1d, .a2d, .cube and so on, as bits of a fetch's request. */
uint32_t image_take_geometry(Lowering *l);

/* Empty if the instruction has been refused. */
ImagePlace image_place(Lowering *l, uint32_t index, uint32_t geometry, PtxType type);
