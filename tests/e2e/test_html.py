"""`--format html`, in a real browser."""

import json
import os
import pty
import re
import shutil
import subprocess

import foreign
import pytest
from builder import Net, chain, residual_cnn
from decoder_builder import Decoder
from harness import BUILD, OPLINE, opline, refused, report, run
from hosts import opencl_with_steps, record
from playwright.sync_api import expect, sync_playwright

HEAVY = "/body/block1/conv2"
HOSTILE = "</script><img src=x onerror=alert(1)>"
NAMES = "#rows tr[data-row] .name"


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Debian's chromium is missing")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def show(browser, tmp_path):
    """Opens what a command writes. Afterwards, nothing may have gone wrong or been fetched."""
    context = browser.new_context(viewport={"width": 1280, "height": 800})
    trouble = []
    context.on(
        "request", lambda request: request.is_navigation_request() or trouble.append(request)
    )
    context.on("console", lambda message: trouble.append(message.text))
    context.on("weberror", lambda error: trouble.append(error.error))
    context.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))

    def open_page(*arguments):
        file = tmp_path / "report.html"
        file.write_text(opline(*arguments, "--format", "html").stdout)
        page = context.new_page()
        page.goto(file.as_uri())
        page.wait_for_selector(".card")
        return page

    yield open_page
    context.close()
    assert trouble == []


def sections(page):
    return {card.get_attribute("id") for card in page.locator(".card").all()}


def pixels(page):
    return page.locator("canvas").evaluate("canvas => canvas.toDataURL()")


def selected(page):
    return page.locator("#selection b")


def test_the_first_screen_says_what_the_terminal_says(show, recording):
    page = show("report", recording)
    text = opline("report", recording).stdout
    expect(page.locator("#latency .large")).to_contain_text(re.search(r"(\S+ .?s) median", text)[1])
    expect(page.locator("#kinds")).to_contain_text(re.search(r"Wall time +(.*)", text)[1])
    result = report(recording)
    time = sum(row["typical_ns"] for row in result["rows"] if row["type"] == "Conv")
    kind, share = re.fullmatch(
        r"(\w+)\s.*\s(\S+)%", page.locator("#kinds .ranked").first.inner_text(), re.S
    ).groups()
    assert kind == "Convolution"
    assert float(share) == pytest.approx(100 * time / result["runs"]["typical_ns"], abs=0.06)
    expect(page.locator("#top button").first).to_contain_text(HEAVY)
    expect(page.locator("#latency rect").first).to_be_attached()
    for name in ("latency", "findings", "kinds", "top"):
        expect(page.locator(f"#{name}")).to_be_in_viewport(ratio=1)


def test_sorting_and_searching(show, recording):
    page = show("report", recording)
    rows = json.loads(opline("report", recording, "--format", "json", "--sort", "typical").stdout)[
        "rows"
    ]
    names = [row["name"] for row in rows]
    expect(page.locator(NAMES)).to_have_text(names)
    page.get_by_role("button", name="Layer", exact=True).click()
    expect(page.locator(NAMES).first).to_have_text(min(names))
    for order, first in [("descending", rows[0]), ("ascending", rows[-1])]:
        page.get_by_role("button", name="Typical").click()
        expect(page.locator(f"[aria-sort={order}]")).to_have_text("Typical")
        expect(page.locator(NAMES).first).to_have_text(first["name"])
    page.get_by_role("searchbox").fill("BLOCK1 bn2")  # A fused member.
    expect(page.locator(NAMES)).to_have_text([HEAVY])
    page.get_by_role("searchbox").fill("no such layer")
    expect(page.locator("#rows")).to_contain_text("0 rows")


def test_a_row_opens(show, recording):
    page = show("report", recording)
    page.locator(NAMES).first.click()
    detail = page.locator(".detail")
    for text in ("/body/block1/bn2", "float32[32×32×9×9]", "kernel_shape = [9,9]", "Steps"):
        expect(detail).to_contain_text(text)
    expect(detail.locator(".line")).to_have_attribute("d", re.compile(r"^M[^L]*(L[^L]*){19}$"))
    page.locator(NAMES).first.click()
    expect(detail).to_have_count(0)


