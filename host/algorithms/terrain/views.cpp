#include "algorithms/terrain/views.hpp"

#include "algorithms/common/picture.hpp"
#include "platform/parallel.hpp"

namespace opticl::stereo {
namespace {

constexpr int most_bands = 1024;

std::optional<int> key_of(const Scene& survey, std::string_view word) {
  for (const bool by_name : {true, false}) {
    for (const Photograph& photograph : survey.photographs) {
      if (trimmed(word) == (by_name ? photograph.name : std::to_string(photograph.key))) return photograph.key;
    }
  }
  return {};
}

class FrameCamera : public CameraModel {
 public:
  FrameCamera(const View& view, const Camera& camera, const std::optional<Lens>& lens, const Ground& ground)
      : ground_(ground),
        camera_(camera),
        lens_(lens),
        position_(ground.placed(camera.position)),
        rotation_(ground.axes_at(camera.position) *
                  Eigen::Matrix<double, 3, 3, Eigen::RowMajor>(camera.rotation().data())) {
    for (const Xy corner : {Xy{0, 0}, {1, 0}, {0, 1}, {1, 1}})
      widest_ = std::max(widest_, 1.08 * Vector2d(tangents_of(view.pixel_at(corner[0], corner[1])).data()).norm());
  }

  Xy pixel_of(const Vector3d& point) const override { return pixel_towards(point - position_, position_, 0); }
  Vector3d point_at(Xy pixel, double height) const override {
    return ground_.meet(position_, direction_of(pixel, position_, 0), height);
  }
  Vector3d viewpoint(const Vector3d& /*near*/) const override { return position_; }

  Vector3d direction_of(Xy pixel, const Vector3d& /*viewpoint*/, double /*height*/) const override {
    const auto [x, y] = tangents_of(pixel);
    return rotation_ * Vector3d(x, y, -1);
  }

  Xy pixel_towards(const Vector3d& direction, const Vector3d& /*viewpoint*/, double /*height*/) const override {
    const Vector3d own = rotation_.transpose() * direction;
    const Vector2d tangents = own.head<2>() / -own.z();
    if (!(own.z() < 0 && tangents.squaredNorm() <= widest_ * widest_)) return {NAN, NAN};
    return lens_ ? lens_->pixel_of({tangents.x(), tangents.y()}) : camera_.pixel_of({tangents.x(), tangents.y()});
  }

 private:
  Xy tangents_of(Xy pixel) const { return lens_ ? lens_->tangents_of(pixel) : camera_.tangents_of(pixel); }

  const Ground& ground_;
  Camera camera_;
  std::optional<Lens> lens_;
  Vector3d position_;
  Matrix3d rotation_;
  double widest_ = 0;
};

class RpcCamera : public CameraModel {
 public:
  RpcCamera(const Rpc& rpc, const Ground& ground) : ground_(ground), rpc_(rpc) {}

  Xy pixel_of(const Vector3d& point) const override { return rpc_.pixel_of(ground_.geographic(point)); }

  Vector3d point_at(Xy pixel, double height) const override {
    const Vector3d first = at_ellipsoidal(pixel, height * ground_.height_unit());
    return at_ellipsoidal(pixel, (2 * height - ground_.map(first).z()) * ground_.height_unit());
  }

  /// RPCs do not say how high the satellite is, and over a tile it hardly matters.
  Vector3d viewpoint(const Vector3d& near) const override {
    constexpr double orbit = 700e3;
    return near + orbit * (at_ellipsoidal(pixel_of(near), ground_.geographic(near)[2] + 100) - near).normalized();
  }

  std::optional<Interval> valid_heights() const override {
    const double reach = 1.1 * std::abs(rpc_.scales[4]) + 100;
    return Interval{(rpc_.offsets[4] - reach) / ground_.height_unit(),
                    (rpc_.offsets[4] + reach) / ground_.height_unit()};
  }

  Vector3d direction_of(Xy pixel, const Vector3d& viewpoint, double height) const override {
    return point_at(pixel, height) - viewpoint;
  }
  Xy pixel_towards(const Vector3d& direction, const Vector3d& viewpoint, double height) const override {
    return pixel_of(ground_.meet(viewpoint, direction, height));
  }

 private:
  Vector3d at_ellipsoidal(Xy pixel, double height) const {
    const auto [longitude, latitude] = rpc_.ground_at(pixel, height);
    return ground_.from_geographic({longitude, latitude, height});
  }

