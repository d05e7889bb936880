/* Does nothing: the cost of a launch. */
#include "dialect.h"

KERNEL empty(GLOBAL int *unused) {}
