#include <opticl/fail.hpp>

#include "io/modules.hpp"

namespace opticl::io {
namespace {

namespace fs = std::filesystem;

/// GDAL also knows folders, and names such as NETCDF:file:variable and /vsizip/archive.zip/file.
bool is_name_for_gdal(const Path& path) {
  std::error_code ignored;
  const bool may_be_virtual = path.string().find(':') != std::string::npos || path.string().starts_with("/vsi");
  return has_geo() && (is_folder(path) || (may_be_virtual && !exists(path, ignored)));
}

bool is_raw(const Path& path, const ReadOptions& options) { return options.raw && !format_named(path); }

std::vector<Path> with_first(const Path& file, std::vector<Path> others) {
  std::erase(others, file);
  others.insert(others.begin(), file);
  return others;
}

std::vector<Path> files_of(const Path& file, const Format& format) {
  return with_first(file, format.sources ? format.sources(file) : std::vector<Path>());
}

[[noreturn]] void refuse_unknown(const Source& source) {
  if (source.starts_with("PK\3\4"))
    refuse(
        "it is a zip or .npz archive; save one array with numpy.save, or name a raster in it as "
        "/vsizip/archive.zip/file");
  std::vector<std::string> names;
  for (const Format& format : formats()) {
    if (!format.name.empty()) names.push_back(format.name);
  }
  refuse("its content is not {}", joined(names));
}

Stored open_by_content(const Path& path, const std::string& part, const ReadOptions& options) {
  if (auto stored = is_name_for_gdal(path) ? geo().open(path, options.palette) : std::nullopt) {
    stored->files = with_first(path, geo().files_of(path));
    return *stored;
  }
  const Source source = source_of(std::make_shared<const InputFile>(path), part);
  const Format raw{.open = [](const Source& each, const ReadOptions& how) { return open_raw(each.file, how); }};
  const Format* format = is_raw(path, options) ? &raw : format_of(source);
  if (!format) refuse_unknown(source);
  if (!part.empty() && !format->has_parts) refuse("only FITS, HDF5, netCDF and MATLAB files have parts to choose from");
  Stored stored = format->open(source, options);
  stored.files = files_of(path, *format);
  return stored;
}

std::vector<Path> files_in(const Path& folder, const ReadOptions& options) {
  std::error_code ignored;
  const bool is_zarr = std::ranges::any_of(std::array{".zgroup", ".zarray", "zarr.json"},
                                           [&](const char* name) { return exists(folder / name, ignored); });
  std::set<Path> files;
  if (is_zarr) {
    for (const auto& entry : fs::recursive_directory_iterator(folder, ignored)) files.insert(entry.path());
    return {files.begin(), files.end()};
  }
  for (const auto& entry : fs::directory_iterator(folder, ignored)) {
    if (entry.path().filename().string().starts_with('.') || entry.is_directory(ignored)) continue;
    const std::vector<Path> own = files_behind(entry.path(), options);
    files.insert(own.begin(), own.end());
  }
  return {files.begin(), files.end()};
}

}  // namespace

std::pair<Path, std::string> split_part(const Path& path) {
  const std::string name = path.string();
  const auto bracket = name.rfind('[');
  std::error_code ignored;
  if (!name.ends_with(']') || bracket == name.npos || fs::exists(path, ignored)) return {path, ""};
  return {name.substr(0, bracket), name.substr(bracket + 1, name.size() - bracket - 2)};
}

void check_density(const InputFile& file, std::int64_t width, std::int64_t height, std::int64_t densest) {
  if (ArraySpec{DType::uint8, checked_shape({height, width})}.count() > densest * file.size())
    refuse("the file is truncated: its header claims {} x {} pixels, which {} bytes cannot hold", width, height,
           file.size());
}

std::vector<Path> files_behind(const Path& name, const ReadOptions& options) {
  const Path path = split_part(name).first;
  if (is_folder(path)) return files_in(path, options);
  if (is_raw(path, options) || is_text(path)) return {path};
  const NetworkPermit permit(options.allow_network);
  try {
    const Format* format = is_name_for_gdal(path) ? nullptr : format_of(source_of(std::make_shared<InputFile>(path)));
    // What no row knows may be vectors.
    if (!format) return with_first(path, has_geo() ? geo().files_of(path) : std::vector<Path>());
    return files_of(path, *format);
  } catch (const Error&) {
    return {path};
  }
}

Stored open_stored(const Path& path, const ReadOptions& options) {
  const NetworkPermit permit(options.allow_network);
  return concerning(path.string(), [&] {
    const auto [name, part] = split_part(path);
    Stored stored = with_values_as_asked(open_by_content(name, part, options), options);
    // A georeference and RPCs speak of the stored pixels.
    if (!options.stored_orientation && !stored.metadata.place && !stored.metadata.rpc) stored = upright(stored);
    stored.read = permitted(options, [subject = path.string(), read = stored.read](int first, const HostArray& slices) {
      concerning(subject, [&] { read(first, slices); });
    });
    return stored;
  });
}

Stored open_detached(const Path& path, const ReadOptions& options) {
  Stored stored = open_stored(path, options);
  // The working folder may change before it is read.
  const Path name = is_name_for_gdal(split_part(path).first) ? path : fs::absolute(path);
  stored.read = [name, options, spec = stored.spec](int first, const HostArray& slices) {
    const Stored again = open_stored(name, options);
    if (again.spec != spec) refuse("{}: it has changed since it was opened", name.string());
    again.read(first, slices);
  };
  return stored;
}

Dataset read(const Path& path, const ReadOptions& options) {
  const Stored stored = open_stored(path, options);
  const HostArray values = concerning(path.string(), [&] {
    ArraySpec spec = stored.spec;
    if (stored.alpha && --spec.shape.back() == 1) spec.shape.pop_back();
    if (options.check_shape) options.check_shape(spec);
    return stored.alpha ? HostArray(stored.spec) : allocate(options, spec);
  });
  stored.read(0, values);
  return dataset_of(stored, values);
}

}  // namespace opticl::io
