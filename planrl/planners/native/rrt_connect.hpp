// RRT-Connect (Kuffner and LaValle, 2000), with lazy edges and probes for tight spots.
#pragma once

#include <memory>
#include <vector>

#include "checker.hpp"
#include "deadline.hpp"
#include "path.hpp"
#include "random.hpp"
#include "search_tree.hpp"

namespace planrl {

class RRTConnect {
 public:
  // The problem's start and goals must be free.
  RRTConnect(const Problem& problem, const Checker& checker, Deadline& deadline, uint64_t seed);

  // Grows new trees, among the states through which a path could cost less than `bound`. Returns a
  // free path, or an empty one once the iterations or a share of the time are spent.
  Path search(size_t iterations, double bound = kInfinity, double time_share = 1);

  // Those of the latest search.
  size_t iterations() const { return iteration_; }

 private:
  struct Side {
    SearchTree tree;
    double tries = 1, successes = 1;
    // The side that is smaller and more hemmed in gets the next step.
    double freedom() const { return tree.living() * successes * successes / (tries * tries); }
  };

  Vertex choose(SearchTree& tree);
  Vertex grow(SearchTree& tree, Vertex v);
  Vertex head_for_target(SearchTree& tree, Vertex v, double unit);
  Vertex feel_way_out(SearchTree& tree, Vertex v, double unit);
  void draw_ways(const double* from);
  Vertex extend(SearchTree& tree, Vertex v, const double* towards, double most, double least);
  Vertex add(SearchTree& tree, Vertex v);
  Vertex connect(SearchTree& grown, Vertex tip, SearchTree& other);
  void keep_valid(double* state);

  const Problem& problem_;
  const Checker& checker_;
  Deadline& deadline_;
  Random random_;
  std::unique_ptr<Guide> guide_;
  std::vector<double> weights_, target_, next_;
  States probes_;
  double unit_, bound_ = kInfinity;
  size_t iteration_ = 0, surprises_ = 0;
};

}  // namespace planrl
