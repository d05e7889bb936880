/* Where compiled code is kept between runs. */
#pragma once

#include <limits.h>
#include <stdbool.h>

/* The path of the folder `name` within the cache. False if the settings give the cache no place. */
bool cache_folder_path(const char *name, char path[PATH_MAX]);

/* A descriptor of that folder, or -1. It holds code that we will run, so it is opened only if it belongs to this user
 * and nobody else can write to it. */
int cache_folder_open(const char *name, bool create);
