#pragma once

#include <Eigen/Core>
#include <opticl/scene.hpp>

namespace opticl::stereo {

using Eigen::Matrix3d, Eigen::Vector2d, Eigen::Vector3d;

inline Vector3d vector_of(const Xyz& point) { return Vector3d(point.data()); }

struct Box {
  static constexpr double none = 1e300;
  double left = none, right = -none, low = none, high = -none;

  void add(Xy point) {
    left = std::min(left, point[0]), right = std::max(right, point[0]), low = std::min(low, point[1]),
    high = std::max(high, point[1]);
  }
  bool empty() const { return left > right || low > high; }
  bool holds(const Vector3d& point) const {
    return point.x() >= left && point.x() <= right && point.y() >= low && point.y() <= high;
  }
  Box within(const Box& other) const {
    return {std::max(left, other.left), std::min(right, other.right), std::max(low, other.low),
            std::min(high, other.high)};
  }
  Box widened(double by) const { return {left - by, right + by, low - by, high + by}; }
  /// From (0, 0) to (1, 1).
  Xy at(double x, double y) const { return {left + x * (right - left), low + y * (high - low)}; }
};

/// A polynomial in x and y that is fitted to values at some places. Without any it is zero.
class Surface {
 public:
  Surface() = default;
  /// Terms beyond the constant are damped by `ridge`, in units of one place's weight.
  Surface(const std::vector<Xy>& places, const Numbers& values, int order, double ridge = 0);
  double operator()(Xy place) const;
  bool is_zero() const { return weights_.size() == 0; }

 private:
  std::array<double, 15> powers(Xy place) const;

  Xy middle_{}, reach_{};
  Eigen::VectorXd weights_;
};

/// Of a longitude and latitude, as an EPSG code.
std::string utm_zone_at(Xy place);

/// What the user chose of the map.
struct MapChoice {
  std::optional<std::string> crs;
  /// egm96, egm2008 or a grid's file; "true" is the first.
  std::optional<std::string> geoid;
  /// Takes utm_offsets as topocentric.
  bool topocentric = false;
};

/// Joins the map, on which results are given, to a Cartesian frame whose z is up in the middle of the survey. The
/// frame's unit is that of the heights.
class Ground {
 public:
  Ground(const Scene& survey, const MapChoice& options, const std::vector<Xy>& geographic_extent);

  const std::string& crs() const { return crs_; }
  /// What the heights are measured from.
  const std::string& datum() const { return datum_; }
  /// The metres in the map's unit, and in the heights'.
  double map_unit() const { return map_unit_; }
  double height_unit() const { return height_unit_; }
  /// The map's units in one of the frame's.
  double stretch() const;
  Xy origin() const { return origin_; }
  /// On the map: the cameras' places, with all that they may see.
  const Box& region() const { return region_; }
  /// In m, of the heights' zero over the ellipsoid, as far as that is known.
  double undulation(Xy place) const { return undulation_(place); }
  /// What had to be assumed, if anything.
  const std::string& note() const { return note_; }

  Vector3d cartesian(const Vector3d& map) const;
  Vector3d map(const Vector3d& cartesian) const;
  /// Longitude, latitude and ellipsoidal height in m.
  Xyz geographic(const Vector3d& cartesian) const;
  Vector3d from_geographic(const Xyz& place) const;
  /// Where a ray comes down to a height, or NaN.
  Vector3d meet(const Vector3d& from, const Vector3d& direction, double height) const;

  /// A position as the survey gives it, and the rotation from the axes that its angles refer to there.
  Vector3d placed(const Xyz& position) const;
  Matrix3d axes_at(const Xyz& position) const;

 private:
  /// Gives the geoid that ellipsoidal heights must be taken to, if any.
  std::string choose_heights(const std::string& geoid, const std::optional<VerticalSystem>& named, bool ellipsoidal);
  void fit_projection(const Geodesy& geodesy, const Box& region, bool wgs84, const std::string& geoid);
  Vector3d geocentric(const Xyz& place) const;

  SceneFrame frame_;
  bool curved_ = false;
  std::string crs_, datum_ = "as the cameras' positions", note_;
  Box region_;
  double map_unit_ = 1, height_unit_ = 1, radius_ = 6378137, flattening_ = 1 / 298.257223563;
  Xy origin_{};
  Xyz reference_{};
  /// PROJ is slow and may not be shared among threads. Over a survey, these follow it to a millimetre.
  std::array<Surface, 2> to_geographic_, to_map_;
  Surface undulation_;
  double middle_longitude_ = 0;
  Vector3d centre_;
  Matrix3d level_;
};

}  // namespace opticl::stereo
