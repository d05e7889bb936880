/* Averages several samples of each pixel: images rasterised at small offsets, or paths. */
#pragma once

KERNEL add_samples(const unsigned *image, float4 *sums, unsigned count) {
    if (thread_number() < count) sums[thread_number()] += premultiply(unpack(image[thread_number()]));
}

KERNEL resolve_samples(unsigned *image, const float4 *sums, unsigned count, unsigned samples) {
    if (thread_number() < count) image[thread_number()] = pack(unpremultiply(sums[thread_number()] / samples));
}
