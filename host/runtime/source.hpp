#pragma once

#include <opticl/program.hpp>

namespace opticl {

/// The macros, then an embedded file with each of its includes in place once. `#line` directives keep the compiler's
/// messages pointing at the real files.
std::string assemble_source(const std::string& file, const Macros& macros);

/// Whether its kernels work when a launch is divided: they ask neither for its size nor, except through base.cl's
/// group_index, for a group's number.
bool is_divisible(const std::string& source);

/// Turns the places in a build log into real files and lines, for compilers that ignore `#line`, as NVIDIA's does.
std::string with_true_lines(std::string log, const std::string& source);

/// At any depth.
bool includes_file(const std::string& file, std::string_view included);

}  // namespace opticl
