/* The built-in functions that lockstep defines itself. They take priority over libclc's, which supplies the rest. */
#pragma once

#include "opencl/abi.h"

#define BUILTIN __attribute__((overloadable))

/* The compiler replaces calls of these (compiler/kernels.c). Each index must be a constant. */
__attribute__((const)) ulong __lockstep_launch_value(uint index);
__attribute__((const)) uint __lockstep_image_word(global uchar *image, uint index);
void __lockstep_observe_group(void);

/* Defines each vector form as VECTOR(type, width, its first part, the rest, their widths, arguments...). */
#define EACH_WIDTH(VECTOR, type, ...)                                                                                  \
    VECTOR(type, 2, lo, hi, , , __VA_ARGS__)                                                                           \
    VECTOR(type, 3, s01, s2, 2, , __VA_ARGS__)                                                                         \
    VECTOR(type, 4, lo, hi, 2, 2, __VA_ARGS__)                                                                         \
    VECTOR(type, 8, lo, hi, 4, 4, __VA_ARGS__)                                                                         \
    VECTOR(type, 16, lo, hi, 8, 8, __VA_ARGS__)

#define VECTOR_1(type, n, first, rest, first_n, rest_n, name)                                                          \
    BUILTIN type##n name(type##n x) { return (type##n)(name(x.first), name(x.rest)); }
#define VECTOR_2(type, n, first, rest, first_n, rest_n, name)                                                          \
    BUILTIN type##n name(type##n x, type##n y) { return (type##n)(name(x.first, y.first), name(x.rest, y.rest)); }

/* A function of x, or of x and y, for scalars and every vector. */
#define UNARY(type, name, result)                                                                                      \
    BUILTIN type name(type x) { return result; }                                                                       \
    EACH_WIDTH(VECTOR_1, type, name)
#define BINARY(type, name, result)                                                                                     \
    BUILTIN type name(type x, type y) { return result; }                                                               \
    EACH_WIDTH(VECTOR_2, type, name)
