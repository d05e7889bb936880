/* Sets the stage as the options ask: the camera, the lights and the floor. */
#pragma once

#include "options.h"

RenderView stage_model(Model *model, const Options *options);
