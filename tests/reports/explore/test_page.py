"""The page in a real browser."""

import shutil

import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

import graphtide as gt
from graphtide.cli import main
from graphtide.reports.explore import content
from tests.programs import need_program

FLAGS = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --enable-unsafe-swiftshader"
)
MARKUP = "</script><!--<img src=x onerror=alert(1)><b>$style %{x} \u2028"
DOTS = "map.data.flatMap((trace) => trace.customdata)"
# Whether the page finds a graphics card. If it is to, Chromium's software stands in for one.
WEBGL = """{
  const real = HTMLCanvasElement.prototype.getContext;
  HTMLCanvasElement.prototype.getContext = function (kind, options) {
    return options?.failIfMajorPerformanceCaveat ? %s : real.call(this, kind, options);
  };
}"""
expect.set_options(timeout=120_000)


@pytest.fixture(scope="module")
def model(grown, tmp_path_factory):
    folder = shutil.copytree(grown, tmp_path_factory.mktemp("page") / "<i>shop")
    with gt.Store(folder) as store:
        store.add([(f"id{MARKUP}", "n59")])
        store.remove([f"n{k}" for k in range(20, 40)])
        store.cluster(2)
    return folder


@pytest.fixture(scope="module")
def browser(model):
    program, folder = need_program("chromium", "chromium-browser", "google-chrome"), model.parent
    nodes = [f"n{k}" for k in range(60)]
    labels = [MARKUP] * 20 + ["gone"] * 20 + ["tools"] * 20
    pd.DataFrame({"node": nodes, "label": labels}).to_parquet(folder / "labels.parquet")
    (folder / "names.csv").write_text('id,title\nn1,"Crème, brûlée | 2"\nn2,<u>Two</u>\n', "utf-8")
    options = "--labels", folder / "labels.parquet", "--names", folder / "names.csv"
    with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit, match="0"):  # noqa: PT012
        patch.setattr(content, "MOST_DRAWN", {"svg": 40, "webgl": 100})
        main(list(map(str, ["explore", model, *options, "-o", folder / "page.html"])))
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=FLAGS.split())


def load(browser, model, *, webgl):
    """Return the page, and a list of its errors, requests and dialogs."""
    page, trouble = browser.new_page(offline=True), []
    page.set_default_timeout(120_000)
    page.add_init_script(WEBGL % ("real.call(this, kind)" if webgl else "null"))
    page.on("console", lambda message: message.type == "error" and trouble.append(message))
    page.on("request", lambda sent: sent.is_navigation_request() or trouble.append(sent))
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("dialog", lambda dialog: (trouble.append(dialog), dialog.dismiss()))
    page.goto((model.parent / "page.html").as_uri())
    page.wait_for_selector("body[data-ready]")
    return page, trouble


@pytest.fixture(scope="module")
def loaded(browser, model):
    return load(browser, model, webgl=False)


@pytest.fixture
def page(loaded):
    page, trouble = loaded
    page.click("#reset")
    page.select_option("#colour", "cluster")
    yield page
    assert trouble == []


def find(page, text):
    page.fill("#search", text)
    page.keyboard.press("Enter")
    return page.locator("#details")


def test_search_shows_a_nodes_cluster_confidence_and_nearest_nodes(page, model):
    details = find(page, "NEW3")
    with gt.Store(model) as store:
        node, near = store.get("new3"), store.most_similar("new3", 6)
    facts = details.locator("dd").all_inner_texts()
    confidence = f"{node.confidence[0]:.2f} (a newcomer)"
    assert facts == [f"Cluster {node.clusters[0]}", confidence, "2024-02-15"]
    names = {"n1": "Crème, brûlée | 2", "n2": "<u>Two</u>"}
    listed = [item.split("\n") for item in details.locator("li").all_inner_texts()]
    assert listed == [[names.get(other, other), f"{cosine:.2f}"] for other, cosine in near]
    expect(find(page, "creme").locator("h2")).to_have_text(names["n1"])
    page.fill("#search", "nobody")
    expect(page.locator("#found")).to_have_text("No node found.")


def test_ids_names_and_labels_stay_text(page):
    page.select_option("#colour", "label")
    assert find(page, "onerror").locator("h2").text_content() == f"id{MARKUP}"
    assert MARKUP in find(page, "two").text_content()
    assert MARKUP[:25] in page.locator("#legend").text_content()
    assert page.locator("h1").text_content() == "<i>shop"
    assert page.locator("img, b, u, i").count() == 0


