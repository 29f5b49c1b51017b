// The vectorised inner loops, and the choice of their width at run time.
//
// Each lane does the same IEEE operations in the same order, so all widths give the same bits.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "arm_scene.hpp"

namespace planrl {

// Points are stored in blocks of kBlock as [block, dim + 1, kBlock] floats. The extra row holds
// each point's squared reach, and unused slots hold NaN.
constexpr size_t kBlock = 16;

struct Kernels {
  const char* name;

  // Squared distance from `query` to every slot of the blocks.
  void (*squared_distances)(const float* blocks, size_t block_count, size_t dim, const float* query,
                            float* out);

  // The first of the points nearest to `query`.
  size_t (*nearest)(const float* blocks, size_t block_count, size_t dim, const float* query);

  // The points within the query's reach, or their own, of the query. Returns their number; the
  // outputs need room for every slot and one block more.
  size_t (*within_reach)(const float* blocks, size_t block_count, size_t dim, const float* query,
                         float squared_reach, uint32_t* indices, float* distances);

  // The same for boxes, whose blocks hold dim lows, dim highs and the longest squared reach inside.
  size_t (*boxes_within_reach)(const float* blocks, size_t block_count, size_t dim,
                               const float* query, float squared_reach, uint32_t* indices);

  void (*arm_states_free)(const ArmScene& scene, void* scratch, const double* states, size_t count,
                          bool* free);

  // Tests steps + 1 evenly spaced states.
  bool (*arm_steps_free)(const ArmScene& scene, void* scratch, const Motion& motion, size_t steps,
                         bool rake);

  // Tests those between the ends, of two steps or more, with room for a share of a step's travel.
  bool (*arm_steps_roomy)(const ArmScene& scene, void* scratch, const Motion& motion, size_t steps,
                          float share);

  // How many such steps can be taken from the first state before one collides.
  size_t (*arm_free_steps)(const ArmScene& scene, void* scratch, const Motion& motion,
                           size_t steps);

  // Tests the states at some times. `times` has room for a block more, here and below.
  bool (*arm_times_free)(const ArmScene& scene, void* scratch, const Motion& motion,
                         const float* times, size_t count);

  // Keeps the times within `span` of which the motion may collide, and returns their number.
  size_t (*arm_keep_doubtful)(const ArmScene& scene, void* scratch, const Motion& motion,
                              float span, float* times, size_t count);
};

// Those that this processor can run, widest first. The last is the scalar reference.
const std::vector<const Kernels*>& supported_kernels();

// The widest, unless `use_kernels` has chosen another.
const Kernels& kernels();
void use_kernels(const Kernels& choice);

}  // namespace planrl
