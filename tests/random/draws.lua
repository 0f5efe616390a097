--- What the tests of random numbers share.
local draws = {}

draws.FLOATS = {"f16", "bf16", "f32", "f64"}
draws.INTEGERS = {"i8", "u8", "i16", "u16", "i32", "u32", "i64", "u64"}

--- The implementations whose values follow from the stream alone.
draws.OWN = {"philox", "reference"}

--- A draw of every kind and width, as a method's name and parameters, in dtypes of every size.
draws.KINDS = {
  {"uniform", -3, 7.3, dtypes = draws.FLOATS},
  {"normal", 1.7, 0.3, dtypes = draws.FLOATS},
  {"exponential", 0.7, dtypes = {"bf16", "f32", "f64"}},
  {"bernoulli", 0.3, dtypes = {"bool", "f16", "i64"}},
  {"randint", -100, 100, dtypes = {"i8", "i32", "f64"}},
  {"randint", -5, 1 << 40, dtypes = {"i64"}},
}

--- Fills `t` with a draw of one of those kinds, from the start of a stream unless `opts` has a generator.
function draws.fill(t, kind, opts)
  local arguments = {table.unpack(kind, 2)}
  arguments[#arguments + 1] = {impl = opts.impl, generator = opts.generator or gpu.generator(opts.seed or 1)}
  return t[kind[1]](t, table.unpack(arguments))
end

--- Calls `visit(kind, dtype, label)` for each kind in each of its dtypes.
function draws.each(visit)
  for _, kind in ipairs(draws.KINDS) do
    for _, dtype in ipairs(kind.dtypes) do
      visit(kind, dtype, ("%s(%s) in %s"):format(kind[1], table.concat(kind, ", ", 2), dtype))
    end
  end
end

--- A generator at a word of a seed's stream.
function draws.at(seed, position)
  return gpu.generator(0):set_state {seed = seed, position = position}
end

--- How many elements of two tensors differ at all. It reads them on the CPU, which needs no kernel.
function draws.differences(a, b)
  return a:numel() - a:to("cpu"):eq(b:to("cpu")):to("f64"):sum():item()
end

return draws
