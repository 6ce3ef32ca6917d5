// One edit in full. The buttons are never redrawn, so they keep the focus.

let inspected = null;

const ASPECTS = { instruction: "Instruction followed", kept: "Rest kept", looks: "Looks" };
const aspectOf = ([name, value]) => h("span.tag", {}, `${ASPECTS[name]}: ${value.toFixed(1)} of 5`);

function findingRows(findings) {
  const largest = Math.max(0.5, ...findings.map(({ effect }) => Math.abs(effect)));
  return findings.map((finding) => {
    const { entry, name, question, effect } = finding;
    const asked = question && question !== name && `${question} `;
    const answer = h("p.quiet", {}, asked, h("b", {}, answerOf(finding)));
    return h(
      "li",
      {},
      h("div", {}, name, " ", h("span.tag", {}, entry), answer),
      h(effect < 0 ? "span.bar.down" : "span.bar", { style: `--share: ${Math.abs(effect) / largest}` }),
      h(`span.number.${tone(effect)}`, {}, signed(effect)),
    );
  });
}

function view(label, { image, link }, file, ...more) {
  const caption = [label, " ", link && h("a", { href: link, target: "_blank" }, file), ...more];
  return h("figure", {}, picture(image, label, "view"), h("figcaption.quiet", {}, caption));
}

function inspect(edit, details) {
  inspected = { edit, details };
  const { task, index } = edit;
  const candidate = details.candidates[index];
  const findings = strongest(details.findings[index]);
  const steps = details.reasoning[index] ?? [];
  const aspects = Object.entries(details.aspects[index] ?? {}).filter(([, value]) => value !== null);
  const body = h(
    "div",
    {},
    edit.score === null && task.error && h("p.notice", {}, task.error),
    details.intent && h("p.intent.quiet", {}, `The instruction was read as: ${details.intent}`),
    aspects.length > 0 && h("p.aspects", {}, aspects.map(aspectOf)),
    h(
      "div.views",
      {},
      details.sources.map((source, place) => view("Source", source, task.sources[place])),
      view("Candidate", candidate, edit.file),
      view("Change map", { image: candidate.change }, "", document.querySelector(".key").cloneNode(true)),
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
  );
  const links = () => [...$("inspected").querySelectorAll("a")];
  const focused = links().indexOf(document.activeElement);
  $("inspected-title").replaceChildren(h("h2", {}, task.instruction), scoreLine(edit, details));
  $("inspected").replaceChildren(...body.children);
  $("earlier").hidden = $("later").hidden = task.edits.length < 2;
  links()[focused]?.focus();
  if (!$("inspector").open) $("inspector").showModal();
}

function turn(by) {
  const { edit, details } = inspected;
  const { edits } = edit.task;
  inspect(edits.at((edits.indexOf(edit) + by) % edits.length), details);
}

$("earlier").onclick = () => turn(-1);
$("later").onclick = () => turn(1);
$("close").onclick = () => $("inspector").close();
$("inspector").onkeydown = ({ key, altKey, metaKey }) => {
  if (!altKey && !metaKey && ["ArrowLeft", "ArrowRight"].includes(key)) turn(key === "ArrowLeft" ? -1 : 1);
};
$("inspector").onclick = ({ target }) => {
  if (target === $("inspector")) target.close();
};
