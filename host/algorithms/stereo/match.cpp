#include <fmt/format.h>

#include <cmath>
#include <opticl/georeference.hpp>
#include <opticl/integers.hpp>
#include <opticl/strips.hpp>

#include "algorithms/stereo/levels.hpp"
#include "algorithms/stereo/rig.hpp"
#include "algorithms/stereo/ties.hpp"
#include "data/median.hpp"

namespace opticl {
namespace {

using namespace stereo;

constexpr int strip_margin = 64;

/// A pair that matches more than this is rectified well enough, and the right way round.
constexpr double sure_share = 0.8;

MatchJob job_of(std::vector<ArraySpec> pictures, MatchOptions options, const std::optional<Rig>& rig) {
  if (rig) pictures = {rig->rectified()[0].spec(), rig->rectified()[1].spec()};
  if (rig && !options.disparities) options.disparities = rig->disparities();
  const PictureShape shape(pictures.at(0));
  const bool sgm = options.method == MatchMethod::sgm;
  const Interval range =
      options.disparities.value_or(sgm ? Interval{0, std::clamp(round_up(shape.width / 6, 16), 64, 512) - 1.0}
                                       : Interval{-0.75 * shape.width, 0.75 * shape.width});
  if (range.low >= shape.width || range.high <= -shape.width)
    refuse("`disparities` {} lie wholly outside a picture {} pixels wide", to_string(range), shape.width);
  MatchJob job{pictures[0],
               pictures.at(1),
               std::max(static_cast<int>(std::floor(range.low)), 1 - shape.width),
               std::min(static_cast<int>(std::ceil(range.high)), shape.width - 1),
               options.seeds.empty() ? std::max(options.window / 2, shape.height / 40) : -1,
               seeds_of(options.seeds),
               !options.isotropic};
  for (const Seed& seed : job.seeds) {
    if (std::min(seed.left[0], seed.left[1]) >= 0 && seed.left[0] < shape.width && seed.left[1] < shape.height)
      continue;
    refuse("`seeds`: ({}, {}) is outside the left picture of {} x {}", seed.left[0], seed.left[1], shape.width,
           shape.height);
  }
  return job;
}

StereoRig rig_of(const MatchOptions& options) {
  StereoRig rig = options.calibration.value();
  if (!options.fisheye) return rig;
  if (!rig.may_be_fisheye && rig.left.model != LensModel::fisheye)
    refuse("`fisheye` needs a `calibration` with four terms of distortion, and no other model");
  rig.left.model = rig.right.model = LensModel::fisheye;
  rig.may_be_fisheye = false;
  return rig;
}

/// The rows to match at once: all, or as many as leave half of the memory to the cost volumes.
int strip_rows(const Device& device, const MatchJob& job, MatchMethod method) {
  const PictureShape shape(job.left);
  const std::int64_t pixel_bytes =
      job.highest - job.lowest > widest_exact_range ? wide_matcher_bytes_per_pixel : matcher_bytes_per_pixel;
  const std::int64_t row_bytes = pixel_bytes * shape.width + (job.left.bytes() + job.right.bytes()) / shape.height;
  const std::int64_t rows =
      std::min(device.free_memory() / 2 / row_bytes, device.info().max_buffer_bytes / 16 / shape.width);
  if (method == MatchMethod::grow || rows >= shape.height || job.right.shape[0] != shape.height) return shape.height;
  return std::min(std::max(static_cast<int>(rows), 3 * strip_margin), shape.height);
}

}  // namespace

const Declaration<MatchOptions>& Match::declaration() {
  static const Declaration<Options> declaration(
      {.name = "match",
       .summary = "Find the disparity between two pictures of a stereo pair",
       .example = "left.png right.png --disparities 0:127 --fill -o disparity.pfm",
       .inputs = {picture_port("left", "a picture"), picture_port("right", "the same scene from further right")},
       .outputs =
           {{"disparity", Kind::map, "d (H, W), where left (x, y) is right (x - d, y); NaN if unmatched"},
            {"confidence", Kind::map, "0 to 1; for grow, the correlation"},
            {"parallax", Kind::map, "for grow, how far up the match lies in the right picture"},
            {.name = "depth", .kind = Kind::map, .help = "in the calibration's unit of length", .on_request = true},
            {.name = "points",
             .kind = Kind::points,
             .help = "in the left camera's axes, as .ply or .las with their colours, or .xyz, .csv or .npy",
             .on_request = true},
            {.name = "rectified",
             .kind = Kind::image,
             .help = "the left picture, on the pixels of the other outputs",
             .in_input_scale = true,
             .on_request = true}}},
      with_matcher_parameters<Options>(
          {parameter(&Options::disparities,
                     {"disparities",
                      "to search, by default from 0 to a sixth of the width; for grow, where seeds are sought",
                      "pixels",
                      {-32768, 32768}}),
           attached(
               &Options::calibration,
               {"calibration", "OpenCV's stereo calibration, or Middlebury's calib.txt; the pair is rectified with it"},
               Kind::stereo_rig),
           parameter(&Options::fisheye, {"fisheye", "the calibration's four terms of distortion are a fisheye's"}),
           parameter(&Options::isotropic,
                     {"isotropic",
                      "sgm: do not expect ground that comes nearer towards the bottom, as for a view from above"})}),
      {{"confidence", &Options::confidence},
       {"parallax", &Options::parallax},
       {"depth", &Options::depth},
       {"points", &Options::points},
       {"rectified", &Options::rectified}});
  return declaration;
}

struct Match::Plan {
  Plan(const Device& device, const std::vector<ArraySpec>& pictures, const Options& options)
      : fill(options.fill),
        searches_range(options.method == MatchMethod::sgm),
        rig(options.calibration ? std::make_optional<Rig>(device, rig_of(options), pictures) : std::nullopt),
        job(job_of(pictures, options, rig)),
        shape(job.left),
        rows(rig ? shape.height : strip_rows(device, job, options.method)),
        matched(device.allocate(DType::int32, {1})) {
    if (rows < shape.height) job.left.shape[0] = job.right.shape[0] = rows;
    // The matcher takes what memory is left, so the arrays that `run` needs come first.
    staged = {device.allocate(rig ? pictures[0] : job.left), device.allocate(rig ? pictures[1] : job.right)};
    for (const bool wanted : {true, options.confidence, options.parallax, options.depth})
      results.push_back(device.allocate(if_wanted(wanted, {DType::float32, {rows, shape.width}})));
    results.push_back(device.allocate(if_wanted(options.points, {DType::float32, {shape.pixels(), 3}})));
    results.push_back(device.allocate(if_wanted(options.rectified, job.left)));
    matcher = plan_matcher(device, job, options);
    const Program program = device.program("stereo/clean.cl", {{"GROUP", device.group_size("stereo.group")}});
    count = program.kernel("count_matches");
    fill_lines = program.kernel("fill_lines", {32});
  }

