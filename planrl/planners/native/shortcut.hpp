// Pulls a free path taut. Both ends stay, and every segment of the result has been checked.
#pragma once

#include <vector>

#include "checker.hpp"
#include "deadline.hpp"
#include "path.hpp"
#include "random.hpp"

namespace planrl {

class Shortcutter {
 public:
  Shortcutter(const Checker& checker, Deadline& deadline, uint64_t seed)
      : checker_(checker), deadline_(deadline), random_(seed), detour_(checker.dim()) {}

  // Works in rounds of random attempts, until one shortens the path by less than `tolerance` of
  // its length.
  void shorten(Path& path, double tolerance);

  // Takes the large detours out of a path of random steps, with few checks.
  void rough_out(Path& path);

 private:
  template <class Work>
  void change(Path& path, Work work);
  bool passes(const double* a, const double* b) const;
  void run_rounds(Path& path, double tolerance, double least_gain);
  void drop_waypoints(Path& path);
  void cut_corner(Path& path);
  void straighten_coordinate(Path& path);
  void nudge_waypoint(Path& path);
  bool try_detour(Path& path, size_t first, size_t last);

  const Checker& checker_;
  Deadline& deadline_;
  Random random_;
  double least_gain_ = 0;
  bool careful_ = false;
  int mistakes_ = 0;
  Path detour_;  // the candidate, from one of the path's waypoints to a later one
};

}  // namespace planrl
