/* Joins the objects of a module, and finds what each kernel needs of it. */
#pragma once

#include "ptx/names.h"

/* Gives every symbol its definition, and fills the module's lists of kernels and variables. */
void ptx_link(PtxModule *module, Names *names);

typedef struct {
    Arena *arena;
    Vec(const PtxSymbol *) symbols; /* the kernel, then the functions and variables that it can reach */
    Vec(const PtxSymbol *) shared;  /* the shared variables among them */
    uint32_t *places;               /* by symbol index: a shared variable's address, else non-zero if reached */
    uint32_t shared_bytes, local_bytes;
    unsigned denormals;
} PtxReach;

/* `reach` starts zeroed but for its arena, and may be used again. Fails if the kernel needs what nothing defines. */
void ptx_reach(const PtxModule *module, const PtxSymbol *kernel, PtxReach *reach);
