// Ways to run one kernel of 500 microseconds, some of which a pair of events would miss.
#include <chrono>
#include <thread>

__global__ void idle() {
    unsigned long long start, now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
    do
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    while (now - start < 500000);
}

static cudaStream_t new_stream() {
    cudaStream_t stream;
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    return stream;
}

void plain() {
    idle<<<1, 1>>>();
}

void synchronised() {
    idle<<<1, 1>>>();
    cudaDeviceSynchronize();
}

void with_workspace() {
    void *workspace;
    cudaMalloc(&workspace, 1 << 20);
    idle<<<1, 1>>>();
    cudaFree(workspace);
}

void after_a_wait() {
    cudaDeviceSynchronize();
    idle<<<1, 1>>>();
}

void on_a_kept_stream() {
    static const cudaStream_t stream = new_stream();
    idle<<<1, 1, 0, stream>>>();
}

void on_a_new_stream() {
    const cudaStream_t stream = new_stream();
    idle<<<1, 1, 0, stream>>>();
    cudaStreamDestroy(stream);
}

void on_a_joined_thread() {
    std::thread(on_a_kept_stream).join();
}

static std::thread straggler;

void join_straggler() {
    if (straggler.joinable()) straggler.join();
}

void after_returning() {
    join_straggler();
    straggler = std::thread([] {
        std::this_thread::sleep_for(std::chrono::microseconds(50));
        on_a_kept_stream();
    });
}
