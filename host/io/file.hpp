#pragma once

#include <opticl/format.hpp>

namespace opticl::io {

void write_file(const Path& path, std::initializer_list<std::string_view> pieces);
/// Runs `action`, and names the file in any failure.
void writing(const Path& path, const std::function<void()>& action);
void append_to_file(const Path& path, std::string_view bytes);

std::string_view as_text(const HostArray& array);

/// Memory for an array, from the allocator if there is one.
HostArray allocate(const ReadOptions& options, const ArraySpec& spec);
/// The lengths that a header gave, if an array can have them.
Shape checked_shape(const std::vector<std::int64_t>& lengths);
void swap_byte_order(const HostArray& array);
/// Absolute and without links, so that two names of one file are equal.
Path resolved(const Path& path);

bool is_folder(const Path& path);

}  // namespace opticl::io
