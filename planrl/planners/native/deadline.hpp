// The time budget, which every loop that can run long consults.
#pragma once

#include <chrono>
#include <cmath>
#include <functional>
#include <utility>

namespace planrl {

class Deadline {
 public:
  // `heartbeat` runs about twenty times a second and may throw to abandon the search.
  explicit Deadline(double seconds, std::function<void()> heartbeat = nullptr)
      : limit_(seconds), heartbeat_(std::move(heartbeat)) {}

  double elapsed() const { return std::chrono::duration<double>(Clock::now() - began_).count(); }

  bool expired() {
    const double now = elapsed();
    if (now >= next_heartbeat_ && heartbeat_) {
      next_heartbeat_ = now + kHeartbeatSeconds;
      heartbeat_();
    }
    now_ = now;
    return now >= limit_;
  }

  // For steps that cost less than reading the clock.
  bool expired_lately() { return spent_lately(1); }

  // Whether this share of the time had passed when the clock was last read.
  bool spent_lately(double share) {
    if (++calls_ % 32 == 0) expired();
    return now_ >= share * limit_;
  }

  bool limited() const { return std::isfinite(limit_); }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr double kHeartbeatSeconds = 0.05;

  Clock::time_point began_ = Clock::now();
  double limit_;
  std::function<void()> heartbeat_;
  double next_heartbeat_ = kHeartbeatSeconds;
  unsigned calls_ = 0;
  double now_ = 0;
};

}  // namespace planrl
