// Whether two convex sets come within a distance (Gilbert, Johnson and Keerthi, 1988).
#pragma once

#include "geometry.hpp"

namespace planrl {

// Up to four points of the difference of two sets.
class Simplex {
 public:
  // Adds a point, keeps those that span the point nearest the origin, and returns that point.
  Vec add(Vec point) {
    points_[size_++] = point;
    if (size_ == 1) return point;
    if (size_ == 2) return keep_edge(points_[0], point);
    if (size_ == 3) return keep_face(points_[0], points_[1], point);

    const Vec rim[3] = {points_[0], points_[1], points_[2]};
    Simplex best;
    Vec nearest;
    for (int i = 0; i < 3; ++i) {
      const Vec a = rim[i], b = rim[(i + 1) % 3], normal = cross(a - point, b - point);
      if (dot(normal, rim[(i + 2) % 3] - point) * dot(normal, point) < -1e-40) continue;
      const Vec found = keep_face(a, b, point);
      if (best.size_ == 0 || dot(found, found) < dot(nearest, nearest))
        best = *this, nearest = found;
    }
    *this = best;
    return nearest;
  }

 private:
  Vec keep_edge(Vec a, Vec b) {
    const double along = -dot(a, b - a), square = dot(b - a, b - a);
    points_[0] = along >= square ? b : a, points_[1] = b;
    size_ = along > 0 && along < square ? 2 : 1;
    return size_ == 2 ? a + (b - a) * (along / square) : points_[0];
  }

  Vec keep_face(Vec a, Vec b, Vec newest) {
    const Vec normal = cross(a - newest, b - newest);
    if (dot(normal, cross(newest, a)) > 0 && dot(normal, cross(b, newest)) > 0 &&
        dot(normal, cross(a, b)) > 0) {
      points_[0] = a, points_[1] = b, points_[2] = newest, size_ = 3;
      return normal * (dot(normal, newest) / dot(normal, normal));
    }
    Simplex other;
    const Vec by_a = keep_edge(a, newest), by_b = other.keep_edge(b, newest);
    if (dot(by_a, by_a) <= dot(by_b, by_b)) return by_a;
    *this = other;
    return by_b;
  }

  Vec points_[4];
  int size_ = 0;
};

// `a` and `b` give their set's furthest point in a direction, and `apart` guesses the way from b
// to a. The answer is false only once a plane that parts them is found, so rounding errs towards
// contact.
template <class A, class B>
bool convex_within(A a, B b, Vec apart, double distance) {
  Simplex simplex;
  double least = INFINITY;
  if (dot(apart, apart) == 0) apart.x = 1;
  for (int iteration = 0; iteration < 48; ++iteration) {
    const Vec point = a(-apart) - b(apart);
    const double gap = dot(apart, point);
    if (gap > 0 && gap * gap > distance * distance * dot(apart, apart)) return false;
    apart = simplex.add(point);
    const double square = dot(apart, apart);
    if (square <= distance * distance || square >= least) break;
    least = square;
  }
  return true;
}

}  // namespace planrl
