// One of RRT-Connect's trees, whose edges are checked in full only once a path needs them.
#pragma once

#include <vector>

#include "checker.hpp"
#include "graph.hpp"
#include "point_set.hpp"

namespace planrl {

class SearchTree {
 public:
  struct Node {
    Vertex parent;
    float failures;  // of steps from here
    bool sure, cut;  // what is known of the edge from the parent
  };

  // Distances count each coordinate by its weight.
  explicit SearchTree(const std::vector<double>& weights)
      : weights_(weights), scaled_(weights.size()), states_(weights.size()), points_(scaled_) {}

  size_t size() const { return nodes_.size(); }
  size_t living() const { return size() - cut_; }
  const double* state(Vertex v) const { return states_[v]; }
  Node& operator[](Vertex v) { return nodes_[v]; }
  Vertex nearest(const double* state) { return points_.nearest(scale(state)); }

  Vertex add(const double* state, Vertex parent, bool sure) {
    states_.push_back(state);
    points_.push_back(scale(state));
    nodes_.push_back({parent, 0, sure, false});
    return size() - 1;
  }

  // Checks the way from v to its root, and cuts off what lies beyond an edge that is blocked.
  bool confirm(Vertex v, const Checker& checker) {
    for (; nodes_[v].parent != kNoVertex; v = nodes_[v].parent) {
      Node& node = nodes_[v];
      node.sure = node.sure || checker.segment_rest_free(state(node.parent), state(v));
      if (!node.sure) return cut(v), false;
    }
    return true;
  }

  // From v to its root.
  std::vector<Vertex> branch(Vertex v) const {
    std::vector<Vertex> way;
    for (; v != kNoVertex; v = nodes_[v].parent) way.push_back(v);
    return way;
  }

 private:
  const double* scale(const double* state) {
    for (size_t i = 0; i < scaled_.size(); ++i) scaled_[i] = state[i] * weights_[i];
    return scaled_.data();
  }

  void cut(Vertex first) {
    nodes_[nodes_[first].parent].failures += 1;
    for (Vertex v = first; v < size(); ++v) {  // Parents come before their children.
      if (nodes_[v].cut || (v != first && !nodes_[nodes_[v].parent].cut)) continue;
      nodes_[v].cut = true;
      points_.hide(v);
      ++cut_;
    }
  }

  const std::vector<double>& weights_;
  std::vector<double> scaled_;
  States states_;
  PointSet points_;
  std::vector<Node> nodes_;
  size_t cut_ = 0;
};

}  // namespace planrl
