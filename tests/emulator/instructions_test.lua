-- Each instruction gives what a GPU gave for the same operands: see record.lua.
local answers = require "emulator.answers"
local support = require "support"

before_each(support.needs_compiler)

local results

local function results_of(form)
  results = results or answers.run("cpu")
  return results[form]
end

it("runs every form, and each gives more than one result", function()
  local seen = {}
  for _, form in ipairs(answers.forms) do
    local rows = results_of(form)
    assert(not seen[form.name], form.name .. " is listed twice")
    assert(rows:min():item() ~= rows:max():item(), form.name .. " is constant")
    seen[form.name] = true
  end
end)

it("matches the recorded answers of a GPU", function()
  local kept, differing = {}, {}
  for name, summary in support.read(answers.PATH):gmatch("\n([^:\n]+): ([^\r\n]*)") do
    kept[name] = summary
  end
  for _, form in ipairs(answers.forms) do
    local matches = kept[form.name] and answers.match(form, results_of(form), kept[form.name])
    differing[#differing + 1] = not matches and form.name or nil
  end
  assert(#differing == 0, "these differ, or have not been recorded: " .. table.concat(differing, ", "))
end)
