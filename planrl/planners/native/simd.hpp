// A vector of PLANRL_LANES floats, for the kernels that are compiled once for each width.
//
// Everything here has internal linkage. An inline function shared with other files, std::min
// included, could be linked in its AVX-512 form and then run on a processor without AVX-512.
#pragma once

#include <cstdint>

#if defined(__SSE2__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

namespace planrl {
namespace {

constexpr unsigned kLanes = PLANRL_LANES;
constexpr unsigned kAllLanes = (1u << kLanes) - 1;

typedef float Floats __attribute__((vector_size(4 * kLanes)));
typedef uint32_t Bits __attribute__((vector_size(4 * kLanes)));

inline Floats splat(float value) { return value - Floats{}; }

inline Floats load(const float* values) {
  Floats vector;
  __builtin_memcpy(&vector, values, sizeof vector);
  return vector;
}

inline void store(Floats vector, float* values) {
  __builtin_memcpy(values, &vector, sizeof vector);
}

inline Floats abs(Floats a) { return (Floats)((Bits)a & 0x7fffffffu); }

// `at_most` sets bit i where a[i] <= b[i].
#if PLANRL_LANES == 16
inline Floats min(Floats a, Floats b) { return _mm512_maskz_min_ps(0xffff, a, b); }
inline Floats max(Floats a, Floats b) { return _mm512_maskz_max_ps(0xffff, a, b); }
inline Floats sqrt(Floats a) { return _mm512_maskz_sqrt_ps(0xffff, a); }
inline unsigned at_most(Floats a, Floats b) { return _mm512_cmp_ps_mask(a, b, _CMP_LE_OQ); }
#elif PLANRL_LANES == 8
inline Floats min(Floats a, Floats b) { return _mm256_min_ps(a, b); }
inline Floats max(Floats a, Floats b) { return _mm256_max_ps(a, b); }
inline Floats sqrt(Floats a) { return _mm256_sqrt_ps(a); }
inline unsigned at_most(Floats a, Floats b) { return _mm256_movemask_ps((Floats)(a <= b)); }
#elif PLANRL_LANES == 4 && defined(__SSE2__)
inline Floats min(Floats a, Floats b) { return _mm_min_ps(a, b); }
inline Floats max(Floats a, Floats b) { return _mm_max_ps(a, b); }
inline Floats sqrt(Floats a) { return _mm_sqrt_ps(a); }
inline unsigned at_most(Floats a, Floats b) { return _mm_movemask_ps(_mm_cmple_ps(a, b)); }
#elif PLANRL_LANES == 4 && defined(__aarch64__)
inline Floats min(Floats a, Floats b) { return vminq_f32(a, b); }
inline Floats max(Floats a, Floats b) { return vmaxq_f32(a, b); }
inline Floats sqrt(Floats a) { return vsqrtq_f32(a); }
inline unsigned at_most(Floats a, Floats b) {
  return vaddvq_u32((Bits)(a <= b) & Bits{1, 2, 4, 8});
}
#else
inline Floats min(Floats a, Floats b) { return a[0] < b[0] ? a : b; }
inline Floats max(Floats a, Floats b) { return a[0] > b[0] ? a : b; }
inline Floats sqrt(Floats a) { return Floats{__builtin_sqrtf(a[0])}; }
inline unsigned at_most(Floats a, Floats b) { return a[0] <= b[0]; }
#endif

inline float largest(Floats a) {
#if PLANRL_LANES >= 4
  __attribute__((vector_size(16))) float quads[kLanes / 4], most;
  __builtin_memcpy(quads, &a, sizeof a);
  most = quads[0];
  for (unsigned i = 1; i < kLanes / 4; ++i) most = quads[i] > most ? quads[i] : most;
  const float low = most[0] > most[1] ? most[0] : most[1],
              high = most[2] > most[3] ? most[2] : most[3];
  return low > high ? low : high;
#else
  return a[0];
#endif
}

// Packs the lanes whose bit is set at the front of `indices` (first + lane) and of `values`, and
// returns their number. Both need room for a whole vector.
inline unsigned compress(unsigned lanes, uint32_t first, Floats vector, uint32_t* indices,
                         float* values) {
#if PLANRL_LANES == 16
  const Bits all = Bits{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15} + first;
  _mm512_storeu_si512(indices, _mm512_maskz_compress_epi32(lanes, (__m512i)all));
  _mm512_storeu_ps(values, _mm512_maskz_compress_ps(lanes, vector));
  return __builtin_popcount(lanes);
#else
  unsigned count = 0;
  for (; lanes; lanes &= lanes - 1, ++count) {
    const unsigned lane = __builtin_ctz(lanes);
    indices[count] = first + lane;
    values[count] = vector[lane];
  }
  return count;
#endif
}

}  // namespace
}  // namespace planrl
