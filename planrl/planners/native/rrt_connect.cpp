#include "rrt_connect.hpp"

#include <algorithm>
#include <numeric>

namespace planrl {
namespace {

// Lengths are in units of this share of the bounds' diagonal: about a radian for an arm.
constexpr double kUnitsPerDiagonal = 15;
constexpr double kLongestStep = 2, kShortestStep = 0.7;
constexpr double kProbeStep = 0.55, kLongestEscape = 1.55, kShortestEscape = 0.65;
constexpr double kShortestApproach = 1.5;
// A blocked step ends at this share of its free part, since little can start from a contact.
constexpr double kKept = 0.85;
// A vertex with more failures is often passed over, and tries shorter steps.
constexpr double kPatience = 6;
constexpr size_t kMostHalvings = 10;
// After this many edges have failed their full check, each gets that before it is added.
constexpr size_t kMostSurprises = 8;

}  // namespace

RRTConnect::RRTConnect(const Problem& problem, const Checker& checker, Deadline& deadline,
                       uint64_t seed)
    : problem_(problem),
      checker_(checker),
      deadline_(deadline),
      random_(seed),
      guide_(checker.guide()),
      weights_(guide_->weights),
      target_(problem.dim()),
      next_(problem.dim()),
      probes_(problem.dim()) {
  probes_.resize(kGlance);
  const double heaviest = std::max(*std::max_element(weights_.begin(), weights_.end()), 1e-9);
  double square = 0;
  for (size_t i = 0; i < problem.dim(); ++i) {
    // A wrist moves little, but still has to be turned. Roots round alike in every library.
    const double root = std::sqrt(std::max(weights_[i] / heaviest, 0.05));
    weights_[i] = root * std::sqrt(root);
    const double range = std::min(problem.highs[i] - problem.lows[i], guide_->longest_range);
    square += range * range;
  }
  unit_ = std::sqrt(square) / kUnitsPerDiagonal;
}

Path RRTConnect::search(size_t iterations, double bound, double time_share) {
  const size_t dim = problem_.dim();
  bound_ = bound;
  Side start{SearchTree(weights_)}, goals{SearchTree(weights_)};
  start.tree.add(problem_.start.data(), kNoVertex, true);
  for (size_t i = 0; i < problem_.goals.size(); ++i)
    goals.tree.add(problem_.goals[i], kNoVertex, true);

  Path path(dim);
  for (iteration_ = 0; iteration_ < iterations && !deadline_.spent_lately(time_share);
       ++iteration_) {
    const bool forward = start.freedom() < goals.freedom();
    Side &side = forward ? start : goals, &other = forward ? goals : start;
    for (size_t i = 0; i < dim; ++i)
      target_[i] = random_.uniform(problem_.lows[i], problem_.highs[i]);
    const Vertex tip = grow(side.tree, choose(side.tree));
    ++side.tries;
    if (tip == kNoVertex) continue;
    ++side.successes;
    const Vertex met = connect(side.tree, tip, other.tree);
    if (met == kNoVertex) continue;

    const std::vector<Vertex> out = start.tree.branch(forward ? tip : met);
    for (auto v = out.rbegin(); v != out.rend(); ++v) path.push_back(start.tree.state(*v));
    for (const Vertex v : goals.tree.branch(forward ? met : tip))
      path.push_back(goals.tree.state(v));
    break;
  }
  return path;
}

// The vertex nearest the target often faces a wall, so one that has failed less may replace it.
Vertex RRTConnect::choose(SearchTree& tree) {
  Vertex v = tree.nearest(target_.data());
  if (tree[v].failures == 0 || random_.below(3) == 0) return v;
  for (int i = 0; i < 3; ++i) {
    const Vertex other = random_.below(tree.size());
    if (!tree[other].cut && tree[other].failures < tree[v].failures) v = other;
  }
  return v;
}

Vertex RRTConnect::grow(SearchTree& tree, Vertex v) {
  const double failures = tree[v].failures;
  double unit = unit_;
  if (random_.uniform() * failures > kPatience) {
    if (tree.living() > kPatience && random_.below(4) > 0) return kNoVertex;
    unit /= 1 << random_.below(std::min<size_t>(kMostHalvings, 1 + failures / kPatience) + 1);
  }
  const bool tight = random_.uniform() * (failures + 1) > 0.8;
  return tight ? feel_way_out(tree, v, unit) : head_for_target(tree, v, unit);
}

// Fewer moving joints meet fewer things, so some steps move one limb, or half of the coordinates.
Vertex RRTConnect::head_for_target(SearchTree& tree, Vertex v, double unit) {
  const size_t dim = problem_.dim(), moved = random_.below(dim);
  const bool one_limb = random_.uniform() < 0.65, some = random_.uniform() < 0.4;
  const double* from = tree.state(v);
  for (size_t i = 0; i < dim; ++i) {
    const bool idle = (one_limb && guide_->limbs[i] != guide_->limbs[moved]) ||
                      (some && i != moved && random_.below(2));
    if (idle) target_[i] = from[i];
  }
  const double most = std::min(kLongestStep * unit, distance(from, target_.data(), dim));
  return extend(tree, v, target_.data(), most, kShortestStep * unit);
}

// One call tries a short step in each of many ways. Of the free ones, that which leads most towards
// the target and away from the parent is followed.
Vertex RRTConnect::feel_way_out(SearchTree& tree, Vertex v, double unit) {
  const size_t dim = problem_.dim();
  const double* from = tree.state(v);
  if (random_.below(4) == 0 || !guide_->propose(from, random_, probes_)) draw_ways(from);
  for (size_t k = 0; k < kGlance; ++k) {
    double* probe = probes_[k];
    const double scale =
        kProbeStep * unit / std::sqrt(std::inner_product(probe, probe + dim, probe, 1e-12));
    for (size_t i = 0; i < dim; ++i) probe[i] = from[i] + scale * probe[i];
    keep_valid(probe);
  }
  bool free[kGlance];
  checker_.states_free(probes_.data(), kGlance, free);
  tree[v].failures += 0.5;

  const double* parent = tree[v].parent == kNoVertex ? from : tree.state(tree[v].parent);
  const double ahead = 1 / (distance(from, target_.data(), dim) + 1e-9 * unit),
               away = 1.3 / (distance(from, parent, dim) + 1e-9 * unit);
  for (size_t i = 0; i < dim; ++i) {
    next_[i] =
        (ahead * (target_[i] - from[i]) + away * (from[i] - parent[i])) * weights_[i] * weights_[i];
  }
  const double* chosen = nullptr;
  double best = -kInfinity;
  for (size_t k = 0; k < kGlance; ++k) {
    const double gain =
        free[k] ? std::inner_product(next_.begin(), next_.end(), probes_[k], 0.0) : best;
    if (gain > best) best = gain, chosen = probes_[k];
  }
  if (!chosen) return kNoVertex;
  const Vertex tip = extend(tree, v, chosen, kLongestEscape * unit, kShortestEscape * unit);
  if (tip != kNoVertex) tree[tip].failures = 1;  // It is likely to be in a tight spot too.
  return tip;
}

// Random ways for one limb, which lean towards the target.
void RRTConnect::draw_ways(const double* from) {
  const size_t dim = problem_.dim();
  const uint32_t limb = guide_->limbs[random_.below(dim)];
  const double pull = 1 / (distance(from, target_.data(), dim) + 1e-300);
  for (size_t k = 0; k < kGlance; ++k) {
    for (size_t i = 0; i < dim; ++i) {
      const double noise = random_.coarse();
      const bool moves = guide_->limbs[i] == limb && random_.coarse() > -0.5;
      probes_[k][i] = moves ? noise + pull * (target_[i] - from[i]) : 0;
    }
  }
}

// Goes as far as looks free, up to `most`, unless it is blocked within `least`.
Vertex RRTConnect::extend(SearchTree& tree, Vertex v, const double* towards, double most,
                          double least) {
  const size_t dim = problem_.dim();
  const double* from = tree.state(v);
  const double gap = distance(from, towards, dim);
  if (gap == 0) return kNoVertex;
  interpolate(from, towards, most / gap, dim, next_.data());
  keep_valid(next_.data());
  const double fraction = checker_.free_fraction(from, next_.data());
  if (fraction < 1) {
    tree[v].failures += 1;
    if (fraction * most < least) return kNoVertex;
    interpolate(from, next_.data(), fraction * kKept, dim, next_.data());
  }
  return add(tree, v);
}

// Joins `next_` to v.
Vertex RRTConnect::add(SearchTree& tree, Vertex v) {
  const bool careful = surprises_ > kMostSurprises + iteration_ / 100;
  if ((bound_ < kInfinity && problem_.least_cost_through(next_.data()) > bound_) ||
      (careful && !checker_.segment_rest_free(tree.state(v), next_.data()))) {
    tree[v].failures += 1;
    return kNoVertex;
  }
  return tree.add(next_.data(), v, careful);
}

// Returns the vertex of `other` through which `tip` has a free way to both roots, if it has.
Vertex RRTConnect::connect(SearchTree& grown, Vertex tip, SearchTree& other) {
  const size_t dim = problem_.dim();
  const Vertex v = other.nearest(grown.state(tip));
  const double *from = grown.state(tip), *to = other.state(v);
  const double fraction = checker_.free_fraction(from, to);
  if (fraction < 1) {
    interpolate(from, to, fraction * kKept, dim, next_.data());
    if (fraction * distance(from, to, dim) > kShortestApproach * unit_) add(grown, tip);
    return kNoVertex;
  }
  if (!checker_.segment_rest_free(from, to)) return kNoVertex;
  if (grown.confirm(tip, checker_) && other.confirm(v, checker_)) return v;
  ++surprises_;
  return kNoVertex;
}

void RRTConnect::keep_valid(double* state) {
  guide_->project(state);
  for (size_t i = 0; i < problem_.dim(); ++i)
    state[i] = std::clamp(state[i], problem_.lows[i], problem_.highs[i]);
}

}  // namespace planrl
