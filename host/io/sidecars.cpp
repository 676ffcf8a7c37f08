#include "io/formats.hpp"

namespace opticl::io {
namespace {

bool has_capital_extension(const Path& picture) { return picture.extension().string() != extension_of(picture); }

std::vector<Path> world_file_names(const Path& picture) {
  const std::string extension = picture.extension().string();
  if (extension.size() < 3) return {};
  const char w = has_capital_extension(picture) ? 'W' : 'w';
  return {Path(picture).replace_extension(extension.substr(0, 2) + extension.back() + w), Path(picture) += w};
}

}  // namespace

std::vector<Path> own_sidecar_names(const Path& picture) {
  std::vector<Path> names = world_file_names(picture);
  for (const char* ending : {".aux.xml", ".msk", ".ovr"}) names.push_back(Path(picture) += ending);
  return names;
}

std::vector<Path> sidecars_of(const Path& picture) {
  std::vector<Path> names = own_sidecar_names(picture);
  // These go by the name without its extension.
  for (const char* ending : {has_capital_extension(picture) ? ".WLD" : ".wld", ".RPB", ".rpb", "_RPC.TXT", "_rpc.txt"})
    names.push_back(Path(picture).replace_extension() += ending);
  std::error_code ignored;
  std::erase_if(names, [&](const Path& name) { return !exists(name, ignored); });
  return names;
}

}  // namespace opticl::io
