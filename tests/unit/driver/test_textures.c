/* What the conformance programs cannot record: misuse that is undefined on a GPU, and results that are only close. */
#include "support.h"

#include <math.h>
#include <signal.h>
#include <stdio.h>

/* What one thread reads, and the results that it leaves. */
typedef struct {
    uint64_t handle;
    float at[4], along_x[3], along_y[3], results[4];
} Row;

enum { ROWS = 32 };

/* cmocka replaces it for each test. */
static struct sigaction drivers_handler;

static CUresult run(const char *instruction, uint64_t handle, bool from_row, Row *rows) {
    sigaction(SIGSEGV, &drivers_handler, NULL);
    char text[2048];
    snprintf(text, sizeof text,
             ".version 8.0\n.target sm_90\n.address_size 64\n"
             ".entry k(.param .u64 given, .param .u64 rows) {\n"
             ".reg .b64 h, row; .reg .b32 t, x, y, z, w, a<3>, b<3>, r<4>;\n"
             "ld.param.u64 row, [rows]; mov.u32 t, %%tid.x; mad.wide.u32 row, t, %zu, row;\n"
             "%s\n"
             "ld.v2.b32 {x, y}, [row+8]; ld.v2.b32 {z, w}, [row+16]; ld.v2.b32 {a0, a1}, [row+24];\n"
             "ld.v2.b32 {a2, b0}, [row+32]; ld.v2.b32 {b1, b2}, [row+40]; ld.v4.b32 {r0, r1, r2, r3}, [row+48];\n"
             "%s;\n"
             "st.v4.b32 [row+48], {r0, r1, r2, r3}; ret; }",
             sizeof(Row), from_row ? "ld.u64 h, [row];" : "ld.param.u64 h, [given];", instruction);
    CUmodule module;
    CUfunction kernel;
    OK(cuModuleLoadData(&module, text));
    OK(cuModuleGetFunction(&kernel, module, "k"));
    for (int i = 0; i < ROWS; i++) rows[i].handle = handle;
    OK(cuLaunchKernel(kernel, 1, 1, 1, ROWS, 1, 1, 0, NULL, (void *[]){&handle, &rows}, NULL));
    return cuCtxSynchronize();
}

static Row *new_rows(void) { return (Row *)new_cells(ROWS * sizeof(Row) / sizeof(uint32_t)); }

static CUtexObject linear_texture(CUdeviceptr address, size_t bytes) {
    CUDA_RESOURCE_DESC resource = {CU_RESOURCE_TYPE_LINEAR, .res.linear = {address, CU_AD_FORMAT_FLOAT, 1, bytes}};
    CUtexObject texture;
    OK(cuTexObjectCreate(&texture, &resource, &(CUDA_TEXTURE_DESC){0}, NULL));
    return texture;
}

static void next_context(void **state) {
    leave_context(state);
    enter_context(state);
}

#define FETCH "tex.1d.v4.f32.s32 {r0, r1, r2, r3}, [h, {x}]"

/* As on an H100. */
static void null_and_destroyed_handles_still_fetch(void **state) {
    (void)state;
    Row *rows = new_rows();
    rows->results[0] = 5;
    OK(run(FETCH, 0, false, rows));
    assert_true(rows->results[0] == 0);

    float *texels = (float *)new_cells(4);
    texels[0] = 7;
    CUtexObject texture = linear_texture((CUdeviceptr)texels, 16);
    OK(cuTexObjectDestroy(texture));
    OK(run(FETCH, texture, false, rows));
    assert_true(rows->results[0] == 7);
}

static void a_wild_handle_fails_the_launch(void **state) {
    const char *instructions[] = {FETCH, "txq.width.b32 r0, [h]", "sust.b.1d.b32.clamp [h, {x}], {r0}",
                                  "sust.p.1d.b32.zero [h, {x}], {r0}"};
    for (size_t i = 0; i < sizeof instructions / sizeof *instructions; i++) {
        FAILS(run(instructions[i], i % 2 ? UINT64_MAX : 12345, false, new_rows()), ILLEGAL_ADDRESS);
        next_context(state);
    }
}

static void a_texture_over_no_device_memory_fails_the_launch(void **state) {
    static _Alignas(512) float pageable[128];
    for (int from_row = 0; from_row < 2; from_row++) {
        FAILS(run(FETCH, linear_texture((CUdeviceptr)pageable, sizeof pageable), from_row, new_rows()),
              ILLEGAL_ADDRESS);
        next_context(state);
        CUtexObject as_surface = linear_texture((CUdeviceptr)pageable, sizeof pageable);
        FAILS(run("mov.b32 r0, 1; sust.p.1d.b32.zero [h, {x}], {r0}", as_surface, from_row, new_rows()),
              ILLEGAL_ADDRESS);
        assert_true(pageable[0] == 0);
        next_context(state);

        CUdeviceptr small;
        OK(cuMemAlloc(&small, 512));
        Row *rows = new_rows();
        memcpy(rows[3].at, &(int32_t){(1 << 29) - 1}, sizeof(int32_t));
        FAILS(run(FETCH, linear_texture(small, (size_t)1 << 31), from_row, rows), ILLEGAL_ADDRESS);
        next_context(state);
    }
}

