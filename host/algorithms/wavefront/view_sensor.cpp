#include "algorithms/wavefront/view_sensor.hpp"

#include <fmt/format.h>

#include <opticl/fail.hpp>

#include "algorithms/wavefront/aperture.hpp"
#include "algorithms/wavefront/spot_meter.hpp"

namespace opticl::wavefront {
namespace {

using Pair = std::array<int, 2>;

/// In pixels. The interpolation reads a little beyond the search.
constexpr int least_reach = 3, most_reach = 48, widest_search = 16, interpolation_reach = 3;
constexpr int fewest_views = 4;

class ViewSensor : public Algorithm {
 public:
  ViewSensor(const Device& device, const ArraySpec& views, const CentroidsOptions& options)
      : Algorithm(device, Centroids::declaration().info(), {views}),
        grid_{views.shape[1], views.shape[0]},
        size_{views.shape[3], views.shape[2]},
        search_(std::clamp(std::min(size_[0], size_[1]) / 8, 2, widest_search)),
        share_(static_cast<float>(options.min_signal)),
        keeps_tilt_(!options.reference.empty() && !options.live),
        current_(allocate_greys()) {
    const GridSize count = options.directions.value_or(GridSize{1, 1});
    place_directions(count);
    shifts_ = device.allocate(DType::complex64, {count.rows * count.columns, grid_[0] * grid_[1]});
    counts_ = device.allocate(DType::float32, {count.rows * count.columns});
    ArraySpec slopes{DType::float32, {2, grid_[1], grid_[0]}};
    if (options.directions) slopes.shape.insert(slopes.shape.begin(), count.rows * count.columns);
    plan_outputs({{"slopes", slopes}});
    program_ = program_for(views.dtype);
    if (options.reference.empty()) return;
    if (options.reference.shape() != views.shape)
      refuse("`reference` is {}, and the light field is {}", to_string(options.reference.shape()),
             to_string(views.shape));
    reference_ = allocate_greys();
    flat_ = device.allocate(shifts_.spec());
    make_grey(device.compute(), program_for(DType::float32), device.put(options.reference.converted(DType::float32)),
              reference_);
    correlate(device.compute(), reference_, reference_, flat_);
  }

  Report report() const override {
    std::vector<Numbers> places;
    for (const Pair& place : places_) places.push_back({1.0 * place[0], 1.0 * place[1]});
    Report report{{"directions_px", places}};
    if (has_run_) report.emplace_back("spots", static_cast<std::int64_t>(std::ranges::max(counts())));
    return report;
  }

  Metadata metadata(int /*output*/, const Metadata& /*input*/) const override {
    Header cards;
    if (has_run_) {
      const HostArray fluxes = device().compute().fetch(current_.fluxes);
      FluxMap map{{fluxes.values<float>().begin(), fluxes.values<float>().end()}, grid_[0], grid_[1]};
      const float least = share_ * std::ranges::max(map.fluxes);
      std::ranges::replace_if(
          map.fluxes, [&](float flux) { return flux <= least; }, NAN);
      cards = aperture_cards(map.aperture());
    }
    cards.push_back({"BUNIT", std::string("pixel"), "shift of a view"});
    return {.cards = cards};
  }

 private:
  struct Greys {
    DeviceArray views, fluxes;
  };

  Greys allocate_greys() const {
    return {device().allocate(DType::float32, {grid_[0] * grid_[1], size_[0] * size_[1]}),
            device().allocate(DType::float32, {grid_[0] * grid_[1]})};
  }

  Program program_for(DType dtype) const {
    return device().program("wavefront/views.cl",
                            {{"GROUP", device().group_size("centroids.group", 64)}, {"SOURCE", dtype}});
  }

