// Vectors and rigid transforms in three dimensions.
#pragma once

#include <cmath>

namespace planrl {

constexpr double kPi = 3.14159265358979323846;

struct Vec {
  double x = 0, y = 0, z = 0;

  template <class T>
  static Vec from(const T* p) {
    return {p[0], p[1], p[2]};
  }
  double operator[](int i) const { return i == 0 ? x : i == 1 ? y : z; }
};

inline Vec operator+(Vec a, Vec b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
inline Vec operator-(Vec a, Vec b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
inline Vec operator-(Vec a) { return {-a.x, -a.y, -a.z}; }
inline Vec operator*(Vec a, double s) { return {a.x * s, a.y * s, a.z * s}; }
inline double dot(Vec a, Vec b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
inline double norm(Vec a) { return std::sqrt(dot(a, a)); }
inline Vec cross(Vec a, Vec b) {
  return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

// A frame's axes and origin in its parent.
struct Transform {
  Vec x{1, 0, 0}, y{0, 1, 0}, z{0, 0, 1}, origin;

  // From a row-major [rotation | translation], with or without a fourth row.
  template <class T>
  static Transform from_rows(const T* m) {
    return {{m[0], m[4], m[8]}, {m[1], m[5], m[9]}, {m[2], m[6], m[10]}, {m[3], m[7], m[11]}};
  }
  Vec rotate(Vec v) const { return x * v.x + y * v.y + z * v.z; }
  Vec unrotate(Vec v) const { return {dot(x, v), dot(y, v), dot(z, v)}; }
  Vec apply(Vec p) const { return rotate(p) + origin; }
  Vec unapply(Vec p) const { return unrotate(p - origin); }
  Transform operator*(const Transform& b) const {
    return {rotate(b.x), rotate(b.y), rotate(b.z), apply(b.origin)};
  }
  // Where `b`, which shares this frame's parent, lies in this frame.
  Transform to(const Transform& b) const {
    return {unrotate(b.x), unrotate(b.y), unrotate(b.z), unapply(b.origin)};
  }
};

// A frame at the origin whose z axis is the unit vector `z`.
inline Transform frame_around(Vec z) {
  Vec x = cross(std::abs(z.x) < 0.6 ? Vec{1, 0, 0} : Vec{0, 1, 0}, z);
  x = x * (1 / norm(x));
  return {x, cross(z, x), z, {}};
}

}  // namespace planrl
