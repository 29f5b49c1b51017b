// The kinematics and geometry of an arm, sorted into the groups that the kernels test.
#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "arm_scene.hpp"
#include "levers.hpp"
#include "solid.hpp"

namespace planrl {

// In metres: rounding must never hide a ball's contact behind a bound that just misses.
constexpr float kBoundSlack = 1e-4f;

struct Arm {
  using Pair = std::pair<uint32_t, uint32_t>;
  using Solids = std::vector<std::shared_ptr<const Solid>>;

  // Ball i is fixed in frames[i]. The balls that share one of `solids` enclose it, and one with a
  // null entry, or none, stands for itself. `pairs` lists the balls that must not touch each other.
  Arm(size_t dim, std::vector<ArmJoint> joints, const std::vector<Ball>& balls,
      const std::vector<uint32_t>& frames, const std::vector<Pair>& pairs, Solids solids = {});

  size_t dim;
  std::vector<ArmJoint> joints;
  Solids solids;
  std::vector<Ball> balls;
  std::vector<uint32_t> places;  // where each of the given balls is among those
  std::vector<BallGroup> groups;
  std::vector<GroupPair> pairs;
  std::vector<BallCheck> checks;
  std::vector<uint32_t> partners;
  Levers levers;

 private:
  // How many joints lie between a frame and the last one that also carries `other`.
  uint32_t joints_apart(uint32_t frame, uint32_t other) const;
};

}  // namespace planrl