def test_the_map_samples_says_so_and_fills_in_by_keyboard(page):
    expect(page.locator("#drawn")).to_contain_text("a random sample of 40 of the 51 nodes")
    assert page.locator("#map .point").count() == 40
    page.locator("#reset").focus()
    for key in ("Tab", "+", "ArrowLeft"):
        page.keyboard.press(key)
    (left, right), (low, high) = page.evaluate("[map.layout.xaxis.range, map.layout.yaxis.range]")
    assert (right - left, (left + right) / 2 < 0.5) == (pytest.approx(0.6 * 1.08), True)
    places = page.evaluate("nodes.ids.map((_, row) => [nodes.x[row], nodes.y[row]])")
    inside = [row for row, (x, y) in enumerate(places) if left <= x <= right and low <= y <= high]
    assert sorted(page.evaluate(DOTS)) == inside
    expect(page.locator("#drawn")).to_contain_text(f"all {len(inside)} node")


def click_a_dot(page):
    box = page.locator("#map .nsewdrag").bounding_box()
    x, y = page.evaluate("[nodes.x[0], 1 - nodes.y[0]].map((share) => (share + 0.04) / 1.08)")
    page.mouse.move(box["x"] + x * box["width"], box["y"] + y * box["height"], steps=3)
    name = page.evaluate("nameOf(0)")[:20]
    expect(page.locator("#tip")).to_contain_text(name)
    page.mouse.down()
    page.mouse.up()
    expect(page.locator("#details h2")).to_contain_text(name)


def test_a_dot_can_be_pointed_at_and_clicked(page):
    click_a_dot(page)


def test_with_a_graphics_card_more_dots_are_drawn_and_they_work_alike(browser, model):
    page, trouble = load(browser, model, webgl=True)
    assert (len(page.evaluate(DOTS)), page.locator("#map .point").count()) == (51, 0)
    click_a_dot(page)
    assert (trouble, page.locator(".no-webgl").count()) == ([], 0)
    page.close()


@pytest.mark.parametrize(
    ("colouring", "alike", "unlike"),
    [
        ("cluster", "new", "n5."),
        ("label", "n[45].", "n1?.$"),
        ("age", "n\\d", "new"),
        ("confidence", "n\\d", "id|new"),
    ],
)
def test_colours_and_marks_follow_the_nodes(page, colouring, alike, unlike):
    page.select_option("#colour", colouring)
    dots = pd.DataFrame(
        page.evaluate(
            "map.data.flatMap((t) => t.customdata.map((r) => ({id: nodes.ids[r], ...t.marker})))"
        )
    )
    (color,) = set(dots.color[dots.id.str.match(alike)])
    assert set(dots.color[dots.id.str.match(unlike)]) - {color}
    assert ((dots.symbol == "diamond-open") == dots.id.str.match("new|id")).all()


def test_clusters_show_their_size_growth_members_labels_and_history(page):
    first = page.locator("#clusters tbody tr").first
    first.locator("button").first.press("Enter")
    expect(page.locator("#details")).to_be_focused()
    facts = page.locator("#details dd").all_text_contents()
    assert facts[:3] == ["30 nodes", "+0 in the last step; 10 newcomers (33%)", "20 → 30 → 30"]
    assert facts[3].endswith("(67%)")
    assert page.locator("#details li").count() == 6
    expect(page.locator("#events tbody tr")).to_contain_text(["ended"])
    assert page.locator("#flows .xtick").all_text_contents()[:2] == ["2024-01-15", "2024-02-15"]
    bands = page.evaluate("byId('flows').data.map((trace) => trace.text)")
    assert any(text.startswith("10 nodes: newcomers to cluster") for text in bands)


def test_a_narrow_screen_needs_no_sideways_scrolling(page):
    page.set_viewport_size({"width": 340, "height": 640})
    find(page, "onerror")
    for _ in range(2400):  # Plotly resizes a moment later.
        if page.locator("#map svg").first.bounding_box()["width"] < 340:
            break
        page.wait_for_timeout(50)
    assert page.evaluate("document.documentElement.scrollWidth") <= 340
    assert page.locator("#map").bounding_box()["width"] > 280
