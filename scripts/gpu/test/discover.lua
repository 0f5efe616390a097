--- Finds test files, and reads what they ask of the runner.
local system = require "gpu.system"

---@class gpu.test.File
---@field path string
---@field roots string[] folders that `require` looks in, besides the file's own
---@field alone? boolean no other file may run meanwhile
---@field timeout? number seconds for one test, if it needs more than usual

local SUITE_FOLDERS = {tests = true, test = true, spec = true}

local function is_test_name(name)
  return name:match("_test%.lua$") or name:match("_spec%.lua$") or name:match("^test_.*%.lua$")
end

--- The nearest folder above a file that is named like the root of a suite.
local function suite_root(real_path)
  local folder = system.parent(real_path)
  while folder ~= "/" and not SUITE_FOLDERS[folder:match("[^/]*$")] do
    folder = system.parent(folder)
  end
  return folder ~= "/" and folder or nil
end

--- Reads lines such as "-- gpulua: alone, timeout = 600" into `file`. Returns the mistake, if any.
local function read_requests(file)
  local source <close> = io.open(file.path, "rb")
  local text = (source and source:read("a") or ""):gsub("^\u{FEFF}", "")
  for line in ("\n" .. text):gmatch("\n%-%- gpulua:([^\r\n]*)") do
    for request in (line .. ","):gmatch("%s*(.-)%s*,") do
      local seconds = tonumber(request:match("^timeout%s*=(.*)$") or "")
      if request == "alone" then
        file.alone = true
      elseif seconds then
        file.timeout = seconds
      else
        return ("%s: expected 'alone' or 'timeout = SECONDS', got '%s'"):format(file.path, request)
      end
    end
  end
end

--- The test files that the paths name, each once. A folder is searched; a file is taken whatever its name.
---@param paths string[]
---@return gpu.test.File[]? files
---@return string? mistake
return function(paths)
  local files, seen = {}, {}

  local function visit(path, root)
    local real_path, problem = system.real_path(path)
    if not real_path or seen[real_path] then
      return problem
    end
    seen[real_path] = true
    if system.kind(path) ~= "directory" then
      local roots = {root}
      roots[#roots + 1] = suite_root(real_path)
      files[#files + 1] = {path = path, roots = roots}
      return read_requests(files[#files])
    end
    local names, refusal = system.list(path)
    for _, name in ipairs(names or {}) do
      local child = path:gsub("/+$", "") .. "/" .. name
      if not name:match("^%.") and (is_test_name(name) or system.kind(child) == "directory") then
        refusal = refusal or visit(child, root or path)
      end
    end
    return refusal
  end

  for _, path in ipairs(paths) do
    local mistake = visit(path)
    if mistake then
      return nil, mistake
    end
  end
  return files
end
