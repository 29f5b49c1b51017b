// What a checker can tell a search about the robot, beyond which states are free.
#pragma once

#include <vector>

#include "path.hpp"
#include "random.hpp"

namespace planrl {

// One search's own. This plain one knows nothing.
class Guide {
 public:
  explicit Guide(size_t dim) : weights(dim, 1), limbs(dim, 0) {}
  virtual ~Guide() = default;

  // Moves a state towards meeting any constraint that random states seldom meet.
  virtual void project(double*) {}

  // Fills an array with random ways to go from a state in a tight spot, if it knows any.
  virtual bool propose(const double*, Random&, States&) { return false; }

  // For each coordinate, how far a unit of it moves the robot, and a name for the limb it moves.
  std::vector<double> weights;
  std::vector<uint32_t> limbs;
  // Bounds that are wider than this reach nothing new.
  double longest_range = kInfinity;
};

}  // namespace planrl
