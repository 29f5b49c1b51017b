// A batched Python function as a checker. If it has a method `segment_free`, that tests segments.
#pragma once

#include <utility>

#include "arrays.hpp"
#include "checker.hpp"
#include "deadline.hpp"

namespace planrl {

// Create and destroy it with the GIL held; its checks take the GIL themselves.
class FunctionChecker final : public Checker {
 public:
  FunctionChecker(nb::object function, size_t dim, double resolution, Deadline& deadline)
      : function_(function),
        segments_(nb::getattr(function, "segment_free", nb::none())),
        dim_(dim),
        resolution_(resolution),
        deadline_(deadline) {}

  size_t dim() const override { return dim_; }

  void states_free(const double* states, size_t count, bool* free) const override {
    if (count == 0) return;
    nb::gil_scoped_acquire gil;
    // The function gets a copy, which it may keep or overwrite.
    const nb::object answer = function_(to_array(states, count, dim_));
    const auto flags = nb::cast<nb::ndarray<const bool, nb::ndim<1>, nb::c_contig>>(answer);
    if (flags.size() != count)
      throw std::invalid_argument("checker must answer once for each state");
    std::copy_n(flags.data(), count, free);
  }

  // A few states spread along the segment find most collisions; the rest follow in large calls.
  // Once time is up every segment counts as blocked, so a slow function cannot run far past it.
  bool segment_free(const double* a, const double* b) const override {
    if (!segments_.is_none()) return ask(a, b, false);
    const size_t steps = count_steps(distance(a, b, dim_), resolution_);
    const size_t stride = steps / kFirstCall + 1;
    States pending(dim_);
    size_t call = kSecondCall;
    for (const bool coarse : {true, false}) {
      for (size_t i = 0; i <= steps; ++i) {
        if ((i % stride == stride / 2) != coarse) continue;
        pending.resize(pending.size() + 1);
        double* state = pending[pending.size() - 1];
        if (i == steps) {
          std::copy_n(b, dim_, state);
        } else {
          interpolate(a, b, static_cast<double>(i) / steps, dim_, state);
        }
        if (pending.size() < call) continue;
        if (!flush(pending)) return false;
        call = std::min(4 * call, kLargestCall);
      }
      if (!flush(pending)) return false;
    }
    return true;
  }

  bool segment_roomy(const double* a, const double* b) const override {
    return segments_.is_none() ? segment_free(a, b) : ask(a, b, true);
  }

  double free_fraction(const double* a, const double* b) const override {
    return deadline_.expired() ? 0 : Checker::free_fraction(a, b);
  }

 private:
  static constexpr size_t kFirstCall = 16, kSecondCall = 256, kLargestCall = 4096;

  bool ask(const double* a, const double* b, bool roomy) const {
    if (deadline_.expired()) return false;
    nb::gil_scoped_acquire gil;
    return nb::cast<bool>(segments_(to_array(a, 1, dim_), to_array(b, 1, dim_), roomy));
  }

  bool flush(States& pending) const {
    const size_t count = pending.size();
    if (count == 0) return true;
    if (deadline_.expired()) return false;
    bool free[kLargestCall];
    states_free(pending.data(), count, free);
    pending.clear();
    return std::find(free, free + count, false) == free + count;
  }

  nb::object function_, segments_;
  size_t dim_;
  double resolution_;
  Deadline& deadline_;
};

}  // namespace planrl
