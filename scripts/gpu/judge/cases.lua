--- Sets the stage for a problem at one size: runs its `setup` and its reference for each draw.
local Stage = require "gpu.judge.stage"
local check = require "gpu.check"
local derive = require "gpu.reference.derive"
local draws = require "gpu.problem.draws"
local expectation = require "gpu.check.expectation"
local format = require "gpu.format"
local native = require "gpu.native"
local options = require "gpu.options"
local tables = require "gpu.tables"
local tensors = require "gpu.check.tensors"
local variations = require "gpu.judge.variations"

local cases = {}

--- The fields of a problem that the judge reads.
cases.FIELDS = {"setup", "reference", "expect", "scratch", "exact", "slack"}

local ROOM_TO_KEEP = 12 -- free memory, in cases: a reference needs several times its answer's size
local REPEATED_ERRORS = 4 -- times the bound on the errors' 2-norm, which counts on their being independent

--- 64-bit FNV-1a.
local function hash(text)
  local value = 0xcbf29ce484222325
  for i = 1, #text do
    value = (value ~ text:byte(i)) * 0x100000001b3
  end
  return value
end

--- Seeds both generators, until the returned value is closed.
local function reproducibly(seed)
  local generator = native.default_generator()
  local state, lua_seed = generator:state(), math.random(0)
  native.seed(seed)
  math.randomseed(seed)
  return setmetatable({}, {
    __close = function()
      generator:set_state(state)
      math.randomseed(lua_seed)
    end,
  })
end

---@class gpu.cases.Request
---@field caller string
---@field problem gpu.ProblemSpec|gpu.SweepSpec
---@field p table
---@field seed string any text; equal texts give equal data
---@field harsh boolean false at sizes so small that any draw may be badly conditioned
---@field brief? boolean record only the first draw
---@field declared boolean whether the problem is a gpu.problem, and not a sweep's own fields

--- Calls `setup`. Returns the data, and whether they come from `draw`.
local function make_data(request, kind, renewed)
  local problem = request.problem
  local seed = hash(kind == draws.KINDS[1] and request.seed or request.seed .. kind.name)
  local _ <close> = reproducibly(renewed and seed + 1 or seed)
  local _ <close> = Stage.poisoning()
  if not problem.setup then
    return {}, false
  end
  -- `draw` reads the dtype only when it is called: a sweep makes its data again for each param that is read.
  local draw, was_used = draws.new(kind, function() return request.p.dtype or "f32" end, ~seed,
    renewed and seed + 2 or nil)
  local data = problem.setup(request.p, draw)
  return options.argument(request.caller, "the result of setup", data, {type = "table"}), was_used()
end

--- The data of the first draw, with no answers and no stage.
---@param request gpu.cases.Request
---@return table
function cases.data(request)
  return (make_data(request, draws.KINDS[1]))
end

--- The answers for the tensors as they are.
local function answers_of(request, data, case)
  local problem, kind = request.problem, case.draw or {}
  local _ <close> = reproducibly(hash(request.seed) + 3)
  local _ <close> = Stage.poisoning()
  local d = tables.merge(data, case.values)
  local model = {chain = math.huge, exact = problem.exact, slack = problem.slack}
  model = tables.merge(model, kind.model or {})
  local answers = problem.reference and derive.answers(problem.reference, d, request.p, model)
    or problem.expect(d, request.p)
  if type(answers) ~= "table" or getmetatable(answers) or next(answers) == nil then
    options.fail("%s: %s must return answers by output name, such as {c = ...}, got %s", request.caller,
      problem.reference and "reference" or "expect", options.describe(answers))
  end
  for _, want in pairs(kind.few_values and problem.reference and answers or {}) do
    if expectation.is(want) and want.norm_bound then
      want.norm_bound = REPEATED_ERRORS * want.norm_bound
    end
  end
  return answers
end

--- Whether the outputs' dtypes can hold every answer, or with `infinite`, at least none is NaN.
local function is_usable(stage, case, infinite)
  for name, want in pairs(case.answers or {}) do
    if expectation.is(want) and want.value:numel() > 0 then
      local info = native.dtype_info(native.is_tensor(stage.data[name]) and stage.data[name].dtype or "f64")
      local is_float = info.kind == "float"
      if is_float or info.kind ~= "bool" and info.size < 8 then
        local survey, may_overflow = tensors.survey(want.value), infinite and is_float
        local fits = survey.is_finite and survey.greatest <= info.max and survey.least >= -info.max - 1
        if survey.nans > 0 or not (fits or may_overflow) then
          return false
        end
      end
    end
  end
  return true
end

local function is_lenient(request, kind)
  return kind.harsh or not (request.harsh or kind.name == "integers")
end

--- Puts another draw in the stage's tensors, and records it.
local function drawn_case(request, stage, kind, renewed)
  local data, by_name, values = make_data(request, kind, renewed), {}, {}
  Stage.each_tensor(data, nil, function(name, tensor)
    by_name[name] = tensor
  end)
  for _, slot in ipairs(stage.slots) do
    local fresh = by_name[slot.name] and Stage.writable(by_name[slot.name])
    if not fresh or format.shape(fresh.shape) ~= format.shape(slot.tensor.shape) then
      options.fail("%s: setup must make the same shapes whatever is drawn, but '%s' changed", request.caller,
        slot.name)
    end
    slot.tensor:copy(fresh)
  end
  for key, value in pairs(data) do
    if type(value) == "number" or type(value) == "string" or type(value) == "boolean" then
      values[key] = value
    end
  end
  local text = renewed and kind.text .. " with some inputs drawn again" or kind.text
  return stage:record {draw = kind, text = text, values = values, lenient = is_lenient(request, kind)}
