/* SPIR-V to CUDA C, with Direct3D's rules, and that to PTX. */
#pragma once

#include "shader/interface.h"

/* A place in the shader's source. The CUDA text gives each its index as a line number. */
typedef struct {
    const char *file;
    uint32_t line, column;
} Site;

typedef struct {
    const char *text;
    Vec(Site) sites; /* the first is unused */
} Translation;

#define KERNEL_NAME "lockstep_entry"
#define SITES_FILE "lockstep-sites"

/* Translates for the resources' present settings. Marks those that the code uses, and lists their readings in `lasting`
 * the first time. Those resources are the kernel's parameters, in order: the bytes of a constant buffer that is a
 * parameter; otherwise an address, and then a buffer's size or a texture's three. Samplers have none. */
Translation translate(Arena *arena, Arena *lasting, const Interface *interface);

/* PTX whose kernel is named `entry`, with the shader's own lines. NVRTC is loaded only if the cache lacks it. */
const char *translation_to_ptx(Arena *arena, const Translation *translation, const char *entry, int architecture);
