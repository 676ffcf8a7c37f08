#include <fmt/format.h>

#include <numbers>
#include <numeric>
#include <opticl/integers.hpp>

#include "algorithms/wavefront/lit_sensor.hpp"
#include "algorithms/wavefront/solver.hpp"

namespace opticl {
namespace {

using wavefront::LitSensor, wavefront::Matrix, wavefront::WindowKernel;

/// Beyond so many subapertures, reading the phase's matrix takes longer than the transform does.
constexpr int most_cells_for_a_matrix = 8000;
/// From this size on, reading the matrix takes most of the time, so it is held in 16 bits.
constexpr std::int64_t packed_from = 1 << 20;

Matrix given_matrix(const HostArray& given, const LitSensor& sensor) {
  const std::int64_t columns = given.spec().count() / given.shape()[0];
  if (columns == 2 * std::ssize(sensor.lit)) return sensor.lit_columns(given);
  if (columns != 2L * sensor.lit_count())
    refuse("`matrix` is {}, and needs {} columns for the {} lit subapertures, or {} for the whole grid",
           to_string(given.shape()), 2 * sensor.lit_count(), sensor.lit_count(), 2 * sensor.lit.size());
  const HostArray floats = given.converted(DType::float32);
  Matrix matrix = Eigen::Map<Matrix>(floats.values<float>().data(), given.shape()[0], columns);
  if (!matrix.allFinite()) refuse("`matrix` has values that are not numbers");
  return matrix;
}

void check_combination(const LoopOptions& options) {
  const int kinds = (options.zernike > 0) + !options.matrix.empty() + !options.pokes.empty();
  if (kinds > 1) refuse("`zernike`, `matrix` and `pokes` each say what the result is, so give one of them");
  if (!options.gain && (options.leak > 0 || options.limits))
    refuse("`leak` and `limits` are an integrator's, which needs `gain`");
  if (options.limits && !(options.limits->low < options.limits->high)) refuse("`limits` must rise");
  if (options.poke == 0) refuse("`poke` cannot be 0");
}

}  // namespace

const Declaration<LoopOptions>& Loop::declaration() {
  static const Declaration<Options> declaration(
      {.name = "loop",
       .summary =
           "Turn a calibrated sensor's frames into phase, Zernike terms or mirror commands, with the least delay",
       .example = "spots.fits --reference flat.fits --pokes pokes.fits --poke 0.2 --gain 0.4 -o commands.fits",
       .inputs = {frames_port("frames", "a spot image, or a cube or stream of them in order")},
       .outputs = {{"result", Kind::map, "the phase ([T,] rows, columns); or ([T,] N) terms or commands"},
                   {"slopes", Kind::map, "([T,] 2, rows, columns) shifts in pixels; 0 for a lost spot"},
                   {.name = "matrix", .help = "the control matrix, as `matrix` takes it", .on_request = true}}},
      wavefront::with_sensor<Options>(wavefront::with_optics<Options>(
          {calibration(&Options::matrix,
                       {"matrix",
                        "a row for each result; its columns are the lit subapertures' x slopes, row by row, then their "
                        "y slopes"},
                       Kind::array),
           calibration(
               &Options::pokes,
               {"pokes", "a frame, or its slopes, for each actuator or mode moved alone; the matrix is their inverse"}),
           parameter(&Options::poke, {"poke", "how far each was moved", "in the commands' unit"}),
           parameter(&Options::push_pull, {"push-pull", "the pokes come in pairs, pushed and then pulled"}),
           parameter(&Options::modes, {"modes", "keep so many singular values", "", {1, 1e5}}),
           parameter(&Options::cutoff, {"cutoff", "otherwise keep those above this", "of the largest", {0, 1}}),
           parameter(
               &Options::regularisation,
               {"regularisation", "Tikhonov's; a singular value of this size counts half", "of the largest", {0, 10}}),
           parameter(&Options::gain,
                     {"gain", "integrate: commands = (1 - leak) commands - gain matrix slopes", "", {-10, 10}}),
           parameter(&Options::leak, {"leak", "of the integrator, at each frame", "", {0, 1}}),
           parameter(&Options::limits, {"limits", "between which the commands stay"}), fft_parameter(&Options::fft)})),
      {{"slopes", &Options::slopes}, {"matrix", &Options::control_matrix}});
  return declaration;
}

struct Loop::Plan {
  Plan(const Device& device, const ArraySpec& spec, const Options& given)
      : options(given),
        frames(spec),
        sensor(device, frames, options),
        scale(wavefront::nanometres_per_pixel(options, sensor.calibration.sensor.cells.lattice().pitch())),
        sense(device, sensor.calibration.sensor.cells, spec.dtype, "sense"),
        to_grid(wavefront::slopes_program(device).kernel("to_grid")),
        dark(device.put(master_frame(options.dark, frames, "`dark`"))),
        windows(put_records(device, sensor.windows)),
        nodes(put_records(device, sensor.calibration.grid.nodes)),
        shifts(device.allocate(DType::float32, {2, sensor.vectors(), 8})),
        by_cell(device.allocate(DType::complex64, {sensor.calibration.sensor.cells.count()})),
        saturation(static_cast<float>(options.saturation.value_or(visit(spec.dtype, []<class T>(T) -> double {
          if constexpr (std::is_integral_v<T>) return static_cast<double>(std::numeric_limits<T>::max());
          return INFINITY;
        })))) {
    device.compute().fill(shifts);
  }

