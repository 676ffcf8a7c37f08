#include <opticl/fail.hpp>

#include "io/formats.hpp"
#include "io/rows.hpp"

namespace opticl::io {
namespace {

/// By their names in lower case, without underscores.
using Entries = std::map<std::string, Numbers>;

Entries middlebury_entries(const std::string& text) {
  Entries entries;
  for (const std::string_view line : lines_of(text)) {
    const auto sides = split(line, "=");
    if (sides.size() != 2 || line.starts_with('#')) continue;
    for (const std::string_view word : split(sides[1], "[]; \t")) {
      if (!word.empty())
        entries[std::string(sides[0])].push_back(concerning(sides[0], [&] { return parsed<double>(word); }));
    }
  }
  return entries;
}

/// The first of these that has one of the sizes; empty if none is there.
Numbers entry(const Entries& entries, const std::vector<std::string>& names, std::initializer_list<std::size_t> sizes,
              bool needed = true) {
  for (const std::string& name : names) {
    const auto found = std::ranges::find(entries, lower_case(replaced(name, "_", "")),
                                         [](const auto& each) { return lower_case(replaced(each.first, "_", "")); });
    if (found == entries.end()) continue;
    if (!std::ranges::count(sizes, found->second.size()) ||
        !std::ranges::all_of(found->second, [](double value) { return std::isfinite(value); }))
      refuse("its {} should have {} numbers", found->first, *sizes.begin());
    return found->second;
  }
  if (needed) refuse("it has none of {}", joined(names));
  return {};
}

Lens lens_of(const Numbers& matrix, const Numbers& distortion) {
  Lens lens{{matrix[0], matrix[4]}, {matrix[2], matrix[5]}};
  if (!(matrix[0] > 0 && matrix[4] > 0)) refuse("its focal lengths must be positive");
  if (distortion.size() > 8 &&
      std::any_of(distortion.begin() + 8, distortion.end(), [](double value) { return value != 0; }))
    refuse("thin prisms and tilted sensors are not modelled; calibrate without them");
  std::copy_n(distortion.begin(), std::min<std::size_t>(distortion.size(), 8), lens.distortion.begin());
  return lens;
}

/// As ROS and Kalibr name it.
std::optional<LensModel> stated_model(const std::string& text) {
  const auto has = [lower = lower_case(text)](const char* word) { return lower.find(word) != lower.npos; };
  if (!has("distortion_model") && !has("camera_model")) return {};
  if (has("equidistant") || has("fisheye") || has("kannala")) return LensModel::fisheye;
  if (has("plumb_bob") || has("radtan") || has("rational_polynomial")) return LensModel::ordinary;
  return {};
}

void choose_model(StereoRig& rig, const std::string& text, std::size_t terms) {
  const std::optional<LensModel> model = stated_model(text);
  if (model == LensModel::fisheye && terms != 4) refuse("a fisheye has 4 terms of distortion, and it has {}", terms);
  rig.left.model = rig.right.model = model.value_or(LensModel::ordinary);
  rig.may_be_fisheye = !model && terms == 4;
}

}  // namespace

StereoRig read_stereo_rig(const std::vector<Path>& paths) {
  std::string text;
  Entries entries;
  bool rectified = false;
  for (const Path& path : paths) {
    concerning(path.string(), [&] {
      const std::string own = read_text(path);
      rectified = lower_case(own).find("cam0") != own.npos && own.find('[') > own.find('=');
      entries.merge(rectified ? middlebury_entries(own) : parse_opencv_storage(own));
      text += own;
    });
  }
  return concerning(paths.at(0).string(), [&] {
    StereoRig rig{.rectified = rectified};
    std::size_t terms = 0;
    const auto lens = [&](const std::string& number, const std::string& side, const std::string& middlebury) {
      const Numbers matrix = entry(
          entries,
          {"M" + number, "K" + number, "cameraMatrix" + number, "K_" + side, "camera_matrix_" + side, middlebury}, {9});
      const Numbers distortion =
          entry(entries, {"D" + number, "distCoeffs" + number, "D_" + side, "dist_coeffs_" + side}, {5, 4, 8, 12, 14},
                !rig.rectified);
      terms = std::max(terms, distortion.size());
      return lens_of(matrix, distortion);
    };
    rig.left = lens("1", "left", "cam0");
    rig.right = lens("2", "right", "cam1");
    choose_model(rig, text, terms);
    Numbers size = entry(entries, {"imageSize", "size"}, {2}, false);
    for (const char* name : {"width", "height"})
      std::ranges::copy(entry(entries, {name, std::string("image_") + name}, {1}, false), std::back_inserter(size));
    if (size.size() >= 2 && std::min(size[0], size[1]) >= 1 && std::max(size[0], size[1]) < 1e6)
      rig.size = {static_cast<int>(size[1]), static_cast<int>(size[0])};
    if (rig.rectified) {
      rig.translation = {-entry(entries, {"baseline"}, {1})[0], 0, 0};
      if (const Numbers levels = entry(entries, {"ndisp"}, {1}, false);
          !levels.empty() && levels[0] >= 2 && levels[0] < 1e5)
        rig.disparities = Interval{0, levels[0] - 1};
    } else {
      std::ranges::copy(entry(entries, {"R"}, {9}), rig.rotation.begin());
      std::ranges::copy(entry(entries, {"T"}, {3}), rig.translation.begin());
    }
    return rig;
  });
}

}  // namespace opticl::io
