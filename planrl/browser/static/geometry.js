// Vectors of three numbers, and cameras as 3 × 4 matrices. Lengths are in metres.

export const add = (a, b, scale = 1) => a.map((x, i) => x + scale * b[i]);
export const times = (a, scale) => a.map((x) => x * scale);
export const dot = (a, b) => a.reduce((sum, x, i) => sum + x * b[i], 0);
export const cross = ([a, b, c], [x, y, z]) => [b * z - c * y, c * x - a * z, a * y - b * x];
export const unit = (a) => times(a, 1 / Math.hypot(...a));
export const UP = [0, 0, 1];

/** A camera. Its matrix takes a position and a 1 to depth × (column, row, 1). */
export class Viewpoint {
  constructor(matrix) {
    this.matrix = matrix;
    const [a, b, c] = matrix.map((row) => row.slice(0, 3));
    const volume = dot(a, cross(b, c));
    this.inverse = [cross(b, c), cross(c, a), cross(a, b)].map((v) => times(v, 1 / volume));
    this.eye = times(this.ray(...matrix.map((row) => row[3])), -1);
    this.ahead = c;
  }

  /** Look at `target` from `distance` away, with a picture of `width` by `height` pixels. */
  static orbiting(target, { azimuth, elevation, distance }, width, height) {
    const level = Math.cos(elevation);
    const ahead = [level * Math.cos(azimuth), level * Math.sin(azimuth), -Math.sin(elevation)];
    const right = unit(cross(ahead, UP));
    const focal = 1.4 * Math.min(width, height);
    const rows = [
      add(times(right, focal), ahead, width / 2),
      add(times(cross(ahead, right), focal), ahead, height / 2),
      ahead,
    ];
    const eye = add(target, ahead, -distance);
    return new Viewpoint(rows.map((row) => [...row, -dot(row, eye)]));
  }

  /** Return [column, row, depth]. */
  project(point) {
    const [x, y, depth] = this.matrix.map((row) => dot(point, row) + row[3]);
    return [x / depth, y / depth, depth];
  }

  /** Return the step from the eye to a pixel's point at a depth of 1. */
  ray(column, row, depth = 1) {
    const [a, b, c] = this.inverse;
    return add(add(times(a, column), b, row), c, depth);
  }

  /** Return where a pixel's ray meets the plane through `point`, or null. */
  onPlane([column, row], point, normal) {
    const ray = this.ray(column, row);
    const depth = dot(add(point, this.eye, -1), normal) / dot(ray, normal);
    return depth > 0 && Number.isFinite(depth) ? add(this.eye, ray, depth) : null;
  }

  /** Return the base's level axes that come nearest to "away" and "right" in this picture. */
  nearestAxes(point) {
    const here = this.project(point);
    const shift = (axis) => add(this.project(add(point, axis, 0.01)), here, -1);
    const axes = [[1, 0, 0], [-1, 0, 0], [0, 1, 0], [0, -1, 0]];
    const best = (options, score) => options.reduce((a, b) => (score(b) > score(a) ? b : a));
    const right = best(axes, (axis) => shift(axis)[0]);
    const away = best(axes.filter((axis) => !dot(axis, right)), (axis) => -shift(axis)[1]);
    return { away, right };
  }
}
