const MOST_ZOOM = 16;
const DRAG_PIXELS = 5;

let state = { screens: [] };
/** The places picked so far, best first, in tiers of those that tie. */
let tiers = [];
/** No choice counts while the last is being saved, or before the images can be seen. */
let busy = true;
let upcoming = [];

const onShow = () => state.screens[0];
const places = () => [...(onShow()?.candidates.keys() ?? [])];
const unpicked = () => places().filter((place) => !tiers.flat().includes(place));
const panes = () => [...document.querySelectorAll(".candidate")];

// The server.

async function request(path, options) {
  const response = await fetch(path, options).catch(() => {
    throw new Error("editharness label is not running");
  });
  const body = await response.json();
  if (response.ok) return body;
  const cause = typeof body.detail === "string" ? body.detail : body.detail[0].msg;
  throw Object.assign(new Error(cause), { stale: response.status === 409 });
}

async function send(action, scores = []) {
  if (busy) return;
  setBusy(true);
  const choice = { action, scores, screen: onShow()?.key ?? null, reason: $("reason").value };
  const headers = { "Content-Type": "application/json" };
  try {
    await show(await request("choices", { method: "POST", headers, body: JSON.stringify(choice) }));
  } catch (error) {
    if (error.stale) await start();
    tiers = [];
    drawPicks();
    complain(`Not saved: ${error.message}`);
  }
  setBusy(false);
}

async function start() {
  await request("state").then(show, (error) => complain(error.message));
  setBusy(false);
}

function setBusy(value) {
  document.body.ariaBusy = busy = value;
}

function complain(text) {
  $("trouble").textContent = text;
  $("trouble").hidden = !text;
}

// Choices.

function pick(place, tied = false) {
  if (busy || !unpicked().includes(place)) return;
  if (tied && tiers.length) tiers.at(-1).push(place);
  else tiers.push([place]);
  drawPicks();
  if (unpicked().length <= 1) tieTheRest();
}

function tieTheRest() {
  if (places().length < 2) return;
  const ranking = [...tiers, unpicked()].filter((tier) => tier.length);
  label(places().map((place) => ranking.length - ranking.findIndex((tier) => tier.includes(place))));
}

function label(scores) {
  const images = [...$("stage").querySelectorAll("img")];
  if (images.every((image) => image.naturalWidth)) send("label", scores);
  else complain("An image could not be shown. Reload the page, or skip this task.");
}

function digit(number, tied) {
  if (places().length !== 1) pick(number - 1, tied);
  else if (number <= 5) label([number]);
}

function undo() {
  if (busy) return;
  if (!tiers.length) return state.undoable && send("undo");
  tiers.at(-1).pop();
  tiers = tiers.filter((tier) => tier.length);
  drawPicks();
}

// Drawing.

const image = (digest, alt, kind = "after") =>
  h(`img.${kind}`, { src: `images/${digest}`, alt, draggable: false });

function panesOf({ sources, candidates }) {
  const pane = (kind, caption, ...images) =>
    h(`figure.${kind}`, {}, h("div.frame", {}, images), h("figcaption", {}, caption));
  return [
    ...sources.map((digest) => pane("source", h("span.quiet", {}, "Source"), image(digest, "Source"))),
    ...candidates.map((candidate, place) =>
      pane(
        "candidate",
        [
          candidates.length > 1 ? h("kbd", {}, `${place + 1}`) : h("span.lone.quiet", {}, "Edit"),
          h("span.rank"),
          h("span.flipped.quiet", {}, "Source"),
        ],
        image(candidate.image, `Candidate ${place + 1}`),
        image(candidate.source, "", "before"),
      ),
    ),
  ];
}

