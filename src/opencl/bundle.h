/* A list of tagged byte strings. Requests to the compiler, its replies, cache entries and program binaries are all
 * bundles, and a reply is the program's binary. */
#pragma once

#define CL_TARGET_OPENCL_VERSION 300 /* for the dispatch table; the platform's own version is 1.2 */
#define CL_USE_DEPRECATED_OPENCL_1_0_APIS
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#define CL_USE_DEPRECATED_OPENCL_2_2_APIS
#include <stdbool.h>
#include <stdint.h>

#pragma GCC visibility push(default)
#include <CL/cl_icd.h>
#pragma GCC visibility pop

/* A "named" item is a name, a NUL, and then the rest. */
typedef enum {
    ITEM_FORMAT,   /* first; it names the version */
    ITEM_CHECKSUM, /* last, of all before it */

    ITEM_ACTION,  /* an Action */
    ITEM_OPTIONS, /* as the program gave them */
    ITEM_SOURCE,
    ITEM_HEADER, /* named */

    ITEM_STATUS, /* a cl_int, which says why a reply has no code */
    ITEM_LOG,
    ITEM_TYPE,       /* a cl_program_binary_type */
    ITEM_BITCODE,    /* as clang made it; a request to link has several */
    ITEM_FILE,       /* named: a source that no file holds, under the name that line information gives it */
    ITEM_DEPENDENCY, /* named by its path: the file_digest of an included file, or of one that would hide it */
    ITEM_UNREPEATABLE,
    ITEM_PTX,
    ITEM_KERNEL,   /* a KernelFacts, the name, and the attributes */
    ITEM_ARGUMENT, /* of the last kernel: an ArgumentFacts, the name, and the type's name */
    ITEM_TOOLS,    /* the tools_release() that made a reply */
} ItemTag;

typedef enum { ACTION_BUILD, ACTION_COMPILE, ACTION_LINK, ACTION_GENERALISE } Action;

typedef struct {
    uint32_t argument_count;
    uint32_t required_size[3]; /* or zeros */
    uint32_t observes_groups;  /* whether it could tell how its work-items are grouped */
} KernelFacts;

typedef enum { ARGUMENT_VALUE, ARGUMENT_BUFFER, ARGUMENT_LOCAL, ARGUMENT_IMAGE, ARGUMENT_SAMPLER } ArgumentKind;

typedef struct {
    ArgumentKind kind;
    uint32_t bytes;     /* that clSetKernelArg takes */
    uint32_t alignment; /* of what a local pointer points to */
    cl_mem_object_type image_type;
    cl_kernel_arg_address_qualifier space;
    cl_kernel_arg_access_qualifier access;
    cl_kernel_arg_type_qualifier qualifiers;
} ArgumentFacts;

/* Zero is empty. The bytes are freed with free(). */
typedef struct {
    char *bytes;
    size_t size;
    bool out_of_memory;
} Bundle;

/* Its bytes are aligned to 8, and followed by a NUL. Zero stands before the first item. */
typedef struct {
    const char *bytes;
    size_t size;
    ItemTag tag;
} Item;

void bundle_add(Bundle *bundle, ItemTag tag, const void *bytes, size_t size);
void bundle_add_text(Bundle *bundle, ItemTag tag, const char *text);
void bundle_add_named(Bundle *bundle, ItemTag tag, const char *name, const void *bytes, size_t size);
void bundle_add_all(Bundle *bundle, ItemTag tag, const Bundle *from);

/* Ends the bundle. False if memory ran out at any point. */
bool bundle_seal(Bundle *bundle);

/* Copies the sealed bundle that the bytes start with. Empty if they are anything else. */
Bundle bundle_copy(const void *bytes, size_t size);

/* The sealed bundle that a file holds, or an empty one. */
Bundle bundle_read(int fd);

bool bundle_next(const Bundle *bundle, Item *item);

#define bundle_each(item, bundle, wanted)                                                                              \
    for (Item item = {0}; bundle_next(bundle, &item);)                                                                 \
        if (item.tag == (wanted))

/* The first such item, or one with no bytes. */
Item bundle_find(const Bundle *bundle, ItemTag tag);

/* What follows the name of a named item. */
Item item_rest(Item item);

/* A hash of a file's contents, or 0 if it cannot be read. */
uint64_t file_digest(const char *path);
