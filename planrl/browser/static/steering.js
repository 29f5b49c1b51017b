// From keys, a gamepad and dragging to six numbers: a move and a turn along the base's axes.

import { add, cross, times, unit, UP } from "./geometry.js";
import { COLOURS } from "./views.js";

const REPEAT = 100; // Milliseconds. planrl stops the hand if it does not hear again.
const FINE = 0.25;
const DEAD_ZONE = 0.15;
const HINTED = 12; // Steps for which the keys are drawn. Later they would hide the object.
const HANDLE = 22; // Its radius, in pixels.
// Each key's axis and sign. The axes: away, right, up, tilt, roll, turn; and letting time pass.
const KEYS = {
  KeyW: [0, 1], KeyS: [0, -1], KeyD: [1, 1], KeyA: [1, -1], KeyR: [2, 1], KeyF: [2, -1],
  ArrowUp: [0, 1], ArrowDown: [0, -1], ArrowRight: [1, 1], ArrowLeft: [1, -1],
  KeyI: [3, 1], KeyK: [3, -1], KeyL: [4, 1], KeyJ: [4, -1], KeyQ: [5, 1], KeyE: [5, -1],
  Period: [6, 1],
};
const BUTTONS = { 0: "grip", 9: "keep", 8: "discard" };

/** Calls `send("hold", {axes})` while anything is held, and once with null when nothing is. */
export class Steering {
  #keys = new Set();
  #pressed = {};
  #fine = false;
  #drag = null;
  #sent = "null";
  #sentAt = 0;

