// What is on screen: the histogram, the count, and one page of cards.

const CARDS_A_PAGE = 20;
const BINS = 40;

/** The edits that are shown, in runs of one task. Each run is a card. */
let runs = [];
let page = 1;
let pages = 1;
let drawing = null;
/** The field being typed in. All that is typed there is one step for Back. */
let typedIn = null;

function binned(edits) {
  const counts = Array(BINS).fill(0);
  for (const { score } of edits) {
    if (score !== null) counts[clamp(Math.floor(((score - 1) / 4) * BINS), 0, BINS - 1)] += 1;
  }
  return counts;
}

function drawHistogram(matches, shown) {
  const [counts, kept] = [binned(matches), binned(shown)];
  const most = Math.max(1, ...counts);
  const bar = (count, bin) =>
    h("span", { style: `height: ${(100 * count) / most}%; --kept: ${(100 * kept[bin]) / (count || 1)}%` });
  $("histogram").replaceChildren(...counts.map(bar));
  $("threshold").value = $("lowest").value || 1;
}

function drawCount(matches, shown) {
  const count = countOf(shown);
  $("matches").textContent = `${count.toLocaleString("en")} of ${counted(countOf(allEdits), "edit")}`;
  const share = Math.round((100 * count) / (countOf(matches) || 1));
  const among = countOf(matches) < countOf(allEdits) ? " of those that pass the other filters" : "";
  $("kept").textContent = shown === matches ? "" : `· this range of scores keeps ${share}%${among}`;
}

function filter(wantedPage = 1) {
  const matches = matching();
  const shown = withinRange(matches);
  runs = [];
  for (const edit of shown) {
    if (runs.at(-1)?.[0].task === edit.task) runs.at(-1).push(edit);
    else runs.push([edit]);
  }
  drawHistogram(matches, shown);
  drawCount(matches, shown);
  showPage(wantedPage);
}

async function showPage(wanted) {
  pages = Math.max(1, Math.ceil(runs.length / CARDS_A_PAGE));
  $("page").value = page = clamp(Math.round(wanted) || 1, 1, pages);
  $("pages").textContent = pages;
  $("pager").hidden = pages === 1;
  // A button that is really disabled would drop the focus.
  $("previous").ariaDisabled = page === 1;
  $("next").ariaDisabled = page === pages;
  $("tasks").ariaBusy = true;
  const members = (drawing = runs.slice((page - 1) * CARDS_A_PAGE, page * CARDS_A_PAGE));
  const details = await Promise.all(members.map(([{ task }]) => detailsOf(task)));
  if (members !== drawing) return; // The person has gone on.
  $("tasks").replaceChildren(...members.map((edits, place) => taskCard(edits, details[place])));
  $("tasks").ariaBusy = false;
  const { offsetTop, offsetHeight } = document.querySelector(".spread");
  scrollTo(0, Math.min(scrollY, offsetTop + offsetHeight));
}

function remember(field = null) {
  writeAddress(page, field !== null && field === typedIn);
  typedIn = field;
}

function turnTo(wanted) {
  showPage(wanted);
  remember();
}

function followAddress() {
  typedIn = null;
  $("inspector").close();
  filter(readAddress());
}

$("controls").oninput = ({ target }) => {
  if (target !== $("maps")) filter();
  remember(["search", "number"].includes(target.type) ? target : null);
};
$("controls").onsubmit = (event) => event.preventDefault();
$("clear").onclick = () => {
  $("controls").reset();
  filter();
  remember();
};
$("threshold").oninput = ({ target }) => {
  $("lowest").value = target.value === target.min ? "" : target.value;
  filter();
};
$("threshold").onchange = ({ target }) => remember(target);
$("page").onchange = () => turnTo($("page").valueAsNumber);
$("previous").onclick = () => page > 1 && turnTo(page - 1);
$("next").onclick = () => page < pages && turnTo(page + 1);
// The edits that a link in the summary picks would otherwise change out of sight.
$("summary").onclick = ({ target }) => {
  if (target.closest("a[href]")) setTimeout(() => document.querySelector(".spread").scrollIntoView());
};
onpopstate = followAddress;
followAddress();