  const wavefront::SlopeGrid& grid() const { return sensor.calibration.grid; }
  bool gives_phase() const { return options.zernike == 0 && options.matrix.empty() && options.pokes.empty(); }

  void enqueue_sense(Queue& queue, const WindowKernel& with, const DeviceArray& input, int frame,
                     const DeviceArray& slopes) const {
    const auto count = static_cast<int>(sensor.windows.size());
    queue.launch(with.kernel, with.work(count), input, frame, frames.width, frames.height, dark, windows, count,
                 4 * sensor.vectors(), static_cast<float>(options.threshold), saturation, shifts,
                 slopes.empty() ? DeviceArray() : by_cell);
    if (!slopes.empty())
      queue.launch(to_grid, {grid().count()}, by_cell, 0, nodes, grid().count(), Complex(grid().axis), slopes, slopes,
                   grid().count(), frame, 2 * grid().count());
  }

  HostArray slopes_of_pokes(const Device& device) const {
    const Shape& shape = options.pokes.shape();
    const Shape slopes{shape[0], 2, grid().height, grid().width};
    if (shape == slopes) return options.pokes;
    if (shape != Shape{shape[0], frames.height, frames.width})
      refuse("`pokes` is {}, and neither frames (M, {}, {}) nor slopes (M, 2, {}, {})", to_string(shape), frames.height,
             frames.width, grid().height, grid().width);
    const WindowKernel of_floats(device, sensor.calibration.sensor.cells, DType::float32, "sense");
    const DeviceArray input = device.put(options.pokes.converted(DType::float32)),
                      measured = device.allocate(DType::float32, slopes);
    for (int frame = 0; frame < shape[0]; ++frame) enqueue_sense(device.compute(), of_floats, input, frame, measured);
    return device.compute().fetch(measured);
  }

  Matrix matrix_of_pokes(const Device& device) {
    Matrix responses = sensor.lit_columns(slopes_of_pokes(device)) / static_cast<float>(options.poke);
    if (options.push_pull) {
      if (responses.rows() % 2) refuse("`push-pull` needs pairs, and there are {} `pokes`", responses.rows());
      for (Eigen::Index i = 0; i < responses.rows() / 2; ++i)
        responses.row(i) = (responses.row(2 * i) - responses.row(2 * i + 1)) / 2;
      responses.conservativeResize(responses.rows() / 2, Eigen::NoChange);
    }
    wavefront::Inverse inverse =
        wavefront::invert_pokes(responses, options.modes, options.cutoff, options.regularisation);
    figures = {{"modes", std::int64_t{inverse.modes}}, {"singular_values", inverse.singular_values}};
    return std::move(inverse.matrix);
  }

  Matrix make_matrix(const Device& device) {
    if (!options.matrix.empty()) return given_matrix(options.matrix, sensor);
    if (!options.pokes.empty()) return matrix_of_pokes(device);
    const double degrees = options.axes == Axes::camera ? std::arg(grid().axis) * 180 / std::numbers::pi : 0;
    const wavefront::Circle circle = wavefront::circle_choice(options, degrees).over(sensor.pupil());
    figures = {{"pupil_centre", Numbers{circle.x, circle.y}}, {"pupil_radius", double{circle.radius}}};
    return static_cast<float>(scale.value_or(1)) *
           (gives_phase() ? wavefront::phase_matrix(device, sensor.pupil(), circle)
                          : wavefront::zernike_matrix(device, sensor.pupil(), circle, options.zernike));
  }

