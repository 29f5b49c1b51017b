// SplitMix64. The standard distributions differ between C++ libraries, so seeds would not travel.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>

namespace planrl {

class Random {
 public:
  // Mixing once keeps the streams of neighbouring seeds apart.
  explicit Random(uint64_t seed) : state_(seed) { state_ = bits(); }

  uint64_t bits() {
    uint64_t z = state_ += 0x9e3779b97f4a7c15;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return z ^ (z >> 31);
  }

  // On [0, 1).
  double uniform() { return static_cast<double>(static_cast<int64_t>(bits() >> 11)) * 0x1p-53; }
  double uniform(double low, double high) { return low + uniform() * (high - low); }
  size_t below(size_t count) { return ((bits() >> 32) * count) >> 32; }

  // On (-1, 1), in 256 steps: eight of these take one draw.
  double coarse() {
    byte_store_ = bytes_used_++ % 8 ? byte_store_ >> 8 : bits();
    return (static_cast<int>(byte_store_ & 255) - 127.5) * 0x1p-7;
  }

  // Marsaglia's polar method, which yields two values at a time.
  double normal() {
    has_spare_ = !has_spare_;
    if (!has_spare_) return spare_;
    double x, y, square;
    do {
      x = uniform(-1, 1);
      y = uniform(-1, 1);
      square = x * x + y * y;
    } while (square >= 1 || square == 0);
    const double scale = std::sqrt(-2 * std::log(square) / square);
    spare_ = y * scale;
    return x * scale;
  }

 private:
  uint64_t state_, byte_store_ = 0;
  unsigned bytes_used_ = 0;
  double spare_ = 0;
  bool has_spare_ = false;
};

}  // namespace planrl
