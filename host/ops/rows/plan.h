/* How tuned lays its threads over the rows. kernels/rows/team.cuh and tile.cuh explain the terms. */
#pragma once

#include "ops/rows/problem.h"

/* tuned's parameters. Each that is left at 0 is chosen to suit the problem and the others. */
enum { ROWS_LANES, ROWS_TEAMS, ROWS_GROUPS, ROWS_PACKETS };

typedef struct {
    int64_t lanes, teams, groups; /* the block */
    int64_t packets, alignment;
    bool dense;      /* out has whole packets */
    uint32_t shifts; /* as in RowsArgs */
    int64_t parts, tiles;
    int64_t notes, summary_bytes; /* of a row's board, and of a note's value */
    int64_t shared_bytes;
    int64_t lag; /* see normalise.cuh */
} RowsPlan;

RowsPlan rows_plan(const RowsProblem *problem, const int *params, const DeviceInfo *device);
