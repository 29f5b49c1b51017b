// A float32 copy of some states, laid out for the kernels.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "kernels.hpp"

namespace planrl {

// Where a row of an item lies in a [block, rows, kBlock] array.
inline size_t slot(size_t item, size_t row, size_t rows) {
  return (item / kBlock * rows + row) * kBlock + item % kBlock;
}

class PointSet {
 public:
  // Coordinates are kept relative to `origin`, so float32 suffices wherever the problem lies.
  explicit PointSet(const std::vector<double>& origin) : origin_(origin), query_(origin.size()) {}

  size_t dim() const { return origin_.size(); }
  size_t size() const { return size_; }
  const float* blocks() const { return blocks_.data(); }
  size_t block_count() const { return (size_ + kBlock - 1) / kBlock; }
  // The length that a kernel's outputs need.
  size_t room() const { return (block_count() + 1) * kBlock; }
  // A coordinate or, in row dim(), the point's squared reach.
  float value(size_t point, size_t row) const { return blocks_[slot(point, row, dim() + 1)]; }

  void clear() {
    size_ = 0;
    blocks_.clear();
  }

  void push_back(const double* state) {
    if (size_ % kBlock == 0) blocks_.resize(blocks_.size() + (dim() + 1) * kBlock, NAN);
    for (size_t i = 0; i < dim(); ++i) blocks_[slot(size_, i, dim() + 1)] = state[i] - origin_[i];
    ++size_;
  }

  // No search finds the point any more.
  void hide(size_t point) { blocks_[slot(point, 0, dim() + 1)] = NAN; }

  void set_squared_reach(size_t point, float reach) {
    blocks_[slot(point, dim(), dim() + 1)] = reach;
  }

  // Equal, to the bit, to what the kernels report.
  float distance(size_t a, size_t b) const {
    float sum = 0;
    for (size_t i = 0; i < dim(); ++i) {
      const float difference = value(a, i) - value(b, i);
      sum += difference * difference;
    }
    return std::sqrt(sum);
  }

  // From `state` to each point. The caller may reorder them; the next call overwrites them.
  float* squared_distances(const double* state) {
    for (size_t i = 0; i < dim(); ++i) query_[i] = state[i] - origin_[i];
    if (squares_.size() < room()) squares_.resize(2 * room());
    kernels_.squared_distances(blocks(), block_count(), dim(), query_.data(), squares_.data());
    return squares_.data();
  }

  size_t nearest(const double* state) {
    for (size_t i = 0; i < dim(); ++i) query_[i] = state[i] - origin_[i];
    return kernels_.nearest(blocks(), block_count(), dim(), query_.data());
  }

 private:
  const Kernels& kernels_ = kernels();
  std::vector<double> origin_;
  std::vector<float> blocks_, query_, squares_;
  size_t size_ = 0;
};

}  // namespace planrl
