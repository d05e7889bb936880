// Ids, shared memory, atomics and waves, in groups of a wave and a quarter.
#include "expect.hlsli"

groupshared uint slots[40];
groupshared int least;

uint sum_unless_odd(uint lane) {
    if (lane & 1) return 0;
    return WaveActiveSum(1);
}

[numthreads(4, 5, 2)]
void main(uint3 id : SV_DispatchThreadID, uint3 group : SV_GroupID, uint3 thread : SV_GroupThreadID, uint index : SV_GroupIndex) {
    EXPECT(id, group * uint3(4, 5, 2) + thread);
    EXPECT(index, thread.x + 4 * thread.y + 20 * thread.z);
    slots[index] = index;
    if (!index) least = 0;
    GroupMemoryBarrierWithGroupSync();
    InterlockedMin(least, -int(index));
    GroupMemoryBarrierWithGroupSync();
    EXPECT(int2(slots[39 - index], least), int2(39 - index, -39));
    EXPECT(slots[U(1000000) + index], 0);

    uint lane = WaveGetLaneIndex(), lanes = index < 32 ? 32 : 8;
    EXPECT(uint2(lane, WaveGetLaneCount()), uint2(index % 32, 32));
    EXPECT(WaveActiveSum(uint2(1, lane)), uint2(lanes, lanes * (lanes - 1) / 2));
    EXPECT(WaveActiveMax(-0.5 * lane - 1), -1);
    EXPECT(WaveActiveMin(3 - int(lane)), 4 - int(lanes));
    EXPECT(WavePrefixSum(0.5 + zero), 0.5 * lane);
    EXPECT(WavePrefixProduct(U(2)), 1u << lane);
    EXPECT(WaveActiveBitOr(1u << lane), 0xffffffff >> (32 - lanes));
    EXPECT(WaveReadLaneAt(lane, lane ^ 5), lane ^ 5);
    EXPECT(uint2(QuadReadAcrossY(lane), QuadReadLaneAt(lane, 1)), uint2(lane ^ 2, lane & ~3 | 1));
    EXPECT(WaveMatch(lane / 4).x, 15u << (lane & ~3));
    EXPECT(WaveMultiPrefixSum(U(1), WaveMatch(lane % 2)), lane / 2);
    EXPECT(bool4(WaveActiveAllEqual(uint2(1, lane)), WaveActiveAllTrue(lane), WaveActiveAnyTrue(lane == 7)), bool4(1, 0, 0, 1));

    if (lane % 4 == 1) {
        EXPECT(WaveActiveBallot(true).x, 0x22222222 >> (32 - lanes));
        EXPECT(uint3(WaveIsFirstLane(), WaveReadLaneFirst(lane), WavePrefixCountBits(true)), uint3(lane == 1, 1, lane / 4));
    } else {
        EXPECT(WaveActiveSum(1.0), lanes / 4 * 3);
    }
    EXPECT(sum_unless_odd(lane), lane & 1 ? 0 : lanes / 2);
    switch (lane % 4) {
    case 0:
    case 1: EXPECT(WaveActiveCountBits(true), lanes / 2); break;
    default: EXPECT(WaveReadLaneFirst(lane), 2);
    }
    // Lanes that leave a loop on different trips do not meet until it has ended.
    for (;;) {
        if (WaveReadLaneFirst(lane / 2) == lane / 2) {
            EXPECT(WaveActiveCountBits(true), 2);
            break;
        }
    }
    for (uint trip = 0; trip < 3; trip++) {
        EXPECT(WaveActiveCountBits(true), lanes);
        if (lane % 4 == trip) continue;
        EXPECT(WaveActiveCountBits(true), lanes / 4 * 3);
    }
    if (lane >= 6) return;
    EXPECT(WavePrefixSum(lane) + WaveActiveCountBits(true), lane * (lane - 1) / 2 + 6);
}
