#include <fmt/format.h>

#include <numbers>
#include <numeric>
#include <opticl/integers.hpp>
#include <utility>

#include "algorithms/wavefront/lit_sensor.hpp"
#include "algorithms/wavefront/optics.hpp"
#include "algorithms/wavefront/zernike.hpp"

namespace opticl {
namespace {

using wavefront::LitSensor, wavefront::Matrix, wavefront::SensorCalibration, wavefront::StarPupil;

/// Beyond so many subapertures, reading the phase's matrix takes longer than the transform does.
constexpr int most_cells_for_a_matrix = 8000;
/// From this size on, reading the matrix takes most of the time, so it is held in 16 bits.
constexpr std::int64_t packed_from = 1 << 20;
/// A smaller matrix takes little longer than a launch, so its product also mends the lost spots.
constexpr std::int64_t launch_bound_below = 1 << 22;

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
  if (options.live && options.method != LoopMethod::correlation) refuse("`live` needs `method` correlation");
  if (!options.mode_gains.empty() && !options.gain) refuse("`mode-gains` are factors on `gain`, which is needed too");
}

SensorCalibration calibration_for(const Device& device, const Frames& frames, const LoopOptions& options) {
  return wavefront::calibrate_sensor(
      device, frames,
      {.reference = options.reference,
       .dark = options.dark,
       .method = options.method == LoopMethod::correlation ? CentroidMethod::correlation : CentroidMethod::window,
       .threshold = options.threshold,
       .min_signal = options.min_signal,
       .despike = 0,
       .live = options.live,
       .fft = options.fft,
       .pitch = options.pitch,
       .origin = options.origin,
       .rotation = options.rotation,
       .hexagonal = options.hexagonal,
       .saturation = options.saturation,
       .data_corner = options.data_corner});
}

/// The nodes that the user's mask and the star's pupil leave, and that a matrix for the whole grid makes use of.
std::vector<std::uint8_t> nodes_in_use(const LoopOptions& options, const wavefront::SlopeGrid& grid,
                                       const std::optional<StarPupil>& star) {
  std::vector<std::uint8_t> used = star ? star->mask : std::vector<std::uint8_t>(grid.count(), 1);
  if (!options.matrix.empty() && options.matrix.spec().count() / options.matrix.shape()[0] == 2L * grid.count()) {
    const HostArray floats = options.matrix.converted(DType::float32);
    std::ranges::fill(used, 0);
    for (std::size_t i = 0; const float value : floats.values<float>()) used[i++ % used.size()] |= std::abs(value) > 0;
    // A matrix may single out a few spots.
    if (std::ranges::count(used, 1) < 12) std::ranges::fill(used, 1);
  }
  const HostArray mask = wavefront::pupil_mask(options.pupil, grid.width, grid.height);
  if (!mask.empty()) std::ranges::transform(mask.values<std::uint8_t>(), used, used.begin(), std::bit_and());
  return used;
}

HostArray as_array(const Matrix& values) {
  HostArray array(DType::float32, {static_cast<int>(values.rows()), static_cast<int>(values.cols())});
  std::copy_n(values.data(), values.size(), array.values<float>().begin());
  return array;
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
                   {"slopes", Kind::map, "([T,] 2, rows, columns) shifts in pixels"},
                   {.name = "matrix", .help = "the control matrix, as `matrix` takes it", .on_request = true}}},
      wavefront::with_sensor<Options>(wavefront::with_optics<Options>(
          {choice(&Options::method, {"window", "correlation"},
                  {"method", "the centres of spots in fixed windows, or correlation for extended scenes"}),
           parameter(
               &Options::live,
               {"live",
                "for correlation, take the template from each frame, as a changing scene needs; tilt is then lost"}),
           calibration(&Options::matrix,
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
           calibration(&Options::mode_gains,
                       {"mode-gains", "factors on `gain`: one for each result, or for each singular mode that is kept"},
                       Kind::table),
           parameter(&Options::leak, {"leak", "of the integrator, at each frame", "", {0, 1}}),
           parameter(&Options::limits, {"limits", "between which the commands stay"}), fft_parameter(&Options::fft)})),
      {{"slopes", &Options::slopes}, {"matrix", &Options::control_matrix}});
  return declaration;
}