async function show(next) {
  const [screen, following] = next.screens;
  const fresh = screen ? panesOf(screen) : [];
  await Promise.allSettled(
    fresh.flatMap((pane) => [...pane.querySelectorAll("img")]).map((each) => each.decode()),
  );
  state = next;
  tiers = [];
  upcoming = following ? panesOf(following) : []; // Held, so that the browser fetches their images now.
  complain("");
  $("stage").replaceChildren(...fresh);
  $("instruction").textContent = screen?.instruction ?? "";
  $("reason").value = next.reason ?? "";
  $("work").hidden = !screen;
  $("end").hidden = Boolean(screen);
  for (const id of ["reason", "tie", "skip", "flip", "zoom"]) $(id).disabled = !screen;
  $("ratings").hidden = places().length !== 1;
  $("tie").hidden = places().length === 1;
  drawProgress();
  drawPicks();
  arrange();
  setView(1, 0, 0);
}

function drawProgress() {
  const { labelled, skipped, total, files } = state;
  $("count").textContent = `${labelled} of ${total} labelled${skipped ? ` · ${skipped} skipped` : ""}`;
  Object.assign($("progress"), { max: total, value: labelled });
  $("ending").textContent = skipped ? "All labelled, but for those you skipped" : "All labelled";
  $("revisit").hidden = !skipped;
  $("saved").replaceChildren(
    h(
      "span",
      {},
      files.demos && ["The demos are in ", h("code", {}, files.demos), ". "],
      files.test && ["The test set is in ", h("code", {}, files.test), ". "],
      "Press Ctrl-C in the terminal, and it prints the command that evolves a judge from them.",
    ),
  );
}

function drawPicks() {
  panes().forEach((pane, place) => {
    const tier = tiers.findIndex((members) => members.includes(place));
    pane.classList.toggle("picked", tier >= 0);
    pane.querySelector(".rank").textContent = ["Best", "Second", "Third", "Fourth"][tier] ?? "";
  });
  $("hint").textContent = hint();
  $("tie").lastElementChild.textContent = tiers.length ? "The rest tie" : "Tie";
  $("undo").disabled = !state.undoable && !tiers.length;
}

function hint() {
  if (places().length === 1) return "Rate the edit, from 1 (failed) to 5 (flawless).";
  if (places().length === 2) return "Which edit is better? Press 1 or 2, or ← or →, or click it.";
  if (tiers.length) return "Now the next best. With Shift, it ties with the one before.";
  return "Rank the edits: press their numbers or click them, best first.";
}

/** Choose the number of columns that shows the images largest. */
function arrange() {
  const stage = $("stage");
  const first = stage.querySelector("img");
  if (!first) return;
  const shape = clamp(first.naturalWidth / first.naturalHeight || 1, 0.25, 4);
  const gap = parseFloat(getComputedStyle(stage).columnGap);
  const caption = stage.querySelector("figcaption").offsetHeight;
  const count = stage.children.length;
  const options = Array.from({ length: count }, (_, index) => {
    const [columns, rows] = [index + 1, Math.ceil(count / (index + 1))];
    const across = (stage.clientWidth + gap) / columns - gap;
    const down = (stage.clientHeight + gap) / rows - gap - caption;
    return { columns, rows, width: Math.floor(Math.min(across, down * shape)) };
  });
  const { columns, rows, width } = options.reduce((best, option) =>
    option.width > best.width ? option : best,
  );
  // The first source takes the spare cells, as a column or a row of its own, so the candidates line up.
  const spare = columns * rows - count;
  const asColumn = columns > 2 && spare === rows - 1 && onShow().sources.length === 1;
  const span = asColumn ? `span ${rows} / span 1` : `span 1 / span ${spare + 1}`;
  for (const [name, value] of Object.entries({ columns, width: `${width}px`, shape, span })) {
    stage.style.setProperty(`--${name}`, value);
  }
}

// One view for all the images: a zoom, and the corner of what is in sight, as shares of a frame.

let view = { zoom: 1, x: 0, y: 0 };
let pointer = { x: 0.5, y: 0.5 };
let drag = null;

