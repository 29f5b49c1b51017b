// Inverse kinematics of the joints that carry one frame, by damped least squares.
#pragma once

#include <array>
#include <vector>

#include "arm.hpp"
#include "checker.hpp"
#include "path.hpp"

namespace planrl {

struct PoseQuery {
  Transform tool;                // in the chain's last frame
  std::vector<Transform> poses;  // of the tool in the world, any of which will do
  bool turns;                    // Otherwise only their origins count.
  std::vector<double> lows, highs;
  std::vector<double> near;  // Each pose is first tried from here, and then from random states.
  uint64_t seed;
  // It ends with `wanted` states, or with fewer after `enough` attempts, or with none after `most`.
  size_t wanted, enough, most;
};

class Chain {
 public:
  Chain(const Arm& arm, uint32_t frame);

  // Different states that put the tool at a pose. `checker` may be null, or else they are free.
  States solve(const PoseQuery& query, const Checker* checker);

  // Changes `state` a little, so that a direction of the frame is within an angle of `target`.
  void aim(Vec direction, Vec target, double angle, double* state);

  // Six changes of a state, which move the frame along and turn it about each of its own axes.
  void unit_moves(const double* state, States& out);

 private:
  using Twist = std::array<double, 6>;  // a move, and then a turn

  bool converge(const PoseQuery& query, const Transform& pose, double* state);
  void bring_near(const PoseQuery& query, double* state) const;
  // The tool's pose, which also sets the Jacobian of its origin.
  Transform move_to(const double* state, const Transform& tool);
  void factor(double damping);
  void solve_step(const Twist& error);

  std::vector<const ArmJoint*> joints_;  // from the root outwards
  std::vector<Transform> frames_;
  std::vector<Twist> jacobian_;  // a column for each coordinate
  double factors_[6][6];
  std::vector<double> step_;
  std::vector<char> moves_, periodic_;  // for each coordinate
};

}  // namespace planrl
