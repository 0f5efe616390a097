--- The results as one HTML page that needs nothing else: no network, no fonts, no libraries.
local Figure = require "gpu.report.plot.figure"
local binary = require "gpu.binary"
local coverage = require "gpu.report.coverage"
local format = require "gpu.format"
local markup = require "gpu.report.markup"
local plot = require "gpu.report.plot"
local layout = require "gpu.report.layout"
local rows_table = require "gpu.report.html.rows"
local summary = require "gpu.report.html.summary"
local troubles = require "gpu.report.html.troubles"

local tag = markup.tag

local POLICY = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'"

local function asset(name)
  return markup.raw(assert(binary.read("gpu/report/html/" .. name)))
end

--- The views of one kind of plot, with a menu if there are several.
local function gallery(views)
  local choices, images = {}, {}
  for i, view in ipairs(views) do
    choices[i] = tag("option", {}, view.label)
    images[i] = tag("div", {class = "view", hidden = i > 1 and ""}, Figure.svg({view.draw()}))
  end
  return tag("figure", {}, images, #views > 1 and tag("select", {aria_label = "View"}, choices))
end

--- What the results lack. It goes above the winners, which it puts in doubt.
local function gaps(document)
  local missing = coverage.missing(document.parts)
  return #missing > 0 and tag("p", {class = "incomplete"}, "Incomplete: " .. table.concat(missing, "; "))
end

local function section(survey, number, opts, is_alone)
  local document, galleries = survey.document, {}
  for i, views in ipairs(plot.views(survey, opts)) do
    galleries[i] = gallery(views)
  end
  local conditions, checked = layout.conditions(document):match("^(.*), (%a+)$")
  return tag("section", {id = "benchmark-" .. number},
    not is_alone and tag("h2", {}, document.name),
    tag("p", {class = "quiet"}, conditions, tag("span", {class = "badge " .. checked}, checked)),
    gaps(document),
    summary.cards(survey),
    #galleries > 0 and tag("div", {class = "plots"}, galleries),
    summary.winners(survey),
    troubles(document),
    rows_table(document))
end

local function machine_facts(machine)
  local facts, peak = {}, machine.peak_tflops
  local function add(name, ...)
    local parts = {}
    for i = 1, select("#", ...) do
      parts[#parts + 1] = select(i, ...)
    end
    facts[#facts + 1] = #parts > 0 and {tag("dt", {}, name), tag("dd", {}, table.concat(parts, ", "))} or nil
  end
  add("Device", machine.name, machine.arch)
  add("Processor", machine.sm_count and format.count(machine.sm_count, machine.arch and "SM" or "core"),
    machine.clock_mhz and ("up to %.0f MHz"):format(machine.clock_mhz))
  add("Memory", machine.memory_bytes and format.bytes(machine.memory_bytes),
    machine.peak_gbps and format.rate(machine.peak_gbps, "GB/s"),
    machine.l2_bytes and format.bytes(machine.l2_bytes) .. " of cache")
  add("Peak", peak and format.rate(peak.f32, "TFLOP/s in f32"), peak and format.number(peak.f64) .. " in f64")
  add("Software", layout.software(machine))
  return markup.render(facts)
end

--- Each distinct machine, with the benchmarks that ran on it.
local function machines(documents)
  local lists = {}
  local entries = layout.by_text(documents, function(document)
    return {machine_facts(document.machine)}
  end)
  for i, entry in ipairs(entries) do
    local names = {}
    for d, document in ipairs(entry.rows) do
      names[d] = document.name
    end
    local ran = #entries > 1 and {tag("dt", {}, "Ran"), tag("dd", {}, table.concat(names, ", "))}
    lists[i] = tag("dl", {}, ran, markup.raw(entry.text))
  end
  return tag("footer", {}, tag("h3", {}, "Machine"), lists)
end

---@param documents gpu.Document[]
---@param opts gpu.ReportOptions
---@return string? text
---@return string? problem
return function(documents, opts)
  local problem = plot.check_axes(documents, opts.axes)
  if problem then
    return nil, problem
  end
  local surveys, sections, date = {}, {}, ""
  local is_alone = #documents == 1
  for i, document in ipairs(documents) do
    surveys[i], date = plot.survey(document), document.date > date and document.date or date
    sections[i] = section(surveys[i], i, opts, is_alone and not opts.title)
  end
  local title = opts.title or is_alone and documents[1].name or format.count(#documents, "benchmark")
  local minute = date:gsub("T(..:..).*Z", " %1 UTC")
  local head = tag("head", {},
    tag("meta", {charset = "utf-8"}),
    tag("meta", {name = "viewport", content = "width=device-width, initial-scale=1"}),
    tag("meta", {http_equiv = "Content-Security-Policy", content = POLICY}),
    tag("title", {}, title),
    tag("style", {}, asset("page.css")))
  local body = tag("body", {},
    tag("header", {}, tag("h1", {}, title), tag("span", {class = "quiet"}, minute)),
    not is_alone and summary.contents(surveys),
    tag("main", {}, sections),
    machines(documents),
    tag("script", {}, asset("page.js")))
  return "<!DOCTYPE html>\n" .. markup.render(tag("html", {lang = "en"}, head, body)) .. "\n"
end
