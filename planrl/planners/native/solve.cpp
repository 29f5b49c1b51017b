#include "solve.hpp"

#include <algorithm>
#include <memory>
#include <optional>

#include "rrt_connect.hpp"
#include "shortcut.hpp"

namespace planrl {
namespace {

// Nearer than this to the straight line, the informed set is too thin to search in float32.
constexpr double kOptimalTolerance = 1e-6;
// Bounds the memory of a long search, at about a gigabyte.
constexpr size_t kMaxVertices = 1'000'000;
// Every new path is shortened roughly, and the best one finely.
constexpr double kRough = 1e-2, kFine = 1e-3;
constexpr double kWarmShare = 0.9;
// RRT-Connect looks for another route before each batch, and for more before a large one. The route
// may pass through states that are a little too far out, and is worked on if it comes near the
// best.
constexpr size_t kSamplesPerRoute = 64, kMostEffort = 2000;
constexpr double kDetour = 1.2, kPromising = 1.1;

// Drops the goals that are not valid. Returns why the search cannot begin, or null.
const char* screen_endpoints(Problem& problem, const Checker& checker) {
  if (problem.goals.empty()) return "goal_unreachable";
  if (!problem.in_bounds(problem.start.data())) return "start_out_of_bounds";
  States ends(problem.start.data(), 1, problem.dim());
  for (size_t i = 0; i < problem.goals.size(); ++i) {
    if (problem.in_bounds(problem.goals[i])) ends.push_back(problem.goals[i]);
  }
  if (ends.size() == 1) return "goal_out_of_bounds";

  const auto free = std::make_unique<bool[]>(ends.size());
  checker.states_free(ends.data(), ends.size(), free.get());
  if (!free[0]) return "start_in_collision";
  problem.goals.clear();
  for (size_t i = 1; i < ends.size(); ++i) {
    if (free[i]) problem.goals.push_back(ends[i]);
  }
  return problem.goals.empty() ? "goal_in_collision" : nullptr;
}

// To the nearest goal that the start can see, or an empty one.
Path straight_path(const Problem& problem, const Checker& checker) {
  const double* start = problem.start.data();
  Path path(problem.dim());
  for (size_t i = 0; i < problem.goals.size(); ++i) {
    const bool nearer =
        path.empty() || distance(start, problem.goals[i], path.dim()) < length(path);
    if (!nearer || !checker.segment_free(start, problem.goals[i])) continue;
    path = Path(start, 1, path.dim());
    path.push_back(problem.goals[i]);
  }
  return path;
}

}  // namespace

Solution solve(Problem problem, const Checker& checker, const Settings& settings,
               Deadline& deadline) {
  const Path stay(problem.start.data(), 1, problem.dim());
  if (const char* refusal = screen_endpoints(problem, checker)) return {refusal, stay};

  Random seeds(settings.seed);
  const uint64_t search_seed = seeds.bits();
  Shortcutter shortcutter(checker, deadline, seeds.bits());
  Solution best{"solved", stay};

  const double optimal = problem.distance_to_goal(problem.start.data()) * (1 + kOptimalTolerance);
  const auto finished = [&] {
    const bool found = best.cost < kInfinity;
    return (found && best.cost <= std::max(optimal, settings.target_cost)) || deadline.expired();
  };
  const auto record = [&](const Path& path) {
    const double cost = length(path);
    if (cost >= best.cost) return;
    best.path = path;
    best.cost = cost;
    best.history.emplace_back(deadline.elapsed(), cost);
  };
  const auto shorten = [&](Path path, double tolerance) {
    if (!settings.shortcut || finished()) return;
    shortcutter.shorten(path, tolerance);
    record(path);
  };

  std::optional<RRTConnect> trees;
  Path first(problem.dim());
  if (settings.warm_start > 0) {
    first = straight_path(problem, checker);
    if (first.size() == 0 || length(first) > optimal)
      trees.emplace(problem, checker, deadline, seeds.bits());
    // The rest of a time limit is left to AIT*, which finds how near a goal a path can come.
    while (first.empty()) {
      first = trees->search(settings.warm_start, kInfinity, kWarmShare);
      if (!deadline.limited() || deadline.spent_lately(kWarmShare)) break;
    }
  }
  if (!first.empty()) {
    record(first);
    if (settings.shortcut && !finished()) {
      Path path = first;
      shortcutter.rough_out(path);
      record(path);
      shorten(path, kFine);
    }
    if (finished()) return best;
  }
  // Another route is worth only a few times the first one's effort.
  const size_t effort = trees ? std::min<size_t>(2 * trees->iterations() + 100, kMostEffort) : 0;
  const auto try_other_routes = [&](size_t count) {
    for (; count > 0 && !finished(); --count) {
      Path path = trees->search(effort, best.cost * kDetour);
      if (path.empty()) continue;
      shortcutter.rough_out(path);
      record(path);
      if (length(path) < best.cost * kPromising) shorten(path, kRough / 2);
    }
  };

  AITStar search(problem, checker, deadline, settings.rewire_factor, search_seed);
  // Shortcuts are kept out of AIT*'s graph. A raw path on a better route seldom beats a taut one,
  // so the tighter bound would hide the routes that are worth shortening.
  double searched_cost = kInfinity;
  const auto run_batch = [&](size_t samples) {
    search.run_batch(samples);
    if (!search.solved()) return;
    const Path path = search.path();
    if (length(path) < searched_cost) {
      searched_cost = length(path);
      record(path);
      shorten(path, kRough);
    }
    shorten(best.path, kFine);
  };

  if (first.empty()) {
    run_batch(0);  // Only the ends, so that direct edges are tried first.
  } else {
    search.adopt(first);
    searched_cost = length(first);
  }
  for (size_t batch = 0; !finished(); ++batch) {
    if (batch >= (search.solved() ? settings.batches : settings.batches_if_unsolved)) break;
    const size_t vertices = search.graph().size();
    if (vertices >= kMaxVertices) break;
    const double samples = std::max<double>(settings.batch_size, settings.batch_growth * vertices);
    if (!first.empty() && settings.shortcut) try_other_routes(1 + samples / kSamplesPerRoute);
    run_batch(std::min<double>(samples, kMaxVertices - vertices));
  }

  best.effort = search.effort();
  if (best.cost == kInfinity) {
    best.path = search.path();
    best.status = best.path.size() > 1 ? "approximate" : "no_path";
  }
  return best;
}

}  // namespace planrl
