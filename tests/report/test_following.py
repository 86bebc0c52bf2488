"""Finding one's way about the page: its address, one message, zoom, the keyboard and dark mode."""

from dataclasses import replace

import networkx as nx
import pytest
from playwright.sync_api import expect

import wormcast as wc
from report.pages import BLUE, RED, hover, scene_of, where
from wormcast.report.layout import along, layout
from wormcast.topology.draft import assemble

pytestmark = pytest.mark.browser


def slow_line():
    links = [(0, 1, 6), (1, 0, 6), (1, 2, 1), (2, 1, 1)]
    return assemble("slow", ["cpu", "hub", "dram"], links, range(3), ["cpu", "hub", "dram"])


def cycle_of(scene):
    return scene.get_by_label("Cycle", exact=True)


def point_at(page, canvas, network, spot):
    """Rest the mouse at a spot of the network's layout, and give the tooltip."""
    left, top, right, bottom = layout(network).bounds
    canvas.scroll_into_view_if_needed()
    box, margin = canvas.bounding_box(), 0.8 if max(map(len, network.nodes)) > 4 else 0.4
    sizes = right - left + 2 * margin, bottom - top + 2 * margin
    unit = min(110, box["width"] / sizes[0], box["height"] / sizes[1])
    x, y = (spot[0] - (left + right) / 2) * unit, (spot[1] - (top + bottom) / 2) * unit
    page.mouse.move(box["x"] + box["width"] / 2 + x, box["y"] + box["height"] / 2 + y)
    return page.locator("#tip").text_content()


def on_link(network, link, share, side):
    """A spot on a link, `side` to the right of its middle line."""
    curve = layout(network).curves[link]
    (x, y), (ahead_x, ahead_y) = along(curve, share), along(curve, share + 1e-4)
    step = complex(ahead_x - x, ahead_y - y)
    shift = step / abs(step) * 1j * side
    return x + shift.real, y + shift.imag


def test_the_address_follows_the_page_and_the_page_the_address(view, polls):
    page, scene = view(polls)
    scale, other = scene.locator(".most").inner_text(), polls[-1].algorithm
    cycle_of(scene).fill("7")
    page.get_by_role("button", name=other).click()
    scene = scene_of(page)
    expect(cycle_of(scene)).to_have_value("7")
    assert scene.locator(".most").inner_text() == scale
    page.wait_for_url(f"**#run={other}&cycle=7")
    page.reload()
    expect(cycle_of(scene_of(page))).to_have_value("7")
    assert page.get_by_role("button", pressed=True).inner_text() == other
    page.evaluate("run => (location.hash = `run=${run}&cycle=3`)", polls[0].algorithm)
    expect(cycle_of(scene_of(page))).to_have_value("3")
    assert page.get_by_role("button", pressed=True).inner_text() == polls[0].algorithm


def test_a_message_is_named_and_followed_along_a_slow_link(view):
    network = slow_line()
    result = wc.run(wc.plan(network, wc.Multicast(to=["dram"], flits=2)), trace=True)
    page, scene = view(result)
    canvas, spot = scene.locator(".flits canvas"), on_link(network, network.links[0], 0.42, 0.085)
    assert point_at(page, canvas, network, spot) == "link cpu -> hub, 6 cycles long\nidle"
    for _ in range(3):
        page.keyboard.press("ArrowRight")
    tip = page.locator("#tip")
    expect(tip).to_have_text("link cpu -> hub\nfrom cpu to dram, flit 1 of 2")
    page.mouse.down()
    page.mouse.up()
    expect(scene.locator(".journey tbody tr")).to_have_text(
        ["link cpu -> hub122", "link hub -> dram782", "stored at node dram, lane 0" + "9102"]
    )
    assert result.measured_cycles == 10
    page.wait_for_url("**#cycle=3&message=0")
    scene.get_by_label("One cycle back").click()
    expect(cycle_of(scene)).to_have_value("2")
    scene.get_by_label("Follow").select_option(label="no message")
    expect(scene.locator(".journey table")).to_be_hidden()


