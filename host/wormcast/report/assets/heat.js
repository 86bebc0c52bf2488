// How much each link is used: as colours on the network, and as a table.
const RAMP = ["#fbe9b7", "#f6b04e", "#e5642b", "#b0254a", "#7a1f9c"];

// The share of the cycles in which each link is in use, or its flits if the cycles are not known.
const levels = (network, { flits, cycles }) =>
  flits.map((count, link) => (cycles ? Math.min(1, (count * network.links[link].period) / cycles) : count));

// `top` is the level that gets the last colour. `bottleneck` is the cut that sets the bound, if any.
function heatMap(figure, network, heat, top, bottleneck) {
  const cut = new Set(bottleneck?.links);
  const SIDE = 0.062;
  const { flits, stalls, cycles } = heat;
  const [canvas, level] = [figure.querySelector("canvas"), levels(network, heat)];
  const order = [...flits.keys()].sort((a, b) => level[b] - level[a] || a - b);
  const busiest = order.filter((link) => flits[link] && level[link] === level[order[0]]);
  const colour = (link) => {
    const at = (level[link] / top) * (RAMP.length - 1);
    const low = Math.min(Math.floor(at), RAMP.length - 2);
    const [a, b] = [channels(RAMP[low]), channels(RAMP[low + 1])];
    return `rgb(${a.map((value, i) => value + (b[i] - value) * (at - low))})`;
  };
  const narrow = (link) => {
    const { period } = network.links[link];
    return period > 1 ? `, at ${period} cycles a flit` : "";
  };
  const use = (link) =>
    counted(flits[link], "flit") +
    (cycles ? ` in ${counted(cycles, "cycle")} (${percent(level[link])}${narrow(link)})` : "") +
    (stalls[link] ? `, ${counted(stalls[link], "cycle")} of waiting` : "");

  function caption() {
    if (!busiest.length) return "No flit crossed a link.";
    const { name } = network.links[busiest[0]];
    if (busiest.length === 1) return `Busiest, and outlined: ${name}, ${use(busiest[0])}.`;
    const tie = `${counted(busiest.length, "link")} tie for busiest, and are outlined`;
    return `${tie}: such as ${name}, ${use(busiest[0])}.`;
  }

  figure.querySelector(".scale i").style.background = `linear-gradient(to right, ${RAMP})`;
  figure.querySelector(".most").textContent = cycles ? `${percent(top)} of cycles` : counted(top, "flit");
  figure.querySelector("figcaption").textContent = caption();
  if (bottleneck) {
    figure.querySelector("figcaption").textContent +=
      ` Blue bars mark the cut that sets the bound of ${bottleneck.bound}: ${bottleneck.reason}.`;
  }
  const curves = (links) => links.map((link) => network.links[link].curve);
  const drawing = new Drawing(figure, network, () => {
    const context = blank(canvas);
    drawing.strokes(context, curves(busiest), theme.ink, 0.135, SIDE, 2.5);
    for (const link of order.toReversed()) {
      const [paint, width] = flits[link] ? [colour(link), 0.095] : [theme.rule, 0.02];
      drawing.strokes(context, curves([link]), paint, width, SIDE);
    }
    context.beginPath();
    for (const curve of curves([...cut])) {
      const arm = Math.max(0.2, 7 / drawing.pen);
      context.moveTo(...drawing.along(curve, 0.5, -arm));
      context.lineTo(...drawing.along(curve, 0.5, arm));
    }
    Object.assign(context, { strokeStyle: theme.blue, lineWidth: 3 });
    context.stroke();
    drawing.extras(context);
    drawing.nodes(context);
  });
  drawing.start();
  onHover(canvas, (x, y) => drawing.pointAt(x, y, SIDE, use));

  const details = figure.querySelector("details");
  details.addEventListener("toggle", () => {
    const rows = order.map((link) => [
      network.links[link].name + (cut.has(link) ? " (in the cut)" : ""),
      flits[link],
      cycles ? percent(level[link]) : "-",
      stalls[link] ?? "-",
    ]);
    fillTable(details.querySelector("table"), rows, 2000);
  }, { once: true });
}
