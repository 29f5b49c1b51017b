#include "solid.hpp"

#include <algorithm>
#include <stdexcept>

#include "gjk.hpp"

namespace planrl {
namespace {

// A box's sides are moved out by this share of its distance from the origin, against rounding.
constexpr double kBoxSlack = 1e-6;
// So many triangles are enough to tell which way a node's box should lie.
constexpr uint32_t kSampled = 32;

// The directions of greatest to least spread, by Jacobi's rotations.
template <class Each>
Transform principal_axes(Each each_point) {
  double m[3][3] = {}, count = 0;
  Vec sum, first;
  each_point([&](Vec p) {
    if (count++ == 0) first = p;
    p = p - first;
    sum = sum + p;
    m[0][0] += p.x * p.x, m[0][1] += p.x * p.y, m[0][2] += p.x * p.z;
    m[1][1] += p.y * p.y, m[1][2] += p.y * p.z, m[2][2] += p.z * p.z;
  });
  for (int i = 0; i < 3; ++i) {
    for (int j = i; j < 3; ++j) m[j][i] = m[i][j] -= sum[i] * sum[j] / count;
  }
  Vec axes[3] = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}};
  for (int turn = 0; turn < 12; ++turn) {
    const int p = turn % 3, q = (p + 1) % 3, r = (p + 2) % 3;
    if (std::abs(m[p][q]) <= 1e-6 * (std::abs(m[p][p]) + std::abs(m[q][q]))) continue;
    const double ratio = (m[q][q] - m[p][p]) / (2 * m[p][q]);
    const double t = std::copysign(1.0, ratio) / (std::abs(ratio) + std::sqrt(ratio * ratio + 1));
    const double c = 1 / std::sqrt(t * t + 1), s = t * c, rp = m[r][p], rq = m[r][q];
    m[p][p] -= t * m[p][q], m[q][q] += t * m[p][q], m[p][q] = m[q][p] = 0;
    m[r][p] = m[p][r] = c * rp - s * rq, m[r][q] = m[q][r] = s * rp + c * rq;
    const Vec before = axes[p];
    axes[p] = before * c - axes[q] * s, axes[q] = before * s + axes[q] * c;
  }
  int order[3] = {0, 1, 2};
  std::sort(order, order + 3, [&](int a, int b) { return m[a][a] > m[b][b]; });
  return {axes[order[0]], axes[order[1]], axes[order[2]], {}};
}

template <class Each>
Bounds bounds_along(Transform frame, Each each_point) {
  Vec low{INFINITY, INFINITY, INFINITY}, high = -low;
  each_point([&](Vec p) {
    p = frame.unrotate(p);
    low = {std::min(low.x, p.x), std::min(low.y, p.y), std::min(low.z, p.z)};
    high = {std::max(high.x, p.x), std::max(high.y, p.y), std::max(high.z, p.z)};
  });
  frame.origin = frame.rotate((low + high) * 0.5);
  return {frame, (high - low) * 0.5};
}

OrientedBox box_around(const Bounds& bounds) {
  const double slack = kBoxSlack * (norm(bounds.frame.origin) + norm(bounds.half));
  return {bounds.frame, bounds.half + Vec{slack, slack, slack}};
}

// Along the longest edge and the normal, which is quicker to find than the principal axes.
Transform axes_of(const Solid::Triangle& t) {
  Vec edge = t[0] - t[2];
  for (const Vec other : {t[1] - t[0], t[2] - t[1]})
    edge = dot(other, other) > dot(edge, edge) ? other : edge;
  const Vec normal = cross(t[1] - t[0], t[2] - t[0]);
  if (norm(normal) <= 1e-7 * dot(edge, edge)) return {};
  const Vec x = edge * (1 / norm(edge)), z = normal * (1 / norm(normal));
  return {x, cross(z, x), z, {}};
}

