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
  if (!port.keeps_stored_values) data = io::in_physical_units(data);
  const DType given = data.array.dtype();
  if (data.colour && !data.metadata.last_axis) data.metadata.last_axis = LastAxis::channels;
  const bool keeps_nodata = port.takes_nodata && is_integer(given) && takes(port, given) && data.valid.empty();
  if (!keeps_nodata) data = io::with_nan(data, takes(port, DType::float64));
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
  return {array, true, raster.metadata, raster.files, raster.warnings ? raster.warnings() : std::vector<std::string>()};
}

/// One picture's channels can be nothing else, wherever they stand.
io::Dataset with_channels_last(io::Dataset picture) {
  constexpr int most_channels = 4;
  const Shape& shape = picture.array.shape();
  if (shape.size() != 3 || picture.colour || shape[0] > most_channels || shape[2] <= most_channels) return picture;
  picture.array = picture.array.transposed({1, 2, 0});
  if (picture.valid.spec().rank() == 3) picture.valid = picture.valid.transposed({1, 2, 0});
  picture.metadata.last_axis = LastAxis::channels;
  picture.colour = true;
  return picture;
}

io::Dataset dataset_for(Kind kind, const Input& input, const io::ReadOptions& options) {
  if (const auto* paths = std::get_if<Paths>(&input.value)) return io::rules_of(kind).read(*paths, options);
  if (const auto* raster = std::get_if<Raster>(&input.value)) return whole(*raster);
  if (!std::holds_alternative<io::Dataset>(input.value)) refuse("an array or a file is needed");
  io::Dataset data = std::get<io::Dataset>(input.value);
  if (data.array.spec().count() == 0) refuse("the array has no values");
  // What came from a file was read with these options.
  if (options.nodata && data.files.empty()) data.metadata.declare_nodata(*options.nodata);
  data.metadata.as_stored |= options.scaling == io::Scaling::ignored;
  if (kind == Kind::image || kind == Kind::video) return with_channels_last(data);
  if (kind == Kind::light_field && options.or_picture && data.array.spec().rank() == 2) {
    data = io::with_nan(data);
    data.array = data.array.reshaped({1, 1, data.array.shape()[0], data.array.shape()[1]});
  }
  return kind == Kind::frames ? io::as_grey_frames(data, options) : data;
}

Raster raster_for(const Input& input, const io::ReadOptions& options) {
  if (const auto* paths = std::get_if<Paths>(&input.value)) return io::open_raster(*paths, options);
  if (const auto* raster = std::get_if<Raster>(&input.value)) return *raster;
  return io::as_raster(dataset_for(Kind::raster, input, options), options);
}

/// Counts the files among those that were read, and a folder's other entries as left out.
void add_files(const Input& input, const Paths& files, Loaded& loaded) {
  append(loaded.files, files);
  if (!input.name().empty()) append(loaded.left_out, io::left_out_of(input.name(), files));
}

/// Starts reading the photographs of a small survey, which then overlaps with opening the device.
Scene read_ahead(Scene survey) {
  constexpr std::size_t few = 8;
  for (Photograph& photograph : survey.photographs) {
    if (survey.photographs.size() > few || !photograph.problem.empty() || photograph.rows) continue;
    photograph.picture = [read = std::async(std::launch::async, photograph.picture).share()] { return read.get(); };
  }
  return survey;
}

