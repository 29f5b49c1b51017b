#include "arm_guide.hpp"

#include <algorithm>

namespace planrl {

ArmGuide::ArmGuide(const Arm& arm, const std::vector<Limit>& limits)
    : Guide(arm.dim), basis_(arm.dim) {
  const std::vector<ArmJoint>& joints = arm.joints;
  weights = arm.levers.reaches(joints, arm.dim);
  longest_range = 2 * kPi;
  // A joint continues its parent's limb, unless others leave that frame too.
  std::vector<uint32_t> children(joints.size() + 1), limb_of(joints.size() + 1);
  for (const ArmJoint& joint : joints) ++children[joint.parent];
  for (uint32_t j = 0; j < joints.size(); ++j) {
    limb_of[j + 1] = children[joints[j].parent] > 1 ? j + 1 : limb_of[joints[j].parent];
    if (children[j + 1] == 0) hands_.emplace_back(arm, j + 1);
  }
  for (uint32_t j = joints.size(); j-- > 0;) limbs[joints[j].variable] = limb_of[j + 1];
  for (const Limit& limit : limits) {
    if (!limit.is_point) aims_.emplace_back(Chain(arm, limit.frame), limit);
  }
}

// Half of the allowed angle is left for the way between two such states.
void ArmGuide::project(double* state) {
  for (auto& [chain, limit] : aims_) {
    chain.aim(Vec::from(limit.vector), Vec::from(limit.normal), std::acos(limit.least) / 2, state);
  }
}

bool ArmGuide::propose(const double* state, Random& random, States& ways) {
  if (hands_.empty()) return false;
  hands_[random.below(hands_.size())].unit_moves(state, basis_);
  for (size_t k = 0; k < ways.size(); ++k) {
    // A hand leaves most grasps along its last axis, so most ways keep near that.
    const double across = k < 2    ? 0
                          : k < 10 ? 0.5
                                   : 3,
                 turn = k % 4 < 2 ? 0 : 0.55 * std::max(across, 1.0);
    double twist[6];
    for (int j = 0; j < 6; ++j)
      twist[j] = j == 2 ? (k % 2 ? 1 : -1) : (j < 2 ? across : turn) * random.coarse();
    const double* b = basis_.data();
    for (size_t i = 0, dim = ways.dim(); i < dim; ++i) {
      ways[k][i] =
          twist[0] * b[i] + twist[1] * b[dim + i] + twist[2] * b[2 * dim + i] +
          (twist[3] * b[3 * dim + i] + twist[4] * b[4 * dim + i] + twist[5] * b[5 * dim + i]);
    }
  }
  return true;
}

}  // namespace planrl
