/* Measures the limits that the benchmarks compare with: device reads, and copies to the device.
 * Prints JSON. */
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <vector>

static constexpr size_t READ_BYTES = size_t{2} << 30;
static constexpr size_t COPY_BYTES = size_t{256} << 20;
static constexpr int RUNS = 5;

static void check(cudaError_t status)
{
    if (status != cudaSuccess) {
        fprintf(stderr, "bandwidth: %s\n", cudaGetErrorString(status));
        exit(1);
    }
}

__global__ void read_words(const uint4 *words, size_t count, unsigned *sink)
{
    unsigned folded = 0;
    for (size_t i = size_t{blockIdx.x} * blockDim.x + threadIdx.x; i < count;
         i += size_t{gridDim.x} * blockDim.x) {
        uint4 word = words[i];
        folded |= word.x | word.y | word.z | word.w;
    }
    /* Never true of zeroed memory, but the compiler must keep the loads. */
    if (folded)
        *sink = folded;
}

/* The median rate of `transfer`, in GB/s. */
template <typename Transfer> static double measure(size_t bytes, Transfer transfer)
{
    cudaEvent_t start, stop;
    check(cudaEventCreate(&start));
    check(cudaEventCreate(&stop));
    std::vector<float> times(RUNS);
    transfer();
    for (float &ms : times) {
        check(cudaEventRecord(start));
        transfer();
        check(cudaEventRecord(stop));
        check(cudaEventSynchronize(stop));
        check(cudaEventElapsedTime(&ms, start, stop));
    }
    std::sort(times.begin(), times.end());
    return bytes / 1e6 / times[RUNS / 2];
}

int main()
{
    cudaDeviceProp device;
    check(cudaGetDeviceProperties(&device, 0));
    size_t read_bytes = std::min(READ_BYTES, device.totalGlobalMem / 4);

    void *memory, *pinned;
    std::vector<char> pageable(COPY_BYTES, 1);
    check(cudaMalloc(&memory, read_bytes));
    check(cudaMemset(memory, 0, read_bytes));
    check(cudaMallocHost(&pinned, COPY_BYTES));

    double read = measure(read_bytes, [&] {
        read_words<<<device.multiProcessorCount * 32, 512>>>(
            static_cast<uint4 *>(memory), read_bytes / sizeof(uint4), static_cast<unsigned *>(memory));
        check(cudaGetLastError());
    });
    auto copy_from = [&](const void *source) {
        return measure(COPY_BYTES,
                       [&] { check(cudaMemcpy(memory, source, COPY_BYTES, cudaMemcpyHostToDevice)); });
    };
    printf("{\"name\": \"%s\", \"memory_mb\": %zu, \"read_gb_s\": %.1f, \"pinned_copy_gb_s\": %.1f, "
           "\"pageable_copy_gb_s\": %.1f}\n",
           device.name, device.totalGlobalMem >> 20, read, copy_from(pinned), copy_from(pageable.data()));
    return 0;
}
