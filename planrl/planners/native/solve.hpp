// One planning query: trivial answers, the warm start, batches of AIT* and shortcutting.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "ait_star.hpp"
#include "checker.hpp"
#include "deadline.hpp"
#include "path.hpp"

namespace planrl {

struct Settings {
  uint64_t seed;
  size_t batches, batches_if_unsolved;
  size_t batch_size;
  double batch_growth;
  double rewire_factor;
  bool shortcut;
  size_t warm_start;   // RRT-Connect's iterations, or 0 for AIT* alone
  double target_cost;  // A path that costs no more than this ends the search.
};

struct Solution {
  const char* status;  // one of planrl.planners.Status
  Path path;
  double cost = kInfinity;
  std::vector<std::pair<double, double>> history = {};  // (seconds, cost) of each improvement
  Effort effort = {};
};

Solution solve(Problem problem, const Checker& checker, const Settings& settings,
               Deadline& deadline);

}  // namespace planrl