  const Ground& ground_;
  Rpc rpc_;
};

View view_of(const Scene& scene, const Photograph& photograph) {
  View view{photograph, photograph.spec ? photograph.spec() : photograph.picture().spec()};
  if (photograph.lens_id) view.lens = scene.lenses.at(*photograph.lens_id);
  ArraySpec within_limits = view.spec;
  if (photograph.rows && view.spec.rank() >= 2) within_limits.shape[0] = within_limits.shape[1] = 1;
  if (view.spec.rank() == 3) within_limits.shape[2] = 1;
  concerning(photograph.file, [&] { return PictureShape(within_limits); });
  if (view.bands() > most_bands)
    refuse("{} has {} bands, and the limit is {}", photograph.file, view.bands(), most_bands);
  const Shape& stated = photograph.size;
  const bool resized =
      view.lens && !stated.empty() && std::abs(1.0 * view.width() * stated[0] / stated[1] - view.height()) < 1.5;
  if (!stated.empty() && stated != Shape{view.height(), view.width()} && !resized) {
    refuse("{} has {} x {} pixels, and the project's orientation is for {} x {}", photograph.file, view.width(),
           view.height(), stated[1], stated[0]);
  }
  return view;
}

}  // namespace

std::vector<std::pair<int, int>> chosen_pairs(const DemOptions& options) {
  std::vector<std::pair<int, int>> pairs;
  if (!options.pairs) return pairs;
  for (const std::string_view text : split(*options.pairs, ",;")) {
    // Names may have hyphens of their own.
    std::optional<int> left, right;
    for (auto at = text.find_first_of("-:"); at != text.npos && !(left && right);
         at = text.find_first_of("-:", at + 1)) {
      left = key_of(options.project, text.substr(0, at)), right = key_of(options.project, text.substr(at + 1));
    }
    if (!left || !right || left == right)
      refuse("`pairs`: '{}' is not two of the photographs, by number or name, such as 1-2", text);
    if (!std::ranges::count(pairs, std::pair(*left, *right))) pairs.emplace_back(*left, *right);
  }
  return pairs;
}

std::vector<View> views_of(const DemOptions& options, const std::vector<std::pair<int, int>>& pairs) {
  if (options.principal_point && options.principal_point->size() != 2) refuse("`principal-point` is x,y");
  if (options.radial && options.radial->size() > 4) refuse("`radial` is up to four coefficients, k0,k1,k2,k3");
  std::vector<const Photograph*> used;
  for (const Photograph& photograph : options.project.photographs) {
    if (!pairs.empty() && std::ranges::none_of(pairs, [&](auto pair) {
          return pair.first == photograph.key || pair.second == photograph.key;
        }))
      continue;
    if (!photograph.problem.empty()) refuse("photograph {} {}", photograph.name, photograph.problem);
    std::vector<std::string> missing;
    const bool has_lens = photograph.lens_id || photograph.rpc;
    if (has_lens && (options.focal_length || options.pixel_size || options.principal_point || options.radial))
      refuse(
          "{} has a lens model of its own, so it takes no `focal-length`, `pixel-size`, `principal-point` or `radial`",
          photograph.name);
    if (!has_lens && !options.focal_length && photograph.camera.focal_length == 0)
      missing.emplace_back("`focal-length` (mm)");
    if (!has_lens && !options.pixel_size && photograph.camera.affine == std::array<double, 6>{})
      missing.emplace_back("`pixel-size` (um)");
    if (!missing.empty()) refuse("a camera table needs {}", joined(missing, " and "));
    used.push_back(&photograph);
  }
  if (used.size() < 2) refuse("heights need at least two photographs, and it has {}", used.size());
  std::vector<View> views(used.size());
  parallel_for(used.size(), [&](std::size_t i) { views[i] = view_of(options.project, *used[i]); });
  return views;
}

std::vector<Xy> rpc_extent(const std::vector<View>& views) {
  std::vector<Xy> places;
  for (const View& view : views) {
    for (int corner = 0; corner < 4 && view.photograph.rpc; ++corner)
      places.push_back(
          view.photograph.rpc->ground_at(view.pixel_at(corner % 2, corner > 1), view.photograph.rpc->offsets[4]));
  }
  if (!places.empty() && places.size() != 4 * views.size()) refuse("only some of the pictures have RPCs");
  if (!std::ranges::all_of(places, [](Xy place) { return std::abs(place[1]) <= 90; }))
    refuse("the RPCs put a picture nowhere on the Earth");
  return places;
}

std::shared_ptr<const CameraModel> camera_of(const View& view, const Ground& ground, const DemOptions& options) {
  const Photograph& photograph = view.photograph;
  if (photograph.rpc) return std::make_shared<RpcCamera>(*photograph.rpc, ground);
  std::optional<Lens> lens = view.lens;
  if (lens && !photograph.size.empty())
    lens = lens->resized({1.0 * view.width() / photograph.size[1], 1.0 * view.height() / photograph.size[0]});
  Camera camera = photograph.camera;
  camera.focal_length = options.focal_length.value_or(camera.focal_length);
  if (const double mm = options.pixel_size.value_or(0) / 1000; mm > 0)
    camera.affine = {-mm * (view.width() - 1) / 2, mm, 0, mm * (view.height() - 1) / 2, 0, -mm};
  if (options.principal_point) std::ranges::copy(*options.principal_point, camera.principal_point.begin());
  if (options.radial) std::ranges::copy(*options.radial, camera.radial.begin());
  return std::make_shared<FrameCamera>(view, camera, lens, ground);
}

}  // namespace opticl::stereo
