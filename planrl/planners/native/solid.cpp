#include "solid.hpp"

#include <algorithm>
#include <stdexcept>

#include "gjk.hpp"

namespace planrl {
namespace {

constexpr uint32_t kLeafTriangles = 1;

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
OrientedBox box_around(Each each_point) {
  Transform frame = principal_axes(each_point);
  Vec low{INFINITY, INFINITY, INFINITY}, high = -low;
  each_point([&](Vec p) {
    p = frame.unrotate(p);
    low = {std::min(low.x, p.x), std::min(low.y, p.y), std::min(low.z, p.z)};
    high = {std::max(high.x, p.x), std::max(high.y, p.y), std::max(high.z, p.z)};
  });
  frame.origin = frame.rotate((low + high) * 0.5);
  return {frame, (high - low) * 0.5};
}

// False only if one of the fifteen usual axes shows the boxes to be further apart.
bool boxes_within(const OrientedBox& a, const OrientedBox& b, double distance) {
  const Transform t = a.frame.to(b.frame);
  const double r[3][3] = {{t.x.x, t.y.x, t.z.x}, {t.x.y, t.y.y, t.z.y}, {t.x.z, t.y.z, t.z.z}};
  const double p[3] = {t.origin.x, t.origin.y, t.origin.z};
  const double ha[3] = {a.half.x, a.half.y, a.half.z}, hb[3] = {b.half.x, b.half.y, b.half.z};
  double s[3][3];
  for (int i = 0; i < 3; ++i) {
    for (int j = 0; j < 3; ++j) s[i][j] = std::abs(r[i][j]);
    if (std::abs(p[i]) > ha[i] + hb[0] * s[i][0] + hb[1] * s[i][1] + hb[2] * s[i][2] + distance)
      return false;
  }
  for (int j = 0; j < 3; ++j) {
    const double along = p[0] * r[0][j] + p[1] * r[1][j] + p[2] * r[2][j];
    if (std::abs(along) > hb[j] + ha[0] * s[0][j] + ha[1] * s[1][j] + ha[2] * s[2][j] + distance)
      return false;
  }
#pragma GCC unroll 9
  for (int k = 0; k < 9; ++k) {
    const int i = k / 3, j = k % 3, u = (i + 1) % 3, v = (i + 2) % 3, m = (j + 1) % 3,
              n = (j + 2) % 3;
    const double reach = ha[u] * s[v][j] + ha[v] * s[u][j] + hb[m] * s[i][n] + hb[n] * s[i][m];
    if (std::abs(p[v] * r[u][j] - p[u] * r[v][j]) > reach + distance) return false;
  }
  return true;
}

auto furthest_of(const Solid::Triangle& t) {
  return [t](Vec direction) {
    const double a = dot(t[0], direction), b = dot(t[1], direction), c = dot(t[2], direction);
    return a > b && a > c ? t[0] : b > c ? t[1] : t[2];
  };
}

auto furthest_of(const OrientedBox& box) {
  return [&box](Vec direction) {
    const Vec d = box.frame.unrotate(direction), h = box.half;
    return box.frame.apply(
        {std::copysign(h.x, d.x), std::copysign(h.y, d.y), std::copysign(h.z, d.z)});
  };
}

OrientedBox moved(const OrientedBox& box, const Transform& pose) {
  return {pose * box.frame, box.half};
}

}  // namespace

Solid::Solid(const Shape& shape) {
  const bool rotated = !shape.rotation.empty();
  if (shape.a.size() != 3 || shape.b.size() != 3 || (rotated && shape.rotation.size() != 9)) {
    throw std::invalid_argument("an arm's shapes must be three-dimensional");
  }
  const Vec a = Vec::from(shape.a.data()), b = Vec::from(shape.b.data());
  OrientedBox& box = nodes_[0].box;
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
}

Solid::Solid(const std::vector<Vec>& hull, std::vector<Triangle> triangles)
    : triangles_(std::move(triangles)) {
  if (hull.empty()) throw std::invalid_argument("a mesh needs a vertex");
  set_corners(hull);
  if (convex()) {
    nodes_[0].box = box_around([&](auto visit) { std::for_each(hull.begin(), hull.end(), visit); });
  } else {
    nodes_.reserve(2 * triangles_.size() / kLeafTriangles);
    build(0, 0, triangles_.size());
  }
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
  const auto begin = triangles_.begin() + first, end = begin + count;
  const OrientedBox box = box_around([&](auto visit) {
    for (auto t = begin; t != end; ++t) visit((*t)[0]), visit((*t)[1]), visit((*t)[2]);
  });
  nodes_[node] = {box, first, count};
  if (count <= kLeafTriangles) return;

  // Long triangles may span the longest side, so the cut goes across the spread of their centres.
  const auto center = [](const Triangle& t) { return t[0] + t[1] + t[2]; };
  const Vec axis = principal_axes([&](auto visit) {
                     for (auto t = begin; t != end; ++t) visit(center(*t));
                   }).x;
  const uint32_t half = count / 2, child = nodes_.size();
  std::nth_element(begin, begin + half, end, [&](const Triangle& a, const Triangle& b) {
    return dot(center(a), axis) < dot(center(b), axis);
  });
  nodes_[node] = {box, child, 0};
  nodes_.resize(child + 2);
  build(child, first, half);
  build(child + 1, first + half, count - half);
}

Vec Solid::furthest(Vec direction) const {
  typedef int32_t Indices __attribute__((vector_size(16)));
  const float x = direction.x, y = direction.y, z = direction.z;
  Quad most = Quad{} - INFINITY;
  Indices at{}, index{};
  for (const Corners& four : corners_) {
    const Quad along = four.x * x + four.y * y + four.z * z;
    at = along > most ? index : at;
    most = along > most ? along : most;
    index += 1;
  }
  int lane = 0;
  for (int other = 1; other < 4; ++other) lane = most[other] > most[lane] ? other : lane;
  const Corners& four = corners_[at[lane]];
  const Vec corner{four.x[lane], four.y[lane], four.z[lane]};
  if (disc_ == 0) return corner;
  const Vec across = cross(cross(axis_, direction), axis_);
  const double length = norm(across);
  return length > 1e-12 * norm(direction) ? corner + across * (disc_ / length) : corner;
}

bool Solid::hull_within(Vec point, double distance) const {
  return convex_within([this](Vec d) { return furthest(d); }, [point](Vec) { return point; },
                       box().frame.origin - point, distance + ball_);
}

bool Solid::within(Vec point, double distance, bool filled) const {
  if (!hull_within(point, distance)) return false;
  const OrientedBox speck{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}, point}, {}};
  return convex() ||
         surface_within(
             0, speck, [point](Vec) { return point; }, distance) ||
         (filled && encloses(point));
}

