// Puts the views together. A scene is unpacked when it is first shown.
const { networks, scenes, colours, first = 0 } = JSON.parse(document.getElementById("data").textContent);
const sections = [...document.querySelectorAll(".scene")];
const tabs = [...document.querySelectorAll("nav button")];

// What the reader has chosen. The address holds it too: `report.html#run=tree&cycle=12&message=3`.
const chosen = { run: first, cycle: 0, message: null };
// For each scene that has been opened, a promise of the function that makes it show `chosen`.
const built = [];
let addressTimer = null;

function choose(changes) {
  Object.assign(chosen, changes);
  const { run, cycle, message } = chosen;
  const address = new URLSearchParams({ ...(tabs.length > 1 && { run: tabs[run].textContent }), cycle });
  if (message !== null) address.set("message", message);
  // A notebook's frame has no address of its own. Browsers refuse very frequent changes.
  clearTimeout(addressTimer);
  if (location.protocol !== "about:") {
    addressTimer = setTimeout(() => history.replaceState(null, "", `#${address}`), 100);
  }
  return show();
}

function readAddress() {
  clearTimeout(addressTimer);
  const address = new URLSearchParams(location.hash.slice(1));
  const run = tabs.findIndex((tab) => tab.textContent === address.get("run"));
  const cycle = Math.max(0, parseInt(address.get("cycle"), 10) || 0);
  Object.assign(chosen, { run: run < 0 ? first : run, cycle, message: address.get("message") });
  show();
}

async function show() {
  const { run } = chosen;
  sections.forEach((section, index) => (section.hidden = index !== run));
  tabs.forEach((tab, index) => tab.setAttribute("aria-pressed", index === run));
  sections[run].ariaBusy ??= "true";
  (await (built[run] ??= build(sections[run], scenes[run])))();
  sections[run].ariaBusy = "false";
  refreshTip();
}

// The slider and the buttons. `show` takes a time. Returns a function that stops at a cycle.
function player(figure, last, show) {
  const [button, slider, speed] = [".play", "input", ".controls select"].map((s) => figure.querySelector(s));
  const usual = clamp(2 * 4 ** Math.round(Math.log(last / 40) / Math.log(4)), 2, 32);
  for (const rate of [0.5, 2, 8, 32, 128, 512]) {
    speed.add(new Option(`${rate} cycles/s`, rate, false, rate === usual));
  }
  let frame = null;
  const step = (cycles) => choose({ cycle: clamp(slider.valueAsNumber + cycles, 0, last) });

  function play(time, before) {
    frame = requestAnimationFrame((now) => {
      time += ((now - (before ?? now)) / 1000) * speed.value;
      chosen.cycle = slider.value = Math.min(last, Math.floor(time));
      if (time >= last + 0.5) return step(0);
      if (!figure.offsetParent) return stopAt(chosen.cycle);
      show(time);
      refreshTip();
      play(time, now);
    });
  }

  function stopAt(cycle) {
    cancelAnimationFrame(frame);
    [frame, button.textContent, slider.value] = [null, "Play", cycle];
    show(slider.valueAsNumber + 0.5);
  }

  slider.addEventListener("input", () => step(0));
  for (const each of figure.querySelectorAll("[data-step]")) {
    each.addEventListener("click", () => step(Number(each.dataset.step)));
  }
  addEventListener("keydown", (event) => {
    const cycles = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    const modified = event.shiftKey || event.altKey || event.ctrlKey || event.metaKey;
    if (!cycles || modified || !figure.offsetParent || event.target.closest?.("input, select, .scrolls")) return;
    event.preventDefault();
    step(cycles);
  });
  button.addEventListener("click", () => {
    if (frame !== null) return step(0);
    button.textContent = "Pause";
    play(slider.valueAsNumber < last ? slider.valueAsNumber + 0.5 : 0);
  });
  return stopAt;
}

// The highest level in any heat map that counts in the same unit, so that all have one scale.
function hottest({ cycles }) {
  const alike = scenes.filter(({ heat }) => heat && !heat.cycles === !cycles);
  const all = alike.flatMap(({ network, heat }) => levels(networks[network], heat));
  return all.reduce((a, b) => Math.max(a, b), 0);
}

async function build(section, scene) {
  const network = networks[scene.network];
  const [flits, heat, chart, box] = [".flits", ".heat", ".chart", ".journey"].map((s) => section.querySelector(s));
  if (heat) heatMap(heat, network, scene.heat, hottest(scene.heat), scene.bottleneck);
  if (!chart) return () => {};
  const unpack = (text) => Spans.unpack(text, scene.tracks.length);
  scene.items = await unpackItems(scene.items);
  const measured = scene.measured ? await unpack(scene.measured) : null;
  // A plan that is the same as the measurement is not stored again.
  const planned = scene.planned === "measured" ? measured : await unpack(scene.planned);
  const mark = timeChart(chart, network, scene, planned, measured, (cycle) => choose({ cycle }));
  if (!flits) return () => {};

  const pick = (item) => choose({ message: item < 0 ? null : scene.items[item].key });
  const [move, follow] = flitView(flits, network, scene, measured ?? planned, colours, pick);
  const list = journeyView(box, network, scene, measured ?? planned, pick);
  const stopAt = player(flits, scene.last, (time) => {
    move(time);
    mark(time);
  });
  let followed = null;
  return () => {
    if (followed !== chosen.message) {
      followed = chosen.message;
      const item = scene.items.findIndex(({ key }) => key === followed);
      follow(item);
      list(item);
    }
    stopAt(chosen.cycle);
  };
}

tabs.forEach((tab, run) => tab.addEventListener("click", () => choose({ run })));
addEventListener("hashchange", readAddress);
readAddress();
