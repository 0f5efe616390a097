// CUB's algorithms, for the emulator's stand-in for the CUDA runtime.
#include <cub/block/block_load.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/block/block_store.cuh>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>

// Sorts 512 values, and writes their prefix sums and then their total.
__global__ void in_a_block(const int *x, int *y) {
    using Load = cub::BlockLoad<int, 128, 4, cub::BLOCK_LOAD_WARP_TRANSPOSE>;
    using Sort = cub::BlockRadixSort<int, 128, 4>;
    using Reduce = cub::BlockReduce<int, 128>;
    using Scan = cub::BlockScan<int, 128>;
    using Store = cub::BlockStore<int, 128, 4, cub::BLOCK_STORE_TRANSPOSE>;
    __shared__ union {
        Load::TempStorage load;
        Sort::TempStorage sort;
        Reduce::TempStorage reduce;
        Scan::TempStorage scan;
        Store::TempStorage store;
    } room;
    int items[4];
    Load(room.load).Load(x, items);
    __syncthreads();
    Sort(room.sort).Sort(items);
    __syncthreads();
    int total = Reduce(room.reduce).Sum(items);
    __syncthreads();
    Scan(room.scan).InclusiveSum(items, items);
    __syncthreads();
    Store(room.store).Store(y, items);
    if (threadIdx.x == 0) y[512] = total;
}

void block(const int *x, int *y) {
    in_a_block<<<1, 128>>>(x, y);
}

template <class Call> cudaError_t with_workspace(Call call) {
    void *workspace = nullptr;
    size_t bytes = 0;
    call(workspace, bytes);
    cudaMalloc(&workspace, bytes);
    cudaError_t error = call(workspace, bytes);
    cudaFree(workspace);
    return error;
}

cudaError_t scan(const int *x, int *y, int n) {
    return with_workspace(
        [=](void *w, size_t &bytes) { return cub::DeviceScan::InclusiveSum(w, bytes, x, y, n); });
}

cudaError_t sum(const int *x, int *y, int n) {
    return with_workspace([=](void *w, size_t &bytes) { return cub::DeviceReduce::Sum(w, bytes, x, y, n); });
}

cudaError_t sort(const int *x, int *y, int n) {
    return with_workspace(
        [=](void *w, size_t &bytes) { return cub::DeviceRadixSort::SortKeys(w, bytes, x, y, n); });
}

// In place, so a block writes where others have read.
cudaError_t keep_odd(int *x, int *count, int n) {
    auto is_odd = [] __device__(int value) { return value % 2 != 0; };
    return with_workspace(
        [=](void *w, size_t &bytes) { return cub::DeviceSelect::If(w, bytes, x, count, n, is_odd); });
}
