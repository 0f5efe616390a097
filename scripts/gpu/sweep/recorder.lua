--- One run's use of a journal: finds the rows that are still good, and appends new ones.
local journal = require "gpu.sweep.journal"
local json = require "gpu.json"
local native = require "gpu.native"
local options = require "gpu.options"
local stamp = require "gpu.sweep.stamp"
local stored = require "gpu.report.json"
local system = require "gpu.system"

---@class gpu.Recorder
---@field run string tells this run from every other
---@field private path? string
---@field private file? file*
---@field private document gpu.Document
---@field private stamps table<string, string> of the files that the run's rows have used
---@field private pending? string what must be written before the next row, if a header is due
---@field private known table<string, {row: gpu.Row, header: gpu.journal.Header}> by key
---@field private latest table<string, gpu.Row> the last row of each point in the file
local Recorder = {}
Recorder.__index = Recorder

local RETRIED = {crash = true, timeout = true}

--- Whether each file that a header lists is as it was. `stamps` keeps those of today.
local function is_current(header, stamps)
  for file, recorded in pairs(header.stamps) do
    stamps[file] = stamps[file] or stamp(file)
    if stamps[file] ~= recorded then
      return false
    end
  end
  return true
end

---@private
function Recorder:load(fresh)
  local series, stamps, verdicts = journal.series(stored.head(self.document)), {}, {}
  journal.scan(self.path, function(row, header)
    if verdicts[header] == nil then
      local ours = journal.series(header.sweep) == series
      verdicts[header] = ours and {reusable = not fresh and is_current(header, stamps)}
    end
    if verdicts[header] then
      local good = verdicts[header].reusable and not RETRIED[row.status]
      self.latest[journal.identity(row)] = row
      self.known[row.key] = good and {row = row, header = header} or nil
    end
  end)
end

--- Opens a journal, or with no path a stand-in that knows and keeps nothing.
---@param path string?
---@param document gpu.Document without rows. Its machine gains the libraries that workers open.
---@param fresh boolean find nothing
---@return gpu.Recorder
function Recorder.new(path, document, fresh)
  local self = setmetatable({path = path, document = document, pending = ""}, Recorder)
  self.stamps, self.known, self.latest = {}, {}, {}
  self.run = native.digest(("%d %d %a"):format(os.time(), system.pid(), native.clock())):sub(-12)
  if not path then
    return self
  elseif system.kind(path) == "file" then
    local loaded, problem = pcall(self.load, self, fresh)
    if not loaded then
      options.fail("sweep: %s", problem)
    end
    local file <close> = assert(io.open(path, "rb"))
    self.pending = file:seek("end", -1) and file:read(1) ~= "\n" and "\n" or ""
  end
  local file, problem = io.open(path, "ab")
  self.file = file or options.fail("sweep: cannot open the journal %s", problem)
  self.file:setvbuf("no") -- so that each row goes out at once, in one write
  return self
end

--- Closes the file.
function Recorder:__close()
  local _ <close> = self.file
end

--- Notes what a row was made with, for the header that goes before it.
---@param versions table<string, string> of libraries by name, for people
---@param stamps table<string, string> by file
function Recorder:depend_on(versions, stamps)
  local libraries = self.document.machine.libraries
  for name, version in pairs(versions) do
    libraries[name] = name ~= "driver" and version or nil
  end
  for file, text in pairs(stamps) do
    self.pending = self.pending or self.stamps[file] ~= text and "" or nil
    self.stamps[file] = text
  end
end

---@private
---@return string
function Recorder:header()
  local header = {format = journal.FORMAT, version = journal.VERSION, run = self.run}
  header.sweep, header.stamps = stored.head(self.document), json.object(stored.plain(self.stamps))
  return json.encode(header) .. "\n"
end

--- Appends a row. It is with the operating system when this returns.
---@param row gpu.Row
function Recorder:append(row)
  if not self.file then
    return
  end
  local line = stored.row(row)
  line.run, line.resumed = self.run, nil
  local preface = self.pending and self.pending .. self:header() or ""
  local written, problem = self.file:write(preface .. json.encode(line) .. "\n")
  if not written then
    options.fail("sweep: cannot write to the journal %s: %s", self.path, problem)
  end
  self.pending = nil
end

--- The row that an earlier run made with this key, unless it is to be measured again.
---@param key string
---@return gpu.Row? row without its point
function Recorder:find(key)
  local entry = self.known[key]
  if not entry then
    return nil
  end
  self:depend_on(entry.header.sweep.machine.libraries or {}, entry.header.stamps)
  if self.latest[journal.identity(entry.row)] ~= entry.row then
    self:append(entry.row) -- an edit has been undone, and readers take a point's last row
  end
  entry.row.resumed = true
  return entry.row
end

return Recorder