  /// Their squares tile what the search leaves of a view.
  void place_directions(GridSize count) {
    const int margin = search_ + interpolation_reach;
    const double across = (size_[0] - 2.0 * margin) / count.columns, down = (size_[1] - 2.0 * margin) / count.rows;
    reach_ = std::min(static_cast<int>((std::min(across, down) - 1) / 2), most_reach);
    if (reach_ < least_reach)
      refuse("views of {} x {} pixels are too small for {} x {} `directions`", size_[0], size_[1], count.rows,
             count.columns);
    for (int i = 0; i < count.rows * count.columns; ++i) {
      const auto [row, column] = std::div(i, count.columns);
      places_.push_back(
          {margin + static_cast<int>((column + 0.5) * across), margin + static_cast<int>((row + 0.5) * down)});
    }
    directions_ = put_records(device(), places_);
  }

  void make_grey(Queue& queue, const Program& program, const DeviceArray& views, const Greys& greys) const {
    const int count = grid_[0] * grid_[1], pixels = size_[0] * size_[1];
    const Kernel weigh = program.kernel("weigh_views");
    queue.launch(program.kernel("grey_views", {256}), {pixels, count}, views, pixels,
                 views.spec().rank() == 5 ? views.shape()[4] : 1, greys.views);
    queue.launch(weigh, weigh.groups({count}, 3e5), greys.views, pixels, greys.fluxes);
  }

  void correlate(Queue& queue, const Greys& greys, const Greys& models, const DeviceArray& shifts) const {
    const Kernel kernel = program_->kernel("correlate_views");
    const double cost = 4e4 * std::pow(2 * search_ + 1, 2) + 5e3 * std::pow(2 * reach_ + 1, 2);
    queue.launch(kernel, kernel.groups({shifts.shape()[1], shifts.shape()[0]}, cost), greys.views, greys.fluxes,
                 models.views, models.fluxes, size_, grid_, directions_, reach_, search_, share_, shifts);
  }

  void schedule(Queue& queue, const DeviceArrays& inputs, const DeviceArrays& outputs) override {
    const Kernel conclude = program_->kernel("conclude_views");
    make_grey(queue, *program_, inputs[0], current_);
    correlate(queue, current_, keeps_tilt_ ? reference_ : current_, shifts_);
    queue.launch(conclude, conclude.groups({shifts_.shape()[0]}, 100.0 * shifts_.shape()[1] + 1e4), shifts_, flat_,
                 shifts_.shape()[1], int{keeps_tilt_}, outputs[0], counts_);
    has_run_ = true;
  }

  std::vector<float> counts() const {
    const HostArray fetched = device().compute().fetch(counts_);
    return {fetched.values<float>().begin(), fetched.values<float>().end()};
  }

  std::vector<std::string> inspect() const override {
    if (!has_run_) return {};
    const std::vector<float> found = counts();
    const float most = std::ranges::max(found);
    if (most < fewest_views)
      refuse("its views show no scene in common{}",
             keeps_tilt_ ? " with the `reference`; `live` compares them with each other" : "");
    const auto poor = std::ranges::count_if(found, [&](float count) { return count < 0.6F * most; });
    if (poor == 0) return {};
    return {fmt::format("{} of {} directions have too little contrast, so many of their slopes are NaN", poor,
                        found.size())};
  }

  Pair grid_, size_;
  int search_, reach_ = 0;
  float share_;
  bool keeps_tilt_, has_run_ = false;
  Greys current_, reference_;
  std::vector<Pair> places_;
  DeviceArray directions_, shifts_, flat_, counts_;
  std::optional<Program> program_;
};

}  // namespace

std::unique_ptr<Algorithm> plan_view_sensor(const Device& device, const ArraySpec& views,
                                            const CentroidsOptions& options) {
  if (views.rank() > 5 || std::min(views.shape[0], views.shape[1]) < 2 || views.shape[0] * views.shape[1] > 65535)
    refuse("a light field is (V, U, H, W[, C]), with 2 x 2 to 65535 views, and this is {}", to_string(views.shape));
  if (options.pitch || !options.dark.empty() || options.ideal || options.centre_reference || options.overlay ||
      options.flux || options.width)
    refuse("a light field takes only `reference`, `live`, `min-signal` and `directions`, and gives only slopes");
  return std::make_unique<ViewSensor>(device, views, options);
}

}  // namespace opticl::wavefront
