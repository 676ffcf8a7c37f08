#pragma once

#include <array>
#include <filesystem>
#include <map>
#include <opticl/array.hpp>
#include <opticl/text.hpp>
#include <optional>

/// Oriented photographs, and what is known of the ground that they show.
namespace opticl {

using Xy = std::array<double, 2>;
using Xyz = std::array<double, 3>;

struct Camera {
  Xyz position{};
  /// Omega, phi and kappa in radians. Rx Ry Rz takes the camera's directions to the ground's.
  Xyz angles{};
  /// In mm, as are the next three; 0 if unknown.
  double focal_length = 0;
  Xy principal_point{};
  /// x = a0 + a1 column + a2 row, and y = a3 + a4 column + a5 row.
  std::array<double, 6> affine{};
  /// k0 r + k1 r^3 + k2 r^5 + k3 r^7 is added to a measured radius.
  std::array<double, 4> radial{};

  /// By rows.
  std::array<double, 9> rotation() const;
  /// The direction on the ground of a pixel's ray.
  Xyz ray(Xy pixel) const;
  Xy project(const Xyz& point) const;

  /// Between pixels and the tangents of a ray's angles from the axis, with y up.
  Xy tangents_of(Xy pixel) const;
  Xy pixel_of(Xy tangents) const;
  /// From a rotation like `rotation`'s.
  void turn_to(const std::array<double, 9>& rows);
};

/// Each with its terms of distortion. The last five are as COLMAP defines them.
enum class LensModel {
  ordinary,            ///< OpenCV's k1, k2, p1, p2, k3, k4, k5 and k6
  fisheye,             ///< OpenCV's k1 to k4 of the angle
  field_of_view,       ///< omega
  division,            ///< k
  unified,             ///< EUCM's alpha and beta
  thin_prism_fisheye,  ///< k1, k2, p1, p2, k3, k4, sx1 and sy1
  fisheye624           ///< RAD_TAN_THIN_PRISM_FISHEYE's k0 to k5, p0, p1 and s0 to s3
};

/// A lens as OpenCV, COLMAP and OpenSfM describe it, in pixels whose first centre is (0, 0).
struct Lens {
  Xy focal_length{}, principal_point{};
  std::array<double, 12> distortion{};
  LensModel model = LensModel::ordinary;

  /// As Camera's.
  Xy tangents_of(Xy pixel) const;
  Xy pixel_of(Xy tangents) const;
  /// For pictures that were enlarged by these factors along x and y.
  Lens resized(Xy factors) const;
};

/// Rational polynomial coefficients, in the order of RPC00B.
struct Rpc {
  /// Of the sample, the line, the longitude, the latitude and the ellipsoidal height.
  std::array<double, 5> offsets{}, scales{};
  /// The sample's numerator and denominator, and then the line's.
  std::array<std::array<double, 20>, 4> terms{};

