// The network on a canvas, and its two uses: moving flits, and the heat map.
const ITEMS = ["#0b6bcb", "#e0701a", "#1a9560", "#b03f9e", "#d13b4a", "#0e98ab", "#6d55d1", "#a08400"];
const RAMP = ["#fbe9b7", "#f6b04e", "#e5642b", "#b0254a", "#4b1560"];
// The fill and the outline of each kind of node.
const NODES = {
  node: ["white", "#51667c"],
  endpoint: ["white", "#51667c"],
  switch: ["#eeeeea", "#7d7d76"],
  failed: ["#fbdcdc", RED],
};

class Drawing {
  constructor(canvas, network) {
    const [left, top, right, bottom] = network.bounds;
    Object.assign(this, { canvas, network, left, top, right, bottom });
    this.margin = network.nodes.some((node) => node.name.length > 4) ? 0.8 : 0.4;
    this.size = [right - left + 2 * this.margin, bottom - top + 2 * this.margin];
    canvas.style.height = "auto";
    canvas.style.aspectRatio = `${this.size[0]} / ${this.size[1]}`;
  }

  // Take up the canvas's present size.
  fit() {
    const { clientWidth: width, clientHeight: height } = this.canvas;
    this.unit = Math.min(110, width / this.size[0], height / this.size[1]);
    this.x = (width - (this.left + this.right) * this.unit) / 2;
    this.y = (height - (this.top + this.bottom) * this.unit) / 2;
    this.radius = Math.max(1.5, this.network.radius * this.unit);
  }

  place([x, y]) {
    return [this.x + x * this.unit, this.y + y * this.unit];
  }

  // The point a fraction of the way along a curve. Traffic keeps to the right, by `side` units.
  along(c, t, side) {
    const s = 1 - t;
    const point = (i) => s ** 3 * c[i] + 3 * s * t * (s * c[i + 2] + t * c[i + 4]) + t ** 3 * c[i + 6];
    const slope = (i) =>
      s * s * (c[i + 2] - c[i]) + 2 * s * t * (c[i + 4] - c[i + 2]) + t * t * (c[i + 6] - c[i + 4]);
    const [dx, dy] = [slope(0), slope(1)];
    const shift = side / (Math.hypot(dx, dy) || 1);
    return this.place([point(0) - dy * shift, point(1) + dx * shift]);
  }

  strokes(context, curves, colour, width, side = 0) {
    context.beginPath();
    for (const curve of curves) {
      context.moveTo(...this.along(curve, 0.02, side));
      for (let i = 1; i <= 12; i++) context.lineTo(...this.along(curve, 0.02 + i * 0.08, side));
    }
    Object.assign(context, { strokeStyle: colour, lineWidth: Math.max(0.6, width * this.unit) });
    context.stroke();
  }

  // Failed links, and the stubs of endpoints that are drawn beside their routers.
  extras(context) {
    const { nodes, failed } = this.network;
    const ends = nodes.filter((n) => n.kind === "endpoint").map((n) => [n.at, nodes[n.router].at]);
    this.strokes(context, ends.map(([a, b]) => [...a, ...a, ...b, ...b]), "#b9c4d0", 0.015);
    context.setLineDash([3, 3]);
    this.strokes(context, failed, RED, 0.025);
    context.setLineDash([]);
  }

  // `fills` overrides the colour of some nodes.
  nodes(context, fills = []) {
    Object.assign(context, { textAlign: "center", textBaseline: "middle" });
    context.lineWidth = Math.max(0.6, 0.02 * this.unit);
    this.network.nodes.forEach(({ at, kind }, index) => {
      const [x, y] = this.place(at);
      const radius = this.radius * (kind === "endpoint" ? 0.75 : 1);
      context.beginPath();
      if (kind === "switch") context.rect(x - radius, y - radius, 2 * radius, 2 * radius);
      else context.arc(x, y, radius, 0, 2 * Math.PI);
      [context.fillStyle, context.strokeStyle] = [fills[index] ?? NODES[kind][0], NODES[kind][1]];
      context.fill();
      context.stroke();
    });
    const size = Math.min(13, 0.21 * this.unit);
    if (size < 7) return;
    Object.assign(context, { font: font(size), fillStyle: INK });
    for (const { at, name } of this.network.nodes) {
      const [x, y] = this.place(at);
      if (name.length <= 4) context.fillText(name, x, y + 0.5, 1.8 * this.radius);
      else context.fillText(name, x, y + this.radius + 0.7 * size, 1.5 * this.unit);
    }
  }