Value value_for(Kind kind, const Input& value, const io::ReadOptions& options, Paths& files) {
  if (const auto* scene = std::get_if<Scene>(&value.value); scene && kind == Kind::scene) {
    append(files, scene->files);
    return *scene;
  }
  if (const auto* paths = std::get_if<Paths>(&value.value)) {
    Value opened = io::rules_of(kind).open(*paths, options);
    const auto* scene = std::get_if<Scene>(&opened);
    append(files, scene ? scene->files : io::files_behind(kind, *paths, options));
    if (scene) return read_ahead(*scene);
    return opened;
  }
  if (kind != Kind::raster && kind != Kind::training) refuse("a file is needed, and no array");
  const auto* data = std::get_if<io::Dataset>(&value.value);
  if (kind == Kind::training && data && data->array.spec().rank() == 1 && data->array.dtype() == DType::uint8)
    return io::training_of_geojson(
        {reinterpret_cast<const char*>(data->array.bytes().data()), data->array.bytes().size()});
  const Raster raster = raster_for(value, {});
  append(files, raster.files);
  if (kind == Kind::raster) return raster;
  return training_of(raster);
}

HostArray columns_by_heading(const ParameterInfo& parameter, const io::Dataset& table) {
  std::vector<std::string> headings;
  for (const Band& column : table.metadata.bands) headings.push_back(column.name);
  if (std::ranges::all_of(headings, &std::string::empty)) headings.clear();
  if (headings.empty() || !parameter.columns_by_heading) return table.array;
  const std::vector<int> columns = parameter.columns_by_heading(headings);
  std::vector<double> values;
  for (int row = 0; row < table.array.shape()[0]; ++row) {
    for (const int column : columns) values.push_back(table.array.slice(row).values<double>()[column]);
  }
  return HostArray::of(values, {table.array.shape()[0], static_cast<int>(columns.size())});
}

std::optional<Numbers> numbers_in(const Input& value) try {
  if (value.name().empty()) return {};
  return parsed<Numbers>(value.name());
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
  const auto add = [&](const ArraySpec& spec, const Metadata& metadata, DType scale) {
    loaded.specs.push_back(spec);
    if (loaded.specs.size() > 1) return;
    loaded.metadata = metadata;
    loaded.scale = scale;
  };
  if (const auto* array = std::get_if<DeviceArray>(&input.value)) {
    if (input.device_metadata.needs_scaling() && !port.keeps_stored_values)
      refuse("the array on the device holds stored values whose scale has not been applied; pass it from the host");
    return add(loaded.on_device.emplace_back(*array).spec(), input.device_metadata, array->dtype());
  }
  options.blank_damaged_frames = port.kind == Kind::frames || port.kind == Kind::pictures || port.kind == Kind::video;
  if (port.keeps_stored_values && options.scaling == io::Scaling::applied) options.scaling = io::Scaling::deferred;
  const auto naming = [&](const auto& action) {
    return input.name().empty() ? action() : concerning(input.name(), action);
  };
  const bool in_strips = port.kind == Kind::raster && port.takes_nodata && loaded.specs.empty() && !loaded.in_stream;
  if (in_strips) {
    const Raster opened = raster_for(input, options);
    loaded.raster = naming([&] { return accepted(port, opened); });
    append(loaded.files, opened.files);
    return add(loaded.raster->spec, loaded.raster->metadata, opened.spec.dtype);
  }
  const io::Dataset given = dataset_for(port.kind, input, options);
  const io::Dataset data = naming([&] { return accepted(port, given); });
  const bool keeps_scale =
      takes(port, given.array.dtype()) && given.metadata.needs_scaling() == data.metadata.needs_scaling();
  add(loaded.arrays.emplace_back(data.array).spec(), data.metadata, (keeps_scale ? given : data).array.dtype());
  add_files(input, data.files, loaded);
  append(loaded.warnings, data.notes);
}

