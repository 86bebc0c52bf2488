// The flits on the links in one cycle, and the path of the message that the reader follows.
// Returns a function that shows the flits at a time, and one that shows which message is followed.
// Cycle c lasts from c to c + 1. `choose` is called with the message that the reader clicks, or -1.
function flitView(figure, network, scene, spans, colours, choose) {
  const SIDE = 0.085;
  const [canvas, still] = [figure.querySelector("canvas"), document.createElement("canvas")];
  const trackOf = new Map(scene.tracks.map(({ link }, track) => [link, track]));
  let [now, followed, path, dots] = [0.5, -1, [], []];

  // The flits on a link, each with the cycle in which it entered. A slow link holds several.
  function* onLink(link) {
    const [track, cycle] = [trackOf.get(link), Math.floor(now)];
    if (track === undefined) return;
    for (let entered = cycle - network.links[link].latency + 1; entered <= cycle; entered++) {
      const span = spans.at(track, entered);
      if (span >= 0) yield { link, track, entered, item: spans.item[span] };
    }
  }

  function drawDots(context) {
    const radius = Math.max(1.6, 0.095 * drawing.pen);
    // Those that are not followed are faint.
    for (const faint of followed < 0 ? [false] : [true, false]) {
      const shapes = colours.map(() => new Path2D());
      for (const { at, item } of dots) {
        if (followed >= 0 && faint === (item === followed)) continue;
        shapes[item % colours.length].moveTo(at[0] + radius, at[1]);
        shapes[item % colours.length].arc(...at, radius, 0, 2 * Math.PI);
      }
      context.globalAlpha = faint ? 0.2 : 1;
      shapes.forEach((shape, index) => {
        context.fillStyle = colours[index];
        context.fill(shape);
      });
    }
  }

  function show(time) {
    now = time;
    const [context, cycle, fills] = [restore(canvas, still), Math.floor(time), []];
    let stored = 0;
    dots = [];
    scene.tracks.forEach(({ link, endpoint, computes }, track) => {
      if (computes !== undefined) return;
      if (link === undefined) {
        const [home, storing] = [network.homes[endpoint], spans.at(track, cycle) >= 0];
        stored += storing;
        if (storing) fills[home] = theme.lit;
        else if (spans.first(track) < cycle) fills[home] ??= theme.pale;
        return;
      }
      const { curve, latency } = network.links[link];
      for (const flit of onLink(link)) {
        const share = clamp((time - flit.entered) / latency, 0.01, 0.99);
        dots.push(Object.assign(flit, { at: drawing.along(curve, share, SIDE) }));
      }
    });
    drawDots(context);
    drawing.nodes(context, fills);
    figure.querySelector("figcaption").textContent =
      `Cycle ${cycle}: ${counted(dots.length, "flit")} on links, ${stored} being stored.`;
  }

  function paint() {
    blank(canvas);
    const context = blank(still, canvas);
    for (const narrow of [false, true]) {
      const curves = network.links.filter((x) => x.period > 1 === narrow).map((x) => x.curve);
      drawing.strokes(context, curves, theme.wire, narrow ? 0.01 : 0.025);
    }
    drawing.strokes(context, path, colours[followed % colours.length], 0.04, SIDE, 2);
    drawing.extras(context);
    show(now);
  }

  function dotAt(x, y) {
    const away = ({ at }) => Math.hypot(at[0] - x, at[1] - y);
    const close = dots.filter((dot) => away(dot) <= Math.max(5, 0.11 * drawing.pen));
    return close.sort((a, b) => away(a) - away(b))[0];
  }

  function follow(item) {
    const links = spans.journey(item).map(({ track }) => scene.tracks[track].link);
    followed = item;
    path = links.filter((link) => link !== undefined).map((link) => network.links[link].curve);
    drawing.paint();
  }

  const said = ({ track, entered }) => spans.describe(track, entered, scene.items);
  const drawing = new Drawing(figure, network, paint, (x, y) => {
    const [link] = drawing.nearest(network.links, x, y, SIDE);
    choose((dotAt(x, y) ?? [...onLink(link)][0])?.item ?? -1);
  });
  drawing.start();
  onHover(canvas, (x, y) => {
    const dot = dotAt(x, y);
    if (dot) return `${network.links[dot.link].name}\n${said(dot)}`;
    return drawing.pointAt(x, y, SIDE, (link) => [...onLink(link)].slice(0, 8).map(said).join("\n") || "idle");
  });
  return [show, follow];
}

// The menu of messages, and the table of where and when the chosen one was.
// Returns a function that shows a message, or none for -1.
function journeyView(box, network, scene, spans, choose) {
  const [menu, table] = [box.querySelector("select"), box.querySelector("table")];
  // A menu of many thousands would be slow, and of no use.
  const listed = scene.items.length <= 2000 ? [...new Set(spans.item)].sort((a, b) => a - b) : [];
  for (const item of listed) menu.add(new Option(scene.items[item].name, item));
  menu.addEventListener("change", () => choose(Number(menu.value)));

  return (item) => {
    if (item >= 0 && !listed.includes(item)) {
      listed.push(item);
      menu.add(new Option(scene.items[item].name, item));
    }
    menu.value = item;
    table.parentElement.hidden = item < 0;
    const rows = spans.journey(item).map(({ track, first, last, flits }) => {
      const { link, name, computes } = scene.tracks[track];
      if (computes !== undefined) return [name, first, last, 0];
      return [name ? `stored at ${name}` : network.links[link].name, first, last, flits];
    });
    fillTable(table, rows, 500);
  };
}