struct Loop::Plan {
  Plan(const Device& device, const ArraySpec& spec, const Options& given, const SensorCalibration& calibration,
       const std::optional<StarPupil>& star)
      : options(given),
        frames(spec),
        whole(calibration),
        sensor(whole, nodes_in_use(options, whole.grid, star)),
        sensing(device, sensor, spec),
        scale(wavefront::nanometres_per_pixel(options, whole.sensor.cells.lattice().pitch())),
        circle(wavefront::circle_choice(options, options.axes == Axes::camera ? grid_degrees() : 0,
                                        star ? star->aperture : whole.flux.aperture())
                   .over(sensor.pupil())),
        gains(wavefront::finite_list(options.mode_gains, "`mode-gains`")),
        flags(device.allocate(DType::float32, {frames.count, 2})) {
    const bool is_large = gives_phase() && sensor.lit_count() > most_cells_for_a_matrix;
    if (is_large) plan_transform(device);
    const Matrix plain = is_large ? Matrix(0, 2 * sensor.lit_count()) : make_matrix(device);
    put_matrix(device, plain);
    // A matrix must fit the lamp's reference when it is given back.
    if (options.control_matrix) plain_matrix = device.put(as_array(star ? sensor.all_columns(plain) : plain));
    if (options.gain) device.compute().fill(state = device.allocate(DType::float32, {rows}));
  }

  const wavefront::SlopeGrid& grid() const { return whole.grid; }
  double grid_degrees() const { return std::arg(grid().axis) * 180 / std::numbers::pi; }
  ArraySpec slopes_spec() const { return {DType::float32, frames.each({2, grid().height, grid().width})}; }
  bool gives_phase() const { return options.zernike == 0 && options.matrix.empty() && options.pokes.empty(); }

  void plan_transform(const Device& device) {
    if (options.gain || options.control_matrix)
      refuse("a phase of over {} subapertures comes from a transform, which has no matrix and no `gain`",
             most_cells_for_a_matrix);
    transform =
        std::make_unique<Wavefront>(device, slopes_spec(),
                                    WavefrontOptions{.pupil_radius = circle.radius,
                                                     .focal_length = options.focal_length,
                                                     .pixel_size = options.pixel_size,
                                                     .lenslet_pitch = options.lenslet_pitch,
                                                     .pitch_px = whole.sensor.cells.lattice().pitch(),
                                                     .pupil_centre = Numbers{circle.x, circle.y},
                                                     .rotation = options.axes == Axes::camera ? grid_degrees() : 0,
                                                     .subtract = options.subtract});
    grid_slopes = device.allocate(slopes_spec());
  }

  HostArray slopes_of_pokes(const Device& device) const {
    const Shape& shape = options.pokes.shape();
    const Shape slopes{shape[0], 2, grid().height, grid().width};
    if (shape == slopes) return options.pokes;
    if (shape != Shape{shape[0], frames.height, frames.width})
      refuse("`pokes` is {}, and neither frames (M, {}, {}) nor slopes (M, 2, {}, {})", to_string(shape), frames.height,
             frames.width, grid().height, grid().width);
    const DeviceArray input = device.put(options.pokes.converted(DType::float32)),
                      measured = device.allocate(DType::float32, slopes);
    const wavefront::WindowSensor of_floats(device, sensor, input.spec());
    for (int frame = 0; frame < shape[0]; ++frame) {
      of_floats.sense(device.compute(), input, frame);
      of_floats.mend(device.compute(), frame, measured);
    }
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
    const Numbers by_mode = std::ssize(gains) == responses.rows() ? Numbers() : std::exchange(gains, {});
    wavefront::Inverse inverse =
        wavefront::invert_pokes(responses, options.modes, options.cutoff, options.regularisation, by_mode);
    if (!by_mode.empty() && std::ssize(by_mode) != inverse.modes)
      refuse("`mode-gains` has {} values, for {} actuators and {} modes", by_mode.size(), responses.rows(),
             inverse.modes);
    figures = {{"modes", std::int64_t{inverse.modes}}, {"singular_values", inverse.singular_values}};
    return std::move(inverse.matrix);
  }