static void registered_memory_can_be_a_texture(void **state) {
    (void)state;
    static _Alignas(4096) float texels[1024];
    texels[1023] = 9;
    OK(cuMemHostRegister(texels, sizeof texels, CU_MEMHOSTREGISTER_DEVICEMAP));
    Row *rows = new_rows();
    for (int i = 0; i < ROWS; i++) memcpy(rows[i].at, &(int32_t){1023 + i % 2}, sizeof(int32_t));
    OK(run(FETCH, linear_texture((CUdeviceptr)texels, sizeof texels), false, rows));
    for (int i = 0; i < ROWS; i++) assert_true(rows[i].results[0] == (i % 2 ? 0 : 9));
    OK(cuMemHostUnregister(texels));
}

/* Each texel holds the number of its level, so a trilinear fetch gives the level of detail. */
static CUtexObject numbered_levels(CUDA_ARRAY3D_DESCRIPTOR shape, CUDA_TEXTURE_DESC sampler) {
    enum { LEVELS = 7 };
    CUDA_RESOURCE_DESC resource = {.resType = CU_RESOURCE_TYPE_MIPMAPPED_ARRAY};
    OK(cuMipmappedArrayCreate(&resource.res.mipmap.hMipmappedArray, &shape, LEVELS));
    float *texels = (float *)new_cells(shape.Width * shape.Height * (shape.Depth + 1));
    for (unsigned level = 0; level < LEVELS; level++) {
        CUDA_MEMCPY3D copy = {
            .srcMemoryType = CU_MEMORYTYPE_HOST, .srcHost = texels, .dstMemoryType = CU_MEMORYTYPE_ARRAY};
        OK(cuMipmappedArrayGetLevel(&copy.dstArray, resource.res.mipmap.hMipmappedArray, level));
        OK(cuArray3DGetDescriptor(&shape, copy.dstArray));
        copy.srcPitch = copy.WidthInBytes = shape.Width * sizeof(float);
        copy.srcHeight = copy.Height = shape.Height;
        copy.Depth = shape.Depth ? shape.Depth : 1;
        for (size_t i = 0; i < shape.Width * copy.Height * copy.Depth; i++) texels[i] = (float)level;
        OK(cuMemcpy3D(&copy));
    }
    sampler.filterMode = sampler.mipmapFilterMode = CU_TR_FILTER_MODE_LINEAR;
    sampler.flags |= CU_TRSF_NORMALIZED_COORDINATES;
    sampler.maxMipmapLevelClamp = LEVELS;
    CUtexObject texture;
    OK(cuTexObjectCreate(&texture, &resource, &sampler, NULL));
    return texture;
}

#define GRADIENT_2D "tex.grad.2d.v4.f32.f32 {r0, r1, r2, r3}, [h, {x, y}], {a0, a1}, {b0, b1}"
#define GRADIENT_OF(geometry)                                                                                          \
    "tex.grad." geometry ".v4.f32.f32 {r0, r1, r2, r3}, [h, {x, y, z, z}], {a0, a1, a2, a2}, {b0, b1, b2, b2}"

