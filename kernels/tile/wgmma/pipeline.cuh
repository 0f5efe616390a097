// A ring of stages in shared memory, which producers fill and the consumer warps drain. Each stage has two
// barriers: `full` ends a phase when its bytes have landed, and `empty` when every consumer warp that shares
// them has finished with it. The ring runs on from one tile to the next, so the loads of a tile start while
// the one before is still being summed.
//
// A step of a small tile takes only 128 cycles. So all that a step needs is kept ready and moves on by
// additions, and two producers can take turns. Finding the next job takes divisions, so the producers do it
// while they wait, and leave the consumers a note.
#pragma once

#include "kernels/ptx/tma.cuh"
#include "kernels/tile/wgmma/scheduler.cuh"

constexpr int PRODUCER_WARPS = 2;

// The addresses of the two parts of a stage, and the barrier that counts their bytes.
struct Stage {
    u32 a, b;
    Mbarrier full;
};

// A thread's position in the ring, and in its block's list of work.
template <typename Tile> class Pipeline {
  public:
    using Cluster = typename Tile::Cluster;

    const WgmmaSetup &setup;
    const int warp;

  private:
    static constexpr u32 PAIR_BYTES = 16, EMPTY = 8; // of a stage's barriers

    const u32 base = shared_address(Tile::shared());
    u32 stage = 0;
    u32 lap = 0;                            // only its parity
    int turn = warp - Tile::CONSUMER_WARPS; // the steps until this producer's next
    Scheduler<Tile> scheduler;
    Job job;
    u32 notes = 0; // so far

    // The producers are at most a job for each stage ahead.
    __device__ Job &next_note() {
        constexpr int NOTES = 32;
        static_assert(NOTES > WGMMA_MAX_STAGES + 1 && NOTES * sizeof(Job) <= WGMMA_CONTROL_BYTES / 2);
        return reinterpret_cast<Job *>(Tile::shared() + WGMMA_CONTROL_BYTES / 2)[notes++ % NOTES];
    }

    __device__ void read_note() {
        const Job note = next_note();
        job = {uniform(note.batch),   uniform(note.row),   uniform(note.column),
               uniform(note.first_k), uniform(note.depth), uniform(note.partial)};
    }

    __device__ Mbarrier full() const { return {base + stage * PAIR_BYTES}; }
    __device__ Mbarrier empty() const { return {full().address + EMPTY}; }

    __device__ void advance() {
        if (++stage == setup.stages) stage = 0, lap ^= 1;
    }

    // A warp sets up one barrier at a time, so a warpgroup shares the job.
    __device__ void set_up_barriers() const {
        constexpr int WARPS = WARPGROUP_SIZE / WARP_SIZE;
        if (warp >= WARPS || !elected()) return;
#pragma unroll
        for (int i = 0; i < WGMMA_MAX_STAGES; i += WARPS) {
            Mbarrier{base + (i + warp) * PAIR_BYTES}.init(1);
            Mbarrier{base + (i + warp) * PAIR_BYTES + EMPTY}.init(Cluster::SHARERS * Tile::CONSUMER_WARPS);
        }
        if (Cluster::K > 1 && warp == 0) spare_barrier().init(1);
        mbarrier_publish();
    }

  public:
    // The producers and consumers of the whole cluster take part.
    __device__ Pipeline(const WgmmaSetup &setup, const GemmSchedule &schedule, int warp, bool sets_up)
        : setup(setup), warp(warp), scheduler(setup, schedule) {
        if (sets_up) set_up_barriers();
        job = scheduler.first();
        named_sync<ALL_SET_UP, (Tile::CONSUMER_WARPS + PRODUCER_WARPS) * WARP_SIZE>();
        if (Cluster::SHARERS > 1) cluster_sync();
        if (setup.early) wait_for_previous_kernel();
    }

    // For one phase, with one arrival.
    __device__ Mbarrier spare_barrier() const {
        return {base + WGMMA_MAX_STAGES * PAIR_BYTES};
    }

    // Each `visit(work)` must call `produce` or `consume` once.
    template <typename Visit> __device__ void for_each_work(Visit visit) {
#pragma unroll 1
        while (!Tile::PERSISTENT || job.depth >= 0) {
            visit(scheduler.work_of(job));
            if (!Tile::PERSISTENT) break;
            if (warp < Tile::CONSUMER_WARPS) read_note();
        }
    }

    // The rows of a block's work that this warp sums. Those beyond a short tile lie beyond any matrix.
    __device__ Work own_strip(const Work &work) const {
        Work strip = work.from(warp * STRIP_ROWS, 0);
        if (Tile::CONSUMERS == 1 && warp * STRIP_ROWS >= setup.rows) strip.row = 1 << 30;
        return strip;
    }

    __device__ bool produces() const {
        return u32(turn) < setup.producers;
    }

    // `load(step, stage)` must bring this many lines to the stage.
    template <typename Load> __device__ void produce(int steps, u32 lines, Load load) {
#pragma unroll 1
        for (int step = 0; step < steps; step++, advance()) {
            if (Tile::PERSISTENT && step == steps - 1) {
                job = scheduler.next();
                Job &note = next_note();
                if (turn == 0) note = job;
            }
            if (turn-- > 0) continue;
            turn = setup.producers - 1;
            empty().wait(lap ^ 1);
            full().arrive_expecting(lines * LINE_BYTES);
            const u32 a = base + Tile::STAGES_OFFSET + stage * setup.stage_sixteens * 16;
            load(step, Stage{a, a + setup.a_lines * LINE_BYTES, full()});
        }
    }

    // A producer's last act. A block must not leave while its neighbours may still arrive at its barriers.
    __device__ void close() {
#pragma unroll 1
        for (int i = 0; Cluster::SHARERS > 1 && i < setup.stages; i++, advance())
            empty().wait(lap ^ 1);
    }

    // Adds `steps` stages to `sums` (see sums.cuh). `meanwhile(steps_left)` is called once a step, to use the
    // time that the tensor cores take.
    template <typename Sums, typename Meanwhile>
    __device__ void consume(int steps, Sums &sums, Meanwhile meanwhile) {
        const u32 stages = base + Tile::STAGES_OFFSET;
        const u32 a = wgmma_descriptor(stages + warp / 4 * Tile::PANEL_BYTES, Tile::PANEL_BYTES);
        const u32 b = wgmma_descriptor(stages + setup.a_lines * LINE_BYTES, Tile::PANEL_BYTES);
        // A lane tells each block that shares a stage when this warp has finished with it.
        const bool tells = lane_index() < Cluster::SHARERS;
        const u32 told = Cluster::rank_of(tells ? lane_index() : 0, 0, Cluster::own_k());
        const u32 first_empty = Mbarrier{base + EMPTY}.in_block(told).address;
        Mbarrier used = {0};
        const auto release = [&] { used.arrive_remotely_if(tells && used.address); };
        // In a block's only job, the second warpgroup lets the first finish, whose results then leave while
        // the tensor cores are still busy.
        constexpr bool LEADS = Tile::CONSUMERS == 2 && Tile::JOBS == WGMMA_ONE_TILE && !Sums::PROMOTED;
        const int lead = LEADS ? min(int(setup.lead), steps) : 0;
        __builtin_assume(Cluster::K > 1 || steps > 0); // only a cluster can have more blocks than steps
        const int waits_at = warp >= 4 ? lead - 1 : -1;
#pragma unroll 1
        for (int steps_left = steps - 1; steps_left >= 0; steps_left--, advance()) {
            const u32 offset = stage * setup.stage_sixteens;
            full().wait(lap);
            if (LEADS && steps_left == waits_at) named_sync<FIRST_FINISHED, 2 * WARPGROUP_SIZE>();
            sums.add(a + offset, b + offset, release);
            used = {first_empty + stage * PAIR_BYTES};
            meanwhile(steps_left);
        }
        if (lead > 0 && warp < 4) named_arrive<FIRST_FINISHED, 2 * WARPGROUP_SIZE>();
        wgmma_wait<0>();
        release();
    }
};

