// Which tiles a block works on. If they all fit on the GPU at once, the grid has their shape, and a block
// finds its one tile with no division. Otherwise the grid is persistent: it has a block for each
// multiprocessor, and its clusters take the assignments of a GemmSchedule in turns. To keep b, each takes a
// run of them instead, down the columns of c.
#pragma once

#include "kernels/tile/schedule.cuh"
#include "kernels/tile/wgmma/tile.cuh"

// A block's share of an Assignment. A negative depth says that there are no more.
struct alignas(16) Job {
    int batch, row, column, first_k, depth, partial;
};

template <typename Tile> class Scheduler {
    using Cluster = typename Tile::Cluster;

    const WgmmaSetup &setup;
    const GemmSchedule &schedule;
    u32 index = 0, stride = 0, end = 0;

    __device__ Job job_at(u32 batch, u32 down, u32 across, int first_k, int depth, int partial) const {
        return {int(batch),
                min(int(down * setup.rows), setup.last_row),
                min(int(across * Tile::BN), setup.last_column),
                first_k,
                depth,
                partial};
    }

    __device__ Job only_job() const {
        u32 batch = blockIdx.z / Cluster::K, part = Cluster::own_k();
        int partial = -1;
        if constexpr (Tile::JOBS == WGMMA_ONE_PART) {
            batch = setup.batched ? blockIdx.z / setup.parts : 0, part = blockIdx.z - batch * setup.parts;
            const u32 down = blockIdx.x / Cluster::M, across = blockIdx.y / Cluster::N;
            const u32 tile = (batch * schedule.tiles_across + across) * schedule.tiles_down + down;
            partial = tile * schedule.splits + part / Cluster::K;
        }
        const int first_k = part ? min(int(part) * setup.part_depth, setup.k) : 0;
        return job_at(batch, blockIdx.x, blockIdx.y, first_k, min(setup.part_depth, setup.k - first_k),
                      partial);
    }

    __device__ Job current() const {
        if (index >= end) return {0, 0, 0, 0, -1, 0};
        const Assignment assignment = assign_block(schedule, setup.k, index);
        const TilePlace place = place_tile<1, 1>(schedule, assignment.tile);
        return job_at(place.batch, u32(place.row) * Cluster::M + Cluster::own_m(),
                      u32(place.column) * Cluster::N + Cluster::own_n(), assignment.first_k, assignment.depth,
                      assignment.partial);
    }

  public:
    __device__ Scheduler(const WgmmaSetup &setup, const GemmSchedule &schedule)
        : setup(setup), schedule(schedule) {}

    __device__ Job first() {
        if (!Tile::PERSISTENT) return only_job();
        index = blockIdx.x / Cluster::M, stride = gridDim.x / Cluster::M;
        end = schedule.whole_tiles + schedule.split_tiles * schedule.splits;
        if (setup.keeps_b) {
            const u32 run = ceil_div(end, stride);
            index *= run, stride = 1, end = min(end, index + run);
        }
        return current();
    }

    __device__ Job next() {
        index += stride;
        return current();
    }

    // A tile of `partials` is a whole cluster's.
    __device__ Work work_of(const Job &job) const {
        const int pitch = Cluster::N * Tile::BN;
        const i64 partial =
            i64(job.partial * int(Cluster::M) + int(Cluster::own_m())) * int(setup.rows * pitch);
        return {job.batch, job.row, job.column, job.first_k, job.depth, partial + Cluster::own_n() * Tile::BN,
                pitch};
    }
};
