// The task on show, and the person's choices.

/** Longer than the gap in a double tap, and shorter than any look at a task. */
const SETTLE_MS = 400;
const SCROLL_PIXELS = 40;

let state = { screens: [] };
/** The places picked so far, best first, in tiers of those that tie. */
let tiers = [];
/** No choice counts while the last is being saved, nor until the next task has been in sight for a moment. */
let busy = true;
let prefetched = [];

const onShow = () => state.screens[0];
const places = () => [...(onShow()?.candidates.keys() ?? [])];
const unpicked = () => places().filter((place) => !tiers.flat().includes(place));
const panes = () => [...document.querySelectorAll(".candidate")];
const imagesIn = (parent) => [...parent.querySelectorAll("img")];
const isFirstClick = (event) => event.detail < 2;

// Saving.

async function send(action, outcome, scores = []) {
  if (busy) return;
  enter("waiting");
  const screen = onShow();
  const reason = $("reason").value;
  const choice = { id: crypto.randomUUID(), action, scores, screen: screen?.key ?? null, reason };
  let unsure = false;
  announce("Saving…");
  const onSilence = () => {
    unsure = true;
    complain("No answer from editharness label, so your choice may or may not be saved. Asking again…");
  };
  const { status, body } = await request("choices", onSilence, choice);
  complain("");
  announce(status === 200 ? outcome : "");
  if (status === 200) {
    await show(body);
  } else if (status === 409 && unsure) {
    // The command may have saved the choice before it was restarted.
    const labelled = screen && (await request(`labelled/${screen.task}`, complainOfSilence)).body;
    await load();
    complain(`This page was out of date. The task that it showed has ${labelled ? "a" : "no"} label.`);
  } else {
    if (status === 409) await load();
    tiers = [];
    drawPicks();
    complain(`Not saved: ${causeOf(body)}`);
  }
  await settle();
}

async function load() {
  const { status, body } = await request("state", complainOfSilence);
  complain(status === 200 ? "" : causeOf(body));
  if (status === 200) await show(body);
}

async function settle() {
  enter("settling");
  await sleep(SETTLE_MS);
  enter("ready");
}

function enter(phase) {
  document.body.dataset.phase = phase;
  document.body.ariaBusy = busy = phase !== "ready";
}

function complain(text) {
  $("trouble").textContent = text;
  $("trouble").hidden = !text;
}

const complainOfSilence = () => complain("No answer from editharness label. Asking again…");
const announce = (text) => ($("last").textContent = text);
const thisTask = () => `“${onShow().instruction}”`;

// Choices.

function pick(place, tied = false) {
  if (busy || !unpicked().includes(place)) return;
  if (tied && tiers.length) tiers.at(-1).push(place);
  else tiers.push([place]);
  drawPicks();
  // Of three or four, the last is not implied: whoever types it would be labelling the next task.
  if (places().length === 2 || !unpicked().length) tieTheRest();
}

function tieTheRest() {
  if (places().length < 2) return;
  const ranking = [...tiers, unpicked()].filter((tier) => tier.length);
  const spelled = ranking.map((tier) => tier.map((place) => place + 1).join(" = ")).join(" > ");
  const scoreOf = (place) => ranking.length - ranking.findIndex((tier) => tier.includes(place));
  label(places().map(scoreOf), ranking.length > 1 ? spelled : "a tie");
}

function label(scores, spelled) {
  if (busy) return;
  if (imagesIn($("stage")).every((each) => each.complete && each.naturalWidth)) {
    return send("label", `Saved ${spelled} for ${thisTask()}`, scores);
  }
  tiers = [];
  drawPicks();
  complain("Not saved: an image has not loaded. Reload the page, or skip this task.");
}

function digit(number, tied) {
  if (places().length !== 1) pick(number - 1, tied);
  else label([number], `a rating of ${number}`);
}

const skip = () => onShow() && send("skip", `Skipped ${thisTask()}`);

