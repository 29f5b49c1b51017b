// Forward kinematics and collisions for one vector of arm states. Part of kernels.cpp.
#pragma once

#include "lane_geometry.hpp"

namespace planrl {
namespace {

// Which of the colliding lanes a caller needs to know.
enum class Wanted { kAll, kAny, kFirst };

// With kSwept, each lane stands for all the states of a motion within `span` of its own.
template <Wanted kWanted, bool kSwept = false>
class ArmLanes {
 public:
  // `scratch` is aligned to 64 bytes and as long as ArmChecker::scratch makes it.
  ArmLanes(const ArmScene& scene, void* scratch, const float* speeds = nullptr, float span = 0)
      : scene_(scene),
        speeds_(speeds),
        span_(span),
        state_(static_cast<Floats*>(scratch)),
        frames_(reinterpret_cast<Pose*>(state_ + scene.dim)),
        bounds_(reinterpret_cast<Point*>(frames_ + scene.joint_count + 1)),
        balls_(bounds_ + scene.group_count),
        placed_(reinterpret_cast<bool*>(balls_ + scene.ball_count)) {
    const Floats zero{}, one = splat(1.0f);
    frames_[0] = {{{one, zero, zero}, {zero, one, zero}, {zero, zero, one}}, {zero, zero, zero}};
  }

  Floats* state() { return state_; }

  void move_to(const Motion& motion, Floats t) {
    for (size_t i = 0; i < scene_.dim; ++i) {
      state_[i] = (1.0f - t) * float(motion.a[i]) + t * float(motion.b[i]);
      if (motion.bend) state_[i] += t * (1.0f - t) * float(motion.bend[i]);
    }
  }

  // The wanted lanes of `state()` that collide, among the first `used`.
  unsigned collisions(size_t used = kLanes) {
    const unsigned lanes = open_ = used < kLanes ? (1u << used) - 1 : kAllLanes;
    hit_ = 0;
    move_frames();
    for (size_t i = 0; i < scene_.limit_count; ++i) note(breaks(scene_.limits[i]));
    // The hand is the likeliest to collide, so groups are taken from the tip.
    for (size_t g = scene_.group_count; g-- > 0 && open_;) {
      const BallGroup& group = scene_.groups[g];
      placed_[g] = false;
      bounds_[g] = place(group, group.bound);
      if (group.frame != 0) meet_obstacles(g);
    }
    for (size_t p = 0; p < scene_.pair_count && open_; ++p) {
      const GroupPair& pair = scene_.pairs[p];
      const float margin = scene_.self_clearance + travel(pair.speed_a) + travel(pair.speed_b);
      if (touches(bounds_[pair.a], bounds_[pair.b], splat(pair.radii + margin)) & open_)
        meet(pair, margin);
    }
    return hit_ & lanes;
  }

 private:
  // Records collisions, and closes the lanes that no longer matter.
  void note(unsigned lanes) {
    if (!(lanes &= open_)) return;
    hit_ |= lanes;
    open_ &= kWanted == Wanted::kAll ? ~lanes : kWanted == Wanted::kAny ? 0 : (lanes & -lanes) - 1;
  }

  // Asks an exact test about each of some lanes.
  template <class Test>
  void confirm(unsigned lanes, Test test) {
    for (; (lanes &= open_); lanes &= lanes - 1) {
      if (test(__builtin_ctz(lanes))) note(lanes & -lanes);
    }
  }

  float travel(uint32_t speed) const { return kSwept ? speeds_[speed] * span_ + kRounding : 0; }

  static Ball ball_in(Point center, float radius, unsigned lane) {
    return {{center.x[lane], center.y[lane], center.z[lane]}, radius};
  }

  void move_frames() {
    for (size_t j = 0; j < scene_.joint_count; ++j) {
      const ArmJoint& joint = scene_.joints[j];
      const Pose& parent = frames_[joint.parent];
      const auto column = [&](int c) {
        const int row = joint.only_row[c];
        if (row >= 0) return parent.axes[row] * splat(joint.origin[row][c]);
        return parent.rotate(joint.origin[0][c], joint.origin[1][c], joint.origin[2][c]);
      };
      const Point x = column(0), y = column(1), z = column(2), origin = column(3) + parent.origin;
      const Floats position = state_[joint.variable] * joint.scale + joint.offset;
      if (joint.prismatic) {
        frames_[j + 1] = {{x, y, z}, origin + z * position};
      } else {
        Floats sine, cosine;
        sin_cos(position, sine, cosine);
        frames_[j + 1] = {{x * cosine + y * sine, y * cosine - x * sine, z}, origin};
      }
    }
  }