auto furthest_of(const Solid::Triangle& t) {
  return [t](Vec direction) {
    const double a = dot(t[0], direction), b = dot(t[1], direction), c = dot(t[2], direction);
    return a > b && a > c ? t[0] : b > c ? t[1] : t[2];
  };
}

}  // namespace

Solid::Solid(const Shape& shape) {
  const bool rotated = !shape.rotation.empty();
  if (shape.a.size() != 3 || shape.b.size() != 3 || (rotated && shape.rotation.size() != 9)) {
    throw std::invalid_argument("an arm's shapes must be three-dimensional");
  }
  const Vec a = Vec::from(shape.a.data()), b = Vec::from(shape.b.data());
  Bounds& box = bounds_;
  std::vector<Vec> corners{a, b};
  if (shape.kind == Shape::Kind::kBox) {
    const double* r = shape.rotation.data();
    if (rotated) box.frame = {{r[0], r[3], r[6]}, {r[1], r[4], r[7]}, {r[2], r[5], r[8]}, {}};
    box.frame.origin = (a + b) * 0.5, box.half = (b - a) * 0.5;
    corners.clear();
    for (int i = 0; i < 8; ++i) {
      const Vec h = box.half;
      corners.push_back(
          box.frame.apply({i & 1 ? h.x : -h.x, i & 2 ? h.y : -h.y, i & 4 ? h.z : -h.z}));
    }
  } else {
    const double span = norm(b - a);
    axis_ = span > 0 ? (b - a) * (1 / span) : Vec{1, 0, 0};
    (shape.kind == Shape::Kind::kCapsule ? ball_ : disc_) = shape.radius;
    const Transform around = frame_around(axis_);
    box = {{axis_, around.x, around.y, (a + b) * 0.5},
           {span / 2 + ball_, shape.radius, shape.radius}};
  }
  set_corners(corners);
  nodes_[0].box = box_around(bounds_);
}

Solid::Solid(const std::vector<Vec>& hull, std::vector<Triangle> triangles)
    : triangles_(std::move(triangles)) {
  if (hull.empty()) throw std::invalid_argument("a mesh needs a vertex");
  set_corners(hull);
  const auto each_corner = [&](auto visit) { std::for_each(hull.begin(), hull.end(), visit); };
  bounds_ = bounds_along(principal_axes(each_corner), each_corner);
  nodes_[0].box = box_around(bounds_);
  nodes_.reserve(2 * triangles_.size());
  if (!convex()) build(0, 0, triangles_.size());
}

void Solid::set_corners(const std::vector<Vec>& corners) {
  corners_.resize((corners.size() + 3) / 4);
  for (size_t i = 0; i < 4 * corners_.size(); ++i) {
    const Vec corner = corners[std::min(i, corners.size() - 1)];
    Corners& four = corners_[i / 4];
    four.x[i % 4] = corner.x, four.y[i % 4] = corner.y, four.z[i % 4] = corner.z;
  }
}

void Solid::build(uint32_t node, uint32_t first, uint32_t count) {
  Triangle* const begin = triangles_.data() + first;
  const auto corners = [&](uint32_t stride) {
    return [=](auto visit) {
      for (uint32_t i = 0; i < count; i += stride)
        visit(begin[i][0]), visit(begin[i][1]), visit(begin[i][2]);
    };
  };
  const Transform axes =
      count <= 2 ? axes_of(*begin) : principal_axes(corners(count / kSampled + 1));
  nodes_[node] = {box_around(bounds_along(axes, corners(1))), first, true};
  if (count == 1) return;

  // Long triangles may span the longest side, so the cut goes across the spread of their centres.
  const auto center = [](const Triangle& t) { return t[0] + t[1] + t[2]; };
  const auto [spread, side] = bounds_along(axes, [&](auto visit) {
    for (uint32_t i = 0; i < count; i += count / kSampled + 1) visit(center(begin[i]));
  });
  const Vec axis = side.x >= side.y && side.x >= side.z ? axes.x
                   : side.y >= side.z                   ? axes.y
                                                        : axes.z;
  const double middle = dot(spread.origin, axis);
  uint32_t half = std::partition(begin, begin + count,
                                 [&](const Triangle& t) { return dot(center(t), axis) < middle; }) -
                  begin;
  // Cutting in the middle parts what is apart, but the tree must stay shallow.
  if (std::min(half, count - half) <= count / 16) {
    std::nth_element(begin, begin + (half = count / 2), begin + count,
                     [&](const Triangle& a, const Triangle& b) {
                       return dot(center(a), axis) < dot(center(b), axis);
                     });
  }
  const uint32_t child = nodes_[node].first = nodes_.size();
  nodes_[node].leaf = false;
  nodes_.resize(child + 2);
  build(child, first, half);
  build(child + 1, first + half, count - half);
}

