// Conversions between NumPy arrays and the core's types.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <algorithm>
#include <initializer_list>
#include <stdexcept>
#include <string_view>

#include "path.hpp"

namespace planrl {

namespace nb = nanobind;

using VectorIn = nb::ndarray<const double, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
using MatrixIn = nb::ndarray<const double, nb::ndim<2>, nb::c_contig, nb::device::cpu>;
template <class T>
using Array = nb::ndarray<nb::numpy, T>;

// A C-ordered float64 array, or else nothing. This is several times quicker to get than an
// nb::ndarray, which shows in the time of an easy query.
class Doubles {
 public:
  Doubles(nb::handle array) {
    if (PyObject_GetBuffer(array.ptr(), &view_, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT) != 0) {
      PyErr_Clear();
    } else if (std::string_view(view_.format) == "d" &&
               uintptr_t(view_.buf) % alignof(double) == 0) {
      size_ = view_.len / sizeof(double);
    }
  }
  Doubles(const Doubles&) = delete;
  ~Doubles() { PyBuffer_Release(&view_); }

  size_t size() const { return size_; }
  bool is_vector() const { return view_.ndim == 1; }
  const double* data() const { return static_cast<const double*>(view_.buf); }

 private:
  Py_buffer view_{};
  size_t size_ = 0;
};

inline void require(bool condition, const char* message) {
  if (!condition) throw std::invalid_argument(message);
}

template <class T>
Array<T> new_array(std::initializer_list<size_t> shape) {
  size_t size = 1;
  for (const size_t extent : shape) size *= extent;
  T* data = new T[size];
  nb::capsule owner(data, [](void* memory) noexcept { delete[] static_cast<T*>(memory); });
  return Array<T>(data, shape, owner);
}

inline Array<double> to_array(const double* rows, size_t count, size_t dim) {
  Array<double> array = new_array<double>({count, dim});
  std::copy_n(rows, count * dim, array.data());
  return array;
}

inline Array<double> to_array(const States& states) {
  return to_array(states.data(), states.size(), states.dim());
}

}  // namespace planrl
