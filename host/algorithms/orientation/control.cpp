#include <fmt/format.h>

#include <Eigen/Dense>
#include <numeric>
#include <opticl/fail.hpp>
#include <random>

#include "algorithms/orientation/refine.hpp"
#include "data/median.hpp"

namespace opticl::sfm {
namespace {

/// In standard deviations of a mark.
constexpr double worst_mark_error = 8;
/// In m.
constexpr double surveying_sigma = 0.02;
/// A point is wrong if it is further off than so many pixels on the ground, and than so many times the others' median.
constexpr double least_blunder_pixels = 8;
constexpr double blunder_over_median = 6;

using Points = std::vector<ControlPoint*>;

/// The most marks that meet in one point.
std::vector<Observation> agreeing_marks(const Bundle& bundle, const std::vector<Observation>& marks) {
  std::vector<Observation> best;
  for (std::size_t i = 0; i < marks.size() && best.size() < marks.size(); ++i) {
    for (std::size_t j = 0; j < i; ++j) {
      const Vector3d point = bundle.intersection({marks[i], marks[j]});
      std::vector<Observation> agreeing = marks;
      std::erase_if(agreeing, [&](const Observation& mark) {
        return !(bundle.error(mark, point) < worst_mark_error * mark.sigma);
      });
      if (agreeing.size() > std::max<std::size_t>(best.size(), 1)) best = agreeing;
    }
  }
  return best;
}

void drop_wrong_marks(Survey& survey, ControlPoint& point) {
  const Bundle& bundle = survey.bundle;
  std::erase_if(point.marks, [&](const Observation& mark) { return !bundle.stations[mark.station].is_oriented; });
  if (point.marks.size() < 2 || !bundle.intersection(point.marks).allFinite()) {
    point.fault = "it is not marked in two oriented photographs from different places";
    if (point.is_check)
      survey.warnings.push_back(fmt::format("point {} cannot be checked: {}", point.name, point.fault));
    return;
  }
  const std::vector<Observation> agreeing = agreeing_marks(bundle, point.marks);
  if (agreeing.empty()) {
    point.fault = "its marks do not show one place";
    survey.warnings.push_back(fmt::format("point {} is left out: {}", point.name, point.fault));
    return;
  }
  for (const Observation& mark : point.marks) {
    if (std::ranges::count(agreeing, mark.station, &Observation::station) == 0)
      survey.warnings.push_back(fmt::format("point {} is marked wrongly in {}, and that mark is left out", point.name,
                                            survey.names[mark.station]));
  }
  point.marks = agreeing;
}

struct Similarity {
  Eigen::Matrix4d matrix;
  /// Of each point.
  Numbers distances;
};

/// Of the fits to three points, the one that leaves the least median distance, fitted again to all that are near.
Similarity robust_similarity(const Eigen::Matrix3Xd& from, const Eigen::Matrix3Xd& to) {
  constexpr int trials = 200;
  const auto count = static_cast<int>(from.cols());
  const auto fit = [&](const std::vector<int>& used) {
    const Eigen::Matrix4d matrix =
        Eigen::umeyama(Eigen::Matrix3Xd(from(Eigen::seq(0, 2), used)), Eigen::Matrix3Xd(to(Eigen::seq(0, 2), used)));
    const Eigen::RowVectorXd distances = ((matrix * from.colwise().homogeneous()).topRows<3>() - to).colwise().norm();
    return Similarity{matrix, {distances.begin(), distances.end()}};
  };
  // The three that were fitted say nothing of the fit.
  const auto typical = [&](Numbers distances) {
    std::ranges::sort(distances);
    return distances[std::min(count - 1, (count + 2) / 2)];
  };
  std::vector<int> order(count);
  std::iota(order.begin(), order.end(), 0);
  Similarity best = fit(order);
  std::mt19937 random(1);
  for (int trial = 0; trial < trials && count > 3; ++trial) {
    std::ranges::shuffle(order, random);
    const Similarity tried = fit({order.begin(), order.begin() + 3});
    if (typical(tried.distances) < typical(best.distances)) best = tried;
  }
  std::erase_if(order, [&](int i) { return best.distances[i] > 3 * typical(best.distances); });
  return fit(order);
}

/// Whether they span an area, and so fix the block's tilt.
bool are_spread(const Eigen::Matrix3Xd& positions) {
  constexpr double least_width = 0.02;
  if (positions.cols() < 3) return false;
  const Eigen::Matrix3Xd centred = positions.colwise() - positions.rowwise().mean();
  const Vector3d extents =
      Eigen::SelfAdjointEigenSolver<Matrix3d>(centred * centred.transpose()).eigenvalues().cwiseSqrt();
  return extents[1] > least_width * extents[2];
}

void move_onto(Survey& survey, const Points& points) {
  Bundle& bundle = survey.bundle;
  Eigen::Matrix3Xd found(3, points.size());
  Eigen::Matrix3Xd surveyed(3, points.size());
  for (int i = 0; i < std::ssize(points); ++i) {
    found.col(i) = bundle.intersection(points[i]->marks);
    surveyed.col(i) = points[i]->surveyed;
  }
  if (survey.is_placed) {
    Vector3d shift;
    for (const int axis : {0, 1, 2}) {
      const Eigen::RowVectorXd offsets = (surveyed - found).row(axis);
      shift[axis] = median_of({offsets.begin(), offsets.end()});
    }
    if (shift.head<2>().norm() > survey.flying_height())
      refuse(
          "`gcp`: its points lie {:.0f} m from where the GPS puts them; check their coordinate system and the order of "
          "X and Y",
          shift.head<2>().norm() * survey.unit);
    bundle.transform(1, Matrix3d::Identity(), shift);
    bundle.gps_shift -= shift;
    return;
  }
  if (!are_spread(surveyed))
    refuse(
        "`gcp`: without GPS it takes three points that are not in a line, each marked in two photographs; {} can be "
        "used",
        points.size());
  const Eigen::Matrix4d matrix = robust_similarity(found, surveyed).matrix;
  const double scale = matrix.col(0).norm();
  if (matrix(2, 2) < 0) refuse("`gcp`: its points put the cameras under the ground; X and Y may be exchanged");
  bundle.transform(scale, matrix.topLeftCorner<3, 3>() / scale, matrix.col(3).head<3>());
  survey.is_placed = true;
}

void adjust_with(Survey& survey, const Points& points) {
  Bundle& bundle = survey.bundle;
  std::erase_if(bundle.tracks, [](const Track& track) { return track.surveyed.has_value(); });
  for (const ControlPoint* point : points)
    bundle.tracks.push_back(
        {point->marks, point->surveyed, Measured{point->surveyed, Vector3d::Constant(surveying_sigma / survey.unit)}});
  // The loss starts wide, since a dome may hold sound points far from their marks.
  for (const double scale : {10.0, survey.adjustment.loss_scale}) {
    Adjustment how = survey.adjustment;
    how.loss_scale = scale;
    adjuster().adjust(bundle, how);
  }
  for (ControlPoint& point : survey.control) {
    if (point.marks.size() >= 2) point.residual = bundle.intersection(point.marks) - point.surveyed;
  }
}

/// Returns whether there was one.
bool drop_worst_point(Survey& survey, Points& points) {
  if (points.size() < 4) return false;
  // Heights are less certain than places.
  const auto error = [](const ControlPoint* point) { return point->residual.cwiseProduct(Vector3d(1, 1, 0.4)).norm(); };
  Numbers errors(points.size());
  std::ranges::transform(points, errors.begin(), error);
  ControlPoint* worst = std::ranges::max(points, {}, error);
  if (!(error(worst) >
        std::max(least_blunder_pixels * survey.ground_sample_distance(), blunder_over_median * median_of(errors))))
    return false;
  worst->fault = fmt::format("it is marked {:.2f} m from its coordinates", worst->residual.norm() * survey.unit);
  survey.warnings.push_back(fmt::format("point {} is left out: {}", worst->name, worst->fault));
  std::erase(points, worst);
  return true;
}

}  // namespace

void apply_control(Survey& survey) {
  Points used;
  for (ControlPoint& point : survey.control) {
    drop_wrong_marks(survey, point);
    if (point.fault.empty()) point.residual = survey.bundle.intersection(point.marks) - point.surveyed;
    if (point.fault.empty() && !point.is_check) used.push_back(&point);
  }
  const bool wants_control =
      std::ranges::any_of(survey.control, [](const ControlPoint& point) { return !point.is_check; });
  if (used.empty() && wants_control)
    survey.warnings.emplace_back("no control point can be used, since none is marked in two oriented photographs");
  if (used.empty()) return;
  move_onto(survey, used);
  // GPS heights are often over another surface than the survey's.
  survey.adjustment.frees_gps_shift = true;
  survey.has_gps_heights = true;
  do adjust_with(survey, used);
  while (drop_worst_point(survey, used));
}

}  // namespace opticl::sfm