Vec Solid::furthest(Vec direction) const {
  const float x = direction.x, y = direction.y, z = direction.z;
  Quad best = Quad{} - INFINITY;
  QuadMask at{}, index{};
  for (const Corners& four : corners_) {
    const Quad along = four.x * x + four.y * y + four.z * z;
    at = along > best ? index : at;
    best = along > best ? along : best;
    index += 1;
  }
  int lane = 0;
  for (int other = 1; other < 4; ++other) lane = best[other] > best[lane] ? other : lane;
  const Corners& four = corners_[at[lane]];
  const Vec corner{four.x[lane], four.y[lane], four.z[lane]};
  if (disc_ == 0) return corner;
  const Vec across = cross(cross(axis_, direction), axis_);
  const double length = norm(across);
  return length > 1e-12 * norm(direction) ? corner + across * (disc_ / length) : corner;
}

bool Solid::hull_within(Vec point, double distance) const {
  return convex_within([this](Vec d) { return furthest(d); }, [point](Vec) { return point; },
                       bounds_.frame.origin - point, distance + ball_);
}

bool Solid::within(Vec point, double distance, bool filled) const {
  if (!hull_within(point, distance)) return false;
  const OrientedBox speck({{1, 0, 0}, {0, 1, 0}, {0, 0, 1}, point}, {});
  return convex() ||
         surface_within(
             0, speck, [point](Vec) { return point; }, distance) ||
         (filled && encloses(point));
}

// What stays the same while two trees are searched.
struct Solid::Meeting {
  const Solid& other;
  const Transform& pose;
  OrientedBox frame;  // the pose again
  float distance;
};

bool Solid::within(const Solid& other, const Transform& pose, double distance, bool filled) const {
  if (convex() && !other.convex()) return other.within(*this, pose.to({}), distance, filled);
  const Meeting meeting{other, pose, {pose, {}}, float(distance)};
  const OrientedBox other_box = meeting.frame * other.box();
  if (!box().within(other_box, distance)) return false;
  const auto theirs = [&](Vec d) { return pose.apply(other.furthest(pose.unrotate(d))); };
  const Vec apart = bounds_.frame.origin - other_box.center();
  const double reach = distance + ball_ + other.ball_;
  if (!convex_within([this](Vec d) { return furthest(d); }, theirs, apart, reach)) return false;
  if (convex()) return true;
  if (other.convex()) {
    return surface_within(0, other_box, theirs, reach) || (filled && encloses(theirs(apart)));
  }
  return surfaces_within(0, 0, other_box, meeting) ||
         (filled && (encloses(theirs(apart)) || other.encloses(pose.unapply(furthest(apart)))));
}

template <class Furthest>
bool Solid::surface_within(uint32_t index, const OrientedBox& box, Furthest other,
                           double distance) const {
  const Node& node = nodes_[index];
  if (!node.box.within(box, distance)) return false;
  const Vec apart = node.box.center() - box.center();
  if (node.leaf) return convex_within(furthest_of(triangles_[node.first]), other, apart, distance);
  const uint32_t swap = nodes_[node.first + 1].box.squared_distance(box) <
                        nodes_[node.first].box.squared_distance(box);
  return convex_within([&](Vec d) { return node.box.furthest(d); }, other, apart, distance) &&
         (surface_within(node.first + swap, box, other, distance) ||
          surface_within(node.first + !swap, box, other, distance));
}

