#pragma once

#include <opticl/io.hpp>

/// The table of file formats, to which a plugin can add a row. Link to opticl::io.
namespace opticl::io {

/// An open regular file that is not empty. Errors leave naming the file to the caller.
class InputFile {
 public:
  explicit InputFile(Path path);
  /// Stands for a file whose bytes have been unpacked.
  InputFile(Path path, std::string unpacked);
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  const Path& path() const { return path_; }
  std::int64_t size() const { return size_; }
  /// Empty unless it was made from these.
  std::string_view unpacked() const { return unpacked_; }
  /// Up to `count` bytes; fewer where the file ends.
  std::string text(std::int64_t offset, std::int64_t count) const;
  void read(std::int64_t offset, std::span<std::byte> into) const;
  /// Refuses a header that promises more than the file holds. Call it before allocating.
  void expect(std::int64_t offset, const ArraySpec& promised) const;

 private:
  Path path_;
  int descriptor_ = -1;
  std::int64_t size_ = 0;
  std::string unpacked_;
};

using OpenFile = std::shared_ptr<const InputFile>;

/// A file that is to be recognised and opened.
struct Source {
  OpenFile file;
  /// What stood between the brackets of `name[part]`.
  std::string part;
  /// Its first 512 bytes.
  std::string start;

  template <class... Signatures>
  bool starts_with(const Signatures&... any) const {
    return (start.starts_with(any) || ...);
  }
};

/// A file of which only the header has been read. Every reader of arrays, rasters and frames starts from this.
struct Stored {
  /// With its alpha, if it has any.
  ArraySpec spec;
  /// Fills slices of the first axis, from `first` on.
  std::function<void(int first, const HostArray& slices)> read;
  /// Otherwise `read` takes the whole array, once.
  bool piecewise = false;
  /// The last axis is channels.
  bool colour = false;
  /// The last of those is alpha.
  bool alpha = false;
  /// As TIFF and EXIF number the ways to turn and mirror a picture.
  int orientation = 1;
  Metadata metadata;
  std::vector<std::string> notes;
  /// The file itself first. A format need not fill them in.
  std::vector<Path> files;
};

/// Values that lie in a file one after another. It refuses a file that is too short for them.
Stored open_plain(const OpenFile& file, std::int64_t offset, const ArraySpec& spec, bool swapped);

/// An array on its way to a file, which need not be in memory at once.
struct Outgoing {
  ArraySpec spec;
  /// Hands over all the values in order, in pieces of whole pictures.
  std::function<void(const std::function<void(const HostArray&)>&)> each_piece;
  bool colour = false;
  Metadata metadata;
  std::vector<std::string> warnings;

  static Outgoing of(const HostArray& array);
  static Outgoing of(const Output& output, const HostArray& values);
};

/// What a format keeps of an output.
enum class Content {
  arrays,         ///< the values as they are, in any shape
  one_plane,      ///< the values of one picture
  pictures,       ///< 8 bits to look at
  deep_pictures,  ///< 8 or 16 bits to look at
  frames,         ///< the values of a recording, which can be a stream
  video,          ///< whatever FFmpeg does
};

struct Format {
  /// For messages. A row without one is a further way to recognise another's files.
  std::string name;
  /// In lower case, with the dot. They pick the format of an output, and make a folder's file one of its inputs.
  std::vector<std::string> extensions;
  Content content = Content::arrays;
  /// By content alone.
  std::function<bool(const Source&)> recognises;
  /// Errors leave naming the file to the caller, as do those of `write`.
  std::function<Stored(const Source&, const ReadOptions&)> open;
  /// Empty if it is only read.
  std::function<void(const Path&, const Outgoing&)> write;
  /// The other files that reading one depends on, if there can be any.
  std::function<std::vector<Path>(const Path&)> sources;
  /// It takes `name[part]`.
  bool has_parts = false;
};

/// In the order in which they are tried.
const std::vector<Format>& formats();
/// Puts a row before all others. Call it before any file is read or written.
void add_format(Format format);

}  // namespace opticl::io
