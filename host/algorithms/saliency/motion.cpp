#include "algorithms/saliency/model.hpp"

namespace opticl::saliency {
namespace {

/// As motion.cl has them.
constexpr int cell_side = 16, shifts = 17 * 17, coarse_side = 4, pans = 33 * 33;
constexpr int longest_matched_side = 640;

class Motion : public Model {
 public:
  Motion(const Device& device, const Frames& frames)
      : picture_(frames.size),
        frames_(frames.count),
        factor_(divide_up(std::max(picture_.width, picture_.height), longest_matched_side)),
        size_{divide_up(picture_.width, factor_), divide_up(picture_.height, factor_)},
        cells_(size_.at(4)),
        greys_(frames.floats(device, size_.count(), 1)),
        previous_(device.allocate(DType::float32, {size_.count()})),
        coarse_(device.allocate(DType::float32,
                                {frames_ + 1, (size_.width / coarse_side) * (size_.height / coarse_side) + 1})),
        changes_(frames.floats(device, pans, 1)),
        fits_(frames.floats(device, cells_.count(), shifts)),
        voices_(frames.floats(device, cells_.count(), 1)),
        votes_(frames.floats(device, shifts, 1)),
        rarity_(frames.floats(device, cells_.count(), 1)),
        map_(frames.floats(device, cells_.count(), 1)) {
    const Program program = frames.program(device, "saliency/motion.cl", "motion.group");
    for (const char* name :
         {"shrink_grey", "keep_last", "coarsen", "try_pans", "fit_shifts", "count_votes", "rate_cells", "smooth_cells"})
      kernels_[name] = program.kernel(name);
  }

  Grid grid() const override {
    const auto step = static_cast<float>(cell_side * factor_);
    return {cells_, {(step - 1) / 2, (step - 1) / 2}, {step, step}};
  }

  const DeviceArray& enqueue(Queue& queue, const DeviceArray& pictures, bool follows) override {
    const Extent cells{cells_.count(), frames_};
    queue.launch(kernels_["shrink_grey"], costing(40.0 * factor_ * factor_, {size_.count(), frames_}), pictures,
                 picture_, size_, greys_);
    const int squares = coarse_.shape()[1];
    queue.launch(kernels_["coarsen"], costing(300, {squares, frames_ + 1}), greys_, follows ? previous_ : greys_, size_,
                 coarse_);
    queue.launch(kernels_["try_pans"], kernels_["try_pans"].groups({pans, frames_}, 60.0 * squares + 5e4), coarse_,
                 size_, changes_);
    queue.launch(kernels_["fit_shifts"],
                 kernels_["fit_shifts"].groups(cells, 15.0 * shifts * cell_side * cell_side + 1e5), greys_,
                 follows ? previous_ : greys_, size_, changes_, fits_, voices_);
    queue.launch(kernels_["keep_last"], {size_.count()}, greys_, size_.count(), frames_, previous_);
    queue.launch(kernels_["count_votes"], kernels_["count_votes"].groups({shifts, frames_}, 20.0 * cells_.count()),
                 fits_, voices_, cells_.count(), votes_);
    queue.launch(kernels_["rate_cells"], costing(15.0 * shifts, cells), fits_, votes_, cells_.count(), rarity_);
    queue.launch(kernels_["smooth_cells"], cells, rarity_, cells_, map_);
    return map_;
  }

 private:
  Size picture_;
  int frames_, factor_;
  Size size_, cells_;
  DeviceArray greys_, previous_, coarse_, changes_, fits_, voices_, votes_, rarity_, map_;
  std::map<std::string_view, Kernel> kernels_;
};

}  // namespace

std::unique_ptr<Model> plan_motion(const Device& device, const Frames& frames) {
  return std::make_unique<Motion>(device, frames);
}

}  // namespace opticl::saliency
