#include "algorithms/wavefront/control_matrix.hpp"

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>
#include <Eigen/SparseCholesky>
#include <opticl/fail.hpp>

#include "algorithms/wavefront/zernike.hpp"
#include "platform/parallel.hpp"

namespace opticl::wavefront {
namespace {

/// Each cell's place among the lit ones, or -1; and then their count.
std::vector<int> numbered(const Pupil& pupil) {
  std::vector<int> numbers;
  int count = 0;
  for (const std::uint8_t lit : pupil.lit) numbers.push_back(lit ? count++ : -1);
  numbers.push_back(count);
  return numbers;
}

/// Of the terms from 2 on: their values in the lit cells, and the matrix from slopes to them.
struct Terms {
  Eigen::MatrixXd values, from_slopes;
};

Terms terms_over(const Device& device, const Pupil& pupil, const Circle& circle, int terms) {
  const std::vector<int> numbers = numbered(pupil);
  const Eigen::Index lit = numbers.back();
  const HostArray table = tabulate_zernike(device, pupil.width, pupil.height, circle, terms);
  Eigen::MatrixXd values(terms - 1, lit), slopes = Eigen::MatrixXd::Zero(terms - 1, 2 * lit);
  const float* entry = table.values<float>().data();
  for (int term = 0; term < terms - 1; ++term) {
    for (std::size_t cell = 0; cell < pupil.lit.size(); ++cell, entry += 4) {
      if (numbers[cell] < 0) continue;
      values(term, numbers[cell]) = entry[2];
      if (!std::isnan(entry[0])) slopes(term, numbers[cell]) = entry[0], slopes(term, lit + numbers[cell]) = entry[1];
    }
  }
  const Eigen::LLT<Eigen::MatrixXd> normal(slopes * slopes.transpose());
  if (normal.info() != Eigen::Success || !(normal.rcond() > 1e-9))
    refuse("`zernike` {} is more terms than this pupil's subapertures can tell apart", terms);
  return {values, normal.solve(slopes)};
}

}  // namespace

Matrix zernike_matrix(const Device& device, const Pupil& pupil, const Circle& circle, int terms) {
  Matrix matrix = Matrix::Zero(terms, 2L * numbered(pupil).back());
  if (terms > 1) matrix.bottomRows(terms - 1) = terms_over(device, pupil, circle, terms).from_slopes.cast<float>();
  return matrix;
}

Matrix phase_matrix(const Device& device, const Pupil& pupil, const Circle& circle) {
  const std::vector<int> numbers = numbered(pupil);
  const int lit = numbers.back();
  // The Laplacian times the phase is the divergence times the slopes.
  std::vector<Eigen::Triplet<double>> laplacian, divergence;
  for (int cell = 0; cell < pupil.width * pupil.height; ++cell) {
    const auto [y, x] = std::div(cell, pupil.width);
    for (int axis = 0; axis < 2 && pupil.has(x, y); ++axis) {
      if (!pupil.has(x + 1 - axis, y + axis)) continue;
      const int from = numbers[cell], to = numbers[cell + (axis ? pupil.width : 1)];
      laplacian.insert(laplacian.end(), {{from, from, 1}, {to, to, 1}, {from, to, -1}, {to, from, -1}});
      for (const int end : {from, to})
        divergence.insert(divergence.end(), {{axis * lit + end, to, 0.5}, {axis * lit + end, from, -0.5}});
    }
  }
  // One cell of each part is held at zero, which changes no difference within it.
  auto parts = pupil.parts();
  for (std::vector<int>& part : parts) {
    for (int& cell : part) cell = numbers[cell];
    laplacian.emplace_back(part[0], part[0], 1);
  }
  Eigen::SparseMatrix<double> system(lit, lit), spread(2L * lit, lit);
  system.setFromTriplets(laplacian.begin(), laplacian.end()),
      spread.setFromTriplets(divergence.begin(), divergence.end());
  const Eigen::SimplicialLDLT<Eigen::SparseMatrix<double>> factors(system);
  const Terms bridge = parts.size() > 1 ? terms_over(device, pupil, circle, bridging_terms(lit)) : Terms();

  Matrix matrix(lit, 2 * lit);
  for (const std::vector<int>& part : parts) {
    Eigen::VectorXd mean = Eigen::VectorXd::Zero(lit), piston = Eigen::VectorXd::Zero(2L * lit);
    for (const int cell : part) mean[cell] = parts.size() > 1 && bridge.from_slopes.col(cell).isZero(0) ? 1e-6 : 1;
    mean /= mean.sum();
    if (parts.size() > 1) piston = bridge.from_slopes.transpose() * (bridge.values * mean);
    parallel_for(part.size(), [&](std::size_t i) {
      const Eigen::VectorXd solved = factors.solve(Eigen::VectorXd::Unit(lit, part[i]) - mean);
      matrix.row(part[i]) = (spread * solved + piston).cast<float>();
    });
  }
  if (parts.size() > 1) matrix.rowwise() -= Eigen::RowVectorXf(matrix.colwise().mean());
  return matrix;
}

Inverse invert_pokes(const Matrix& responses, std::optional<int> modes, double cutoff, double regularisation) {
  const Eigen::MatrixXd wide = responses.cast<double>();
  // The eigenvectors of this are the singular vectors on the actuators' side.
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> squared(wide * wide.transpose());
  const Eigen::VectorXd& values = squared.eigenvalues();
  const double largest = values[values.size() - 1];
  if (!(largest > 0)) refuse("`pokes` move no spot");
  Inverse inverse;
  Eigen::VectorXd weights = Eigen::VectorXd::Zero(values.size());
  for (Eigen::Index i = values.size() - 1; i >= 0; --i) {
    const double relative = std::sqrt(std::max(values[i], 0.0) / largest);
    inverse.singular_values.push_back(relative * std::sqrt(largest));
    if (relative < 1e-6 || (modes ? inverse.modes == *modes : relative < cutoff)) continue;
    weights[i] = 1 / (values[i] + regularisation * regularisation * largest), ++inverse.modes;
  }
  const Eigen::MatrixXd weighted = squared.eigenvectors() * weights.asDiagonal(),
                        square = weighted * squared.eigenvectors().transpose();
  inverse.matrix = Eigen::MatrixXd(square * wide).cast<float>();
  return inverse;
}

}  // namespace opticl::wavefront
