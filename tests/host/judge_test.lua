-- `gpulua judge`, on files that solve a problem on the CPU.
local json = require "gpu.json"
local support = require "support"

local contains, equal = support.assert_contains, support.assert_equal

local FOLDER = support.root .. "/tests/host/solutions"

local PROBLEM = support.file("my scan.lua", [[
  return gpu.problems.scan:with {sizes = {n = {1, 400}}, problems = {{n = 5000}}}
]])

local function judge(arguments, env)
  return support.gpulua({"judge", "--device", "cpu", table.unpack(arguments)}, {cwd = FOLDER, env = env})
end

--- The entries of the JSON by file, the whole of it, and the exit code.
local function judged(arguments, env)
  support.needs_nvcc()
  local result = judge({"--json", table.unpack(arguments)}, env)
  local whole, entries = assert(json.decode(result.stdout)), {}
  for _, entry in ipairs(whole.entries) do
    entries[entry.file] = entry
  end
  return entries, whole, result.code
end

it("prints a verdict for each file, the smallest failing case, and times against the baseline", function()
  support.needs_nvcc()
  local result = judge {PROBLEM, "right.cu", "short.cu", "kernel_only.cu", "too_few.cu", "size_first.cu",
    "swapped.cu", "gone.cu"}
  equal(result.code, 1)
  for _, part in ipairs {
    "right.cu: ok\n",
    "short.cu: unwritten at n = 101\n",
    'extern "C" void solve(const float *x, float *y, int n) {\n',
    '  running_sum<<<blocks, threads>>>(x, y, n);',
    "too_few.cu: error\n  solve(const float* x, float* y) does not fit the problem",
    "size_first.cu: error\n  solve(int n, const float* x, float* y) does not fit the problem",
    "hint: solve takes (y, x, n), but the judge passes (x, y, n)",
    "gone.cu: error\n  cannot read",
    "\nn = 5000\nfile ",
    "built-in (baseline)",
  } do
    contains(result.stdout, part)
  end
  assert(result.stdout:find("\nright%.cu +[%d.]+ .?s .*x\n") and not result.stdout:find("\nshort%.cu +%d"))
end)

it("prints versioned JSON and nothing else, and exits with 0 if all are right", function()
  local entries, whole, code = judged {PROBLEM, "right.cu", "right.cu", "--at", "n=2^10", "--kernels"}
  equal({code, whole.format, whole.version, whole.ok, whole.problem, whole.dtype, #whole.entries},
    {0, "gpulua-judge", 1, true, "scan", "f32", 1})
  local entry = entries["right.cu"]
  equal({entry.ok, entry.kind, entry.message, #entry.rows}, {true, json.null, json.null, 1})
  local row = entry.rows[1]
  equal({row.sizes, row.baseline}, {{n = 1024}, "built-in"})
  assert(entry.passed > 5 and row.median > 0 and row.baseline_median > 0 and row.speedup > 0)
end)

it("calls a template, an overload or a function with defaults, with the given folders and options", function()
  local folder = support.folder {
    ["inc/sum.h"] = "#define SUM double s = ZERO; for (int i = 0; i < n; i++) y[i] = s += x[i];\n",
    ["t.cu"] = "#include <sum.h>\ntemplate <class T> void solve(const T *x, T *y, long n, int b = 8) { SUM }",
    ["o.cu"] = "#include <sum.h>\nvoid solve(int) {} void solve(const float *x, float *y, int n) { SUM }",
    ["lost.cu"] = '#include "solve.h"',
  }
  local entries = judged {PROBLEM, folder .. "/t.cu", folder .. "/o.cu", folder .. "/lost.cu",
    "--include", folder .. "/inc", "--options=-DZERO=0"}
  equal({entries[folder .. "/t.cu"].message, entries[folder .. "/o.cu"].message}, {json.null, json.null})
  contains(entries[folder .. "/lost.cu"].message, "give its folder to --include")
end)

for way, kind in pairs {exit = "crash", hang = "timeout", kill = "crash"} do
  it(("loses one entry to a file's %s"):format(way), function()
    local entries, whole, code = judged({PROBLEM, "unruly.cu", "right.cu", "--timeout", "1"}, {UNRULY = way})
    local unruly = entries["unruly.cu"]
    equal({code, whole.ok, unruly.ok, unruly.kind, #unruly.rows}, {1, false, false, kind, 0})
    assert(not unruly.message:find("also " .. kind), unruly.message)
    equal(unruly.sizes, {n = ({exit = 51, hang = 1, kill = 5000})[way]})
    assert(entries["right.cu"].ok and #entries["right.cu"].rows == 1)
  end)
end

it("fails the file whose crash in a race does not recur", function()
  local entries = judged({PROBLEM, "unruly.cu", "right.cu"}, {UNRULY = support.file("once", "")})
  equal({entries["unruly.cu"].kind, entries["right.cu"].ok}, {"crash", true})
  contains(entries["unruly.cu"].message, "did not happen again")
end)

it("gives the time as a fraction of the nearer limit", function()
  local of_limit = require "gpu.solutions.report".of_limit
  local machine = {peak_gbps = 4000, peak_tflops = {f64 = 30, f32 = 60, tensor = 2000}}
  equal({of_limit({gbps = 3000, tflops = 6}, machine, "f32")}, {0.75, "memory"})
  equal({of_limit({gbps = 100, tflops = 500}, machine, "bf16")}, {0.5, "arithmetic"})
  equal({of_limit({gbps = 100}, {}, "f32")}, {})
end)

it("names the cause of a wrong command line", function()
  for message, arguments in pairs {
    ["expected a PROBLEM and then a FILE"] = {"scan"},
    ["did you mean 'softmax'"] = {"sofmax", "right.cu"},
    ["must be one of f16, bf16, f32, f64"] = {"scan", "right.cu", "--dtype", "i8"},
    ["must be like n=4096"] = {"scan", "right.cu", "--at", "big"},
    ["has no size 'm'"] = {"scan", "right.cu", "--at", "m=4"},
    ["--timeout must be above 0"] = {"scan", "right.cu", "--timeout", "0"},
    ["must return a gpu.problem, got 1"] = {support.file("one.lua", "return 1"), "right.cu"},
    ["cannot open"] = {"none.lua", "right.cu"},
  } do
    local result = judge(arguments)
    equal({result.code, result.stdout}, {2, ""})
    contains(result.stderr, message)
  end
end)
