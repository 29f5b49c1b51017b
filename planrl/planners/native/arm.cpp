#include "arm.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

namespace planrl {
namespace {

constexpr size_t kLargestGroup = 20;

using Indices = std::vector<uint32_t>;

struct Extent {
  float low[3], high[3];
};

Extent extent_of(const std::vector<Ball>& balls, const Indices& members) {
  Extent extent;
  for (int i = 0; i < 3; ++i) {
    extent.low[i] = INFINITY, extent.high[i] = -INFINITY;
    for (const uint32_t member : members) {
      extent.low[i] = std::min(extent.low[i], balls[member].center[i] - balls[member].radius);
      extent.high[i] = std::max(extent.high[i], balls[member].center[i] + balls[member].radius);
    }
  }
  return extent;
}

Ball bound_of(const std::vector<Ball>& balls, const Indices& members) {
  const Extent extent = extent_of(balls, members);
  Ball bound{};
  for (int i = 0; i < 3; ++i) bound.center[i] = (extent.low[i] + extent.high[i]) / 2;
  for (const uint32_t member : members) {
    const float* c = balls[member].center;
    const float away =
        std::hypot(c[0] - bound.center[0], c[1] - bound.center[1], c[2] - bound.center[2]);
    bound.radius = std::max(bound.radius, away + balls[member].radius + kBoundSlack);
  }
  return bound;
}

// Halves the set across its longest side until the parts are small.
void split(const std::vector<Ball>& balls, Indices members, std::vector<Indices>& parts) {
  if (members.size() <= kLargestGroup) return parts.push_back(std::move(members));
  const Extent extent = extent_of(balls, members);
  int axis = 0;
  for (int i = 1; i < 3; ++i) {
    if (extent.high[i] - extent.low[i] > extent.high[axis] - extent.low[axis]) axis = i;
  }
  std::stable_sort(members.begin(), members.end(), [&](uint32_t a, uint32_t b) {
    return balls[a].center[axis] < balls[b].center[axis];
  });
  const auto middle = members.begin() + members.size() / 2;
  split(balls, {members.begin(), middle}, parts);
  split(balls, {middle, members.end()}, parts);
}

// Most joints lie along their parent's axes, which spares two thirds of the arithmetic.
void find_sparse_columns(ArmJoint& joint) {
  for (int column = 0; column < 4; ++column) {
    int used = 0;
    for (int row = 0; row < 3; ++row) {
      if (std::abs(joint.origin[row][column]) > 1e-9f) ++used, joint.only_row[column] = row;
    }
    if (used != 1) joint.only_row[column] = -1;
  }
}

}  // namespace

Arm::Arm(size_t dim, std::vector<ArmJoint> all_joints, const std::vector<Ball>& all_balls,
         const std::vector<uint32_t>& frames, const std::vector<Pair>& ball_pairs,
         Solids all_solids)
    : dim(dim), joints(std::move(all_joints)), solids(std::move(all_solids)) {
  solids.resize(all_balls.size());
  bool valid = frames.size() == all_balls.size();
  for (size_t j = 0; j < joints.size(); ++j)
    valid &= joints[j].parent <= j && joints[j].variable < dim;
  for (const uint32_t frame : frames) valid &= frame <= joints.size();
  for (const auto& [a, b] : ball_pairs) valid &= a < frames.size() && b < frames.size();
  if (!valid) throw std::invalid_argument("the arm refers to a frame, joint or ball that it lacks");

  for (ArmJoint& joint : joints) find_sparse_columns(joint);

  // Keyed by the first ball of a solid, since addresses would give another order in each run.
  std::map<const Solid*, uint32_t> first_ball{{nullptr, 0}};
  std::map<Pair, Indices> by_frame;
  for (uint32_t i = 0; i < frames.size(); ++i) {
    by_frame[{frames[i], first_ball.emplace(solids[i].get(), i + 1).first->second}].push_back(i);
  }
  std::vector<Indices> parts;
  for (const auto& [key, members] : by_frame) {
    key.second ? parts.push_back(members) : split(all_balls, members, parts);
  }

  places.resize(all_balls.size());
  Indices group_of(all_balls.size());
  for (const Indices& part : parts) {
    const uint32_t first = balls.size();
    for (const uint32_t i : part) {
      places[i] = balls.size();
      group_of[i] = groups.size();
      balls.push_back(all_balls[i]);
    }
    const uint32_t frame = frames[part[0]], last = balls.size();
    const Solid* solid = solids[part[0]].get();
    std::vector<Ball> moving(balls.begin() + first, balls.end());
    // A ball that stands for itself moves as its centre does.
    for (Ball& ball : moving) ball.radius = solid ? ball.radius : 0;
    const uint32_t speed = levers.add_points(joints, frame, moving);
    groups.push_back({frame, first, last, bound_of(all_balls, part), solid, speed});
  }

  std::map<Pair, std::map<uint32_t, Indices>> by_groups;
  for (auto [a, b] : ball_pairs) {
    // The looser bound is opened first, and its balls are tested against the tighter one.
    const auto rank = [&](uint32_t i) {
      return std::tuple(!solids[i], groups[group_of[i]].bound.radius, group_of[i]);
    };
    if (rank(a) < rank(b)) std::swap(a, b);
    by_groups[{group_of[a], group_of[b]}][places[a]].push_back(places[b]);
  }
  for (const auto& [pair, rows] : by_groups) {
    const uint32_t first_check = checks.size();
    for (const auto& [ball, others] : rows) {
      const uint32_t first_partner = partners.size();
      partners.insert(partners.end(), others.begin(), others.end());
      checks.push_back({ball, first_partner, uint32_t(partners.size())});
    }
    const auto speed = [&](const BallGroup& own, const BallGroup& other) {
      return own.speed - joints_apart(own.frame, 0) + joints_apart(own.frame, other.frame);
    };
    const BallGroup &a = groups[pair.first], &b = groups[pair.second];
    pairs.push_back({pair.first, pair.second, first_check, uint32_t(checks.size()), speed(a, b),
                     speed(b, a), a.bound.radius + b.bound.radius});
  }
}

uint32_t Arm::joints_apart(uint32_t frame, uint32_t other) const {
  uint32_t count = 0;
  while (frame != other) {
    uint32_t& later = frame > other ? frame : other;
    count += &later == &frame;
    later = joints[later - 1].parent;
  }
  return count;
}

}  // namespace planrl
