// planrl.planners._native. The Python layer words the errors; checks here keep memory safe.
#include <nanobind/nanobind.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <optional>
#include <string>

#include "arrays.hpp"
#include "function_checker.hpp"
#include "kernels.hpp"
#include "primitives.hpp"
#include "solve.hpp"

namespace planrl {

void bind_arms(nb::module_& module);

namespace {

void raise_on_interrupt() {
  nb::gil_scoped_acquire gil;
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

Problem make_problem(const Doubles& start, const Doubles& goals, const Doubles& lows,
                     const Doubles& highs) {
  const size_t dim = start.size();
  require(dim > 0 && goals.size() % dim == 0 && lows.size() == dim && highs.size() == dim,
          "start, goals and bounds must have one dimension");
  const auto copy = [dim](const Doubles& in) {
    return std::vector<double>(in.data(), in.data() + dim);
  };
  return {copy(lows), copy(highs), copy(start), States(goals.data(), goals.size() / dim, dim)};
}

// `checker` itself if it is native, or else a wrapper, which lives in `storage`.
const Checker& as_checker(nb::object checker, size_t dim, double resolution, Deadline& deadline,
                          std::optional<FunctionChecker>& storage) {
  if (!nb::isinstance<Checker>(checker)) return storage.emplace(checker, dim, resolution, deadline);
  const Checker& native = nb::cast<const Checker&>(checker);
  require(native.dim() == dim, "states must have the checker's dimension");
  return native;
}

nb::tuple plan(nb::handle start, nb::handle goals, nb::handle lows, nb::handle highs,
               nb::object checker, double resolution, double time_limit, uint64_t seed,
               size_t batches, size_t batches_if_unsolved, size_t batch_size, double batch_growth,
               double rewire_factor, bool shortcut, size_t warm_start, double target_cost) {
  Deadline deadline(time_limit, raise_on_interrupt);
  Problem problem = make_problem(start, goals, lows, highs);
  std::optional<FunctionChecker> storage;
  const Checker& scene = as_checker(checker, problem.dim(), resolution, deadline, storage);
  const Settings settings{seed,          batches,  batches_if_unsolved, batch_size, batch_growth,
                          rewire_factor, shortcut, warm_start,          target_cost};
  const Solution solution = [&] {
    nb::gil_scoped_release released;
    return solve(std::move(problem), scene, settings, deadline);
  }();
  return nb::make_tuple(solution.status, to_array(solution.path), solution.cost, solution.history,
                        solution.effort.edge_checks, solution.effort.reverse_steps);
}

Array<bool> states_free(const Checker& checker, MatrixIn states) {
  require(states.shape(1) == checker.dim(), "states must have the checker's dimension");
  Array<bool> free = new_array<bool>({states.shape(0)});
  {
    nb::gil_scoped_release released;
    checker.states_free(states.data(), states.shape(0), free.data());
  }
  return free;
}

Array<bool> segments_free(nb::object checker, double resolution, MatrixIn starts, MatrixIn ends) {
  const size_t count = starts.shape(0), dim = starts.shape(1);
  require(ends.shape(0) == count && ends.shape(1) == dim, "starts and ends must have one shape");
  Deadline never(kInfinity, raise_on_interrupt);
  std::optional<FunctionChecker> storage;
  const Checker& scene = as_checker(checker, dim, resolution, never, storage);
  Array<bool> free = new_array<bool>({count});
  {
    nb::gil_scoped_release released;
    for (size_t i = 0; i < count && !never.expired_lately(); ++i) {
      free.data()[i] = scene.segment_free(starts.data() + i * dim, ends.data() + i * dim);
    }
  }
  return free;
}

// Pure AIT*, batch by batch, for checking against an independent search of the same graphs.
nb::list trace(nb::handle start, nb::handle goals, nb::handle lows, nb::handle highs,
               const Checker& checker, uint64_t seed, double rewire_factor,
               std::vector<size_t> batch_sizes) {
  const Problem problem = make_problem(start, goals, lows, highs);
  require(checker.dim() == problem.dim(), "states must have the checker's dimension");
  Deadline never(kInfinity);
  AITStar search(problem, checker, never, rewire_factor, seed);
  nb::list batches;
  for (const size_t samples : batch_sizes) {
    search.run_batch(samples);
    Graph& graph = search.graph();
    std::vector<std::pair<Vertex, Vertex>> edges;
    for (Vertex v = 0; v < graph.size(); ++v) {
      const Neighbours around = graph.neighbours(v);
      for (size_t i = 0; i < around.size; ++i) edges.emplace_back(v, around.vertices[i]);
    }
    const double cost = search.solved() ? length(search.path()) : kInfinity;
    batches.append(nb::make_tuple(to_array(graph.states()), edges, cost));
  }
  return batches;
}

// NumPy takes several microseconds to answer this, which shows in the time of an easy query.
bool all_within(nb::ndarray<const double, nb::c_contig, nb::device::cpu> values, double limit) {
  return std::all_of(values.data(), values.data() + values.size(),
                     [limit](double value) { return std::abs(value) <= limit; });
}

// Whether the ends and (lows, highs) are float64 vectors of one length, with the ends within bounds
// that are within ±`largest`.
bool plain_query(nb::handle start, nb::handle goal, nb::handle bounds, size_t most_dimensions,
                 double largest) {
  if (!nb::isinstance<nb::tuple>(bounds) || nb::len(bounds) != 2) return false;
  const Doubles from(start), to(goal), lows(bounds[0]), highs(bounds[1]);
  const size_t dim = from.size();
  bool plain = dim > 0 && dim <= most_dimensions;
  for (const Doubles* each : {&from, &to, &lows, &highs})
    plain &= each->is_vector() && each->size() == dim;
  for (size_t i = 0; plain && i < dim; ++i) {
    const double a = from.data()[i], b = to.data()[i], low = lows.data()[i], high = highs.data()[i];
    plain = -largest <= low && low <= a && low <= b && a <= high && b <= high && high <= largest;
  }
  return plain;
}

std::vector<std::string> simd_levels() {
  std::vector<std::string> names;
  for (const Kernels* candidate : supported_kernels()) names.push_back(candidate->name);
  return names;
}

void use_simd(const std::string& name) {
  for (const Kernels* candidate : supported_kernels()) {
    if (name == candidate->name) return use_kernels(*candidate);
  }
  throw std::invalid_argument("this processor cannot run " + name);
}

}  // namespace
}  // namespace planrl

NB_MODULE(_native, module) {
  using namespace planrl;
  using Values = std::vector<double>;

  nb::enum_<Shape::Kind>(module, "ShapeKind")
      .value("BOX", Shape::Kind::kBox)
      .value("CAPSULE", Shape::Kind::kCapsule)
      .value("CYLINDER", Shape::Kind::kCylinder);
  nb::class_<Shape>(module, "Shape")
      .def(nb::init<Shape::Kind, Values, Values, double, Values>())
      .def_prop_ro("dim", [](const Shape& shape) { return shape.a.size(); });

  nb::class_<Checker>(module, "Checker").def("states_free", states_free);
  nb::class_<PrimitiveChecker, Checker>(module, "PrimitiveChecker")
      .def(nb::init<size_t, std::vector<Shape>, double>());

  bind_arms(module);

  module.def("plan", plan);
  module.def("segments_free", segments_free);
  module.def("trace", trace);
  module.def("plain_query", plain_query, nb::arg().none(), nb::arg().none(), nb::arg(), nb::arg(),
             nb::arg());
  module.def("all_within", all_within);
  module.def("simd_levels", simd_levels);
  module.def("simd_level", [] { return kernels().name; });
  module.def("use_simd", use_simd);
}
