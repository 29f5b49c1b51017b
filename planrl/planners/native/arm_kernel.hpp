// Tests of an arm's states and motions, a vector of states at a time. Part of kernels.cpp.
#pragma once

#include "arm_lanes.hpp"

namespace planrl {
namespace {

// The fractions of steps first, first + spacing, ... of `steps`, none past the end.
inline Floats fractions(size_t first, size_t spacing, size_t steps) {
  Floats lanes{};
  for (size_t lane = 0; lane < kLanes; ++lane) lanes[lane] = static_cast<float>(lane);
  const Floats last = splat(static_cast<float>(steps));
  return min(lanes * static_cast<float>(spacing) + static_cast<float>(first), last) / last;
}

void arm_states_free(const ArmScene& scene, void* scratch, const double* states, size_t count,
                     bool* free) {
  ArmLanes<Wanted::kAll> arm(scene, scratch);
  for (size_t first = 0; first < count; first += kLanes) {
    const size_t used = count - first < kLanes ? count - first : kLanes;
    for (size_t i = 0; i < scene.dim; ++i) {
      arm.state()[i] = splat(static_cast<float>(states[first * scene.dim + i]));
      for (size_t lane = 1; lane < used; ++lane) {
        arm.state()[i][lane] = static_cast<float>(states[(first + lane) * scene.dim + i]);
      }
    }
    const unsigned hit = arm.collisions(used);
    for (size_t lane = 0; lane < used; ++lane) free[first + lane] = !(hit >> lane & 1);
  }
}

// With `rake`, the lanes are first spread along the whole segment like the teeth of a rake, which
// finds most collisions. Then they take consecutive states, so that bounds rule out the same things
// in every lane. Those passes work inwards from both ends, where a segment is likeliest to be
// hemmed in.
template <class Lanes>
bool steps_free(Lanes arm, const Motion& motion, size_t first, size_t last, size_t steps,
                bool rake) {
  const auto collides = [&](size_t from, size_t spacing) {
    arm.move_to(motion, fractions(first + from, spacing, steps));
    return arm.collisions((last - first - from) / spacing + 1) != 0;
  };

  const size_t passes = (last - first) / kLanes + 1;
  if (rake && passes > 2 && collides(passes / 2, passes)) return false;
  for (size_t i = 0; i < passes; ++i) {
    if (collides((i % 2 ? i / 2 : passes - 1 - i / 2) * kLanes, 1)) return false;
  }
  return true;
}

bool arm_steps_free(const ArmScene& scene, void* scratch, const Motion& motion, size_t steps,
                    bool rake) {
  return steps_free(ArmLanes<Wanted::kAny>(scene, scratch), motion, 0, steps, steps, rake);
}

bool arm_steps_roomy(const ArmScene& scene, void* scratch, const Motion& motion, size_t steps,
                     float share) {
  const ArmLanes<Wanted::kAny, true> arm(scene, scratch, motion.speeds, share / steps);
  return steps_free(arm, motion, 1, steps - 1, steps, true);
}

size_t arm_free_steps(const ArmScene& scene, void* scratch, const Motion& motion, size_t steps) {
  ArmLanes<Wanted::kFirst> arm(scene, scratch);
  for (size_t done = 0; done < steps; done += kLanes) {
    arm.move_to(motion, fractions(done + 1, 1, steps));
    if (const unsigned hit = arm.collisions(steps - done)) return done + __builtin_ctz(hit);
  }
  return steps;
}

bool arm_times_free(const ArmScene& scene, void* scratch, const Motion& motion, const float* times,
                    size_t count) {
  ArmLanes<Wanted::kAny> arm(scene, scratch);
  for (size_t first = 0; first < count; first += kLanes) {
    arm.move_to(motion, load(times + first));
    if (arm.collisions(count - first)) return false;
  }
  return true;
}

size_t arm_keep_doubtful(const ArmScene& scene, void* scratch, const Motion& motion, float span,
                         float* times, size_t count) {
  ArmLanes<Wanted::kAll, true> arm(scene, scratch, motion.speeds, span);
  size_t kept = 0;
  for (size_t first = 0; first < count; first += kLanes) {
    const Floats t = load(times + first);
    arm.move_to(motion, t);
    for (unsigned hit = arm.collisions(count - first); hit; hit &= hit - 1) {
      times[kept++] = t[__builtin_ctz(hit)];
    }
  }
  return kept;
}

}  // namespace
}  // namespace planrl
