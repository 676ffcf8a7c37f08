#include <fmt/format.h>

#include <cmath>
#include <opticl/fail.hpp>
#include <opticl/georeference.hpp>

#include "io/formats.hpp"

namespace opticl::io {

PointCloud cloud_of(const Output& output) {
  const auto* cloud = std::get_if<PointCloud>(&output.value);
  return cloud ? *cloud : PointCloud();
}

HostArray complete_rows(const Output& output) {
  const int columns = output.array.spec().length(-1);
  std::vector<double> origin(std::max(columns, 3)), kept;
  std::ranges::copy(cloud_of(output).origin, origin.begin());
  const HostArray wide = output.array.converted(DType::float64);
  if (const auto* table = std::get_if<Table>(&output.value); table && table->keeps_every_row)
    return wide.reshaped({static_cast<int>(wide.spec().count() / columns), columns});
  for (auto rest = wide.values<double>(); !rest.empty(); rest = rest.subspan(columns)) {
    if (std::ranges::any_of(rest.first(columns), [](double value) { return std::isnan(value); })) continue;
    for (int i = 0; i < columns; ++i) kept.push_back(origin[i] + rest[i]);
  }
  return HostArray::of(kept, {static_cast<int>(kept.size() / columns), columns});
}

namespace {

void write_rows(const Path& path, const Output& output, std::string text, char separator) {
  const HostArray rows = complete_rows(output);
  int index = 0;
  for (const double value : rows.values<double>()) {
    const char after = ++index % rows.shape()[1] ? separator : '\n';
    const bool points = output.kind == Kind::points;
    fmt::format_to(std::back_inserter(text), "{:.{}g}{}", points ? std::round(value * 1e4) / 1e4 : value,
                   !points && output.array.dtype() == DType::float32 ? 9 : 15, after);
  }
  write_file(path, {text});
}

}  // namespace

void write_csv(const Path& path, const Output& output) {
  write_rows(path, output, (output.kind == Kind::points ? "x,y,z" : joined(output.labels, ",")) + "\n", ',');
}

void write_rows_fits(const Path& path, const Output& output) {
  Outgoing data = Outgoing::of(output, complete_rows(output));
  for (std::size_t i = 0; i < output.labels.size(); ++i)
    data.metadata.cards.push_back({fmt::format("COL{}", i + 1), output.labels[i]});
  write_fits(path, data);
}

void write_xyz(const Path& path, const Output& output) { write_rows(path, output, "", ' '); }

}  // namespace opticl::io
