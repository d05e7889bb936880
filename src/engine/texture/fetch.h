/* A warp's fetch from one texture. fetch.c is compiled once for each width of vector. */
#pragma once

#include "engine/builtin.h"
#include "engine/texture/table.h"

typedef struct {
    const Texture *texture;
    const void *texels;
    uint32_t request, lanes; /* the results of other lanes are kept */
    const Lanes *operands;   /* those after the request */
    Lanes *results;
} Fetch;

void texture_fetch_4(const Fetch *fetch);
void texture_fetch_8(const Fetch *fetch);
void texture_fetch_16(const Fetch *fetch);
