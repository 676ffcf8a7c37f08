#pragma once

#include <Eigen/Core>

#include "algorithms/wavefront/pupil.hpp"

/// Matrices that take slopes: the x slopes of a pupil's lit cells, row by row, and then their y slopes.
namespace opticl::wavefront {

using Matrix = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

/// To the lit cells' least-squares phase, as PhaseSolver and ZernikeFit give it.
Matrix phase_matrix(const Device& device, const Pupil& pupil, const Circle& circle);

/// The weighted least squares of Noll's terms 2 and on.
struct TermFit {
  TermFit(const Device& device, const Pupil& pupil, const Circle& circle, int terms);

  /// With a first row of zeros, for piston.
  Matrix matrix() const;
  /// Likewise the terms' standard errors, taking all that they leave of the slopes for noise.
  Numbers errors(const Eigen::VectorXf& measured) const;

  /// The terms' values in the lit cells, their slopes, and the matrix from slopes to them.
  Eigen::MatrixXd values, slopes, from_slopes;
  /// The roots of the slopes' weights, and the terms' variances for unit noise.
  Eigen::VectorXd trusts, variances;
};

struct Inverse {
  Matrix matrix;
  /// The largest first.
  Numbers singular_values;
  int modes = 0;
};

/// From the slopes that each actuator makes, one to a row, to the actuators. It keeps `modes`, or else those whose
/// singular values reach `cutoff` of the largest, and damps them by Tikhonov's `regularisation`, in the same measure.
/// `gains` may have a factor for each mode that is kept.
Inverse invert_pokes(const Matrix& responses, std::optional<int> modes, double cutoff, double regularisation,
                     const Numbers& gains);

}  // namespace opticl::wavefront
