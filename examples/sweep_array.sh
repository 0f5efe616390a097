#!/bin/sh
# Runs a sweep as a Slurm job array, one shard for each task. The script's sweep must name a journal.
#
#   sbatch --array=1-8 examples/sweep_array.sh examples/sweep.lua --journal sgemm.jsonl
#   gpulua report sgemm.*of8.jsonl -o sgemm.html
#
# If tasks run out of time or lose their node, submit the same array again: finished points are not repeated.
#SBATCH --job-name=gpulua-sweep
#SBATCH --gpus=1
#SBATCH --cpus-per-task=8
#SBATCH --time=1:00:00
#SBATCH --output=sweep-%A-%a.log
set -eu

# Naming the device makes a node with no usable GPU an error, where it would fall back to the CPU.
export GPULUA_DEVICE="${GPULUA_DEVICE:-cuda}"
export GPULUA_SHARD="$SLURM_ARRAY_TASK_ID/$SLURM_ARRAY_TASK_COUNT"
exec gpulua "$@"
