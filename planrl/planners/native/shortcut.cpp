#include "shortcut.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace planrl {
namespace {

constexpr int kMaxRounds = 50, kMostMistakes = 4;
// Relative gains below these are not worth a collision check, or a new waypoint.
constexpr double kLeastGain = 1e-5;
constexpr double kLeastGainPerWaypoint = 5e-4;

}  // namespace

void Shortcutter::rough_out(Path& path) {
  change(path, [&] {
    for (const double gain : {0.02, 0.004}) run_rounds(path, 2 * gain, gain);
  });
}

void Shortcutter::shorten(Path& path, double tolerance) {
  change(path, [&] { run_rounds(path, tolerance, 0); });
}

// Few attempts last, so only the outcome is certified. If that fails, the work is done again with
// every attempt certified.
template <class Work>
void Shortcutter::change(Path& path, Work work) {
  if (careful_ || checker_.roomy_is_sure()) return work();
  const Path before = path;
  work();
  const size_t dim = path.dim();
  for (size_t i = 1; i < path.size(); ++i) {
    const auto is_old = [&](size_t k) {
      return std::equal(path[i - 1], path[i] + dim, before[k - 1]);
    };
    size_t k = 1;
    while (k < before.size() && !is_old(k)) ++k;
    if (k < before.size() || checker_.segment_free(path[i - 1], path[i])) continue;
    path = before;
    careful_ = true;
    work();
    careful_ = ++mistakes_ >= kMostMistakes;
    return;
  }
}

bool Shortcutter::passes(const double* a, const double* b) const {
  return checker_.segment_roomy(a, b) && (!careful_ || checker_.segment_free(a, b));
}

// An attempt that would gain less than `least_gain` of the length is not checked.
void Shortcutter::run_rounds(Path& path, double tolerance, double least_gain) {
  least_gain_ = least_gain;
  drop_waypoints(path);
  for (int round = 0; round < kMaxRounds && path.size() > 2; ++round) {
    const double before = length(path);
    const size_t attempts = 8 + 2 * path.dim();
    for (size_t i = 0; i < attempts; ++i) {
      if (deadline_.expired()) return;
      straighten_coordinate(path);
      cut_corner(path);
      nudge_waypoint(path);
    }
    drop_waypoints(path);
    if (length(path) > before * (1 - tolerance)) return;
  }
}

// Joins each waypoint to the furthest one that it can see.
void Shortcutter::drop_waypoints(Path& path) {
  Path kept(path[0], 1, path.dim());
  for (size_t from = 0; from + 1 < path.size();) {
    size_t to = path.size() - 1;
    while (to > from + 1 && (deadline_.expired_lately() || !passes(path[from], path[to]))) {
      --to;
    }
    kept.push_back(path[to]);
    from = to;
  }
  path = std::move(kept);
}

// Joins a point of one segment to a point of a later one.
void Shortcutter::cut_corner(Path& path) {
  const size_t first = random_.below(path.size() - 2);
  const size_t last = std::min(first + 2 + random_.below(2), path.size() - 1);
  const double depth = random_.uniform();
  detour_.resize(4);
  std::copy_n(path[first], path.dim(), detour_[0]);
  interpolate(path[first + 1], path[first], depth * random_.uniform(), path.dim(), detour_[1]);
  interpolate(path[last - 1], path[last], depth * random_.uniform(), path.dim(), detour_[2]);
  std::copy_n(path[last], path.dim(), detour_[3]);
  try_detour(path, first, last);
}

// Makes one coordinate change evenly between two waypoints (Geraerts and Overmars, 2007). Plain
// shortcuts cannot remove a needless swing of one joint while another must go round an obstacle.
void Shortcutter::straighten_coordinate(Path& path) {
  const size_t dim = path.dim(), axis = random_.below(dim);
  const size_t middle = 1 + random_.below(path.size() - 2);
  const size_t first = random_.below(middle);
  const size_t last = middle + 1 + random_.below(path.size() - 1 - middle);
  const auto others_travel = [&](size_t i) {
    const double step = distance(path[i - 1], path[i], dim),
                 own = path[i][axis] - path[i - 1][axis];
    return std::sqrt(std::max(0.0, step * step - own * own));
  };
  double total = 0, travelled = 0;
  for (size_t i = first + 1; i <= last; ++i) total += others_travel(i);
  if (total == 0) return;

  const double fraction = std::min(1.0, 2 * random_.uniform());
  detour_.clear();
  for (size_t i = first; i <= last; ++i) detour_.push_back(path[i]);
  for (size_t i = first + 1; i < last; ++i) {
    travelled += others_travel(i);
    const double even =
        path[first][axis] + (path[last][axis] - path[first][axis]) * travelled / total;
    detour_[i - first][axis] += fraction * (even - path[i][axis]);
  }
  try_detour(path, first, last);
}

// Moves a waypoint towards the chord of its neighbours by a different fraction in each coordinate,
// which lets it slide along the obstacle that holds it.
void Shortcutter::nudge_waypoint(Path& path) {
  const size_t middle = 1 + random_.below(path.size() - 2);
  const double *before = path[middle - 1], *after = path[middle + 1];
  const double along = random_.uniform(), scale = random_.uniform();
  detour_.clear();
  for (size_t i = middle - 1; i <= middle + 1; ++i) detour_.push_back(path[i]);
  for (size_t i = 0; i < path.dim(); ++i) {
    const double target = before[i] + along * (after[i] - before[i]);
    detour_[1][i] += scale * scale * random_.uniform() * (target - path[middle][i]);
  }
  try_detour(path, middle - 1, middle + 1);
}

// Replaces waypoints first..last with the detour if that is shorter and free. Every move above
// stays within the box that the path spans, and so within the bounds.
bool Shortcutter::try_detour(Path& path, size_t first, size_t last) {
  const size_t dim = path.dim(), segments = detour_.size() - 1;
  double gain = -length(detour_);
  for (size_t i = first; i < last; ++i) gain += distance(path[i], path[i + 1], dim);
  const bool adds_waypoint = segments > last - first;
  const double least = std::max(least_gain_, adds_waypoint ? kLeastGainPerWaypoint : kLeastGain);
  if (gain <= length(path) * least) return false;

  // The middle has moved most. Pieces of old segments are checked too, since a sampled checker
  // looks at other states once a segment is cut.
  for (size_t i = 0; i < segments; ++i) {
    const size_t segment = (i + segments / 2) % segments;
    if (!passes(detour_[segment], detour_[segment + 1])) return false;
  }
  Path spliced(path[0], first, dim);
  for (size_t i = 0; i < segments; ++i) spliced.push_back(detour_[i]);
  for (size_t i = last; i < path.size(); ++i) spliced.push_back(path[i]);
  path = std::move(spliced);
  return true;
}

}  // namespace planrl
