#include "algorithms/common/semi_global.hpp"
#include "algorithms/stereo/levels.hpp"
#include "algorithms/stereo/speckles.hpp"

namespace opticl::stereo {
namespace {

/// The pixels that a group of find_winners has, and a work-item of census and of census_costs.
constexpr int segment = 256, census_rows = 4, cost_pixels = 8;

class Sgm : public Matcher {
 public:
  Sgm(const Device& device, const MatchJob& job, const MatcherOptions& options)
      : shape_(job.left),
        lowest_(job.lowest),
        levels_(job.highest - job.lowest + 1),
        penalties_{options.p1, options.p2, 8, job.upright},
        left_(device, job.left, 1),
        right_(device, job.right, 1),
        left_codes_(device.allocate(DType::uint64, {shape_.pixels()})),
        right_codes_(device.allocate(left_codes_.spec())),
        winners_(device.allocate(DType::int32, {shape_.pixels()})),
        right_keys_(device.allocate(winners_.spec())),
        speckles_(device, shape_.width, shape_.height, options.speckle, 1),
        volume_(device, shape_.width, shape_.height, levels_, options.paths, job.shared_volumes) {
    const Program program = device.program(
        "stereo/census.cl",
        {{"CENSUS_ROWS", census_rows}, {"COST_PIXELS", cost_pixels}, {"PREDICATED", volume_.group() > 1}});
    soften_ = program.kernel("soften", {32, 8});
    census_ = program.kernel("census", {32, 4});
    costs_ = program.kernel("census_costs", {64});
    Macros macros = volume_.macros();
    macros.emplace("SEGMENT", segment);
    const Program winners = device.program("stereo/winners.cl", macros);
    find_ = winners.kernel("find_winners"), check_ = winners.kernel("check_winners", {256});
    const Program clean = device.program("stereo/clean.cl", {{"GROUP", device.group_size("stereo.group")}});
    median_ = clean.kernel("median", {32, 8});
    near_ = clean.kernel("follow_near_colours", {32, 8});
    settle_ = clean.kernel("settle_filling", {32, 8});
    far_ = clean.kernel("follow_far_colours", {32, 8});
  }

  void enqueue(Queue& queue, const DeviceArray& left, const DeviceArray& right, const Matches& matches) override {
    const int width = shape_.width, height = shape_.height;
    left_.make_grey(queue, left);
    right_.make_grey(queue, right);
    left_.make_bytes(queue, left_);
    for (const auto& [levels, codes] : {std::pair(&left_, left_codes_), std::pair(&right_, right_codes_)}) {
      queue.launch(soften_, {width, height}, levels->grey(), width, height, winners_);
      queue.launch(census_, costing(1000 * census_rows, {width, divide_up(height, census_rows)}), winners_, width,
                   height, codes);
    }
    queue.fill(right_keys_, 0x7f);
    // The grey pictures have served, and lend their memory. So do the winners, further on.
    const DeviceArray& confidence = matches.confidence.empty() ? right_.grey() : matches.confidence;
    for (const auto& [tile, core] : volume_.tiles()) {
      queue.launch(costs_,
                   costing(200 * cost_pixels,
                           {std::int64_t{divide_up(tile.width, cost_pixels)} * volume_.chunks(), tile.height}),
                   left_codes_, right_codes_, width, tile, lowest_, levels_, volume_.chunks(), volume_.costs());
      const DeviceArray& paths = volume_.enqueue(queue, tile, left_.bytes(), penalties_);
      queue.launch(
          find_,
          find_.groups({divide_up(core.width, segment), core.height}, segment * (2 * volume_.search_cost() + 2000)),
          paths, tile, core, left_codes_, right_codes_, width, height, lowest_, levels_, winners_, right_keys_,
          left_.grey(), confidence);
    }
    queue.launch(check_, {shape_.pixels()}, winners_, right_keys_, shape_.pixels(), lowest_, left_.grey(), confidence);
    queue.launch(median_, {width, height}, left_.grey(), width, height, right_.grey());
    speckles_.enqueue(queue, right_.grey());
    left_.make_colours(queue, left, winners_);
    queue.launch(near_, costing(15'000, {width, height}), right_.grey(), winners_, width, height, matches.disparity);
    if (!matches.parallax.empty()) queue.fill(matches.parallax);
  }

  void tidy_filling(Queue& queue, const DeviceArray& disparity) override {
    queue.launch(far_, costing(60'000, {shape_.width, shape_.height}), disparity, winners_, right_.grey(), shape_.width,
                 shape_.height, left_.grey());
    queue.launch(settle_, costing(15'000, {shape_.width, shape_.height}), left_.grey(), winners_, shape_.width,
                 shape_.height, disparity);
  }

 private:
  PictureShape shape_;
  int lowest_, levels_;
  Penalties penalties_;
  Levels left_, right_;
  DeviceArray left_codes_, right_codes_, winners_, right_keys_;
  SpeckleFilter speckles_;
  SemiGlobal volume_;
  Kernel soften_, census_, costs_, find_, check_, median_, near_, far_, settle_;
};

}  // namespace

std::unique_ptr<Matcher> plan_sgm(const Device& device, const MatchJob& job, const MatcherOptions& options) {
  const PictureShape left(job.left), right(job.right);
  if (left.width != right.width || left.height != right.height) {
    refuse("sgm needs a rectified pair of one size, and these are {} x {} and {} x {}; `method` grow does not",
           left.width, left.height, right.width, right.height);
  }
  if (options.paths != 4 && options.paths != 8) refuse("`paths` is 4 or 8, not {}", options.paths);
  if (options.p1 > options.p2) refuse("`p1` cannot exceed `p2`");
  if (job.highest - job.lowest >= most_levels)
    refuse("sgm searches up to {} disparities, not {}", most_levels, job.highest - job.lowest + 1);
  return std::make_unique<Sgm>(device, job, options);
}

}  // namespace opticl::stereo
