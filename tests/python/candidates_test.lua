-- NumPy functions before the judge: in races, sweeps and workers, and as files of `gpulua judge`.
local json = require "gpu.json"
local python = require "python.python"
local support = require "support"
local system = require "gpu.system"

local contains, equal = support.assert_contains, support.assert_equal

assert(system.setenv("GPULUA_DEVICE", "cpu")) -- NumPy can write nowhere else
assert(system.setenv("OPENBLAS_NUM_THREADS", "1"))
assert(system.setenv("ASAN_OPTIONS", "handle_segv=0")) -- a planted stray read needs no report

local QUICK = {min_time = 0, max_time = 0.01}

local PROBLEM = [[return gpu.problem {
  name = "twice", sizes = {n = {1, 40}}, cases = {{n = 1}, {n = 40}}, problems = {{n = 40}},
  signature = {"x", "y", "n"},
  setup = function(p, draw) return {x = draw {p.n}, y = gpu.empty {p.n}} end,
  reference = function(d) return {y = 2 * d.x} end,
}]]

local twice = assert(load(PROBLEM))()

local py = gpu.python {source = [=[
  import os, sys
  import numpy as np

  memory = {}

  def right(x, y, n): np.multiply(x, 2, out=y)
  def short(x, y, n): y[:-1] = 2 * x[:-1]
  def clobbers(x, y, n): x *= 2; y[:] = x
  def replays(x, y, n): y[:] = memory.setdefault(n, 2 * x)
  def overruns(x, y, n): right(x, y, n); np.lib.stride_tricks.as_strided(y, [n + 1])[n] = 0
  def raises(x, y, n): raise KeyError("planted")
  def exits(x, y, n): sys.exit(0)
  def dies(x, y, n): os._exit(0)

  def keeps_and_overreads(x, y, n):
      memory["x"] = x
      right(x, y, n)
      np.lib.stride_tricks.as_strided(x, [n + 64]).copy()

  def by_name(d, p): d["y"][:p["n"]] = 2 * d["x"]
  def answers(d, p): return {"y": 2 * d["x"].astype("f8")}
  def doubled(x): return 2 * x
  def halved(x): return x / 2
]=]}

local function kinds_of(race)
  local kinds = {}
  for name, row in pairs(race) do
    kinds[name] = row.kind or "ok"
  end
  return kinds
end

local function race(entrants, opts)
  opts.min_time, opts.max_time = QUICK.min_time, QUICK.max_time
  return gpu.race(entrants, opts)
end

before_each(python.needs_library)

describe("a Python function", function()
  it("gets the verdict that its fault deserves", function()
    local wanted = {right = "ok", short = "unwritten", clobbers = "modified input", replays = "stale",
      overruns = "stray write", raises = "error", exits = "crash", dies = "crash"}
    local entrants = {}
    for name in pairs(wanted) do
      entrants[name] = py[name]
    end
    local result = race(entrants, {problem = twice})
    equal(kinds_of(result), wanted)
    contains(result.raises.message, 'raise KeyError("planted")')
  end)

  it("meets guard pages even if it keeps its tensors", function()
    equal(race({kept = py.keeps_and_overreads}, {problem = twice}).kept.kind, "stray read")
  end)

  it("is a problem's baseline and its `expect`", function()
    local problem = twice:with {expect = py.answers, baseline = py.right, baseline_name = "numpy"}
    local entrants = {lua = function(d) d.y:copy(d.x + d.x) end, wrong = function(d) d.y:copy(d.x + 1) end}
    equal(kinds_of(race(entrants, {problem = problem})), {lua = "ok", wrong = "wrong", numpy = "ok"})
  end)

  it("takes `d` and `p` where there is no signature", function()
    local plain = gpu.problem {sizes = twice.sizes, cases = twice.cases, setup = twice.setup,
      expect = py.answers}
    assert(gpu.conformance(plain, py.by_name))
  end)

  it("may return its result, in a race over closures", function()
    local x = gpu.randn {100}
    local entrants = {right = function() return py.doubled(x) end, wrong = function() return py.halved(x) end}
    equal(kinds_of(race(entrants, {expect = 2 * x})), {right = "ok", wrong = "scaled"})
  end)
end)

