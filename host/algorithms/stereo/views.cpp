#include <future>

#include "algorithms/stereo/block.hpp"

namespace opticl::stereo {
namespace {

std::optional<int> key_of(const Survey& survey, std::string_view word) {
  for (const bool by_name : {true, false}) {
    for (const Photograph& photograph : survey.photographs) {
      if (trimmed(word) == (by_name ? photograph.name : std::to_string(photograph.key))) return photograph.key;
    }
  }
  return {};
}

View view_of(const Photograph& photograph, const DemOptions& options) {
  View view{photograph.key, photograph.name, photograph.camera, photograph.picture()};
  const PictureShape shape = concerning(photograph.file, [&] { return PictureShape(view.picture.spec()); });
  if (!photograph.size.empty() && photograph.size != Shape{shape.height, shape.width}) {
    refuse("{} has {} x {} pixels, and the project's orientation is for {} x {}", photograph.file, shape.width,
           shape.height, photograph.size[1], photograph.size[0]);
  }
  if (view.picture.dtype() != DType::uint8 && view.picture.dtype() != DType::uint16)
    view.picture = view.picture.converted(DType::float32);
  Camera& camera = view.camera;
  camera.focal_length = options.focal_length.value_or(camera.focal_length);
  if (const double mm = options.pixel_size.value_or(0) / 1000; mm > 0)
    camera.affine = {-mm * (shape.width - 1) / 2, mm, 0, mm * (shape.height - 1) / 2, 0, -mm};
  if (options.principal_point) std::ranges::copy(*options.principal_point, camera.principal_point.begin());
  if (options.radial) std::ranges::copy(*options.radial, camera.radial.begin());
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

std::vector<View> load_views(const DemOptions& options, const std::vector<std::pair<int, int>>& pairs) {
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
    if (!options.focal_length && photograph.camera.focal_length == 0) missing.emplace_back("`focal-length` (mm)");
    if (!options.pixel_size && photograph.camera.affine == std::array<double, 6>{})
      missing.emplace_back("`pixel-size` (um)");
    if (!missing.empty()) refuse("a camera table needs {}", joined(missing, " and "));
    used.push_back(&photograph);
  }
  if (used.size() < 2) refuse("heights need at least two photographs, and it has {}", used.size());
  constexpr std::size_t at_once = 8;
  std::vector<View> views;
  while (views.size() < used.size()) {
    std::vector<std::future<View>> reading;
    for (std::size_t i = views.size(); i < std::min(views.size() + at_once, used.size()); ++i) {
      reading.push_back(std::async(std::launch::async, view_of, std::cref(*used[i]), std::cref(options)));
    }
    for (auto& view : reading) views.push_back(view.get());
    check_fits_host(
        {DType::uint8, {static_cast<int>(used.size()), static_cast<int>(views[0].picture.spec().bytes() >> 10), 1024}});
  }
  return views;
}

}  // namespace opticl::stereo