def test_a_selection_anywhere_shows_everywhere(show, recording):
    page = show("report", recording)
    canvas = page.locator("canvas")
    expect(canvas).to_have_attribute("aria-label", re.compile("thread"))
    plain = pixels(page)
    width = canvas.bounding_box()["width"]
    for choose in (
        page.locator('#top [data-row="0"]').click,
        page.locator('#graph [data-row="0"]').click,
        page.locator('#modules [data-row="0"]').click,
        page.locator('#rows [data-row="0"]').click,
        lambda: page.locator('#roofline [data-row="0"]').dispatch_event("click"),
        lambda: canvas.click(position={"x": width / 2, "y": 86}),
    ):
        choose()
        expect(selected(page)).to_have_text(HEAVY)
        for view in ("top", "graph", "modules", "rows", "roofline"):
            expect(page.locator(f"#{view} .selected")).to_have_attribute("data-row", "0")
        assert pixels(page) != plain
        page.keyboard.press("Escape")
        expect(page.locator(".selected")).to_have_count(0)


def test_the_module_tree_zooms(show, recording):
    page = show("report", recording)
    cells = page.locator(".icicle button")
    cells.filter(has_text="block1").click()
    expect(cells.first).to_contain_text("block1")
    assert cells.first.bounding_box()["width"] > 1200
    page.locator(".path").get_by_text("cnn.onnx").click()
    expect(cells.first).to_contain_text("cnn.onnx")


def test_the_module_tree_is_whole_however_the_table_is_cut(show, recording):
    pages = [show("report", recording, *flags) for flags in ([], ["--top", 1], ["--by", "module"])]
    roots = {page.locator(".icicle button").first.get_attribute("title") for page in pages}
    assert len(roots) == 1


def box(page, name):
    return page.locator(f'#graph .box[aria-label^="{name}"]')


def test_modules_are_in_the_order_of_execution(show, recording):
    cells = show("report", recording).locator(".icicle button")
    titles = cells.evaluate_all("all => all.map(one => one.title.split(':')[0])")
    assert [title for title in titles if title.startswith("block")] == [
        f"block{i}" for i in range(3)
    ]


def test_the_graph_pools_blocks_folds_and_explains(show, tmp_path):
    page = show(
        "run", Decoder(blocks=4).save(tmp_path / "decoder.onnx"), "--decode-tokens", 4, "--runs", 3
    )
    tabs = page.get_by_label("Model and phase").get_by_role("button")
    expect(tabs).to_have_count(2)
    tabs.filter(has_text="decode").last.click()
    expect(page.locator("h1")).to_have_text(re.compile("decode$"))
    expect(page.locator("#top")).to_contain_text("×4")
    pool = page.locator('#graph .box[aria-label*="0–3 ×4"]')
    expect(pool).to_have_attribute("aria-expanded", "true")
    boxes = page.locator("#graph .box").count()
    pool.click()
    expect(pool).to_have_attribute("aria-expanded", "false")
    assert page.locator("#graph .box").count() < boxes
    # Selecting a layer elsewhere unfolds the way to it.
    page.locator("#top button", has_text="×4").first.click()
    expect(page.locator("#graph .selected")).to_have_attribute(
        "aria-label", re.compile("in 4 blocks")
    )
    expect(page.locator("#graph .explanation")).to_contain_text("Speed")
    page.get_by_label("Repeated blocks once").uncheck()
    expect(pool).to_have_count(0)
    expect(page.locator("#graph .selected")).to_have_count(1)


def test_the_graph_has_the_models_edges_fusions_and_inserted_steps(show, path, file):
    net = Net(x=[1, 16, 32, 32])
    stem = net.op("Relu", "relu", net.conv("stem", "x", 16, 16, 3))
    branches = [net.op(kind, kind, net.op("Identity", "", stem)) for kind in ("Sin", "Cos")]
    net.op("Mul", "join", *branches)
    result = run(net.save(path), "-o", file, runs=10)
    page = show("report", file)
    expect(page.locator("#graph .edge:not(.dashed)")).to_have_count(4)
    expect(box(page, "stem").locator(".fusion")).to_have_count(1)
    inserted = sum(row["kind"] == "inserted" for row in result["rows"])
    expect(page.locator("#graph .outline.dashed")).to_have_count(inserted)
    heat = {
        row["name"]: float(
            box(page, row["name"] + ":").locator(".heat").get_attribute("fill-opacity")
        )
        for row in result["rows"]
    }
    assert max(heat, key=heat.get) == max(result["rows"], key=lambda row: row["typical_ns"])["name"]