def test_each_link_of_a_torus_has_its_own_tooltip(view):
    network = wc.network("torus:4x3")
    page, scene = view(wc.plan(network, "allgather"))
    for link in network.links:
        if abs(link.source - link.target) not in (1, 4):
            spot = on_link(network, link, 0.43, 0.062)
            tip = point_at(page, scene.locator(".heat canvas"), network, spot)
            assert tip.startswith(f"link {link.source} -> {link.target}\n")


def test_zoom_and_pan_reach_a_fault_and_its_names(view):
    network = wc.network("mesh:16x16", fail_links="0:1")
    page, scene = view(wc.plan(network, "multicast"))
    canvas, (fault, _) = scene.locator(".flits canvas"), network.failed_links
    assert where(scene, "flits", RED) < 0.1
    assert point_at(page, canvas, network, on_link(network, fault, 0.5, 0)).endswith("has failed")
    for _ in range(4):
        scene.locator(".flits").get_by_label("Zoom in").click()
    assert where(scene, "flits", RED) is None and where(scene, "heat", RED) is None
    canvas.focus()
    up = (
        "ArrowUp" if layout(network).routers[0][1] < layout(network).routers[16][1] else "ArrowDown"
    )
    for key in ["ArrowLeft", up] * 30:
        page.keyboard.press(f"Shift+{key}")
    assert where(scene, "flits", RED) > 0.2
    scene.locator(".flits").get_by_role("button", name="All").click()
    assert where(scene, "flits", RED) < 0.1


def test_links_that_tie_are_counted_and_listed_for_the_keyboard(view):
    page, scene = view(wc.run(wc.plan(nx.path_graph("abcd"), wc.Multicast(flits=5))))
    assert scene.locator(".heat figcaption").inner_text().startswith("3 links tie for busiest")
    scene.locator("summary").focus()
    page.keyboard.press("Enter")
    expect(scene.locator(".heat tbody td:nth-child(2)")).to_have_text([*"555000"])


def test_another_message_in_a_planned_cycle_is_not_as_planned(view):
    result = wc.run(wc.plan("line:2", wc.Multicast(flits=4)), trace=True)
    crossings = result.trace.crossings.copy()
    crossings["transfer"][2:] = crossings["flit"][2:] = -1
    page, scene = view(replace(result, trace=replace(result.trace, crossings=crossings)))
    assert where(scene, "chart", BLUE) < where(scene, "chart", RED)
    assert hover(page, scene.locator(".chart canvas"), 0.62, 0.15).endswith("other traffic")


def test_a_narrow_dark_window_keeps_the_cycles_in_view(view, polls):
    page, _ = view(polls)
    page.set_viewport_size({"width": 520, "height": 800})
    page.emulate_media(color_scheme="dark")
    box = page.get_by_role("columnheader", name="measured (cycles)").bounding_box()
    assert box["x"] + box["width"] <= 520
    expect(page.locator("body")).to_have_css("background-color", "rgb(20, 26, 33)")


def test_each_of_many_curves_has_a_plot_of_its_own(view):
    sweep = wc.sweep("line:2", seed=[1, 2, 3], loads=[0.1, 1], cycles=300, jobs=1)
    page, _ = view(sweep)
    assert "saturates" in page.locator(".plot figcaption").inner_text()
    assert len({image.get_attribute("src") for image in page.locator(".plot img").all()}) == 4


def test_the_cut_that_sets_the_bound_is_marked(view):
    schedule = wc.plan("mesh:4x2", wc.AllToAll(flits=3))
    _, scene = view(schedule)
    # Four nodes send to four others, across the two links in the middle.
    assert "(48 flits) must cross the cut of 2 links" in schedule.bound_reason
    said = f"sets the bound of {schedule.bound_steps} steps: {schedule.bound_reason}."
    assert scene.locator(".heat figcaption").inner_text().endswith(said)
    assert where(scene, "heat", BLUE) == pytest.approx(0.5, abs=0.02)


def test_no_cut_is_marked_where_a_distance_sets_the_bound(view):
    _, scene = view(wc.plan("line:4", wc.Multicast(flits=9)))
    assert "cut" not in scene.locator(".heat figcaption").inner_text()
    assert where(scene, "heat", BLUE) is None
