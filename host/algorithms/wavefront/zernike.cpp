#include "algorithms/wavefront/zernike.hpp"

#include <clblast.h>

#include <Eigen/Cholesky>
#include <opticl/fail.hpp>
#include <opticl/integers.hpp>
#include <opticl/timeline.hpp>

namespace opticl {

ZernikeFit::ZernikeFit(const Device& device, const Frames& phases, int terms, std::optional<double> radius)
    : phases_(phases),
      terms_(terms),
      radius_(static_cast<float>(radius.value_or(0))),
      piece_cells_(std::min(phases.pixels(), 4096)),
      pieces_(divide_up(phases.pixels(), piece_cells_)),
      circle_(device.allocate(DType::float32, {4})),
      products_(device.allocate(DType::float32, {phases.count * pieces_, terms + 1, terms + 1})) {
  const std::int64_t room = std::min({device.free_memory() / 2, device.info().max_buffer_bytes, std::int64_t{1} << 30});
  const double in_one_launch = device.info().max_launch_operations / (2.0 * (terms + 1) * (terms + 1) * piece_cells_);
  const auto batch = std::clamp<std::int64_t>(
      std::min(room / 4 / (terms + 1) / piece_cells_, static_cast<std::int64_t>(std::min(in_one_launch, 1e6))), 1,
      std::min(products_.shape()[0], 65535));
  design_ = device.allocate(DType::float32, {static_cast<int>(batch), terms + 1, piece_cells_});
  const Program program = device.program("wavefront/zernike.cl", {{"GROUP", device.group_size("reduce.group")}});
  find_circle_ = program.kernel("find_circle");
  fill_design_ = program.kernel("fill_design", {128});
  // CLBlast compiles at its first call.
  const Timeline::Scope scope(device.timeline(), "CLBlast", "compile");
  device.compute().fill(design_);
  device.compute().fill(products_);
  multiply(device.compute(), 0, 1);
}

void ZernikeFit::multiply(Queue& queue, int first, int count) const {
  auto* handle = static_cast<cl_command_queue>(queue.handle());
  auto* design = static_cast<cl_mem>(design_.handle());
  const std::size_t rows = terms_ + 1;
  const std::size_t cells = piece_cells_;
  queue.record("clblast gemm", [&] {
    const auto status = clblast::GemmStridedBatched(
        clblast::Layout::kRowMajor, clblast::Transpose::kNo, clblast::Transpose::kYes, rows, rows, cells, 1.0F, design,
        0, cells, rows * cells, design, 0, cells, rows * cells, 0.0F, static_cast<cl_mem>(products_.handle()),
        first * rows * rows, rows, rows * rows, count, &handle);
    if (status != clblast::StatusCode::kSuccess)
      fail("CLBlast could not multiply (its error {})", static_cast<int>(status));
  });
}

void ZernikeFit::enqueue(Queue& queue, const DeviceArray& phase) const {
  queue.launch(find_circle_, find_circle_.groups({1}, (40 + 15.0 * phases_.count) * phases_.pixels()), phase,
               phases_.width, phases_.height, phases_.count, radius_, circle_);
  const int matrices = products_.shape()[0];
  for (int first = 0; first < matrices; first += design_.shape()[0]) {
    const int count = std::min(design_.shape()[0], matrices - first);
    queue.launch(fill_design_, {piece_cells_, terms_ + 1, count}, phase, phases_.width, phases_.height, circle_, terms_,
                 piece_cells_, pieces_, first, design_);
    multiply(queue, first, count);
  }
}

Report ZernikeFit::report(Queue& queue) const {
  const HostArray products = queue.fetch(products_);
  std::vector<std::vector<double>> table;
  bool any = false;
  for (int frame = 0; frame < phases_.count; ++frame) {
    Eigen::MatrixXd sum = Eigen::MatrixXd::Zero(terms_ + 1, terms_ + 1);
    for (int piece = 0; piece < pieces_; ++piece) {
      sum += Eigen::Map<Eigen::MatrixXf>(products.slice(frame * pieces_ + piece).values<float>().data(), terms_ + 1,
                                         terms_ + 1)
                 .cast<double>();
    }
    const Eigen::LLT<Eigen::MatrixXd> normal(sum.topLeftCorner(terms_, terms_));
    auto& coefficients = table.emplace_back(terms_, NAN);
    if (normal.info() != Eigen::Success || !(normal.rcond() > 1e-6)) continue;
    Eigen::Map<Eigen::VectorXd>(coefficients.data(), terms_) = normal.solve(sum.col(terms_).head(terms_));
    any = true;
  }
  if (!any) refuse("`zernike` {} is more terms than this pupil's subapertures can tell apart", terms_);
  const HostArray fetched = queue.fetch(circle_);
  const auto circle = fetched.values<float>();
  return {{"zernike", phases_.cube ? Figure(table) : Figure(table[0])},
          {"pupil_centre", std::vector<double>{circle[0], circle[1]}},
          {"pupil_radius", double{circle[2]}}};
}

}  // namespace opticl
