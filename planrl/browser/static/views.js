// Canvases that show a camera's picture or the scene in 3-D, with lines drawn into them.

import { add, dot, Viewpoint } from "./geometry.js";
import { element } from "./link.js";

export const COLOURS = {
  blue: "#56b4e9", orange: "#e69f00", green: "#2fd0a0", yellow: "#f0e442", faint: "#9aa5b4",
};
const BOX = [1, 3, 7, 5, 1, 0, 2, 3, 2, 6, 7, 6, 4, 5, 4, 0];
const AROUND = 0.75; // How far from its middle the 3-D view shows points, in metres.

const bytes = (base64) => Uint8Array.fromBase64(base64);
const along = (row, points, i) => row[0] * points[i] + row[1] * points[i + 1] + row[2] * points[i + 2] + row[3];

/** Return a picture that planrl sent, with its `bitmap` and any `viewpoint`. */
export async function decoded(picture) {
  const bitmap = await createImageBitmap(new Blob([bytes(picture.jpeg)]));
  return { ...picture, bitmap, viewpoint: picture.matrix && new Viewpoint(picture.matrix) };
}

/** A canvas in a figure. Its drawing takes the picture's pixels, or positions in space. */
export class View {
  /** Is called with the view after each painting, to draw on it. */
  overlay = () => {};

  constructor(parent, caption) {
    this.canvas = element("canvas", { ariaLabel: caption, role: "img" });
    this.figure = element("figure", {}, this.canvas, element("figcaption", {}, caption));
    this.pen = this.canvas.getContext("2d");
    parent.append(this.figure);
    new ResizeObserver(() => this.draw()).observe(this.figure);
  }

  show(picture) {
    Object.assign(this, { picture, viewpoint: picture.viewpoint });
    this.draw();
  }

  draw() {
    const { clientWidth: width, clientHeight: height } = this.figure;
    if (!width || !height || !this.picture) return;
    const [across, down] = [width, height].map((side) => Math.round(side * devicePixelRatio));
    if (this.canvas.width !== across || this.canvas.height !== down) {
      Object.assign(this.canvas, { width: across, height: down });
    }
    this.pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    this.pen.clearRect(0, 0, width, height);
    this.pen.save();
    this.paint(width, height);
    Object.assign(this.pen, { lineJoin: "round", textAlign: "center", textBaseline: "middle" });
    this.overlay(this);
    this.pen.restore();
  }

  paint(width, height) {
    const { bitmap } = this.picture;
    this.scale = Math.min(width / bitmap.width, height / bitmap.height);
    const size = [bitmap.width * this.scale, bitmap.height * this.scale];
    this.corner = [(width - size[0]) / 2, (height - size[1]) / 2];
    this.pen.drawImage(bitmap, ...this.corner, ...size);
    this.pen.beginPath();
    this.pen.rect(...this.corner, ...size);
    this.pen.clip();
  }

  /** Return the picture's [column, row] under a pointer. */
  pixel(event) {
    const { left, top } = this.canvas.getBoundingClientRect();
    const at = [event.clientX - left, event.clientY - top];
    return at.map((x, i) => (x - this.corner[i]) / this.scale - 0.5);
  }

  /** Return where a pixel, or a position of three numbers, is on the canvas. */
  spot(point) {
    const [column, row, depth = 1] = point.length === 3 ? this.viewpoint.project(point) : point;
    return [column, row].map((x, i) => (depth > 0 ? this.corner[i] + (x + 0.5) * this.scale : NaN));
  }

  line(points, colour, width = 1.5) {
    this.pen.beginPath();
    for (const point of points) this.pen.lineTo(...this.spot(point));
    Object.assign(this.pen, { strokeStyle: colour, lineWidth: width }).stroke();
  }

  box(corners, colour, width) {
    this.line(BOX.map((index) => corners[index]), colour, width);
  }

  ring(point, colour, radius) {
    this.pen.beginPath();
    this.pen.arc(...this.spot(point), radius, 0, 2 * Math.PI);
    Object.assign(this.pen, { strokeStyle: "#0009", lineWidth: 4.5 }).stroke(); // For a white table.
    Object.assign(this.pen, { strokeStyle: colour, lineWidth: 2.5 }).stroke();
  }

