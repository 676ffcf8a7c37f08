#pragma once

#include "io/file.hpp"

namespace opticl::io {

/// Judges the file by its content, and turns it upright. Errors, those of `read` too, name the file.
Stored open_stored(const Path& path, const ReadOptions& options);

/// The same, but it holds no file open between reads.
Stored open_detached(const Path& path, const ReadOptions& options);
/// With the scaling and the nodata value that the options ask for.
Stored with_values_as_asked(Stored stored, const ReadOptions& options);

HostArray read_whole(const Stored& stored);
/// The same values, which `change` makes into an array of this shape.
Stored rearranged(const Stored& stored, const Shape& shape, const std::function<HostArray(const HostArray&)>& change);
/// With axis i taken from axis `axes[i]`.
Stored transposed(const Stored& stored, const std::vector<int>& axes);
/// For a file whose first axis is the fastest.
Stored with_axes_reversed(const Stored& stored);
/// One that any slices can be read from. It keeps the whole array if the format offers nothing better.
Stored piecewise(Stored stored);
/// The file's slices, or one frame of them, without their alpha.
Dataset dataset_of(const Stored& stored, const HostArray& values);

/// Pictures as they should be shown, for an orientation as TIFF numbers it. It may reuse their memory.
HostArray upright(HostArray pictures, int orientation, bool colour);
Stored upright(const Stored& stored);
/// The orientation in an EXIF block, which starts as a TIFF file does.
int exif_orientation(std::string_view exif);

}  // namespace opticl::io
