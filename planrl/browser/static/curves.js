// Columns of metrics.csv against environment steps.

import { COLOURS, View } from "./views.js";

const PALETTE = [COLOURS.blue, COLOURS.orange, COLOURS.green, "#cc79a7", COLOURS.yellow, "#ff8a73", "#fff"];

export class Chart extends View {
  scale = 1;
  corner = [0, 0];

  /** `top` fixes the highest value. The lowest is 0, unless one lies below. */
  constructor(parent, title, top) {
    super(parent, title);
    this.top = top;
  }

  paint(width, height) {
    const { rows, columns, steps } = this.picture;
    const values = rows.flatMap((row) => columns.map((name) => row[name] ?? 0));
    const low = values.reduce((a, b) => Math.min(a, b), 0);
    const high = this.top ?? (values.reduce((a, b) => Math.max(a, b), 0) || 1);
    const last = Math.max(steps, rows.at(-1)?.env_steps ?? 0, 1);
    const [left, right, top, bottom] = [46, width - 124, 38, height - 20];
    const at = (x, y) => [left + ((right - left) * x) / last, bottom - ((bottom - top) * (y - low)) / (high - low)];
    const write = (text, x, y, textAlign, fillStyle = COLOURS.faint) =>
      Object.assign(this.pen, { textAlign, fillStyle }).fillText(text, x, y);
    Object.assign(this.pen, { font: "11px system-ui, sans-serif", textBaseline: "middle" });
    for (const y of [low, (low + high) / 2, high]) {
      this.line([at(0, y), at(last, y)], "#333b47", 1);
      write(Number(y.toPrecision(2)), left - 6, at(0, y)[1], "right");
    }
    write("0", left, bottom + 12, "left");
    write(`${last.toLocaleString("en")} steps`, right, bottom + 12, "right");
    columns.forEach((name, index) => {
      const colour = PALETTE[index % PALETTE.length];
      const points = rows.filter((row) => name in row).map((row) => at(row.env_steps, row[name]));
      this.line(points, colour, 2);
      if (points.length < 40) points.forEach((point) => this.ring(point, colour, 1.5));
      write(name, right + 12, top + 15 * index, "left", colour);
    });
  }
}