// Runs a block, whose warps have different roles. The consumers call `consume(pipeline)`. In the last
// warpgroup, a lane of each producer calls `produce(pipeline)`, and the other two warps call `assist(0 or
// 1)`.
//
// All warpgroups start with an equal share of the registers. If the consumers hold so much that they need
// more, the last keeps only PRODUCER_REGISTERS.
template <typename Tile, int HELD_REGISTERS, int PRODUCER_REGISTERS = 40, typename Produce, typename Consume,
          typename Assist>
__device__ void run_block(const WgmmaSetup &setup, const GemmSchedule &schedule, Produce produce,
                          Consume consume, Assist assist) {
    constexpr int SHARE = 65536 / Tile::THREADS / 8 * 8;
    constexpr int GROWN = (SHARE + (SHARE - PRODUCER_REGISTERS) / Tile::CONSUMERS) / 8 * 8;
    constexpr bool TRADES = Tile::CONSUMERS > 1 && HELD_REGISTERS + 72 >= SHARE;
    const int warp = warp_index();
    if (warp >= Tile::CONSUMER_WARPS) {
        if constexpr (TRADES) warpgroup_shrink<PRODUCER_REGISTERS>();
        if (const int spare = warp - Tile::CONSUMER_WARPS - PRODUCER_WARPS; spare >= 0) return assist(spare);
        Pipeline<Tile> pipeline(setup, schedule, warp, false);
        if (pipeline.produces() && elected()) produce(pipeline);
    } else {
        Pipeline<Tile> pipeline(setup, schedule, warp, true);
        let_next_kernel_start();
        if constexpr (TRADES) warpgroup_grow<GROWN>();
        consume(pipeline);
    }
}
