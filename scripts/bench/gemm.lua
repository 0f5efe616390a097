-- tuned against cuBLAS on nine standard problems, or with --random N on seeded shapes and transpositions.
local format = require "gpu.format"

local args = gpu.args {dtype = "f32", precision = "ieee", random = 0, seconds = 0.1}

local STANDARD = {
  {512, 512, 512}, {1024, 1024, 1024}, {2048, 2048, 2048}, {4096, 4096, 4096}, {8192, 8192, 8192},
  {4097, 4097, 4097}, {128, 128, 65536}, {8192, 8192, 256}, {16, 8192, 8192},
}

--- Sizes are log-uniform from 64 to 8192. Every other problem is rounded to multiples of 8, as most real
--- ones are.
local function random_problems(count)
  math.randomseed(1)
  local problems = {}
  for i = 0, count - 1 do
    local multiple = i // 4 % 2 == 0 and 8 or 1
    local function size()
      return math.floor(2 ^ (6 + 7 * math.random())) // multiple * multiple
    end
    problems[i + 1] = {size(), size(), size(), transpose_a = i & 1 ~= 0, transpose_b = i & 2 ~= 0}
  end
  return problems
end

local function operand(rows, columns, transposed)
  local shape, opts = transposed and {columns, rows} or {rows, columns}, {dtype = args.dtype}
  local stored = args.dtype == "i8" and gpu.randint(-128, 127, shape, opts) or gpu.randn(shape, opts)
  return transposed and stored:t() or stored
end

local function race(problem)
  local m, n, k = table.unpack(problem)
  local a, b = operand(m, k, problem.transpose_a), operand(k, n, problem.transpose_b)
  local c = gpu.empty({m, n}, {dtype = args.dtype == "i8" and "i32" or args.dtype})
  local ours = {out = c, impl = "tuned", precision = args.precision}
  local theirs = {out = c, impl = "cublas", precision = args.precision == "tf32" and "tf32" or "ieee"}
  local result = gpu.race({
    tuned = function() gpu.gemm(a, b, ours) end,
    cublas = function() gpu.gemm(a, b, theirs) end,
  }, {
    baseline = "cublas", flops = 2 * m * n * k, max_time = args.seconds,
    out = c, expect = gpu.reference.gemm(a, b, ours),
  })
  result:assert_ok()
  return result
end

local rows, log_sum, count, worst = {}, 0, 0, math.huge
for i, problem in ipairs(args.random > 0 and random_problems(args.random) or STANDARD) do
  local result = race(problem)
  local speedup = result.tuned.speedup -- none if cuBLAS does not take the problem
  rows[i] = {
    table.concat(problem, " x "),
    (problem.transpose_a and "T" or "N") .. (problem.transpose_b and "T" or "N"),
    format.time(result.tuned.median),
    format.number(result.tuned.tflops),
    speedup and format.number(result.cublas.tflops) or "unsupported",
    speedup and ("%.3f"):format(speedup) or "",
  }
  if speedup then
    log_sum, count, worst = log_sum + math.log(speedup), count + 1, math.min(worst, speedup)
  end
end

local columns = {{title = "m x n x k"}, {title = "layout"}}
for _, title in ipairs {"time", "TFLOP/s", "cuBLAS", "speedup"} do
  columns[#columns + 1] = {title = title, align = "right"}
end
print(format.table(columns, rows))
print(("%s, %s: geometric mean %.3f, worst %.3f"):format(args.dtype, args.precision, math.exp(log_sum / count), worst))
