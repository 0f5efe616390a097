---@meta

--- A seed and a position in that seed's stream. It belongs to no device.
---@class gpu.Generator
local Generator = {}

--- All that a generator holds.
---@class gpu.GeneratorState
---@field seed integer
---@field position integer the next 32-bit word of the stream, from 0

--- Goes to the start of a seed's stream.
---@param seed integer any 64 bits
---@return gpu.Generator self
function Generator:seed(seed) end

--- A plain table that holds all of the generator's state.
---@return gpu.GeneratorState
function Generator:state() end

--- Goes back, or forward, to a state.
---
---     local g = gpu.generator(0):seed(7)
---     local saved = g:state()
---     local first = gpu.rand({3}, {generator = g})
---     gpu.assert_close(gpu.rand({3}, {generator = g:set_state(saved)}), first)
---@param state gpu.GeneratorState
---@return gpu.Generator self
function Generator:set_state(state) end

--- "reference" gives the same bits as "philox", except for normals and exponentials. Its standard normals
--- differ by at most 5 ulps, or 7 in f32 on a GPU, and its standard exponentials by at most 2. "thrust" has
--- 31 bits for each element, so it refuses `random_bits`, and ranges or tensors of 2^31 - 1 values or more.
---@class gpu.DrawOptions
---@field generator? gpu.Generator the default generator unless given
---@field impl? string|gpu.Impl "philox", "reference", "curand" or "thrust"

---@class gpu.DrawConstructorOptions: gpu.DrawOptions, gpu.TensorOptions

---@class gpu.native
local native = {}

--- Puts the default generator at the start of a seed's stream. A program starts with seed 0.
---
---     gpu.seed(42)
---     print(gpu.rand {3}, gpu.randn({3}, {dtype = "f64"}))
---@param seed integer any 64 bits
function native.seed(seed) end

--- A new generator, for the option `generator` of any draw.
---
---     print(gpu.randn({3}, {generator = gpu.generator(7)}))
---@param seed integer any 64 bits
---@return gpu.Generator
function native.generator(seed) end

--- The generator of draws that name none.
---
---     print(gpu.default_generator():state().position)
---@return gpu.Generator
function native.default_generator() end

--- A new tensor of uniforms in [0, 1).
---@param shape integer[]
---@param opts? gpu.DrawConstructorOptions
---@return gpu.Tensor
function native.rand(shape, opts) end

--- A new tensor of standard normals.
---@param shape integer[]
---@param opts? gpu.DrawConstructorOptions
---@return gpu.Tensor
function native.randn(shape, opts) end

--- A new tensor of integers from `lo` to `hi`, both included. It is i64 unless `dtype` names another.
---
---     print(gpu.randint(1, 6, {10}), gpu.random_bits {2})
---@param lo integer
---@param hi integer
---@param shape integer[]
---@param opts? gpu.DrawConstructorOptions
---@return gpu.Tensor
function native.randint(lo, hi, shape, opts) end

--- A new u32 tensor of the stream's next words.
---@param shape integer[]
---@param opts? gpu.DrawConstructorOptions
---@return gpu.Tensor
function native.random_bits(shape, opts) end

---@class gpu.Tensor
local Tensor = {}

--- Fills the tensor with uniforms that lie in [lo, hi) after rounding.
---
---     local t = gpu.empty {4}
---     print(t:uniform(-1, 1))
---     print(t:normal(0, 0.02))
---     print(t:exponential(2))
---@param lo? number 0 by default
---@param hi? number 1 by default
---@param opts? gpu.DrawOptions
---@return gpu.Tensor self
---@overload fun(self: gpu.Tensor, opts: gpu.DrawOptions): gpu.Tensor
function Tensor:uniform(lo, hi, opts) end

--- Fills the tensor with normals.
---@param mean? number 0 by default
---@param std? number 1 by default
---@param opts? gpu.DrawOptions
---@return gpu.Tensor self
---@overload fun(self: gpu.Tensor, opts: gpu.DrawOptions): gpu.Tensor
function Tensor:normal(mean, std, opts) end

--- Fills the tensor with exponentials of mean 1 / rate.
---@param rate? number 1 by default
---@param opts? gpu.DrawOptions
---@return gpu.Tensor self
---@overload fun(self: gpu.Tensor, opts: gpu.DrawOptions): gpu.Tensor
function Tensor:exponential(rate, opts) end

--- Sets each element to 1 with probability `p`, and otherwise to 0.
---
---     print(gpu.empty({8}, {dtype = "bool"}):bernoulli(0.9), gpu.empty({8}, {dtype = "i8"}):randint(-3, 3))
---@param p? number 0.5 by default
---@param opts? gpu.DrawOptions
---@return gpu.Tensor self
---@overload fun(self: gpu.Tensor, opts: gpu.DrawOptions): gpu.Tensor
function Tensor:bernoulli(p, opts) end

--- Fills the tensor with integers from `lo` to `hi`, both included. The dtype must hold every one of them.
---@param lo integer
---@param hi integer
---@param opts? gpu.DrawOptions
---@return gpu.Tensor self
function Tensor:randint(lo, hi, opts) end
