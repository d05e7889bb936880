/* How a fault deep in a parser or pass becomes a status at one boundary, without ending the host process. */
#pragma once

#include <setjmp.h>

typedef enum {
    STATUS_OK,
    STATUS_OUT_OF_MEMORY,
    STATUS_INVALID_IMAGE, /* not a fatbin, cubin or PTX text, or a damaged one */
    STATUS_NO_PTX,        /* a sound image that holds machine code only */
    STATUS_INVALID_PTX,
    STATUS_UNRESOLVED_SYMBOL,
    STATUS_UNSUPPORTED, /* valid, but lockstep does not implement it */
    STATUS_ILLEGAL_ADDRESS,
    STATUS_MISALIGNED_ADDRESS,
    STATUS_STACK_OVERFLOW,
    STATUS_ASSERT,
    STATUS_TRAP,
    STATUS_DEADLOCK,
    STATUS_INTERNAL, /* a bug of ours */
} Status;

typedef struct {
    Status status;
    char message[1024];
} Error;

/* Fills `error` and returns `status`. */
Status error_set(Error *error, Status status, const char *format, ...) __attribute__((format(printf, 3, 4)));

/* A boundary: `if (setjmp(boundary.jump)) return error->status;` catches every fail() below it. */
typedef struct {
    jmp_buf jump;
    Error *error;
} Boundary;

_Noreturn void fail(Boundary *boundary, Status status, const char *format, ...) __attribute__((format(printf, 3, 4)));
