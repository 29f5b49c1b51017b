// Bounds on how fast parts of an arm move when its joints do.
#pragma once

#include <vector>

#include "arm_scene.hpp"

namespace planrl {

// A part has an entry for being at rest, and then one for each joint from its own to the root.
// Adding a part returns the index of its last entry.
class Levers {
 public:
  // All the points of some balls in a frame.
  uint32_t add_points(const std::vector<ArmJoint>& joints, uint32_t frame, std::vector<Ball> balls);
  // The tip of a unit vector that turns with a frame.
  uint32_t add_direction(const std::vector<ArmJoint>& joints, uint32_t frame);

  // For each entry, the speed that the joints up to it can give its part. Returns the greatest.
  float speeds(const std::vector<ArmJoint>& joints, const Motion& motion,
               std::vector<float>& out) const;
  // For each coordinate of a state, its longest lever.
  std::vector<double> reaches(const std::vector<ArmJoint>& joints, size_t dim) const;

 private:
  struct Entry {
    uint32_t frame;  // the one that the joint moves, or 0 at rest
    float reach;     // from the joint's axis, while the slides between are at zero
  };
  std::vector<Entry> entries_;
};

}  // namespace planrl
