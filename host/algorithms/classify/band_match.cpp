#include "algorithms/classify/band_match.hpp"

#include <fmt/format.h>

#include <opticl/fail.hpp>
#include <set>

namespace opticl::classify {
namespace {

std::string plain(const std::string& name) { return lower_case(trimmed(name)); }

/// Empty unless each has one, and all differ.
std::vector<std::string> telling(std::vector<std::string> names) {
  std::ranges::transform(names, names.begin(), plain);
  const std::set distinct(names.begin(), names.end());
  return distinct.size() == names.size() && !distinct.contains("") ? names : std::vector<std::string>();
}

}  // namespace

std::vector<int> matched_bands(const Model& model, const Bands& bands, const Metadata& metadata,
                               std::vector<std::string>& warnings) {
  const int count = bands.count - (bands.alpha >= 0);
  std::vector<std::string> names, lacking;
  for (int band = 0; band < count; ++band) names.push_back(metadata.band(band).name);
  names = telling(names);
  std::vector<int> used;
  for (const std::string& name : names.empty() ? names : telling(model.band_names)) {
    used.push_back(static_cast<int>(std::ranges::find(names, name) - names.begin()));
    if (used.back() == count) lacking.push_back(name);
  }
  if (!lacking.empty() && count != model.bands)
    refuse("it was trained on bands that this raster lacks: {}", joined(lacking));
  if (used.empty() && count != model.bands)
    refuse("it was trained on a raster of {} bands, and this has {}", model.bands, count);
  if (!lacking.empty())
    warnings.push_back(fmt::format(
        "`model` has bands that this raster does not name, so all are matched by position: {}", joined(lacking)));
  if (used.empty() || !lacking.empty()) used = model.used;
  for (std::size_t k = 0; k < used.size(); ++k) {
    const std::string own = metadata.band(used[k]).unit, trained = model.band_units[k];
    if (own.empty() || trained.empty() || plain(own) == plain(trained)) continue;
    warnings.push_back(fmt::format("band {} is in {}, and `model` was trained on {}", used[k] + 1, own, trained));
    break;
  }
  return used;
}

}  // namespace opticl::classify
