#include <fmt/format.h>

#include <opticl/fail.hpp>
#include <opticl/lightfield.hpp>
#include <opticl/strips.hpp>

#include "algorithms/lightfield/afst.hpp"
#include "algorithms/lightfield/fourier_slice.hpp"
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
  return method;
}

}  // namespace

const Declaration<FocalStackOptions>& FocalStack::declaration() {
  static const Declaration<Options> declaration(
      {.name = "focal-stack",
       .summary = "Refocus a light field to a stack of planes",
       .example = "views/ -o stack.npy --save stack=sheet.png",
       .inputs = {{.name = "light field",
                   .kind = Kind::light_field,
                   .help = "a folder of views, or an array (V, U, H, W[, C])",
                   .dtypes = {DType::uint8, DType::uint16, DType::float32},
                   .check_shape = [](const ArraySpec& spec) { LightField{spec}; }}},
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
       fft_parameter(&Options::fft)});
  return declaration;
}

struct FocalStack::Plan {
  FocalMethod method{};
  std::vector<double> disparities;
  std::optional<Strips> strips;
  std::unique_ptr<Refocuser> refocuser;
};

FocalStack::FocalStack(const Device& device, const ArraySpec& light_field, const Options& options)
    : Algorithm(device, declaration().info(), {light_field}), plan_(std::make_unique<Plan>()) {
  const LightField field(light_field);
  plan_->method = choose_method(field, declaration().checked(options));
  const bool afst = plan_->method == FocalMethod::afst, slice = plan_->method == FocalMethod::fourier_slice;
  auto& disparities = plan_->disparities;
  disparities = options.disparities ? options.disparities->values()
                                    : Afst::disparities(std::max(field.grid_rows, field.grid_columns));
  const int planes = static_cast<int>(disparities.size());

  ArraySpec stack{DType::float32, {light_field.shape.begin() + 1, light_field.shape.end()}};
  stack.shape[0] = planes;
  check_fits_host(stack);
  set_outputs({stack});

  const auto scratch_bytes = [=](int rows) {
    if (slice) return FourierSlice::scratch_bytes(field.with_height(rows), disparities, options.fft);
    return afst ? Afst::scratch_bytes(device, field.with_height(rows)) : ShiftAdd::scratch_bytes(field, planes);
  };
  const RowJob job{light_field,
                   2,
                   stack,
                   1,
                   afst ? Afst::halo(field) : (slice ? FourierSlice::halo : ShiftAdd::halo)(field, disparities),
                   scratch_bytes};
  if (Strips::needed(device, job)) plan_->strips.emplace(device, job);
  const LightField part = plan_->strips ? field.with_height(plan_->strips->rows()) : field;
  const double aperture = options.aperture.value_or(std::numeric_limits<double>::infinity());
  if (afst) {
    plan_->refocuser = std::make_unique<Afst>(device, part);
  } else if (slice) {
    plan_->refocuser = std::make_unique<FourierSlice>(device, part, disparities, aperture, options.fft);
  } else {
    plan_->refocuser = std::make_unique<ShiftAdd>(device, part, disparities, aperture);
  }
}

FocalStack::~FocalStack() = default;

const std::vector<double>& FocalStack::disparities() const { return plan_->disparities; }

int FocalStack::strips() const { return plan_->strips ? plan_->strips->count() : 1; }

Report FocalStack::report() const {
  return {{"method", declaration().info().parameters[0].choices[static_cast<int>(plan_->method)]},
          {"disparities", disparities()},
          {"strips", std::int64_t{strips()}}};
}

std::vector<std::string> FocalStack::labels(int /*output*/) const {
  std::vector<std::string> captions;
  for (const double disparity : disparities()) captions.push_back(fmt::format("d {:+.3f}", disparity));
  return captions;
}

Header FocalStack::header(int /*output*/, const Header& /*input*/) const {
  return {{"DISPMIN", disparities().front(), "disparity of the first plane"},
          {"DISPMAX", disparities().back(), "and of the last"}};
}

void FocalStack::schedule(Queue& queue, const DeviceArrays& inputs, const DeviceArrays& outputs) {
  if (plan_->strips) fail("{} cannot hold this light field whole; run it from host arrays", device().info().name);
  plan_->refocuser->enqueue(queue, inputs[0], outputs[0]);
}

void FocalStack::stream(const HostArrays& inputs, const HostArrays& outputs) {
  if (!plan_->strips) return Algorithm::stream(inputs, outputs);
  plan_->strips->run(inputs[0], outputs[0], std::bind_front(&Refocuser::enqueue, plan_->refocuser.get()));
}

}  // namespace opticl
