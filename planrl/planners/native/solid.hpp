// The real geometry of a link or an obstacle, which decides where the spheres around it touch.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "arm_scene.hpp"
#include "geometry.hpp"
#include "oriented_box.hpp"
#include "primitives.hpp"

namespace planrl {

inline Transform transform_of(const Placement& at) {
  const auto& v = at.values;
  return {Vec::from(v[0]), Vec::from(v[1]), Vec::from(v[2]), Vec::from(v[3])};
}

struct Bounds {
  Transform frame;
  Vec half;
};

class Solid {
 public:
  using Triangle = std::array<Vec, 3>;

  // A three-dimensional box, capsule or cylinder.
  explicit Solid(const Shape& shape);
  // What a surface encloses, given the corners of its convex hull. With no triangles, that hull.
  Solid(const std::vector<Vec>& hull, std::vector<Triangle> triangles);

  const Bounds& bounds() const { return bounds_; }

  // Whether `other`, whose frame lies at `pose` in this one's, comes within `distance`. Unless
  // `filled`, a mesh counts as its surface alone.
  bool within(const Solid& other, const Transform& pose, double distance, bool filled) const;
  bool within(Vec point, double distance, bool filled) const;
  bool hull_within(Vec point, double distance) const;

 private:
  struct Corners {
    Quad x, y, z;
  };
  // A leaf holds the triangle `first`. Otherwise that is the first of two children.
  struct Node {
    OrientedBox box;
    uint32_t first = 0;
    bool leaf = true;
  };
  struct Meeting;

  bool convex() const { return triangles_.empty(); }
  void set_corners(const std::vector<Vec>& corners);
  void build(uint32_t node, uint32_t first, uint32_t count);
  const OrientedBox& box() const { return nodes_[0].box; }
  Vec furthest(Vec direction) const;
  bool encloses(Vec point) const;
  int winding(uint32_t node, Vec point, const Transform& ray) const;
  template <class Furthest>
  bool surface_within(uint32_t node, const OrientedBox& box, Furthest other, double distance) const;
  bool surfaces_within(uint32_t node, uint32_t other, const OrientedBox& other_box,
                       const Meeting& meeting) const;

  // The hull of the corners is widened by a disc across `axis_`, and then by a ball.
  std::vector<Corners> corners_;
  Bounds bounds_;
  Vec axis_;
  double disc_ = 0, ball_ = 0;
  std::vector<Triangle> triangles_;
  std::vector<Node> nodes_{1};
};

}  // namespace planrl