  label(point, text, colour, [right, down] = [0, 0]) {
    const [x, y] = add(this.spot(point), [right, down]);
    this.pen.font = "600 12px system-ui, sans-serif";
    const width = this.pen.measureText(text).width + 8;
    Object.assign(this.pen, { fillStyle: "#000b" }).fillRect(x - width / 2, y - 9, width, 18);
    Object.assign(this.pen, { fillStyle: colour }).fillText(text, x, y + 1);
  }
}

/** The depth cameras' points and the robot's links. Dragging turns it, and the wheel zooms. */
class SpaceView extends View {
  scale = 1;
  corner = [0, 0];
  #layer = new OffscreenCanvas(1, 1);

  constructor(parent) {
    super(parent, "3-D: drag to look around");
    this.canvas.addEventListener("pointermove", (event) => {
      if (!event.buttons || this.steering || !this.orbit) return;
      this.orbit.azimuth -= event.movementX / 150;
      this.orbit.elevation = Math.min(1.55, Math.max(0, this.orbit.elevation + event.movementY / 150));
      this.draw();
    });
    this.canvas.addEventListener("wheel", (event) => {
      event.preventDefault();
      if (this.steering || !this.orbit) return;
      this.orbit.distance = Math.min(4, Math.max(0.2, this.orbit.distance * 1.001 ** event.deltaY));
      this.draw();
    });
  }

  take(frame) {
    // It begins to one side of the camera, so that the two pictures together tell the distance.
    // With no calibrated camera, it looks from the robot's base.
    const [x, y] = frame.cameras.find((each) => each.viewpoint)?.viewpoint.ahead ?? frame.hand;
    this.orbit ??= { azimuth: Math.atan2(y, x) + 0.6, elevation: 0.45, distance: 1.1 };
    this.target ??= add(frame.hand, [0, 0, -0.08]);
    this.picture = frame;
    this.points = frame.cameras.filter((each) => each.depth).map((each) => this.#lifted(each));
  }

  paint(width, height) {
    this.viewpoint = Viewpoint.orbiting(this.target, this.orbit, width, height);
    if (this.points.length) this.#splat(width, height);
    else this.#grid();
    for (const corners of this.picture.links) this.box(corners, "#9aa5b430", 1);
    const { hand, rotation, opening } = this.picture;
    const [across, along] = rotation ? [0, 2].map((i) => rotation.map((row) => row[i])) : [[0, 1, 0], [0, 0, -1]];
    const tips = [-1, 1].map((side) => add(hand, across, side * (0.006 + 0.034 * opening)));
    const roots = tips.map((tip) => add(tip, along, -0.04));
    if (!this.points.length) this.line([tips[0], ...roots, tips[1]], "#fff", 3);
  }

  /** Return the highest surface that is seen straight below the fingers, if any is. */
  beneath([x, y, z]) {
    let top = -Infinity;
    for (const rows of this.points) {
      for (let i = 0; i < rows.length; i += 5) {
        const near = Math.abs(rows[i] - x) < 0.01 && Math.abs(rows[i + 1] - y) < 0.01;
        if (near && rows[i + 2] < z) top = Math.max(top, rows[i + 2]);
      }
    }
    return top > -Infinity ? [x, y, top] : null;
  }

  #grid() {
    const [x, y] = this.target.map((each) => Math.round(each * 10) / 10);
    for (let step = -0.4; step < 0.41; step += 0.1) {
      this.line([[x + step, y - 0.4, 0], [x + step, y + 0.4, 0]], "#333b47", 1);
      this.line([[x - 0.4, y + step, 0], [x + 0.4, y + step, 0]], "#333b47", 1);
    }
    const { hand } = this.picture;
    this.line([hand, [hand[0], hand[1], 0]], "#9aa5b480", 1);
  }

