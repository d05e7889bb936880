/* A non-uniform Fourier sum, as in MRI reconstruction: a sine and a cosine for every sample and voxel. */
#include "dialect.h"

KERNEL fourier_sum(GLOBAL const float4 *samples, GLOBAL const float *x, GLOBAL const float *y, GLOBAL const float *z,
                   GLOBAL float *real, GLOBAL float *imaginary, int sample_count, int n) {
    index_t i = GLOBAL_X;
    if (i >= n) return;
    float px = x[i], py = y[i], pz = z[i], re = 0.0f, im = 0.0f;
    for (index_t k = 0; k < sample_count; k++) {
        float4 sample = samples[k];
        float phase = 6.2831853f * (sample.x * px + sample.y * py + sample.z * pz);
        re += sample.w * cosf(phase);
        im += sample.w * sinf(phase);
    }
    real[i] = re;
    imaginary[i] = im;
}
