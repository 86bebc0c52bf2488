"""The cost of a report at 256 nodes: `python benchmarks/reports.py`. It needs Chromium.

Python's times are CPU seconds. The browser's are the CPU time of the page's main thread.
"""

import sys
import tempfile
from pathlib import Path

import wormcast as wc
from rows import header, row, timed

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import browsers

FRAMES = 50
STEP = """(slider, frames) => {
  for (let frame = 0; frame < frames; frame++) {
    slider.value = Math.floor((frame * slider.max) / frames);
    slider.dispatchEvent(new Event("input"));
    // Reading a pixel makes the browser paint now.
    document.querySelector(".flits canvas").getContext("2d").getImageData(0, 0, 1, 1);
  }
}"""


def in_browser(browser, path):
    """The seconds to open a page, and to draw one cycle."""
    page = browser.new_page()
    tools = page.context.new_cdp_session(page)
    tools.send("Performance.enable", {"timeDomain": "threadTicks"})

    def spent():
        metrics = tools.send("Performance.getMetrics")["metrics"]
        return next(metric["value"] for metric in metrics if metric["name"] == "TaskDuration")

    page.goto(path.as_uri())
    page.wait_for_selector('.scene[aria-busy="false"]', timeout=120_000)
    opened = spent()
    page.locator("input").evaluate(STEP, FRAMES)
    return opened, (spent() - opened) / FRAMES


def main():
    header("On mesh:16x16", "Flit events", "Traced run", "Writing", "Page", "Opening", "A frame")
    with tempfile.TemporaryDirectory() as folder, browsers.chromium() as browser:
        for collective in ("allgather", "alltoall"):
            result, running = timed(wc.run, wc.plan("mesh:16x16", collective), trace=True)
            _, writing = timed(result.save_report, path := Path(folder, f"{collective}.html"))
            opening, frame = in_browser(browser, path)
            events = len(result.trace.crossings) + len(result.trace.stores)
            page = (
                f"{path.stat().st_size / 1e6:.1f} MB",
                f"{opening:.2f} s",
                f"{1e3 * frame:.0f} ms",
            )
            row(f"`{collective}`", f"{events:,}", f"{running:.1f} s", f"{writing:.1f} s", *page)


if __name__ == "__main__":
    main()