static const struct {
    const char *instruction;
    CUDA_ARRAY3D_DESCRIPTOR shape;
    unsigned anisotropy;
    float tolerance;
    Row recorded[3]; /* on an H100 */
} gradients[] = {
    {GRADIENT_2D,
     {300, 70, 0, CU_AD_FORMAT_FLOAT, 1, 0},
     0,
     2.0F / 256,
     {{0, {0.882521F, 0.680138F}, {0.0175915F, 0.000543305F}, {-0.0106551F, -0.00405504F}, {2.55859F}},
      {0, {0.625142F, 0.0780999F}, {-0.020019F, -0.00799621F}, {-0.014591F, -0.00758291F}, {2.88281F}},
      {0, {0.741971F, 0.791784F}, {-0.000187865F, 0.00343789F}, {-0.0113372F, 0.0122331F}, {1.88281F}}}},
    {GRADIENT_OF("3d"),
     {64, 64, 64, CU_AD_FORMAT_FLOAT, 1, 0},
     0,
     2.0F / 256,
     {{0,
       {0.206329F, 0.170594F, 0.280177F},
       {0.0280276F, 0.0112874F, 0.0174585F},
       {-0.0278145F, 0.0186337F, 0.0136142F},
       {1.38281F}},
      {0,
       {0.295213F, 0.747779F, 0.198124F},
       {0.0171463F, 0.00734393F, -0.0245687F},
       {-0.00613182F, 0.0160503F, 0.00162242F},
       {1.04688F}},
      {0,
       {0.838392F, 0.814842F, 0.229406F},
       {-0.00176558F, -0.0270693F, -0.000478519F},
       {-0.000811249F, -0.000658357F, -0.00616446F},
       {0.832031F}}}},
    {GRADIENT_OF("cube"),
     {128, 128, 6, CU_AD_FORMAT_FLOAT, 1, CUDA_ARRAY3D_CUBEMAP},
     0,
     2.0F / 256,
     {{0,
       {-2.02674F, 1.17237F, -0.49364F},
       {0.0880108F, -0.0392901F, 0.0757166F},
       {-0.10071F, 0.0280689F, -0.12427F},
       {1.84766F}},
      {0,
       {0.45878F, 1.30083F, 1.94121F},
       {-0.0962381F, -0.219637F, -0.135426F},
       {-0.064334F, -0.121305F, -0.00781957F},
       {2.76172F}},
      {0,
       {-0.0732489F, 1.03477F, 0.459353F},
       {-0.0367164F, -0.0700597F, 0.0146102F},
       {-0.0267727F, -0.0247219F, -0.0192942F},
       {1.99219F}}}},
    {GRADIENT_2D,
     {256, 256, 0, CU_AD_FORMAT_FLOAT, 1, 0},
     2,
     0.25F,
     {{0, {0.444328F, 0.813176F}, {0.00710256F, 0.00275138F}, {-0.00783428F, -0.00465282F}, {0.621094F}},
      {0, {0.471048F, 0.794091F}, {0.00559041F, -0.0383302F}, {0.0073058F, -0.00446071F}, {2.36328F}},
      {0, {0.187317F, 0.762853F}, {0.0102109F, 0.0294771F}, {-0.0114901F, -0.0283749F}, {2.51953F}}}},
};

static void gradients_give_nearly_the_level_that_hardware_does(void **state) {
    (void)state;
    for (size_t i = 0; i < sizeof gradients / sizeof *gradients; i++) {
        Row *rows = new_rows();
        memcpy(rows, gradients[i].recorded, sizeof gradients[i].recorded);
        for (int k = 0; k < 3; k++) rows[k].results[0] = -1;
        CUtexObject texture =
            numbered_levels(gradients[i].shape, (CUDA_TEXTURE_DESC){.maxAnisotropy = gradients[i].anisotropy});
        OK(run(gradients[i].instruction, texture, false, rows));
        for (int k = 0; k < 3; k++)
            assert_float_equal(rows[k].results[0], gradients[i].recorded[k].results[0], gradients[i].tolerance);
    }
}

/* A lane that strayed from the levels would read something that is no level's number. */
static void any_bits_are_safe_as_coordinates_and_gradients(void **state) {
    (void)state;
    const float values[] = {0, -0.0F, 1e-40F, 0.3F, -1, 3e9F, -3e9F, 3e38F, -3e38F, INFINITY, -INFINITY, NAN};
    unsigned seed = 1;
    for (size_t i = 0; i < sizeof gradients / sizeof *gradients; i++) {
        for (unsigned mode = CU_TR_ADDRESS_MODE_WRAP; mode <= CU_TR_ADDRESS_MODE_BORDER; mode++) {
            Row *rows = new_rows();
            for (int k = 0; k < 3 * ROWS; k++) {
                float *operands[] = {rows[k / 3].at, rows[k / 3].along_x, rows[k / 3].along_y};
                for (int which = 0; which < 3; which++)
                    operands[which][k % 3] = values[(size_t)rand_r(&seed) % (sizeof values / sizeof *values)];
            }
            CUDA_TEXTURE_DESC sampler = {.addressMode = {mode, mode, mode}, .maxAnisotropy = gradients[i].anisotropy};
            if (gradients[i].shape.Flags && mode % 2) sampler.flags = CU_TRSF_SEAMLESS_CUBEMAP;
            OK(run(gradients[i].instruction, numbered_levels(gradients[i].shape, sampler), true, rows));
            for (int k = 0; k < ROWS; k++) assert_true(rows[k].results[0] >= 0 && rows[k].results[0] <= 6);
        }
    }
}

int main(void) {
    cuInit(0);
    sigaction(SIGSEGV, NULL, &drivers_handler);
    const struct CMUnitTest tests[] = {
        TEST(null_and_destroyed_handles_still_fetch),
        TEST(a_wild_handle_fails_the_launch),
        TEST(a_texture_over_no_device_memory_fails_the_launch),
        TEST(registered_memory_can_be_a_texture),
        TEST(gradients_give_nearly_the_level_that_hardware_does),
        TEST(any_bits_are_safe_as_coordinates_and_gradients),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
