// A network on a canvas, which the reader can zoom, pan and point at.
// Where the reader has moved each network to. All of its pictures show the same part.
const viewpoints = new Map();

// Until the reader zooms in, neighbours are at most so many pixels apart.
const LARGEST_UNIT = 110;

class Drawing {
  // `draw` is called whenever the picture must be painted again, and `click` with (x, y).
  constructor(figure, network, draw, click = () => {}) {
    const [left, top, right, bottom] = network.bounds;
    const canvas = figure.querySelector("canvas");
    Object.assign(this, { canvas, network, draw });
    this.middle = [(left + right) / 2, (top + bottom) / 2];
    const margin = network.nodes.some((node) => node.name.length > 4) ? 0.8 : 0.4;
    this.size = [right - left + 2 * margin, bottom - top + 2 * margin];
    const maxHeight = `min(32rem, ${LARGEST_UNIT * this.size[1]}px)`;
    Object.assign(canvas.style, { height: "auto", aspectRatio: this.size.join(" / "), maxHeight });
    if (!viewpoints.has(network)) viewpoints.set(network, { zoom: 1, at: this.middle, drawings: [] });
    this.view = viewpoints.get(network);
    this.view.drawings.push(this);
    this.listen(figure, click);
  }

  // Paint it now, and again when it is resized or comes into view.
  start() {
    keepDrawn(this.canvas, () => this.paint());
    new IntersectionObserver(() => this.stale && this.paint()).observe(this.canvas);
  }

  paint() {
    const { clientWidth: width, clientHeight: height } = this.canvas;
    this.stale = !width;
    if (this.stale) return;
    this.whole = Math.min(LARGEST_UNIT, width / this.size[0], height / this.size[1]);
    this.unit = this.whole * this.view.zoom;
    this.x = width / 2 - this.view.at[0] * this.unit;
    this.y = height / 2 - this.view.at[1] * this.unit;
    // Lines and nodes stop growing at some zoom, so that crowded ones come apart.
    this.pen = Math.min(this.unit, Math.max(this.whole, 80));
    this.radius = Math.max(1.5, this.network.radius * this.pen);
    this.draw();
  }

  // Zoom by a factor about a point, and move by some pixels.
  move(factor, [dx, dy] = [0, 0], about = [this.canvas.clientWidth / 2, this.canvas.clientHeight / 2]) {
    const zoom = clamp(this.view.zoom * factor, 1, Math.max(4, 400 / this.whole));
    const [unit, half] = [this.whole * zoom, [this.canvas.clientWidth / 2, this.canvas.clientHeight / 2]];
    const at = [dx, dy].map((shift, i) => {
      const wanted = this.view.at[i] + (about[i] - half[i]) * (1 / this.unit - 1 / unit) - shift / unit;
      const reach = (this.size[i] / 2) * (1 - 1 / zoom);
      return clamp(wanted, this.middle[i] - reach, this.middle[i] + reach);
    });
    Object.assign(this.view, { zoom, at });
    for (const drawing of this.view.drawings) drawing.paint();
    refreshTip();
  }

  listen(figure, click) {
    const { canvas } = this;
    for (const button of figure.querySelectorAll("[data-zoom]")) {
      button.addEventListener("click", () => this.move(Number(button.dataset.zoom)));
    }
    canvas.addEventListener("wheel", (event) => {
      // Until the reader has zoomed in, the wheel alone scrolls the page.
      if (!event.ctrlKey && this.view.zoom === 1) return;
      event.preventDefault();
      this.move(event.deltaY < 0 ? 1.25 : 0.8, [0, 0], [event.offsetX, event.offsetY]);
    }, { passive: false });
    canvas.addEventListener("keydown", (event) => {
      const shift = { ArrowLeft: [60, 0], ArrowRight: [-60, 0], ArrowUp: [0, 60], ArrowDown: [0, -60] };
      if (!event.shiftKey || !shift[event.key]) return;
      event.preventDefault();
      this.move(1, shift[event.key]);
    });
    let [last, travelled] = [null, 0];
    canvas.addEventListener("pointerdown", (event) => {
      [last, travelled] = [event, 0];
      canvas.setPointerCapture(event.pointerId);
    });
    canvas.addEventListener("pointermove", (event) => {
      if (!last) return;
      const shift = [event.clientX - last.clientX, event.clientY - last.clientY];
      [last, travelled] = [event, travelled + Math.hypot(...shift)];
      if (this.view.zoom > 1) this.move(1, shift);
    });
    canvas.addEventListener("pointercancel", () => (last = null));
    canvas.addEventListener("pointerup", (event) => {
      if (last && travelled < 5) click(event.offsetX, event.offsetY);
      last = null;
    });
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
    const shift = (side * this.pen) / this.unit / (Math.hypot(dx, dy) || 1);
    return this.place([point(0) - dy * shift, point(1) + dx * shift]);
  }

