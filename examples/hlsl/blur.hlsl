// A 5 x 5 Gaussian blur. Each group first copies its tile, with a border, to shared memory.
Texture2D<float4> source : register(t0);
RWTexture2D<unorm float4> target : register(u0);

static const int RADIUS = 2, SIDE = 16, TILE = SIDE + 2 * RADIUS;
static const float weights[] = {0.0625, 0.25, 0.375, 0.25, 0.0625};

groupshared float4 tile[TILE][TILE];

[numthreads(SIDE, SIDE, 1)]
void main(uint2 group : SV_GroupID, uint2 thread : SV_GroupThreadID, uint2 pixel : SV_DispatchThreadID) {
    int2 size;
    source.GetDimensions(size.x, size.y);
    int2 corner = group * SIDE - RADIUS;
    for (int y = thread.y; y < TILE; y += SIDE)
        for (int x = thread.x; x < TILE; x += SIDE)
            tile[y][x] = source[clamp(corner + int2(x, y), 0, size - 1)];
    GroupMemoryBarrierWithGroupSync();

    float4 sum = 0;
    [unroll] for (int dy = 0; dy <= 2 * RADIUS; dy++)
        [unroll] for (int dx = 0; dx <= 2 * RADIUS; dx++)
            sum += weights[dy] * weights[dx] * tile[thread.y + dy][thread.x + dx];
    target[pixel] = sum; // dropped if the pixel is outside
}
