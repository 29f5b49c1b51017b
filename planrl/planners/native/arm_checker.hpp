// An arm among shapes, meshes and point clouds, checked in joint space.
#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "arm.hpp"
#include "checker.hpp"
#include "cloud.hpp"

namespace planrl {

struct Surroundings {
  std::vector<Shape> shapes;
  std::vector<std::shared_ptr<const Solid>> meshes = {};
  std::vector<std::shared_ptr<const Cloud>> clouds = {};
  std::vector<Limit> limits = {};
  // [shapes and then meshes, balls in the order given to the arm], or empty: the clearance of each
  // pair in place of the usual one. A negative one leaves the pair out.
  std::vector<float> clearances = {};
};

struct ArmSettings {
  double clearance, self_clearance;  // in metres, from the surroundings and between links
  double resolution;                 // the longest step in joint space, where states are sampled
  bool certify;                      // Otherwise segments are only sampled.
};

class ArmChecker final : public Checker {
 public:
  ArmChecker(std::shared_ptr<const Arm> arm, Surroundings surroundings,
             const ArmSettings& settings);
  ArmChecker(const ArmChecker&) = delete;  // scene_ points into this object

  size_t dim() const override { return arm_->dim; }
  void states_free(const double* states, size_t count, bool* free) const override;
  bool segment_free(const double* a, const double* b) const override;
  bool segment_roomy(const double* a, const double* b) const override;
  bool roomy_is_sure() const override { return !settings_.certify; }
  double free_fraction(const double* a, const double* b) const override;
  bool segment_rest_free(const double* a, const double* b) const override;
  std::unique_ptr<Guide> guide() const override;

  // The parabola that `Motion` describes.
  bool curve_free(const double* a, const double* b, const double* bend) const;

 private:
  bool motion_free(Motion motion, bool glanced) const;
  void* scratch() const;

  std::shared_ptr<const Arm> arm_;
  Surroundings around_;
  ArmSettings settings_;
  Levers levers_;
  std::deque<Solid> solids_;  // those of the shapes
  std::vector<Obstacle> obstacles_;
  std::vector<float> hulls_;
  std::vector<CloudView> clouds_;
  ArmScene scene_;
};

}  // namespace planrl