  /** Return rows of x, y, z, the size in metres, and the colour as it lies in memory. */
  #lifted({ bitmap, depth, stride, viewpoint: { eye, inverse: [a, b, c] } }) {
    const { width, height } = bitmap;
    const pen = new OffscreenCanvas(width, height).getContext("2d", { willReadFrequently: true });
    pen.drawImage(bitmap, 0, 0);
    const colours = new Uint32Array(pen.getImageData(0, 0, width, height).data.buffer);
    const millimetres = new Uint16Array(bytes(depth).buffer);
    const rows = new Float64Array(5 * millimetres.length);
    const [spacing, [tx, ty, tz]] = [stride * Math.sqrt(dot(a, a)), this.target];
    let [index, end] = [0, 0];
    for (let row = 0; row < height; row += stride) {
      for (let column = 0; column < width; column += stride) {
        const far = millimetres[index++] / 1000;
        for (let i = 0; i < 3; i++) rows[end + i] = eye[i] + far * (a[i] * column + b[i] * row + c[i]);
        rows[end + 3] = far * spacing;
        rows[end + 4] = colours[row * width + column];
        const apart = (rows[end] - tx) ** 2 + (rows[end + 1] - ty) ** 2 + (rows[end + 2] - tz) ** 2;
        if (far && apart < AROUND ** 2) end += 5;
      }
    }
    return rows.subarray(0, end);
  }

  /** Draw the points with a depth buffer. They are coarse, so half the resolution is enough. */
  #splat(across, down) {
    const [width, height] = [across >> 1, down >> 1];
    const image = new ImageData(width, height);
    const pixels = new Uint32Array(image.data.buffer);
    const nearest = new Float32Array(pixels.length).fill(Infinity);
    const [a, b, c] = this.viewpoint.matrix;
    const focal = 0.5 / Math.hypot(...this.viewpoint.inverse[0]);
    for (const rows of this.points) {
      for (let i = 0; i < rows.length; i += 5) {
        const depth = along(c, rows, i);
        if (depth < 0.05) continue;
        const side = Math.min(6, Math.ceil((1.15 * focal * rows[i + 3]) / depth));
        const left = Math.round((along(a, rows, i) / depth - side) / 2);
        const top = Math.round((along(b, rows, i) / depth - side) / 2);
        for (let y = Math.max(0, top); y < Math.min(height, top + side); y++) {
          for (let x = Math.max(0, left); x < Math.min(width, left + side); x++) {
            if (depth >= nearest[y * width + x]) continue;
            nearest[y * width + x] = depth;
            pixels[y * width + x] = rows[i + 4];
          }
        }
      }
    }
    Object.assign(this.#layer, { width, height });
    this.#layer.getContext("2d", { willReadFrequently: true }).putImageData(image, 0, 0);
    Object.assign(this.pen, { imageSmoothingEnabled: false }).drawImage(this.#layer, 0, 0, 2 * width, 2 * height);
  }
}

/** A view for each of a frame's cameras, and one in 3-D. */
export class Views {
  all = [];

  /** `overlay(view, frame)` draws on each that has a viewpoint. `made(view)` is told of new ones. */
  constructor(parent, overlay, made = () => {}) {
    Object.assign(this, { parent, overlay, made });
  }

  async show(sent) {
    const frame = { ...sent, cameras: await Promise.all(sent.cameras.map(decoded)) };
    const names = frame.cameras.map((each) => each.name);
    if (JSON.stringify(names) !== this.names) {
      this.names = JSON.stringify(names);
      this.parent.replaceChildren();
      this.all = names.map((name) => new View(this.parent, name));
      if (frame.hand) this.all.push((this.space = new SpaceView(this.parent)));
      for (const view of this.all) {
        view.overlay = () => view.viewpoint && this.overlay(view, this.frame);
        this.made(view);
      }
    }
    this.frame = frame;
    this.space?.take(frame);
    frame.beneath = this.space?.beneath(frame.hand);
    frame.cameras.forEach((picture, index) => this.all[index].show(picture));
    this.space?.draw();
    this.parent.dataset.step = frame.step;
  }
}
