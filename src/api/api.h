/* What libcuda, libcudart and libcublas share: the part of their surface that is derived from the toolkit's headers.
 * See lockstep_api_library in CMakeLists.txt beside this file. */
#pragma once

#include <stdbool.h>

/* Marks a definition as an entry point. Those with a prototype in a header included between API_HEADERS_BEGIN and
 * API_HEADERS_END need no mark. */
#define API_EXPORT __attribute__((visibility("default")))
#define API_HEADERS_BEGIN _Pragma("GCC visibility push(default)")
#define API_HEADERS_END _Pragma("GCC visibility pop")

/* Tells the user and the journal that the program reached something lockstep does not implement: an entry point, or
 * a use of one, such as "cublasGemmEx with 8-bit integers". Repeats are silent. The caller returns its error code. */
void api_unsupported(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Each library defines this. It is the body of every entry point that the library does not define: it calls
 * api_unsupported and returns the library's not-supported code. */
int api_refuse(const char *entry_point);

/* In a WATCHED library: whether it runs under `lockstep check`, and what it defines to hear of failures then. */
extern bool api_is_watched;
void api_call_failed(const char *entry_point, int result, const void *caller);

/* True while this thread is inside a _ptsz or _ptds entry point, where stream 0 means the per-thread stream. */
extern _Thread_local bool api_per_thread_stream;

/* Which revision of a driver function CUDA `version` has: 1 for the plain name, 2 for _v2, 0 for none yet. */
unsigned api_revision(const char *function, int version);

/* The identifier of one of this library's error codes, or NULL. */
const char *api_error_name(int code);

/* The text that programs print for a driver or runtime error (the two share their numbers), or NULL. */
const char *api_error_description(int code);
