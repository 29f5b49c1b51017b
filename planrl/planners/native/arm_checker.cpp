#include "arm_checker.hpp"

#include <algorithm>
#include <cmath>

#include "arm_guide.hpp"
#include "kernels.hpp"
#include "path.hpp"
#include "point_set.hpp"

namespace planrl {
namespace {

// In metres: how far the fastest point may move within one of the first pieces of a motion.
constexpr double kFirstPiece = 0.08;
// The same between the samples of a roomy segment, and the share of it that they keep clear.
constexpr double kRoomyStep = 0.06, kRoomyShare = 0.1;
constexpr size_t kPieces = 4;
// Past this many doubtful pieces a motion is refused, which bounds the time of one test.
constexpr size_t kMostDoubts = 4096;

Obstacle to_obstacle(const Solid& solid, Obstacle::Kind kind, double radius, bool is_mesh) {
  const auto& [frame, half] = solid.bounds();
  Obstacle obstacle{kind, {}, {}, {}, float(radius), &solid, is_mesh};
  for (int i = 0; i < 3; ++i) {
    obstacle.center[i] = frame.origin[i];
    obstacle.axes[0][i] = frame.x[i], obstacle.axes[1][i] = frame.y[i],
    obstacle.axes[2][i] = frame.z[i];
    if (kind == Obstacle::kBox) obstacle.half[i] = half[i] + (is_mesh ? kBoundSlack : 0);
  }
  if (kind != Obstacle::kBox) obstacle.half[0] = half.x - (kind == Obstacle::kCapsule ? radius : 0);
  return obstacle;
}

std::vector<float> hulls_of(const std::vector<Obstacle>& obstacles) {
  const size_t slots = (obstacles.size() + kBlock - 1) / kBlock * kBlock;
  std::vector<float> hulls(slots * kHullRows);
  for (size_t o = 0; o < slots; ++o) {
    const bool used = o < obstacles.size();
    const Obstacle obstacle = used ? obstacles[o] : Obstacle{};
    size_t row = 0;
    const auto put = [&](float value) { hulls[slot(o, row++, kHullRows)] = value; };
    for (const float value : obstacle.center) put(value);
    for (int axis = 0; axis < 3; ++axis) {
      for (const float value : obstacle.axes[axis]) put(value);
      put(used ? (obstacle.half[axis] + obstacle.radius) * 1.001f + kBoundSlack : -INFINITY);
    }
  }
  return hulls;
}

}  // namespace

ArmChecker::ArmChecker(std::shared_ptr<const Arm> arm, Surroundings surroundings,
                       const ArmSettings& settings)
    : arm_(std::move(arm)),
      around_(std::move(surroundings)),
      settings_(settings),
      levers_(arm_->levers) {
  for (const Shape& shape : around_.shapes) {
    const Solid& solid = solids_.emplace_back(shape);
    obstacles_.push_back(to_obstacle(solid, Obstacle::Kind(shape.kind), shape.radius, false));
  }
  for (const auto& mesh : around_.meshes)
    obstacles_.push_back(to_obstacle(*mesh, Obstacle::kBox, 0, true));
  hulls_ = hulls_of(obstacles_);
  for (const auto& cloud : around_.clouds) {
    if (cloud->size() > 0) clouds_.push_back(cloud->view());
  }
  const Arm& a = *arm_;
  for (Limit& limit : around_.limits) {
    if (limit.frame > a.joints.size()) throw std::invalid_argument("the arm lacks a limit's frame");
    const float* v = limit.vector;
    limit.speed = limit.is_point
                      ? levers_.add_points(a.joints, limit.frame, {{{v[0], v[1], v[2]}, 0}})
                      : levers_.add_direction(a.joints, limit.frame);
  }
  if (const std::vector<float> given = around_.clearances; !given.empty()) {
    const size_t balls = a.balls.size();
    if (given.size() != obstacles_.size() * balls)
      throw std::invalid_argument("each pair needs a clearance");
    for (size_t i = 0; i < given.size(); ++i)
      around_.clearances[i / balls * balls + a.places[i % balls]] = given[i];
    for (size_t o = 0; o < obstacles_.size(); ++o)
      obstacles_[o].clearances = around_.clearances.data() + o * balls;
  }
  scene_ = {a.dim,
            a.joints.size(),
            a.balls.size(),
            a.groups.size(),
            a.pairs.size(),
            a.joints.data(),
            a.balls.data(),
            a.groups.data(),
            a.pairs.data(),
            a.checks.data(),
            a.partners.data(),
            obstacles_.size(),
            clouds_.size(),
            around_.limits.size(),
            obstacles_.data(),
            hulls_.data(),
            clouds_.data(),
            around_.limits.data(),
            float(settings.clearance),
            float(settings.self_clearance)};
}

void ArmChecker::states_free(const double* states, size_t count, bool* free) const {
  kernels().arm_states_free(scene_, scratch(), states, count, free);
}

bool ArmChecker::segment_free(const double* a, const double* b) const {
  return curve_free(a, b, nullptr);
}

bool ArmChecker::curve_free(const double* a, const double* b, const double* bend) const {
  return motion_free({a, b, bend, nullptr}, false);
}

bool ArmChecker::segment_rest_free(const double* a, const double* b) const {
  return motion_free({a, b, nullptr, nullptr}, true);
}

// Between two samples an arm cuts into an obstacle by far less than it travels.
bool ArmChecker::segment_roomy(const double* a, const double* b) const {
  if (!settings_.certify) return segment_free(a, b);
  thread_local std::vector<float> speeds;
  Motion motion{a, b, nullptr, nullptr};
  const size_t steps = count_steps(levers_.speeds(arm_->joints, motion, speeds), kRoomyStep);
  motion.speeds = speeds.data();
  return kernels().arm_steps_roomy(scene_, scratch(), motion, steps + 1, kRoomyShare);
}

double ArmChecker::free_fraction(const double* a, const double* b) const {
  return double(kernels().arm_free_steps(scene_, scratch(), {a, b, nullptr, nullptr}, kGlance)) /
         kGlance;
}

// The motion is cut into pieces. A piece is free if its middle is further from everything than the
// arm can move within it. The others are cut again, until that distance is lost in rounding.
bool ArmChecker::motion_free(Motion motion, bool glanced) const {
  const Kernels& kernel = kernels();
  void* room = scratch();
  if (!settings_.certify) {
    const size_t steps = count_steps(distance(motion.a, motion.b, dim()), settings_.resolution);
    return kernel.arm_steps_free(scene_, room, motion, steps, !glanced);
  }
  // Besides refusing most motions, this finds one that lies wholly inside a solid.
  if (!glanced && !kernel.arm_steps_free(scene_, room, motion, kGlance - 1, false)) return false;

  thread_local std::vector<float> speeds, times;
  const float fastest = levers_.speeds(arm_->joints, motion, speeds);
  motion.speeds = speeds.data();
  size_t count = kGlance * count_steps(fastest, kGlance * kFirstPiece);
  float span = 0.5f / count;
  times.resize(std::max(times.size(), std::max(count, kPieces * kMostDoubts) + kBlock));
  for (size_t i = 0; i < count; ++i) times[i] = (2 * i + 1) * span;
  for (bool first = true;; first = false) {
    count = kernel.arm_keep_doubtful(scene_, room, motion, span, times.data(), count);
    if (count == 0) return true;
    if (fastest * span < kRounding || count > kMostDoubts) return false;
    // The first pieces are about as far apart as the states of the glance were.
    if (!first && !kernel.arm_times_free(scene_, room, motion, times.data(), count)) return false;
    span /= kPieces;
    for (size_t i = count; i-- > 0;) {
      const float middle = times[i];
      for (size_t k = 0; k < kPieces; ++k)
        times[kPieces * i + k] = middle + (2.0f * k + 1 - kPieces) * span;
    }
    count *= kPieces;
  }
}

std::unique_ptr<Guide> ArmChecker::guide() const {
  return std::make_unique<ArmGuide>(*arm_, around_.limits);
}

// Room for ArmLanes at the widest: the state, 12 values a frame, 3 a ball, and 3 and a flag a
// group.
void* ArmChecker::scratch() const {
  struct alignas(64) Vector {
    float lanes[kBlock];
  };
  thread_local std::vector<Vector> vectors;
  const size_t needed =
      scene_.dim + 12 * (scene_.joint_count + 1) + 3 * scene_.ball_count + 4 * scene_.group_count;
  if (vectors.size() < needed) vectors.resize(needed);
  return vectors.data();
}

}  // namespace planrl
