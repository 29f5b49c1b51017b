// What the planners ask of a collision checker.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <memory>
#include <stdexcept>

#include "guide.hpp"

namespace planrl {

// The states that the widest kernels test in one pass.
constexpr size_t kGlance = 16;

// Checkers do not change once built, so threads may share one.
class Checker {
 public:
  virtual ~Checker() = default;

  virtual size_t dim() const = 0;

  // free[i] is whether row i of the [count, dim] array is free.
  virtual void states_free(const double* states, size_t count, bool* free) const = 0;

  // Whether the segment is free, both ends included.
  virtual bool segment_free(const double* a, const double* b) const = 0;

  // The same for a segment that a path can do without, which may be refused for a near miss. Unless
  // `roomy_is_sure()`, one that passes is only likely to be free.
  virtual bool segment_roomy(const double* a, const double* b) const { return segment_free(a, b); }
  virtual bool roomy_is_sure() const { return true; }

  // The same for a segment that has passed a glance, so that looking for an easy refusal is wasted.
  virtual bool segment_rest_free(const double* a, const double* b) const {
    return segment_free(a, b);
  }

  // A glance: the share of kGlance equal steps from `a` to `b` before one ends in collision.
  virtual double free_fraction(const double* a, const double* b) const {
    States states(dim());
    states.resize(kGlance);
    for (size_t i = 0; i < kGlance; ++i) interpolate(a, b, (i + 1.0) / kGlance, dim(), states[i]);
    bool free[kGlance];
    states_free(states.data(), kGlance, free);
    return double(std::find(free, free + kGlance, false) - free) / kGlance;
  }

  virtual std::unique_ptr<Guide> guide() const { return std::make_unique<Guide>(dim()); }
};

// The number of equal steps, none longer than `resolution`, into which a segment is cut.
inline size_t count_steps(double length, double resolution) {
  const double steps = std::ceil(length / resolution);
  if (!(steps <= 1e7)) {
    throw std::invalid_argument(
        "resolution is too fine: one segment would need more than 10,000,000 checks");
  }
  return std::max<size_t>(1, static_cast<size_t>(steps));
}

}  // namespace planrl
