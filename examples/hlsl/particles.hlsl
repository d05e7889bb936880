// Particles fall, bounce and die. Those that live are appended to a list, and the next step starts only as many groups
// as that list needs.
struct Particle {
    float3 position;
    float life;
    float3 velocity;
    uint id;
};

cbuffer Step {
    float3 gravity;
    float time_step;
};

#define GROUP_SIZE 256

StructuredBuffer<Particle> particles;
AppendStructuredBuffer<Particle> survivors;
RWByteAddressBuffer survivor_count; // the counter of `survivors`
RWByteAddressBuffer arguments;      // three group counts, then the number of particles

[numthreads(1, 1, 1)]
void CountGroups() {
    uint count = survivor_count.Load(0);
    arguments.Store4(0, uint4((count + GROUP_SIZE - 1) / GROUP_SIZE, 1, 1, count));
    survivor_count.Store(0, 0);
}

[numthreads(GROUP_SIZE, 1, 1)]
void Simulate(uint id : SV_DispatchThreadID) {
    if (id >= arguments.Load(12)) return;
    Particle p = particles[id];
    p.velocity += gravity * time_step;
    p.position += p.velocity * time_step;
    if (p.position.y < 0) {
        p.position.y = -p.position.y;
        p.velocity.y *= -0.5;
    }
    p.life -= time_step;
    if (p.life > 0) survivors.Append(p);
}
