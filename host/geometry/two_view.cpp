#include "geometry/two_view.hpp"

#include <Eigen/Dense>
#include <numeric>
#include <random>

namespace opticl::sfm {
namespace {

using Places = std::vector<std::array<Vector2d, 2>>;
using Indices = std::vector<int>;
using Equation = Eigen::Matrix<double, 9, 1>;

constexpr std::size_t fewest_inliers = 15;
/// As shares of the picture's side. The lens is not known yet, and the ground is no plane.
constexpr double plane_tolerance = 0.025;
constexpr double most_parallax = 0.08;
constexpr double epipolar_tolerance = 0.002;
/// The most that one picture may be enlarged, or foreshortened, against the other.
constexpr double most_stretch = 4;

Matrix3d least_solution(const Eigen::Matrix<double, 9, 9>& normal) {
  const Equation least = Eigen::SelfAdjointEigenSolver<Eigen::Matrix<double, 9, 9>>(normal).eigenvectors().col(0);
  return Eigen::Map<const Matrix3d>(least.data()).transpose();
}

struct Homography {
  static constexpr int sample_size = 4;

  static Matrix3d fit(const Places& places, const Indices& used) {
    Eigen::Matrix<double, 9, 9> normal = Eigen::Matrix<double, 9, 9>::Zero();
    for (const int i : used) {
      for (const Eigen::Index axis : {0, 1}) {
        Equation row = Equation::Zero();
        row.segment<3>(3 * axis) = places[i][0].homogeneous();
        row.tail<3>() = -places[i][1][axis] * places[i][0].homogeneous();
        normal += row * row.transpose();
      }
    }
    return least_solution(normal);
  }

  static double error(const Matrix3d& model, const std::array<Vector2d, 2>& match) {
    return ((model * match[0].homogeneous()).hnormalized() - match[1]).norm();
  }
};

struct Fundamental {
  static constexpr int sample_size = 8;

  static Matrix3d fit(const Places& places, const Indices& used) {
    Eigen::Matrix<double, 9, 9> normal = Eigen::Matrix<double, 9, 9>::Zero();
    for (const int i : used) {
      const Matrix3d products = Vector3d(places[i][0].homogeneous()) * Vector3d(places[i][1].homogeneous()).transpose();
      const Equation row(products.data());
      normal += row * row.transpose();
    }
    return least_solution(normal);
  }

  /// Sampson's distance.
  static double error(const Matrix3d& model, const std::array<Vector2d, 2>& match) {
    const Vector3d line = model * match[0].homogeneous();
    const Vector3d back = model.transpose() * match[1].homogeneous();
    return std::abs(line.dot(match[1].homogeneous())) /
           std::sqrt(line.head<2>().squaredNorm() + back.head<2>().squaredNorm());
  }
};

template <class Model>
Indices inliers_of(const Matrix3d& model, const Places& places, Indices among, double tolerance) {
  std::erase_if(among, [&](int i) { return !(Model::error(model, places[i]) < tolerance); });
  return among;
}

/// RANSAC, in which each better model is fitted again to its inliers.
template <class Model>
Indices consensus(const Places& places, const Indices& among, double tolerance) {
  constexpr double most_trials = 1000;
  constexpr double miss_chance = 1e-3;
  std::mt19937 random(among.size());
  Indices best;
  Indices sample(Model::sample_size);
  double trials = most_trials;
  for (int trial = 0; trial < trials && among.size() >= fewest_inliers; ++trial) {
    for (int& index : sample) index = among[random() % among.size()];
    Indices inliers = inliers_of<Model>(Model::fit(places, sample), places, among, tolerance);
    while (inliers.size() > std::max<std::size_t>(best.size(), Model::sample_size)) {
      best = inliers;
      inliers = inliers_of<Model>(Model::fit(places, best), places, among, tolerance);
      const double clean =
          std::pow(static_cast<double>(best.size()) / static_cast<double>(among.size()), Model::sample_size);
      trials = std::clamp(std::log(miss_chance) / std::log1p(-clean), 20.0, most_trials);
    }
  }
  return best;
}

/// As in Ma, Soatto, Kosecka and Sastry's An Invitation to 3-D Vision. `middle` is a ray that meets the ground.
std::vector<PlanarMotion> motions_of(Matrix3d homography, const Vector3d& middle) {
  const Eigen::SelfAdjointEigenSolver<Matrix3d> parts(homography.transpose() * homography);
  const Vector3d singular_values = parts.eigenvalues().reverse().cwiseSqrt();
  const Vector3d stretches = singular_values / singular_values[1];
  homography /= std::copysign(singular_values[1], (homography * middle).z());
  if (!(homography.determinant() > 0 && stretches[0] < most_stretch && stretches[2] > 1 / most_stretch)) return {};
  const Vector3d kept = parts.eigenvectors().col(1);
  std::vector<PlanarMotion> motions;
  for (const double sign : {-1, 1}) {
    const Vector3d unstretched =
        (std::sqrt(1 - stretches[2] * stretches[2] + 1e-15) * parts.eigenvectors().col(2) +
         sign * std::sqrt(stretches[0] * stretches[0] - 1 + 1e-15) * parts.eigenvectors().col(0))
            .normalized();
    Matrix3d before;
    before << kept, unstretched, kept.cross(unstretched);
    Matrix3d after;
    after << homography * kept, homography * unstretched, (homography * kept).cross(homography * unstretched);
    const Matrix3d rotation = Eigen::Quaterniond(after * before.transpose()).normalized().toRotationMatrix();
    const Vector3d normal = before.col(2) * std::copysign(1, before.col(2).dot(middle));
    motions.push_back({rotation, (homography - rotation) * normal, normal});
  }
  return motions;
}

}  // namespace

void verify_overlap(Overlap& overlap, const Places& places, double side) {
  Indices all(places.size());
  std::iota(all.begin(), all.end(), 0);
  const Indices near_plane = consensus<Homography>(places, all, plane_tolerance * side);
  const Indices on_lines = consensus<Fundamental>(places, near_plane, epipolar_tolerance * side);
  if (on_lines.size() < fewest_inliers) return;
  const Matrix3d homography = Homography::fit(places, on_lines);
  Vector2d middle = Vector2d::Zero();
  for (const int i : on_lines) middle += places[i][0] / static_cast<double>(on_lines.size());
  overlap.motions = motions_of(homography, middle.homogeneous());
  const Indices plausible = inliers_of<Homography>(homography, places, all, most_parallax * side);
  std::vector<std::array<int, 2>> kept;
  for (const int i :
       inliers_of<Fundamental>(Fundamental::fit(places, on_lines), places, plausible, epipolar_tolerance * side))
    kept.push_back(overlap.matches[i]);
  overlap.matches = kept;
  if (kept.size() < fewest_inliers) overlap.motions.clear();
}

}  // namespace opticl::sfm
