// Drawing the hand's way on the camera's picture, and correcting its distance from above.

import { add } from "./geometry.js";
import { COLOURS, decoded, View } from "./views.js";

const NEAR = 9; // A pointer this many screen pixels from a point picks it.
const SPACING = 16; // Between the points of a stroke, in screen pixels.

/** Holds the points, as a sketch file has them. `changed(way)` is told of each edit. */
export class Sketching {
  way = [];
  tips = [];
  selected = -1;

  constructor(parent, changed, enabled) {
    Object.assign(this, { parent, changed, enabled });
  }

  async setOut({ camera, above, start, layout }) {
    if (!this.views) {
      this.views = [new View(this.parent, `${camera.name}: draw here`), new View(this.parent, "from above")];
      this.views.forEach((view, index) => this.#attach(view, index ? "second" : "at"));
    }
    if (layout !== this.layout) Object.assign(this, { layout, way: [], tips: [], selected: -1, edited: false });
    this.start = start;
    for (const [index, picture] of [camera, above].entries()) this.views[index].show(await decoded(picture));
  }

  /** Take planrl's answer to a draft. A page that was just opened takes the draft too. */
  lifted({ way, tips }) {
    if (!this.edited) Object.assign(this, { way, selected: way.length - 1 });
    this.tips = tips;
    this.#redraw();
  }

  get point() {
    return this.way[this.selected];
  }

  mark(name) {
    this.point.mark = this.point.mark === name ? undefined : name;
    this.#edit();
  }

  turn(degrees) {
    this.point.turn = Math.max(-180, Math.min(180, (this.point.turn ?? 0) + degrees));
    this.#edit();
  }

  remove({ all = false } = {}) {
    this.way = this.way.filter((_, index) => !all && index !== this.selected);
    Object.assign(this, { tips: [], selected: this.way.length - 1 });
    this.#edit();
  }

  #edit() {
    this.edited = true;
    this.changed(this.way);
    this.#redraw();
  }

  #redraw() {
    this.views?.forEach((view) => view.draw());
  }

  /** Return where each point is drawn: its own pixel in this view, or else its lifted position. */
  #places(key) {
    return this.way.map((point, index) => point[key] ?? this.tips[index]).filter(Boolean);
  }

  #attach(view, key) {
    let dragging = null;
    const apart = (place, pixel) => Math.hypot(...add(view.spot(place), view.spot(pixel), -1));
    const under = (event) => view.pixel(event).map((x) => Math.round(10 * x) / 10);
    const extend = (at) => (this.selected = this.way.push({ at }) - 1);
    view.overlay = () => this.#draw(view, key);
    view.canvas.addEventListener("pointerdown", (event) => {
      if (event.button || !this.enabled()) return;
      const pixel = under(event);
      const picked = this.#places(key).findLastIndex((place) => apart(place, pixel) < NEAR);
      if (picked >= 0) [this.selected, dragging] = [picked, "point"];
      else if (key === "at") [, dragging] = [extend(pixel), "stroke"];
      view.canvas.setPointerCapture(event.pointerId);
      this.#edit();
    });
    view.canvas.addEventListener("pointermove", (event) => {
      if (dragging === "point") this.point[key] = under(event);
      else if (dragging && apart(this.point.at, under(event)) > SPACING) extend(under(event));
      else return;
      this.#edit();
    });
    view.canvas.addEventListener("pointerup", (event) => {
      if (dragging === "stroke" && apart(this.point.at, under(event)) > 1) {
        extend(under(event)); // A stroke ends exactly where it is let go.
        this.#edit();
      }
    });
    view.canvas.addEventListener("lostpointercapture", () => (dragging = null));
  }

  #draw(view, key) {
    const places = this.#places(key);
    let closed = false;
    view.ring(this.start, "#fff", 4);
    places.forEach((place, index) => {
      const stroke = [places[index - 1] ?? this.start, place];
      view.line(stroke, "#0008", 5);
      view.line(stroke, closed ? COLOURS.orange : COLOURS.blue, 2.5);
      const { mark } = this.way[index];
      closed = mark === "grasp" || mark === "close" || (closed && mark !== "release");
    });
    places.forEach((place, index) => {
      const { mark, turn, second } = this.way[index];
      const text = [mark, turn && `turn ${turn}°`].filter(Boolean).join(", ");
      const chosen = index === this.selected;
      view.ring(place, chosen ? COLOURS.yellow : second ? COLOURS.green : "#fff", chosen ? 6 : text ? 4 : 1.5);
      if (text) view.label(place, text, "#fff", [30 + 3.5 * text.length, 0]);
    });
  }
}
