/* CUDA arrays, as copies and texture objects see them. */
#pragma once

#include "driver/driver.h"
#include "engine/texture/texture.h"
#include "engine/transfer.h"

/* Where an array's elements lie on the host, and how far it extends, with its width in bytes. */
CUresult array_storage(CUarray handle, Pitched *storage, Extent *extent);

/* The texels behind a resource that is an array or a mipmapped array, and how the program described it. */
CUresult array_image(const CUDA_RESOURCE_DESC *resource, Image *image, CUDA_ARRAY3D_DESCRIPTOR *shape);

CUresult texel_format(CUarray_format format, unsigned channels, IrTexelFormat *found);
