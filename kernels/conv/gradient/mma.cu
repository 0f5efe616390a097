// The tuned gradient of the weights in f16 and bf16, on the tensor cores of every GPU but Hopper. Both
// operands are rows of channels, so both are MN-major. dy is a plain matrix, and x is gathered.
#include "kernels/conv/gradient/weight_args.h"
#include "kernels/conv/implicit/indices.cuh"
#include "kernels/tile/mainloop.cuh"
#include "kernels/tile/mma/loader.cuh"
#include "kernels/tile/mma/sums.cuh"
#include "kernels/tile/store.cuh"

// A thread copies one chunk of one tap, from a few positions at each step.
template <typename Tile, typename In>
struct InputLoader : PanelCopies<SwizzledPanel<In, Tile::BN, Tile::BK, MAJOR_MN>, Tile::THREADS> {
    using Layout = SwizzledPanel<In, Tile::BN, Tile::BK, MAJOR_MN>;
    using Copies = PanelCopies<Layout, Tile::THREADS>;

    const In *x;
    const Position *at;
    Position ahead[Copies::PASSES]; // read a step early, or the copies would wait for them
    Tap tap;
    int depth;
    bool exists;

    __device__ InputLoader(const WeightGradArgs &args, const Work &work)
        : x(group_of_x<In>(args.implicit.conv, work.batch)),
          at(static_cast<const Position *>(args.positions) + work.first_k), depth(work.depth) {
        const u32 column = work.column + Copies::chunk() * (CHUNK_BYTES / sizeof(In));
        tap = Tap::of(args.implicit, column);
        exists = column < args.implicit.depth;
    }

    __device__ void read_ahead(const Position *first) {
#pragma unroll
        for (int pass = 0; pass < Copies::PASSES; pass++)
            ahead[pass] = first[Copies::row(pass)];
    }

    __device__ void copy_rows(u32 to, int count) {
#pragma unroll
        for (int pass = 0; pass < Copies::PASSES; pass++)
            Copies::copy(to, pass, exists && Copies::row(pass) < count && !(ahead[pass].outside & tap.bits),
                         x + (ahead[pass].x_offset + tap.x_offset));
    }

    __device__ void load_first(u32 to, int ragged) {
        read_ahead(at + depth - ragged);
        copy_rows(to, ragged);
        read_ahead(at);
    }

    __device__ void load(u32 to, bool wanted) {
        copy_rows(to, wanted ? Tile::BK : 0);
        if (wanted) read_ahead(at += Tile::BK);
    }
};

template <typename Tile, int RESIDENT, typename In>
__global__ void __launch_bounds__(Tile::THREADS, RESIDENT)
    mma_weight_grad(const __grid_constant__ WeightGradArgs args) {
    const GemmArgs &gemm = args.work.gemm;
    const Work work = Tile::own_work(args.work.schedule, gemm.k);

    MmaSums<Tile, In> sums;
    ChunkLoader<Tile, In, Tile::BM, MAJOR_MN> dy(gemm.a, int(gemm.m), work.row, work);
    InputLoader<Tile, In> x(args, work);
    mma_mainloop(sums, dy, x, work.depth);

    Tile::for_each_strip(work, gemm.m, gemm.n, [&](int i, const Work &strip) {
        if (work.partial < 0)
            store_strip(sums.values[i], Product<In, In, f32>(gemm, work.batch), strip.row, strip.column);
        else
            store_partials(sums.values[i], args.work.schedule, strip);
    });
}
