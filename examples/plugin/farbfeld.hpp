#pragma once

#include <opticl/format.hpp>

/// farbfeld: eight letters, the width and the height, and then 16 bits of red, green, blue and alpha. All is
/// big-endian.
opticl::io::Format farbfeld_format();
