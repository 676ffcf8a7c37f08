#pragma once

#include <Eigen/Core>

#include "algorithms/wavefront/pupil.hpp"

/// Matrices that take slopes: the x slopes of a pupil's lit cells, row by row, and then their y slopes.
namespace opticl::wavefront {

using Matrix = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

/// To the lit cells' least-squares phase, as PhaseSolver and ZernikeFit give it.
Matrix phase_matrix(const Device& device, const Pupil& pupil, const Circle& circle);
/// To Noll's terms. The first, piston, is always 0.
Matrix zernike_matrix(const Device& device, const Pupil& pupil, const Circle& circle, int terms);

struct Inverse {
  Matrix matrix;
  /// The largest first.
  Numbers singular_values;
  int modes = 0;
};

/// From the slopes that each actuator makes, one to a row, to the actuators. It keeps `modes`, or else those whose
/// singular values reach `cutoff` of the largest, and damps them by Tikhonov's `regularisation`, in the same measure.
Inverse invert_pokes(const Matrix& responses, std::optional<int> modes, double cutoff, double regularisation);

}  // namespace opticl::wavefront
