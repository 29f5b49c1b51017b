#include "levers.hpp"

#include <algorithm>

#include "geometry.hpp"

namespace planrl {

uint32_t Levers::add_points(const std::vector<ArmJoint>& joints, uint32_t frame,
                            std::vector<Ball> balls) {
  entries_.push_back({0, 0});
  for (; frame != 0; frame = joints[frame - 1].parent) {
    const ArmJoint& joint = joints[frame - 1];
    float reach = joint.prismatic;
    for (auto& [center, radius] : balls) {
      if (!joint.prismatic) {  // Turning sweeps the ball within a larger one on the axis.
        radius += std::sqrt(center[0] * center[0] + center[1] * center[1]);
        center[0] = center[1] = 0;
        reach = std::max(reach, radius);
      }
      const Vec moved = Transform::from_rows(&joint.origin[0][0]).apply(Vec::from(center));
      for (int i = 0; i < 3; ++i) center[i] = moved[i];
    }
    entries_.push_back({frame, reach * 1.0001f});
  }
  return entries_.size() - 1;
}

uint32_t Levers::add_direction(const std::vector<ArmJoint>& joints, uint32_t frame) {
  entries_.push_back({0, 0});
  for (; frame != 0; frame = joints[frame - 1].parent) {
    if (!joints[frame - 1].prismatic) entries_.push_back({frame, 1});
  }
  return entries_.size() - 1;
}

float Levers::speeds(const std::vector<ArmJoint>& joints, const Motion& motion,
                     std::vector<float>& out) const {
  // Each frame's greatest rate and extension go after the entries.
  out.resize(entries_.size() + 2 * (joints.size() + 1));
  float *rates = out.data() + entries_.size(), *extensions = rates + joints.size() + 1;
  for (size_t j = 0; j < joints.size(); ++j) {
    const ArmJoint& joint = joints[j];
    const double from = joint.scale * motion.a[joint.variable] + joint.offset,
                 to = joint.scale * motion.b[joint.variable] + joint.offset,
                 bend = motion.bend ? std::abs(joint.scale * motion.bend[joint.variable]) : 0;
    rates[j + 1] = std::abs(to - from) + bend;
    extensions[j + 1] = joint.prismatic ? std::max(std::abs(from), std::abs(to)) + bend / 4 : 0;
  }
  float speed = 0, extension = 0, fastest = 0;
  for (size_t i = 0; i < entries_.size(); ++i) {
    const auto [frame, reach] = entries_[i];
    if (frame == 0) {
      speed = extension = 0;
    } else {
      speed += rates[frame] * (joints[frame - 1].prismatic ? reach : reach + extension);
      extension += extensions[frame];
    }
    out[i] = speed;
    fastest = std::max(fastest, speed);
  }
  return fastest;
}

std::vector<double> Levers::reaches(const std::vector<ArmJoint>& joints, size_t dim) const {
  std::vector<double> longest(dim);
  for (const auto [frame, reach] : entries_) {
    if (frame == 0) continue;
    const ArmJoint& joint = joints[frame - 1];
    longest[joint.variable] =
        std::max<double>(longest[joint.variable], std::abs(joint.scale) * reach);
  }
  return longest;
}

}  // namespace planrl
