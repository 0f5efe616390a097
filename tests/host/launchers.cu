// Host functions that use the GPU in the ways that real ones do.
#include <chrono>
#include <cublas_v2.h>
#include <thread>
#include <vector>

__device__ unsigned long long nanoseconds() {
    unsigned long long now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    return now;
}

// y = 2 x, after 300 us.
__global__ void slowly_double(const float *x, float *y, int n) {
    for (const unsigned long long start = nanoseconds(); nanoseconds() - start < 300000;) {
    }
    for (int i = threadIdx.x; i < n; i += blockDim.x)
        y[i] = 2 * x[i];
}

void on_stream(const float *x, float *y, int n, cudaStream_t stream) {
    slowly_double<<<1, 256, 0, stream>>>(x, y, n);
}

void waits(const float *x, float *y, int n) {
    on_stream(x, y, n, 0);
    cudaDeviceSynchronize();
}

void allocates(const float *x, float *y, int n) {
    float *between;
    cudaMalloc(&between, n * sizeof *x);
    on_stream(x, between, n, 0);
    cudaMemcpy(y, between, n * sizeof *x, cudaMemcpyDeviceToDevice);
    cudaFree(between);
}

void on_side_stream(const float *x, float *y, int n) {
    static cudaStream_t side;
    if (!side) cudaStreamCreateWithFlags(&side, cudaStreamNonBlocking);
    on_stream(x, y, n, side);
}

void resets(const float *x, float *y, int n) {
    on_stream(x, y, n, 0);
    cudaDeviceReset();
}

static std::vector<std::thread> threads;

void on_late_thread(const float *x, float *y, int n) {
    threads.emplace_back([=] {
        std::this_thread::sleep_for(std::chrono::microseconds(200));
        on_side_stream(x, y, n);
    });
}

void join_threads() {
    for (std::thread &thread : threads)
        thread.join();
    threads.clear();
}

float dot_by_cublas(const float *x, int n) {
    cublasHandle_t handle;
    float dot = -1;
    cublasCreate(&handle);
    cublasSdot(handle, n, x, 1, x, 1, &dot);
    cublasDestroy(handle);
    return dot;
}

__global__ void delegate(const float *x, float *y, int n) {
#ifdef CHILD
    slowly_double<<<1, 256>>>(x, y, n);
#endif
}

void through_a_child(const float *x, float *y, int n) {
    delegate<<<1, 1>>>(x, y, n);
}