function setView(zoom, x, y) {
  view = { zoom, x: clamp(x, 0, 1 - 1 / zoom), y: clamp(y, 0, 1 - 1 / zoom) };
  $("stage").style.setProperty("--view", `scale(${zoom}) translate(${-100 * view.x}%, ${-100 * view.y}%)`);
  $("stage").classList.toggle("zoomed", zoom > 1);
  $("zoom").lastElementChild.textContent = zoom > 1 ? `${zoom.toFixed(1)}×` : "Zoom";
}

/** The point under the pointer stays where it is. */
function zoomTo(wanted) {
  const zoom = clamp(wanted, 1, MOST_ZOOM);
  const closer = 1 / view.zoom - 1 / zoom;
  setView(zoom, view.x + pointer.x * closer, view.y + pointer.y * closer);
}

const toggleZoom = () => zoomTo(view.zoom > 1 ? 1 : 3);
const flip = (held) => $("stage").classList.toggle("flipping", held);

function follow({ target, clientX, clientY }) {
  const box = target.closest(".frame")?.getBoundingClientRect();
  pointer = box
    ? { x: (clientX - box.x) / box.width, y: (clientY - box.y) / box.height }
    : { x: 0.5, y: 0.5 };
  return box;
}

$("stage").onwheel = (event) => {
  event.preventDefault();
  follow(event);
  zoomTo(view.zoom * Math.exp(-event.deltaY / 300));
};
$("stage").onpointerdown = (event) => {
  const box = follow(event);
  if (!box || event.button) return;
  event.target.setPointerCapture(event.pointerId);
  drag = { box, view, x: event.clientX, y: event.clientY, moved: false };
};
$("stage").onpointermove = (event) => {
  follow(event);
  if (!drag || !event.buttons) return;
  const [across, down] = [event.clientX - drag.x, event.clientY - drag.y];
  drag.moved ||= Math.hypot(across, down) > DRAG_PIXELS;
  setView(
    view.zoom,
    drag.view.x - across / drag.box.width / view.zoom,
    drag.view.y - down / drag.box.height / view.zoom,
  );
};
$("stage").onpointerleave = () => (pointer = { x: 0.5, y: 0.5 });
$("stage").onclick = ({ target, shiftKey, detail }) => {
  // The second click of a double click would land on the next task.
  if (!drag?.moved && detail < 2 && places().length > 1)
    pick(panes().indexOf(target.closest(".candidate")), shiftKey);
  drag = null;
};
new ResizeObserver(arrange).observe($("stage"));

// Keys and buttons.

const KEYS = {
  t: tieTheRest,
  arrowdown: tieTheRest,
  arrowleft: () => places().length === 2 && pick(0),
  arrowright: () => places().length === 2 && pick(1),
  s: () => onShow() && send("skip"),
  u: undo,
  backspace: undo,
  r: () => $("reason").focus(),
  z: toggleZoom,
  "+": () => zoomTo(view.zoom * 1.5),
  "=": () => zoomTo(view.zoom * 1.5),
  "-": () => zoomTo(view.zoom / 1.5),
  " ": () => flip(true),
};

onkeydown = (event) => {
  if (event.target === $("reason")) {
    if (["Enter", "Escape"].includes(event.key) && !event.isComposing) event.target.blur();
    return;
  }
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  // By the key's place, since Shift and the keyboard's layout change what a digit types.
  const number = /^(?:Digit|Numpad)([1-5])$/.exec(event.code)?.[1];
  const act = number ? () => digit(Number(number), event.shiftKey) : KEYS[event.key.toLowerCase()];
  if (!act) return;
  event.preventDefault();
  if (!event.repeat) act();
};
onkeyup = (event) => {
  if (event.key !== " ") return;
  event.preventDefault(); // Or it would press the button that was clicked last.
  flip(false);
};
onblur = onpointerup = onpointercancel = () => flip(false);

$("tie").onclick = KEYS.t;
$("skip").onclick = KEYS.s;
$("undo").onclick = undo;
$("zoom").onclick = toggleZoom;
$("flip").onpointerdown = () => flip(true);
$("revisit").onclick = () => send("revisit");
for (const button of $("ratings").children) button.onclick = () => digit(Number(button.value));
start();
