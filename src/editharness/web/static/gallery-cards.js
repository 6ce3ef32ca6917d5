// A task with some of its edits, as a card.

const EDITS_AT_FIRST = 11;
const FINDINGS_ON_A_CARD = 3;
/** The words for a probability of yes, from the lowest that each covers. */
const ANSWERS = [
  [0.9, "yes"],
  [0.65, "probably yes"],
  [0.35, "unsure"],
  [0.1, "probably not"],
  [0, "no"],
];

const signed = (amount) => `${amount < -0.005 ? "−" : "+"}${Math.abs(amount).toFixed(2)}`;
const tone = (effect) => (Math.abs(effect) < 0.005 ? "quiet" : effect > 0 ? "gain" : "loss");
const strongest = (findings = []) => findings.toSorted((a, b) => Math.abs(b.effect) - Math.abs(a.effect));

function answerOf({ name, question, value, evidence }) {
  if (evidence) return evidence;
  const isProbability = (question || name.endsWith("?")) && value >= 0 && value <= 1;
  return isProbability ? ANSWERS.find(([least]) => value >= least)[1] : `measured ${value}`;
}

/** Its editor, or else the shortest end of its path that tells it from the task's other edits. */
function nameOf({ task, index, editor, file }) {
  if (editor || !file) return editor || `candidate ${index + 1}`;
  const ends = file.split("/").map((_, count, parts) => parts.slice(-1 - count).join("/"));
  const isShared = (end) => task.files.some((other) => other !== file && `/${other}`.endsWith(`/${end}`));
  return ends.find((end) => !isShared(end)) ?? file;
}

function picture(number, alt, kind = "photo") {
  const text = blockOf("images", number)[number % about.block];
  if (!text) return h(`span.picture.missing.${kind}`, {}, "no image");
  return h(`img.picture.${kind}`, { src: `data:image/webp;base64,${text}`, alt });
}

function scoreLine(edit, details) {
  const { task, index, score, tier } = edit;
  const place = `${isTied(edit) ? "=" : "#"}${tier + 1} of ${task.scores.length}`;
  return h(
    "span.score",
    {},
    score === null ? h("span.tag.fail", {}, "unscored") : h("b", { title: score }, score.toFixed(2)),
    tier >= 0 && task.scores.length > 1 && h(tier ? "span.tag" : "span.tag.pass", {}, place),
    h("span.name.quiet", {}, nameOf(edit)),
    index in details.wanted && h("span.people.quiet", {}, `people: ${+details.wanted[index]?.toFixed(2)}`),
  );
}

function editCard(edit, details) {
  const { image, change } = details.candidates[edit.index];
  const findings = strongest(details.findings[edit.index]).slice(0, FINDINGS_ON_A_CARD);
  return h(
    "button.candidate",
    { onclick: () => inspect(edit, details) },
    picture(image, "Candidate"),
    picture(change, "Change map", "map"),
    scoreLine(edit, details),
    findings.map((finding) =>
      h(
        "span.brief",
        { title: `${finding.entry}: ${finding.question || finding.name}` },
        h(`span.number.${tone(finding.effect)}`, {}, signed(finding.effect)),
        h(
          finding.evidence ? "span.answer.cut" : "span.answer",
          {},
          h("b", {}, finding.name.endsWith("?") ? `${finding.name} ` : `${finding.name}: `),
          answerOf(finding),
        ),
      ),
    ),
  );
}

function taskCard(edits, details) {
  const [{ task }] = edits;
  const cards = (some) => some.filter(({ index }) => index !== null).map((edit) => editCard(edit, details));
  const rest = edits.slice(EDITS_AT_FIRST);
  const showRest = () => {
    const added = cards(rest);
    more.replaceWith(...added);
    added[0].focus();
  };
  const more = h("button.control", { onclick: showRest }, `${rest.length} more`);
  return h(
    "article.card.task",
    { style: `--pictures: ${details.sources.length ? details.sources.length + edits.length : 9}` },
    h(
      "h3",
      {},
      task.instruction,
      " ",
      h("span.quiet", {}, task.id),
      " ",
      edits.some(KINDS.disputed.has) && h("span.tag.fail", {}, "disagrees with people"),
    ),
    edits.some(KINDS.unscored.has) && task.error && h("p.notice", {}, task.error),
    h(
      "div.strip",
      {},
      details.sources.map(({ image }) =>
        h("figure", {}, picture(image, "Source", "source"), h("figcaption.score.quiet", {}, "Source")),
      ),
      cards(edits.slice(0, EDITS_AT_FIRST)),
      rest.length > 0 && more,
    ),
  );
}
