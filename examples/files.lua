-- Files that NumPy and PyTorch read: one tensor as .npy, and a layer's weights as .safetensors.
local args = gpu.args {folder = "."}
local input_path, layer_path = args.folder .. "/input.npy", args.folder .. "/layer.safetensors"

local x, weight, bias = gpu.randn {64}, gpu.randn {10, 64}, gpu.randn {10}
gpu.save(input_path, x)
gpu.save(layer_path, {weight = weight:to("bf16"), bias = bias}, {metadata = {note = "a linear layer"}})

-- `dtype` casts on the way in, so the bf16 weights arrive as f32.
local layer, metadata = gpu.load(layer_path, {dtype = "f32"})
local y = gpu.gemv(layer.weight, gpu.load(input_path), {out = layer.bias, beta = 1})
gpu.assert_close(y, gpu.reference.gemv(weight:to("bf16"):to("f32"), x, {out = bias, beta = 1}))

print(("wrote %s and %s; the output of %s:"):format(input_path, layer_path, assert(metadata).note))
print(y)
