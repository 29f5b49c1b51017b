// An arm of spheres and its obstacles as plain float32 records, which the kernels read.
#pragma once

#include <cstddef>
#include <cstdint>

namespace planrl {

class Solid;

// In metres: more than float32 kinematics can be off by.
constexpr float kRounding = 2e-6f;

// Frame 0 is the world and joint j moves frame j + 1, about or along its own z axis.
struct ArmJoint {
  uint32_t parent;    // an earlier frame
  uint32_t variable;  // The joint's position is scale * state[variable] + offset.
  float scale, offset;
  bool prismatic;
  float origin[3][4];  // [rotation | translation] in the parent frame
  // For each column, its only row that is not zero, or -1. `Arm` fills this in.
  int only_row[4] = {};
};

struct Ball {
  float center[3];
  float radius;
};

// Balls first..last-1, which are fixed in one frame and lie inside `bound`. They are the geometry
// itself, unless they only enclose a `solid`. `speed` indexes a motion's table of speeds.
struct BallGroup {
  uint32_t frame, first, last;
  Ball bound;
  const Solid* solid;
  uint32_t speed;
};

// A ball that must not touch those listed in partners[first..last-1].
struct BallCheck {
  uint32_t ball, first, last;
};

// checks[first..last-1] test balls of group `a` against balls of group `b`. If only one of them has
// a solid, it is `b`. The speeds leave out the joints that carry both.
struct GroupPair {
  uint32_t a, b, first, last, speed_a, speed_b;
  float radii;  // of both bounds
};

struct Obstacle {
  enum Kind { kBox, kCapsule, kCylinder } kind;
  float center[3];
  float axes[3][3];  // Capsules and cylinders lie along the first, and have one half length.
  float half[3];
  float radius;
  const Solid* solid;
  bool is_mesh;  // The box then only encloses the solid.
  // For each ball, if not null: at most the scene's clearance, or negative to leave the ball out.
  const float* clearances = nullptr;
};

struct CloudPoint {
  float at[3];
};

// A leaf holds `count` points from `first` on. Otherwise that is the first of two children.
struct CloudNode {
  float low[3], high[3];
  uint32_t first, count;
};

struct CloudView {
  const CloudNode* nodes;
  const CloudPoint* points;
  float radius;
};

// A point or a direction of a frame, whose product with `normal` must stay above `least`.
struct Limit {
  uint32_t frame;
  bool is_point;
  float vector[3], normal[3], least;
  uint32_t speed = 0;
};

// A box around each obstacle, as [block, kHullRows, kBlock] floats: its centre, then each axis
// with its half length. Unused slots have half lengths of -∞, which nothing comes near.
constexpr size_t kHullRows = 15;

struct ArmScene {
  size_t dim, joint_count, ball_count, group_count, pair_count;
  const ArmJoint* joints;
  const Ball* balls;
  const BallGroup* groups;
  const GroupPair* pairs;
  const BallCheck* checks;
  const uint32_t* partners;
  size_t obstacle_count, cloud_count, limit_count;
  const Obstacle* obstacles;
  const float* hulls;
  const CloudView* clouds;
  const Limit* limits;
  float clearance, self_clearance;
};

// The states (1 - t) a + t b + t (1 - t) bend for t from 0 to 1, each [dim]. `bend` may be null.
// No point of a group moves faster with t than its entry of `speeds`.
struct Motion {
  const double *a, *b, *bend;
  const float* speeds;
};

// A frame's three axes and its origin, in the world.
struct Placement {
  float values[4][3] = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}, {0, 0, 0}};
};

// The exact tests, a state at a time. They are compiled once, so every width gets the same answer.
bool solids_touch(const Solid& a, const Placement& at_a, const Solid& b, const Placement& at_b,
                  float distance, bool filled);
bool ball_touches(const Solid& solid, const Placement& at, const Ball& ball, bool filled);
bool cloud_touches(const CloudView& cloud, const Solid& solid, const Placement& at, float distance,
                   bool filled);

}  // namespace planrl
