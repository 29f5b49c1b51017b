#include "cloud.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "solid.hpp"

namespace planrl {
namespace {

constexpr uint32_t kLeafPoints = 64, kLargestLeaf = 256;
constexpr size_t kSampled = 1024;
constexpr int kMostBits = 22, kMostBitsPerAxis = 10;

Quad quad(const float* p) { return Quad{p[0], p[1], p[2], 0}; }
Quad quad(const double* p) { return Quad{float(p[0]), float(p[1]), float(p[2]), 0}; }
bool is_finite(Quad p) { return std::abs(p[0]) + std::abs(p[1]) + std::abs(p[2]) < 1e12f; }

void set_box(CloudNode& node, Quad low, Quad high) {
  for (int i = 0; i < 3; ++i) node.low[i] = low[i], node.high[i] = high[i];
}

bool touches(const CloudView& cloud, uint32_t index, const Solid& solid, const Transform& pose,
             double distance, bool filled) {
  const CloudNode& node = cloud.nodes[index];
  const Vec low = Vec::from(node.low), high = Vec::from(node.high);
  if (!solid.hull_within(pose.unapply((low + high) * 0.5), distance + norm(high - low) / 2))
    return false;
  for (uint32_t i = node.first; i < node.first + node.count; ++i) {
    if (solid.within(pose.unapply(Vec::from(cloud.points[i].at)), distance, filled)) return true;
  }
  return node.count == 0 && (touches(cloud, node.first, solid, pose, distance, filled) ||
                             touches(cloud, node.first + 1, solid, pose, distance, filled));
}

}  // namespace

// A counting sort by the cells of a grid, in an order in which each half is again a box.
template <class T>
Cloud::Cloud(const T* points, size_t count, double radius) : radius_(radius) {
  // The grid only sorts, so it is enough that it spans most points.
  Quad low = Quad{} + 1e12f, high = -low;
  for (size_t i = 0; i < count; i += count / kSampled + 1) {
    const Quad p = quad(points + 3 * i);
    if (is_finite(p)) low = least(low, p), high = most(high, p);
  }
  Quad side = most(high - low, Quad{} + 1e-6f), scale = 1 / side, last{};
  std::vector<int> splits;
  int bits[3] = {};
  while (splits.size() < kMostBits && size_t{4} << splits.size() < count) {
    const int axis = side[0] >= side[1] && side[0] >= side[2] ? 0 : side[1] >= side[2] ? 1 : 2;
    if (++bits[axis] > kMostBitsPerAxis) break;
    splits.push_back(axis);
    side[axis] /= 2, scale[axis] *= 2, last[axis] = 2 * last[axis] + 1;
  }
  std::vector<uint32_t> codes[3] = {{0}, {0}, {0}};
  for (size_t bit = 0; bit < splits.size(); ++bit) {
    std::vector<uint32_t>& code = codes[splits[splits.size() - 1 - bit]];
    for (size_t i = 0, size = code.size(); i < size; ++i) code.push_back(code[i] | 1u << bit);
  }

  const uint32_t cells = 1u << splits.size();  // One more takes the points that are left out.
  std::vector<uint32_t> starts(cells + 3);
  const std::unique_ptr<uint32_t[]> keys(new uint32_t[count]);
  for (size_t i = 0; i < count; ++i) {
    const Quad p = quad(points + 3 * i);
    const QuadMask at =
        __builtin_convertvector(least(most((p - low) * scale, Quad{}), last), QuadMask);
    keys[i] = is_finite(p) ? codes[0][at[0]] | codes[1][at[1]] | codes[2][at[2]] : cells;
    ++starts[keys[i] + 2];
  }
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  points_.reset(new CloudPoint[count]);
  for (size_t i = 0; i < count; ++i) {
    const T* p = points + 3 * i;
    points_[starts[keys[i] + 1]++] = {{float(p[0]), float(p[1]), float(p[2])}};
  }
  size_ = starts[cells];
  nodes_.reserve(size_ / 8);
  if (size_ > 0) build(0, starts.data(), cells);
}

template Cloud::Cloud(const float*, size_t, double);
template Cloud::Cloud(const double*, size_t, double);

// Cell c holds points starts[c]..starts[c + 1] - 1.
void Cloud::build(uint32_t node, const uint32_t* starts, uint32_t cells) {
  const uint32_t first = starts[0], last = starts[cells], half = cells / 2;
  if (cells == 1 || last - first <= kLeafPoints) return build(node, first, last);
  if (starts[half] == first) return build(node, starts + half, half);
  if (starts[half] == last) return build(node, starts, half);
  const uint32_t child = nodes_.size();
  nodes_.resize(child + 2);
  build(child, starts, half);
  build(child + 1, starts + half, half);
  join(node, child);
}

void Cloud::build(uint32_t node, uint32_t first, uint32_t last) {
  Quad low = quad(points_[first].at), high = low;
  for (uint32_t i = first + 1; i < last; ++i) {
    low = least(low, quad(points_[i].at)), high = most(high, quad(points_[i].at));
  }
  nodes_[node].first = first, nodes_[node].count = last - first;
  set_box(nodes_[node], low, high);
  if (last - first <= kLargestLeaf) return;

  const Quad side = high - low;
  const int axis = side[0] >= side[1] && side[0] >= side[2] ? 0 : side[1] >= side[2] ? 1 : 2;
  const uint32_t middle = first + (last - first) / 2, child = nodes_.size();
  std::nth_element(&points_[first], &points_[middle], points_.get() + last,
                   [axis](CloudPoint a, CloudPoint b) { return a.at[axis] < b.at[axis]; });
  nodes_.resize(child + 2);
  build(child, first, middle);
  build(child + 1, middle, last);
  join(node, child);
}

void Cloud::join(uint32_t node, uint32_t child) {
  const CloudNode &a = nodes_[child], &b = nodes_[child + 1];
  set_box(nodes_[node], least(quad(a.low), quad(b.low)), most(quad(a.high), quad(b.high)));
  nodes_[node].first = child, nodes_[node].count = 0;
}

bool cloud_touches(const CloudView& cloud, const Solid& solid, const Placement& at, float distance,
                   bool filled) {
  return touches(cloud, 0, solid, transform_of(at), distance + cloud.radius + kRounding, filled);
}

}  // namespace planrl
