-- Runs each instruction on a Hopper GPU and on the emulator, shows where they differ, and writes the GPU's
-- answers to answers.txt beside this file, or to the path that is given. It exits with 1 if they differ.
--
--     build/gpulua --device cuda tests/emulator/record.lua
local system = require "gpu.system"

require("gpu.script").require_from(system.parent(system.parent(assert(system.real_path(arg[0])))))
local answers = require "emulator.answers"

local MOST_SHOWN = 4

local machine = gpu.info()
assert(machine.compute == 90 and not machine.emulated, "this needs a GPU of sm_90")
local real, emulated = answers.run(machine.device), answers.run("cpu")

local lines, differing = {("# What an %s answers. record.lua writes this file.\n"):format(machine.name)}, 0
for _, form in ipairs(answers.forms) do
  lines[#lines + 1] = ("%s: %s\n"):format(form.name, answers.summary(form, real[form]))
  local shown, count = {}, 0
  for result, wanted in ipairs(real[form]:eq(emulated[form]):all():item() and {} or real[form]:totable()) do
    for i, got in ipairs(emulated[form][result]:totable()) do
      if not answers.agree(form, got, wanted[i]) then
        count = count + 1
        shown[#shown + 1] = #shown < MOST_SHOWN and count & count - 1 == 0
          and ("  %s gives %x, and %x emulated"):format(answers.sources_of(form, i - 1), wanted[i], got)
            or nil
      end
    end
  end
  if count > 0 then
    differing = differing + 1
    print(("%s: %d differ\n%s"):format(form.name, count, table.concat(shown, "\n")))
  end
end
assert(system.write_file(arg[1] or answers.PATH, table.concat(lines)))
print(("%d of %d forms agree"):format(#answers.forms - differing, #answers.forms))
os.exit(differing == 0)
