// Points, frames and distance tests, with one arm state in each lane. Part of kernels.cpp.
#pragma once

#include "arm_scene.hpp"
#include "kernels.hpp"
#include "simd.hpp"

namespace planrl {
namespace {

struct Point {
  Floats x, y, z;
};

inline Point operator+(Point a, Point b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
inline Point operator-(Point a, Point b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
inline Point operator*(Point a, Floats s) { return {a.x * s, a.y * s, a.z * s}; }
inline Point splat(const float* p) { return {splat(p[0]), splat(p[1]), splat(p[2])}; }
inline Floats dot(Point a, Point b) { return a.x * b.x + a.y * b.y + a.z * b.z; }

struct Pose {
  Point axes[3], origin;

  Point rotate(float a, float b, float c) const {
    return axes[0] * splat(a) + axes[1] * splat(b) + axes[2] * splat(c);
  }
  Point apply(const float* p) const { return rotate(p[0], p[1], p[2]) + origin; }
  Placement lane(unsigned i) const {
    const Point &x = axes[0], &y = axes[1], &z = axes[2], &o = origin;
    return {{{x.x[i], x.y[i], x.z[i]},
             {y.x[i], y.y[i], y.z[i]},
             {z.x[i], z.y[i], z.z[i]},
             {o.x[i], o.y[i], o.z[i]}}};
  }
};

// Taylor series after reducing the angle to ±π/2; the error is about 2e-7.
inline void sin_cos(Floats angle, Floats& sine, Floats& cosine) {
  // Adding 1.5 × 2²³ rounds to a whole number of half turns and leaves its parity in the last bit.
  const Floats shifted = angle * 0.318309886f + 12582912.0f;
  const Floats half_turns = shifted - 12582912.0f;
  const Bits sign = (Bits)shifted << 31;
  const Floats x = (angle - half_turns * 3.140625f) - half_turns * 9.67653590e-4f;
  const Floats s = x * x;
  const Floats odd =
      -1.0f / 6 + s * (1.0f / 120 + s * (-1.0f / 5040 + s * (1.0f / 362880 - s * 2.505211e-8f)));
  const Floats even =
      1.0f / 24 + s * (-1.0f / 720 + s * (1.0f / 40320 + s * (-2.755732e-7f + s * 2.087676e-9f)));
  sine = (Floats)((Bits)(x + x * s * odd) ^ sign);
  cosine = (Floats)((Bits)(1.0f + s * (-0.5f + s * even)) ^ sign);
}

// An obstacle of a known kind, held in registers while many balls are tested against it.
template <Obstacle::Kind kKind>
struct Gauge {
  // Not above zero in the lanes in which a ball touches it.
  Floats operator()(Point at, float radius) const {
    const Point offset = at - splat(shape.center);
    const Floats along = dot(offset, splat(shape.axes[0]));
    const Floats first = max(abs(along) - shape.half[0], Floats{});
    Floats across;
    if constexpr (kKind == Obstacle::kBox) {
      const Floats second = max(abs(dot(offset, splat(shape.axes[1]))) - shape.half[1], Floats{});
      const Floats third = max(abs(dot(offset, splat(shape.axes[2]))) - shape.half[2], Floats{});
      across = second * second + third * third;
    } else {
      const Point radial = offset - splat(shape.axes[0]) * along;
      across = dot(radial, radial);
      if constexpr (kKind == Obstacle::kCapsule) {
        radius += shape.radius;
      } else {
        const Floats outside = max(sqrt(across) - shape.radius, Floats{});
        across = outside * outside;
      }
    }
    return first * first + across - radius * radius;
  }

  const Obstacle& shape;
};

inline unsigned touching(Floats gauged) { return at_most(gauged, Floats{}); }

inline unsigned touches(Point a, Point b, Floats radii) {
  return at_most(dot(a - b, a - b), radii * radii);
}

inline unsigned touches(const CloudNode& box, Point center, Floats radius) {
  const auto outside = [&](int i, Floats at) {
    return max(max(box.low[i] - at, at - box.high[i]), Floats{});
  };
  const Point gap{outside(0, center.x), outside(1, center.y), outside(2, center.z)};
  return at_most(dot(gap, gap), radius * radius);
}

// Here the lanes are obstacles: those whose hulls, from obstacle `first` on, one ball touches.
inline unsigned touches_hulls(const float* hulls, size_t first, Point center, float radius) {
  hulls += first / kBlock * kHullRows * kBlock + first % kBlock;
  const auto row = [&](size_t i) { return load(hulls + i * kBlock); };
  const auto point = [&](size_t i) { return Point{row(i), row(i + 1), row(i + 2)}; };
  const Point offset = center - point(0);
  Floats square{};
  for (size_t i = 3; i < kHullRows; i += 4) {
    const Floats outside = max(abs(dot(offset, point(i))) - row(i + 3), Floats{});
    square += outside * outside;
  }
  return at_most(square, splat(radius * radius));
}

}  // namespace
}  // namespace planrl
