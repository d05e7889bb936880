/* The front end: images in, a linked module out, and each of its kernels as IR. A module is immutable once linked. */
#pragma once

#include "ir/ir.h"

typedef struct PtxModule PtxModule;

typedef struct {
    const char *name;
    uint64_t bytes, alignment;
    IrSpace space; /* IR_GLOBAL or IR_CONST */
    bool managed;
} PtxVariable;

typedef struct {
    uint32_t offset, bytes;
} PtxParam;

typedef struct {
    const char *name;
    const PtxParam *params;
    uint32_t param_count, param_bytes;
    uint32_t static_shared_bytes; /* from IR_SHARED_START to where dynamic shared memory starts */
    uint32_t local_bytes, const_bytes;
    uint32_t registers;   /* from the image's cubin; 0 if it has none */
    uint32_t max_threads; /* .maxntid; 0 if absent, as for the next two */
    uint32_t required_block[3], required_cluster[3];
    uint32_t ptx_architecture;
    bool registers_are_foreign; /* that cubin is for another architecture than the device's */
    bool is_relocatable;        /* built with -rdc */
    bool is_debug_build;        /* built with -G */
    bool flushes_denormals;     /* its IR must run with denormal operands and results read as zero */
    uint64_t address;           /* what device code gets when it takes the kernel's address */
} PtxKernel;

/* A fatbin, nvcc's wrapper of one (with the objects of an -rdc link), a cubin that holds its PTX, or PTX text. */
typedef struct {
    const void *bytes;
    size_t size; /* 0 if the caller was not told, as in cuModuleLoadData */
} PtxImage;

/* Extracts, parses and links the PTX best suited to `architecture` (90 for an H100). Keeps no pointer to `images`. */
Status ptx_load(const PtxImage *images, size_t image_count, uint32_t architecture, PtxModule **module, Error *error);
void ptx_unload(PtxModule *module);

const PtxKernel *ptx_kernels(const PtxModule *module, uint32_t *count);
const PtxVariable *ptx_variables(const PtxModule *module, uint32_t *count);

/* Writes the initialiser of variable `index` over zeroed `bytes`, given every variable's device address. */
void ptx_initialise(const PtxModule *module, uint32_t index, const uint64_t *addresses, void *bytes);

/* 128 bits that change whenever the IR or the sites of any kernel could. */
void ptx_fingerprint(const PtxModule *module, uint64_t fingerprint[2]);

/* The kernel and all it can reach, with variables for registers. Fails through the arena's boundary. */
IrProgram *ptx_lower(const PtxModule *module, const PtxKernel *kernel, Arena *arena);

/* The same, with the marks that IR_OBSERVED needs. */
IrProgram *ptx_lower_marked(const PtxModule *module, const PtxKernel *kernel, Arena *arena);

typedef struct {
    const char *file; /* the innermost frame outside the toolkit's headers; NULL without line info */
    uint32_t line, column;
    uint32_t ptx_line;
    char instruction[160]; /* its PTX, cut to fit */
} PtxSite;

/* What an IrInst's `site` stands for. */
PtxSite ptx_site(const PtxModule *module, uint32_t site);

typedef struct {
    const char *file;
    uint32_t line, column;
} PtxFrame;

/* Its source line, and then those of the calls that it was inlined at. Returns how many. */
uint32_t ptx_site_frames(const PtxModule *module, uint32_t site, PtxFrame *frames, uint32_t most);

/* The site itself, unless it has no line of the user's and an earlier one stands for it. */
uint32_t ptx_site_to_blame(const PtxModule *module, uint32_t site);

/* The instruction's name and modifiers (ptx/form.h), or NULL for site 0. */
const struct PtxForm *ptx_site_form(const PtxModule *module, uint32_t site);

/* Whether a pragma forbids unrolling the loop that the branch at `site` closes. */
bool ptx_loop_stays_rolled(const PtxModule *module, uint32_t site);

/* The whole PTX text that the kernel came in. */
const char *ptx_kernel_text(const PtxModule *module, const PtxKernel *kernel);
