// Removes speckles from an 8-bit image with a 3x3 median filter. The optional argument names a PGM file to write.
#include "example.h"

#include <algorithm>

using Pixel = unsigned char;
constexpr int WIDTH = 640, HEIGHT = 480, WINDOW = 9;

// The pixels around (x, y), with the edges repeated.
__host__ __device__ void gather_window(const Pixel *image, int x, int y, Pixel window[WINDOW]) {
    for (int i = 0; i < WINDOW; i++) {
        int column = min(max(x + i % 3 - 1, 0), WIDTH - 1), row = min(max(y + i / 3 - 1, 0), HEIGHT - 1);
        window[i] = image[row * WIDTH + column];
    }
}

__global__ void median(const Pixel *in, Pixel *out) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= WIDTH || y >= HEIGHT) return;
    Pixel window[WINDOW];
    gather_window(in, x, y, window);
    // Sorts as far as the middle, with no branch.
    for (int i = 0; i <= WINDOW / 2; i++) {
        for (int j = i + 1; j < WINDOW; j++) {
            Pixel low = min(window[i], window[j]);
            window[j] = max(window[i], window[j]);
            window[i] = low;
        }
    }
    out[y * WIDTH + x] = window[WINDOW / 2];
}

// Rings, with one pixel in twenty turned white.
std::vector<Pixel> speckled_image() {
    auto image = random_values<Pixel>(WIDTH * HEIGHT, 20);
    for (int i = 0; i < WIDTH * HEIGHT; i++)
        image[i] = image[i] ? 128 + 100 * cos(hypot(i % WIDTH - WIDTH / 2, i / WIDTH - HEIGHT / 2) / 8) : 255;
    return image;
}

bool write_pgm(const char *path, const std::vector<Pixel> &image) {
    FILE *file = fopen(path, "wb");
    if (!file) return false;
    fprintf(file, "P5 %d %d 255\n", WIDTH, HEIGHT);
    bool is_whole = fwrite(image.data(), 1, image.size(), file) == image.size();
    return fclose(file) == 0 && is_whole;
}

int main(int argc, char **argv) {
    auto image = speckled_image();
    Pixel *device_in = to_device(image), *device_out = device_array<Pixel>(image.size());

    median<<<dim3(blocks_for(WIDTH, 32), blocks_for(HEIGHT, 8)), dim3(32, 8)>>>(device_in, device_out);
    auto filtered = from_device(device_out, image.size());
    for (Pixel *array : {device_in, device_out}) CHECK(cudaFree(array));
    if (argc > 1 && !write_pgm(argv[1], filtered)) {
        perror(argv[1]);
        return 1;
    }

    std::vector<Pixel> expected(image.size());
    for (int i = 0; i < WIDTH * HEIGHT; i++) {
        Pixel window[WINDOW];
        gather_window(image.data(), i % WIDTH, i / WIDTH, window);
        std::nth_element(window, window + WINDOW / 2, window + WINDOW);
        expected[i] = window[WINDOW / 2];
    }
    return verdict("image filter", filtered, expected);
}
