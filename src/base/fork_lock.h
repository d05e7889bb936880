/* A child of fork has none of the threads that held locks. Those that it may meet on its way out must be free there. */
#pragma once

#include <pthread.h>

/* Defines a static mutex. */
#define FORK_SAFE_MUTEX(name)                                                                                          \
    static pthread_mutex_t name;                                                                                       \
    static void name##_release(void) { pthread_mutex_init(&name, NULL); }                                              \
    __attribute__((constructor)) static void name##_watch(void) { pthread_atfork(NULL, NULL, name##_release); }        \
    static pthread_mutex_t name = PTHREAD_MUTEX_INITIALIZER
