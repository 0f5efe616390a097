--- Which version of the user's code a row was measured with. A key tells whether one row can be used again.
--- An edition tells whether two rows can be compared: files are edited between runs, and during them.
local kernel = require "gpu.kernel"
local native = require "gpu.native"
local tables = require "gpu.tables"

local edition = {}

--- A digest of the text of a kernel's files, by their paths, for each kernel that a spec's `kernel` made.
---@alias gpu.Sources table<string, string>

local OUTDATED = "measured with other code than the latest rows of its problem: sweep this point again"

--- Adds a kernel's files.
---@param sources gpu.Sources
---@param made gpu.Kernel
function edition.note(sources, made)
  if #made.files > 0 then
    sources[table.concat(made.files, "\n")] = kernel.revision(made)
  end
end

--- Whether the files that both have are the same in both.
---@param a gpu.Sources
---@param b gpu.Sources
---@return boolean
function edition.agree(a, b)
  for paths, revision in pairs(a) do
    if (b[paths] or revision) ~= revision then
      return false
    end
  end
  return true
end

--- A row's `edition`: short digests of the Lua functions, of the kernels' paths and of their text.
---@param recipe string
---@param sources gpu.Sources
---@return string
function edition.name(recipe, sources)
  local paths, revisions = tables.sorted_keys(sources), {}
  for i, key in ipairs(paths) do
    revisions[i] = sources[key]
  end
  local function short(list)
    return native.digest(table.concat(list, "\0")):sub(-8)
  end
  return ("%s %s %s"):format(short({recipe}), short(paths), short(revisions))
end

--- Warns in each row of a problem that a later one shows to be out of date.
---@param rows gpu.Row[] the oldest first
function edition.flag_outdated(rows)
  local latest_recipe, latest_texts = nil, {}
  for i = #rows, 1, -1 do
    local recipe, paths, text = tostring(rows[i].edition):match("^(%x+) (%x+) (%x+)$")
    if recipe then
      latest_recipe, latest_texts[paths] = latest_recipe or recipe, latest_texts[paths] or text
      if recipe ~= latest_recipe or text ~= latest_texts[paths] then
        table.insert(rows[i].warnings, 1, OUTDATED)
      end
    end
  end
end

return edition
