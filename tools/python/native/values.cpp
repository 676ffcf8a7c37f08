// Arrays, headers and files.
#include <opticl/fail.hpp>
#include <opticl/kinds.hpp>
#include <opticl/stream.hpp>

#include "native.hpp"

namespace opticl::python {
namespace {

nb::dlpack::dtype numpy_type(DType dtype) {
  using Code = nb::dlpack::dtype_code;
  const bool is_signed = visit(dtype, []<class T>(T) { return std::is_signed_v<T>; });
  const Code code = is_complex(dtype)    ? Code::Complex
                    : !is_integer(dtype) ? Code::Float
                    : is_signed          ? Code::Int
                                         : Code::UInt;
  return {static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(8 * size_of(dtype)), 1};
}

template <class Test>
DType dtype_where(const Test& test) {
  for (int i = 0; i <= static_cast<int>(DType::complex128); ++i) {
    if (test(static_cast<DType>(i))) return static_cast<DType>(i);
  }
  refuse("arrays cannot have this type");
}

io::Dataset dataset_of(const Readable& values, const nb::list& cards, const std::optional<Readable>& valid) {
  io::Dataset data{from_numpy(values), false, from_cards(cards)};
  data.colour = data.metadata.last_axis == LastAxis::channels;
  if (valid) data.valid = from_numpy(*valid);
  return data;
}

/// `next` gives an Input of each frame, and then None.
io::Video video_of(const nb::callable& next) {
  const std::shared_ptr<PyObject> held(next.inc_ref().ptr(), [](PyObject* object) {
    const nb::gil_scoped_acquire acquire;
    Py_DECREF(object);
  });
  io::Video video;
  video.next_frame = [held, rate = video.frames_per_second, count = 0]() mutable {
    const nb::gil_scoped_acquire acquire;
    const nb::object frame = nb::handle(held.get())();
    if (frame.is_none()) return io::Frame();
    return io::Frame{std::get<io::Dataset>(nb::cast<const job::Input&>(frame).value), count++ / rate};
  };
  return video;
}

io::ReadOptions layout_of(const std::optional<std::pair<int, int>>& views, const std::optional<Shape>& shape,
                          const std::string& dtype, std::int64_t offset, std::optional<bool> big_endian) {
  io::ReadOptions options;
  if (views) options.views = GridSize{views->first, views->second};
  if (shape) options.raw = {*shape, dtype_where([&](DType each) { return name_of(each) == dtype; }), offset};
  if (big_endian) options.byte_order = *big_endian ? std::endian::big : std::endian::little;
  return options;
}

io::ReadOptions with_meaning(io::ReadOptions options, std::optional<double> nodata, bool stored_values,
                             std::optional<bool> bands_first, bool allow_network) {
  options.nodata = nodata;
  options.scaling = stored_values ? io::Scaling::ignored : io::Scaling::applied;
  if (bands_first) options.last_axis = *bands_first ? LastAxis::columns : LastAxis::channels;
  options.allow_network = allow_network;
  return options;
}

nb::tuple read(const std::vector<io::Path>& paths, const std::string& kind, const io::ReadOptions& layout) {
  constexpr std::array kinds{Kind::pictures, Kind::frames, Kind::light_field, Kind::table};
  const auto index = concerning("`kind`", [&] {
    return detail::find_choice({"array", "frames", "light_field", "table"}, kind);
  });
  io::Dataset data = released([&] { return io::with_nan(io::rules_of(kinds.at(index)).read(paths, layout)); });
  if (data.colour && !data.metadata.last_axis) data.metadata.last_axis = LastAxis::channels;
  return nb::make_tuple(to_numpy(data.array), to_cards(data.metadata), to_strs(data.notes),
                        io::left_out_of(paths.at(0), data.files));
}

void write(const io::Path& path, const job::Input& input, const io::Look& look) {
  const io::Dataset& given = std::get<io::Dataset>(input.value);
  const io::Dataset data = given.valid.empty() ? given : io::with_nan(given);
  io::write(path, {.array = data.array, .kind = Kind::pictures, .metadata = data.metadata, .look = look});
}

void save(const job::Result& result, const std::string& name, const io::Path& path, const io::Look& look) {
  io::Output output = result[name];
  if (output.array.empty()) refuse("{} is on the device; opticl.write saves such an array", name);
  if (look.is_set()) output.look = look;
  io::Writer writer;
  writer.protect(result.sources);
  writer.add(path, output);
  writer.commit();
}

nb::object values_of(const job::NamedOutput& output) {
  if (output.array.empty())
    refuse("{} is too large for memory, and went to its file piece by piece; read it from there", output.name);
  return to_numpy(io::values_of(output));
}

void bind_outputs(nb::module_& module) {
  using job::NamedOutput, job::Result;
  nb::class_<NamedOutput>(module, "Output")
      .def_ro("name", &NamedOutput::name)
      .def_prop_ro("labels", [](const NamedOutput& output) { return to_strs(output.labels); })
      .def_prop_ro("on_device",
                   [](const NamedOutput& output) {
                     return output.on_device.empty() ? std::nullopt : std::optional(output.on_device);
                   })
      .def("values", python::values_of)
      .def_prop_ro("is_held",
                   [](const NamedOutput& output) { return !output.array.empty() || !output.on_device.empty(); })
      .def("cards", [](const NamedOutput& output) { return to_cards(output.metadata); })
      .def("png", [](const NamedOutput& output) -> std::optional<nb::bytes> {
        if (!io::rules_of(output.kind).record_formats.empty() || output.array.spec().rank() < 2) return {};
        const std::string file = released([&] { return io::png_bytes(io::picture_of(output)); });
        return nb::bytes(file.data(), file.size());
      });

  nb::class_<Result>(module, "Result")
      .def_prop_ro("warnings", [](const Result& result) { return to_strs(result.warnings); })
      .def_prop_ro("names",
                   [](const Result& result) {
                     std::vector<std::string> names;
                     for (const NamedOutput& output : result.outputs) names.push_back(output.name);
                     return names;
                   })
      .def("output", &Result::operator[], nb::rv_policy::reference_internal)
      .def("json", &Result::json)
      .def("save", save, nb::call_guard<nb::gil_scoped_release>())
      .def("__getstate__", pickled)
      .def("__setstate__", [](Result& result, const nb::tuple& state) { new (&result) Result(unpickled(state)); });
}

}  // namespace

HostArray from_numpy(const Readable& array) {
  ArraySpec spec{dtype_where([&](DType each) { return numpy_type(each) == array.dtype(); }), {}};
  for (std::size_t axis = 0; axis < array.ndim(); ++axis) {
    if (!std::in_range<int>(array.shape(axis))) refuse("an axis cannot be longer than 2147483647");
    spec.shape.push_back(static_cast<int>(array.shape(axis)));
  }
  return {spec, {static_cast<std::byte*>(const_cast<void*>(array.data())), [array](std::byte*) {}}};
}

nb::object to_numpy(const HostArray& array) {
  const nb::capsule owner(new HostArray(array), [](void* held) noexcept { delete static_cast<HostArray*>(held); });
  const std::vector<std::size_t> shape(array.shape().begin(), array.shape().end());
  return nb::ndarray<nb::numpy>(array.bytes().data(), shape.size(), shape.data(), owner, nullptr,
                                numpy_type(array.dtype()))
      .cast();
}

Metadata from_cards(const nb::list& cards) {
  Header header;
  for (const nb::handle card : cards)
    header.push_back({nb::cast<std::string>(card[0]), nb::cast<decltype(Card::value)>(card[1])});
  return io::from_fits_cards(header);
}

nb::list to_cards(const Metadata& metadata) {
  nb::list cards;
  for (const Card& card : io::fits_cards(metadata)) {
    const auto* text = std::get_if<std::string>(&card.value);
    if (card.value.index() > 0)
      cards.append(nb::make_tuple(to_str(card.key), text ? to_str(*text) : nb::cast(card.value)));
  }
  return cards;
}

nb::object to_str(std::string_view text) {
  return nb::steal(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace"));
}

nb::list to_strs(const std::vector<std::string>& texts) {
  nb::list list;
  for (const std::string& text : texts) list.append(to_str(text));
  return list;
}

void bind_values(nb::module_& module) {
  using job::Input;
  using namespace nb::literals;
  nb::class_<DeviceArray>(module, "DeviceArray")
      .def_prop_ro("shape", &DeviceArray::shape)
      .def_prop_ro("dtype", [](const DeviceArray& array) { return std::string(name_of(array.dtype())); })
      .def_static("borrowed", [](std::uintptr_t buffer, const std::string& dtype, const Shape& shape) {
        return DeviceArray({dtype_where([&](DType each) { return name_of(each) == dtype; }), shape},
                           {reinterpret_cast<void*>(buffer), [](void*) {}});  // NOLINT(performance-no-int-to-ptr)
      });

  nb::class_<Input>(module, "Input")
      .def_static("of_texts", [](const Input::Paths& texts) { return Input(texts); })
      .def_static(
          "of_array",
          [](const Readable& values, const nb::list& cards, const std::optional<Readable>& valid) {
            return Input(dataset_of(values, cards, valid));
          },
          "values"_a, "cards"_a, "valid"_a.none())
      .def_static("of_device",
                  [](const DeviceArray& array, const nb::list& cards) { return Input(array, from_cards(cards)); })
      .def_static("of_frames", [](const nb::callable& next) { return Input(video_of(next)); });

  nb::class_<io::ReadOptions>(module, "Layout")
      .def_static("of", layout_of, "views"_a.none(), "shape"_a.none(), "dtype"_a, "offset"_a, "big_endian"_a.none())
      .def("with_meaning", with_meaning, "nodata"_a.none(), "stored_values"_a, "bands_first"_a.none(),
           "allow_network"_a);
  nb::class_<io::Look>(module, "Look")
      .def_static(
          "of",
          [](const std::optional<std::pair<double, double>>& range, const std::string& colour_map) {
            if (!colour_map.empty())
              concerning("`colour-map`", [&] { detail::find_choice(io::colour_maps(), colour_map); });
            return io::Look{range ? std::optional(Interval{range->first, range->second}) : std::nullopt, colour_map};
          },
          "range"_a.none(), "colour_map"_a);

  bind_outputs(module);
  module.def("read", read);
  module.def("write", write, nb::call_guard<nb::gil_scoped_release>());
}

}  // namespace opticl::python