bool Solid::within(const Solid& other, const Transform& pose, double distance, bool filled) const {
  if (convex() && !other.convex()) return other.within(*this, pose.to({}), distance, filled);
  const OrientedBox other_box = moved(other.box(), pose);
  if (!boxes_within(box(), other_box, distance)) return false;
  const auto theirs = [&](Vec d) { return pose.apply(other.furthest(pose.unrotate(d))); };
  const Vec apart = box().frame.origin - other_box.frame.origin;
  const double reach = distance + ball_ + other.ball_;
  if (!convex_within([this](Vec d) { return furthest(d); }, theirs, apart, reach)) return false;
  if (convex()) return true;
  if (other.convex()) {
    return surface_within(0, other_box, theirs, reach) || (filled && encloses(theirs(apart)));
  }
  return surfaces_within(0, other, 0, other_box, pose, distance) ||
         (filled && (encloses(theirs(apart)) || other.encloses(pose.unapply(furthest(apart)))));
}

template <class Furthest>
bool Solid::surface_within(uint32_t index, const OrientedBox& box, Furthest other,
                           double distance) const {
  const Node& node = nodes_[index];
  const Vec apart = node.box.frame.origin - box.frame.origin;
  if (!boxes_within(node.box, box, distance)) return false;
  for (uint32_t t = node.first; t < node.first + node.count; ++t) {
    if (convex_within(furthest_of(triangles_[t]), other, apart, distance)) return true;
  }
  return node.count == 0 && convex_within(furthest_of(node.box), other, apart, distance) &&
         (surface_within(node.first, box, other, distance) ||
          surface_within(node.first + 1, box, other, distance));
}

bool Solid::surfaces_within(uint32_t index, const Solid& other, uint32_t other_index,
                            const OrientedBox& other_box, const Transform& pose,
                            double distance) const {
  const Node &own = nodes_[index], &theirs = other.nodes_[other_index];
  if (!boxes_within(own.box, other_box, distance)) return false;
  const auto square = [](Vec v) { return dot(v, v); };
  // The nearer child goes first, as it is the likelier to end the search.
  if (!own.count && (theirs.count || square(own.box.half) > square(theirs.box.half))) {
    const auto away = [&](uint32_t i) {
      return square(nodes_[i].box.frame.origin - other_box.frame.origin);
    };
    const uint32_t swap = away(own.first + 1) < away(own.first);
    return surfaces_within(own.first + swap, other, other_index, other_box, pose, distance) ||
           surfaces_within(own.first + !swap, other, other_index, other_box, pose, distance);
  }
  if (!theirs.count) {
    const OrientedBox boxes[2] = {moved(other.nodes_[theirs.first].box, pose),
                                  moved(other.nodes_[theirs.first + 1].box, pose)};
    const auto away = [&](int i) { return square(boxes[i].frame.origin - own.box.frame.origin); };
    const uint32_t swap = away(1) < away(0);
    return surfaces_within(index, other, theirs.first + swap, boxes[swap], pose, distance) ||
           surfaces_within(index, other, theirs.first + !swap, boxes[!swap], pose, distance);
  }
  for (uint32_t j = theirs.first; j < theirs.first + theirs.count; ++j) {
    const Triangle& t = other.triangles_[j];
    const Triangle b{pose.apply(t[0]), pose.apply(t[1]), pose.apply(t[2])};
    for (uint32_t i = own.first; i < own.first + own.count; ++i) {
      const Triangle& a = triangles_[i];
      if (convex_within(furthest_of(a), furthest_of(b), a[0] - b[0], distance)) return true;
    }
  }
  return false;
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
  const double length = norm(point - node.box.frame.origin) + norm(node.box.half);
  const OrientedBox line{{ray.x, ray.y, ray.z, point + ray.z * (length / 2)}, {0, 0, length / 2}};
  if (!boxes_within(node.box, line, 1e-9)) return 0;
  if (!node.count) return winding(node.first, point, ray) + winding(node.first + 1, point, ray);
  int sum = 0;
  for (uint32_t i = node.first; i < node.first + node.count; ++i) {
    const Vec a = triangles_[i][0] - point, b = triangles_[i][1] - point,
              c = triangles_[i][2] - point;
    const double side = dot(a, cross(b, c)) > 0 ? 1 : -1;
    const auto passes = [&](Vec u, Vec v) { return side * dot(ray.z, cross(u, v)) > 0; };
    if (passes(a, b) && passes(b, c) && passes(c, a)) sum += side;
  }
  return sum;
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
