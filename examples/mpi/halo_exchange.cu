// Heat spreads over a plate that is cut into horizontal strips, one for each MPI rank and its device. After each step,
// neighbours swap their edge rows through host memory.
//
//   lockstep cc -ccbin mpicxx examples/mpi/halo_exchange.cu -o halo_exchange
//   lockstep run mpirun -n 4 ./halo_exchange
#include "../example.h"

#include <mpi.h>

constexpr int WIDTH = 256, ROWS = 64, STEPS = 20; // ROWS for each rank

// The plate's rim never changes.
__host__ __device__ float relax(const float *plate, int x, int y) {
    const float *cell = &plate[y * WIDTH + x];
    return x == 0 || x == WIDTH - 1 ? *cell : 0.25f * (cell[-1] + cell[1] + cell[-WIDTH] + cell[WIDTH]);
}

// Rows 0 and ROWS + 1 of a strip are its halo.
__global__ void step(const float *in, float *out) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y + 1;
    out[y * WIDTH + x] = relax(in, x, y);
}

// Sends one row to the rank `to`, and replaces another with the row that comes from the rank `from`.
void shift_row(float *strip, int sent_row, int to, int received_row, int from) {
    auto row = from_device(strip + sent_row * WIDTH, WIDTH);
    MPI_Sendrecv_replace(row.data(), WIDTH, MPI_FLOAT, to, 0, from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (from != MPI_PROC_NULL)
        CHECK(cudaMemcpy(strip + received_row * WIDTH, row.data(), WIDTH * sizeof(float), cudaMemcpyHostToDevice));
}

// Each rank on a machine takes another of its devices.
int choose_device() {
    MPI_Comm machine;
    int local_rank, devices;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    MPI_Comm_rank(machine, &local_rank);
    MPI_Comm_free(&machine);
    CHECK(cudaGetDeviceCount(&devices));
    CHECK(cudaSetDevice(local_rank % devices));
    return local_rank % devices;
}

std::vector<float> solve_on_host(std::vector<float> plate, int rows) {
    std::vector<float> next = plate;
    for (int i = 0; i < STEPS; i++, plate.swap(next))
        for (int y = 1; y <= rows; y++)
            for (int x = 0; x < WIDTH; x++) next[y * WIDTH + x] = relax(plate.data(), x, y);
    return plate;
}

int main(int argc, char **argv) {
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    printf("rank %d uses device %d\n", rank, choose_device());
    int above = rank > 0 ? rank - 1 : MPI_PROC_NULL, below = rank < ranks - 1 ? rank + 1 : MPI_PROC_NULL;

    auto plate = random_values<float>((ranks * ROWS + 2) * WIDTH, 100); // the same on every rank
    std::vector<float> start(plate.begin() + rank * ROWS * WIDTH, plate.begin() + ((rank + 1) * ROWS + 2) * WIDTH);
    float *strip = to_device(start), *next = to_device(start);
    for (int i = 0; i < STEPS; i++) {
        step<<<dim3(WIDTH / 128, ROWS), 128>>>(strip, next);
        std::swap(strip, next);
        shift_row(strip, 1, above, ROWS + 1, below);
        shift_row(strip, ROWS, below, 0, above);
    }
    auto mine = from_device(strip + WIDTH, ROWS * WIDTH);
    for (float *array : {strip, next}) CHECK(cudaFree(array));

    auto result = plate;
    MPI_Gather(mine.data(), ROWS * WIDTH, MPI_FLOAT, &result[WIDTH], ROWS * WIDTH, MPI_FLOAT, 0, MPI_COMM_WORLD);
    MPI_Finalize();
    return rank == 0 ? verdict("halo exchange", result, solve_on_host(plate, ranks * ROWS)) : 0;
}
