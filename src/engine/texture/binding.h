/* The textures and surfaces among a launch's parameters, which its code is compiled for (ir/schedule/textures.c). */
#pragma once

#include "engine/launch.h"
#include "ir/kernel.h"

/* Fills the variant's bindings. Any parameter that holds a handle counts, whether or not the kernel uses it as one. */
void texture_bind(const Launch *launch, IrVariant *variant);

/* Adds the description of each bound object to a block's copy of the parameters. */
void texture_pass_images(const IrVariant *variant, char *params);
