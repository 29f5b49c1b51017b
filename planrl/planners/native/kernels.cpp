// Compiled once for each instruction set, which PLANRL_ISA names.
#include "kernels.hpp"

#include "arm_kernel.hpp"
#include "simd.hpp"

namespace planrl {
namespace {

inline Floats squared_distance(const float* points, size_t dim, const float* query) {
  Floats sum{};
  for (size_t i = 0; i < dim; ++i) {
    const Floats difference = load(points + i * kBlock) - query[i];
    sum += difference * difference;
  }
  return sum;
}

void squared_distances(const float* blocks, size_t block_count, size_t dim, const float* query,
                       float* out) {
  for (size_t block = 0; block < block_count; ++block, blocks += (dim + 1) * kBlock) {
    for (size_t lane = 0; lane < kBlock; lane += kLanes) {
      store(squared_distance(blocks + lane, dim, query), out + block * kBlock + lane);
    }
  }
}

size_t nearest(const float* blocks, size_t block_count, size_t dim, const float* query) {
  Floats least = splat(__builtin_inff());
  size_t best = 0;
  for (size_t block = 0; block < block_count; ++block, blocks += (dim + 1) * kBlock) {
    for (size_t lane = 0; lane < kBlock; lane += kLanes) {
      const Floats square = squared_distance(blocks + lane, dim, query);
      for (unsigned near = at_most(square, least); near; near &= near - 1) {
        const unsigned i = __builtin_ctz(near);
        if (square[i] < least[0]) least = splat(square[i]), best = block * kBlock + lane + i;
      }
    }
  }
  return best;
}

size_t within_reach(const float* blocks, size_t block_count, size_t dim, const float* query,
                    float squared_reach, uint32_t* indices, float* distances) {
  size_t count = 0;
  for (size_t block = 0; block < block_count; ++block, blocks += (dim + 1) * kBlock) {
    for (size_t lane = 0; lane < kBlock; lane += kLanes) {
      const Floats square = squared_distance(blocks + lane, dim, query);
      const Floats reach = max(load(blocks + dim * kBlock + lane), splat(squared_reach));
      count += compress(at_most(square, reach), block * kBlock + lane, square, indices + count,
                        distances + count);
    }
  }
  for (size_t i = 0; i < count; i += kLanes) store(sqrt(load(distances + i)), distances + i);
  return count;
}

size_t boxes_within_reach(const float* blocks, size_t block_count, size_t dim, const float* query,
                          float squared_reach, uint32_t* indices) {
  size_t count = 0;
  for (size_t block = 0; block < block_count; ++block, blocks += (2 * dim + 1) * kBlock) {
    for (size_t lane = 0; lane < kBlock; lane += kLanes) {
      const auto row = [&](size_t i) { return load(blocks + i * kBlock + lane); };
      Floats square{};
      for (size_t i = 0; i < dim; ++i) {
        const Floats gap = max(Floats{}, max(row(i) - query[i], query[i] - row(dim + i)));
        square += gap * gap;
      }
      float unused[kLanes];
      count += compress(at_most(square, max(splat(squared_reach), row(2 * dim))),
                        block * kBlock + lane, square, indices + count, unused);
    }
  }
  return count;
}

}  // namespace

#define PLANRL_QUOTE(name) #name
#define PLANRL_NAME(name) PLANRL_QUOTE(name)

namespace PLANRL_ISA {
extern const Kernels kKernels = {
    PLANRL_NAME(PLANRL_ISA), squared_distances, nearest,          within_reach,
    boxes_within_reach,      arm_states_free,   arm_steps_free,   arm_steps_roomy,
    arm_free_steps,          arm_times_free,    arm_keep_doubtful};
}

}  // namespace planrl
