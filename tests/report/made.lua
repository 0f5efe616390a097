--- Results that are made up and not measured, so that tests of reports know every figure.
local stored = require "gpu.report.json"
local support = require "support"
local tables = require "gpu.tables"

local made = {}

made.MACHINE = {
  name = "Test GPU", version = "0.1.0", arch = "sm_90a", sm_count = 132, clock_mhz = 1980, driver = "13.0",
  memory_bytes = 80 << 30, l2_bytes = 50 << 20, libraries = {cublas = "13.0.0"}, environment = {},
  peak_gbps = 3000, peak_tflops = {f32 = 60, f64 = 30, tensor = 2000},
}

--- A row. `outcome` is its median, known to 0.5%, or the status of a failure.
function made.row(point, outcome, fields)
  local row = {point = point, checked = true, warnings = {}}
  if type(outcome) == "number" then
    row.status, row.median, row.samples, row.noise = "ok", outcome, 20, 0.01
    row.median_interval = {outcome * 0.995, outcome * 1.005}
  else
    row.status, row.message = outcome, "it went " .. outcome
  end
  return tables.merge(row, fields)
end

--- A sweep named "k" with these rows, unranked. Unless `fields` say otherwise its one axis is the param `x`.
function made.sweep(rows, fields)
  local document = tables.merge({
    kind = "sweep", name = "k", mode = "cold", clock = "device", baseline_name = "vendor", problems = {},
    params = {"x"}, machine = made.MACHINE, date = "2026-01-01T00:00:00Z", rows = rows,
  }, fields)
  for _, row in ipairs(rows) do
    row.name = document.name
  end
  return document
end

--- The path of a new file that holds the documents.
function made.file(...)
  return support.file("results.json", stored.write({...}))
end

--- The path of a file with one sweep, whose point x = i has the i-th outcome.
function made.run(outcomes, row_fields)
  local rows = {}
  for x, outcome in ipairs(outcomes) do
    rows[x] = made.row({x = x}, outcome, row_fields)
  end
  return made.file(made.sweep(rows))
end

return made
