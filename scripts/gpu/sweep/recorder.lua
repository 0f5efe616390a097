--- One run's use of a journal: finds the rows that are still good, and appends new ones.
local journal = require "gpu.sweep.journal"
local json = require "gpu.json"
local namesakes = require "gpu.sweep.namesakes"
local native = require "gpu.native"
local options = require "gpu.options"
local part = require "gpu.sweep.part"
local stamp = require "gpu.sweep.stamp"
local stored = require "gpu.report.json"
local system = require "gpu.system"
local tables = require "gpu.tables"

---@class gpu.Recorder
---@field run string tells this run from every other
---@field private path? string
---@field private file? file*
---@field private document gpu.Document
---@field private stamps table<string, string> of the files that the run's rows have used
---@field private pending? string what must be written before the next row, if a header is due
---@field private known table<string, {row: gpu.Row, header: gpu.journal.Header}> by key
---@field private latest table<string, gpu.Row> the last row of each point in the file
---@field private origin gpu.Origin
---@field private name string of the sweep, in the file
---@field private part gpu.SweepPart
---@field private last_part? gpu.SweepPart how the file says that this share ended, until this run writes
---@field private counted table<gpu.Row, true> the rows of the points that this run has got through
---@field private points integer how many those are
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

--- What the journal has under one name: the last row of each point, and the latest part of each share.
local function shelf_of(shelves, name)
  shelves[name] = shelves[name] or {rows = {}, parts = {}}
  return shelves[name]
end

--- Reads the rows of this sweep and of its namesakes, since an edit may change which of those it is.
---@private
function Recorder:load(fresh)
  local series, stamps, shelves, uses = journal.series(stored.head(self.document)), {}, {}, {}
  local first_script
  journal.scan(self.path, function(row, header)
    local origin, use = header.origin or {name = header.sweep.name}, uses[header]
    if not row and journal.series(tables.merge(header.sweep, {name = origin.name})) == series then
      local shelf = shelf_of(shelves, header.sweep.name)
      uses[header] = {shelf = shelf, reusable = not fresh and is_current(header, stamps)}
      first_script = first_script or origin.script
      if header.part then
        shelf.parts[journal.share(header.part)] = header.part
      end
    elseif row and use then
      use.shelf.rows[journal.identity(row)] = row
      self.known[row.key] = use.reusable and not RETRIED[row.status] and {row = row, header = header} or nil
    end
  end)
  self.name = namesakes.label(self.origin, first_script)
  local shelf = shelf_of(shelves, self.name)
  self.latest, self.last_part = shelf.rows, shelf.parts[journal.share(self.part)]
end

--- Opens a journal, or with no path a stand-in that knows and keeps nothing.
---@param path string?
---@param document gpu.Document without rows. Its machine gains the libraries that workers open.
---@param fresh boolean find nothing
---@param share? gpu.SweepPart with a path: this run's, which the caller keeps up to date
---@param origin? gpu.Origin with a path
---@return gpu.Recorder
function Recorder.new(path, document, fresh, share, origin)
  local self = setmetatable({path = path, document = document, part = share, pending = ""}, Recorder)
  self.stamps, self.known, self.latest, self.counted, self.points = {}, {}, {}, {}, 0
  self.run = native.digest(("%d %d %a"):format(os.time(), system.pid(), native.clock())):sub(-12)
  if not path then
    return self
  end
  self.origin = stored.plain(origin)
  self.name = namesakes.label(self.origin)
  if system.kind(path) == "file" then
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
  header.sweep.name, header.origin = self.name, self.origin
  header.part = stored.plain(part.after(self.part, self.points))
  return json.encode(header) .. "\n"
end

---@private
---@param text string whole lines
function Recorder:write(text)
  local written, problem = self.file:write(text)
  if not written then
    options.fail("sweep: cannot write to the journal %s: %s", self.path, problem)
  end
  self.pending, self.last_part = nil, nil
end

---@private
---@param row gpu.Row
function Recorder:count(row)
  if not (row.baseline or self.counted[row]) then
    self.counted[row], self.points = true, self.points + 1
  end
end

--- Appends a row. It is with the operating system when this returns.
---@param row gpu.Row
function Recorder:append(row)
  if not self.file then
    return
  end
  local line = stored.row(row)
  local preface = self.pending and self.pending .. self:header() or ""
  self:count(row)
  line.run, line.name, line.resumed, line.reached = self.run, self.name, nil, {self.points, self.part.begun}
  self:write(preface .. json.encode(line) .. "\n")
end

--- Records that the run has finished, unless the journal says just that already. The record is one more
--- header, since every reader of this version accepts those.
function Recorder:finish()
  local last = self.last_part
  if self.file and not (last and last.finished and last.plan == self.part.plan) then
    self:write((self.pending or "") .. self:header())
  end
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
  self:count(entry.row)
  entry.row.resumed, entry.row.name = true, self.document.name
  return entry.row
end

return Recorder