end

--- Whether a case's answers are also those of the first.
local function has_same_answers(stage, case)
  for name, want in pairs(case.answers) do
    local value, first = expectation.is(want) and want.value or want, stage.first.answers[name]
    if type(want) == "function" or type(first) == "function" or not check.passes(value, first) then
      return false
    end
  end
  return true
end

--- Makes the first draw with a finite answer the stage's first case. Returns its place, if there is one.
local function choose_first(request, stage)
  local normal = stage.first
  for place, kind in ipairs(draws.KINDS) do
    local case = place == 1 and normal or drawn_case(request, stage, kind)
    if is_usable(stage, case) then
      -- An answer with infinities of its own, such as a mask, has them on every draw that is worth timing.
      stage.first = kind.wide and case or is_usable(stage, normal, true) and normal or case
      return stage.first == normal and 1 or place
    end
  end
  return is_usable(stage, normal, true) and 1 or nil
end

--- A function that makes one more case, or nothing if its answer is not finite or memory runs out.
local function maker(request, stage, kind, renewed)
  return function()
    local made, case = pcall(drawn_case, request, stage, kind, renewed)
    if not made and native.error_kind(case) == "memory" then
      table.insert(stage.unchecked, kind.text .. ", for want of memory")
      return nil
    end
    case = made and case or error(case, 0)
    if not (is_usable(stage, case) or is_usable(stage, case, true) and not is_usable(stage, stage.first)) then
      return nil
    end
    stage.independent = stage.independent ~= false and has_same_answers(stage, case)
    return case
  end
end

local function add_draws(request, stage, first)
  stage.second = maker(request, stage, stage.first.draw, true)()
  for place, kind in ipairs(draws.KINDS) do
    -- A method that is not exact, such as an FFT, spreads errors to where sparse data leave none.
    local suits = not (kind.model and kind.model.sparse and request.problem.exact == false)
    if place > first and suits and (request.harsh or not kind.harsh) then
      local make = maker(request, stage, kind)
      if stage:has_room(ROOM_TO_KEEP * stage:case_bytes()) then
        stage.others[#stage.others + 1] = make()
      else
        table.insert(stage.deferred, make)
      end
    end
  end
end

local function check_keys(request, data, what, keys)
  for _, key in ipairs(keys) do
    if data[key] == nil then
      local hint = options.suggest(key, tables.sorted_keys(data))
      options.fail("%s: %s names %s, which setup did not make%s", request.caller, what, options.describe(key),
        hint)
    end
  end
end

local UNDRAWN = "hard data, since setup does not use its second argument, `draw`"

--- A stage with a problem's cases. If `setup` does not use `draw`, they are variations on its own data.
---@param request gpu.cases.Request
---@return gpu.Stage? stage nil if the answer is NaN on every draw
function cases.stage(request)
  local problem, normal = request.problem, draws.KINDS[1]
  local data, drawn = make_data(request, normal)
  local stage = Stage.new(data)
  check_keys(request, data, "scratch", problem.scratch or {})
  for _, key in ipairs(problem.scratch or {}) do
    stage:assign(key, "scratch")
  end
  if problem.reference or problem.expect then
    function stage.answer(case)
      return answers_of(request, stage.data, case)
    end
  end
  stage.stated, stage.declared = drawn, request.declared
  stage.first =
    stage:record(drawn and {draw = normal, text = normal.text, lenient = is_lenient(request, normal)} or {})
  local names = tables.sorted_keys(stage.first.answers or {})
  check_keys(request, data, problem.reference and "reference" or "expect", stage.declared and names or {})
  for _, name in ipairs(names) do
    stage:assign(name, "output")
  end
  if stage.answer and drawn then
    local first = choose_first(request, stage)
    if not first then
      return nil
    end
    if not request.brief then
      add_draws(request, stage, first)
    end
  elseif stage.answer then
    stage.unchecked[1] = request.declared and UNDRAWN or nil
    variations.add(stage, true)
    stage.independent = stage.second and stage.second.answers and has_same_answers(stage, stage.second)
  end
  return stage
end

--- A stage with one draw of a problem's data, and no answers.
---@param request gpu.cases.Request
---@param draw string the name of its kind
---@return gpu.Stage
function cases.bare_stage(request, draw)
  for _, kind in ipairs(draws.KINDS) do
    if kind.name == draw then
      return Stage.new((make_data(request, kind)))
    end
  end
  error("there is no draw called " .. draw)
end

--- A problem's candidate, of functions that take `d` and `p`.
---@param run fun(d: table, p: table)
---@param reset? fun(d: table, p: table)
---@param point table
---@param is_baseline boolean
---@return gpu.Candidate
function cases.candidate(run, reset, point, is_baseline)
  local p = tables.merge(point)
  return {p = p, run = function(d) run(d, p) end, reset = reset and function(d) reset(d, p) end,
    may_replace = is_baseline}
end

--- Why a problem cannot be judged at some sizes.
cases.NOT_FINITE = "the answer is NaN whatever is drawn: restrict the data, as in draw(shape, {min = 0}), "
  .. "and see that the reference reads no tensor from gpu.empty"
cases.INDEPENDENT = "the answer does not depend on the inputs, so a candidate could pass without reading them"

return cases
