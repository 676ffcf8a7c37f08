#include "algorithms/stereo/sgm_stage.hpp"

#include <bit>
#include <cmath>

namespace opticl::stereo {
namespace {

/// The pixels that a group of find_winners has, and a work-item of census and of census_costs.
constexpr int segment = 256, census_rows = 4, cost_pixels = SemiGlobal::window_pixels;
/// A picture with a shorter side is not halved.
constexpr int shortest_halved_side = 32;

int reduced(int disparity, int downsample) { return static_cast<int>(std::floor(1.0 * disparity / downsample)); }

}  // namespace

SgmStage::SgmStage(const Device& device, const MatchJob& job, const MatcherOptions& options, int downsample)
    : left_(device, job.left, downsample),
      right_(device, job.right, downsample),
      width_(left_.size().width),
      height_(left_.size().height),
      lowest_(reduced(job.lowest, downsample)),
      levels_(reduced(job.highest, downsample) - lowest_ + 1),
      paths_(options.paths),
      is_polished_(downsample == 1 && !job.rough),
      penalties_{options.p1, options.p2, 8, job.upright},
      left_codes_(device.allocate(DType::uint64, {width_ * height_})),
      right_codes_(device.allocate(left_codes_.spec())),
      winners_(device.allocate(DType::int32, {width_ * height_})),
      right_keys_(device.allocate(winners_.spec())),
      speckles_(device, width_, height_, options.speckle / (downsample * downsample), 1),
      median_(
          device.program("stereo/clean.cl", {{"GROUP", device.group_size("stereo.group")}}).kernel("median", {32, 8})) {
  if (options.exhaustive || levels_ - 1 <= widest_exact_range || std::min(width_, height_) < shortest_halved_side)
    return;
  coarser_ = std::make_unique<SgmStage>(device, job, options, 2 * downsample);
  windows_ = device.allocate(DType::uint64, {height_, left_.size().pitch / SemiGlobal::window_pixels});
  const Program program = device.program("stereo/windows.cl", {{"GROUP", device.group_size("sgm.group", 64)}});
  find_thin_ = program.kernel("find_thin_things");
  choose_ = program.kernel("choose_windows", {16, 4});
}

void SgmStage::plan_volumes(const Device& device, SharedVolumes* shared) {
  const SemiGlobal& volume = volume_.emplace(device, width_, height_, coarser_ ? SemiGlobal::window_levels : levels_,
                                             paths_, shared, windows_);
  const Program program =
      device.program("stereo/census.cl",
                     {{"CENSUS_ROWS", census_rows}, {"COST_PIXELS", cost_pixels}, {"PREDICATED", volume.group() > 1}});
  soften_ = program.kernel("soften", {32, 8});
  census_ = program.kernel("census", {32, 4});
  costs_ = program.kernel("census_costs", {64});
  Macros macros = volume.macros();
  macros.emplace("SEGMENT", segment);
  macros.emplace("RANGE", std::bit_ceil<unsigned>(std::max({levels_, 16 * volume.chunks(), widest_exact_range})));
  const Program winners = device.program("stereo/winners.cl", macros);
  find_ = winners.kernel("find_winners");
  check_ = winners.kernel("check_winners", {256});
  if (!coarser_) return;
  // The stages run one after another. A coarser one that is not windowed may have too many levels to fit in this one.
  SharedVolumes same(volume.volumes());
  const bool fits = coarser_->coarser_ || coarser_->levels_ <= 4 * SemiGlobal::window_levels;
  coarser_->plan_volumes(device, fits ? &same : nullptr);
}

void SgmStage::choose_windows(Queue& queue) const {
  const Extent squares{divide_up(width_, SemiGlobal::window_pixels), divide_up(height_, SemiGlobal::window_pixels)};
  queue.launch(find_thin_, find_thin_.groups(squares, 120.0 * levels_ + 6000), left_codes_, right_codes_, width_,
               height_, coarser_->disparity(), lowest_, levels_, winners_);
  queue.launch(choose_, costing(20'000, squares), coarser_->disparity(), winners_, width_, height_, lowest_, levels_,
               left_.size().pitch, windows_);
}

void SgmStage::enqueue(Queue& queue, const DeviceArray& left, const DeviceArray& right,
                       const DeviceArray& confidence) const {
  if (coarser_) coarser_->enqueue(queue, left, right, {});
  left_.make_grey(queue, left);
  right_.make_grey(queue, right);
  left_.make_bytes(queue, left_);
  for (const auto& [levels, codes] : {std::pair(&left_, left_codes_), std::pair(&right_, right_codes_)}) {
    queue.launch(soften_, {width_, divide_up(height_, census_rows)}, levels->grey(), width_, height_, winners_);
    queue.launch(census_, costing(1000 * census_rows, {width_, divide_up(height_, census_rows)}), winners_, width_,
                 height_, codes);
  }
  if (is_polished_) right_.make_bytes(queue, left_);
  if (coarser_) choose_windows(queue);
  queue.fill(right_keys_, 0x7f);
  // The grey pictures have served, and lend their memory.
  const DeviceArray& trust = confidence.empty() ? right_.grey() : confidence;
  const SemiGlobal& volume = volume_.value();
  const int pitch = left_.size().pitch;
  for (const auto& [tile, core] : volume.tiles()) {
    const Extent runs{std::int64_t{divide_up(tile.width, cost_pixels)} * volume.chunks(), tile.height};
    queue.launch(costs_, costing(200 * cost_pixels, runs), left_codes_, right_codes_, width_, tile, lowest_, levels_,
                 volume.chunks(), windows_, pitch, volume.costs());
    const PathVolumes& paths = volume.enqueue(queue, tile, left_.bytes(), penalties_);
    const double search_cost = segment * (2 * volume.search_cost() + 2000) + 20.0 * levels_;
    launch_on_paths(queue, find_, find_.groups({divide_up(core.width, segment), core.height}, search_cost), paths,
                    volume.chunks(), tile, core, left_codes_, right_codes_, width_, height_, lowest_, levels_, windows_,
                    pitch, winners_, right_keys_, left_.grey(), trust);
  }
  queue.launch(check_, {width_ * std::int64_t{height_}}, winners_, right_keys_, width_ * height_, lowest_, left_.grey(),
               trust);
  queue.launch(median_, {width_, height_}, left_.grey(), width_, height_, disparity());
  speckles_.enqueue(queue, disparity());
}

}  // namespace opticl::stereo
