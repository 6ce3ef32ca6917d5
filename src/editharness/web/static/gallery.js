const TASKS_A_PAGE = 20;
const CANDIDATES_AT_FIRST = 11;
const FINDINGS_ON_A_CARD = 3;
const BINS = 20;

// The data. Only the index is read at the start.

const parse = (element) => JSON.parse(element.textContent);
const about = parse($("about"));
const blockOf = (kind, number) => parse($(`${kind}-${Math.floor(number / about.block)}`));

const tasks = [...document.querySelectorAll("script[id^=index-]")].flatMap(parse).map((task, number) => {
  const scored = task.scores.filter((score) => score !== null).sort((a, b) => b - a);
  const text = `${task.id}\n${task.instruction}\n${task.error ?? ""}`.toLowerCase();
  return { ...task, number, scored, text };
});

async function detailsOf(task) {
  const bytes = Uint8Array.from(atob(blockOf("details", task.number)), (letter) => letter.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return (await new Response(stream).json())[task.number % about.block];
}

// Sorting and filtering. A task that an order cannot place, for want of scores, comes last.

const ORDERS = {
  "In input order": (task) => task.number,
  "Highest score first": ({ scored }) => -scored[0],
  "Lowest score first": ({ scored }) => scored.at(-1),
  "Closest call first": ({ scored }) => scored[0] - scored[1],
  "Widest gap first": ({ scored }) => scored.at(-1) - scored[0],
};
const KINDS = {
  "All tasks": () => true,
  "Disagrees with people": (task) => task.disputed,
  "With a tie": (task) => task.ranking.some((tier) => tier.length > 1),
  Unscored: (task) => task.error !== null || task.scores.includes(null),
};

function matching() {
  const words = $("search").value.toLowerCase().split(/\s+/);
  const [editor, drawback, lowest, highest] = ["editor", "drawback", "lowest", "highest"].map(
    (id) => $(id).value,
  );
  const inRange = (score) =>
    !(lowest || highest) ||
    (score !== null && score >= (lowest || -Infinity) && score <= (highest || Infinity));
  const fits = (task) => (score, index) => inRange(score) && (!editor || task.editors[index] === editor);
  const keyOf = ORDERS[$("order").value];
  const place = (task) => (Number.isFinite(keyOf(task)) ? keyOf(task) : Number.MAX_VALUE);
  return tasks
    .filter(KINDS[$("kind").value])
    .filter((task) => words.every((word) => task.text.includes(word)))
    .filter((task) => !drawback || task.drawbacks.includes(Number(drawback)))
    .filter((task) => !(editor || lowest || highest) || task.scores.some(fits(task)))
    .sort((a, b) => place(a) - place(b));
}

// Pieces of the page.

const signed = (amount) => `${amount < -0.005 ? "−" : "+"}${Math.abs(amount).toFixed(2)}`;
const tone = (effect) => (Math.abs(effect) < 0.005 ? "quiet" : effect > 0 ? "gain" : "loss");
const strongest = (findings = []) => findings.toSorted((a, b) => Math.abs(b.effect) - Math.abs(a.effect));
const nameOf = (task, details, index) =>
  task.editors[index] || details.candidates[index].name || `candidate ${index + 1}`;

function inRankOrder(task) {
  return [...new Set([...task.ranking.flat(), ...task.scores.keys()])];
}

function picture(number, alt, kind = "photo") {
  const text = blockOf("images", number)[number % about.block];
  if (!text) return h(`span.picture.missing.${kind}`, {}, "no image");
  return h(`img.picture.${kind}`, { src: `data:image/webp;base64,${text}`, alt });
}

function scoreLine(task, details, index) {
  const score = task.scores[index];
  const tier = task.ranking.findIndex((members) => members.includes(index));
  const place = `${task.ranking[tier]?.length > 1 ? "=" : "#"}${tier + 1}`;
  const name = nameOf(task, details, index);
  return h(
    "span.score",
    {},
    score === null ? h("span.tag.fail", {}, "unscored") : h("b", {}, score.toFixed(2)),
    tier >= 0 && task.scores.length > 1 && h(tier ? "span.tag" : "span.tag.pass", {}, place),
    h("span.name.quiet", { title: name }, name),
    index in details.wanted && h("span.people.quiet", {}, `people: ${+details.wanted[index]?.toFixed(2)}`),
  );
}

function candidateCard(task, details, index) {
  const { image, change } = details.candidates[index];
  const findings = strongest(details.findings[index]).slice(0, FINDINGS_ON_A_CARD);
  return h(
    "button.candidate",
    { onclick: () => inspect(task, details, index) },
    picture(image, "Candidate"),
    picture(change, "Change map", "map"),
    scoreLine(task, details, index),
    findings.map(({ effect, entry, name, evidence }) =>
      h(
        "span.brief",
        { title: `${entry}: ${name}` },
        h(`span.number.${tone(effect)}`, {}, signed(effect)),
        h("span.name", {}, evidence || name),
      ),
    ),
  );
}

function taskCard(task, details) {
  const cards = (indexes) => indexes.map((index) => candidateCard(task, details, index));
  const order = inRankOrder(task);
  const rest = order.splice(CANDIDATES_AT_FIRST);
  const more = h(
    "button.control",
    { onclick: () => more.replaceWith(...cards(rest)) },
    `${rest.length} more`,
  );
  return h(
    "article.card.task",
    { style: `--pictures: ${details.sources.length + task.scores.length || 9}` },
    h(
      "h3",
      {},
      task.instruction,
      " ",
      h("span.quiet", {}, task.id),
      " ",
      task.disputed && h("span.tag.fail", {}, "disagrees with people"),
    ),
    task.error && h("p.notice", {}, task.error),
    h(
      "div.strip",
      {},
      details.sources.map(({ image }) =>
        h("figure", {}, picture(image, "Source", "source"), h("figcaption.score.quiet", {}, "Source")),
      ),
      cards(order),
      rest.length > 0 && more,
    ),
  );
}

function findingRows(findings) {
  const largest = Math.max(0.5, ...findings.map(({ effect }) => Math.abs(effect)));
  return findings.map(({ entry, name, value, evidence, effect }) =>
    h(
      "li",
      {},
      h("div", {}, name, " ", h("span.tag", {}, entry), h("p.quiet", {}, evidence || `value ${value}`)),
      h(effect < 0 ? "span.bar.down" : "span.bar", { style: `--share: ${Math.abs(effect) / largest}` }),
      h(`span.number.${tone(effect)}`, {}, signed(effect)),
    ),
  );
}

function inspect(task, details, index) {
  const dialog = $("inspector");
  const candidate = details.candidates[index];
  const findings = strongest(details.findings[index]);
  const steps = details.reasoning[index] ?? [];
  const order = inRankOrder(task);
  const turn = (by) => inspect(task, details, order.at((order.indexOf(index) + by) % order.length));
  const view = (label, { image, link, name }) =>
    h(
      "figure",
      {},
      picture(image, label, "view"),
      h("figcaption.quiet.name", {}, label, " ", link && h("a", { href: link, target: "_blank" }, name)),
    );
  dialog.onkeydown = ({ key }) => {
    if (key === "ArrowLeft" || key === "ArrowRight") turn(key === "ArrowLeft" ? -1 : 1);
  };
  const close = h("button.control", { onclick: () => dialog.close(), autofocus: true }, "Close");
  dialog.replaceChildren(
    h(
      "div",
      {},
      h(
        "header",
        {},
        h("div", {}, h("h2", {}, task.instruction), scoreLine(task, details, index)),
        order.length > 1 && [
          h("button.control", { onclick: () => turn(-1), ariaLabel: "Previous candidate" }, "←"),
          h("button.control", { onclick: () => turn(1), ariaLabel: "Next candidate" }, "→"),
        ],
        close,
      ),
      task.scores[index] === null && task.error && h("p.notice", {}, task.error),
      h(
        "div.views",
        {},
        details.sources.map((source) => view("Source", source)),
        view("Candidate", candidate),
        view("Change map", { image: candidate.change }),
      ),
      findings.length > 0 && [
        h("h3", {}, "Findings ", h("span.quiet", {}, "and the points that each added or took")),
        h("ul.ledger.findings", {}, findingRows(findings)),
      ],
      steps.length > 0 && [
        h("h3", {}, "Reasoning"),
        h(
          "ol.chain",
          {},
          steps.map(({ kind, entry, text }) =>
            h("li", {}, h("p.quiet", {}, entry ? `${kind} · ${entry}` : kind), h("p", {}, text)),
          ),
        ),
      ],
    ),
  );
  if (!dialog.open) dialog.showModal();
  close.focus();
}

function drawHistogram(shown) {
  const counts = Array(BINS).fill(0);
  for (const score of shown.flatMap((task) => task.scored)) {
    counts[clamp(Math.floor(((score - 1) / 4) * BINS), 0, BINS - 1)] += 1;
  }
  const most = Math.max(1, ...counts);
  const bar = (count) =>
    h("span", { style: `height: ${(100 * count) / most}%`, title: counted(count, "candidate") });
  $("histogram").replaceChildren(...counts.map(bar));
}

// What is on screen.

let shown = tasks;
let latest = null;

async function showPage(wanted) {
  const pages = Math.max(1, Math.ceil(shown.length / TASKS_A_PAGE));
  const page = clamp(Math.round(wanted) || 1, 1, pages);
  const members = (latest = shown.slice((page - 1) * TASKS_A_PAGE, page * TASKS_A_PAGE));
  $("page").value = page;
  $("pages").textContent = pages;
  $("pager").hidden = pages === 1;
  $("previous").disabled = page === 1;
  $("next").disabled = page === pages;
  const details = await Promise.all(members.map(detailsOf));
  if (members !== latest) return; // The person has typed on.
  $("tasks").replaceChildren(...members.map((task, place) => taskCard(task, details[place])));
  $("matches").textContent = `${shown.length.toLocaleString("en")} of ${counted(tasks.length, "task")}`;
  scrollTo(0, Math.min(scrollY, document.querySelector(".top").offsetHeight));
}

function filter() {
  shown = matching();
  drawHistogram(shown);
  showPage(1);
}

function offer(id, choices) {
  for (const [value, text] of choices) $(id).append(h("option", { value }, text));
  $(id).hidden = $(id).length < 2;
}

const twice = (name) => [name, name];
offer("order", Object.keys(ORDERS).map(twice));
offer(
  "kind",
  Object.keys(KINDS)
    .filter((kind) => tasks.some(KINDS[kind]))
    .map(twice),
);
offer(
  "drawback",
  about.drawbacks.map((name, number) => [number, `Held back by ${name}`]),
);
offer("editor", [...new Set(tasks.flatMap((task) => task.editors))].sort().map(twice));

const unscored = tasks.filter(KINDS.Unscored).length;
$("totals").textContent = [
  counted(tasks.length, "task"),
  counted(
    tasks.reduce((sum, task) => sum + task.scores.length, 0),
    "candidate",
  ),
  unscored && `${counted(unscored, "task")} not fully scored`,
  about.libraries.length && `library ${about.libraries.join(", ")}`,
]
  .filter(Boolean)
  .join(" · ");

$("controls").oninput = ({ target }) => target.id === "maps" || filter();
$("page").onchange = () => showPage($("page").valueAsNumber);
$("previous").onclick = () => showPage($("page").valueAsNumber - 1);
$("next").onclick = () => showPage($("page").valueAsNumber + 1);
$("inspector").onclick = ({ target }) => {
  if (target === $("inspector")) target.close();
};
filter();