  // The name of the node at a point, or else what `describe` says of the nearest link.
  pointAt(x, y, side, describe) {
    const away = ([px, py]) => Math.hypot(px - x, py - y);
    const node = this.network.nodes.find(({ at }) => away(this.place(at)) <= this.radius);
    if (node) return `node ${node.name}`;
    let [best, least] = [-1, Math.max(6, 0.2 * this.unit)];
    this.network.links.forEach(({ curve }, index) => {
      for (let t = 0.2; t < 0.85; t += 0.15) {
        const distance = away(this.along(curve, t, side));
        if (distance < least) [best, least] = [index, distance];
      }
    });
    return best < 0 ? null : `${this.network.links[best].name}\n${describe(best)}`;
  }
}

// Returns a function that shows the flits at a time. Cycle c lasts from c to c + 1.
function flitView(figure, network, scene, spans) {
  const SIDE = 0.085;
  const [canvas, still] = [figure.querySelector("canvas"), document.createElement("canvas")];
  const drawing = new Drawing(canvas, network);
  let now = 0.5;

  function show(time) {
    now = time;
    const [context, cycle, fills] = [restore(canvas, still), Math.floor(time), []];
    const dots = ITEMS.map(() => new Path2D());
    const radius = Math.max(1.6, 0.095 * drawing.unit);
    let [moving, stored] = [0, 0];
    scene.tracks.forEach(({ link, endpoint }, track) => {
      if (link === undefined) {
        const [home, storing] = [network.homes[endpoint], spans.at(track, cycle) >= 0];
        stored += storing;
        if (storing) fills[home] = "#7dbcf7";
        else if (spans.first(track) < cycle) fills[home] ??= "#dcebfa";
        return;
      }
      const { curve, latency } = network.links[link];
      for (let left = cycle - latency + 1; left <= cycle; left++) {
        const span = spans.at(track, left);
        if (span < 0) continue;
        const [x, y] = drawing.along(curve, clamp((time - left) / latency, 0.01, 0.99), SIDE);
        const path = dots[spans.item[span] % ITEMS.length];
        path.moveTo(x + radius, y);
        path.arc(x, y, radius, 0, 2 * Math.PI);
        moving++;
      }
    });
    dots.forEach((path, index) => {
      context.fillStyle = ITEMS[index];
      context.fill(path);
    });
    drawing.nodes(context, fills);
    figure.querySelector("figcaption").textContent =
      `Cycle ${cycle}: ${counted(moving, "flit")} on links, ${stored} being stored.`;
  }

  onResize(canvas, () => {
    drawing.fit();
    blank(canvas);
    const context = blank(still, canvas);
    drawing.strokes(context, network.links.map((link) => link.curve), "#c5ced8", 0.025);
    drawing.extras(context);
    show(now);
  });
  onHover(canvas, (x, y) =>
    drawing.pointAt(x, y, SIDE, (link) => {
      const track = scene.tracks.findIndex((each) => each.link === link);
      return track < 0 ? "idle" : spans.describe(track, Math.floor(now), scene.items);
    }),
  );
  return show;
}

function heatMap(figure, network, { flits, stalls, cycles }) {
  const SIDE = 0.062;
  const canvas = figure.querySelector("canvas");
  const drawing = new Drawing(canvas, network);
  const order = [...flits.keys()].sort((a, b) => flits[a] - flits[b] || b - a);
  const most = flits[order.at(-1)] ?? 0;
  const colour = (count) => {
    const at = (count / most) * (RAMP.length - 1);
    const low = Math.min(Math.floor(at), RAMP.length - 2);
    const [a, b] = [channels(RAMP[low]), channels(RAMP[low + 1])];
    return `rgb(${a.map((value, i) => value + (b[i] - value) * (at - low))})`;
  };
  const use = (link) =>
    counted(flits[link], "flit") +
    (cycles ? ` in ${counted(cycles, "cycle")} (${percent(flits[link] / cycles)})` : "") +
    (stalls[link] ? `, ${counted(stalls[link], "cycle")} of waiting` : "");

  figure.querySelector(".scale i").style.background = `linear-gradient(to right, ${RAMP})`;
  figure.querySelector(".most").textContent = cycles
    ? `${percent(most / cycles)} of cycles`
    : counted(most, "flit");
  figure.querySelector("figcaption").textContent = most
    ? `Busiest: ${network.links[order.at(-1)].name}, ${use(order.at(-1))}.`
    : "No flit crossed a link.";
  onResize(canvas, () => {
    drawing.fit();
    const context = blank(canvas);
    for (const link of order) {
      const [paint, width] = flits[link] ? [colour(flits[link]), 0.095] : [RULE, 0.02];
      drawing.strokes(context, [network.links[link].curve], paint, width, SIDE);
    }
    drawing.extras(context);
    drawing.nodes(context);
  });
  onHover(canvas, (x, y) => drawing.pointAt(x, y, SIDE, use));
}
