--- Which version of the user's code a row was measured with. A key tells whether one row can be used again.
--- An edition tells whether two rows can be compared: files are edited between runs, and during them.
local compiled = require "gpu.kernel.compiled"
local native = require "gpu.native"
local tables = require "gpu.tables"

local edition = {}

--- A digest of the text of a kernel's files, by their paths, for each kernel that a spec's `kernel` made.
---@alias gpu.Sources table<string, string>

local OUTDATED = "measured with other code than the latest rows of its problem: sweep this point again"

--- Adds a kernel's files.
---@param sources gpu.Sources
---@param made gpu.Compiled
function edition.note(sources, made)
  if #made.files > 0 then
    sources[table.concat(made.files, "\n")] = compiled.revision(made)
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

local function short(list)
  return native.digest(table.concat(list, "\0")):sub(-8)
end

local UNKNOWN_RECIPE = short({""})

--- A row's `edition`: short digests of the Lua functions, of the kernels' paths and of their text.
---@param recipe string empty in a sweep with no journal, which takes no digest of its functions
---@param sources gpu.Sources
---@return string
function edition.name(recipe, sources)
  local paths, revisions = tables.sorted_keys(sources), {}
  for i, key in ipairs(paths) do
    revisions[i] = sources[key]
  end
  return ("%s %s %s"):format(short({recipe}), short(paths), short(revisions))
end

--- Warns in each row of a problem that a later one shows to be out of date. Those that have the warning
--- already count for nothing. A row gets a new list of warnings, since it may share its list with a copy.
---@param rows gpu.Row[] the oldest first
function edition.flag_outdated(rows)
  local latest_recipe, latest_texts = nil, {}
  for i = #rows, 1, -1 do
    local row = rows[i]
    local recipe, paths, text = tostring(row.edition):match("^(%x+) (%x+) (%x+)$")
    if recipe and row.warnings[1] ~= OUTDATED then
      local known = recipe ~= UNKNOWN_RECIPE
      latest_recipe, latest_texts[paths] = latest_recipe or known and recipe, latest_texts[paths] or text
      if known and recipe ~= latest_recipe or text ~= latest_texts[paths] then
        row.warnings = {OUTDATED, table.unpack(row.warnings)}
      end
    end
  end
end

return edition
