// Bundle adjustment with Ceres.
#include <ceres/ceres.h>
#include <ceres/normal_prior.h>
#include <ceres/rotation.h>

#include <Eigen/Dense>
#include <Eigen/SparseCholesky>
#include <opticl/fail.hpp>

#include "geometry/bundle.hpp"

namespace opticl::sfm {
namespace {

/// A rotation vector from the ground's axes to the camera's, and the position.
using Pose = std::array<double, 6>;

/// In radians, of the cameras' mean tilt.
constexpr double mean_tilt_sigma = 0.03;
/// In the frame's unit. These only keep a block in place that nothing else does.
constexpr double loose_position_sigma = 1e3;
constexpr double gps_drift_sigma = 50;
constexpr double gps_loss_scale = 3;

struct Reprojection {
  template <class T>
  bool operator()(const T* pose, const T* terms, const T* point, T* residual) const {
    const std::array<T, 3> offset{point[0] - pose[3], point[1] - pose[4], point[2] - pose[5]};
    std::array<T, 3> own;
    ceres::AngleAxisRotatePoint(pose, offset.data(), own.data());
    const T x = own[0] / own[2];
    const T y = own[1] / own[2];
    const std::array<T, 2> place =
        nominal.model == LensModel::fisheye ? through_fisheye(x, y, terms) : through_lens(x, y, terms);
    const double aspect = nominal.focal_length[1] / nominal.focal_length[0];
    residual[0] = (terms[1] + terms[0] * place[0] - observation.pixel.x()) / observation.sigma;
    residual[1] = (terms[2] + terms[0] * aspect * place[1] - observation.pixel.y()) / observation.sigma;
    return true;
  }

  template <class T>
  std::array<T, 2> through_lens(const T& x, const T& y, const T* terms) const {
    const auto& k = nominal.distortion;
    const T r2 = x * x + y * y;
    T radial = 1.0 + r2 * (terms[3] + r2 * (terms[4] + r2 * terms[5]));
    if (k[5] != 0 || k[6] != 0 || k[7] != 0) radial /= 1.0 + r2 * (k[5] + r2 * (k[6] + r2 * k[7]));
    const T xy = 2.0 * x * y;
    return {x * radial + terms[6] * xy + terms[7] * (r2 + 2.0 * x * x),
            y * radial + terms[6] * (r2 + 2.0 * y * y) + terms[7] * xy};
  }

  /// A fisheye's third and fourth terms lie where p1 and p2 do.
  template <class T>
  std::array<T, 2> through_fisheye(const T& x, const T& y, const T* terms) const {
    using std::atan, std::sqrt;
    const T radius = sqrt(x * x + y * y + 1e-20);
    const T angle = atan(radius);
    const T a2 = angle * angle;
    const T stretch = angle * (1.0 + a2 * (terms[3] + a2 * (terms[4] + a2 * (terms[6] + a2 * terms[7])))) / radius;
    return {x * stretch, y * stretch};
  }

  const Observation& observation;
  const Lens& nominal;
};

struct GpsReading {
  template <class T>
  bool operator()(const T* pose, const T* shift, const T* drift, T* residual) const {
    for (int axis = 0; axis < 3; ++axis) {
      const T expected = pose[3 + axis] + shift[axis] + drift[0] * (axis == 2 ? time : 0);
      residual[axis] = (expected - reading.position[axis]) / reading.sigma[axis];
    }
    return true;
  }

  Measured reading;
  double time;
};

struct Upright {
  template <class T>
  bool operator()(const T* pose, T* residual) const {
    const std::array<T, 3> back{-pose[0], -pose[1], -pose[2]};
    const std::array<T, 3> own{T(up.x()), T(up.y()), T(up.z())};
    std::array<T, 3> on_ground;
    ceres::AngleAxisRotatePoint(back.data(), own.data(), on_ground.data());
    residual[0] = on_ground[0] / sigma;
    residual[1] = on_ground[1] / sigma;
    return true;
  }

