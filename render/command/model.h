/* A model file as a scene. */
#pragma once

#include "../host/space.h"
#include "lockstep_render.h"

typedef struct {
    bool smooths, is_z_up;
} ModelOptions;

typedef struct {
    RenderScene scene;
    Vector origin;
    double scale;
    bool is_z_up;
} Model;

/* Stops with a message if the file is broken or has nothing to draw. */
Model load_model(const char *path, ModelOptions options);

/* The world is the file's space, unless that has z up, or coordinates that floats would not serve. */
Vector model_to_world(const Model *model, Vector point);

/* sRGB to linear. */
float linear_light(float encoded);
