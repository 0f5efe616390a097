-- The catalogue's problems mean what their statements say, and their baselines are right.
local index = require "gpu.catalogue.index"
local loops = require "problems.loops"
local support = require "support"

local equal = support.assert_equal

-- Each size differs from the problem's others, so that two cannot be confused.
local SMALL = {n = 21, m = 5, k = 4, rows = 6, cols = 17, bins = 7, classes = 17, tokens = 9, words = 4,
  heads = 2, channels = 6, length = 5, nonzeros = 11, batch = 2, filters = 3, height = 5, width = 8,
  planes = 2}

local function small_sizes(problem)
  local at = {}
  for name in pairs(problem.sizes) do
    at[name] = assert(SMALL[name], name)
    at[name] = at[name] % (problem.multiple_of[name] or 1) == 0 and at[name] or problem.multiple_of[name]
  end
  return at
end

local function assert_all_right(problem, entrants)
  local at = small_sizes(problem)
  local race = gpu.race(entrants, {problem = problem, at = at, isolate = false, max_time = 1e-4})
  for _, row in pairs(race) do
    assert(row.status == "ok", tostring(race))
  end
end

--- A candidate that runs `solve` on Lua arrays of what the signature names, and copies them all back.
local function on_arrays(problem, solve)
  return function(d, p)
    local arrays = {}
    for _, name in ipairs(problem.signature) do
      local t = d[name]
      arrays[name] = gpu.is_tensor(t) and table.move(t:flatten():totable(), 1, t:numel(), 0, {}) or t
    end
    solve(arrays, p)
    for name, array in pairs(arrays) do
      local t = d[name]
      if gpu.is_tensor(t) then
        t:copy(gpu.tensor(table.move(array, 0, t:numel() - 1, 1, {}), {dtype = t.dtype}):view(t.shape))
      end
    end
  end
end

--- The sizes that a text such as "[rows + 1][3]" stands for.
local function evaluate_shape(text, sizes)
  local list = text:gsub("/", "//"):gsub("%[(.-)%]", "%1,")
  return assert(load("return {" .. list .. "}", "=shape", "t", sizes))()
end

for name, problem in pairs(gpu.problems) do
  describe(name, function()
    it("passes plain loops, and its baseline", function()
      assert_all_right(problem, {loops = on_arrays(problem, loops[name])})
    end)

    if problem.dtype == "f32" then
      it("passes its baseline in the other dtypes", function()
        for _, dtype in ipairs {"bf16", "f16", "f64"} do
          assert_all_right(problem:with {dtype = dtype}, {[problem.baseline_name] = problem.baseline})
        end
      end)
    end

    it("has the shapes that its file states, and a signature of inputs, outputs and sizes", function()
      local p = small_sizes(problem)
      p.dtype = problem.dtype
      local d = problem.setup(p, function(shape, limits)
        return gpu.zeros(shape, {dtype = limits and limits.dtype or p.dtype})
      end)
      local answers, roles, shapes, stated = problem.reference(d, p), "", {}, {}
      for _, key in ipairs(problem.signature) do
        roles = roles .. (answers[key] and "o" or d[key] and "i" or problem.sizes[key] and "s" or "?")
        shapes[key] = gpu.is_tensor(d[key]) and d[key].shape or nil
      end
      for key, text in pairs(assert(index.entry(name)).shapes) do
        stated[key] = evaluate_shape(text, p)
      end
      equal(shapes, stated)
      assert(roles:find("^i+o+s+$"), roles)
      assert(problem.name == name and #problem.problems > 0 and (problem.flops or problem.bytes)(p) > 0)
    end)
  end)
end
