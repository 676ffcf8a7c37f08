#include <cmath>
#include <opticl/georeference.hpp>
#include <opticl/integers.hpp>
#include <opticl/strips.hpp>

#include "algorithms/stereo/matcher.hpp"

namespace opticl {
namespace {

using namespace stereo;

constexpr int strip_margin = 64;

MatchJob job_of(const std::vector<ArraySpec>& pictures, const MatchOptions& options) {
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
               seeds_of(options.seeds)};
  for (const Seed& seed : job.seeds) {
    if (std::min(seed.left[0], seed.left[1]) >= 0 && seed.left[0] < shape.width && seed.left[1] < shape.height)
      continue;
    refuse("`seeds`: ({}, {}) is outside the left picture of {} x {}", seed.left[0], seed.left[1], shape.width,
           shape.height);
  }
  return job;
}

/// The rows to match at once: all, or as many as leave half of the memory to the cost volumes.
int strip_rows(const Device& device, const MatchJob& job, MatchMethod method) {
  const PictureShape shape(job.left);
  const std::int64_t row_bytes =
      std::int64_t{matcher_bytes_per_pixel} * shape.width + (job.left.bytes() + job.right.bytes()) / shape.height;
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
       .outputs = {{"disparity", Kind::map, "d (H, W), where left (x, y) is right (x - d, y); NaN if unmatched"},
                   {"confidence", Kind::map, "0 to 1; for grow, the correlation"},
                   {"parallax", Kind::map, "for grow, how far up the match lies in the right picture"}}},
      with_matcher_parameters<Options>(
          {parameter(&Options::disparities,
                     {"disparities",
                      "to search, by default from 0 to a sixth of the width; for grow, where seeds are sought",
                      "pixels",
                      {-32768, 32768}})}),
      {{"confidence", &Options::confidence}, {"parallax", &Options::parallax}});
  return declaration;
}

struct Match::Plan {
  Plan(const Device& device, const std::vector<ArraySpec>& pictures, const Options& options)
      : fill(options.fill),
        searches_range(options.method == MatchMethod::sgm),
        job(job_of(pictures, options)),
        shape(job.left),
        rows(strip_rows(device, job, options.method)),
        matched(device.allocate(DType::int32, {1})) {
    if (rows < shape.height) job.left.shape[0] = job.right.shape[0] = rows;
    // The matcher takes what memory is left, so the arrays that `run` needs come first.
    staged = {device.allocate(job.left), device.allocate(job.right)};
    for (const bool wanted : {true, options.confidence, options.parallax})
      results.push_back(wanted ? device.allocate(DType::float32, {rows, shape.width}) : DeviceArray());
    matcher = plan_matcher(device, job, options);
    const Program program = device.program("stereo/clean.cl", {{"GROUP", device.group_size("stereo.group")}});
    count = program.kernel("count_matches");
    fill_lines = program.kernel("fill_lines", {32});
  }

  void enqueue(Queue& queue, const DeviceArrays& inputs, const Named<DeviceArray>& outputs, int first_kept, int kept) {
    const int width = shape.width;
    matcher->enqueue(queue, inputs[0], inputs[1], {outputs["disparity"], outputs["confidence"], outputs["parallax"]});
    queue.launch(count, {divide_up(kept * width, 32)}, outputs["disparity"], first_kept * width, kept * width,
                 outputs["confidence"], matched);
    has_run = true;
    if (!fill) return;
    const std::array range{static_cast<float>(job.lowest), static_cast<float>(job.highest)};
    queue.launch(fill_lines, costing(100.0 * width, {rows}), outputs["disparity"], rows, width, width, 1, range);
    queue.launch(fill_lines, costing(100.0 * rows, {width}), outputs["disparity"], width, 1, rows, width, range);
    matcher->tidy_filling(queue, outputs["disparity"]);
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
  MatchJob job;
  PictureShape shape;
  int rows;
  DeviceArray matched;
  DeviceArrays staged, results;
  std::unique_ptr<Matcher> matcher;
  Kernel count, fill_lines;
};

Match::Match(const Device& device, const std::vector<ArraySpec>& pictures, const Options& options)
    : Algorithm(device, declaration().info(), pictures),
      plan_(std::make_unique<Plan>(device, pictures, declaration().checked(options))) {
  const ArraySpec map{DType::float32, {plan_->shape.height, plan_->shape.width}};
  plan_outputs({{"disparity", map},
                {"confidence", if_wanted(options.confidence, map)},
                {"parallax", if_wanted(options.parallax, map)}});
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
      if (!outputs[i].empty()) last = queue.download(plan.results[i], outputs[i], kept);
    }
    queue.wait(last);
    device().progress("rows", kept.host_first + kept.count, height);
  }
}

std::vector<std::string> Match::inspect() const {
  if (plan_->has_run) plan_->count_matched(device().compute());
  return {};
}

Header Match::header(int /*output*/, const Header& input) const { return place_of(input); }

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