  Vector3d up;
  double sigma;
};

Lens with_terms(Lens lens, const LensTerms& terms) {
  const auto& k = lens.distortion;
  lens.focal_length = {terms[0], terms[0] * lens.focal_length[1] / lens.focal_length[0]};
  lens.principal_point = {terms[1], terms[2]};
  lens.distortion = {terms[3], terms[4], terms[6], terms[7], terms[5], k[5], k[6], k[7]};
  return lens;
}

class BundleProblem {
 public:
  BundleProblem(Bundle& bundle, const Adjustment& how)
      : bundle_(bundle), loss_(how.loss_scale), problem_(problem_options()), poses_(bundle.stations.size()) {
    for (const Calibration& calibration : bundle.calibrations) lenses_.push_back(terms_of(calibration.lens));
    for (std::size_t i = 0; i < lenses_.size(); ++i) {
      const Calibration& calibration = bundle.calibrations[i];
      add_prior(lenses_[i].data(), terms_of(calibration.nominal).data(), calibration.prior_sigmas, how.frees_lenses);
    }
    const Xyz zeros{};
    add_prior(bundle.gps_shift.data(), zeros.data(),
              Xyz{loose_position_sigma, loose_position_sigma, loose_position_sigma}, how.frees_gps_shift);
    add_prior(&bundle.gps_drift, zeros.data(), std::array{gps_drift_sigma}, how.frees_gps_drift);
    for (std::size_t i = 0; i < poses_.size(); ++i) {
      if (bundle.stations[i].is_oriented) add_station(bundle.stations[i], poses_[i]);
    }
    for (Track& track : bundle.tracks) add_track(track);
  }

  void solve(int iterations) {
    constexpr std::size_t most_stations_dense = 300;
    ceres::Solver::Options options;
    // Ceres's fast sparse factorisation is SuiteSparse's, which is under the GPL.
    options.linear_solver_type = poses_.size() <= most_stations_dense ? ceres::DENSE_SCHUR : ceres::ITERATIVE_SCHUR;
    options.preconditioner_type = ceres::SCHUR_JACOBI;
    options.max_linear_solver_iterations = 100;
    options.eta = 0.01;
    options.max_num_iterations = iterations;
    options.function_tolerance = 1e-5;
    options.initial_trust_region_radius = 1e6;
    options.logging_type = ceres::SILENT;
    // Threads only contend for the lens that all observations share, and make the result differ from run to run.
    options.num_threads = 1;
    ceres::Solver::Summary summary;
    ceres::Solve(options, &problem_, &summary);
    if (!summary.IsSolutionUsable()) refuse("the photographs could not be adjusted: {}", summary.message);
    for (std::size_t i = 0; i < poses_.size(); ++i) {
      Station& station = bundle_.stations[i];
      if (!station.is_oriented) continue;
      ceres::AngleAxisToRotationMatrix(poses_[i].data(), station.rotation.data());
      station.rotation.transposeInPlace();
      station.position = Vector3d(&poses_[i][3]);
    }
    for (std::size_t i = 0; i < lenses_.size(); ++i)
      bundle_.calibrations[i].lens = with_terms(bundle_.calibrations[i].lens, lenses_[i]);
  }

  Uncertainty uncertainty() {
    const Eigen::SparseMatrix<double> normal = normal_matrix();
    const Eigen::SimplicialLDLT<Eigen::SparseMatrix<double>> inverse(normal);
    const auto sigma_of = [&](const Eigen::VectorXd& weights) {
      return std::sqrt(weights.dot(inverse.solve(weights)));
    };
    const Eigen::Index count = std::ssize(bundle_.tracks);
    Eigen::Index column = 3 * count;
    for (Calibration& calibration : bundle_.calibrations) {
      for (double& sigma : calibration.sigmas) sigma = sigma_of(Eigen::VectorXd::Unit(normal.cols(), column++));
    }
    // The level and the dome are two terms of a paraboloid through the points.
    Eigen::MatrixXd terms(count, 4);
    for (Eigen::Index i = 0; i < count; ++i) terms.block<1, 2>(i, 2) = bundle_.tracks[i].position.head<2>();
    terms.rightCols<2>().rowwise() -= Eigen::RowVector2d(terms.rightCols<2>().colwise().mean());
    const Eigen::VectorXd squared_radii = terms.rightCols<2>().rowwise().squaredNorm();
    terms.col(0).setOnes();
    terms.col(1) = (squared_radii.array() / squared_radii.mean() - 1) / 3;
    const Eigen::MatrixXd fit = (terms.transpose() * terms).ldlt().solve(terms.transpose());
    const auto sigma_of_term = [&](int term) {
      Eigen::VectorXd weights = Eigen::VectorXd::Zero(normal.cols());
      for (Eigen::Index i = 0; i < count; ++i) weights[3 * i + 2] = fit(term, i);
      return sigma_of(weights);
    };
    return {sigma_of_term(0), sigma_of_term(1)};
  }

