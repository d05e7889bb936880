/* What a failed build's messages suggest. */
#pragma once

#include "tool/text.h"

/* The first name in nvcc's errors that the toolkit removed and compat/ supplies, or NULL. */
const char *diagnose_removed_name(const char *messages);

/* The line of the first error. */
const char *diagnose_first_error(const char *messages);

/* One line of advice for each common slip that the messages show. */
Words diagnose_slips(const char *messages);