  Point place(const BallGroup& group, const Ball& ball) const {
    return group.frame ? frames_[group.frame].apply(ball.center) : splat(ball.center);
  }

  // A group's balls are placed only once something comes near its bound.
  void place(size_t g) {
    if (placed_[g]) return;
    placed_[g] = true;
    const BallGroup& group = scene_.groups[g];
    for (uint32_t b = group.first; b < group.last; ++b) balls_[b] = place(group, scene_.balls[b]);
  }

  unsigned breaks(const Limit& limit) const {
    const Pose& frame = frames_[limit.frame];
    const float* v = limit.vector;
    const Point vector = limit.is_point ? frame.apply(v) : frame.rotate(v[0], v[1], v[2]);
    return at_most(dot(vector, splat(limit.normal)), splat(limit.least + travel(limit.speed)));
  }

  void meet_obstacles(size_t g) {
    const BallGroup& group = scene_.groups[g];
    const Point bound = bounds_[g];
    const float margin = scene_.clearance + travel(group.speed);
    const float radius = group.bound.radius + margin;
    // One ball around the bound in all lanes rules out most obstacles, a vector at a time.
    const size_t lane = kLanes / 2;
    const Point middle = {splat(bound.x[lane]), splat(bound.y[lane]), splat(bound.z[lane])};
    const float swept = radius + __builtin_sqrtf(largest(dot(bound - middle, bound - middle)));
    for (size_t first = 0; first < scene_.obstacle_count; first += kLanes) {
      unsigned near = touches_hulls(scene_.hulls, first, middle, swept);
      for (; near && open_; near &= near - 1) {
        const size_t o = first + __builtin_ctz(near);
        if (o >= scene_.obstacle_count) break;
        const Obstacle& obstacle = scene_.obstacles[o];
        if (obstacle.kind == Obstacle::kBox) {
          meet(g, Gauge<Obstacle::kBox>{obstacle}, margin);
        } else if (obstacle.kind == Obstacle::kCapsule) {
          meet(g, Gauge<Obstacle::kCapsule>{obstacle}, margin);
        } else {
          meet(g, Gauge<Obstacle::kCylinder>{obstacle}, margin);
        }
      }
    }
    if (scene_.cloud_count > 0) meet_clouds(g, margin);
  }

  __attribute__((noinline)) void meet_clouds(size_t g, float margin) {
    const BallGroup& group = scene_.groups[g];
    for (size_t c = 0; c < scene_.cloud_count; ++c) {
      const CloudView& cloud = scene_.clouds[c];
      const unsigned lanes = group_touches(cloud, 0, g, margin + cloud.radius, open_);
      if (!group.solid) {
        note(lanes);
        continue;
      }
      confirm(lanes, [&](unsigned i) {
        return cloud_touches(cloud, *group.solid, frames_[group.frame].lane(i), margin, !kSwept);
      });
    }
  }

  template <class Gauged>
  void meet(size_t g, Gauged gauge, float margin) {
    const BallGroup& group = scene_.groups[g];
    if (!(touching(gauge(bounds_[g], group.bound.radius + margin)) & open_)) return;
    place(g);
    if (group.solid || gauge.shape.is_mesh || gauge.shape.clearances)
      return meet_exactly(g, gauge, margin);
    Floats least = splat(1.0f);
    for (size_t b = group.first; b < group.last; ++b) {
      least = min(least, gauge(balls_[b], scene_.balls[b].radius + margin));
    }
    note(touching(least));
  }

