/* The command line of `lockstep render`. */
#pragma once

#include "model.h"

typedef struct {
    const char *mesh, *output;
    const char *program; /* the PTX that `lockstep` has made of the shaders */
    uint32_t width, height, samples, bounces;
    ModelOptions model;
    RenderFraming framing;
    bool has_eye, has_target, has_floor, traces_rays;
    Vector eye, target;
    RenderCull cull;
    float background[4], time;
    float light, sky; /* times the usual */
} Options;

/* Exits after a mistake. */
Options parse_options(int argc, char **argv);
