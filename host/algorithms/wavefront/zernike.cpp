#include "algorithms/wavefront/zernike.hpp"

#include <opticl/integers.hpp>

namespace opticl::wavefront {
namespace {

Program zernike_program(const Device& device) {
  return device.program("wavefront/zernike.cl", {{"GROUP", device.group_size("reduce.group")}});
}

/// Of one term in one cell.
double term_cost(int terms) { return 1500 + 250 * std::sqrt(terms); }

}  // namespace

ZernikeFit::ZernikeFit(const Device& device, const Frames& phases, int terms, double scale)
    : phases_(phases),
      grid_{phases.width, phases.height},
      terms_(terms),
      scale_(static_cast<float>(scale)),
      piece_cells_(std::clamp(divide_up(phases.pixels(), 256), std::min(phases.pixels(), 512), 1 << 16)),
      pieces_(divide_up(phases.pixels(), piece_cells_)),
      trusted_(device.allocate(DType::complex64, {phases.count, phases.pixels()})),
      products_(device.allocate(DType::float32, {phases.count * pieces_, terms, terms})),
      table_(device.allocate(DType::float32, {phases.count, terms + 1})),
      errors_(device.allocate(DType::float32, {phases.count, terms})) {
  const std::int64_t room = std::min({device.free_memory() / 2, device.info().max_buffer_bytes, std::int64_t{1} << 28});
  const auto batch =
      std::clamp<std::int64_t>(room / 8 / terms / piece_cells_, 1, std::min(products_.shape()[0], 65535));
  design_ = device.allocate(DType::complex64, {static_cast<int>(batch), piece_cells_, terms});
  const Program program = zernike_program(device);
  screen_ = program.kernel("screen_slopes"), fill_design_ = program.kernel("fill_design");
  multiply_design_ = program.kernel("multiply_design"), solve_ = program.kernel("solve");
  evaluate_ = program.kernel("evaluate"), level_parts_ = program.kernel("level_parts");
  conclude_ = program.kernel("conclude_fit");
}

void ZernikeFit::set_pupil(const Device& device, const Circle& circle, const std::vector<std::vector<int>>& parts) {
  circle_ = circle, part_starts_ = part_cells_ = {}, largest_part_ = 0;
  if (parts.empty()) return;
  std::vector<int> starts{0}, cells;
  for (const std::vector<int>& part : parts) {
    cells.insert(cells.end(), part.begin(), part.end());
    starts.push_back(static_cast<int>(cells.size()));
    largest_part_ = std::max(largest_part_, static_cast<int>(part.size()));
  }
  part_starts_ = device.put(HostArray::of(starts)), part_cells_ = device.put(HostArray::of(cells));
}

void ZernikeFit::enqueue(Queue& queue, const DeviceArray& slopes, const DeviceArray& phase) const {
  const int cells = phases_.pixels(), matrices = products_.shape()[0];
  const std::int64_t terms = terms_;
  queue.launch(screen_, costing(3000, {cells, phases_.count}), slopes, grid_, circle_, scale_, trusted_);
  for (int first = 0; first < matrices; first += design_.shape()[0]) {
    const int count = std::min(design_.shape()[0], matrices - first);
    queue.launch(fill_design_, costing(term_cost(terms_), {piece_cells_ * terms, count}), trusted_, grid_, circle_,
                 terms_, piece_cells_, pieces_, first, design_);
    queue.launch(multiply_design_, costing(12.0 * piece_cells_, {terms * terms, count}), design_, terms_, piece_cells_,
                 first, products_);
  }
  queue.launch(solve_, solve_.groups({phases_.count}, 40.0 * terms_ * terms_ * (terms_ + pieces_)), products_, terms_,
               pieces_, table_, errors_);
  queue.launch(evaluate_, costing(term_cost(terms_) * terms_, {cells, phases_.count}), table_, terms_, grid_, circle_,
               trusted_);
  if (!part_starts_.empty())
    queue.launch(level_parts_, level_parts_.groups({part_starts_.shape()[0] - 1}, 40.0 * largest_part_), part_starts_,
                 part_cells_, trusted_, phase);
  queue.launch(conclude_, conclude_.groups({phases_.count}, 60.0 * cells), trusted_, cells, terms_,
               int{!part_starts_.empty()}, phase, table_, errors_);
}

HostArray tabulate_zernike(const Device& device, int width, int height, const Circle& circle, int terms) {
  const DeviceArray table = device.allocate(DType::float32, {terms - 1, height, width, 4});
  device.compute().launch(zernike_program(device).kernel("tabulate"),
                          costing(term_cost(terms), {std::int64_t{width} * height, terms - 1}), Grid{width, height},
                          circle, table);
  return device.compute().fetch(table);
}

HostArray slopes_of_terms(const Device& device, int width, int height, const Circle& circle, const Numbers& terms,
                          double scale) {
  HostArray slopes(DType::float32, {2, height, width});
  if (terms.size() < 2) return slopes;
  const HostArray table = tabulate_zernike(device, width, height, circle, static_cast<int>(terms.size()));
  const std::size_t cells = table.slice(0).values<float>().size() / 4;
  for (int term = 0; term < table.shape()[0]; ++term) {
    const auto entries = table.slice(term).values<float>();
    for (std::size_t i = 0; i < 2 * cells; ++i) {
      const float slope = entries[4 * (i % cells) + i / cells];
      if (!std::isnan(slope)) slopes.values<float>()[i] += static_cast<float>(terms[term + 1] / scale) * slope;
    }
  }
  return slopes;
}

}  // namespace opticl::wavefront
