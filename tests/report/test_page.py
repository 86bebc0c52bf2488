"""The page in a real browser, which is offline."""

from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from playwright.sync_api import expect

import wormcast as wc
from report.pages import AMBER, BLUE, RED, hover, scene_of, where
from serial_lines import on_a_terminal
from wormcast import limits
from wormcast.boards import build

pytestmark = pytest.mark.browser


def test_each_run_of_a_comparison_shows_its_own_trace_and_counters(view, polls):
    page, _ = view(polls)
    for row, result in zip(page.locator("#summary tbody tr").all(), polls, strict=True):
        assert row.locator("td").all_inner_texts()[-2:] == [str(result.measured_cycles), "ok"]
        page.get_by_role("button", name=result.algorithm).click()
        scene = scene_of(page)
        for cycle in (2, 7):
            scene.get_by_label("Cycle", exact=True).fill(str(cycle))
            moving, stored = (
                np.count_nonzero(events["cycle"] == cycle)
                for events in (result.trace.crossings, result.trace.stores)
            )
            caption = scene.locator(".flits figcaption").inner_text()
            assert caption.startswith(f"Cycle {cycle}: {moving} flit") and moving
            assert caption.endswith(f" {stored} being stored.")
        most = max(result.link_flits.values())
        assert f" {most} flits in " in scene.locator(".heat figcaption").inner_text()
        assert where(scene, "chart", BLUE) and not where(scene, "chart", RED)


def test_each_network_of_a_comparison_is_drawn(view):
    results = wc.compare([nx.path_graph("abc"), nx.cycle_graph("wxyz")], "gather", trace=True)
    page, _ = view(results)
    name = results[0].schedule.network.name
    for number, link in ((1, "link b -> a,"), (2, " -> w,")):
        page.get_by_role("button", name=f"packed on {name} #{number}").click()
        assert link in scene_of(page).locator(".heat figcaption").inner_text()


def test_the_page_leads_with_the_winner_and_says_what_was_compared(view):
    networks = [wc.network("ring:6", fail_links="0:1"), wc.network("torus:5x2", fail_nodes="7")]
    results = wc.compare(networks, wc.Multicast(flits=3), trace=True)
    best = min(results, key=lambda result: result.measured_cycles)
    assert best is not results[0]
    page, _ = view(results)
    label = f"{best.algorithm} on torus:5x2"
    assert page.locator("#summary > :first-child").inner_text().startswith(f"Fastest: {label}")
    assert page.locator("tr.best td").all_inner_texts()[1:4:2] == ["torus:5x2", best.algorithm]
    assert page.get_by_role("button", pressed=True).inner_text() == label
    ring, torus, blocks = page.locator("header p").inner_text().splitlines()
    assert ring == "ring:6: 6 routers, 10 one-way links, 32-bit flits, balanced routing on 1 plane."
    assert torus.startswith("torus:5x2: ") and "on 2 planes" in torus
    assert "(failed links 0:1), torus:5x2 (failed nodes 7)" in page.locator("h1").inner_text()
    assert blocks.startswith("Blocks of 3 flits.")


def test_flits_move_as_the_rtl_moved_them_and_not_as_planned(view, tamper):
    tamper((0, 0), 5)
    page, scene = view(wc.run(wc.plan("line:3", "multicast")))
    assert "first difference: link 0 -> 1, cycle 1" in page.locator("#summary").inner_text()
    places = {}
    for cycle in (1, 6, 7):
        scene.get_by_label("Cycle", exact=True).fill(str(cycle))
        places[cycle] = where(scene, "flits", BLUE)
    assert places[1] is None and places[6] < 0.5 < places[7]
    assert where(scene, "chart", AMBER) < where(scene, "chart", RED)
    assert not where(scene, "chart", BLUE)
    tip = hover(page, scene.locator(".chart canvas"), 0.68, 0.15)
    assert tip == "link 0 -> 1, cycle 6\nplanned: idle\nmeasured: from 0 to 1 and 2, flit 1 of 1"


