/* The C API, as a program uses it. */
#include "unit.h"

#include <lockstep/shader.h>
#include <string.h>

#define assert_refused(call, phrase) (assert_false(call), assert_non_null(strstr(lockstep_error(), phrase)))

static void test_indirect_dispatch_and_ranges(void **state) {
    (void)state;
    LockstepShader *shader = lockstep_shader_load(SOURCE_DIR "/tests/unit/shader/grow.hlsl", NULL);
    if (!shader) fail_msg("%s", lockstep_error());
    assert_memory_equal(lockstep_group_size(shader), ((uint32_t[]){2, 1, 1}), 3 * sizeof(uint32_t));
    assert_int_equal(lockstep_resource_named(shader, "image")->dimensions, 2);

    uint32_t words[] = {0, 1, 1, 1, 0};
    LockstepBuffer *buffer = lockstep_buffer_create(sizeof words, words), *texel = lockstep_buffer_create(1, "\3");
    assert_refused(lockstep_dispatch(shader, 1, 1, 1), "which has not been");
    assert_refused(lockstep_bind_range(shader, "counts", buffer, 16, 8), "do not fit");
    assert_refused(lockstep_bind_range(shader, "counts", buffer, 2, 8), "`counts` must start at a multiple of 4");
    assert_refused(lockstep_bind(shader, "image", texel), "`image` is a texture");
    assert_refused(lockstep_bind(shader, "weight", texel), "`weight` is a constant");
    const LockstepFormat byte = {LOCKSTEP_UINT, 8, 1}, fraction = {LOCKSTEP_UNORM, 8, 1};
    assert_refused(lockstep_bind_texture(shader, "image", texel, fraction, (uint32_t[]){1, 1, 1}), "not unorm");
    assert_refused(lockstep_bind_texture(shader, "image", texel, byte, (uint32_t[]){2, 1, 1}), "takes 2 bytes");

    assert_true(lockstep_bind_range(shader, "counts", buffer, 4, 4));
    assert_true(lockstep_bind_texture(shader, "image", texel, byte, (uint32_t[]){1, 1, 1}));
    lockstep_buffer_free(texel); /* the shader keeps it */
    assert_true(lockstep_set_numbers(shader, "weight", 1, (double[]){1}));
    /* Each group adds 6 times the weight to the number of groups: 1, 7, and then 7 + 7 * 12. */
    assert_true(lockstep_dispatch_indirect(shader, buffer, 4));
    assert_true(lockstep_set(shader, "weight", "2"));
    assert_true(lockstep_dispatch_indirect(shader, buffer, 4));
    assert_true(lockstep_dispatch_indirect(shader, buffer, 0)); /* no groups */
    assert_refused(lockstep_dispatch_indirect(shader, buffer, 12), "do not fit");
    assert_true(lockstep_buffer_read(buffer, 0, sizeof words, words));
    assert_memory_equal(words, ((uint32_t[]){0, 91, 1, 1, 0}), sizeof words);
    lockstep_buffer_free(buffer);
    lockstep_shader_free(shader);
    assert_refused(lockstep_shader_load("absent.hlsl", NULL), "cannot read absent.hlsl");
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_indirect_dispatch_and_ranges)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
