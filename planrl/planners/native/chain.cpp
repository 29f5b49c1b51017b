#include "chain.hpp"

#include <algorithm>
#include <cstring>

#include "random.hpp"

namespace planrl {
namespace {

constexpr double kTolerance = 1e-6;  // in metres and radians
constexpr double kTurnWeight = 0.3;  // the metres that a radian counts as
constexpr double kSameState = 0.05;
constexpr int kMostIterations = 100, kPatience = 6;

Vec turn_between(const Transform& from, const Transform& to) {
  const Vec sine = (cross(from.x, to.x) + cross(from.y, to.y) + cross(from.z, to.z)) * 0.5;
  const double cosine = (dot(from.x, to.x) + dot(from.y, to.y) + dot(from.z, to.z) - 1) / 2;
  const double length = norm(sine), angle = std::atan2(length, cosine);
  // At half a turn the sine gives no axis, and any turn leads away from there.
  return length > 1e-12 ? sine * (angle / length) : from.x * angle;
}

}  // namespace

Chain::Chain(const Arm& arm, uint32_t frame)
    : jacobian_(arm.dim), step_(arm.dim), moves_(arm.dim), periodic_(arm.dim, true) {
  if (frame > arm.joints.size()) throw std::invalid_argument("the arm lacks that frame");
  for (; frame != 0; frame = arm.joints[frame - 1].parent) {
    joints_.insert(joints_.begin(), &arm.joints[frame - 1]);
    moves_[joints_[0]->variable] = true;
  }
  frames_.resize(joints_.size());
  for (const ArmJoint& joint : arm.joints) {
    if (joint.prismatic || joint.scale != std::round(joint.scale))
      periodic_[joint.variable] = false;
  }
}

Transform Chain::move_to(const double* state, const Transform& tool) {
  Transform at;
  for (size_t j = 0; j < joints_.size(); ++j) {
    const ArmJoint& joint = *joints_[j];
    const double position = joint.scale * state[joint.variable] + joint.offset;
    at = at * Transform::from_rows(&joint.origin[0][0]);
    if (joint.prismatic) {
      at.origin = at.origin + at.z * position;
    } else {
      const double s = std::sin(position), c = std::cos(position);
      at = {at.x * c + at.y * s, at.y * c - at.x * s, at.z, at.origin};
    }
    frames_[j] = at;
  }
  at = at * tool;
  std::fill(jacobian_.begin(), jacobian_.end(), Twist{});
  for (size_t j = 0; j < joints_.size(); ++j) {
    const ArmJoint& joint = *joints_[j];
    const Vec axis = frames_[j].z * joint.scale;
    const Vec move = joint.prismatic ? axis : cross(axis, at.origin - frames_[j].origin);
    Twist& column = jacobian_[joint.variable];
    for (int i = 0; i < 3; ++i) {
      column[i] += move[i];
      column[3 + i] += joint.prismatic ? 0 : axis[i] * kTurnWeight;
    }
  }
  return at;
}

// Eliminates in J Jᵀ + damping, which is positive definite.
void Chain::factor(double damping) {
  double m[6][6] = {};
  for (const Twist& column : jacobian_) {
    for (int i = 0; i < 6; ++i) {
      for (int j = 0; j < 6; ++j) m[i][j] += column[i] * column[j];
    }
  }
  for (int i = 0; i < 6; ++i) {
    m[i][i] = 1 / (m[i][i] + damping);
    for (int row = i + 1; row < 6; ++row) {
      m[row][i] = m[i][row] * m[i][i];
      for (int j = row; j < 6; ++j) m[row][j] -= m[row][i] * m[i][j];
    }
  }
  std::memcpy(factors_, m, sizeof m);
}

// Jᵀ (J Jᵀ + damping)⁻¹ error.
void Chain::solve_step(const Twist& error) {
  const auto& m = factors_;
  Twist y = error;
  for (int i = 0; i < 6; ++i) {
    for (int row = i + 1; row < 6; ++row) y[row] -= m[row][i] * y[i];
  }
  for (int i = 6; i-- > 0;) {
    for (int j = i + 1; j < 6; ++j) y[i] -= m[i][j] * y[j];
    y[i] *= m[i][i];
  }
  for (size_t k = 0; k < step_.size(); ++k) {
    step_[k] = 0;
    for (int i = 0; i < 6; ++i) step_[k] += jacobian_[k][i] * y[i];
  }
}

// The damping follows the error (Sugihara, 2011), so the last steps are Newton's.
bool Chain::converge(const PoseQuery& query, const Transform& pose, double* state) {
  double checkpoint = kInfinity;
  for (int iteration = 0; iteration < kMostIterations; ++iteration) {
    const Transform at = move_to(state, query.tool);
    const Vec move = pose.origin - at.origin;
    const Vec turn = query.turns ? turn_between(at, pose) * kTurnWeight : Vec{};
    const double square = dot(move, move) + dot(turn, turn);
    if (square < kTolerance * kTolerance) return true;
    if (iteration % kPatience == 0) {
      if (square > 0.5 * checkpoint) return false;
      checkpoint = square;
    }
    for (Twist& column : jacobian_) {
      if (!query.turns) column[3] = column[4] = column[5] = 0;
    }
    const Twist error{move.x, move.y, move.z, turn.x, turn.y, turn.z};
    const double damping = 0.1 * square + 1e-10;
    factor(damping);
    solve_step(error);
    // The other joints make up for one that its limit holds.
    bool held = false;
    for (size_t i = 0; i < step_.size(); ++i) {
      const bool at_limit = step_[i] < 0 ? state[i] <= query.lows[i] : state[i] >= query.highs[i];
      const bool wraps = periodic_[i] && query.highs[i] - query.lows[i] >= 2 * kPi - 1e-3;
      if (at_limit && !wraps) jacobian_[i] = {}, held = true;
    }
    if (held) factor(damping), solve_step(error);
    for (size_t i = 0; i < step_.size(); ++i) {
      const double low = query.lows[i], high = query.highs[i], moved = state[i] + step_[i];
      const double round = moved + (moved < low ? 2 : -2) * kPi;
      const bool wraps =
          periodic_[i] && (moved < low || moved > high) && round >= low && round <= high;
      state[i] = wraps ? round : std::clamp(moved, low, high);
    }
  }
  return false;
}

// Takes whole turns off the joints, as far as their limits allow.
void Chain::bring_near(const PoseQuery& query, double* state) const {
  for (size_t i = 0; i < step_.size(); ++i) {
    const auto turns = [&](double to) { return (to - state[i]) / (2 * kPi); };
    const double fewest = std::ceil(turns(query.lows[i])), most = std::floor(turns(query.highs[i]));
    if (periodic_[i])
      state[i] += 2 * kPi * std::clamp(std::round(turns(query.near[i])), fewest, most);
  }
}

States Chain::solve(const PoseQuery& query, const Checker* checker) {
  const size_t dim = step_.size(), poses = query.poses.size();
  States found(dim);
  Random random(query.seed);
  std::vector<double> state(dim);
  for (size_t attempt = 0; attempt < (found.empty() ? query.most : query.enough); ++attempt) {
    for (size_t i = 0; i < dim; ++i) {
      const bool kept = attempt < poses || !moves_[i];
      state[i] = kept ? std::clamp(query.near[i], query.lows[i], query.highs[i])
                      : random.uniform(query.lows[i], query.highs[i]);
    }
    if (!converge(query, query.poses[attempt % poses], state.data())) continue;
    bring_near(query, state.data());
    bool usable = true;
    for (size_t k = 0; k < found.size(); ++k)
      usable &= distance(found[k], state.data(), dim) > kSameState;
    if (usable && checker) checker->states_free(state.data(), 1, &usable);
    if (usable) found.push_back(state.data());
    if (found.size() >= query.wanted && attempt + 1 >= poses) break;
  }
  return found;
}

void Chain::unit_moves(const double* state, States& out) {
  const Transform at = move_to(state, {});
  factor(1e-3);
  out.clear();
  for (const bool turns : {false, true}) {
    for (const auto [x, y, z] : {at.x, at.y, at.z}) {
      solve_step(turns ? Twist{0, 0, 0, x, y, z} : Twist{x, y, z});
      out.push_back(step_.data());
    }
  }
}

void Chain::aim(Vec direction, Vec target, double angle, double* state) {
  for (int iteration = 0; iteration < 8; ++iteration) {
    const Vec now = move_to(state, {}).rotate(direction), sine = cross(now, target);
    const double excess = std::atan2(norm(sine), dot(now, target)) - angle;
    if (excess < 0.1 * angle || norm(sine) == 0) return;
    // Only the turn towards the target counts.
    const Vec axis = sine * (1 / norm(sine));
    for (Twist& column : jacobian_) column = {dot(axis, Vec::from(&column[3]))};
    factor(1e-3);
    solve_step({std::min(excess, 0.5) * kTurnWeight});
    for (size_t i = 0; i < step_.size(); ++i) state[i] += step_[i];
  }
}

}  // namespace planrl
