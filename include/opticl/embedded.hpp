#pragma once

#include <initializer_list>
#include <string_view>
#include <utility>

namespace opticl {

/// Makes files known by name. CMake's `opticl_embed` generates one of these; the texts must outlive the program's use.
struct EmbeddedFiles {
  EmbeddedFiles(std::initializer_list<std::pair<std::string_view, std::string_view>> names_and_texts);
};

std::string_view embedded_file(std::string_view name);

}  // namespace opticl
