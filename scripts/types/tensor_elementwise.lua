---@meta

---@class gpu.Tensor
local Tensor = {}

--- The magnitude of each element.
---
---     local x = gpu.tensor {-4, 0.25}
---     print(x:abs(), x:abs():sqrt(), x:exp():log(), x:tanh())
---@return gpu.Tensor
function Tensor:abs() end

--- e to the power of each element. Integers give f64.
---@return gpu.Tensor
function Tensor:exp() end

--- The natural logarithm of each element. Integers give f64.
---@return gpu.Tensor
function Tensor:log() end

--- The square root of each element. Integers give f64.
---@return gpu.Tensor
function Tensor:sqrt() end

--- The hyperbolic tangent of each element. Integers give f64.
---@return gpu.Tensor
function Tensor:tanh() end

--- 1, -1 or 0: the sign of each element. A NaN gives 0.
---
---     local x = gpu.tensor {-1.5, 0.5, 2.5}
---     print(x:sign(), x:floor(), x:ceil(), x:round())
---@return gpu.Tensor
function Tensor:sign() end

--- Each element rounded down.
---@return gpu.Tensor
function Tensor:floor() end

--- Each element rounded up.
---@return gpu.Tensor
function Tensor:ceil() end

--- Each element rounded to the nearest integer, with ties to even.
---@return gpu.Tensor
function Tensor:round() end

--- 2 to the power of each element. Integers give f64.
---
---     local x = gpu.tensor {1e-9, 8}
---     print(x:exp2(), x:log2(), x:expm1(), x:log1p(), x:rsqrt())
---@return gpu.Tensor
function Tensor:exp2() end

--- exp(x) - 1, accurate near 0. Integers give f64.
---@return gpu.Tensor
function Tensor:expm1() end

--- The logarithm to base 2 of each element. Integers give f64.
---@return gpu.Tensor
function Tensor:log2() end

--- log(1 + x), accurate near 0. Integers give f64.
---@return gpu.Tensor
function Tensor:log1p() end

--- 1 / sqrt(x). Integers give f64.
---@return gpu.Tensor
function Tensor:rsqrt() end

--- The sine of each element, in radians. Integers give f64.
---
---     local x = gpu.tensor {0, 1}
---     print(x:sin(), x:cos(), x:erf())
---@return gpu.Tensor
function Tensor:sin() end

--- The cosine of each element, in radians. Integers give f64.
---@return gpu.Tensor
function Tensor:cos() end

--- The error function of each element. Integers give f64.
---@return gpu.Tensor
function Tensor:erf() end

--- Each element, or 0 if it is negative. A NaN stays.
---
---     local x = gpu.arange(-2, 2)
---     print(x:relu(), x:sigmoid(), x:silu(), x:gelu(), x:gelu {approximate = "tanh"})
---@return gpu.Tensor
function Tensor:relu() end

--- 1 / (1 + exp(-x)). Integers give f64.
---@return gpu.Tensor
function Tensor:sigmoid() end

--- x * sigmoid(x). Integers give f64.
---@return gpu.Tensor
function Tensor:silu() end

--- x * (1 + erf(x / sqrt(2))) / 2, or the usual approximation of that by tanh. Integers give f64.
---@param opts? {approximate?: "none"|"tanh"}
---@return gpu.Tensor
function Tensor:gelu(opts) end

--- A bool tensor: which elements are NaN.
---
---     local x = gpu.tensor {0, 1} / 0
---     print(x:isnan(), x:isfinite())
---@return gpu.Tensor
function Tensor:isnan() end

--- A bool tensor: which elements are neither infinite nor NaN.
---@return gpu.Tensor
function Tensor:isfinite() end

--- The lower of each element and `x`; NaN if either is.
---@param x gpu.Operand
---@return gpu.Tensor
function Tensor:minimum(x) end

--- The higher of each element and `x`; NaN if either is.
---@param x gpu.Operand
---@return gpu.Tensor
function Tensor:maximum(x) end

--- A bool tensor: which elements equal `x`.
---
---     local x = gpu.arange(1, 3)
---     print(x:eq(2), x:ne(2), x:lt(2), x:le(2), x:gt(2), x:ge(2))
---@param x gpu.Operand
---@return gpu.Tensor
function Tensor:eq(x) end

--- A bool tensor: which elements differ from `x`.
---@param x gpu.Operand
---@return gpu.Tensor
function Tensor:ne(x) end

--- A bool tensor: which elements are below `x`.
---@param x gpu.Operand
---@return gpu.Tensor
function Tensor:lt(x) end

--- A bool tensor: which elements are at most `x`.
---@param x gpu.Operand
---@return gpu.Tensor
function Tensor:le(x) end

--- A bool tensor: which elements are above `x`.
---@param x gpu.Operand
---@return gpu.Tensor
function Tensor:gt(x) end

--- A bool tensor: which elements are at least `x`.
---@param x gpu.Operand
---@return gpu.Tensor
function Tensor:ge(x) end

--- Each element brought into a range. Either bound may be nil.
---
---     local x = gpu.arange(-2, 2)
---     print(x:clamp(-1, 1), x:maximum(0), x:minimum(-x))
---@param lo? gpu.Operand
---@param hi? gpu.Operand
---@return gpu.Tensor
function Tensor:clamp(lo, hi) end
