// particles.hlsl in CUDA. With no indirect launch, the host reads the count between steps.
#include "particles.h"

struct __align__(16) Aligned : Particle{};

__global__ void simulate(const Aligned *__restrict__ particles, unsigned count, Aligned *survivors, unsigned *counter,
                         float3 gravity, float time_step) {
    unsigned id = blockIdx.x * GROUP_SIZE + threadIdx.x;
    if (id >= count) return;
    Aligned p = particles[id];
    const float pull[] = {gravity.x, gravity.y, gravity.z};
    for (int axis = 0; axis < 3; axis++) {
        p.velocity[axis] += pull[axis] * time_step;
        p.position[axis] += p.velocity[axis] * time_step;
    }
    if (p.position[1] < 0) {
        p.position[1] = -p.position[1];
        p.velocity[1] *= -0.5f;
    }
    p.life -= time_step;
    if (p.life > 0) survivors[atomicAdd(counter, 1)] = p;
}

int main(int argc, char **argv) {
    Timer timer = timer_for(argc, argv);
    Swarm swarm = swarm_make(timer.is_timed);
    Aligned *lists[2];
    unsigned *counter;
    for (Aligned *&list : lists) REQUIRE(cudaMalloc(&list, swarm.bytes));
    REQUIRE(cudaMalloc(&counter, sizeof *counter));

    while (timer.runs_left--) {
        unsigned count = swarm.count;
        REQUIRE(cudaMemcpy(lists[0], swarm.start, swarm.bytes, cudaMemcpyHostToDevice));
        REQUIRE(cudaDeviceSynchronize());
        timer_start(&timer);
        for (int step = 0; step < STEPS; step++) {
            REQUIRE(cudaMemsetAsync(counter, 0, sizeof *counter));
            simulate<<<groups_for(count, GROUP_SIZE), GROUP_SIZE>>>(lists[step % 2], count, lists[1 - step % 2],
                                                                    counter, make_float3(0, GRAVITY, 0), TIME_STEP);
            REQUIRE(cudaMemcpy(&count, counter, sizeof count, cudaMemcpyDeviceToHost));
        }
        timer_stop(&timer);
        swarm.survivor_count = count;
    }
    REQUIRE(
        cudaMemcpy(swarm.survivors, lists[STEPS % 2], swarm.survivor_count * sizeof(Particle), cudaMemcpyDeviceToHost));
    for (Aligned *list : lists) cudaFree(list);
    cudaFree(counter);
    return verdict("particles", &timer, count_wrong(&swarm));
}
