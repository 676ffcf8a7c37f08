#include <fmt/format.h>

#include <opticl/discrete_line.hpp>
#include <opticl/fail.hpp>
#include <opticl/lightfield.hpp>
#include <opticl/strips.hpp>

#include "algorithms/common/records.hpp"
#include "algorithms/lightfield/afst.hpp"
#include "algorithms/lightfield/fourier_slice.hpp"
#include "algorithms/lightfield/light_meter.hpp"
#include "algorithms/lightfield/probe.hpp"
#include "algorithms/lightfield/shift_add.hpp"

namespace opticl {
namespace {

FocalMethod choose_method(const LightField& field, const FocalStackOptions& options) {
  const bool square = field.grid_rows == field.grid_columns;
  const bool plain = !options.disparities && !options.aperture;
  const FocalMethod method = options.method.value_or(square && plain ? FocalMethod::afst : FocalMethod::shift_add);
  if (method == FocalMethod::afst && !plain) {
    refuse("afst has fixed planes and uses all views; drop {}, or use `method` shift-add",
           options.disparities ? "`disparities`" : "`aperture`");
  }
  if (method == FocalMethod::afst && !square) {
    refuse("afst needs a square grid, and this one is {}x{}; use `method` shift-add", field.grid_rows,
           field.grid_columns);
  }
  if (method == FocalMethod::fourier_slice && options.weights)
    refuse("fourier-slice takes no `weights`; use `method` shift-add");
  if (options.weights && !field.may_have_weights())
    refuse("`weights` are the last of two or four channels, and this has {}", field.channels);
  return method;
}

}  // namespace

const Declaration<FocalStackOptions>& FocalStack::declaration() {
  static const Declaration<Options> declaration(
      {.name = "focal-stack",
       .summary = "Refocus a light field to a stack of planes",
       .example = "views/ -o stack.npy --save stack=sheet.png",
       .inputs = {light_field_port()},
       .outputs = {{.name = "stack",
                    .kind = Kind::planes,
                    .help = "(P, H, W[, C]) float32, in the input's scale",
                    .in_input_scale = true}}},
      {choice(&Options::method, {"afst", "shift-add", "fourier-slice"},
              {"method",
               "afst is fastest, and gives the 2N-1 planes from -1 to 1 of N x N views; shift-add is bilinear, for any "
               "planes and grid; fourier-slice does the same through one 4D transform. Without this, afst is used "
               "where it can be"}),
       parameter(&Options::disparities,
                 {"disparities", "N planes from A to B; otherwise those of afst", "pixels per view step", {1, 4096}}),
       parameter(&Options::aperture,
                 {"aperture", "use only the views this near the middle; not for afst", "view steps", {0}}),
       flip_parameter<Options>(), transpose_parameter<Options>(),
       parameter(&Options::weights,
                 {"weights", "the last channel weighs the others, as the Light Field Toolbox writes it"}),
       fft_parameter(&Options::fft)});
  return declaration;
}

struct FocalStack::Plan {
  Plan(const Device& on, const LightField& whole, const Options& chosen)
      : device(on),
        options(chosen),
        stored(whole),
        field(whole),
        method(choose_method(field, options)),
        disparities(options.disparities ? options.disparities->values()
                                        : Afst::disparities(std::max(field.grid_rows, field.grid_columns))) {}

  GridOrder given_order() const { return {options.flip, options.transpose}; }

  void take_order(const GridOrder& wanted) {
    order = wanted;
    field = stored;
    if (order.transposed) std::swap(field.grid_rows, field.grid_columns);
    std::vector<int> places(stored.views());
    for (int view = 0; view < stored.views(); ++view) {
      const auto [u, v] = stored.place_of(view, order);
      places[std::lround((v + (field.grid_rows - 1) / 2.0) * field.grid_columns + u + (field.grid_columns - 1) / 2.0)] =
          view;
    }
    sources = order == GridOrder() ? DeviceArray() : put_records(device, places);
    aperture = views_within(field, options.aperture);
    use(aperture);
  }

  /// What one light field showed says nothing of the next.
  void start_from_options() {
    if (order != given_order()) take_order(given_order());
  }

  /// The views themselves, where they are stored in the usual order.
  const DeviceArray& in_order(Queue& queue, const DeviceArray& views) const {
    if (sources.empty()) return views;
    const auto values = static_cast<int>(views.spec().count() / field.views());
    queue.launch(device.program("lightfield/reorder.cl", {{"SOURCE", field.dtype}}).kernel("reorder_views", {256}),
                 {values, field.views()}, views, sources, values, ordered);
    return ordered;
  }

  int planes() const { return static_cast<int>(disparities.size()); }

  /// The aFST shares its sums only where all views count alike. Otherwise its shifts are applied one by one.
  bool shares_sums() const {
    return method == FocalMethod::afst && !options.weights && std::ranges::count(used, false) == 0;
  }

  int halo() const {
    if (method == FocalMethod::afst) return Afst::halo(field);
    return (method == FocalMethod::fourier_slice ? FourierSlice::halo : ShiftAdd::halo)(field, disparities);
  }

  std::vector<std::int64_t> scratch_bytes(int rows) const {
    const LightField part = field.with_height(rows);
    std::vector<std::int64_t> sizes = method == FocalMethod::fourier_slice
                                          ? FourierSlice::scratch_bytes(part, disparities, options.fft)
                                      : shares_sums() ? Afst::scratch_bytes(device, part)
                                                      : ShiftAdd::scratch_bytes(device, part, planes());
    if (!sources.empty()) sizes.push_back(job.input.bytes() / field.height * rows);
    return sizes;
  }

