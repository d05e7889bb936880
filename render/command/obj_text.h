/* Prepares OBJ and MTL text for assimp, which passes over lines that it does not expect and names no line. */
#pragma once

#include "files.h"
#include "reader.h"

/* The one library that the tidied text names. */
#define OBJ_MATERIALS "materials.mtl"

/* Stops at the first broken line. Otherwise rewrites the text in its plainest form, and joins its material libraries.
 * Coordinates that a float cannot hold are moved and scaled, as `file` then records. */
void tidy_obj(ModelFile *file, Contents *text, Contents *materials);
