// Depthwise convolution of dense NCHW, by way of shared memory (sm_90).
//
// A short row is seldom whole sectors, so threads that write rows leave L2 to piece them together. But a run
// of planes is contiguous: the TMA brings it in one copy, and takes the results away in another.
#include "kernels/conv/depthwise/slide.cuh"
#include "kernels/ptx/cp_async.cuh"
#include "kernels/ptx/tma.cuh"

// One axis of a plane: its sizes in x and in out, and the padding before it.
template <int IN_, int OUT_, int PADDING_> struct Side {
    static constexpr int IN = IN_, OUT = OUT_, PADDING = PADDING_;
};

// Where a patch lies along a Side. With the sizes as constants, only what can cross an edge is tested.
template <class Along, class Plane> struct PlaceOnSide : Plane {
    using Plane::IN, Plane::OUT, Plane::PADDING;
    static constexpr int PATCHES = ceil_div(OUT, Along::OUTPUTS);
    static constexpr int LAST_OUT = (PATCHES - 1) * Along::OUTPUTS,
                         LAST_IN = LAST_OUT * Along::STRIDE - PADDING;

    int first_out, first_in;

    __device__ explicit PlaceOnSide(int patch)
        : first_out(patch * Along::OUTPUTS), first_in(first_out * Along::STRIDE - PADDING) {}

    __device__ bool has_input(int i) const {
        return (i >= PADDING || first_in + i >= 0) && (LAST_IN + i < IN || first_in + i < IN);
    }
    __device__ bool has_output(int i) const { return LAST_OUT + i < OUT || first_out + i < OUT; }
};

template <typename T, class Rows, class Columns> struct PlanePatch {
    const Rows down;
    const Columns across;
    const T *x; // of the plane
    T *out;

    // The plane's width is a multiple of a load's, so a load is wholly inside it or wholly in the padding.
    template <class Values> __device__ Values load(int row, int column) const {
        if (!down.has_input(row) || !across.has_input(column)) return {};
        return reinterpret_cast<const Values &>(
            x[(down.first_in + row) * Columns::IN + across.first_in + column]);
    }

    template <class Values> __device__ void store(int row, int column, const Values &values) const {
        if (!down.has_output(row) || !across.has_output(column)) return;
        reinterpret_cast<Values &>(out[(down.first_out + row) * Columns::OUT + across.first_out + column]) =
            values;
    }
};

// A block has PLANES planes, and a thread for each of their patches. In x and in out, so many planes are a
// multiple of 16 bytes, and so are those that are left for the last block.
template <typename T, class Down, class Across, class Wide, class Height, class Width, int PLANES,
          int THREADS, int RESIDENT>
__global__ void __launch_bounds__(THREADS, RESIDENT) depthwise_whole_planes(const DepthwiseArgs args) {
    using Rows = PlaceOnSide<Down, Height>;
    using Columns = PlaceOnSide<Across, Width>;
    constexpr int PATCHES = Rows::PATCHES * Columns::PATCHES;
    static_assert(THREADS == PLANES * PATCHES);
    using In = T[Height::IN * Width::IN];
    using Out = T[Height::OUT * Width::OUT];
    struct Shared {
        In x[PLANES];
        Out out[PLANES];
        u64 arrived;
    };
    Shared &shared = shared_memory<Shared>();
    const Mbarrier arrived = {shared_address(&shared.arrived)};

    const ConvArgs &conv = args.conv;
    const u32 first = blockIdx.x * PLANES, count = min(u32(conv.batch) * u32(conv.groups) - first, PLANES);
    const bool leads = threadIdx.x == 0;
    if (leads) {
        arrived.init(1);
        mbarrier_publish();
        arrived.arrive_expecting(count * sizeof(In));
        tma_load_bytes(shared_address(shared.x), arrived, static_cast<const In *>(conv.x.data) + first,
                       count * sizeof(In));
    }

    const u32 patch = threadIdx.x % PATCHES, plane = threadIdx.x / PATCHES;
    Slider<T, Down, Across, Wide, 0, PlanePatch<T, Rows, Columns>> thread(
        {Rows(patch / Columns::PATCHES), Columns(patch % Columns::PATCHES), shared.x[plane],
         shared.out[plane]});
    u32 number = first + plane;
    thread.read_filter(conv, take_digit(number, args.counts.filters));
    __syncthreads();

    arrived.wait(0);
    if (plane < count) thread.slide();
    fence_for_async_reads();
    __syncthreads();
    if (leads) {
        tma_store_bytes(shared_address(shared.out), static_cast<Out *>(conv.out.data) + first,
                        count * sizeof(Out));
        tma_wait_for_reads<0>();
    }
}
