#include <opticl/fail.hpp>

#include "cli/commands.hpp"

namespace opticl::cli {
namespace {

io::RawLayout raw_layout_of(const JobFlags& flags) {
  io::RawLayout layout;
  concerning("--shape", [&] {
    for (const auto length : split(flags.shape, "xX,")) layout.shape.push_back(parsed<int>(length));
    const auto axes = std::ssize(layout.shape);
    if (axes < 2 || axes > (layout.shape.back() <= 4 ? 4 : 3) || std::ranges::min(layout.shape) < 1)
      refuse("'{}' is not HxW, HxWxC or TxHxW, such as 100x1984x2304", flags.shape);
  });
  std::vector<std::string> names;
  for (int i = 0; i <= static_cast<int>(DType::float64); ++i) names.emplace_back(name_of(static_cast<DType>(i)));
  if (!flags.dtype.empty())
    layout.dtype = static_cast<DType>(concerning("--dtype", [&] { return detail::find_choice(names, flags.dtype); }));
  if (!flags.offset.empty()) layout.offset = concerning("--offset", [&] { return parsed<int>(flags.offset); });
  if (layout.offset < 0) refuse("--offset cannot be negative");
  return layout;
}

io::ReadOptions layout_of(const JobFlags& flags) {
  io::ReadOptions options{.scaling = flags.stored_values ? io::Scaling::ignored : io::Scaling::applied,
                          .allow_network = flags.allow_network};
  if (!flags.nodata.empty()) options.nodata = concerning("--nodata", [&] { return parsed<double>(flags.nodata); });
  if (!flags.views.empty()) options.views = concerning("--views", [&] { return parsed<GridSize>(flags.views); });
  if (!flags.shape.empty()) options.raw = raw_layout_of(flags);
  if (!options.raw && !(flags.dtype + flags.offset).empty())
    refuse("--dtype and --offset are for raw files, and need --shape");
  if (!flags.byte_order.empty()) {
    const bool big = concerning("--byte-order", [&] {
                       return detail::find_choice({"little", "big"}, flags.byte_order);
                     }) == 1;
    options.byte_order = big ? std::endian::big : std::endian::little;
  }
  return options;
}

/// The name is empty where there is no =.
std::pair<std::string, std::string> name_and_value(const std::string& word) {
  const auto equals = word.find('=');
  return {equals == word.npos ? "" : word.substr(0, equals), word.substr(equals + 1)};
}

}  // namespace

job::Request request_of(const JobFlags& flags) {
  job::Request request{.parameters = {flags.parameters.begin(), flags.parameters.end()},
                       .layout = layout_of(flags),
                       .strict = flags.strict,
                       .for_viewing = flags.show};
  for (const std::string& word : flags.overrides) {
    const auto [name, value] = name_and_value(word);
    if (name.empty()) refuse("--set takes STEP.PARAMETER=VALUE, and not '{}'", word);
    request.parameters[name] = value;
  }
  if (!flags.output.empty()) request.targets.push_back({"", io::Path(flags.output)});
  for (const std::string& word : flags.saves) {
    const auto [name, file] = name_and_value(word);
    if (name.empty() || file.empty()) refuse("--save takes NAME=FILE, and not '{}'; --help lists the outputs", word);
    request.targets.push_back({name, io::Path(file)});
  }
  for (const std::string& word : flags.ranges) {
    const auto given = name_and_value(word);
    request.looks[given.first].range = concerning("--range", [&] { return parsed<Interval>(given.second); });
  }
  for (const std::string& word : flags.colour_maps) {
    const auto [name, colours] = name_and_value(word);
    request.looks[name].colour_map = replaced(lower_case(colours), "gray", "grey");
  }
  return request;
}

}  // namespace opticl::cli