describe("a sweep", function()
  it("runs Python in its worker, and measures again when the file changes", function()
    local folder = support.folder {["scale.py"] = "def scale(x, y, factor): y[:] = factor * x"}
    local function sweep()
      local module = gpu.python {file = folder .. "/scale.py"}
      local results = gpu.sweep {problem = twice, params = {factor = {2, 3}}, baseline = py.right,
        run = function(d, p) module.scale(d.x, d.y, p.factor) end, timing = QUICK,
        journal = folder .. "/journal.jsonl"}
      return results:best().point.factor, results
    end
    equal(sweep(), 2)
    local journal = support.read(folder .. "/journal.jsonl")
    assert(journal:find('"python":%s*"[^"]*numpy %d'), journal)
    equal({sweep(), support.read(folder .. "/journal.jsonl")}, {2, journal})
    assert(system.write_file(folder .. "/scale.py", "def scale(x, y, factor): y[:] = (factor - 1) * x"))
    equal(sweep(), 3)
  end)

  it("starts no Python in a process that only passes a module on", function()
    local result = support.gpulua {"-e", "local twice = (function() " .. PROBLEM .. " end)()" .. [[
      local py = gpu.python {source = "def solve(x, y): y[:] = 2 * x"}
      assert(gpu.conformance(twice, function(d) py.solve(d.x, d.y) end))
      print(gpu.info().libraries.python)]]}
    equal(support.output_of(result), "nil\n")
  end)
end)

describe("gpulua judge", function()
  it("says that another file's setting may be why one fails in the race", function()
    local folder = support.folder {["twice.lua"] = PROBLEM,
      ["a.py"] = "import numpy\nnumpy.factor = 3\ndef solve(x, y, n): y[:] = x + x",
      ["b.py"] = "import numpy\ndef solve(x, y, n): y[:] = getattr(numpy, 'factor', 2) * x"}
    contains(support.gpulua({"judge", "twice.lua", "a.py", "b.py"}, {cwd = folder}).stdout, "judge it alone")
  end)

  it("gives each .py file its own verdict", function()
    local files = {
      ["right.py"] = {"def solve(x, y, n):\r\n    print('noise')\r\n    y[:] = 2 * x\r\n"},
      ["returns.py"] = {"def solve(x, y, n): return 2 * x", "unwritten", "write into the outputs"},
      ["syntax.py"] = {"def solve(x, y, n)\n  pass", "compile", "line 1"},
      ["unnamed.py"] = {"def twice(x, y, n): pass", "error", "def solve(x, y, n):"},
      ["unfit.py"] = {"def solve(x): pass", "error", "solve does not fit the problem"},
      ["kernel.py"] = {"import triton\n@triton.jit\ndef solve(x, y, n): pass", "error", "is a Triton kernel"},
      ["exits.py"] = {"import os\nos._exit(0)\nsolve = None", "crash"},
      ["meddles.py"] = {"import numpy\nnumpy.from_dlpack = None\ndef solve(x, y, n): pass", "error"},
    }
    local contents, arguments = {["twice.lua"] = PROBLEM}, {"judge", "--json", "twice.lua"}
    for name, file in pairs(files) do
      contents[name], arguments[#arguments + 1] = file[1], name
    end
    local result = support.gpulua(arguments, {cwd = support.folder(contents)})
    equal(result.code, 1)
    local entries = json.decode(result.stdout).entries
    equal(#entries, 8)
    for _, entry in ipairs(entries) do
      local _, kind, part = table.unpack(files[entry.file])
      equal({entry.file, entry.ok, not entry.ok and entry.kind or nil}, {entry.file, not kind, kind})
      contains(part and entry.message or "", part or "")
    end
  end)
end)
