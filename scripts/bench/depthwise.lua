-- Depthwise layers: tuned against cuDNN's best plan in the same layout, and against a copy of as many bytes.
local format = require "gpu.format"

local args = gpu.args {
  dtypes = {"f32", "f64", "bf16"}, layouts = {"nchw", "nhwc"}, others = false,
  candidates = 16, seconds = 0.03,
}

-- Channels, height and width, taps along each axis, and stride. With --others: layers of MobileNetV2,
-- EfficientNet and ConvNeXt.
local STANDARD = {{144, 56, 3, 1}}
local OTHERS = {{96, 112, 3, 2}, {576, 14, 3, 1}, {240, 28, 5, 1}, {96, 56, 7, 1}}
local BATCH = 32

local function operand(shape, dtype, layout)
  local t = gpu.randn(shape, {dtype = dtype})
  return layout == "nhwc" and t:channels_last() or t
end

local function copy_time(elements, dtype)
  local from <close>, to = gpu.zeros({elements}, {dtype = dtype}), gpu.empty({elements}, {dtype = dtype})
  return gpu.bench(function() to:copy(from) end, {max_time = args.seconds}).median
end

local function measure(layer, dtype, layout)
  local channels, size, taps, stride = table.unpack(layer)
  local x = operand({BATCH, channels, size, size}, dtype, layout)
  local w = operand({channels, 1, taps, taps}, dtype, layout)
  local function options(impl, out)
    return {groups = channels, stride = stride, padding = taps // 2, impl = impl, out = out}
  end
  local out = gpu.conv2d(x, w, options("tuned"))
  local ours = options("tuned", out)
  local theirs = options(gpu.impl("conv", "cudnn", {candidates = args.candidates}), out)
  local race = gpu.race({
    tuned = function() gpu.conv2d(x, w, ours) end,
    cudnn = function() gpu.conv2d(x, w, theirs) end,
  }, {baseline = "cudnn", max_time = args.seconds, out = out, expect = gpu.reference.conv2d(x, w, ours)})
  race:assert_ok()
  local speedup = race.tuned.speedup -- none if cuDNN does not take the problem
  return {
    ("%d x %d^2, %dx%d%s"):format(channels, size, taps, taps, stride > 1 and ", stride " .. stride or ""),
    dtype,
    layout,
    format.time(race.tuned.median),
    ("%.0f%%"):format(100 * copy_time((x:numel() + out:numel()) // 2, dtype) / race.tuned.median),
    speedup and format.time(race.cudnn.median) or "unsupported",
    speedup and ("%.2f"):format(speedup) or "",
  }
end

local rows = {}
for _, layer in ipairs(args.others and OTHERS or STANDARD) do
  for _, layout in ipairs(args.layouts) do
    assert(layout == "nchw" or layout == "nhwc", "a layout is nchw or nhwc")
    for _, dtype in ipairs(args.dtypes) do
      rows[#rows + 1] = measure(layer, dtype, layout)
    end
  end
end

local columns = format.columns({"layer", "dtype", "layout"}, {"time", "of a copy", "cuDNN", "speedup"})
print(("batch %d on %s"):format(BATCH, gpu.info().name))
print(format.table(columns, rows))
