-- A copy by Hopper's tensor memory accelerator, against the plain one. The sizes are no multiples of the box.
local args = gpu.args {rows = 5000, columns = 4000, box = {32, 128}}
if not gpu.info().cuda then return print("tma_copy needs a gpulua that was built with CUDA") end

local has_tma = (gpu.info().compute or 0) >= 90
local copy = gpu.kernel {
  file = "kernels/tma_copy.cu",
  defines = {BOX_ROWS = args.box[1], BOX_COLUMNS = args.box[2]},
  arch = has_tma and gpu.info().arch or "sm_90a",
}
print(copy)
if not has_tma then return print("compiled; running it needs a GPU from sm_90 on") end

local x = gpu.randn {args.rows, args.columns}
local y = gpu.empty(x.shape)
local from, to = gpu.tensor_map(x, {box = args.box}), gpu.tensor_map(y, {box = args.box})
local grid = {math.ceil(args.columns / args.box[2]), math.ceil(args.rows / args.box[1])}

local race = gpu.race({
  tma = function() copy:launch({grid = grid, block = 1}, from, to) end,
  plain = function() y:copy(x) end,
}, {baseline = "plain", bytes = 8 * x:numel(), out = y, expect = gpu.approx(x, {atol = 0})})
print(race)
race:assert_ok()
