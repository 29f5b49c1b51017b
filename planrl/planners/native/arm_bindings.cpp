// The arms' part of planrl.planners._native.
#include <nanobind/stl/array.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/vector.h>

#include "arm_checker.hpp"
#include "arrays.hpp"
#include "chain.hpp"

namespace planrl {
namespace {

template <class T, nb::ssize_t... Extents>
using Input = nb::ndarray<const T, nb::shape<Extents...>, nb::c_contig, nb::device::cpu>;
using Triple = std::array<float, 3>;

void make_joint(ArmJoint* self, uint32_t parent, uint32_t variable, float scale, float offset,
                bool prismatic, std::array<float, 12> origin) {
  new (self) ArmJoint{parent, variable, scale, offset, prismatic, {}};
  for (size_t i = 0; i < origin.size(); ++i) self->origin[i / 4][i % 4] = origin[i];
}

void make_mesh(Solid* self, Input<double, -1, 3> hull, Input<double, -1, 3, 3> triangles) {
  std::vector<Vec> corners;
  std::vector<Solid::Triangle> faces;
  for (size_t i = 0; i < hull.size(); i += 3) corners.push_back(Vec::from(hull.data() + i));
  for (const double* t = triangles.data(); t != triangles.data() + triangles.size(); t += 9) {
    faces.push_back({Vec::from(t), Vec::from(t + 3), Vec::from(t + 6)});
  }
  nb::gil_scoped_release released;
  new (self) Solid(corners, std::move(faces));
}

template <class T>
void make_cloud(Cloud* self, Input<T, -1, 3> points, double radius) {
  require(points.shape(0) < 1u << 31, "too many points");
  nb::gil_scoped_release released;
  new (self) Cloud(points.data(), points.shape(0), radius);
}

Array<float> points_of(const Cloud& cloud) {
  Array<float> points = new_array<float>({cloud.size(), 3});
  for (size_t i = 0; i < cloud.size(); ++i)
    std::copy_n(cloud.view().points[i].at, 3, points.data() + 3 * i);
  return points;
}

void make_limit(Limit* self, uint32_t frame, bool is_point, Triple v, Triple normal, float least) {
  new (self) Limit{frame, is_point, {v[0], v[1], v[2]}, {normal[0], normal[1], normal[2]}, least};
}

// Sphere i encloses solids[parts[i]], or stands for itself if that index is negative.
void make_arm(Arm* self, size_t dim, std::vector<ArmJoint> joints, Input<double, -1, 4> spheres,
              const std::vector<uint32_t>& frames, Input<int64_t, -1, 2> pairs,
              const std::vector<int>& parts, const Arm::Solids& solids) {
  std::vector<Ball> balls;
  for (const double* s = spheres.data(); s != spheres.data() + spheres.size(); s += 4) {
    balls.push_back({{float(s[0]), float(s[1]), float(s[2])}, float(s[3])});
  }
  std::vector<Arm::Pair> tested;
  for (size_t i = 0; i < pairs.shape(0); ++i) tested.emplace_back(pairs(i, 0), pairs(i, 1));
  Arm::Solids enclosed;
  for (const int part : parts) enclosed.push_back(part < 0 ? nullptr : solids.at(part));
  new (self) Arm(dim, std::move(joints), balls, frames, tested, std::move(enclosed));
}

void make_checker(ArmChecker* self, std::shared_ptr<const Arm> arm, std::vector<Shape> shapes,
                  Arm::Solids meshes, std::vector<std::shared_ptr<const Cloud>> clouds,
                  std::vector<Limit> limits, std::vector<float> clearances, double clearance,
                  double self_clearance, double resolution, bool certify) {
  new (self) ArmChecker(std::move(arm),
                        {std::move(shapes), std::move(meshes), std::move(clouds), std::move(limits),
                         std::move(clearances)},
                        {clearance, self_clearance, resolution, certify});
}

bool curve_free(const ArmChecker& checker, VectorIn a, VectorIn b, VectorIn bend) {
  const size_t dim = checker.dim();
  require(a.size() == dim && b.size() == dim && bend.size() == dim,
          "states must have the checker's dimension");
  return checker.curve_free(a.data(), b.data(), bend.data());
}

Array<double> inverse_kinematics(const Arm& arm, uint32_t frame, Input<double, 4, 4> tool,
                                 Input<double, -1, 4, 4> poses, bool turns, VectorIn lows,
                                 VectorIn highs, VectorIn near, uint64_t seed, size_t wanted,
                                 size_t enough, size_t most, const Checker* checker) {
  const auto copy = [&](VectorIn in) {
    require(in.size() == arm.dim, "states must have the arm's dimension");
    return std::vector<double>(in.data(), in.data() + arm.dim);
  };
  require(poses.size() > 0 && (!checker || checker->dim() == arm.dim),
          "there must be a pose, and the checker must be the arm's");
  PoseQuery query{Transform::from_rows(tool.data()),
                  {},
                  turns,
                  copy(lows),
                  copy(highs),
                  copy(near),
                  seed,
                  wanted,
                  enough,
                  most};
  for (size_t i = 0; i < poses.size(); i += 16)
    query.poses.push_back(Transform::from_rows(poses.data() + i));
  const States found = [&] {
    nb::gil_scoped_release released;
    return Chain(arm, frame).solve(query, checker);
  }();
  return to_array(found);
}

}  // namespace

void bind_arms(nb::module_& module) {
  nb::class_<ArmJoint>(module, "ArmJoint").def("__init__", make_joint);
  nb::class_<Solid>(module, "Solid").def(nb::init<const Shape&>()).def("__init__", make_mesh);
  nb::class_<Cloud>(module, "Cloud")
      .def("__init__", make_cloud<double>)
      .def("__init__", make_cloud<float>)
      .def("points", points_of);
  nb::class_<Limit>(module, "Limit").def("__init__", make_limit);
  nb::class_<Arm>(module, "Arm").def("__init__", make_arm);
  nb::class_<ArmChecker, Checker>(module, "ArmChecker")
      .def("__init__", make_checker)
      .def("curve_free", curve_free);
  const nb::arg given;
  module.def("inverse_kinematics", inverse_kinematics, given, given, given, given, given, given,
             given, given, given, given, given, given, nb::arg().none());
}

}  // namespace planrl