def test_a_long_flat_model_is_drawn_in_stretches(show, path):
    page = show("run", chain(*(f"n{i}" for i in range(400))).save(path), "--runs", 3)
    expect(box(page, "n0 … ").first).to_be_visible()
    assert page.locator("#graph .box").count() <= 40


def test_a_kind_has_one_colour_in_every_view(show, recording):
    page = show("report", recording)
    style = "(one, part) => getComputedStyle(one)[part]"
    colours = {
        page.locator(where).first.evaluate(style, part)
        for where, part in [
            ("#kinds .swatch", "backgroundColor"),
            ('#top [data-row="0"] .mix i', "backgroundColor"),
            ('#graph [data-row="0"] .convolution', "fill"),
            ('#modules [data-row="0"]', "backgroundColor"),
            ('#rows [data-row="0"] .swatch', "backgroundColor"),
            ('#roofline [data-row="0"]', "fill"),
            ('#memory [data-row="0"]', "fill"),
        ]
    }
    assert len(colours) == 1


def test_memory_and_loading_say_what_the_report_does(show, recording):
    page, result = show("report", recording), report(recording)
    expect(page.locator("#memory .note").first).to_contain_text(result["memory"]["peak_layer"])
    expect(page.locator("#memory .step")).to_have_count(len(result["rows"]))
    longest = max(result["load"]["phases"], key=lambda phase: phase["total_ns"])
    expect(page.locator("#loading .ranked").first).to_contain_text(longest["name"])


def test_the_timeline_zooms_and_shows_the_slowest_run(show, recording):
    page = show("report", recording)
    status = page.locator("#timeline [role=status]")
    expect(status).to_have_text(re.compile(r"^0\S* .?s to"))
    whole = status.inner_text()
    page.get_by_role("button", name="Zoom in").click()
    expect(status).not_to_have_text(whole)
    page.get_by_role("button", name="Fit").click()
    expect(status).to_have_text(whole)
    page.locator("canvas").hover(position={"x": 600, "y": 5})
    page.keyboard.down("Control")
    page.mouse.wheel(0, -100)
    expect(status).not_to_have_text(whole)
    page.keyboard.up("Control")
    page.get_by_role("button", name="Slowest run").click()
    slowest = re.search(r"max (.*)", page.locator("#latency .note").first.inner_text())[1]
    expect(page.locator("#timeline option:checked")).to_contain_text(f"{slowest}, slowest")


def test_the_keyboard_alone(show, recording):
    page = show("report", recording)
    page.locator(".icicle button").first.focus()
    for key in ["ArrowDown"] * 3 + ["Enter"]:
        page.keyboard.press(key)
    expect(page.locator(".icicle .selected")).to_be_focused()
    page.locator('#graph [data-row="0"]').press("Enter")
    page.keyboard.press("Escape")
    page.locator('#graph [data-row="0"]').press(" ")
    expect(selected(page)).to_have_text(HEAVY)
    page.locator("canvas").press("]")
    expect(selected(page)).to_contain_text("/stem/Conv")
    page.get_by_role("button", name="Details").press("Enter")
    expect(page.locator("#rows [aria-expanded=true]")).to_be_focused()


def test_dark_and_narrow(show, recording):
    page = show("report", recording)
    page.set_viewport_size({"width": 360, "height": 700})
    page.locator(NAMES).first.click()
    page.wait_for_function("() => document.documentElement.scrollWidth <= 360")
    body = page.locator("body")
    light = body.evaluate("body => getComputedStyle(body).backgroundColor")
    page.emulate_media(color_scheme="dark")
    expect(body).not_to_have_css("background-color", light)
    page.get_by_role("button", name="Light or dark").click()
    expect(body).to_have_css("background-color", light)


