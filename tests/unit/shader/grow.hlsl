RWStructuredBuffer<uint> counts;
Texture2D<uint> image;
uint weight;

[numthreads(2, 1, 1)]
void main() {
    InterlockedAdd(counts[0], weight * image[uint2(0, 0)]);
    counts[1] = 99; // outside the range that is bound
}
