// Puts the views together. A scene is unpacked when it is first shown.
const { networks, scenes, first = 0 } = JSON.parse(document.getElementById("data").textContent);
const sections = [...document.querySelectorAll(".scene")];
const tabs = [...document.querySelectorAll("nav button")];
// The address may name a cycle, as in `report.html#cycle=12`.
const asked = parseInt(new URLSearchParams(location.hash.slice(1)).get("cycle"), 10) || 0;

// The slider and the play button. Returns a function that stops at a cycle.
function player(figure, last, show) {
  const [button, slider, speed] = ["button", "input", "select"].map((s) => figure.querySelector(s));
  const usual = clamp(2 * 4 ** Math.round(Math.log(last / 40) / Math.log(4)), 2, 32);
  for (const rate of [0.5, 2, 8, 32, 128, 512]) {
    speed.add(new Option(`${rate} cycles/s`, rate, false, rate === usual));
  }
  let frame = null;

  function stopAt(cycle) {
    cancelAnimationFrame(frame);
    [frame, button.textContent, slider.value] = [null, "Play", cycle];
    show(slider.valueAsNumber + 0.5);
  }

  function play(time, before) {
    frame = requestAnimationFrame((now) => {
      time += ((now - (before ?? now)) / 1000) * speed.value;
      if (time >= last + 0.5 || !figure.offsetParent) return stopAt(Math.floor(time));
      slider.value = Math.floor(time);
      show(time);
      play(time, now);
    });
  }

  slider.addEventListener("input", () => stopAt(slider.valueAsNumber));
  button.addEventListener("click", () => {
    if (frame !== null) return stopAt(slider.valueAsNumber);
    button.textContent = "Pause";
    play(slider.valueAsNumber < last ? slider.valueAsNumber + 0.5 : 0);
  });
  return stopAt;
}

async function build(section, scene) {
  const network = networks[scene.network];
  const [flits, heat, chart] = [".flits", ".heat", ".chart"].map((s) => section.querySelector(s));
  if (heat) heatMap(heat, network, scene.heat);
  if (!chart) return;
  const unpack = (text) => Spans.unpack(text, scene.tracks.length);
  const measured = scene.measured ? await unpack(scene.measured) : null;
  // A plan that is the same as the measurement is not stored again.
  const planned = scene.planned === "measured" ? measured : await unpack(scene.planned);
  let stopAt = () => {};
  const mark = timeChart(chart, network, scene, planned, measured, (cycle) => stopAt(cycle));
  if (!flits) return;
  const show = flitView(flits, network, scene, measured ?? planned);
  stopAt = player(flits, scene.last, (time) => {
    show(time);
    mark(time);
  });
  stopAt(asked);
}

async function open(chosen) {
  sections.forEach((section, index) => (section.hidden = index !== chosen));
  tabs.forEach((tab, index) => tab.setAttribute("aria-pressed", index === chosen));
  const section = sections[chosen];
  if (section.ariaBusy) return;
  section.ariaBusy = "true";
  await build(section, scenes[chosen]);
  section.ariaBusy = "false";
}

tabs.forEach((tab, index) => tab.addEventListener("click", () => open(index)));
open(first);