def test_names_stay_text(show, tmp_path):
    model = chain(HOSTILE, "<!--").save(tmp_path / "<b>&amp;.onnx")
    for page in (show("run", model, "--runs", 3), show("diff", model, model, "--rounds", 2)):
        page.locator(NAMES).filter(has_text=HOSTILE).click()
        expect(selected(page)).to_have_text(HOSTILE)
        expect(page.locator("h1")).to_contain_text("<b>&amp;.onnx")
        expect(page.locator("img")).to_have_count(0)


def test_a_selected_row_is_found_on_its_page(show, path):
    page = show(
        "run", chain(*(f"n{i}" for i in range(60))).save(path), "--runs", 3, "--sort", "index"
    )
    page.get_by_role("button", name="Next").click()
    expect(page.locator(NAMES).first).to_have_text("n25")
    page.get_by_role("searchbox").fill("n59")
    page.locator("canvas").press("]")
    expect(page.locator("#rows .selected .name")).to_have_text("n0")


def test_kernels_and_models(show, file):
    record(file, opencl_with_steps())
    page = show("report", file)
    expect(page.locator("#pipeline")).to_contain_text("other")
    page.get_by_label("Model and phase").get_by_role("button", name="other").click()
    page.get_by_role("searchbox").fill("first")
    page.locator(NAMES).first.click()
    expect(page.locator(".detail")).to_contain_text("half_as_heavy")
    expect(page.locator("canvas")).to_have_attribute("aria-label", re.compile("queue"))


def test_memory_and_counters_over_time(show, file):
    examples = BUILD / "examples"
    record(file, examples / "mini_runtime", examples / "libnpu.so", flags=["--counters", "all"])
    series = show("report", file).locator("#series")
    expect(series).to_contain_text("Memory in use")
    expect(series).to_contain_text("multiply_adds")


@pytest.mark.parametrize("name", foreign.WRITERS)
def test_views_without_data_are_left_out(show, file, name):
    file.write_text(foreign.WRITERS[name]())
    page = show("report", file)
    expect(page.locator(NAMES)).to_have_count(len(report(file)["rows"]))
    assert "roofline" not in sections(page)
    assert ("timeline" in sections(page)) == (name not in (*foreign.OF_MEANS, "ncnn"))
    page.locator(NAMES).first.click()
    assert not re.search("NaN|undefined|null|Infinity", page.locator("body").inner_text())


@pytest.mark.parametrize("by", ["step", "type", "backend", "thread", "kernel"])
def test_other_groupings(show, recording, by):
    page = show("report", recording, "--by", by)
    lines = opline("report", recording, "--by", by, "--format", "csv").stdout.splitlines()
    expect(page.locator(NAMES)).to_have_count(len(lines) - 1)


def test_a_diff_goes_from_a_to_b(show, recording, path, file):
    run(residual_cnn(heavy=None).save(path), "-o", file, runs=20)
    page = show("diff", file, recording)
    a, b = re.search(r": (.*?) to (.*?),", opline("diff", file, recording).stdout).groups()
    expect(page.locator(".fall.sum .number")).to_have_text([a, b])
    first = page.locator("button.fall").first
    expect(first).to_contain_text(HEAVY)
    expect(first.locator(".whisker")).to_have_count(1)
    first.click()
    expect(page.locator("#rows .selected .name")).to_have_text(HEAVY)
    line = page.locator("#tree .selected")
    expect(line).to_contain_text("conv2")
    assert (
        line.locator(".side-b").bounding_box()["width"]
        > 2 * line.locator(".side-a").bounding_box()["width"]
    )


def test_it_is_not_written_to_a_terminal_or_over_the_recording(cnn, recording):
    _, terminal = pty.openpty()
    command = [OPLINE, "report", recording, "--format", "html"]
    result = subprocess.run(command, stdout=terminal, stderr=subprocess.PIPE, text=True, timeout=60)
    os.close(terminal)
    assert result.returncode == 2 and "> report.html" in result.stderr
    assert "--format html > a.html" in refused("run", cnn, "--format", "html", "-o", "a.html")
