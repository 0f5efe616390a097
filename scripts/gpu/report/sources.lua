--- Turns whatever holds results into documents: results in memory, files, folders, and tables of those.
local journal = require "gpu.sweep.journal"
local merge = require "gpu.report.merge"
local options = require "gpu.options"
local report = require "gpu.report"
local stored = require "gpu.report.json"
local system = require "gpu.system"
local tables = require "gpu.tables"

local sources = {}

--- A result of `gpu.sweep`, `gpu.race` or `gpu.bench`, the path of a saved .json, a journal or a folder of
--- those, or a table of any of them. A result under a text key takes that key as its name.
---@alias gpu.ResultSource gpu.SweepResults|gpu.Race|gpu.BenchResult|string|table

local MOST_DEPTH = 8 -- of tables in tables; one that holds itself ends here

local function read_journal(path)
  local ran, outcome = pcall(journal.read, path)
  return ran and outcome or nil, not ran and tostring(outcome) or nil
end

local function is_journal_name(path)
  return path:lower():match("%.jsonl$") ~= nil
end

--- Saved results may come through a pipe, which can be read only once. A journal may have any name.
local function read_file(path)
  local file <close>, problem = io.open(path, "rb")
  if not file then
    return nil, problem
  end
  local first = file:read("L") or ""
  if is_journal_name(path) or first:find(journal.FORMAT, 1, true) then
    if not file:seek() then
      return nil, path .. ": a journal must be a file, and this is a pipe"
    end
    return read_journal(path)
  end
  local documents, fault = stored.read(first .. (file:read("a") or ""))
  return documents, fault and path .. ": " .. fault
end

local function add_file(list, path)
  local documents, problem = read_file(path)
  if not documents then
    return problem
  end
  table.move(documents, 1, #documents, #list + 1, list)
end

local function add_folder(list, folder)
  local names, problem = system.list(folder)
  local before = #list
  for _, name in ipairs(names or {}) do
    if not name:match("^%.") and (is_journal_name(name) or report.format_of(name) == "json") then
      problem = problem or add_file(list, folder:gsub("/+$", "") .. "/" .. name)
    end
  end
  return problem or (#list == before and folder .. ": holds no results (.json) or journals (.jsonl)" or nil)
end

local function document_of(value)
  local metatable = getmetatable(value) or {}
  if metatable.__name == "gpu.BenchResult" then
    return report.of_bench(value, "bench")
  elseif metatable.__name == "gpu.SweepResults" then
    return value.document
  end
  return metatable.__document and metatable.__document(value)
end

local function renamed(document, name)
  local rows = {}
  for i, row in ipairs(document.rows) do
    rows[i] = tables.merge(row, {name = name})
  end
  return tables.merge(document, {name = name, rows = rows})
end

--- Adds the documents of a source to the list. Returns what is wrong with it, if anything.
local function add(list, source, name, depth)
  local document = document_of(source)
  if document then
    list[#list + 1] = name and renamed(document, name) or document
  elseif name then
    return ("'%s' must be a result of sweep, race or bench, got %s"):format(name, options.describe(source))
  elseif type(source) == "string" then
    return (system.kind(source) == "directory" and add_folder or add_file)(list, source)
  elseif type(source) ~= "table" or depth > MOST_DEPTH then
    return "expected results, a path or a table of those, got " .. options.describe(source)
  else
    local problem
    for _, item in ipairs(source) do
      problem = problem or add(list, item, nil, depth + 1)
    end
    for _, key in ipairs(tables.sorted_keys(source)) do
      if math.type(key) ~= "integer" or key < 1 or key > #source then
        problem = problem or add(list, source[key], tostring(key), depth + 1)
      end
    end
    return problem
  end
end

--- The documents of a source, or nil and what is wrong with it.
---@param source gpu.ResultSource
---@return gpu.Document[]? documents
---@return string? problem
function sources.read(source)
  local list = {}
  local problem = add(list, source, nil, 1)
  if problem or #list == 0 then
    local place = type(source) == "string" and " in " .. source or ""
    return nil, problem or ("there are no results" .. place)
  end
  return list
end

--- As `sources.read`, with the parts of each sweep merged.
---@param source gpu.ResultSource
---@return gpu.Document[]? documents
---@return string? problem
function sources.merged(source)
  local list, problem = sources.read(source)
  if not list then
    return nil, problem
  end
  local documents, note = merge(list)
  if note then
    io.stderr:write("gpulua: ", note, "\n")
  end
  return documents
end

return sources
