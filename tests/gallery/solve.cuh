// Behind<kernel>::solve starts a kernel as most people's launchers do: it waits, and exits after an error.
#include <cstdlib>

template <auto KERNEL> struct Behind;

template <class... Parameters, void (*KERNEL)(Parameters...)> struct Behind<KERNEL> {
    static void solve(dim3 grid, dim3 block, size_t shared, Parameters... arguments) {
        KERNEL<<<grid, block, shared>>>(arguments...);
        if (cudaDeviceSynchronize() != cudaSuccess) std::exit(1);
    }
};