  void put_matrix(const Device& device, const Matrix& plain) {
    Matrix padded = sensor.for_shifts(plain);
    const bool packed = padded.size() >= packed_from;
    std::vector<float> factors(padded.rows() + 1, 1);
    for (Eigen::Index row = 0; packed && row < padded.rows(); ++row)
      padded.row(row) /= factors[row] =
          std::max(padded.row(row).cwiseAbs().maxCoeff() / 32767, std::numeric_limits<float>::min());
    std::vector<int> order(gives_phase() ? grid().count() : plain.rows());
    std::iota(order.begin(), order.end(), 0);
    if (gives_phase())
      std::stable_partition(order.begin(), order.end(), [&](int node) { return sensor.lit[node] != 0; });
    rows = static_cast<int>(plain.rows());
    matrix = device.put(rows ? as_array(padded).converted(packed ? DType::int16 : DType::float32) : HostArray());
    scales = device.put(HostArray::of(factors)), targets = device.put(HostArray::of(order));
    multiply =
        device
            .program("wavefront/loop.cl",
                     {{"GROUP", device.group_size("loop.group", device.info().type == DeviceType::cpu ? 4 : 128)},
                      {"MATRIX", packed ? "short8" : "float8"}})
            .kernel("multiply");
  }

  static HostArray as_array(const Matrix& values) {
    HostArray array(DType::float32, {static_cast<int>(values.rows()), static_cast<int>(values.cols())});
    std::copy_n(values.data(), values.size(), array.values<float>().begin());
    return array;
  }

  /// The counts of lost and saturated spots go into `flagged`, from `flags_at` on.
  void enqueue(Queue& queue, const DeviceArray& input, const DeviceArray& results, const DeviceArray& slopes,
               const DeviceArray& flagged, int flags_at) {
    const Interval limits = options.limits.value_or(Interval{-INFINITY, INFINITY});
    const std::array control{static_cast<float>(1 - options.leak), static_cast<float>(options.gain.value_or(0)),
                             static_cast<float>(limits.low), static_cast<float>(limits.high)};
    for (int frame = 0; frame < frames.count; ++frame) {
      enqueue_sense(queue, sense, input, frame, slopes);
      queue.launch(multiply, multiply.groups({divide_up(rows, 4) + 1}, 150.0 * sensor.vectors()), matrix, scales, rows,
                   sensor.vectors(), shifts, targets, targets.shape()[0], control, state, frame, results, flagged,
                   flags_at);
    }
  }

  /// Each frame's lost and saturated spots.
  std::span<const Complex> flagged_spots(Queue& queue) {
    if (counts.empty()) counts = queue.fetch(flags);
    return records_of<Complex>(counts);
  }

