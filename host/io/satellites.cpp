// Finds each satellite picture's RPCs.
#include <opticl/fail.hpp>

#include "io/modules.hpp"

namespace opticl::io {
namespace {

/// Those that GDAL does not read. Cartosat's _RPC.TXT is not the text that GDAL expects, and its _RPC_ORG.TXT is.
std::vector<Path> rpc_files_beside(const Path& picture) {
  std::vector<Path> files;
  for (const char* ending : {".geom", ".GEOM", "_RPC_ORG.TXT", "_rpc_org.txt", "_RPC_ORG.txt"}) {
    if (const Path file = Path(picture).replace_extension() += ending; exists(file)) files.push_back(file);
  }
  return files;
}

std::optional<Rpc> read_rpc(const Path& file) {
  return concerning(file.string(), [&] { return parse_rpc(read_text(file)); });
}

/// Such a file describes the whole scene. A crop keeps its place in that as a geotransform without a system.
Rpc of_crop(const Rpc& rpc, const std::optional<Georeference>& place) {
  if (!place || !place->crs.empty() || place->transform[2] != 0 || place->transform[4] != 0) return rpc;
  const auto& t = place->transform;
  return regridded(Metadata{.rpc = rpc}, {.origin = {t[0], t[3]}, .step = {t[1], t[5]}}).rpc.value();
}

/// Adds the file that they came from.
std::optional<Rpc> rpc_of(const Path& picture, const std::optional<Path>& given, std::vector<Path>& files) {
  const Metadata metadata = geo().describe(picture);
  for (const Path& file : given ? std::vector{*given} : rpc_files_beside(picture)) {
    const std::optional<Rpc> rpc = read_rpc(file);
    if (!rpc && given) refuse("`rpc`: {} holds no RPCs", file.string());
    if (!rpc) continue;
    files.push_back(file);
    return of_crop(*rpc, metadata.place);
  }
  return metadata.rpc;
}

}  // namespace

std::optional<Scene> read_satellite_scene(const std::vector<Path>& pictures, const ReadOptions& options) {
  const std::vector<Path> given = listed_files(options.rpc_files);
  if (!given.empty() && given.size() != pictures.size())
    refuse("`rpc` names {} file(s), and there are {} pictures", given.size(), pictures.size());
  Scene survey;
  const auto has_rpc = [&](const Path& path) {
    std::vector<Path> unused;
    return has_geo() && exists(path) && rpc_of(path, {}, unused);
  };
  // Scenes come in twos and threes, and asking GDAL about a whole flight would only take time.
  constexpr std::ptrdiff_t most_asked = 3;
  if (given.empty() &&
      std::none_of(pictures.begin(), pictures.begin() + std::min(std::ssize(pictures), most_asked), has_rpc))
    return {};
  for (const Path& path : pictures) {
    concerning(path.string(), [&] { InputFile{path}; });
    // GDAL finds RPCs in more places than a picture's sidecars.
    std::ranges::copy(concerning(path.string(), [&] { return geo().files_of(path); }),
                      std::back_inserter(survey.files));
    const std::size_t index = survey.photographs.size();
    const auto rpc = rpc_of(path, given.empty() ? std::nullopt : std::optional(given[index]), survey.files);
    if (!rpc)
      refuse(
          "{}: it has no RPCs, in itself or in a file beside it; `rpc` names their files. Other photographs need a "
          "project or a table of their cameras",
          path.string());
    survey.photographs.push_back(
        {.key = static_cast<int>(index) + 1, .name = path.stem().string(), .file = path.string(), .rpc = rpc});
  }
  return survey;
}

}  // namespace opticl::io
