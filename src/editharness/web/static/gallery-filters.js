// Which edits are shown, and in what order. Every choice is about one edit, and lives in the address.

/** How far an edit's score lies from each of its rivals'. */
const gapsOf = ({ task, index, score }) =>
  task.scores
    .filter((other, place) => other !== null && place !== index)
    .map((other) => Math.abs(other - score));

// The first of each table is the default.
const ORDERS = {
  "": { title: "In input order" },
  highest: { title: "Highest score first", key: (edit) => -edit.score },
  lowest: { title: "Lowest score first", key: (edit) => edit.score },
  closest: { title: "Closest call first", key: (edit) => Math.min(...gapsOf(edit)) },
  widest: { title: "Widest gap first", key: (edit) => -Math.max(...gapsOf(edit)) },
};
const KINDS = {
  "": { title: "All edits", has: () => true },
  disputed: { title: "Disagrees with people", has: ({ task, index }) => task.disputed.includes(index) },
  tied: { title: "In a tie", has: isTied },
  unscored: { title: "Unscored", has: (edit) => edit.score === null },
};
const FIELDS = ["search", "order", "kind", "fault", "editor", "lowest", "highest"];

const sorted = { "": allEdits };

/** An edit that an order cannot place, for want of scores, comes last. */
function inOrder(name) {
  const place = (edit) =>
    edit.score === null ? Number.MAX_VALUE : Math.min(ORDERS[name].key(edit), Number.MAX_VALUE / 2);
  sorted[name] ??= allEdits
    .map((edit) => [place(edit), edit])
    .sort(([a], [b]) => a - b)
    .map(([, edit]) => edit);
  return sorted[name];
}

/** The edits that pass every filter but the range of scores. */
function matching() {
  const words = $("search").value.toLowerCase().split(/\s+/);
  const [editor, kind] = [$("editor").value, KINDS[$("kind").value]];
  const fault = about.faults.indexOf($("fault").value);
  return inOrder($("order").value).filter(
    (edit) =>
      kind.has(edit) &&
      (!editor || edit.editor === editor) &&
      (fault < 0 || edit.faults.includes(fault)) &&
      words.every((word) => edit.task.text.includes(word) || edit.text.includes(word)),
  );
}

function withinRange(edits) {
  const [lowest, highest] = [$("lowest").valueAsNumber, $("highest").valueAsNumber];
  if (Number.isNaN(lowest) && Number.isNaN(highest)) return edits;
  return edits.filter(({ score }) => score !== null && !(score < lowest) && !(score > highest));
}

function writeAddress(page, replace) {
  const values = FIELDS.map((id) => [id, $(id).value]);
  values.push(["maps", $("maps").checked && "on"], ["page", page > 1 && page]);
  const address = new URL(location);
  address.hash = new URLSearchParams(values.filter(([, value]) => value));
  if (address.href !== location.href) history[replace ? "replaceState" : "pushState"](null, "", address);
}

/** Set the controls from the address, and return the page that it names. */
function readAddress() {
  const values = new URLSearchParams(location.hash.slice(1));
  for (const id of FIELDS) {
    $(id).value = values.get(id) ?? "";
    if ($(id).selectedIndex < 0) $(id).value = "";
  }
  $("maps").checked = values.has("maps");
  return Number(values.get("page"));
}

function offer(id, choices) {
  for (const [value, text] of choices) $(id).append(h("option", { value }, text));
  $(id).hidden = $(id).length < 2;
}

const titled = (entries) => entries.map(([value, { title }]) => [value, title]);
const named = (names) => [...new Set(names)].sort().map((name) => [name, name]);
offer("order", titled(Object.entries(ORDERS)));
offer("kind", titled(Object.entries(KINDS).filter(([, kind]) => allEdits.some(kind.has))));
offer("fault", named(about.faults));
offer("editor", named(tasks.flatMap((task) => task.editors)));
