-- How fast the emulator is, with all its checks: a tiled sgemm against a plain C loop and against Numba's
-- CUDA simulator, how its time and memory grow, and its conformance. Run it with --device emu.
local drain = require "gpu.drain"
local native = require "gpu.native"
local process = require "gpu.process"
local system = require "gpu.system"

local args = gpu.args({python = "", only = 0},
  {help = {python = "a Python that has Numba", only = "just run this size, and print its time and memory"}})

local MOST_TIMES_C, LEAST_TIMES_NUMBA, MOST_CONFORMANCE_SECONDS = 30, 500, 20
local TILE, NUMBA_SIZE = 16, 64

local support = system.parent(debug.getinfo(1, "S").source:sub(2)) .. "/support"
assert(gpu.info().emulated, "run this with --device emu")
local tiled = gpu.kernel {file = support .. "/emulated.cu", name = "tiled", defines = {TILE = TILE}}

local function emulated(a, b, c)
  local m, n = c.shape[1], c.shape[2]
  local grid = {math.ceil(n / TILE), math.ceil(m / TILE)}
  tiled:launch({grid = grid, block = {TILE, TILE}}, a, b, c, m, n, a.shape[2])
end

--- The least of several runs.
local function seconds_for(gemm, n, runs)
  local a, b, c, least = gpu.randn {n, n}, gpu.randn {n, n}, gpu.empty {n, n}, math.huge
  for _ = 1, runs do
    local start = os.clock()
    gemm(a, b, c)
    least = math.min(least, os.clock() - start)
  end
  gpu.assert_close(c, gpu.reference.gemm(a, b))
  return least
end

local function peak_mib()
  local file <close> = assert(io.open("/proc/self/status"))
  return file:read("a"):match("VmHWM:%s*(%d+)") / 1024
end

local function output_of(command)
  local child <close> = assert(process.spawn(command, {stdout = "pipe"}))
  local text, code = drain(child)
  assert(code == 0, command[1] .. " failed")
  return text
end

if args.only > 0 then
  local n = args.only
  local a, b, c = gpu.randn {n, n}, gpu.randn {n, n}, gpu.zeros {n, n}
  local before, start = peak_mib(), os.clock()
  emulated(a, b, c)
  local seconds = os.clock() - start
  return print(("%4d cubed: %6.3f s, %.1f ns a multiply, %.0f MiB for %.1f MiB of tensors"):format(n, seconds,
    1e9 * seconds / n ^ 3, peak_mib() - before, 12 * n * n / 2 ^ 20))
end

print(gpu.info("cpu").name)
local loop = gpu.host_function {file = support .. "/emulated.cu", name = "triple_loop",
  defines = {TILE = TILE}}
local plain = seconds_for(function(a, b, c) loop(a, b, c, 256) end, 256, 9)
local own = seconds_for(emulated, 256, 9)
print(("256 cubed: %.3f s emulated, %.4f s in C: %.1f times"):format(own, plain, own / plain))
assert(own / plain <= MOST_TIMES_C, "too slow against C")

if args.python ~= "" then
  local numba = tonumber(output_of {args.python, support .. "/numba_gemm.py", tostring(NUMBA_SIZE),
    tostring(TILE)})
  local small = seconds_for(emulated, NUMBA_SIZE, 9)
  print(("%d cubed: %.4f s emulated, %.1f s in Numba's simulator: %.0f times")
    :format(NUMBA_SIZE, small, numba, numba / small))
  assert(numba / small >= LEAST_TIMES_NUMBA, "too slow against Numba")
end

for _, n in ipairs {128, 256, 512, 1024} do
  io.write(output_of {system.executable(), arg[0], "--only", tostring(n)})
end

local start = native.clock()
local ok, report = gpu.conformance("gemm", emulated)
local seconds = native.clock() - start
print(("%s\nconformance: %.1f s"):format(report, seconds))
assert(ok and seconds <= MOST_CONFORMANCE_SECONDS, "conformance failed, or is too slow")
