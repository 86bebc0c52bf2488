"""Looking at a page in the browser."""

from playwright.sync_api import expect

expect.set_options(timeout=60_000)

BLUE, AMBER, RED = (11, 107, 203), (232, 160, 19), (198, 47, 47)
#: The mean x of a canvas's pixels of one colour, as a share of its width, or null.
WHERE = """(canvas, colour) => {
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  let [count, sum] = [0, 0];
  for (let i = 0; i < data.length; i += 4) {
    if (data[i + 3] < 255 || colour.some((value, n) => value !== data[i + n])) continue;
    [count, sum] = [count + 1, sum + (i / 4) % canvas.width];
  }
  return count ? sum / count / canvas.width : null;
}"""


def scene_of(page):
    scene = page.locator(".scene:visible")
    expect(scene).to_have_attribute("aria-busy", "false")
    return scene


def where(scene, figure, colour):
    return scene.locator(f".{figure} canvas").evaluate(WHERE, colour)


def hover(page, canvas, x, y):
    box = canvas.bounding_box()
    canvas.hover(position={"x": x * box["width"], "y": y * box["height"]})
    return page.locator("#tip").text_content()