 private:
  static ceres::Problem::Options problem_options() {
    ceres::Problem::Options options;
    options.loss_function_ownership = ceres::DO_NOT_TAKE_OWNERSHIP;
    options.disable_all_safety_checks = true;
    return options;
  }

  template <std::size_t size>
  void add_prior(double* values, const double* expected, const std::array<double, size>& sigmas, bool is_free) {
    using Vector = Eigen::Map<const Eigen::VectorXd>;
    const ceres::Matrix weights = Vector(sigmas.data(), size).cwiseInverse().asDiagonal();
    problem_.AddResidualBlock(new ceres::NormalPrior(weights, Vector(expected, size)), nullptr, values);
    if (!is_free) problem_.SetParameterBlockConstant(values);
  }

  void add_station(const Station& station, Pose& pose) {
    const Matrix3d to_camera = station.rotation.transpose();
    ceres::RotationMatrixToAngleAxis(to_camera.data(), pose.data());
    Eigen::Map<Vector3d>(pose.data() + 3) = station.position;
    const Measured loose{station.position + bundle_.gps_shift, Vector3d::Constant(loose_position_sigma)};
    problem_.AddResidualBlock(new ceres::AutoDiffCostFunction<GpsReading, 3, 6, 3, 1>(
                                  new GpsReading{station.gps.value_or(loose), station.time}),
                              &gps_loss_, pose.data(), bundle_.gps_shift.data(), &bundle_.gps_drift);
    const double sigma = mean_tilt_sigma * std::sqrt(poses_.size());
    problem_.AddResidualBlock(new ceres::AutoDiffCostFunction<Upright, 2, 6>(new Upright{station.up, sigma}), nullptr,
                              pose.data());
  }

  void add_track(Track& track) {
    for (const Observation& observation : track.observations) {
      const int lens = bundle_.stations[observation.station].lens;
      problem_.AddResidualBlock(new ceres::AutoDiffCostFunction<Reprojection, 2, 6, lens_terms, 3>(
                                    new Reprojection{observation, bundle_.calibrations[lens].nominal}),
                                &loss_, poses_[observation.station].data(), lenses_[lens].data(),
                                track.position.data());
    }
    if (const auto& surveyed = track.surveyed)
      add_prior(track.position.data(), surveyed->position.data(),
                Xyz{surveyed->sigma.x(), surveyed->sigma.y(), surveyed->sigma.z()}, true);
  }

  /// The points' columns come first, and then the lenses'.
  Eigen::SparseMatrix<double> normal_matrix() {
    ceres::Problem::EvaluateOptions options;
    auto& blocks = options.parameter_blocks;
    for (Track& track : bundle_.tracks) blocks.push_back(track.position.data());
    for (LensTerms& lens : lenses_) blocks.push_back(lens.data());
    for (std::size_t i = 0; i < poses_.size(); ++i) {
      if (bundle_.stations[i].is_oriented) blocks.push_back(poses_[i].data());
    }
    for (double* values : {bundle_.gps_shift.data(), &bundle_.gps_drift}) {
      if (!problem_.IsParameterBlockConstant(values)) blocks.push_back(values);
    }
    ceres::CRSMatrix rows;
    problem_.Evaluate(options, nullptr, nullptr, nullptr, &rows);
    const Eigen::SparseMatrix<double> jacobian = Eigen::Map<const Eigen::SparseMatrix<double, Eigen::RowMajor>>(
        rows.num_rows, rows.num_cols, std::ssize(rows.values), rows.rows.data(), rows.cols.data(), rows.values.data());
    return jacobian.transpose() * jacobian;
  }

  Bundle& bundle_;
  ceres::CauchyLoss loss_;
  ceres::HuberLoss gps_loss_{gps_loss_scale};
  ceres::Problem problem_;
  std::vector<Pose> poses_;
  std::vector<LensTerms> lenses_;
};

void adjust(Bundle& bundle, const Adjustment& how) {
#ifndef CERCES_INTERNAL_MINIGLOG_GLOG_LOGGING_H_
  // Ceres would print each step that it has to take again. With its stand-in for glog, its build settles that.
  FLAGS_minloglevel = google::GLOG_FATAL;
#endif
  BundleProblem(bundle, how).solve(how.iterations);
}

Uncertainty uncertainty(Bundle& bundle, const Adjustment& how) { return BundleProblem(bundle, how).uncertainty(); }

}  // namespace

extern "C" const AdjustModule opticl_adjust{adjust, uncertainty};

}  // namespace opticl::sfm