  void use(const ViewMask& views) {
    // Only the first plan chooses whether to work in strips, since its arrays may be on the device by now.
    const bool first = !refocuser, in_strips = strips.has_value();
    used = views;
    refocuser.reset();
    strips.reset();
    ordered = {};
    if (first || in_strips) {
      job.halo = halo();
      job.scratch_bytes = std::bind_front(&Plan::scratch_bytes, this);
      if (in_strips || Strips::needed(device, job)) strips.emplace(device, job);
    }
    const LightField part = strips ? field.with_height(strips->rows()) : field;
    meter.emplace(device, part);
    probe.emplace(device, part, used, GridOrder(), true);
    if (!sources.empty()) ordered = device.allocate(field.dtype, {part.views(), part.height, part.row_values()});
    const auto offset = [&](int plane, int view, int views_along) {
      return method == FocalMethod::afst ? -afst_shift(views_along, plane - (views_along - 1), view)
                                         : -disparities[plane] * (view - (views_along - 1) / 2.0);
    };
    if (shares_sums()) {
      refocuser = std::make_unique<Afst>(device, part);
    } else if (method == FocalMethod::fourier_slice) {
      refocuser = std::make_unique<FourierSlice>(device, part, disparities, used, options.fft);
    } else {
      refocuser = std::make_unique<ShiftAdd>(device, part, planes(), offset, used, options);
    }
  }

  void refocus_and_look(Queue& queue, const DeviceArray& stored_views, const DeviceArray& stack) {
    const DeviceArray& views = in_order(queue, stored_views);
    refocuser->enqueue(queue, views, stack);
    meter->add(queue, views);
    // Of strips, the first serves.
    if (!findings) findings = probe->run(queue, views);
  }

  /// Repeats a pass that used other views than those that proved usable, or took them in the wrong order.
  void settle(const std::function<void()>& pass) {
    constexpr int most_passes = 5;
    for (int done = 1; done <= most_passes; ++done) {
      findings.reset();
      pass();
      const ViewMask usable = meter->read(device.compute(), aperture).usable;
      if (done == most_passes || (usable == used && !findings.value().exchanged)) return;
      if (usable != used) {
        use(usable);
      } else {
        take_order({order.flip, !order.transposed});
      }
    }
  }

  Device device;
  Options options;
  /// The second is in the usual order.
  LightField stored, field;
  GridOrder order;
  DeviceArray sources, ordered;
  FocalMethod method;
  std::vector<double> disparities;
  ViewMask aperture, used;
  RowJob job;
  std::optional<Strips> strips;
  std::optional<LightMeter> meter;
  std::optional<Probe> probe;
  std::optional<Probe::Findings> findings;
  std::unique_ptr<Refocuser> refocuser;
};

FocalStack::FocalStack(const Device& device, const ArraySpec& light_field, const Options& options)
    : Algorithm(device, declaration().info(), {light_field}),
      plan_(std::make_unique<Plan>(device, LightField(light_field), declaration().checked(options))) {
  ArraySpec stack{DType::float32, {light_field.shape.begin() + 1, light_field.shape.end()}};
  stack.shape[0] = plan_->planes();
  if (options.weights && --stack.shape.back() == 1) stack.shape.pop_back();
  check_fits_host(stack);
  set_outputs({stack});
  plan_->job = {light_field, 2, stack, 1};
  plan_->take_order(plan_->given_order());
}

FocalStack::~FocalStack() = default;

const std::vector<double>& FocalStack::disparities() const { return plan_->disparities; }

int FocalStack::strips() const { return plan_->strips ? plan_->strips->count() : 1; }

Report FocalStack::report() const {
  return {{"method", declaration().info().parameters[0].choices[static_cast<int>(plan_->method)]},
          {"disparities", disparities()},
          {"strips", std::int64_t{strips()}},
          {"views_used", std::int64_t{std::ranges::count(plan_->used, true)}}};
}

std::vector<std::string> FocalStack::labels(int /*output*/) const {
  std::vector<std::string> captions;
  for (const double disparity : disparities()) captions.push_back(fmt::format("d {:+.3f}", disparity));
  return captions;
}

Metadata FocalStack::metadata(int /*output*/, const Metadata& /*input*/) const {
  return {.cards = {{"DISPMIN", disparities().front(), "disparity of the first plane"},
                    {"DISPMAX", disparities().back(), "and of the last"}}};
}

void FocalStack::schedule(Queue& queue, const DeviceArrays& inputs, const DeviceArrays& outputs) {
  if (plan_->strips) fail("{} cannot hold this light field whole; run it from host arrays", device().info().name);
  plan_->findings.reset();
  plan_->refocuser->enqueue(queue, plan_->in_order(queue, inputs[0]), outputs[0]);
}

void FocalStack::complete(Queue& queue, const DeviceArrays& inputs, const DeviceArrays& outputs) {
  if (plan_->strips) fail("{} cannot hold this light field whole; run it from host arrays", device().info().name);
  plan_->start_from_options();
  plan_->settle([&] { plan_->refocus_and_look(queue, inputs[0], outputs[0]); });
}

std::vector<std::string> FocalStack::inspect() const {
  const auto warning = plan_->findings ? plan_->findings->warning(plan_->given_order(), plan_->order) : std::nullopt;
  return warning ? std::vector{*warning} : std::vector<std::string>();
}

void FocalStack::stream(const HostArrays& inputs, const HostArrays& outputs) {
  if (!plan_->strips) return Algorithm::stream(inputs, outputs);
  plan_->start_from_options();
  plan_->settle(
      [&] { plan_->strips->run(inputs[0], outputs[0], std::bind_front(&Plan::refocus_and_look, plan_.get())); });
}

}  // namespace opticl
