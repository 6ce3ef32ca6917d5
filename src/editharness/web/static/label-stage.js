// The images, and how they share the window.

const image = (digest, alt, kind = "after") =>
  h(`img.${kind}`, { src: `images/${digest}`, alt, draggable: false, onload: arrange });

function panesOf({ sources, candidates }) {
  const pane = (kind, caption, ...images) =>
    h(`figure.${kind}`, {}, h("div.frame", {}, images), h("figcaption", {}, caption));
  const pickButton = (number) => h("button.control.pick", { ariaLabel: `Pick edit ${number}` }, `${number}`);
  return [
    ...sources.map((digest) => pane("source", h("span.quiet", {}, "Source"), image(digest, "Source"))),
    ...candidates.map((candidate, place) =>
      pane(
        "candidate",
        [
          candidates.length > 1 ? pickButton(place + 1) : h("span.lone.quiet", {}, "Edit"),
          h("span.rank"),
          h("span.flipped.quiet", {}, "Source"),
        ],
        image(candidate.image, `Candidate ${place + 1}`),
        image(candidate.source, "", "before"),
      ),
    ),
  ];
}

/** Give each frame its image's shape, in the number of columns that shows the smallest image largest. */
function arrange() {
  const stage = $("stage");
  const frames = [...stage.querySelectorAll(".frame")];
  if (!frames.length) return;
  const shapes = frames.map(({ firstChild }) => firstChild.naturalWidth / firstChild.naturalHeight || 1);
  const gap = parseFloat(getComputedStyle(stage).columnGap);
  const caption = stage.querySelector("figcaption").offsetHeight;
  const layouts = frames.map((_, index) => {
    const [columns, rows] = [index + 1, Math.ceil(frames.length / (index + 1))];
    const across = (stage.clientWidth + gap) / columns - gap;
    const down = (stage.clientHeight + gap) / rows - gap - caption;
    const widths = shapes.map((shape) => Math.max(1, Math.floor(Math.min(across, down * shape))));
    const smallest = Math.min(...widths.map((width, place) => width ** 2 / shapes[place]));
    return { columns, rows, widths, smallest };
  });
  const { columns, rows, widths } = layouts.reduce((best, layout) =>
    layout.smallest > best.smallest ? layout : best,
  );
  frames.forEach((frame, place) => {
    Object.assign(frame.style, { width: `${widths[place]}px`, aspectRatio: shapes[place] });
  });
  // The first source takes the spare cells, as a column or a row of its own, so the candidates line up.
  const spare = columns * rows - frames.length;
  const asColumn = columns > 2 && spare === rows - 1 && stage.querySelectorAll(".source").length === 1;
  stage.style.setProperty("--columns", columns);
  stage.style.setProperty("--span", asColumn ? `span ${rows} / span 1` : `span 1 / span ${spare + 1}`);
}

new ResizeObserver(arrange).observe($("stage"));
