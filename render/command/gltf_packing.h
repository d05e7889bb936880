/* Spells out what glTF files pack and assimp would misread: attributes held as integers, and instances. */
#pragma once

#include "files.h"

#include <jansson.h>

/* The buffer that unpack_gltf adds. */
#define GLTF_UNPACKED "unpacked-floats.bin"

/* `embedded` is a GLB file's own buffer. Stops if something that it reads is broken. */
void unpack_gltf(const char *path, json_t *root, Contents embedded, Contents *unpacked);
