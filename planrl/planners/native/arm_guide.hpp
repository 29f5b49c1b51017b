// Moves that suit an arm: those of a hand that keeps its orientation.
#pragma once

#include <vector>

#include "arm.hpp"
#include "chain.hpp"
#include "guide.hpp"

namespace planrl {

class ArmGuide final : public Guide {
 public:
  ArmGuide(const Arm& arm, const std::vector<Limit>& limits);

  void project(double* state) override;
  bool propose(const double* state, Random& random, States& ways) override;

 private:
  States basis_;
  std::vector<Chain> hands_;
  std::vector<std::pair<Chain, Limit>> aims_;
};

}  // namespace planrl
