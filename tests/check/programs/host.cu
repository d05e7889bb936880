// Planted bugs and correct programs: the host beside the device, and streams beside each other.
#include "cases.h"

#include <cstring>
#include <fcntl.h>
#include <fstream>
#include <unistd.h>

CASE(file_written_before_the_copy_ends) {
    void run() {
        Pinned h(1 << 16);
        Counting<> d(1 << 16);
        Stream s;
        FILE *f = tmpfile();
        cudaMemcpyAsync(h.data, d, 4 << 16, cudaMemcpyDeviceToHost, s);
        fwrite(h.data, 4, 1 << 16, f); // finds host-access
        cudaStreamSynchronize(s);
    }
}

CASE(stream_written_before_the_copy_ends) {
    void run() {
        Pinned h(1 << 12);
        Counting<> d(1 << 12);
        Stream s;
        std::ofstream f("/dev/null");
        cudaMemcpyAsync(h.data, d, 4 << 12, cudaMemcpyDeviceToHost, s);
        f.write((char *)h.data, 4 << 12); // finds host-access
        cudaStreamSynchronize(s);
    }
}

CASE(file_written_from_device_memory) {
    void run() {
        Counting<> d(1 << 12);
        FILE *f = tmpfile();
        fwrite(d.data, 4, 1 << 12, f); // finds host-access
    }
}

CASE(file_read_beside_a_copy) {
    void run() {
        Pinned h(512);
        Counting<> d(256);
        Stream s;
        int fd = open("/dev/zero", O_RDONLY);
        cudaMemcpyAsync(h.data, d, 1024, cudaMemcpyDeviceToHost, s);
        EXPECT(read(fd, h.data + 256, 1024) == 1024);
        cudaStreamSynchronize(s);
    }
}

CASE(string_functions_beside_a_copy) {
    void run() {
        Pinned h(512);
        Counting<> d(256);
        Stream s;
        char *c = (char *)h.data, out[1024];
        memset(c, 'a', 2048);
        c[999] = 0;
        cudaMemcpyAsync(c + 1000, d, 37, cudaMemcpyDeviceToHost, s);
        for (volatile int n : {1, 3, 7, 13, 31, 33, 65, 200, 1000}) {
            memcpy(out, c + 1000 - n, n);
            EXPECT(!memcmp(out, c + 1000 - n, n));
            memcpy(out, c + 1037, n);
            memset(c + 1037, 1, n);
        }
        EXPECT(strlen(c + 990) == 9);
        cudaStreamSynchronize(s);
    }
}

CASE(last_byte_of_a_copy) {
    void run() {
        Pinned h(512);
        Counting<> d(256);
        Stream s;
        volatile char *c = (char *)h.data;
        cudaMemcpyAsync((char *)c + 1000, d, 37, cudaMemcpyDeviceToHost, s);
        c[999] = c[1037];
        c[0] = c[1036]; // finds host-access
        cudaStreamSynchronize(s);
    }
}

CASE(first_page_of_a_registered_vector) {
    void run() {
        std::vector<int> h(1 << 20);
        Counting<> d(256);
        Stream s;
        cudaHostRegister(h.data(), 4 << 20, 0);
        cudaMemcpyAsync(h.data(), d, 1024, cudaMemcpyDeviceToHost, s);
        EXPECT(h[3] >= 0); // finds host-access
        cudaStreamSynchronize(s);
        cudaHostUnregister(h.data());
    }
}

CASE(managed_counter_read_too_early) {
    __global__ void kernel(int *n) {
        atomicAdd(n, 1); // races here
    }
    void run() {
        Managed m(1);
        *m.data = 0;
        kernel<<<4, 32>>>(m.data);
        int r = *m.data; // finds race
        cudaDeviceSynchronize();
        EXPECT(r >= 0);
    }
}

CASE(managed_middle_element_unset) {
    __global__ void kernel(const int *a, int *out) {
        int v = a[global_id()]; // finds uninitialized
        out[global_id()] = v + 1;
    }
    void run() {
        int n = 1 << 20;
        Managed m(n);
        for (int i = 0; i < n; i++)
            if (i != n / 2) m.data[i] = i;
        kernel<<<n / 256, 256>>>(m.data, Zeros<>(n));
    }
}

CASE(stream_made_after_large_work) {
    __global__ void put(int *a) {
        a[global_id()] = 1; // races here
    }
    __global__ void get(const int *a, int *o) {
        int v = a[global_id()]; // finds race
        o[global_id()] = v;
    }
    void run() {
        int n = 2 << 20;
        Zeros<> a(n), o(n);
        put<<<n / 256, 256>>>(a);
        usleep(300000);
        Stream s(cudaStreamNonBlocking);
        get<<<n / 256, 256, 0, s>>>(a, o);
    }
}

CASE(fences_do_not_order_streams) {
    __global__ void kernel(int *a, unsigned *count, int v) {
        a[global_id()] = v; // finds race
        __threadfence();
        if (!threadIdx.x && atomicInc(count, 99) == 98) count[1] = 0;
    }
    void run() {
        Zeros<> a(64);
        Zeros<unsigned> c(2), d(2);
        Stream s, t;
        kernel<<<2, 32, 0, s>>>(a, c, 1);
        kernel<<<2, 32, 0, t>>>(a, d, 2);
    }
}

CASE(program_crashes_after_its_launch) {
    __device__ int x[4];
    __global__ void kernel() {
        x[threadIdx.x] = 1; // finds out-of-bounds
    }
    void run() {
        kernel<<<1, 5>>>();
        abort();
    }
}

CASE(a_kernel_waits_for_its_whole_stream) {
    __global__ void make(int *d, volatile int *f) {
        *d = 5;
        __threadfence();
        *f = 1;
    }
    __global__ void wait(volatile int *f) {
        while (!*f) {
        }
    }
    __global__ void use(int *d) { d[1] = d[0]; }
    void run() {
        Zeros<> d(2), f(1);
        Stream s, t;
        make<<<1, 1, 0, s>>>(d, f);
        wait<<<1, 1, 0, t>>>(f);
        use<<<1, 1, 0, t>>>(d);
    }
}
