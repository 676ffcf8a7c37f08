#pragma once

#include <opticl/array.hpp>

namespace opticl::hull {

struct Condition {
  std::string code;
  /// The code reads these as NUMBER(i), so that other numbers need no compiling.
  std::vector<std::uint64_t> numbers;
};

/// OpenCL C for a condition such as `b4 > 2 * b3 && b1 != 0`, made from its syntax tree, so that none of the text gets
/// through. It reads band i, from 0, as BAND(i), and asks KNOWN(i) whether that has data. A comparison that lacks data
/// is neither true nor false. Whole numbers get a type that cannot overflow. Errors give the column.
Condition compile_condition(std::string_view text, int bands, DType dtype);

}  // namespace opticl::hull
