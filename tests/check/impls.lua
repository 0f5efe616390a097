--- Puts every implementation of an op through gpu.conformance, in each dtype and layout that it takes.
local options = require "gpu.options"

local KINDS = {
  {dtype = "f32"}, {dtype = "f64"}, {dtype = "f16"}, {dtype = "bf16"}, {dtype = "i8"},
  {dtype = "f32", precision = "tf32"}, {dtype = "f32", precision = "split"},
}

local OPS = {
  gemm = {table = "gemm", samples = {{16, 16}, {16, 16}}, layouts = {{}, {a = "columns", b = "columns"}}},
  gemv = {table = "gemv", samples = {{16, 16}, {16}}, layouts = {{}, {a = "columns"}}},
  conv2d = {
    table = "conv",
    samples = {{1, 16, 4, 4}, {16, 16, 3, 3}},
    layouts = {{x = "channels_last", w = "channels_last", y = "channels_last"}, {}},
  },
}

--- Whether the implementation takes a small, well-aligned problem.
local function takes(op, impl, kind, layout)
  local operands = {}
  for i, shape in ipairs(OPS[op].samples) do
    local t = gpu.ones(shape, {dtype = kind.dtype})
    operands[i] = layout.x and t:channels_last() or layout.a and #shape == 2 and t:t() or t
  end
  local ran, why = pcall(gpu[op], operands[1], operands[2], {impl = impl, precision = kind.precision})
  assert(ran or why:find("unsupported: ", 1, true), why)
  return ran
end

--- On the CPU the larger cases would take most of the time, and show the least.
local function small(sizes)
  local product = 1
  for _, size in pairs(sizes) do
    product = product * size
  end
  return product <= 150000
end

local function conforms(op, impl, kind, layout)
  local where = gpu.device() == "cpu" and small or nil
  return gpu.conformance(op, function(a, b, _, opts)
    gpu[op](a, b, options.merge(opts, {impl = impl}))
  end, options.merge(kind, {layout = layout, vary = true, isolate = false, where = where}))
end

--- Makes the tests. `wanted` may pick among the implementations' names.
return function(op, wanted)
  for _, impl in ipairs(gpu.impls(OPS[op].table)) do
    if not wanted or wanted(impl) then
      it(("%s conforms"):format(impl), function()
        local runs = 0
        for _, kind in ipairs(KINDS) do
          for _, layout in ipairs(OPS[op].layouts) do
            local exists = op ~= "gemv" or not (kind.precision or kind.dtype == "i8")
            if exists and takes(op, impl, kind, layout) then
              assert(conforms(op, impl, kind, layout))
              runs = runs + 1
            end
          end
        end
        assert(runs > 0, "it takes nothing")
      end)
    end
  end
end
