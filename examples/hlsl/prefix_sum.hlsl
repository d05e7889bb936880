// An inclusive prefix sum. ScanGroups scans each group of values and notes its total. Once the totals have been scanned
// in the same way, AddTotals adds to each group the total of those before it.
StructuredBuffer<uint> values;
RWStructuredBuffer<uint> sums;
RWStructuredBuffer<uint> totals;

#define GROUP_SIZE 256

groupshared uint wave_totals[GROUP_SIZE / 32];

[numthreads(GROUP_SIZE, 1, 1)]
void ScanGroups(uint id : SV_DispatchThreadID, uint thread : SV_GroupIndex, uint group : SV_GroupID) {
    uint value = values[id]; // zero past the end
    uint sum = WavePrefixSum(value) + value, wave = thread / WaveGetLaneCount();
    if (WaveGetLaneIndex() == WaveGetLaneCount() - 1) wave_totals[wave] = sum;
    GroupMemoryBarrierWithGroupSync();

    [unroll] for (uint earlier = 0; earlier < GROUP_SIZE / 32; earlier++)
        if (earlier < wave) sum += wave_totals[earlier];
    sums[id] = sum;
    if (thread == GROUP_SIZE - 1) totals[group] = sum;
}

[numthreads(GROUP_SIZE, 1, 1)]
void AddTotals(uint id : SV_DispatchThreadID, uint group : SV_GroupID) {
    if (group > 0) sums[id] += totals[group - 1];
}
