// Looking closer. All the images share one view: a zoom, and the corner in sight, as shares of a frame.

const MOST_ZOOM = 16;
const PAN_STEP = 0.2;
const DRAG_PIXELS = 5;
const DOUBLE_TAP_MS = 350;
const DOUBLE_TAP_PIXELS = 40;

let view = { zoom: 1, x: 0, y: 0 };
let pointer = { x: 0.5, y: 0.5 };
let drag = null;
/** A tap that may yet become a double tap. */
let tap = null;

/** By the page's own zoom, or by a pinch, which the browser handles. */
const isZoomed = () => view.zoom > 1 || visualViewport.scale > 1.01;

function setView(zoom, x, y) {
  view = { zoom, x: clamp(x, 0, 1 - 1 / zoom), y: clamp(y, 0, 1 - 1 / zoom) };
  $("stage").style.setProperty("--view", `scale(${zoom}) translate(${-100 * view.x}%, ${-100 * view.y}%)`);
  $("stage").classList.toggle("zoomed", zoom > 1);
  $("zoom").lastElementChild.textContent = zoom > 1 ? `${zoom.toFixed(1)}×` : "Zoom";
  drawHint();
}

/** The point under the pointer stays where it is. */
function zoomTo(wanted) {
  const zoom = clamp(wanted, 1, MOST_ZOOM);
  const closer = 1 / view.zoom - 1 / zoom;
  setView(zoom, view.x + pointer.x * closer, view.y + pointer.y * closer);
}

const toggleZoom = () => zoomTo(view.zoom > 1 ? 1 : 3);
const flip = (held) => $("stage").classList.toggle("flipping", held);
const pan = (across, down) =>
  setView(view.zoom, view.x + (across * PAN_STEP) / view.zoom, view.y + (down * PAN_STEP) / view.zoom);

function follow({ target, clientX, clientY }) {
  const box = target.closest(".frame")?.getBoundingClientRect();
  pointer = box
    ? { x: (clientX - box.x) / box.width, y: (clientY - box.y) / box.height }
    : { x: 0.5, y: 0.5 };
  return box;
}

/** Call `choose`, unless this click on an image is part of a drag, a double tap or a close look. */
function unlessLooking(event, choose) {
  const { moved, touched } = drag ?? {};
  const chooses = !isZoomed();
  drag = null;
  if (moved) return;
  if (!touched) return chooses && isFirstClick(event) && choose();
  const { clientX: x, clientY: y } = event;
  if (tap && Math.hypot(x - tap.x, y - tap.y) < DOUBLE_TAP_PIXELS) {
    clearTimeout(tap.timer);
    tap = null;
    follow(event);
    return toggleZoom();
  }
  const timer = setTimeout(() => {
    if (tap?.timer === timer) tap = null;
    if (chooses) choose();
  }, DOUBLE_TAP_MS);
  tap = { x, y, timer };
}

$("stage").onwheel = (event) => {
  event.preventDefault();
  follow(event);
  zoomTo(view.zoom * Math.exp(-event.deltaY / 300));
};
$("stage").onpointerdown = (event) => {
  const box = follow(event);
  drag = null;
  if (!box || event.button) return;
  event.target.setPointerCapture(event.pointerId);
  const touched = event.pointerType !== "mouse";
  drag = { box, view, touched, x: event.clientX, y: event.clientY, moved: false };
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
