// Runs one OMPL planner, with its default settings, on each query that arrives on stdin.
//
// contenders.py writes the queries as whitespace-separated numbers and reads one line of JSON for
// each.
#include <ompl/base/objectives/PathLengthOptimizationObjective.h>
#include <ompl/base/spaces/RealVectorStateSpace.h>
#include <ompl/geometric/PathGeometric.h>
#include <ompl/geometric/planners/informedtrees/AITstar.h>
#include <ompl/geometric/planners/informedtrees/BITstar.h>
#include <ompl/geometric/planners/informedtrees/EITstar.h>
#include <ompl/geometric/planners/rrt/RRTConnect.h>

#include <iostream>
#include <map>
#include <memory>
#include <string>
#include <type_traits>

#include "arm_checker.hpp"
#include "deadline.hpp"
#include "path.hpp"
#include "primitives.hpp"

namespace ob = ompl::base;
namespace og = ompl::geometric;
using namespace planrl;

namespace {

template <class T>
T read() {
  T value{};
  std::cin >> value;
  return value;
}

template <class Read>
auto read_list(Read read_item) {
  std::vector<decltype(read_item())> items(read<size_t>());
  for (auto& item : items) item = read_item();
  return items;
}

std::vector<double> read_numbers() { return read_list(read<double>); }

Shape read_shape() {
  return {Shape::Kind(read<int>()), read_numbers(), read_numbers(), read<double>(), read_numbers()};
}

Arm read_arm(size_t dim) {
  const auto joints = read_list([] {
    ArmJoint joint{read<uint32_t>(), read<uint32_t>(), read<float>(),
                   read<float>(),    read<bool>(),     {}};
    const auto origin = read_numbers();
    for (size_t i = 0; i < 12; ++i) joint.origin[i / 4][i % 4] = origin.at(i);
    return joint;
  });
  const auto balls = read_list([] {
    return Ball{{read<float>(), read<float>(), read<float>()}, read<float>()};
  });
  const auto frames = read_list(read<uint32_t>);
  const auto pairs = read_list([] { return Arm::Pair{read<uint32_t>(), read<uint32_t>()}; });
  return Arm(dim, joints, balls, frames, pairs);
}

struct Query {
  double time_limit = read<double>();
  bool stop_at_first = read<bool>();
  bool our_segments = read<bool>();
  double step = read<double>();
  std::vector<double> lows = read_numbers(), highs = read_numbers();
  std::vector<double> start = read_numbers(), goal = read_numbers();
  std::vector<Shape> shapes = read_list(read_shape);
  std::unique_ptr<Checker> checker = read_checker();

  std::unique_ptr<Checker> read_checker() const {
    if (!read<bool>()) return std::make_unique<PrimitiveChecker>(start.size(), shapes, 0);
    return std::make_unique<ArmChecker>(std::make_shared<Arm>(read_arm(start.size())),
                                        Surroundings{shapes}, ArmSettings{0, 0, step, false});
  }
};

const double* values(const ob::State* state) {
  return state->as<ob::RealVectorStateSpace::StateType>()->values;
}

class SegmentValidator : public ob::MotionValidator {
 public:
  SegmentValidator(ob::SpaceInformation* space, const Checker& checker)
      : ob::MotionValidator(space), checker_(checker) {}

  bool checkMotion(const ob::State* a, const ob::State* b) const override {
    return checker_.segment_free(values(a), values(b));
  }

  bool checkMotion(const ob::State*, const ob::State*,
                   std::pair<ob::State*, double>&) const override {
    throw std::logic_error("none of these planners asks for the last valid state");
  }

 private:
  const Checker& checker_;
};

ob::SpaceInformationPtr make_space(const Query& query) {
  auto vectors = std::make_shared<ob::RealVectorStateSpace>(query.start.size());
  ob::RealVectorBounds bounds(query.start.size());
  bounds.low = query.lows;
  bounds.high = query.highs;
  vectors->setBounds(bounds);

  auto space = std::make_shared<ob::SpaceInformation>(vectors);
  const Checker& checker = *query.checker;
  space->setStateValidityChecker([&checker](const ob::State* state) {
    bool free;
    checker.states_free(values(state), 1, &free);
    return free;
  });
  space->setStateValidityCheckingResolution(query.step / vectors->getMaximumExtent());
  if (query.our_segments) {
    space->setMotionValidator(std::make_shared<SegmentValidator>(space.get(), checker));
  }
  space->setup();
  return space;
}

template <class Planner>
void run(const Query& query) {
  const auto space = make_space(query);
  const auto problem = std::make_shared<ob::ProblemDefinition>(space);
  ob::ScopedState<> start(space), goal(space);
  start = query.start;
  goal = query.goal;
  problem->setStartAndGoalStates(start, goal);
  problem->setOptimizationObjective(std::make_shared<ob::PathLengthOptimizationObjective>(space));
  const auto planner = std::make_shared<Planner>(space);
  planner->setProblemDefinition(problem);
  planner->setup();

  // Only the search is timed, not the set-up above or the clean-up after it.
  std::vector<std::pair<double, double>> history;
  const Deadline clock(kInfinity);
  const auto record = [&](double seconds, double cost) {
    if (cost < (history.empty() ? kInfinity : history.back().second * (1 - 1e-9))) {
      history.emplace_back(seconds, cost);
    }
  };
  planner->solve(ob::PlannerTerminationCondition([&] {
    const double seconds = clock.elapsed();
    if constexpr (!std::is_same_v<Planner, og::RRTConnect>) {
      record(seconds, planner->bestCost().value());
    }
    return seconds >= query.time_limit || (query.stop_at_first && !history.empty());
  }));
  const double seconds = clock.elapsed();

  std::cout << "{\"path\": [";
  if (problem->hasExactSolution()) {
    auto& path = *problem->getSolutionPath()->as<og::PathGeometric>();
    record(seconds, path.length());
    for (size_t i = 0; i < path.getStateCount() * query.start.size(); ++i) {
      std::cout << (i ? ", " : "")
                << values(path.getState(i / query.start.size()))[i % query.start.size()];
    }
  }
  std::cout << "], \"history\": [";
  for (size_t i = 0; i < history.size(); ++i) {
    std::cout << (i ? ", [" : "[") << history[i].first << ", " << history[i].second << "]";
  }
  std::cout << "], \"seconds\": " << seconds << "}" << std::endl;
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, void (*)(const Query&)> planners = {
      {"AIT*", run<og::AITstar>},
      {"EIT*", run<og::EITstar>},
      {"BIT*", run<og::BITstar>},
      {"RRT-Connect", run<og::RRTConnect>}};
  if (argc != 2 || !planners.count(argv[1])) {
    std::cerr << "usage: ompl_peer AIT*|EIT*|BIT*|RRT-Connect < queries\n";
    return 2;
  }
  ompl::msg::setLogLevel(ompl::msg::LOG_ERROR);
  ompl::RNG::setSeed(1);
  std::cout.precision(17);
  while (std::cin >> std::ws && !std::cin.eof()) planners.at(argv[1])(Query());
}
