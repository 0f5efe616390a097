-- Convolution: an edge detector, then one layer of a network in f64, checked and timed in both layouts.
local args = gpu.args {batch = 2, channels = 16, size = 14}

local image = gpu.zeros {1, 1, 5, 6}
image[{1, 1, {}, {3, 4}}] = 1
local sobel = gpu.tensor {{-1, 0, 1}, {-2, 0, 2}, {-1, 0, 1}}:view {1, 1, 3, 3}
print("the edges of a vertical bar:")
print(gpu.conv2d(image, sobel)[{1, 1}])

local F64 = {dtype = "f64"}
local x = gpu.randn({args.batch, args.channels, args.size, args.size}, F64)
local w = gpu.init.kaiming_normal(gpu.empty({args.channels, args.channels, 3, 3}, F64))
local layer = {bias = gpu.randn({args.channels}, F64), padding = 1}
local want = gpu.reference.conv2d(x, w, layer)

-- Channels-last changes the strides and nothing else: the shapes, the indices and the answer stay.
local x_last, w_last = x:channels_last(), w:channels_last()
print(gpu.race({
  nchw = function() return gpu.conv2d(x, w, layer) end,
  channels_last = function() return gpu.conv2d(x_last, w_last, layer) end,
}, {name = "conv2d", flops = 2 * want.value:numel() * w[1]:numel(), expect = want, max_time = 0.02}))