function undo() {
  if (busy) return;
  if (!tiers.length) return state.undoable && send("undo", "Took back your last choice, on this task");
  tiers.at(-1).pop();
  tiers = tiers.filter((tier) => tier.length);
  drawPicks();
  settle();
}

// Drawing.

async function show(next) {
  const [screen, following] = next.screens;
  const fresh = screen ? panesOf(screen) : [];
  drawProgress(next);
  const decoded = Promise.allSettled(fresh.flatMap(imagesIn).map((each) => each.decode()));
  await Promise.race([decoded, sleep(PATIENCE_MS)]);
  if (screen?.task !== onShow()?.task) $("reason").value = screen?.reason ?? "";
  state = next;
  tiers = [];
  prefetched = following ? panesOf(following) : []; // Held, so that the browser fetches their images now.
  $("stage").replaceChildren(...fresh);
  $("work").hidden = !screen;
  $("end").hidden = Boolean(screen);
  $("instruction").textContent = screen?.instruction ?? "";
  $("instruction").scrollTop = 0;
  for (const id of ["reason", "tie", "skip", "flip", "zoom"]) $(id).disabled = !screen;
  $("ratings").hidden = places().length !== 1;
  $("tie").hidden = places().length === 1;
  drawPicks();
  arrange();
  setView(1, 0, 0);
}

function drawProgress({ labelled, skipped, total, files }) {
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
  const rest = unpicked().length > 1 ? "The rest tie" : "Save";
  $("tie").lastElementChild.textContent = tiers.length ? rest : "Tie";
  $("undo").disabled = !state.undoable && !tiers.length;
  drawHint();
}

function drawHint() {
  $("hint").textContent = hint();
}

function hint() {
  if (places().length === 1) return "Rate the edit, from 1 (failed) to 5 (flawless).";
  if (view.zoom > 1) return "Drag or use the arrows to look around. Choose by number.";
  if (places().length === 2) return "Which edit is better? Press 1 or 2, or ← or →, or click it.";
  if (unpicked().length === 1) return "Pick the last one to save. With Shift, it ties.";
  if (tiers.length) return "Now the next best. With Shift, it ties with the one before.";
  return "Rank all the edits: press their numbers or click them, best first.";
}

// Keys and buttons.

function arrow(across, down, event) {
  if (view.zoom > 1) pan(across, down);
  else if (down) $("instruction").scrollTop += down * SCROLL_PIXELS;
  else if (places().length === 2 && !event.repeat) pick(across < 0 ? 0 : 1);
}

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const KEYS = {
  t: tieTheRest,
  s: skip,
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
  // A held Enter would press the button that was clicked last, on task after task.
  if (event.key === "Enter" && event.repeat) return event.preventDefault();
  if (event.key in ARROWS) {
    if (isZoomed() && view.zoom === 1) return; // The browser pans a pinched page.
    event.preventDefault();
    return arrow(...ARROWS[event.key], event);
  }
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

$("stage").onclick = (event) => {
  const { target, shiftKey } = event;
  // The pane is looked up late, so a tap that waited can never pick on another task.
  const choose = () => places().length > 1 && pick(panes().indexOf(target.closest(".candidate")), shiftKey);
  if (target.closest(".frame")) unlessLooking(event, busy ? () => {} : choose);
  else if (target.closest(".pick") && isFirstClick(event)) choose();
};

function onPress(button, act) {
  button.onclick = (event) => isFirstClick(event) && act();
}

onPress($("tie"), tieTheRest);
onPress($("skip"), skip);
onPress($("undo"), undo);
onPress($("zoom"), toggleZoom);
onPress($("revisit"), () => send("revisit", "Brought back the skipped tasks"));
for (const button of $("ratings").children) onPress(button, () => digit(Number(button.value)));
$("flip").onpointerdown = () => flip(true);
enter("waiting");
load().then(() => enter("ready"));
