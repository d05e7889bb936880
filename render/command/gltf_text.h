/* Prepares glTF and GLB for assimp, which cannot say what is wrong with their JSON and ignores extensions it lacks. */
#pragma once

#include "files.h"

/* Stops if the file is cut short, is not JSON, or needs an extension that would be misread. Otherwise rewrites it in
 * the same form, with a scene if it had none and a name of its own for each node. It may then name
 * `unpacked` as the file GLTF_UNPACKED. */
void tidy_gltf(const char *path, bool is_glb, Contents *contents, Contents *unpacked);
