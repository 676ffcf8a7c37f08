#include "algorithms/speckle/spectra.hpp"

#include <numbers>
#include <numeric>

#include "algorithms/common/records.hpp"

namespace opticl::speckle {

using std::numbers::pi;

namespace {

/// As in held_transform.cl.
constexpr int held_side = 64;
constexpr int held_group = 256;
/// Drivers keep a little local memory for themselves.
constexpr int held_bytes = 32 << 10;

bool holds_transforms(const Device& device) {
  const DeviceInfo& info = device.info();
  const bool fits = info.max_group_size >= held_group && info.local_memory_bytes > held_bytes;
  return fits && device.tuned("speckle.held", info.type == DeviceType::gpu ? 2 : 1) == 2;
}

bool holds_spectra(const Device& device, int side) {
  return (side == held_side || side == 2 * held_side) && holds_transforms(device);
}

}  // namespace

std::vector<float> window_of(int side, double taper) {
  std::vector<float> window;
  for (int i = 0; i < side; ++i) {
    const double risen = std::min((std::min(i, side - 1 - i) + 0.5) / (taper * side), 1.0);
    window.push_back(static_cast<float>(std::pow(std::sin(pi / 2 * risen), 2)));
  }
  return window;
}

std::vector<Complex> normalised_spectrum(const std::vector<float>& values) {
  const int n = static_cast<int>(values.size());
  const double total = std::accumulate(values.begin(), values.end(), 0.0);
  std::vector<Complex> spectrum;
  for (int k = 0; k < n; ++k) {
    std::complex<double> sum;
    for (int i = 0; i < n; ++i) sum += std::polar(values[i] / total, -2 * pi * k * i / n);
    spectrum.emplace_back(sum);
  }
  return spectrum;
}

DeviceArray put_turns(const Device& device) {
  constexpr int count = 1024;
  std::vector<Complex> turns(count);
  for (int i = 0; i < count; ++i) turns[i] = std::polar(1.0, 2 * pi * i / count);
  return put_records(device, turns);
}

Transforms plan_transforms(const Device& device, int tiles, int pairs, int side, FftBackend backend,
                           const Transforms* within) {
  const FftProblem problem{{side, side}, tiles * pairs};
  const auto plan = [=, made = std::make_shared<std::shared_ptr<const FftPlan>>()]() -> const FftPlan& {
    if (!*made) *made = plan_fft(device, problem, backend);
    return **made;
  };
  return {tiles,
          pairs,
          side,
          plan,
          within ? within->input : device.allocate(problem.input()),
          within ? within->output : device.allocate(problem.output())};
}

TileSpectra::TileSpectra(const Device& device, const Tiling& tiling, Transforms transforms, Band band, double taper,
                         const std::vector<Bin>& probes, bool floats)
    : device_(device),
      tiling_(tiling),
      transforms_(std::move(transforms)),
      band_(band),
      spectra_(device.allocate(DType::complex64, {transforms_.tiles, 2 * transforms_.pairs, band.size()})),
      moments_(allocate_records<Moments>(device, std::int64_t{transforms_.tiles} * band.size())) {
  const int binning = tiling.side / transforms_.side;
  const std::vector<float> window = window_of(tiling.side, taper);
  std::vector<float> binned(transforms_.side);
  for (int i = 0; i < tiling.side; ++i) binned[i / binning] += window[i];
  window_sum_ = static_cast<float>(std::pow(std::accumulate(window.begin(), window.end(), 0.0), 2));
  window_ = put_records(device, window);
  leak_ = put_records(device, normalised_spectrum(binned));
  macros_ = {{"SIDE", tiling.side}, {"BINNING", binning}, {"HALF", !floats}, {"GROUP", held_group}};
  if (!holds_spectra(device, transforms_.side)) {
    // Now, while there is memory for it.
    transforms_.plan();
    plan_cutting();
    return;
  }
  turns_ = put_turns(device);
  if (!probes.empty()) probes_ = put_records(device, probes);
  const Program program = device.program("speckle/held_spectra.cl", macros_);
  transform_ = program.kernel("transform_tiles");
  sum_ = program.kernel("sum_moments", {128});
}

void TileSpectra::plan_cutting() const {
  const Program program = device_.program("speckle/cut.cl", macros_);
  cut_ = program.kernel("cut_tiles", {device_.tuned("speckle.cut_group", 256)});
  gather_ = program.kernel("gather_band", {device_.tuned("speckle.gather_group", 64)});
  turn_ = program_of(device_, "rotation").kernel("turn_transforms", {256});
}

void TileSpectra::enqueue_held(Queue& queue, const Detail& detail, Batch batch, const DeviceArray& shifts) const {
  const int folds = transforms_.side / held_side;
  const int pairs = transforms_.pairs;
  const Extent groups{std::int64_t{folds} * folds * batch.count, pairs};
  queue.launch(transform_, transform_.groups(groups, 5e5 + 20.0 * tiling_.side * tiling_.side), detail.values,
               detail.slab, tiling_, batch.first, pairs, detail.selection, shifts, window_, turns_, leak_, window_sum_,
               band_, probes_, probes_.empty() ? 0 : probes_.shape()[0], transforms_.output, spectra_);
}

void TileSpectra::enqueue(Queue& queue, const Detail& detail, Batch batch, const DeviceArray& shifts,
                          float angle) const {
  enqueue_spectra(queue, detail, batch, shifts, angle);
  if (transform_.empty() || angle != 0) return;
  queue.launch(sum_, costing(30.0 * transforms_.pairs, {band_.size(), batch.count}), spectra_, 2 * transforms_.pairs,
               band_.size(), detail.selection, moments_);
}

void TileSpectra::enqueue_spectra(Queue& queue, const Detail& detail, Batch batch, const DeviceArray& shifts,
                                  float angle) const {
  if (!transform_.empty() && angle == 0) return enqueue_held(queue, detail, batch, shifts);
  constexpr int rows_per_item = 4;
  if (cut_.empty()) plan_cutting();
  const auto [first, count] = batch;
  const Transforms& each = transforms_;
  queue.launch(cut_, costing(2000, {each.side * each.side / rows_per_item, each.pairs, count}), detail.values,
               detail.slab, tiling_, first, each.pairs, detail.selection, shifts, window_, each.input);
  each.run(queue);
  if (angle != 0) {
    queue.launch(turn_, costing(3000, {std::int64_t{each.side} * each.side, each.pairs, count}), each.output, each.side,
                 each.pairs, angle, detail.slots, detail.selection, each.input);
  }
  queue.launch(gather_, costing(180.0 * each.pairs, {band_.size(), count}), angle != 0 ? each.input : each.output,
               each.pairs, detail.selection, leak_, window_sum_, band_, shifts, spectra_, moments_);
}

Aligner::Aligner(const Device& device, Transforms transforms, Band band, double radius)
    : transforms_(std::move(transforms)),
      band_(band),
      radius_(static_cast<float>(radius)),
      ratings_(device.allocate(DType::complex64, {transforms_.tiles, 2 * transforms_.pairs})),
      powers_(device.allocate(DType::float32, {transforms_.tiles, band.size(), 4})) {
  const Program program = device.program(
      "speckle/align.cl", {{"N", transforms_.side}, {"GROUP", device.group_size("speckle.peak_group", 64)}});
  weigh_ = program.kernel("weigh_bins");
  cross_ = program.kernel("cross_spectra", {256});
  find_peaks_ = program.kernel("find_peaks");
  centre_ = program.kernel("centre_shifts");
  sharpness_ = program.kernel("sum_sharpness");
  rate_ = program.kernel("rate_frames");
  cohere_ = program.kernel("measure_coherence", {64});
  if (transforms_.side != held_side || !holds_transforms(device)) return;
  turns_ = put_turns(device);
  align_ = device.program("speckle/held_align.cl", {{"N", held_side}, {"GROUP", held_group}}).kernel("align_pairs");
}

void Aligner::weigh(Queue& queue, const DeviceArray& moments, int count) const {
  queue.launch(weigh_, weigh_.groups({count}, 100.0 * band_.reach * band_.size()), moments, band_);
}

void Aligner::enqueue(Queue& queue, const DeviceArray& spectra, const DeviceArray& moments,
                      const DeviceArray& selection, int count, const DeviceArray& shifts, const DeviceArray& tiles,
                      int first) const {
  const Transforms& each = transforms_;
  weigh(queue, moments, count);
  const Extent pairs{std::int64_t{each.pairs} * count};
  if (!align_.empty()) {
    queue.launch(align_, align_.groups(pairs, 5e5), spectra, moments, selection, band_, radius_, each.pairs, turns_,
                 shifts);
  } else {
    queue.launch(cross_, {each.side * each.side / 4, each.pairs, count}, spectra, moments, selection, band_, radius_,
                 each.pairs, each.input);
    each.run(queue);
    queue.launch(find_peaks_, find_peaks_.groups(pairs, 20.0 * each.side * each.side), each.output, selection, radius_,
                 shifts);
  }
  queue.launch(centre_, centre_.groups({count}, 100.0 * each.pairs), selection, 2 * each.pairs, shifts, tiles, first);
}

void Aligner::rate(Queue& queue, const DeviceArray& spectra, const DeviceArray& moments, const DeviceArray& selection,
                   int count) const {
  const int slots = 2 * transforms_.pairs;
  weigh(queue, moments, count);
  queue.launch(sharpness_, sharpness_.groups({slots, count}, 100.0 * band_.size()), spectra, moments, band_, radius_,
               selection, slots, ratings_);
  queue.launch(rate_, rate_.groups({count}, 200.0 * slots), selection, slots, ratings_);
  queue.launch(cohere_, costing(40.0 * slots + 500, {band_.size(), count}), spectra, ratings_, band_, selection, slots,
               powers_);
}

}  // namespace opticl::speckle
