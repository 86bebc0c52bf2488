// What the pictures share.
const [INK, SOFT, RULE, BLUE, AMBER, RED] = ["ink", "soft", "rule", "blue", "amber", "red"].map(
  (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`),
);

const font = (pixels) => `${pixels}px system-ui, sans-serif`;
const counted = (n, what) => `${n.toLocaleString("en")} ${what}${n === 1 ? "" : "s"}`;
const percent = (share) => `${Number((100 * share).toPrecision(3))}%`;
const channels = (colour) => [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16));
const clamp = (value, least, most) => Math.max(least, Math.min(most, value));

// A blank, sharp context that counts in CSS pixels, for a canvas of the size of `like`.
function blank(canvas, like = canvas) {
  canvas.width = Math.max(1, Math.round(like.clientWidth * devicePixelRatio));
  canvas.height = Math.max(1, Math.round(like.clientHeight * devicePixelRatio));
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  return context;
}

// Cover a canvas with a picture of its own size.
function restore(canvas, picture) {
  const context = canvas.getContext("2d");
  context.clearRect(0, 0, canvas.width, canvas.height);
  context.drawImage(picture, 0, 0, canvas.clientWidth, canvas.clientHeight);
  return context;
}

// Call `draw` now, and whenever a canvas that is shown changes its width.
function onResize(canvas, draw) {
  let width = 0;
  const check = () => {
    if (!canvas.clientWidth || canvas.clientWidth === width) return;
    width = canvas.clientWidth;
    draw();
  };
  check();
  new ResizeObserver(check).observe(canvas);
}

// Show beside the pointer the text that `describe(x, y)` gives, if any.
function onHover(canvas, describe) {
  const tip = document.getElementById("tip");
  canvas.addEventListener("pointerleave", () => (tip.hidden = true));
  canvas.addEventListener("pointermove", (event) => {
    tip.textContent = describe(event.offsetX, event.offsetY) ?? "";
    tip.hidden = !tip.textContent;
    tip.style.left = `${clamp(event.clientX + 14, 0, innerWidth - tip.offsetWidth - 20)}px`;
    tip.style.top = `${clamp(event.clientY + 14, 0, innerHeight - tip.offsetHeight - 4)}px`;
  });
}
