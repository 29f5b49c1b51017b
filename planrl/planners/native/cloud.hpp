// A point cloud in a tree of boxes, built in time that is linear in its size.
#pragma once

#include <memory>
#include <vector>

#include "arm_scene.hpp"

namespace planrl {

class Cloud {
 public:
  // `points` is [count, 3], and each stands for a ball. Those that are not finite are left out.
  template <class T>
  Cloud(const T* points, size_t count, double radius);

  size_t size() const { return size_; }
  CloudView view() const { return {nodes_.data(), points_.get(), radius_}; }

 private:
  void build(uint32_t node, const uint32_t* starts, uint32_t cells);
  void build(uint32_t node, uint32_t first, uint32_t last);
  void join(uint32_t node, uint32_t child);

  std::unique_ptr<CloudPoint[]> points_;
  std::vector<CloudNode> nodes_{1};
  size_t size_ = 0;
  float radius_;
};

}  // namespace planrl
