/* Runs particles.hlsl, in which one shader decides how many groups the next is dispatched with. */
#include "particles.h"

int main(int argc, char **argv) {
    Timer timer = timer_for(argc, argv);
    Swarm swarm = swarm_make(timer.is_timed);
    LockstepShader *count_groups = LOAD_SHADER("CountGroups"), *simulate = LOAD_SHADER("Simulate");
    LockstepBuffer *lists[] = {make_buffer(swarm.bytes, NULL), make_buffer(swarm.bytes, NULL)};
    LockstepBuffer *counter = make_buffer(sizeof(uint32_t), NULL), *arguments = make_buffer(4 * sizeof(uint32_t), NULL);
    REQUIRE(lockstep_bind(count_groups, "survivor_count", counter));
    REQUIRE(lockstep_bind(count_groups, "arguments", arguments));
    REQUIRE(lockstep_bind(simulate, "survivors.counter", counter));
    REQUIRE(lockstep_bind(simulate, "arguments", arguments));
    REQUIRE(lockstep_set_bytes(simulate, "Step", 4 * sizeof(float), (float[]){0, GRAVITY, 0, TIME_STEP}));

    while (timer.runs_left--) {
        REQUIRE(lockstep_buffer_write(lists[0], 0, swarm.bytes, swarm.start));
        REQUIRE(lockstep_buffer_write(counter, 0, sizeof swarm.count, &swarm.count));
        REQUIRE(lockstep_finish());
        timer_start(&timer);
        for (int step = 0; step < STEPS; step++) {
            REQUIRE(lockstep_dispatch(count_groups, 1, 1, 1));
            REQUIRE(lockstep_bind(simulate, "particles", lists[step % 2]));
            REQUIRE(lockstep_bind(simulate, "survivors", lists[1 - step % 2]));
            REQUIRE(lockstep_dispatch_indirect(simulate, arguments, 0));
        }
        REQUIRE(lockstep_finish());
        timer_stop(&timer);
    }
    REQUIRE(lockstep_buffer_read(counter, 0, sizeof swarm.survivor_count, &swarm.survivor_count));
    REQUIRE(lockstep_buffer_read(lists[STEPS % 2], 0, swarm.survivor_count * sizeof(Particle), swarm.survivors));
    LockstepBuffer *all[] = {lists[0], lists[1], counter, arguments};
    for (int i = 0; i < 4; i++) lockstep_buffer_free(all[i]);
    lockstep_shader_free(count_groups);
    lockstep_shader_free(simulate);
    return verdict("particles", &timer, count_wrong(&swarm));
}