  /** `about` gives the `reach` and any `turn` of a step. `enabled()` says whether to listen. */
  constructor(about, send, enabled) {
    Object.assign(this, { about, send, enabled });
    for (const type of ["keydown", "keyup"]) addEventListener(type, (event) => this.#key(event));
    for (const type of ["blur", "pagehide", "contextmenu"]) addEventListener(type, () => this.release());
    setInterval(() => this.#update(), REPEAT / 4);
  }

  release() {
    this.#keys.clear();
    this.#endDrag();
  }

  /** Take the frame that was just shown. The first fixes which way "away" is. */
  saw(frame, viewpoint) {
    this.frame = frame;
    this.axes ??= viewpoint?.nearestAxes(frame.hand);
    if (this.#drag) this.#update();
  }

  /** Draw the handle, where the keys lead, and a plumb line. */
  draw(view, { hand, beneath, step }) {
    if (!this.axes) return;
    if (beneath) {
      view.line([hand, beneath], COLOURS.orange, 1);
      view.ring(beneath, COLOURS.orange, 2);
    }
    const hints = [[this.axes.away, "W"], [this.axes.right, "D"], [UP, "R"]];
    for (const [axis, key] of step < HINTED ? hints : []) {
      view.line([hand, add(hand, axis, 0.06)], "#56b4e9a0");
      view.label(add(hand, axis, 0.06), key, COLOURS.blue);
    }
    view.ring(hand, COLOURS.blue, HANDLE / 2);
    if (this.#drag) view.line([hand, this.#drag.target], COLOURS.orange, 2.5);
  }

  /** Let the hand be dragged in a view: level, with Shift upright, and turned by the wheel. */
  attach(view) {
    const { canvas } = view;
    const onHandle = (event) =>
      view.viewpoint && this.frame && this.enabled() &&
      Math.hypot(...add(view.spot(this.frame.hand), view.spot(view.pixel(event)), -1)) < HANDLE;
    canvas.addEventListener("pointerdown", (event) => {
      if (event.button || !onHandle(event)) return;
      canvas.setPointerCapture(event.pointerId);
      view.steering = true;
      this.#drag = { view, target: this.frame.hand, pixel: view.pixel(event), turn: 0 };
    });
    canvas.addEventListener("pointermove", (event) => {
      canvas.style.cursor = view.steering || onHandle(event) ? "grab" : "";
      if (view.steering) this.#dragTo(view.pixel(event), event.shiftKey);
    });
    canvas.addEventListener("wheel", (event) => {
      if (!view.steering) return;
      event.preventDefault();
      this.#drag.turn -= (Math.sign(event.deltaY) * Math.PI) / 24;
    });
    canvas.addEventListener("lostpointercapture", () => this.#endDrag());
  }

  #dragTo(pixel, upright) {
    const drag = this.#drag;
    const { viewpoint } = drag.view;
    const normal = upright ? cross(UP, unit(cross(viewpoint.ahead, UP))) : UP;
    const [from, to] = [drag.pixel, pixel].map((each) => viewpoint.onPlane(each, drag.target, normal));
    if (from && to) {
      const shift = add(to, from, -1);
      drag.target = add(drag.target, upright ? [0, 0, shift[2]] : shift);
    }
    drag.pixel = pixel;
    drag.view.draw();
    this.#update();
  }

  #endDrag() {
    if (this.#drag) this.#drag.view.steering = false;
    this.#drag = null;
    this.#update();
  }

  #key(event) {
    this.#fine = event.shiftKey;
    // macOS sends no keyup while Command is down, so a shortcut lets go of everything.
    if (event.ctrlKey || event.metaKey || event.altKey) return this.release();
    if (event.code in KEYS && this.enabled()) {
      event.preventDefault();
      if (event.type === "keydown" && !event.repeat) this.#keys.add(event.code);
    }
    if (event.type === "keyup") this.#keys.delete(event.code);
    this.#update();
  }

  #gamepad() {
    const pad = document.hasFocus() && [...navigator.getGamepads()].find((each) => each?.mapping === "standard");
    if (!pad) return Array(7).fill(0);
    const down = (index) => Number(pad.buttons[index].pressed);
    for (const [index, action] of Object.entries(BUTTONS)) {
      if (down(index) && !this.#pressed[index]) this.send(action);
      this.#pressed[index] = down(index);
    }
    const [right, back, turn, sink] = pad.axes.map(
      (x) => (Math.sign(x) * Math.max(0, Math.abs(x) - DEAD_ZONE)) / (1 - DEAD_ZONE),
    );
    return [-back, right, -sink, down(12) - down(13), down(15) - down(14), -turn, down(1)];
  }

  #dragged() {
    const [drag, { hand, rotation }] = [this.#drag, this.frame];
    const gap = add(drag.target, hand, -1);
    const move = Math.hypot(...gap) < 0.003 ? [0, 0, 0] : times(gap, 0.3 / this.about.reach);
    let left = 0;
    if (rotation && this.about.turn) {
      const angle = Math.atan2(rotation[1][0], rotation[0][0]);
      drag.angle ??= angle;
      left = drag.angle + drag.turn - angle;
      left = Math.atan2(Math.sin(left), Math.cos(left));
    }
    const turn = Math.abs(left) < 0.03 ? 0 : Math.max(-1, Math.min(1, (0.5 * left) / this.about.turn));
    return [...times(move, 1 / Math.max(1, ...move.map(Math.abs))), 0, 0, turn];
  }

  #held() {
    const asked = this.#gamepad();
    if (!this.axes || !this.enabled()) return null;
    for (const [axis, sign] of [...this.#keys].map((code) => KEYS[code])) {
      asked[axis] += sign * (this.#fine ? FINE : 1);
    }
    const { away, right } = this.axes;
    const along = (a, b, c) => add(add(times(away, a), right, b), UP, c);
    const turn = this.about.turn ? along(-asked[4], asked[3], asked[5]) : [0, 0, 0];
    const keyed = [...along(...asked), ...turn];
    const axes = this.#drag ? add(keyed, this.#dragged()) : keyed;
    return axes.some(Boolean) || asked[6] ? axes : null;
  }

  #update() {
    const axes = this.#held();
    const text = JSON.stringify(axes);
    if (text !== this.#sent || (axes && performance.now() - this.#sentAt >= REPEAT - 10)) {
      [this.#sent, this.#sentAt] = [text, performance.now()];
      this.send("hold", { axes });
    }
  }
}
