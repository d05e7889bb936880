// Device printf: formats, mixed argument sizes, whole lines from many threads, and when the text appears.
#include "../harness/cases.h"

__constant__ char constant_text[] = "constant";

__global__ void formats(int one) {
    printf("no arguments, 100%%\n");
    printf("%d %i %u %x %X %o %c|\n", -one, 42, -one, 255, 0xabcdef, 8, 'z');
    printf("%hd %hu %ld %lu %lld %llx\n", (short)-2, (unsigned short)65535, -3L, 4UL << 40, -5LL << 40, ~0ULL);
    printf("%c %f %d %lld %c %g %d\n", 'a', 1.5f, 2, 3LL << 32, 'b', 1e-7, one);
    printf("[%5d] [%-5d] [%05d] [%+d] [% d] [%#x] [%#o] [%.3d]\n", 1, 2, 3, 4, 5, 6, 7, 8);
    printf("%f %.2f %10.3f %-10.1f| %e %.1E %g %G %a %#.0f\n", 3.14159, 2.675, -1.0, 0.25, 12345.678, 1e-300, 1e10,
           1e-10, 0.75, 2.0);
    printf("%f %f %f %lf\n", 1.0 / (one - 1), -1.0 / (one - 1), -0.0, 1e20);
    printf("[%s] [%8s] [%-8s] [%.3s] [%s]\n", "text", "right", "left", "cut short", "");
    printf("%p %p\n", (void *)0x1234, (void *)0);
    printf("UTF-8 \xc3\xa9\ttab\n");
    printf("%s\n", constant_text);
    printf("a line ");
    printf("in two parts\n");
}

__global__ void rarer_formats(int one) {
    printf("[%*d]\n", 6, one);
    printf("[%zu]\n", sizeof(double));
    printf("[%s]\n", (const char *)(size_t)(one - 1));
}

__global__ void results(int *out) {
    out[0] = printf("none\n");
    out[1] = printf("%d %s %f\n", 1, "two", 3.0);
}

__global__ void same_line_from_all() { printf("%s %d %s\n", "every thread", 7, "prints this whole"); }

__global__ void one_at_a_time() {
    for (int turn = 0; turn < blockDim.x; turn += 13) {
        if (threadIdx.x == turn) printf("thread %d of %d\n", threadIdx.x, blockDim.x);
        __syncthreads();
    }
}

__global__ void lanes() {
    if (threadIdx.x % 2) printf("lane %d: %s %.1f\n", threadIdx.x, threadIdx.x & 2 ? "high" : "low", threadIdx.x / 2.0);
}

CASE(conversions) { formats<<<1, 1>>>(1); }
CASE(rarer_conversions) { rarer_formats<<<1, 1>>>(1); }
CASE(lines_stay_whole) { same_line_from_all<<<3, 12>>>(); }
CASE(barriers_order_lines) { one_at_a_time<<<1, 70>>>(); }
CASE(lanes_print_in_order) { lanes<<<1, 8>>>(); }

CASE(returns_the_argument_count) {
    int *out = device_array<int>(2);
    results<<<1, 1>>>(out);
    show_device("results", out, 2);
}

CASE(text_appears_at_synchronisation) {
    same_line_from_all<<<1, 1>>>();
    printf("the host, before it waits\n");
    MUST(cudaStreamSynchronize(0));
    printf("the host, after it waits\n");
}
