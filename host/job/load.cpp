#include <fmt/format.h>
#include <fmt/ranges.h>

#include <future>
#include <opticl/fail.hpp>
#include <opticl/kinds.hpp>

#include "io/formats.hpp"
#include "job/state.hpp"

namespace opticl::job {
namespace {

using Paths = Input::Paths;

template <class T>
void append(std::vector<T>& to, const std::vector<T>& more) {
  to.insert(to.end(), more.begin(), more.end());
}

bool takes(const Port& port, DType dtype) { return std::ranges::count(port.dtypes, dtype) > 0; }

/// With its missing values marked as the port wants them, and in a type that it takes.
io::Dataset accepted(const Port& port, io::Dataset data) {
  const DType given = data.array.dtype();
  if (data.colour && !last_axis_of(data.header)) data.header.push_back(last_axis_card(LastAxis::channels));
  if (!(port.takes_nodata && is_integer(given) && takes(port, given) && data.valid.empty())) data = io::with_nan(data);
  if (takes(port, data.array.dtype())) return data;
  return io::converted(data, is_complex(given) && takes(port, DType::complex64) ? DType::complex64 : DType::float32);
}

bool fits_int32(const Raster& raster) {
  const ArraySpec& spec = raster.spec;
  const int rows =
      static_cast<int>(std::clamp<std::int64_t>((64 << 20) / (spec.bytes() / spec.shape[0]), 1, spec.shape[0]));
  for (int first = 0; first < spec.shape[0]; first += rows) {
    const HostArray part(DType::int64, {std::min(rows, spec.shape[0] - first), spec.shape[1], spec.shape[2]});
    raster.read(first, part);
    if (!std::ranges::all_of(part.values<std::int64_t>(), [](std::int64_t value) { return std::in_range<int>(value); }))
      return false;
  }
  return true;
}

Raster accepted(const Port& port, const Raster& raster) {
  if (port.check_shape) port.check_shape(raster.spec);
  if (takes(port, raster.spec.dtype)) return raster;
  const bool exact = is_integer(raster.spec.dtype) && takes(port, DType::int32) && fits_int32(raster);
  return io::converted(raster, exact ? DType::int32 : DType::float32);
}

bool is_given(const Job& job, Role role) {
  return std::ranges::any_of(job.info().parameters, [&](const ParameterInfo& each) {
    const auto found = job.request().parameters.find(each.name);
    return each.role == role && found != job.request().parameters.end() &&
           (each.type != ParameterType::flag || parsed<bool>(found->second.name()));
  });
}

io::Palette palette_for(const Job& job) {
  const auto given = std::bind_front(is_given, job);
  return given(Role::colours)  ? io::Palette::colours
         : given(Role::labels) ? io::Palette::indices
                               : io::Palette::automatic;
}

io::Dataset whole(const Raster& raster) {
  const HostArray array(raster.spec);
  raster.read(0, array);
  return {array, true, raster.header, {}, raster.warnings ? raster.warnings() : std::vector<std::string>()};
}

io::Dataset dataset_for(Kind kind, const Input& input, const io::ReadOptions& options) {
  if (const auto* paths = std::get_if<Paths>(&input.value)) return io::rules_of(kind).read(*paths, options);
  if (const auto* raster = std::get_if<Raster>(&input.value)) return whole(*raster);
  const auto* data = std::get_if<io::Dataset>(&input.value);
  if (!data) refuse("an array or a file is needed");
  if (data->array.spec().count() == 0) refuse("the array has no values");
  return kind == Kind::frames ? io::as_grey_frames(*data, options) : *data;
}

Raster raster_for(const Input& input, const io::ReadOptions& options) {
  if (const auto* paths = std::get_if<Paths>(&input.value)) return io::open_raster(*paths, options);
  if (const auto* raster = std::get_if<Raster>(&input.value)) return *raster;
  io::Dataset data = dataset_for(Kind::raster, input, options);
  if (!data.valid.empty()) data = io::with_nan(data);
  Raster raster = Raster::of(data.array, data.header);
  raster.warnings = [notes = data.notes] { return notes; };
  return raster;
}

/// Starts reading the photographs of a small survey, which then overlaps with opening the device.
Survey read_ahead(Survey survey) {
  constexpr std::size_t few = 8;
  for (Photograph& photograph : survey.photographs) {
    if (survey.photographs.size() > few || !photograph.problem.empty() || photograph.rows) continue;
    photograph.picture = [read = std::async(std::launch::async, photograph.picture).share()] { return read.get(); };
  }
  return survey;
}

Attachment attachment_for(Kind kind, const Input& value, const io::ReadOptions& options, Paths& files) {
  if (const auto* survey = std::get_if<Survey>(&value.value); survey && kind == Kind::survey) return {*survey};
  if (const auto* paths = std::get_if<Paths>(&value.value)) {
    append(files, *paths);
    const Attachment opened = io::rules_of(kind).open(*paths, options, files);
    return kind == Kind::survey ? Attachment{read_ahead(std::any_cast<Survey>(opened.value))} : opened;
  }
  if (kind != Kind::raster && kind != Kind::training) refuse("a file is needed, and no array");
  const Raster raster = raster_for(value, {});
  if (kind == Kind::raster) return {raster};
  return {Training([raster](const ArraySpec& spec, const Header& header, const std::string& /*field*/) {
    check_same_ground(raster.header, header, spec);
    return Labels{raster};
  })};
}

HostArray columns_by_heading(const ParameterInfo& parameter, const io::Dataset& table) {
  std::vector<std::string> headings;
  for (const Card& card : table.header) {
    if (card.key.starts_with("TTYPE")) headings.push_back(header_text({card}, card.key));
  }
  if (headings.empty() || !parameter.columns_by_heading) return table.array;
  const std::vector<int> columns = parameter.columns_by_heading(headings);
  std::vector<double> values;
  for (int row = 0; row < table.array.shape()[0]; ++row) {
    for (const int column : columns) values.push_back(table.array.slice(row).values<double>()[column]);
  }
  return HostArray::of(values, {table.array.shape()[0], static_cast<int>(columns.size())});
}

std::optional<double> number_in(const Input& value) try {
  return parsed<double>(value.name());
} catch (const InputError&) {
  return {};
}

std::string as_text(ParameterType type, const Input& value) {
  static const std::map<ParameterType, std::string> separators{{ParameterType::sweep, ":"},
                                                               {ParameterType::interval, ":"},
                                                               {ParameterType::grid, "x"},
                                                               {ParameterType::numbers, ","}};
  const auto* data = std::get_if<io::Dataset>(&value.value);
  if (!data || !separators.contains(type) || data->array.spec().rank() != 1) refuse("it takes a value, not an array");
  const HostArray numbers = data->array.converted(DType::float64);
  return fmt::format("{}", fmt::join(numbers.values<double>(), separators.at(type)));
}

void load_input(const Port& port, const Input& input, io::ReadOptions options, Loaded& loaded) {
  const bool first = loaded.specs.empty();
  if (const auto* array = std::get_if<DeviceArray>(&input.value)) {
    loaded.specs.push_back(loaded.on_device.emplace_back(*array).spec());
    if (first) loaded.header = input.device_header, loaded.scale = array->dtype();
    return;
  }
  options.check_shape = port.check_shape, options.blank_damaged_frames = port.kind == Kind::frames;
  const auto naming = [&](const auto& action) {
    return input.name().empty() ? action() : concerning(input.name(), action);
  };
  const bool in_strips = port.kind == Kind::raster && port.takes_nodata && first && !loaded.in_stream;
  if (in_strips) {
    const Raster opened = raster_for(input, options);
    loaded.raster = naming([&] { return accepted(port, opened); });
    loaded.specs = {loaded.raster->spec}, loaded.header = loaded.raster->header, loaded.scale = opened.spec.dtype;
    if (const auto* paths = std::get_if<Paths>(&input.value)) append(loaded.files, *paths);
    return;
  }
  const io::Dataset given = dataset_for(port.kind, input, options),
                    data = naming([&] { return accepted(port, given); });
  if (first)
    loaded.header = data.header,
    loaded.scale = takes(port, given.array.dtype()) ? given.array.dtype() : data.array.dtype();
  loaded.specs.push_back(loaded.arrays.emplace_back(data.array).spec());
  append(loaded.files, data.files), append(loaded.warnings, data.notes);
}

}  // namespace

Inputs grouped(const Job& job, const Inputs& inputs) {
  const auto& ports = job.info().inputs;
  const bool all_files = std::ranges::all_of(inputs, [](const Input& input) { return !input.name().empty(); });
  const ParameterInfo* subject = subject_of(job.info());
  const io::KindRules* only = subject             ? &io::rules_of(subject->kind)
                              : ports.size() == 1 ? &io::rules_of(ports[0].kind)
                                                  : nullptr;
  if (only && inputs.size() > 1 && all_files && (only->from_files || only->streams)) {
    Paths paths;
    for (const Input& input : inputs) append(paths, std::get<Paths>(input.value));
    return {paths};
  }
  if (inputs.size() != job.arity())
    refuse("{} takes {} input(s), and {} were given", job.info().name, job.arity(), inputs.size());
  return inputs;
}

Loaded load(const Job& job, const Inputs& inputs, const HostAllocator& allocate, Timeline* timeline, bool in_stream) {
  const Timeline::Scope scope(timeline, in_stream ? "convert" : "read", "files");
  const Inputs each = grouped(job, inputs);
  Loaded loaded{.name = each.empty() ? "" : each[0].name(), .in_stream = in_stream};
  io::ReadOptions options = job.request().layout;
  for (const ParameterInfo& parameter : job.info().parameters) {
    if (parameter.role == Role::picture_folder && job.request().parameters.contains(parameter.name))
      options.picture_folder = job.request().parameters.at(parameter.name).name();
  }
  if (const ParameterInfo* subject = subject_of(job.info()))
    loaded.settings[subject->name] = load_setting(*subject, each[0], options, loaded);
  options.allocate = allocate, options.palette = palette_for(job);
  for (std::size_t i = 0; i < job.info().inputs.size(); ++i) {
    const Port& port = job.info().inputs[i];
    options.keep_colour = port.keeps_colour && !is_given(job, Role::grey);
    if (port.ranking && is_given(job, Role::kept_share) && job.arity() == 1 &&
        (loaded.recording = long_recording(each[i], options))) {
      loaded.load_picked = [port, options](const io::Dataset& picked, Loaded& into) {
        load_input(port, picked, options, into);
      };
      return loaded;
    }
    load_input(port, each[i], options, loaded);
  }
  if (const auto sample = std::ranges::find(job.info().parameters, Role::sample, &ParameterInfo::role);
      sample != job.info().parameters.end() && !loaded.arrays.empty() && !is_given(job, Role::sample) &&
      !is_given(job, Role::stands_in_for_sample))
    loaded.settings[sample->name] = loaded.arrays[0];
  if (!loaded.on_device.empty() && loaded.on_device.size() != loaded.specs.size())
    refuse("the inputs must be all on the device, or all on the host");
  return loaded;
}

Setting load_setting(const ParameterInfo& parameter, const Input& value, io::ReadOptions layout, Loaded& loaded) {
  const auto read = [&]() -> Setting {
    if (parameter.type == ParameterType::attachment) return attachment_for(parameter.kind, value, layout, loaded.files);
    if (parameter.type != ParameterType::array) {
      if (!std::holds_alternative<Paths>(value.value)) return as_text(parameter.type, value);
      return parameter.role == Role::crs ? io::resolve_crs(value.name()) : value.name();
    }
    if (const auto number = number_in(value); number && parameter.kind == Kind::table)
      return HostArray::of(Numbers{*number}, {1, 1});
    // It has its own number of frames.
    if (layout.raw) layout.raw->shape = layout.raw->frame().shape;
    const io::Dataset data = io::with_nan(dataset_for(parameter.kind, value, layout));
    append(loaded.files, data.files), append(loaded.warnings, data.notes);
    return columns_by_heading(parameter, data);
  };
  return parameter.role == Role::subject ? read() : concerning("`" + parameter.name + "`", read);
}

}  // namespace opticl::job
