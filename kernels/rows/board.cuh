// A row that is too long for one block is cut into parts. Each block keeps its part in shared memory, posts a
// summary of it on a board in global memory, and waits for the summaries that it needs. That costs a few
// microseconds, during which the SM's other blocks keep the memory busy.
//
// A team reads one note a member. So with more parts than members, the board is a tree: the last of each
// family of parts merges the family's notes, and posts the result a level up. No note waits for more than its
// own family, so there is no chain through the row. And which notes are merged, in which order, does not
// depend on timing, as it does in a decoupled look-back. So results repeat bit for bit.
#pragma once

#include "kernels/ptx/cluster.cuh"
#include "kernels/rows/tile.cuh"

// Each word travels with its own flag in one 8-byte access, so no fence has to order the two.
template <class Value> struct Note {
    static constexpr u64 POSTED = u64(1) << 32;
    volatile u64 words[Words<Value>::COUNT];

    __device__ void post(Value value) {
        const auto split = Words<Value>::of(value);
        for (int i = 0; i < split.COUNT; i++)
            words[i] = POSTED | split.words[i];
    }

    __device__ Value await() const {
        Words<Value> split;
        u64 flags;
        do {
            flags = POSTED;
            for (int i = 0; i < split.COUNT; i++) {
                const u64 word = words[i];
                split.words[i] = u32(word);
                flags &= word;
            }
        } while (!flags);
        return split.value();
    }
};

// One row's notes, and a block's place among them.
template <class Monoid, class Tile> struct Board {
    using Team = typename Tile::Team;
    using Value = typename Monoid::Value;

    struct Level {
        Note<Value> *notes;
        int count, own;

        __device__ bool is_top() const { return count <= Team::size(); }
        __device__ int elders() const { return own & (Team::size() - 1); }
        __device__ bool ends_family() const { return elders() == Team::size() - 1 || own == count - 1; }

        __device__ Level above() const {
            const int bits = __ffs(Team::size()) - 1;
            return {notes + count, ((count - 1) >> bits) + 1, own >> bits};
        }

        // This member's share of the first `wanted` notes of the family.
        __device__ Value read(int wanted) const {
            Value value = Monoid::identity();
            if (Team::member() < wanted) value = notes[own - elders() + Team::member()].await();
            __syncwarp();
            return value;
        }
    };

    Team team;
    Level bottom;

    __device__ explicit Board(const Tile &tile) : team(tile.team) {
        const RowsArgs &args = tile.args;
        bottom = {reinterpret_cast<Note<Value> *>(args.board) + tile.row * args.notes, args.parts, tile.part};
        wait_for_previous_kernel(); // which clears the board while this one loads
    }

    // Waits only for earlier parts.
    __device__ void post(Value summary) const {
        for (Level level = bottom;; level = level.above()) {
            if (Team::member() == 0) level.notes[level.own].post(summary);
            if (level.is_top() || !level.ends_family()) return;
            summary = team.template merge<Monoid>(level.read(level.elders() + 1)).all;
        }
    }

    // The summary of all earlier parts.
    __device__ Value before() const {
        Value share = Monoid::identity();
        for (Level level = bottom; level.own > 0; level = level.above())
            share = Monoid::merge(level.read(level.elders()), share);
        return team.template merge<Monoid>(share).all;
    }

    // The summary of the whole row. Every part's block must have started, or have room to.
    __device__ Value all() const {
        Level level = bottom;
        while (!level.is_top())
            level = level.above();
        return team.template merge<Monoid>(level.read(level.count)).all;
    }
};
