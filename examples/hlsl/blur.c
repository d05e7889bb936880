/* Blurs a picture with blur.hlsl. */
#include "blur.h"

int main(int argc, char **argv) {
    Timer timer = timer_for(argc, argv);
    Picture picture = picture_make(timer.is_timed);
    LockstepShader *blur = LOAD_SHADER("main");
    LockstepBuffer *source = make_buffer(picture.bytes, picture.source), *target = make_buffer(picture.bytes, NULL);
    const LockstepFormat rgba8 = {LOCKSTEP_UNORM, 8, 4};
    const uint32_t size[3] = {picture.width, picture.height, 1};
    REQUIRE(lockstep_bind_texture(blur, "source", source, rgba8, size));
    REQUIRE(lockstep_bind_texture(blur, "target", target, rgba8, size));

    while (timer.runs_left--) {
        timer_start(&timer);
        REQUIRE(lockstep_dispatch(blur, groups_for(size[0], 16), groups_for(size[1], 16), 1));
        REQUIRE(lockstep_finish());
        timer_stop(&timer);
    }
    REQUIRE(lockstep_buffer_read(target, 0, picture.bytes, picture.target));
    lockstep_buffer_free(source);
    lockstep_buffer_free(target);
    lockstep_shader_free(blur);
    return verdict("blur", &timer, count_wrong(&picture));
}
