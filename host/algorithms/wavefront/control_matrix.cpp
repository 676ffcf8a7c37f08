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

}  // namespace

TermFit::TermFit(const Device& device, const Pupil& pupil, const Circle& circle, int terms) {
  const std::vector<int> numbers = numbered(pupil);
  const Eigen::Index lit = numbers.back();
  values.resize(terms - 1, lit);
  slopes.setZero(terms - 1, 2 * lit);
  trusts.setZero(2 * lit);
  from_slopes = slopes;
  if (terms < 2) return;
  const HostArray table = tabulate_zernike(device, pupil.width, pupil.height, circle, terms);
  const float* entry = table.values<float>().data();
  for (int term = 0; term < terms - 1; ++term) {
    for (std::size_t cell = 0; cell < pupil.lit.size(); ++cell, entry += 4) {
      const int at = numbers[cell];
      if (at >= 0) values(term, at) = entry[2];
      if (at < 0 || std::isnan(entry[0])) continue;
      slopes(term, at) = entry[0];
      slopes(term, lit + at) = entry[1];
      trusts[at] = trusts[lit + at] = entry[3];
    }
  }
  const Eigen::MatrixXd weighted = slopes * trusts.cwiseAbs2().asDiagonal();
  const Eigen::LLT<Eigen::MatrixXd> normal(weighted * slopes.transpose());
  if (normal.info() != Eigen::Success || !(normal.rcond() > 1e-9))
    refuse("`zernike` {} is more terms than this pupil's subapertures can tell apart", terms);
  from_slopes = normal.solve(weighted);
  variances = normal.solve(Eigen::MatrixXd::Identity(terms - 1, terms - 1)).diagonal();
}

Matrix TermFit::matrix() const {
  Matrix matrix = Matrix::Zero(from_slopes.rows() + 1, from_slopes.cols());
  matrix.bottomRows(from_slopes.rows()) = from_slopes.cast<float>();
  return matrix;
}

Numbers TermFit::errors(const Eigen::VectorXf& measured) const {
  const Eigen::VectorXd given = measured.cast<double>(), terms = from_slopes * given;
  const Eigen::VectorXd left = given - slopes.transpose() * terms;
  const double noise =
      left.cwiseProduct(trusts).squaredNorm() / static_cast<double>((trusts.array() > 0).count() - slopes.rows());
  Numbers errors{0};
  for (const double variance : variances) errors.push_back(std::sqrt(noise * variance));
  return errors;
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
  const TermFit bridge(device, pupil, circle, parts.size() > 1 ? bridging_terms(lit) : 1);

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

Inverse invert_pokes(const Matrix& responses, std::optional<int> modes, double cutoff, double regularisation,
                     const Numbers& gains) {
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
    const double gain = inverse.modes < std::ssize(gains) ? gains[inverse.modes] : 1;
    weights[i] = gain / (values[i] + regularisation * regularisation * largest);
    ++inverse.modes;
  }
  const Eigen::MatrixXd weighted = squared.eigenvectors() * weights.asDiagonal(),
                        square = weighted * squared.eigenvectors().transpose();
  inverse.matrix = Eigen::MatrixXd(square * wide).cast<float>();
  return inverse;
}

}  // namespace opticl::wavefront