  void enqueue(Queue& queue, const DeviceArrays& inputs, const Named<DeviceArray>& outputs, int first_kept, int kept) {
    const int width = shape.width;
    last = rig ? rig->rectify(queue, inputs) : inputs;
    matcher->enqueue(queue, last[0], last[1], {outputs["disparity"], outputs["confidence"], outputs["parallax"]});
    queue.launch(count, {divide_up(kept * width, 32)}, outputs["disparity"], first_kept * width, kept * width,
                 outputs["confidence"], matched);
    has_run = true;
    if (fill) fill_holes(queue, outputs["disparity"]);
    if (rig) rig->triangulate(queue, outputs["disparity"], outputs["depth"], outputs["points"]);
    if (!outputs["rectified"].empty()) queue.copy(last[0], outputs["rectified"]);
  }

  void fill_holes(Queue& queue, const DeviceArray& disparity) const {
    const int width = shape.width;
    const std::array range{static_cast<float>(job.lowest), static_cast<float>(job.highest)};
    queue.launch(fill_lines, costing(100.0 * width, {rows}), disparity, rows, width, width, 1, range);
    queue.launch(fill_lines, costing(100.0 * rows, {width}), disparity, width, 1, rows, width, range);
    matcher->tidy_filling(queue, disparity);
  }

  /// From a few patches, which are sought both ways along the rows and some way across them.
  std::optional<std::string> why_little_matched(const Device& device) const {
    if (!searches_range) return {};
    const int reach = std::min({std::max(std::abs(job.lowest), std::abs(job.highest)) * 2, shape.width / 2, 512});
    const Levels left(device, last[0].spec(), 1), right(device, last[1].spec(), 1);
    left.make_grey(device.compute(), last[0]), right.make_grey(device.compute(), last[1]);
    Numbers disparities, parallaxes;
    for (const Tie& tie :
         find_ties(device, left.grey(), right.grey(), even_guesses(shape.width, rows, 9, 0), reach, 12)) {
      if (tie.correlation > 0.85) disparities.push_back(tie.disparity), parallaxes.push_back(tie.parallax);
    }
    const double disparity = median_of(disparities), parallax = median_of(parallaxes);
    const auto agreeing = std::ranges::count_if(parallaxes, [&](double each) { return std::abs(each - parallax) < 1; });
    if (agreeing < 6 || 2 * agreeing < std::ssize(parallaxes)) return {};
    if (std::abs(parallax) > 1)
      return fmt::format(
          "the pair is not rectified: there is a vertical offset of {:.1f} rows; give a `calibration`, or use `method` "
          "grow",
          parallax);
    if (disparity < job.lowest - 1 && -disparity > job.lowest)
      return "the pictures seem to be swapped: give the left one first";
    if (disparity < job.lowest - 1 || disparity > job.highest)
      return fmt::format("the scene lies about a disparity of {:.0f}, outside the `disparities` searched", disparity);
    return {};
  }

