local json = require "gpu.json"
local made = require "report.made"
local process = require "gpu.process"
local support = require "support"

local contains, equal = support.assert_contains, support.assert_equal

--- The page of 2 problems of 30 points. Times rise from 900 us, so that they cross into another unit.
local function page()
  local rows, path = {}, support.file("page.html")
  for n = 1, 2 do
    for x = 1, 30 do
      rows[#rows + 1] = made.row({n = n, x = x}, x == 7 and "crash" or n * 9e-4 + x * 1e-5)
    end
  end
  rows[7].message = "device fault: <b>illegal</b> address\nin line 2"
  gpu.report(made.file(made.sweep(rows, {problems = {"n"}})), path)
  return support.read(path)
end

-- Uses the page as a reader would, and leaves what it saw as the title.
local READER = [[<script>
  const seen = {};
  const $ = (selector) => document.querySelector(selector);
  const first = () => [...$(".rows tbody tr").cells].slice(0, 3).map((cell) => cell.textContent).join(" ");
  const type = (text) => { $("input").value = text; $("input").dispatchEvent(new Event("input")); };
  seen.start = [first(), $("output").value];
  $("[data-step='1']").click();
  seen.next = [first(), $("output").value];
  $(".rows th:nth-child(3) button").click();
  seen.rising = first();
  $(".rows th:nth-child(3) button").click();
  seen.falling = first();
  type("x=1");
  seen.column = $("output").value;
  type("ILLEGAL");
  seen.word = [$("output").value, $(".remark").textContent.slice(14, 28).replace(/[<>]/g, "_")];
  $("select").selectedIndex = 1;
  $("select").dispatchEvent(new Event("change"));
  seen.view = $("select").parentElement.querySelector(".view:not([hidden]) text").textContent;
  document.title = JSON.stringify(seen);
</script></body>]]

describe("the page", function()
  it("leads with the winner, and has the failures and the machine", function()
    local html = page()
    contains(html, "Best at n=2</span><strong>1.81 ms</strong><span>x=1")
    contains(html, "<pre>device fault: &lt;b&gt;illegal&lt;/b&gt; address\nin line 2</pre>")
    contains(html, "<li>n=1 x=7</li>")
    contains(html, "<dd>132 SMs, up to 1980 MHz</dd>")
    contains(html, "driver 13.0, cublas 13.0.0")
  end)

  it("refers to nothing outside itself", function()
    local html = page():gsub('xmlns="[^"]*"', "")
    for _, reference in ipairs {"https?:", "src=", "url%(", "<link", "@import"} do
      assert(not html:find(reference), reference)
    end
  end)

  it("sorts, filters and pages in a browser", function()
    local probe <close> = process.spawn({"chromium", "--version"}, {stdout = "null", stderr = "null"})
    if not probe then
      pending("needs chromium")
    end
    local folder = support.folder {["page.html"] = page():gsub("</body>", {["</body>"] = READER})}
    local result = support.run {
      "chromium", "--headless", "--no-sandbox", "--disable-gpu", "--host-resolver-rules=MAP * ~NOTFOUND",
      "--user-data-dir=" .. folder .. "/profile", "--dump-dom", "file://" .. folder .. "/page.html",
    }
    equal(json.decode(assert(result.stdout:match("<title>(.-)</title>"), result.stderr)), {
      start = {"1 1 910 us", "1 to 25 of 60"},
      next = {"1 27 1.17 ms", "26 to 50 of 60"},
      rising = "1 1 910 us",
      falling = "2 30 2.10 ms",
      column = "1 to 2 of 2",
      word = {"1 to 1 of 1", "_b_illegal_/b_"},
      view = "k: the fastest 12 of 29 at n=1",
    })
  end)
end)
