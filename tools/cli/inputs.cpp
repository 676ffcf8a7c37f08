#include "cli/inputs.hpp"

#include <algorithm>
#include <opticl/timeline.hpp>

#include "runtime/fail.hpp"

namespace opticl::cli {
namespace {

bool has_views(Kind kind) { return kind == Kind::light_field || kind == Kind::views_or_planes; }

io::RawLayout raw_layout_of(const Request& request) {
  io::RawLayout layout;
  concerning("--shape", [&] {
    for (const auto length : split(request.shape, "xX,")) layout.shape.push_back(parsed<int>(length));
    if (layout.shape.size() < 2 || layout.shape.size() > 3 || std::ranges::min(layout.shape) < 1) {
      refuse("'{}' is not HxW or TxHxW, such as 100x1984x2304", request.shape);
    }
  });
  std::vector<std::string> names;
  for (int i = 0; i <= static_cast<int>(DType::float64); ++i) names.emplace_back(name_of(static_cast<DType>(i)));
  if (!request.dtype.empty())
    layout.dtype = static_cast<DType>(concerning("--dtype", [&] { return detail::find_choice(names, request.dtype); }));
  if (!request.offset.empty()) layout.offset = concerning("--offset", [&] { return parsed<int>(request.offset); });
  if (layout.offset < 0) refuse("--offset cannot be negative");
  return layout;
}

io::ReadOptions options_of(const Request& request) {
  io::ReadOptions options;
  if (!request.views.empty()) options.views = concerning("--views", [&] { return parsed<GridSize>(request.views); });
  if (!request.shape.empty()) options.raw = raw_layout_of(request);
  if (!options.raw && !(request.dtype + request.offset).empty())
    refuse("--dtype and --offset are for raw files, and need --shape");
  if (!request.byte_order.empty()) {
    const bool big = concerning("--byte-order", [&] {
                       return detail::find_choice({"little", "big"}, request.byte_order);
                     }) == 1;
    options.byte_order = big ? std::endian::big : std::endian::little;
  }
  return options;
}

HostArray accepted(const Port& port, const HostArray& array) {
  if (std::find(port.dtypes.begin(), port.dtypes.end(), array.dtype()) != port.dtypes.end()) return array;
  const bool complex = is_complex(array.dtype()) && is_complex(port.dtypes.back());
  return array.converted(complex ? DType::complex64 : DType::float32);
}

io::Dataset read_as(Kind kind, const std::vector<io::Path>& paths, io::ReadOptions options) {
  options.or_planes = kind == Kind::views_or_planes;
  if (has_views(kind)) return io::read_light_field(paths, options);
  if (kind == Kind::table) return io::read_table(paths[0]);
  return kind == Kind::frames ? io::read_frames(paths, options) : io::read(paths[0], options);
}

}  // namespace

std::vector<LayoutFlag> layout_flags(const AlgorithmInfo& info) {
  const Kind kind = info.inputs.empty() ? Kind::array : info.inputs[0].kind;
  if (has_views(kind))
    return {{"--views", &Request::views, "RxC", "the grid of views, where the files do not show it"}};
  if (kind != Kind::frames) return {};
  return {
      {"--shape", &Request::shape, "[Tx]HxW", "read raw binary frames of this height and width"},
      {"--dtype", &Request::dtype, "TYPE", "of raw values, such as uint8 or float32 (default uint16)"},
      {"--offset", &Request::offset, "BYTES", "to skip at the start of a raw file"},
      {"--byte-order", &Request::byte_order, "little|big", "of raw and SER files (default: judged from the values)"}};
}

std::vector<io::Dataset> read_inputs(const AlgorithmInfo& info, const Request& request, Session& session) {
  if (info.inputs.empty()) return {};
  const Timeline::Scope scope(session.timeline(), "read", "files");
  io::ReadOptions options = options_of(request);
  options.allocate = std::bind_front(&Session::input_memory, &session);
  options.blank_damaged_frames = info.inputs[0].kind == Kind::frames;
  const bool takes_series =
      info.inputs.size() == 1 && (has_views(info.inputs[0].kind) || info.inputs[0].kind == Kind::frames);
  if (!takes_series && request.inputs.size() != info.inputs.size()) {
    refuse("{} takes {} input file(s), and {} were given", info.name, info.inputs.size(), request.inputs.size());
  }
  std::vector<io::Dataset> inputs;
  for (std::size_t i = 0; i < info.inputs.size(); ++i) {
    const auto first = request.inputs.begin() + i;
    io::Dataset data = read_as(info.inputs[i].kind, {first, takes_series ? request.inputs.end() : first + 1}, options);
    data.array = concerning(*first, [&] { return accepted(info.inputs[i], data.array); });
    for (const std::string& note : data.notes) session.note(note);
    inputs.push_back(std::move(data));
  }
  return inputs;
}

const ParameterInfo* subject_of(const AlgorithmInfo& info) {
  return info.inputs.empty() && !info.parameters.empty() && info.parameters[0].kind == Kind::survey
             ? info.parameters.data()
             : nullptr;
}

Setting read_setting(const ParameterInfo& parameter, const std::string& text, const Request& request,
                     io::Writer& writer) {
  const std::string flag = "--" + parameter.name;
  if (parameter.name == "crs") return concerning(flag, [&] { return io::resolve_crs(text); });
  if (parameter.type != ParameterType::array && parameter.type != ParameterType::attachment) return text;
  if (parameter.kind == Kind::survey) {
    const Survey survey = io::read_survey(text);
    writer.protect(text);
    for (const Photograph& photograph : survey.photographs) writer.protect(photograph.file);
    return Attachment{survey};
  }
  io::ReadOptions options = options_of(request);
  // It has its own number of frames.
  if (options.raw && options.raw->shape.size() == 3) options.raw->shape.erase(options.raw->shape.begin());
  const io::Dataset data = concerning(flag, [&] { return read_as(parameter.kind, {text}, options); });
  for (const io::Path& path : data.files) writer.protect(path);
  return parameter.type == ParameterType::array ? Setting(data.array) : Setting(data.attachment);
}

}  // namespace opticl::cli