  Matrix make_matrix(const Device& device) {
    if (!options.matrix.empty()) return given_matrix(options.matrix, sensor);
    if (!options.pokes.empty()) return matrix_of_pokes(device);
    figures = {{"pupil_centre", Numbers{circle.x, circle.y}}, {"pupil_radius", double{circle.radius}}};
    if (!gives_phase()) fit.emplace(device, sensor.pupil(), circle, options.zernike);
    return static_cast<float>(scale.value_or(1)) *
           (fit ? fit->matrix() : wavefront::phase_matrix(device, sensor.pupil(), circle));
  }

  void put_matrix(const Device& device, const Matrix& plain) {
    rows = static_cast<int>(plain.rows());
    if (gains.empty()) gains.assign(rows, 1);
    if (std::ssize(gains) != rows) refuse("`mode-gains` has {} values, for {} results", gains.size(), rows);
    const HostArray slopes = wavefront::slopes_of_terms(device, grid().width, grid().height, circle,
                                                        wavefront::known_terms(options.subtract), scale.value_or(1));
    known = sensor.lit_columns(slopes.reshaped({1, 2 * grid().count()})).transpose();
    const Eigen::VectorXf offsets = plain * known;
    Matrix padded = sensor.for_shifts(plain);
    const bool packed = padded.size() >= packed_from;
    std::vector<Complex> factors(rows + 1);
    for (int row = 0; row < rows; ++row) {
      const float step =
          packed ? std::max(padded.row(row).cwiseAbs().maxCoeff() / 32767, std::numeric_limits<float>::min()) : 1;
      padded.row(row) /= step;
      factors[row] = static_cast<float>(gains[row]) * Complex(step, offsets[row]);
    }
    std::vector<int> order(gives_phase() ? grid().count() : plain.rows());
    std::iota(order.begin(), order.end(), 0);
    if (gives_phase())
      std::stable_partition(order.begin(), order.end(), [&](int node) { return sensor.lit[node] != 0; });
    matrix = device.put(rows ? as_array(padded).converted(packed ? DType::int16 : DType::float32) : HostArray());
    scales = put_records(device, factors);
    targets = device.put(HostArray::of(order));
    mends_in_product = rows > 0 && padded.size() < launch_bound_below &&
                       device.tuned("loop.mends", device.info().type == DeviceType::gpu ? 2 : 1) == 2;
    multiply =
        device
            .program("wavefront/loop.cl",
                     {{"GROUP", device.group_size("loop.group", device.info().type == DeviceType::cpu ? 4 : 128)},
                      {"MENDS", mends_in_product},
                      {"MATRIX", packed ? "short" : "float"}})
            .kernel("multiply");
  }

  /// The counts of lost and saturated spots go into `flagged`, from `flags_at` on.
  void enqueue(Queue& queue, const DeviceArray& input, const DeviceArray& results, const DeviceArray& slopes,
               const DeviceArray& flagged, int flags_at) {
    const Interval limits = options.limits.value_or(Interval{-INFINITY, INFINITY});
    const std::array control{static_cast<float>(1 - options.leak), static_cast<float>(options.gain.value_or(0)),
                             static_cast<float>(limits.low), static_cast<float>(limits.high)};
    for (int frame = 0; frame < frames.count; ++frame) {
      sensing.sense(queue, input, frame);
      if (!mends_in_product || !slopes.empty()) sensing.mend(queue, frame, slopes);
      queue.launch(multiply,
                   multiply.groups({divide_up(rows, 4) + 1}, (mends_in_product ? 1200.0 : 150.0) * sensor.vectors()),
                   matrix, scales, rows, sensor.vectors(), sensing.shifts(), sensing.readings(), sensing.neighbours(),
                   sensing.readings().shape()[0], sensing.min_signal(), targets, targets.shape()[0], control, state,
                   frame, results, flagged, flags_at);
    }
  }

  /// Each frame's lost and saturated spots.
  std::span<const Complex> flagged_spots(Queue& queue) {
    if (counts.empty()) counts = queue.fetch(flags);
    return records_of<Complex>(counts);
  }

  bool are_many(float spots) const { return spots > std::max(0.05F * static_cast<float>(sensor.windows.size()), 2.0F); }

