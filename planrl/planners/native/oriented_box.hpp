// Boxes at any angle in float32, which bound the nodes of a mesh's tree.
#pragma once

#include <algorithm>
#include <cstdint>

#include "geometry.hpp"

namespace planrl {

typedef float Quad __attribute__((vector_size(16)));
typedef int32_t QuadMask __attribute__((vector_size(16)));

inline Quad least(Quad a, Quad b) { return a < b ? a : b; }
inline Quad most(Quad a, Quad b) { return a > b ? a : b; }

struct OrientedBox {
  OrientedBox() = default;
  OrientedBox(const Transform& frame, Vec half_sizes) {
    for (int i = 0; i < 3; ++i) {
      rows[i] =
          Quad{float(frame.x[i]), float(frame.y[i]), float(frame.z[i]), float(frame.origin[i])};
      half[i] = half_sizes[i];
    }
  }

  Vec center() const { return {rows[0][3], rows[1][3], rows[2][3]}; }
  float squared_radius() const { return half[0] * half[0] + half[1] * half[1] + half[2] * half[2]; }
  float squared_distance(const OrientedBox& b) const {
    const Quad x = rows[0] - b.rows[0], y = rows[1] - b.rows[1], z = rows[2] - b.rows[2];
    return (x * x + y * y + z * z)[3];
  }

  // The box `b`, which is given in this one's frame, in its parent.
  OrientedBox operator*(const OrientedBox& b) const {
    OrientedBox moved = b;
    for (int i = 0; i < 3; ++i) {
      const Quad row = rows[i];
      moved.rows[i] =
          row[0] * b.rows[0] + row[1] * b.rows[1] + row[2] * b.rows[2] + row * Quad{0, 0, 0, 1};
    }
    return moved;
  }

  Vec furthest(Vec direction) const {
    const Quad along =
        float(direction.x) * rows[0] + float(direction.y) * rows[1] + float(direction.z) * rows[2];
    const Quad corner = (along < 0 ? -half : half) + Quad{0, 0, 0, 1};
    const auto sum = [&](Quad row) { return row *= corner, row[0] + row[1] + row[2] + row[3]; };
    return {sum(rows[0]), sum(rows[1]), sum(rows[2])};
  }

  // False only if one of the fifteen usual axes shows the boxes to be further apart.
  bool within(const OrientedBox& b, float distance) const {
    const auto size = [](Quad v) { return (Quad)((QuadMask)v & 0x7fffffff); };
    const auto next = [](Quad v) { return Quad{v[1], v[2], v[0], v[3]}; };
    const auto any = [](QuadMask m) { return m[0] | m[1] | m[2]; };
    const Quad origin{0, 0, 0, 1}, x = b.rows[0] - rows[0] * origin,
                                   y = b.rows[1] - rows[1] * origin,
                                   z = b.rows[2] - rows[2] * origin;
    Quad r[3], s[3], across = b.half + distance, along{};  // b's frame in this one's, and its sizes
    for (int i = 0; i < 3; ++i) {
      r[i] = rows[0][i] * x + rows[1][i] * y + rows[2][i] * z, s[i] = size(r[i]);
      const Quad reach = s[i] * b.half;
      if (s[i][3] > half[i] + distance + reach[0] + reach[1] + reach[2]) return false;
      along += r[i][3] * r[i], across += half[i] * s[i];
    }
    if (any(size(along) > across)) return false;
    const Quad second = next(b.half), third = next(second);
    QuadMask apart{};
    for (int i = 0; i < 3; ++i) {
      const int u = (i + 1) % 3, v = (i + 2) % 3;
      const Quad reach =
          half[u] * s[v] + half[v] * s[u] + second * next(next(s[i])) + third * next(s[i]);
      apart |= size(r[v][3] * r[u] - r[u][3] * r[v]) > reach + distance;
    }
    return !any(apart);
  }

  Quad rows[3];  // [axes as columns | centre]
  Quad half{};
};

}  // namespace planrl