  // The corners of the line that stands for a curve.
  corners(curve, side) {
    return Array.from({ length: 13 }, (_, i) => this.along(curve, 0.02 + i * 0.08, side));
  }

  // `width` is in units, and `least` in pixels.
  strokes(context, curves, colour, width, side = 0, least = 0.6) {
    context.beginPath();
    for (const curve of curves) {
      this.corners(curve, side).forEach((at, i) => (i ? context.lineTo(...at) : context.moveTo(...at)));
    }
    Object.assign(context, { strokeStyle: colour, lineWidth: Math.max(least, width * this.pen) });
    context.stroke();
  }

  // Failed links, each with a cross, and the stubs of endpoints that stand beside their routers.
  extras(context) {
    const { nodes, failed } = this.network;
    const ends = nodes.filter((n) => n.kind === "endpoint").map((n) => [n.at, nodes[n.router].at]);
    this.strokes(context, ends.map(([a, b]) => [...a, ...a, ...b, ...b]), theme.wire, 0.015);
    context.setLineDash([3, 3]);
    this.strokes(context, failed.map((link) => link.curve), theme.red, 0.035, 0, 2);
    context.setLineDash([]);
    context.beginPath();
    for (const { curve } of failed) {
      const [[x, y], arm] = [this.along(curve, 0.5, 0), Math.max(5, 0.1 * this.pen)];
      for (const slant of [arm, -arm]) {
        context.moveTo(x - arm, y - slant);
        context.lineTo(x + arm, y + slant);
      }
    }
    context.stroke();
  }

  // `fills` overrides the colour of some nodes.
  nodes(context, fills = []) {
    const looks = { failed: [theme.rose, theme.red], switch: [theme.rule, theme.soft] };
    Object.assign(context, { textAlign: "center", textBaseline: "middle" });
    this.network.nodes.forEach(({ at, kind }, index) => {
      const [x, y] = this.place(at);
      const radius = kind === "failed" ? Math.max(4, this.radius) : this.radius * (kind === "endpoint" ? 0.75 : 1);
      const [fill, outline] = looks[kind] ?? [theme.paper, theme.soft];
      context.beginPath();
      if (kind === "switch") context.rect(x - radius, y - radius, 2 * radius, 2 * radius);
      else context.arc(x, y, radius, 0, 2 * Math.PI);
      context.lineWidth = Math.max(kind === "failed" ? 2 : 0.6, 0.02 * this.pen);
      [context.fillStyle, context.strokeStyle] = [fills[index] ?? fill, outline];
      context.fill();
      context.stroke();
    });
    const size = Math.min(13, 0.21 * this.unit);
    if (size < 7) return;
    Object.assign(context, { font: font(size), fillStyle: theme.ink });
    for (const { at, name } of this.network.nodes) {
      const [x, y] = this.place(at);
      if (name.length <= 4) context.fillText(name, x, y + 0.5, 1.8 * this.radius);
      else context.fillText(name, x, y + this.radius + 0.7 * size, 1.5 * this.unit);
    }
  }

  // The position of the link that passes nearest to a point, and how near; -1 if none is close.
  nearest(links, x, y, side) {
    let [best, least] = [-1, Math.max(6, 0.2 * this.pen)];
    links.forEach(({ curve }, index) => {
      const corners = this.corners(curve, side);
      for (let i = 1; i < corners.length; i++) {
        const [[ax, ay], [bx, by]] = [corners[i - 1], corners[i]];
        const [dx, dy] = [bx - ax, by - ay];
        const t = clamp(((x - ax) * dx + (y - ay) * dy) / (dx * dx + dy * dy || 1), 0, 1);
        const distance = Math.hypot(ax + t * dx - x, ay + t * dy - y);
        if (distance < least) [best, least] = [index, distance];
      }
    });
    return [best, least];
  }

  // The name of the node or the fault at a point, or else what `describe` says of the nearest link.
  pointAt(x, y, side, describe) {
    const { nodes, links, failed } = this.network;
    const away = ([px, py]) => Math.hypot(px - x, py - y);
    const node = nodes.find(({ at }) => away(this.place(at)) <= this.radius);
    if (node) return `node ${node.name}${node.kind === "failed" ? " has failed" : ""}`;
    const [[link, near], [fault, nearFault]] = [this.nearest(links, x, y, side), this.nearest(failed, x, y, 0)];
    if (fault >= 0 && nearFault <= near) return `${failed[fault].name} has failed`;
    if (link < 0) return null;
    const { name, latency, period } = links[link];
    const slow = latency > 1 ? `, ${latency} cycles long` : "";
    return `${name}${slow}${period > 1 ? `, a flit every ${period} cycles` : ""}\n${describe(link)}`;
  }
}