  Options options;
  Frames frames;
  SensorCalibration whole;
  LitSensor sensor;
  wavefront::WindowSensor sensing;
  std::optional<double> scale;
  wavefront::Circle circle;
  Numbers gains;
  DeviceArray flags;
  std::optional<wavefront::TermFit> fit;
  /// The slopes of what is to be subtracted.
  Eigen::VectorXf known;
  Kernel multiply;
  bool mends_in_product = false;
  int rows = 0;
  DeviceArray matrix, scales, targets, state, plain_matrix;
  /// In place of the matrix, for a large grid.
  std::unique_ptr<Wavefront> transform;
  DeviceArray grid_slopes;
  /// For `run`: the frames; and the results with the flags after them, which one transfer fetches.
  DeviceArray staged_input, staged_results;
  HostArray fetched, counts;
  Report figures;
  bool has_run = false, has_looked = false;
};

Loop::Loop(const Device& device, const ArraySpec& frames, const Options& options)
    : Algorithm(device, declaration().info(), {frames}) {
  check_combination(declaration().checked(options));
  const Frames shape(frames);
  const SensorCalibration calibration = calibration_for(device, shape, options);
  std::optional<StarPupil> star;
  if (!options.pokes.empty() && options.pokes.shape() == Shape{options.pokes.shape()[0], shape.height, shape.width})
    star = wavefront::star_pupil(device, calibration, device.put(options.pokes.slice(0).converted(DType::float32)));
  plan_ = std::make_unique<Plan>(device, frames, options, calibration, star);
  const Plan& plan = *plan_;
  plan_outputs({{"result",
                 {DType::float32,
                  shape.each(plan.gives_phase() ? Shape{plan.grid().height, plan.grid().width} : Shape{plan.rows})}},
                {"slopes", if_wanted(options.slopes, plan.slopes_spec())},
                {"matrix", plan.plain_matrix.spec()}});
}

Loop::~Loop() = default;

void Loop::restart() {
  if (of_lamp_) plan_ = std::move(of_lamp_);
  plan_->has_looked = false;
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
  plan.has_run = true;
  plan.counts = {};
}

bool Loop::adopts_pupil(const DeviceArray& frames) {
  const Options& options = plan_->options;
  if (std::exchange(plan_->has_looked, true) || options.control_matrix || !options.matrix.empty() ||
      !plan_->are_many(plan_->flagged_spots(device().compute())[0].real()))
    return false;
  const auto star = wavefront::star_pupil(device(), plan_->whole, frames);
  if (!star) return false;
  of_lamp_ = std::exchange(plan_, std::make_unique<Plan>(device(), inputs()[0], options, plan_->whole, star));
  plan_->has_looked = true;
  return true;
}

void Loop::complete(Queue& queue, const DeviceArrays& inputs, const DeviceArrays& outputs) {
  schedule(queue, inputs, outputs);
  if (adopts_pupil(inputs[0])) schedule(queue, inputs, outputs);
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
  plan.has_run = true;
  plan.counts = plan.fetched.slices(count, 2);
  if (adopts_pupil(plan.staged_input)) stream(inputs, outputs);
}

std::vector<std::string> Loop::inspect() const {
  Plan& plan = *plan_;
  if (!plan.has_run) return {};
  const auto frames = plan.flagged_spots(device().compute());
  std::vector<std::string> warnings;
  if (const auto count = std::ranges::count_if(frames, [&](Complex flagged) { return plan.are_many(flagged.real()); }))
    warnings.push_back(
        fmt::format("many spots are lost{}, and take their neighbours' shifts", in_frames(count, plan.frames)));
  if (const auto count = std::ranges::count_if(frames, [&](Complex flagged) { return plan.are_many(flagged.imag()); }))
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
  if (!plan_->fit) return report;
  const HostArray shifts = device().compute().fetch(plan_->sensing.shifts());
  const Eigen::VectorXf slopes = plan_->sensor.slopes_of(records_of<Complex>(shifts)) - plan_->known;
  report.emplace_back("zernike_errors", plan_->fit->errors(static_cast<float>(plan_->scale.value_or(1)) * slopes));
  return report;
}

Metadata Loop::metadata(int output, const Metadata& /*input*/) const {
  if (output_name(output) == "slopes") return {.cards = wavefront::slope_cards(plan_->whole, plan_->circle.aperture)};
  const bool physical = plan_->scale && plan_->options.matrix.empty() && plan_->options.pokes.empty();
  if (output_name(output) != "result" || !physical) return {};
  return {.cards = {{"BUNIT", std::string("nm"), "optical path difference"}}};
}

}  // namespace opticl