  /// The first centre is (0, 0).
  Xy pixel_of(const Xyz& geographic) const;
  /// The longitude and latitude.
  Xy ground_at(Xy pixel, double height) const;
};

/// Two cameras that were calibrated together.
struct StereoRig {
  Lens left, right;
  /// A point X in the left camera's axes (x right, y down, z ahead) is at rotation X + translation in the right one's.
  std::array<double, 9> rotation{1, 0, 0, 0, 1, 0, 0, 0, 1};
  Xyz translation{};
  /// (H, W), if it is stated.
  Shape size;
  bool rectified = false;
  std::optional<Interval> disparities;
  /// It has four terms and names no model, as OpenCV saves both ordinary lenses and fisheyes.
  bool may_be_fisheye = false;
};

/// Where a receiver put the camera.
struct Geotag {
  /// Longitude, latitude, and the height in m or NaN.
  Xyz place{};
  /// Horizontal and vertical standard deviations in m, if it states them.
  std::optional<Xy> accuracy;
};

/// What a photograph's own file says of how it was taken.
struct Exposure {
  /// Photographs of one size share a lens if this is the same.
  std::string camera;
  /// In the picture's own pixels.
  std::optional<double> focal_length;
  std::optional<double> seconds;
  std::optional<Geotag> geotag;
};

struct Photograph {
  int key = 0;
  std::string name;
  std::string file;
  /// (H, W) as the project states it, if it does.
  Shape size;
  Camera camera;
  /// Why it cannot be used, if so.
  std::string problem;
  /// Supplies (H, W[, C]).
  std::function<HostArray()> picture;
  /// Either goes before the camera's own lens. The first is one of the scene's, and the picture may have been resized
  /// since it was calibrated.
  std::optional<int> lens_id;
  std::optional<Rpc> rpc;
  /// These two may be empty: the picture's type and shape without reading it, and some rows of a large one.
  std::function<ArraySpec()> spec;
  std::function<HostArray(int first, int count)> rows;
  /// It has this in place of a pose until it is oriented.
  std::optional<Exposure> exposure;
  /// Of a simulated one: what its geotag adds to its position.
  Xyz gps_error{};
  /// If it has a mask: some rows of that as float32, which is 0 where the picture may be used.
  std::function<HostArray(int first, int count)> mask;
};

struct GroundPoint {
  std::string name;
  /// A control or check point, not a tie point.
  bool surveyed = false;
  std::optional<Xyz> position;
  /// Its track, by the photographs' keys.
  std::map<int, Xy> pixels;
};

/// Surveyed points, and where they are marked in photographs.
struct ControlPoints {
  struct Point {
    std::string name;
    Xyz position{};
    /// By the photograph's file name, with or without its extension.
    std::map<std::string, Xy> marks;
  };

  std::string crs;
  std::vector<Point> points;
};

struct VerticalSystem {
  std::string name;
  /// In m.
  double unit = 1;
};

/// What is needed of PROJ.
struct Geodesy {
  /// Of a projected system: the metres in its unit, and its ellipsoid's major radius and flattening. Otherwise zeros.
  std::function<Xyz(const std::string& crs)> measures;
  /// Between a system's coordinates and longitude and latitude, which are on WGS 84 or else on its own datum.
  std::function<std::vector<Xy>(const std::string& crs, std::vector<Xy> places, bool to_geographic, bool wgs84)>
      convert;
  /// Its heights over the ellipsoid. It is egm96, egm2008, a grid's file, or a compound system.
  std::function<Numbers(const std::string& geoid, const std::vector<Xy>& geographic)> undulations;
  /// That of a compound system.
  std::function<std::optional<VerticalSystem>(const std::string& crs)> vertical;
  /// Makes a compound system, with the heights over a geoid in a unit of so many metres.
  std::function<std::string(const std::string& crs, const std::string& geoid, double unit)> compound;
};

/// What cameras' positions and angles refer to.
enum class SceneFrame {
  cartesian,    ///< the system's coordinates, taken as flat, as they were when the cameras were oriented
  projected,    ///< the system's coordinates, with angles from the vertical and its grid at each camera
  geographic,   ///< longitude, latitude and height, with angles from the vertical and north at each camera
  geocentric,   ///< the Earth's own axes
  topocentric,  ///< metres east, north and up at the reference point
  utm_offsets,  ///< metres from the reference point along its UTM zone's axes, taken as flat
};

/// It holds no file open: a picture is read when it is asked for.
struct Scene {
  std::vector<Photograph> photographs;
  /// The photographs of one camera share its lens.
  std::map<int, Lens> lenses;
  std::vector<GroundPoint> points;
  std::string crs;
  SceneFrame frame = SceneFrame::cartesian;
  /// Longitude, latitude and height.
  Xyz reference{};
  /// Without it, only Cartesian surveys work.
  Geodesy geodesy;
  /// Those that it was read from, and its pictures'.
  std::vector<std::filesystem::path> files;
  /// What was passed over in reading it, for the user to hear.
  std::vector<std::string> notes;
};

}  // namespace opticl