  // A sweep cannot enter a solid without crossing its surface, so it need not look inside.
  template <class Gauged>
  __attribute__((noinline)) void meet_exactly(size_t g, Gauged gauge, float margin) {
    const BallGroup& group = scene_.groups[g];
    const Obstacle& obstacle = gauge.shape;
    unsigned lanes = 0;
    for (uint32_t b = group.first; b < group.last; ++b) {
      if (obstacle.clearances) {
        if (obstacle.clearances[b] < 0) continue;
        margin = obstacle.clearances[b] + travel(group.speed);
      }
      const float radius = scene_.balls[b].radius + margin;
      const unsigned own = touching(gauge(balls_[b], radius));
      if (group.solid || !obstacle.is_mesh) {
        lanes |= own;
        continue;
      }
      confirm(own, [&](unsigned i) {
        return ball_touches(*obstacle.solid, {}, ball_in(balls_[b], radius, i), !kSwept);
      });
    }
    if (!group.solid) return note(lanes);
    confirm(lanes, [&](unsigned i) {
      const Placement at = frames_[group.frame].lane(i);
      return solids_touch(*group.solid, at, *obstacle.solid, {}, margin, !kSwept);
    });
  }

  // The group's bound leads the way down to boxes of its own size, and each ball from there.
  unsigned group_touches(const CloudView& cloud, uint32_t index, size_t g, float margin,
                         unsigned lanes) {
    const BallGroup& group = scene_.groups[g];
    const CloudNode& node = cloud.nodes[index];
    if (!(lanes &= touches(node, bounds_[g], splat(group.bound.radius + margin)))) return 0;
    float sides = 0;
    for (int i = 0; i < 3; ++i) sides += node.high[i] - node.low[i];
    unsigned found = 0;
    const auto left = [&] {
      return found && kWanted == Wanted::kAny && !group.solid ? 0 : lanes & ~found;
    };
    if (node.count == 0 && sides > 4 * group.bound.radius) {
      for (uint32_t child = node.first; child < node.first + 2 && left(); ++child) {
        found |= group_touches(cloud, child, g, margin, left());
      }
      return found;
    }
    place(g);
    for (uint32_t b = group.first; b < group.last && left(); ++b) {
      found |= points_touch(cloud, node, balls_[b], scene_.balls[b].radius + margin, left());
    }
    return found;
  }

  static unsigned points_touch(const CloudView& cloud, const CloudNode& node, const Point& center,
                               float radius, unsigned lanes) {
    if (!(lanes &= touches(node, center, splat(radius + kRounding)))) return 0;
    if (node.count == 0) {
      const CloudNode* children = cloud.nodes + node.first;
      const unsigned found = points_touch(cloud, children[0], center, radius, lanes);
      if (found == lanes) return found;
      return found | points_touch(cloud, children[1], center, radius, lanes & ~found);
    }
    Floats least = splat(__builtin_inff());
    for (uint32_t i = node.first; i < node.first + node.count; ++i) {
      const Point offset = center - splat(cloud.points[i].at);
      least = min(least, dot(offset, offset));
    }
    return lanes & at_most(least, splat(radius * radius));
  }

  __attribute__((noinline)) void meet(const GroupPair& pair, float margin) {
    const BallGroup &a = scene_.groups[pair.a], &b = scene_.groups[pair.b];
    const float bound = b.bound.radius + margin;
    place(pair.a);
    unsigned lanes = 0;
    for (uint32_t c = pair.first; c < pair.last; ++c) {
      const BallCheck& check = scene_.checks[c];
      const Point center = balls_[check.ball];
      const float radius = scene_.balls[check.ball].radius;
      if (!(touches(center, bounds_[pair.b], splat(radius + bound)) & open_ & ~lanes)) continue;
      place(pair.b);
      unsigned own = 0;
      for (uint32_t i = check.first; i < check.last; ++i) {
        const uint32_t other = scene_.partners[i];
        own |= touches(center, balls_[other], splat(radius + scene_.balls[other].radius + margin));
      }
      if (a.solid || !b.solid) {
        lanes |= own;
        continue;
      }
      confirm(own, [&](unsigned i) {
        const Placement at = frames_[b.frame].lane(i);
        return ball_touches(*b.solid, at, ball_in(center, radius + margin, i), false);
      });
    }
    if (!a.solid) return note(lanes);
    confirm(lanes, [&](unsigned i) {
      const Placement at_a = frames_[a.frame].lane(i), at_b = frames_[b.frame].lane(i);
      return solids_touch(*a.solid, at_a, *b.solid, at_b, margin, false);
    });
  }

  const ArmScene& scene_;
  const float* speeds_;
  float span_;
  Floats* state_;
  Pose* frames_;
  Point *bounds_, *balls_;
  bool* placed_;
  unsigned hit_ = 0, open_ = 0;
};

}  // namespace
}  // namespace planrl
