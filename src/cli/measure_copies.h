/* The part of `lockstep estimate` that needs a GPU. */
#pragma once

#include "report/profile/estimate.h"

/* Replaces the predictions of start-up, allocations and copies by measurements on the first device, or quits. */
void measure_copies(Estimate *estimate);
