#pragma once

#include <opticl/stereo.hpp>

#include "algorithms/common/cost_volumes.hpp"
#include "algorithms/common/picture.hpp"

namespace opticl::stereo {

/// Each (H, W) float32 like the left picture. All but the disparity may be empty.
struct Matches {
  DeviceArray disparity, confidence, parallax;
};

/// A left pixel, and where the right picture shows it.
struct Seed {
  Xy left, right;
};

struct MatchJob {
  ArraySpec left, right;
  /// Both included.
  int lowest, highest;
  /// For grow: how far seeds are sought above and below; negative to seek none.
  int rise = -1;
  std::vector<Seed> seeds;
  /// For sgm: the ground comes nearer towards the bottom.
  bool upright = false;
  SharedVolumes* shared_volumes = nullptr;
  /// For sgm: the last tidying and polish are not worth their time.
  bool rough = false;
};

class Matcher {
 public:
  virtual ~Matcher() = default;
  virtual void enqueue(Queue& queue, const DeviceArray& left, const DeviceArray& right, const Matches& matches) = 0;
  /// After the holes of the last run's disparity have been filled.
  virtual void tidy_filling(Queue& /*queue*/, const DeviceArray& /*disparity*/) {}
};

/// About what a matcher needs for each pixel, beside its cost volumes.
constexpr int matcher_bytes_per_pixel = 56, wide_matcher_bytes_per_pixel = 76;
constexpr int most_levels = 4096;
/// A wider range of disparities is searched from coarse to fine.
constexpr int widest_exact_range = 256;

std::unique_ptr<Matcher> plan_sgm(const Device& device, const MatchJob& job, const MatcherOptions& options);
std::unique_ptr<Matcher> plan_grow(const Device& device, const MatchJob& job, const MatcherOptions& options);

inline std::unique_ptr<Matcher> plan_matcher(const Device& device, const MatchJob& job, const MatcherOptions& options) {
  return (options.method == MatchMethod::sgm ? plan_sgm : plan_grow)(device, job, options);
}

/// From a table of 4 columns, or e-foto's of 8 or more. Of the latter, only the rows for these two keys, either way
/// round; without keys, for those of the first row.
std::vector<Seed> seeds_of(const HostArray& table, std::optional<std::array<int, 2>> keys = {});

/// The columns of left x, left y, right x and right y, by headings such as xl, left_y or col2; or all of e-foto's.
std::vector<int> seed_columns(const std::vector<std::string>& headings);

/// The options' own parameters, followed by those of the matchers.
template <class Options>
std::vector<Parameter<Options>> with_matcher_parameters(std::vector<Parameter<Options>> own) {
  using M = MatcherOptions;
  const auto of = []<class T>(T M::*member) { return static_cast<T Options::*>(member); };
  own.insert(
      own.end(),
      {choice(of(&M::method), {"sgm", "grow"}, {"method", "semi-global matching, or correlation with region growing"}),
       parameter(of(&M::fill), {"fill", "close holes"}),
       parameter(of(&M::speckle), {"speckle", "drop smaller islands of disparity", "pixels", {0, 1e6}}),
       parameter(of(&M::paths), {"paths", "sgm: 4 or 8", "", {4, 8}}),
       parameter(of(&M::p1), {"p1", "sgm: the penalty for a step of one pixel", "bits", {0, 190}}),
       parameter(of(&M::p2), {"p2", "sgm: the penalty for a jump, away from edges", "bits", {1, 190}}),
       parameter(of(&M::exhaustive),
                 {"exhaustive", "sgm: try every disparity at every pixel, also in a range over 256"}),
       parameter(of(&M::template_size), {"template", "grow: the side of what is compared", "pixels", {5, 50}}),
       parameter(of(&M::window), {"window", "grow: the positions tried along each axis", "", {7, 150}}),
       parameter(of(&M::step), {"step", "grow: between matches", "pixels", {1, 256}}),
       parameter(of(&M::threshold), {"threshold", "grow: the least correlation", "", {0.05, 1}}),
       parameter(of(&M::border), {"border", "grow: left out at the pictures' edges", "pixels", {0, 16384}}),
       parameter(of(&M::downsample), {"downsample", "grow: match pictures this many times smaller", "", {1, 32}}),
       parameter(of(&M::least_squares), {"least-squares", "grow: refine each match with an affine fit"}),
       calibration(of(&M::seeds),
                   {.name = "seeds",
                    .help = "grow: an e-foto seeds file, or rows of left x y and right x y",
                    .columns_by_heading = seed_columns},
                   Kind::table)});
  return own;
}

}  // namespace opticl::stereo