bool Solid::surfaces_within(uint32_t index, uint32_t other, const OrientedBox& other_box,
                            const Meeting& meeting) const {
  const std::vector<Node>& others = meeting.other.nodes_;
  const Node &own = nodes_[index], &theirs = others[other];
  if (!own.box.within(other_box, meeting.distance)) return false;
  // The nearer child goes first, as it is the likelier to end the search.
  if (!own.leaf && (theirs.leaf || own.box.squared_radius() > other_box.squared_radius())) {
    const auto away = [&](uint32_t i) { return nodes_[i].box.squared_distance(other_box); };
    const uint32_t swap = away(own.first + 1) < away(own.first);
    return surfaces_within(own.first + swap, other, other_box, meeting) ||
           surfaces_within(own.first + !swap, other, other_box, meeting);
  }
  if (!theirs.leaf) {
    const OrientedBox boxes[2] = {meeting.frame * others[theirs.first].box,
                                  meeting.frame * others[theirs.first + 1].box};
    const uint32_t swap = boxes[1].squared_distance(own.box) < boxes[0].squared_distance(own.box);
    return surfaces_within(index, theirs.first + swap, boxes[swap], meeting) ||
           surfaces_within(index, theirs.first + !swap, boxes[!swap], meeting);
  }
  const Triangle &a = triangles_[own.first], &t = meeting.other.triangles_[theirs.first];
  const Triangle b{meeting.pose.apply(t[0]), meeting.pose.apply(t[1]), meeting.pose.apply(t[2])};
  return convex_within(furthest_of(a), furthest_of(b), a[0] - b[0], meeting.distance);
}

// Real meshes have holes and flipped faces, so two of three skew rays have to agree.
bool Solid::encloses(Vec point) const {
  const auto wound = [&](Vec way) {
    return winding(0, point, frame_around(way * (1 / norm(way)))) != 0;
  };
  const bool first = wound({0.83, 0.41, 0.37});
  return first == wound({-0.59, 0.73, -0.31}) ? first : wound({-0.17, -0.79, 0.53});
}

// The signed number of triangles that a ray from `point` along the z of `ray` crosses.
int Solid::winding(uint32_t index, Vec point, const Transform& ray) const {
  const Node& node = nodes_[index];
  const double length = norm(point - node.box.center()) + std::sqrt(node.box.squared_radius());
  const OrientedBox line({ray.x, ray.y, ray.z, point + ray.z * (length / 2)}, {0, 0, length / 2});
  if (!node.box.within(line, kRounding)) return 0;
  if (!node.leaf) return winding(node.first, point, ray) + winding(node.first + 1, point, ray);
  const Triangle& t = triangles_[node.first];
  const Vec a = t[0] - point, b = t[1] - point, c = t[2] - point;
  const int side = dot(a, cross(b, c)) > 0 ? 1 : -1;
  const auto passes = [&](Vec u, Vec v) { return side * dot(ray.z, cross(u, v)) > 0; };
  return passes(a, b) && passes(b, c) && passes(c, a) ? side : 0;
}

bool solids_touch(const Solid& a, const Placement& at_a, const Solid& b, const Placement& at_b,
                  float distance, bool filled) {
  return a.within(b, transform_of(at_a).to(transform_of(at_b)), distance + kRounding, filled);
}

bool ball_touches(const Solid& solid, const Placement& at, const Ball& ball, bool filled) {
  const Vec center = transform_of(at).unapply(Vec::from(ball.center));
  return solid.within(center, ball.radius + kRounding, filled);
}

}  // namespace planrl