  Options options;
  Frames frames;
  LitSensor sensor;
  std::optional<double> scale;
  WindowKernel sense;
  Kernel to_grid, multiply;
  DeviceArray dark, windows, nodes, shifts, by_cell;
  float saturation;
  int rows = 0;
  DeviceArray matrix, scales, targets, state, flags, plain_matrix;
  /// In place of the matrix, for a large grid.
  std::unique_ptr<Wavefront> transform;
  DeviceArray grid_slopes;
  /// For `run`: the frames; and the results with the flags after them, which one transfer fetches.
  DeviceArray staged_input, staged_results;
  HostArray fetched, counts;
  Report figures;
  bool has_run = false;
};

Loop::Loop(const Device& device, const ArraySpec& frames, const Options& options)
    : Algorithm(device, declaration().info(), {frames}) {
  check_combination(declaration().checked(options));
  plan_ = std::make_unique<Plan>(device, frames, options);
  Plan& plan = *plan_;
  const ArraySpec slopes{DType::float32, plan.frames.each({2, plan.grid().height, plan.grid().width})};
  const bool is_large = plan.gives_phase() && plan.sensor.lit_count() > most_cells_for_a_matrix;
  if (is_large && (options.gain || options.control_matrix))
    refuse("a phase of over {} subapertures comes from a transform, which has no matrix and no `gain`",
           most_cells_for_a_matrix);
  if (is_large) {
    plan.transform = std::make_unique<Wavefront>(
        device, slopes,
        WavefrontOptions{.focal_length = options.focal_length,
                         .pixel_size = options.pixel_size,
                         .lenslet_pitch = options.lenslet_pitch,
                         .pitch_px = plan.sensor.calibration.sensor.cells.lattice().pitch()});
    plan.grid_slopes = device.allocate(slopes);
  }
  const Matrix matrix = is_large ? Matrix(0, 2 * plan.sensor.lit_count()) : plan.make_matrix(device);
  plan.put_matrix(device, matrix);
  if (options.control_matrix) plan.plain_matrix = device.put(Plan::as_array(matrix));
  if (options.gain) plan.state = device.allocate(DType::float32, {plan.rows}), device.compute().fill(plan.state);
  plan.flags = device.allocate(DType::float32, {plan.frames.count, 2});
  plan_outputs({{"result",
                 {DType::float32, plan.frames.each(plan.gives_phase() ? Shape{plan.grid().height, plan.grid().width}
                                                                      : Shape{plan.rows})}},
                {"slopes", if_wanted(options.slopes, slopes)},
                {"matrix", plan.plain_matrix.spec()}});
}

Loop::~Loop() = default;

void Loop::restart() {
  if (!plan_->state.empty()) device().compute().fill(plan_->state);
}

void Loop::schedule(Queue& queue, const DeviceArrays& inputs, const DeviceArrays& outputs) {
  Plan& plan = *plan_;
  const auto made = named(outputs);
  const DeviceArray& slopes = made["slopes"].empty() ? plan.grid_slopes : made["slopes"];
  plan.enqueue(queue, inputs[0], made["result"], slopes, plan.flags, 0);
  // The pupil is fixed, so the first frame shows how many iterations any takes.
  if (plan.transform)
    plan.has_run ? plan.transform->enqueue({slopes}, {made["result"]})
                 : plan.transform->run_on_device({slopes}, {made["result"]});
  if (!made["matrix"].empty()) queue.copy(plan.plain_matrix, made["matrix"]);
  plan.has_run = true, plan.counts = {};
}

void Loop::stream(const HostArrays& inputs, const HostArrays& outputs) {
  Plan& plan = *plan_;
  if (plan.transform || plan.options.slopes || plan.options.control_matrix || plan.frames.cube)
    return Algorithm::stream(inputs, outputs);
  const auto count = static_cast<int>(outputs[0].spec().count());
  if (plan.fetched.empty()) {
    plan.staged_input = device().allocate(inputs[0].spec());
    plan.staged_results = device().allocate(DType::float32, {count + 2});
    plan.fetched = device().pinned(plan.staged_results.spec());
  }
  Queue& queue = device().compute();
  queue.upload(inputs[0], plan.staged_input);
  plan.enqueue(queue, plan.staged_input, plan.staged_results, {}, plan.staged_results, count);
  queue.wait(queue.download(plan.staged_results, plan.fetched));
  std::ranges::copy(plan.fetched.values<float>().first(count), outputs[0].values<float>().begin());
  plan.has_run = true, plan.counts = plan.fetched.slices(count, 2);
}

std::vector<std::string> Loop::inspect() const {
  Plan& plan = *plan_;
  if (!plan.has_run) return {};
  const auto frames = plan.flagged_spots(device().compute());
  const auto spots = static_cast<float>(plan.sensor.windows.size());
  std::vector<std::string> warnings;
  if (const auto count = std::ranges::count_if(
          frames, [&](Complex flagged) { return flagged.real() > std::max(0.05F * spots, 2.0F); }))
    warnings.push_back(fmt::format("many spots are lost{}, and count as unmoved", in_frames(count, plan.frames)));
  if (const auto count = std::ranges::count_if(
          frames, [&](Complex flagged) { return flagged.imag() > std::max(0.05F * spots, 2.0F); }))
    warnings.push_back(fmt::format("spots are saturated{}, which biases their places; shorten the exposure",
                                   in_frames(count, plan.frames)));
  if (plan.transform) {
    plan.transform->check();
    std::ranges::copy(plan.transform->warnings(), std::back_inserter(warnings));
  }
  return warnings;
}

Report Loop::report() const {
  Report report = wavefront::sensor_report(plan_->sensor.calibration);
  report.emplace_back("subapertures", std::int64_t{plan_->sensor.lit_count()});
  report.insert(report.end(), plan_->figures.begin(), plan_->figures.end());
  if (!plan_->has_run) return report;
  Numbers lost;
  for (const Complex flagged : plan_->flagged_spots(device().compute())) lost.push_back(flagged.real());
  report.emplace_back("lost_spots", per_frame(lost, plan_->frames.cube));
  return report;
}

Metadata Loop::metadata(int output, const Metadata& /*input*/) const {
  if (output_name(output) == "slopes") return {.cards = wavefront::slope_cards(plan_->sensor.calibration)};
  const bool physical = plan_->scale && plan_->options.matrix.empty() && plan_->options.pokes.empty();
  if (output_name(output) != "result" || !physical) return {};
  return {.cards = {{"BUNIT", std::string("nm"), "optical path difference"}}};
}

}  // namespace opticl
