local made = require "report.made"
local points = require "gpu.report.points"
local status = require "gpu.status"
local support = require "support"

local contains, equal = support.assert_contains, support.assert_equal

local function written(name, document, opts)
  local path = support.file(name)
  gpu.report(made.file(document), path, opts)
  return support.read(path)
end

--- The elements of an SVG file as {name, text, attribute = value...}. Fails unless they nest properly.
local function elements(svg)
  local list, open = {}, {}
  for closes, name, attributes, text in svg:gmatch("<(/?)(%w+)([^<>]*)>([^<>]*)") do
    if closes == "/" then
      equal(name, table.remove(open))
    else
      list[#list + 1] = {name, text}
      open[#open + 1] = attributes:sub(-1) ~= "/" and name or nil
      for key, value in attributes:gmatch(' ([%w-]+)="([^"]*)"') do
        list[#list][key] = tonumber(value) or value
      end
    end
  end
  assert(#open == 0 and select(2, svg:gsub("<", "")) == select(2, svg:gsub(">", "")))
  return list
end

--- The element with this text, or the shape that has it as its tip.
local function find(list, text)
  for i, element in ipairs(list) do
    if element[2] == text then
      return element[1] == "title" and list[i - 1] or element
    end
  end
  error("nothing says " .. text, 2)
end

local function near(a, b)
  assert(math.abs(a - b) < 0.1, ("%g is not %g"):format(a, b))
end

local function rated(point, tflops, fields)
  local row = made.row(point, (point.n or 1) / tflops, fields)
  row.tflops = tflops
  return row
end

local LABEL_DROP = 4.5 -- from the middle of a text to its baseline

describe("the plot", function()
  it("of sizes puts each point and the baseline at its ticks", function()
    local rows = {}
    for n, tflops in pairs {[64] = 10, [256] = 20, [1024] = 30} do
      rows[#rows + 1] = rated({n = n, x = "mine"}, tflops)
      rows[#rows + 1] = rated({n = n}, tflops + 10, {baseline = true})
    end
    local list = elements(written("a.svg", made.sweep(rows, {problems = {"n"}}), {plot = "size"}))
    local mine, vendor = find(list, "n=256 x=mine: 20.0 TFLOP/s"), find(list, "n=1024 vendor: 40.0 TFLOP/s")
    near(mine.cx, find(list, "256").x)
    near(mine.cx, (find(list, "64").x + vendor.cx) / 2)
    near(mine.cy + LABEL_DROP, find(list, "20").y)
    near(vendor.cy + LABEL_DROP, find(list, "40").y)
    equal(find(list, "mine").fill, mine.fill)
  end)

  it("of shapes that lie on no line has a bar for each", function()
    local rows = {
      rated({m = 1, n = 2, x = 1}, 10), rated({m = 3, n = 4, x = 1}, 5), rated({m = 3, n = 4, x = 2}, 20),
    }
    local list = elements(written("a.svg", made.sweep(rows, {problems = {"m", "n"}}), {plot = "size"}))
    near(find(list, "m=3 n=4 x=2: 200 ms").width, 2 * find(list, "m=1 n=2 x=1: 200 ms").width)
  end)

  it("of a ranking has the baseline in its place, and no failure", function()
    local rows = {
      rated({x = 1}, 10), made.row({x = 2}, "wrong"), rated({x = 3}, 40), rated({}, 20, {baseline = true}),
    }
    local svg = written("a.svg", made.sweep(rows))
    local list = elements(svg)
    assert(find(list, "x=3").y < find(list, "vendor").y and find(list, "vendor").y < find(list, "x=1").y)
    assert(find(list, "40.0 TFLOP/s, 200.0%") and not svg:find("x=2"))
  end)

  it("of two params takes those that matter most, and shows the best of each cell", function()
    local rows = {}
    for i = 0, 7 do
      local point = {a = i & 1, b = i >> 1 & 1, c = i >> 2}
      local tflops = 10 + point.a + 20 * point.b + 5 * point.c
      rows[i + 1] = i < 2 and made.row(point, "compile") or rated(point, tflops)
    end
    local document = made.sweep(rows, {params = {"a", "b", "c"}})
    local list = elements(written("a.svg", document, {plot = "heatmap"}))
    local best, beside = find(list, "a=1 b=1 c=1: 36.0"), find(list, "a=1 b=0 c=1: 16.0")
    assert(find(list, "k: the best TFLOP/s by b and c") and best.y == beside.y and best.x > beside.x)
    assert(best.fill ~= beside.fill and find(list, "compile").y > best.y + best.height)
    contains(written("a.svg", document, {plot = "heatmap", axes = {"c", "a"}}), "by c and a")
  end)

  it("of the roofline has a point at both peaks on the corner", function()
    local document = made.sweep {rated({x = 1}, 60, {gbps = 3000})}
    local list = elements(written("a.svg", document, {plot = "roofline"}))
    local dot, corners = find(list, "x=1: 60.0 TFLOP/s"), 0
    for _, line in ipairs(list) do
      local starts, ends = line.x1 == dot.cx and line.y1 == dot.cy, line.x2 == dot.cx and line.y2 == dot.cy
      corners = corners + ((starts or ends) and 1 or 0)
    end
    equal(corners, 2)
  end)
end)

local AWKWARD = '</script><img src="x" onerror=\'a&b\'>\1\t%1 été'
local VALUES = {
  {1, 2, 3}, {64, 4096, 1 << 40}, {-1, 0, 0.5}, {true, false},
  {AWKWARD, "", ("long "):rep(40)}, {7}, {1, "a"},
}

local function random_row(point, rates)
  local failure = status.ALL[math.random(2, #status.ALL)]
  local outcome = math.random() < 0.7 and 10 ^ (-9 + 11 * math.random()) or failure
  local row = made.row(point, outcome, {warnings = {math.random() < 0.2 and AWKWARD or nil}})
  row.message = row.message and AWKWARD .. "\nmore"
  row.tflops = row.median and rates & 1 ~= 0 and 1e-3 / row.median or nil
  row.gbps = row.median and rates & 2 ~= 0 and (math.random(0, 9) / row.median) or nil
  return row
end

--- A sweep with any mix of axes, holes, failures and rates.
local function random_sweep()
  local problems, params = {table.unpack({"m", AWKWARD}, 1, math.random(0, 2))}, {}
  table.move({"a", "b", "c"}, 1, math.random(0, 3), 1, params)
  local values, rows, seen, rates = {}, {}, {}, math.random(0, 3)
  local function pick(axes, point)
    for _, axis in ipairs(axes) do
      values[axis] = values[axis] or VALUES[math.random(#VALUES)]
      point[axis] = values[axis][math.random() > 0.05 and math.random(#values[axis])]
    end
    return point
  end
  for _ = 1, math.random(0, 40) do
    local is_baseline = math.random() < 0.15
    local row = random_row(pick(is_baseline and {} or params, pick(problems, {})), rates)
    local id = points.text(row.point) .. tostring(is_baseline)
    rows[#rows + 1], seen[id], row.baseline = not seen[id] and row or nil, true, is_baseline or nil
  end
  return made.sweep(rows, {name = AWKWARD, baseline_name = AWKWARD, problems = problems, params = params})
end

describe("any sweep", function()
  it("gives a page and plots in which text stays text and every shape is inside the frame", function()
    math.randomseed(1)
    local drawn = 0
    for _ = 1, 120 do
      local page = written("a.html", random_sweep(), {title = AWKWARD})
      assert(not page:find("<img") and not page:find("\1") and utf8.len(page))
      for svg in page:gmatch("<svg.-</svg>") do
        local list = elements(svg)
        for _, shape in ipairs(list) do
          local x, y = shape.cx or shape.x2 or shape.x or 0, shape.cy or shape.y2 or shape.y or 0
          assert(shape.transform or (x >= 0 and x <= list[1].width and y >= 0 and y <= list[1].height), svg)
        end
        drawn = drawn + 1
      end
    end
    assert(drawn > 200)
  end)
end)