  /// Refuses pictures that fit the calibration far better as a fisheye's.
  void check_lens_model(const Device& device) const {
    if (!rig || !rig->may_be_fisheye()) return;
    constexpr int each_way = 15, across = 6;
    const Levels left(device, last[0].spec(), 1), right(device, last[1].spec(), 1);
    left.make_grey(device.compute(), last[0]);
    right.make_grey(device.compute(), last[1]);
    const auto guesses = even_guesses(shape.width, rows, each_way, (job.lowest + job.highest) / 2.0);
    const int along = std::min((job.highest - job.lowest) / 2 + 1, 512);
    if (rig->fits_as_fisheye(find_ties(device, left.grey(), right.grey(), guesses, along, across)))
      refuse(
          "the `calibration` does not say what lens it has, and the pictures show that it is a fisheye; give "
          "`fisheye`");
  }

  /// Refuses a pair in which nothing matched.
  int count_matched(Queue& queue) const {
    const int pixels = queue.fetch(matched).values<int>()[0];
    if (pixels == 0)
      refuse(
          "nothing matched between disparities {} and {}; check that the pictures have texture, overlap, and come left "
          "before right",
          job.lowest, job.highest);
    return pixels;
  }

  bool fill, searches_range, has_run = false;
  std::optional<Rig> rig;
  MatchJob job;
  PictureShape shape;
  int rows;
  DeviceArray matched;
  /// `last` is the pair that the matcher last got.
  DeviceArrays staged, results, last;
  std::unique_ptr<Matcher> matcher;
  Kernel count, fill_lines;
};

Match::Match(const Device& device, const std::vector<ArraySpec>& pictures, const Options& options)
    : Algorithm(device, declaration().info(), pictures) {
  if (options.fisheye && !options.calibration) refuse("`fisheye` describes a `calibration`, and there is none");
  if ((options.depth || options.points || options.rectified) && !options.calibration)
    refuse("depth, points and the rectified picture need a `calibration`");
  plan_ = std::make_unique<Plan>(device, pictures, declaration().checked(options));
  const ArraySpec map{DType::float32, {plan_->shape.height, plan_->shape.width}};
  plan_outputs({{"disparity", map},
                {"confidence", if_wanted(options.confidence, map)},
                {"parallax", if_wanted(options.parallax, map)},
                {"depth", if_wanted(options.depth, map)},
                {"points", named(plan_->results)["points"].spec()},
                {"rectified", named(plan_->results)["rectified"].spec()}});
}

Match::~Match() = default;

void Match::schedule(Queue& queue, const DeviceArrays& inputs, const DeviceArrays& outputs) {
  if (plan_->rows < plan_->shape.height)
    fail("{} cannot hold this pair whole; run it from host arrays", device().info().name);
  queue.fill(plan_->matched);
  plan_->enqueue(queue, inputs, named(outputs), 0, plan_->rows);
}

void Match::stream(const HostArrays& inputs, const HostArrays& outputs) {
  Plan& plan = *plan_;
  Queue& queue = device().compute();
  const int height = plan.shape.height;
  queue.fill(plan.matched);
  for (const RowRange& kept : kept_rows(0, height, plan.rows, strip_margin)) {
    const int first = kept.host_first - kept.device_first;
    for (int i = 0; i < 2; ++i) queue.upload(inputs[i], plan.staged[i], {0, first, 0, plan.staged[i].shape()[0]});
    plan.enqueue(queue, plan.staged, named(plan.results), kept.device_first, kept.count);
    Event last;
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      if (!outputs[i].empty())
        last =
            plan.rig ? queue.download(plan.results[i], outputs[i]) : queue.download(plan.results[i], outputs[i], kept);
    }
    queue.wait(last);
    device().progress("rows", kept.host_first + kept.count, height);
  }
}

std::vector<std::string> Match::inspect() const {
  if (!plan_->has_run) return {};
  plan_->check_lens_model(device());
  const int matched = device().compute().fetch(plan_->matched).values<int>()[0];
  const auto reason = matched < sure_share * plan_->shape.pixels() ? plan_->why_little_matched(device()) : std::nullopt;
  if (matched == 0 && reason) refuse("nothing matched; {}", *reason);
  if (matched == 0) plan_->count_matched(device().compute());
  return reason ? std::vector{*reason} : std::vector<std::string>();
}

Value Match::value(int output) const {
  if (output_name(output) != "points") return {};
  return PointCloud{device().compute().fetch(plan_->last[0]).reshaped({plan_->shape.pixels(), 3})};
}

Metadata Match::metadata(int /*output*/, const Metadata& input) const {
  return plan_->rig ? Metadata() : place_of(input);
}

std::optional<Interval> Match::range(int output) const {
  if (output_name(output) == "confidence") return Interval{0, 1};
  if (output_name(output) != "disparity" || !plan_->searches_range) return {};
  return Interval{1.0 * plan_->job.lowest, 1.0 * plan_->job.highest};
}

Report Match::report() const {
  if (!plan_->has_run) return {};
  return {{"matched", 1.0 * plan_->count_matched(device().compute()) / plan_->shape.pixels()},
          {"disparities", Numbers{1.0 * plan_->job.lowest, 1.0 * plan_->job.highest}}};
}

}  // namespace opticl
