// The time chart. It is painted pixel by pixel, so a million spans take no longer than adding them.
// Returns a function that marks a cycle; `choose` is called with the one that the reader clicks.
function timeChart(figure, network, scene, planned, measured, choose) {
  const [LEFT, TOP, BOTTOM, RIGHT] = [110, 2, 24, 12];
  const [canvas, still] = [figure.querySelector("canvas"), document.createElement("canvas")];
  const name = (track) => scene.tracks[track].name ?? network.links[scene.tracks[track].link].name;
  const first = (track) => Math.min(planned.first(track), (measured ?? planned).first(track));
  const those = (key) => [...scene.tracks.keys()].filter((track) => key in scene.tracks[track]);
  const [links, computing] = [those("link"), those("computes")];
  // A crossbar has no links, so it shows its lanes.
  const moving = (links.length ? links : those("endpoint")).sort((a, b) => first(a) - first(b));
  const rows = [...computing, ...moving];
  const whole = { from: 0, to: scene.last + 1, top: 0, bottom: Math.max(1, rows.length) };
  let [view, marked, dragged] = [whole, null, null];
  canvas.style.height = `${clamp(18 * rows.length, 18, 400) + TOP + BOTTOM}px`;

  const width = () => Math.max(1, canvas.clientWidth - LEFT - RIGHT);
  const height = () => canvas.clientHeight - TOP - BOTTOM;
  const xOf = (cycle) => LEFT + ((cycle - view.from) / (view.to - view.from)) * width();
  const index = (share, from, to) => clamp(Math.floor(from + share * (to - from)), from, to - 1);
  const cycleAt = (x) => index((x - LEFT) / width(), view.from, view.to);
  const rowAt = (y) => index((y - TOP) / height(), view.top, view.bottom);

  // How much of each pixel of a line a track's spans cover.
  function cover(line, spans, track) {
    const scale = line.length / (view.to - view.from);
    const gap = scale >= 5 ? 1 : 0;
    line.fill(0);
    for (let span = spans.from(track, view.from); span < spans.begins[track + 1]; span++) {
      const start = (spans.cycle[span] - view.from) * scale;
      if (start >= line.length) break;
      const end = Math.min(line.length, start + spans.flits[span] * scale - gap);
      for (let x = Math.max(0, Math.floor(start)); x < end; x++) {
        line[x] += Math.min(end, x + 1) - Math.max(start, x);
      }
    }
  }

  // For each pixel of a line: 1 where a planned flit did not come, and 2 where another one did.
  function differences(line, track) {
    const scale = line.length / (view.to - view.from);
    const pixel = (cycle) => clamp((cycle - view.from) * scale, 0, line.length);
    line.fill(0);
    for (const [kind, spans, other] of [[1, planned, measured], [2, measured, planned]]) {
      for (const [start, end] of spans.unlike(other, track, view.from, view.to)) {
        line.fill(kind, Math.floor(pixel(start)), Math.ceil(pixel(end)));
      }
    }
  }

  // Use as planned is as dark as it is dense. A difference is never thinned out.
  function paintSpans(context) {
    const [w, h] = [width(), height()].map((pixels) => Math.ceil(pixels * devicePixelRatio));
    const [plan, wrong] = [new Float32Array(w), new Uint8Array(w)];
    const [density, differs] = [new Float32Array(w * h), new Uint8Array(w * h)];
    const tall = h / (view.bottom - view.top);
    rows.slice(view.top, view.bottom).forEach((track, row) => {
      cover(plan, planned, track);
      if (measured && measured !== planned) differences(wrong, track);
      const [top, bottom] = [row * tall, (row + 1) * tall - (tall >= 3 ? 0.25 * tall : 0)];
      for (let y = Math.floor(top); y < Math.min(h, bottom); y++) {
        const share = Math.min(bottom, y + 1) - Math.max(top, y);
        for (let x = 0; x < w; x++) {
          density[y * w + x] += share * plan[x];
          if (wrong[x]) differs[y * w + x] = wrong[x];
        }
      }
    });
    const image = new ImageData(w, h);
    const pixels = image.data;
    const colours = [measured ? theme.blue : theme.amber, theme.amber, theme.red].map(channels);
    for (let at = 0; at < w * h; at++) {
      const colour = colours[differs[at]];
      for (let i = 0; i < 3; i++) pixels[4 * at + i] = colour[i];
      pixels[4 * at + 3] = differs[at] ? 255 : 255 * density[at];
    }
    context.putImageData(image, LEFT * devicePixelRatio, TOP * devicePixelRatio);
  }

  function paintAxes(context) {
    const [base, tall] = [TOP + height(), height() / (view.bottom - view.top)];
    Object.assign(context, { font: font(11), fillStyle: theme.soft, textBaseline: "middle" });
    context.textAlign = "right";
    for (let row = view.top; row < Math.min(view.bottom, rows.length); row += Math.ceil(16 / tall)) {
      const y = Math.max(7, TOP + (row - view.top + 0.4) * tall);
      context.fillText(name(rows[row]).replace(/^link /, ""), LEFT - 8, y, LEFT - 10);
    }
    context.fillText("cycle", LEFT - 16, base + 15);
    context.textAlign = "center";
    const least = Math.max(1, (60 * (view.to - view.from)) / width());
    const power = 10 ** Math.floor(Math.log10(least));
    const step = power * [1, 2, 5, 10].find((factor) => factor * power >= least);
    for (let cycle = Math.ceil(view.from / step) * step; cycle < view.to; cycle += step) {
      context.fillText(cycle, xOf(cycle + 0.5), base + 15);
      context.fillRect(xOf(cycle + 0.5) - 0.5, base + 2, 1, 4);
    }
    context.fillRect(LEFT, base + 1, width(), 1);
  }

  function paint() {
    blank(canvas);
    const context = blank(still, canvas);
    paintSpans(context);
    paintAxes(context);
    mark(marked);
  }

  function mark(time) {
    marked = time;
    const context = restore(canvas, still);
    [context.fillStyle, context.strokeStyle] = [theme.paper, theme.ink];
    if (time !== null && time >= view.from && time <= view.to) {
      context.fillRect(xOf(time) - 1.5, TOP, 3, height());
      context.strokeRect(xOf(time) - 0.25, TOP, 0.5, height());
    }
    return context;
  }

  canvas.addEventListener("pointerdown", (event) => {
    dragged = [event.offsetX, event.offsetY];
    canvas.setPointerCapture(event.pointerId);
  });
  canvas.addEventListener("pointercancel", () => (dragged = null));
  canvas.addEventListener("pointermove", ({ offsetX: x, offsetY: y }) => {
    if (dragged) mark(marked).strokeRect(...dragged, x - dragged[0], y - dragged[1]);
  });
  canvas.addEventListener("pointerup", ({ offsetX: x, offsetY: y }) => {
    if (!dragged) return;
    const [x0, y0] = dragged;
    dragged = null;
    if (Math.hypot(x - x0, y - y0) < 8) return choose(cycleAt(x));
    const [from, to] = [cycleAt(Math.min(x, x0)), cycleAt(Math.max(x, x0)) + 1];
    view = { from, to, top: rowAt(Math.min(y, y0)), bottom: rowAt(Math.max(y, y0)) + 1 };
    paint();
  });
  canvas.addEventListener("dblclick", () => {
    view = whole;
    paint();
  });
  onHover(canvas, (x, y) => {
    const [track, cycle] = [rows[rowAt(y)], cycleAt(x)];
    if (track === undefined || x < LEFT) return null;
    const lines = Object.entries({ planned, measured })
      .filter(([, spans]) => spans)
      .map(([kind, spans]) => `${kind}: ${spans.describe(track, cycle, scene.items)}`);
    return [`${name(track)}, cycle ${cycle}`, ...lines].join("\n");
  });
  keepDrawn(canvas, paint);
  return mark;
}
