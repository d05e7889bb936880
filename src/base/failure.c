#include "base/failure.h"

#include <stdarg.h>
#include <stdio.h>

Status error_set(Error *error, Status status, const char *format, ...) {
    va_list args;
    va_start(args, format);
    vsnprintf(error->message, sizeof error->message, format, args);
    va_end(args);
    return error->status = status;
}

void fail(Boundary *boundary, Status status, const char *format, ...) {
    va_list args;
    va_start(args, format);
    vsnprintf(boundary->error->message, sizeof boundary->error->message, format, args);
    va_end(args);
    boundary->error->status = status;
    longjmp(boundary->jump, 1);
}
