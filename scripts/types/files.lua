---@meta

---@class gpu.native
local native = {}

---@class gpu.LoadOptions: gpu.TensorOptions
---@field names? string[] load only these tensors of a .safetensors or .npz file

--- Reads a .npy file as a tensor, or a .safetensors or .npz file as a table of tensors by name and a table of
--- its metadata. The tensors are contiguous, and have the file's dtypes unless `dtype` asks for a cast. A
--- .npy file may be in C or Fortran order, with either byte order. A file that disagrees with its header is
--- refused, as is a header above 1 MiB in .npy or 100 MB in .safetensors.
---
---     gpu.save("x.npy", gpu.eye(3))
---     print(gpu.load("x.npy", {dtype = "f16"}))
---@param path string its extension names the format
---@param opts? gpu.LoadOptions
---@return any data a tensor, or a table of tensors
---@return table<string, string>? metadata
function native.load(path, opts) end

--- Writes a tensor as .npy, or a table of tensors by name as .safetensors. Any view on any device will do.
--- A file that is already at `path` stays as it was until the new one is whole.
---
---     gpu.save("layer.safetensors", {weight = gpu.eye(3)}, {metadata = {step = "1000"}})
---@param path string its extension names the format
---@param data gpu.Tensor|table<string, gpu.Tensor>
---@param opts? {metadata?: table<string, string>} metadata is for .safetensors only
function native.save(path, data, opts) end
