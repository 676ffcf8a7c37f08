#include "algorithms/stereo/rig.hpp"

#include <Eigen/Geometry>

#include "algorithms/common/picture.hpp"
#include "algorithms/stereo/pictures.hpp"
#include "data/median.hpp"

namespace opticl::stereo {

Rig::Rig(const Device& device, StereoRig rig, const std::vector<ArraySpec>& pictures)
    : width_(PictureShape(pictures[0]).width),
      height_(PictureShape(pictures[0]).height),
      disparities_(rig.disparities),
      triangulate_(device.program("stereo/rig.cl").kernel("triangulate", {32, 8})) {
  if (PictureShape(pictures[1]).width != width_ || PictureShape(pictures[1]).height != height_)
    refuse("a calibrated pair must have one size");
  if (!rig.size.empty() && rig.size != Shape{height_, width_}) {
    const Xy factors{1.0 * width_ / rig.size[1], 1.0 * height_ / rig.size[0]};
    if (std::abs(factors[0] * rig.size[0] - height_) > 1.5)
      refuse("the pictures are {} x {}, and the `calibration` is for {} x {}", width_, height_, rig.size[1],
             rig.size[0]);
    rig.left = rig.left.resized(factors), rig.right = rig.right.resized(factors);
    if (disparities_) disparities_ = Interval{disparities_->low * factors[0], disparities_->high * factors[0]};
  }
  const auto [middle_x, middle_y] = rig.left.principal_point;
  if (std::abs(middle_x / width_ - 0.5) > 0.3 || std::abs(middle_y / height_ - 0.5) > 0.3)
    refuse(
        "the `calibration` has its principal point at ({:.0f}, {:.0f}), so it is for pictures of another size than {} "
        "x {}",
        middle_x, middle_y, width_, height_);

  // The rectified cameras have x along the base, and look between the two.
  const Matrix3d to_right = Eigen::Matrix<double, 3, 3, Eigen::RowMajor>(rig.rotation.data());
  const Vector3d base = -to_right.transpose() * vector_of(rig.translation), x = base.normalized(),
                 y = (Vector3d::UnitZ() + to_right.row(2).transpose()).cross(x).normalized();
  if (!(x.x() > 0.7))
    refuse(
        "by the `calibration`, the second camera is not to the right of the first; swap the two, and their "
        "calibration");
  const Matrix3d axes = (Matrix3d() << x, y, x.cross(y)).finished();
  const double focal_length =
      rig.rectified ? rig.left.focal_length[0] : (rig.left.focal_length[1] + rig.right.focal_length[1]) / 2;
  // The middle of the left picture stays there.
  const auto [right, up] = rig.left.tangents_of({(width_ - 1) / 2.0, (height_ - 1) / 2.0});
  const Vector3d middle = axes.transpose() * Vector3d(right, -up, 1);
  const Vector2d principal = Vector2d(width_ - 1, height_ - 1) / 2 - focal_length * middle.head<2>() / middle.z();
  const double offset = rig.rectified ? rig.right.principal_point[0] - middle_x : 0;
  optics_ = {static_cast<float>(focal_length), static_cast<float>(principal.x()), static_cast<float>(principal.y()),
             static_cast<float>(offset)};
  base_ = static_cast<float>(base.norm());
  rig_ = rig;
  to_cameras_ = {axes, to_right * axes};
  const Eigen::Matrix<float, 3, 3, Eigen::RowMajor> rows = axes.cast<float>();
  axes_ = device.put(HostArray::of(std::vector(rows.data(), rows.data() + 9)));

  for (const int side : {0, 1}) {
    const Lens& lens = side ? rig.right : rig.left;
    double widest = 0;
    for (const Xy corner : {Xy{0, 0}, {1.0 * width_, 0}, {0, 1.0 * height_}, {1.0 * width_, 1.0 * height_}})
      widest = std::max(widest, 1.08 * Vector2d(lens.tangents_of(corner).data()).norm());
    places_.emplace_back(device, width_, height_, lens_spacing(focal_length) / 2, [&](Xy pixel, double) {
      if (rig.rectified) return Vector3d(pixel[0], pixel[1], 0);
      const Vector3d ray = ray_of(side, pixel);
      const auto [column, row] = lens.pixel_of({ray.x() / ray.z(), -ray.y() / ray.z()});
      return ray.head<2>().norm() < widest * ray.z() ? Vector3d(column, row, 0) : Vector3d::Constant(NAN);
    });
    rectified_.push_back(device.allocate(DType::float32, {height_, width_, 3}));
    rectify_.push_back(photograph_program(device, "stereo/rectify.cl", pictures[side]).kernel("rectify", {32, 8}));
  }
}

Vector3d Rig::ray_of(int side, Xy pixel) const {
  return to_cameras_[side] * Vector3d(pixel[0] - optics_[1], pixel[1] - optics_[2], optics_[0]);
}

bool Rig::fits_as_fisheye(const std::vector<Tie>& ties) const {
  constexpr double sure_correlation = 0.85, least_parallax = 0.1;
  // The angle about the base, in pixels, of the ray that a fisheye would have at the same place in its picture.
  const auto row_as_fisheye = [&](int side, Xy pixel) {
    Lens lens = side ? rig_.right : rig_.left;
    const Vector3d ray = ray_of(side, pixel);
    const Xy source = lens.pixel_of({ray.x() / ray.z(), -ray.y() / ray.z()});
    lens.model = LensModel::fisheye;
    const auto [right, up] = lens.tangents_of(source);
    const Vector3d other = to_cameras_[side].transpose() * Vector3d(right, -up, 1);
    return optics_[0] * std::atan2(other.y(), other.z());
  };
  Numbers as_ordinary, as_fisheye;
  for (const Tie& tie : ties) {
    if (tie.correlation < sure_correlation) continue;
    as_ordinary.push_back(std::abs(tie.parallax));
    as_fisheye.push_back(std::abs(row_as_fisheye(1, {tie.x - tie.disparity, tie.y + tie.parallax}) -
                                  row_as_fisheye(0, {1.0 * tie.x, 1.0 * tie.y})));
  }
  return median_of(as_ordinary) > std::max(least_parallax, 1.5 * median_of(as_fisheye));
}

const DeviceArrays& Rig::rectify(Queue& queue, const DeviceArrays& pictures) const {
  for (const int side : {0, 1}) {
    queue.launch(rectify_[side], costing(4 * sample_cost, {width_, height_}), pictures[side],
                 Window{width_, height_, 0, 0, 1, width_, height_}, places_[side].nodes, places_[side].lookup, width_,
                 height_, 1.0F, 0, 3, rectified_[side]);
  }
  return rectified_;
}

void Rig::triangulate(Queue& queue, const DeviceArray& disparity, const DeviceArray& depth,
                      const DeviceArray& points) const {
  queue.launch(triangulate_, {width_, height_}, disparity, width_, height_, optics_, base_, axes_, depth, points);
}

}  // namespace opticl::stereo
