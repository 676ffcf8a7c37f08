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

io::Dataset read_as(Kind kind, const std::vector<io::Path>& paths, io::ReadOptions options) {
  options.or_planes = kind == Kind::views_or_planes;
  if (has_views(kind)) return io::read_light_field(paths, options);
  if (kind == Kind::colours) return io::read_colours(paths[0]);
  if (kind == Kind::raster) return io::read_raster(paths[0]);
  if (kind == Kind::table) return io::read_table(paths[0]);
  return kind == Kind::frames ? io::read_frames(paths, options) : io::read(paths[0], options);
}

}  // namespace

std::vector<LayoutFlag> layout_flags(Kind kind) {
  if (has_views(kind))
    return {{"--views", &Request::views, "RxC", "the grid of views, where the files do not show it"}};
  if (kind != Kind::frames) return {};
  return {
      {"--shape", &Request::shape, "[Tx]HxW", "read raw binary frames of this height and width"},
      {"--dtype", &Request::dtype, "TYPE", "of raw values, such as uint8 or float32 (default uint16)"},
      {"--offset", &Request::offset, "BYTES", "to skip at the start of a raw file"},
      {"--byte-order", &Request::byte_order, "little|big", "of raw and SER files (default: judged from the values)"}};
}

bool is_series(Kind kind) { return has_views(kind) || kind == Kind::frames || kind == Kind::raster; }

HostArray accepted(const Port& port, const HostArray& array) {
  if (std::find(port.dtypes.begin(), port.dtypes.end(), array.dtype()) != port.dtypes.end()) return array;
  const bool complex = is_complex(array.dtype()) && is_complex(port.dtypes.back());
  return array.converted(complex ? DType::complex64 : DType::float32);
}

io::Dataset read_input(const Port& port, const std::vector<io::Path>& paths, const Request& request,
                       const HostAllocator& allocate) {
  io::ReadOptions options = options_of(request);
  options.allocate = allocate;
  options.blank_damaged_frames = port.kind == Kind::frames;
  io::Dataset data = read_as(port.kind, paths, options);
  data.array = concerning(paths[0].string(), [&] { return accepted(port, data.array); });
  return data;
}

const ParameterInfo* subject_of(const AlgorithmInfo& info) {
  return info.inputs.empty() && !info.parameters.empty() && info.parameters[0].kind == Kind::survey
             ? info.parameters.data()
             : nullptr;
}

Setting read_setting(const ParameterInfo& parameter, const std::string& text, const Request& request,
                     std::vector<io::Path>& files) {
  const std::string flag = "--" + parameter.name;
  if (split(parameter.name, ".").back() == "crs") return concerning(flag, [&] { return io::resolve_crs(text); });
  if (parameter.type != ParameterType::array && parameter.type != ParameterType::attachment) return text;
  files.emplace_back(text);
  if (parameter.kind == Kind::raster) return Attachment{concerning(flag, [&] { return io::open_raster({text}); })};
  if (parameter.kind == Kind::training) return Attachment{concerning(flag, [&] { return io::open_training(text); })};
  if (parameter.kind == Kind::survey) {
    const Survey survey = io::read_survey(text);

    for (const Photograph& photograph : survey.photographs) files.emplace_back(photograph.file);
    return Attachment{survey};
  }
  io::ReadOptions options = options_of(request);
  // It has its own number of frames.
  if (options.raw && options.raw->shape.size() == 3) options.raw->shape.erase(options.raw->shape.begin());
  const io::Dataset data = concerning(flag, [&] { return read_as(parameter.kind, {text}, options); });
  files.insert(files.end(), data.files.begin(), data.files.end());
  return data.array;
}

}  // namespace opticl::cli
