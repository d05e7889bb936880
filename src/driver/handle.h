/* The handles that programs hold. A handle is a number, not a pointer, so a stale or wild one is refused. */
#pragma once

#include "driver/driver.h"

typedef struct Context Context;

/* There is one for each kind of object. `destroy` is for objects whose owner goes first, and must close the handle. */
typedef struct {
    void (*destroy)(void *object);
} HandleType;

/* NULL when out of memory. `owner` may be NULL. */
void *handle_open(const HandleType *type, void *object, const Context *owner);
void handle_close(const void *handle);

/* A zeroed object whose first member is its handle, or NULL; and the way to be rid of both. */
void *handle_new_object(const HandleType *type, size_t bytes, const Context *owner);
void handle_free_object(void *object);

/* NULL unless the handle is open and of that type. */
void *handle_find(const HandleType *type, const void *handle);

/* Each object of a type in turn, then NULL. Start `cursor` at 0. */
void *handle_next(const HandleType *type, uint32_t *cursor);

void handle_destroy_owned(const Context *owner);

/* Declares `name` as the object behind `handle`, or returns the error. */
#define FIND_OR(Type, name, type, handle, error)                                                                       \
    Type *name = handle_find(&(type), handle);                                                                         \
    REQUIRE_OR(name, error)
#define FIND(Type, name, type, handle) FIND_OR(Type, name, type, handle, INVALID_HANDLE)