HostArray load_array(const ParameterInfo& parameter, const Input& value, const io::ReadOptions& layout,
                     Loaded& loaded) {
  if (const auto numbers = numbers_in(value); numbers && parameter.kind == Kind::table)
    return HostArray::of(*numbers, {1, static_cast<int>(numbers->size())});
  const io::Dataset data = io::with_nan(io::in_physical_units(dataset_for(parameter.kind, value, layout)));
  add_files(value, data.files, loaded);
  append(loaded.warnings, data.notes);
  return columns_by_heading(parameter, data);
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

io::ReadOptions input_layout(const Job& job) {
  io::ReadOptions options = job.request().layout;
  for (const ParameterInfo& parameter : job.info().parameters) {
    const auto given = job.request().parameters.find(parameter.name);
    const Paths* paths = given == job.request().parameters.end() ? nullptr : std::get_if<Paths>(&given->second.value);
    if (!paths) continue;
    if (parameter.role == Role::picture_folder) options.picture_folder = given->second.name();
    if (parameter.role == Role::masks) options.masks = *paths;
    if (parameter.role == Role::rpc_files) options.rpc_files = *paths;
  }
  options.palette = palette_for(job);
  options.or_picture = is_given(job, Role::one_view);
  options.wants_series = job.info().takes_whole_series;
  return options;
}

io::ReadOptions parameter_layout(io::ReadOptions layout) {
  // It has its own number of frames, and a dark frame's zeros are no holes.
  if (layout.raw) layout.raw->shape = layout.raw->frame().shape;
  layout.nodata.reset();
  layout.last_axis.reset();
  return layout;
}

bool names_file(const ParameterInfo& parameter, const Input& value) {
  std::error_code ignored;
  return parameter.type == ParameterType::text && std::filesystem::is_regular_file(value.name(), ignored);
}

Loaded load(const Job& job, const Inputs& inputs, const HostAllocator& allocate, Timeline* timeline, bool in_stream,
            const std::function<void(const ArraySpec&)>& on_shape) {
  const Timeline::Scope scope(timeline, in_stream ? "convert" : "read", "files");
  const Inputs each = grouped(job, inputs);
  Loaded loaded{.name = each.empty() ? "" : each[0].name(), .in_stream = in_stream};
  io::ReadOptions options = input_layout(job);
  if (const ParameterInfo* subject = subject_of(job.info()))
    loaded.settings[subject->name] = load_setting(*subject, each[0], options, loaded);
  options.allocate = allocate;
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
    io::ReadOptions checked = options;
    checked.check_shape = port.check_shape;
    if (on_shape && !each[i].name().empty() && port.kind != Kind::raster) {
      checked.check_shape = [&](const ArraySpec& spec) {
        if (port.check_shape) port.check_shape(spec);
        on_shape({takes(port, spec.dtype) ? spec.dtype : DType::float32, spec.shape});
      };
    }
    load_input(port, each[i], checked, loaded);
  }
  if (const auto sample = std::ranges::find(job.info().parameters, Role::sample, &ParameterInfo::role);
      sample != job.info().parameters.end() && !loaded.arrays.empty() && !is_given(job, Role::sample) &&
      (!is_given(job, Role::stands_in_for_sample) || is_given(job, Role::needs_sample)))
    loaded.settings[sample->name] = loaded.arrays[0];
  if (!loaded.on_device.empty() && loaded.on_device.size() != loaded.specs.size())
    refuse("the inputs must be all on the device, or all on the host");
  return loaded;
}

Setting load_setting(const ParameterInfo& parameter, const Input& value, io::ReadOptions layout, Loaded& loaded) {
  if (!is_subject(parameter)) layout = parameter_layout(layout);
  const auto read = [&]() -> Setting {
    if (parameter.type == ParameterType::attachment) return value_for(parameter.kind, value, layout, loaded.files);
    if (const auto library = parameter.takes_library ? io::open_lytro_library(value.name()) : std::nullopt) {
      append(loaded.files, library->files);
      return *library;
    }
    if (parameter.type == ParameterType::array) return load_array(parameter, value, layout, loaded);
    if (!std::holds_alternative<Paths>(value.value)) return as_text(parameter.type, value);
    if (names_file(parameter, value)) append(loaded.files, io::files_behind(value.name(), layout));
    return parameter.role == Role::crs ? io::resolve_crs(value.name(), layout) : value.name();
  };
  return parameter.role == Role::subject ? read() : concerning("`" + parameter.name + "`", read);
}

}  // namespace opticl::job
