// The tasks and their edits. Only the index is read at the start.

const parse = (element) => JSON.parse(element.textContent);
const about = parse($("about"));
const blockOf = (kind, number) => parse($(`${kind}-${Math.floor(number / about.block)}`));

const tasks = [...document.querySelectorAll("script[id^=index-]")].flatMap(parse);
tasks.forEach((task, number) => {
  task.number = number;
  task.text = [task.id, task.instruction, ...task.sources].join("\n").toLowerCase();
  task.edits = editsOf(task);
});

/** Best first. A row that was no task has one blank in place of edits, so that its error can be shown. */
function editsOf(task) {
  const order = new Set([...task.ranking.flat(), ...task.scores.keys()]);
  return (order.size ? [...order] : [null]).map((index) => {
    const score = task.scores[index] ?? null;
    const [editor, file] = [task.editors[index] ?? "", task.files[index] ?? ""];
    const tier = task.ranking.findIndex((members) => members.includes(index));
    const text = [editor, file, score === null ? task.error : ""].join("\n").toLowerCase();
    return { task, index, score, editor, file, tier, text, faults: task.faults[index] ?? [] };
  });
}

const allEdits = tasks.flatMap((task) => task.edits);
const countOf = (edits) => edits.filter((edit) => edit.index !== null).length;
const isTied = ({ task, tier }) => task.ranking[tier]?.length > 1;

async function detailsOf(task) {
  const bytes = Uint8Array.from(atob(blockOf("details", task.number)), (letter) => letter.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return (await new Response(stream).json())[task.number % about.block];
}