def test_play_runs_to_the_end_and_the_chart_zooms(view, polls):
    page, scene = view(polls[0])
    slider, chart = scene.get_by_label("Cycle", exact=True), scene.locator(".chart canvas")
    scene.get_by_label("Speed").select_option("32")
    scene.get_by_role("button", name="Play").click()
    expect(slider).to_have_value(str(polls[0].measured_cycles))
    expect(scene.locator(".play")).to_have_text("Play")
    whole = hover(page, chart, 0.15, 0.05)
    chart.drag_to(chart, source_position={"x": 500, "y": 60}, target_position={"x": 700, "y": 120})
    zoomed = hover(page, chart, 0.15, 0.05)
    assert ", cycle 0\n" in whole and zoomed != whole
    page.mouse.down()
    page.mouse.up()
    assert f", cycle {slider.input_value()}\n" in zoomed
    chart.dblclick()
    assert hover(page, chart, 0.15, 0.05) == whole


def test_a_device_that_cannot_trace_shows_its_counters_and_no_flits(view):
    _, scene = view(wc.run(wc.plan("line:2", wc.Multicast(flits=3)), device="icarus", trace="auto"))
    assert "Device icarus cannot trace" in scene.locator(".note").inner_text()
    assert scene.locator(".flits").count() == 0
    assert "link 0 -> 1, 3 flits in 5 cycles" in scene.locator(".heat figcaption").inner_text()
    assert scene.locator(".chart h2").inner_text() == "Time chart planned"
    assert where(scene, "chart", AMBER) and not where(scene, "chart", BLUE)


def test_hardware_with_no_counters_has_no_heat_map(view, polls):
    _, scene = view(replace(polls[0], trace=None, link_flits={}, link_stalls={}))
    assert "no counters" in scene.locator(".note").inner_text()
    assert scene.locator(".heat").count() == 0


def test_counters_that_ran_beside_other_traffic_are_not_shares_of_the_run(view):
    _, scene = view(wc.run(wc.plan("line:3", "poll"), background=0.3, trace=True))
    assert "Other traffic shared the network" in scene.locator(".note").inner_text()
    assert "%" not in scene.locator(".heat").inner_text()


def test_a_view_past_the_limit_is_cut_and_says_so(view, polls, monkeypatch):
    monkeypatch.setattr(limits, "SHOWN_SPANS", 20)
    _, scene = view(polls[0])
    last = int(scene.get_by_label("Cycle", exact=True).get_attribute("max"))
    assert 0 < last < polls[0].measured_cycles
    assert f"cut at cycle {last + 1}, at the limit of 20" in scene.locator(".note").inner_text()


@pytest.mark.parametrize("notebook", [False, True])
def test_names_stay_text(view, notebook):
    names = ["</script><b>", '<img src=x onerror="console.log(1)">', "<!--<script>", "{{ 7*7 }} é"]
    network = replace(wc.network(nx.path_graph(names)), name="</title><img src=y>&amp;")
    page, scene = view(wc.run(wc.plan(network, "gather"), trace=True), notebook)
    assert f"gather on {network.name}" in page.locator("body").inner_text()
    assert f"link {names[1]} -> {names[0]}," in scene.locator(".heat figcaption").inner_text()
    assert [frame.locator("img").count() for frame in page.frames] == [0] * (1 + notebook)


def test_a_sweep_has_its_curves_and_a_heat_map_for_each(view):
    sweep = wc.sweep(["line:3", "ring:3"], loads=[0.1, 0.2], cycles=500, links=True, jobs=1)
    page, _ = view(sweep)
    assert page.locator(".plot img").evaluate("image => image.naturalWidth") > 500
    for curve in sweep.curves:
        page.get_by_role("button", name=curve.network.name).click()
        scene, most = scene_of(page), max(link["flits"] for link in curve.points[1].links)
        assert f"{curve.points[1].latency_mean:.4g}" in scene.locator("table").first.inner_text()
        assert "at load 0.2" in scene.locator(".heat h2").inner_text()
        assert f" {most} flits in 500 cycles" in scene.locator(".heat figcaption").inner_text()


def test_a_run_on_a_board_shows_the_counters_that_came_over_the_serial_line(view):
    hardware = build.design(wc.network("line:2"), "ulx3s").description.hardware
    with on_a_terminal("ulx3s", hardware) as board:
        result = wc.run(wc.plan("line:2", wc.Multicast(flits=3)), device=board, trace="auto")
    _, scene = view(result)
    assert "cannot trace" in scene.locator(".note").inner_text()
    assert "link 0 -> 1, 3 flits in 5 cycles" in scene.locator(".heat figcaption").inner_text()
