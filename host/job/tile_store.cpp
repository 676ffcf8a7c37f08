#include "job/tile_store.hpp"

#include <fmt/format.h>

#include <bit>
#include <cstring>

#include "data/digest.hpp"
#include "io/file.hpp"

// A file has int32 counts of pieces and notes, and for each array its type, rank, three lengths and corner; then the
// values, and a checksum of it all.
namespace opticl::job {
namespace {

using Heading = std::array<int, 7>;

/// Eight bytes at a time, since a tile is large.
std::uint64_t checksum_of(std::string_view bytes) {
  std::uint64_t sum = bytes.size();
  for (; !bytes.empty(); bytes.remove_prefix(std::min(bytes.size(), sizeof sum))) {
    std::uint64_t word = 0;
    std::memcpy(&word, bytes.data(), std::min(bytes.size(), sizeof word));
    sum = std::rotl((sum ^ word) * 0x9e3779b97f4a7c15, 29);
  }
  return sum;
}

}  // namespace

TileStore::TileStore(io::Path folder, const std::string& key)
    : folder_(std::move(folder)), digest_(Digest().add(key).text()) {}

io::Path TileStore::path_of(int tile) const { return folder_ / fmt::format("{}-{}.tile", digest_, tile); }

void TileStore::save(int tile, const TileResult& result) const {
  HostArrays arrays = result.pieces;
  arrays.insert(arrays.end(), result.notes.begin(), result.notes.end());
  std::vector<int> head{static_cast<int>(result.pieces.size()), static_cast<int>(result.notes.size())};
  std::string values;
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    Heading heading{static_cast<int>(arrays[i].dtype()), arrays[i].spec().rank()};
    std::ranges::copy(arrays[i].shape(), &heading[2]);
    if (i < result.corners.size()) std::ranges::copy(result.corners[i], &heading[5]);
    head.insert(head.end(), heading.begin(), heading.end());
    values += io::as_text(arrays[i]);
  }
  values.insert(0, io::as_text(HostArray::of(head)));
  io::Writer writer;
  writer.stage(path_of(tile), [&](const io::Path& temporary) {
    io::write_file(temporary, {values, io::as_text(HostArray::of<std::uint64_t>({checksum_of(values)}))});
  });
  writer.commit();
}

std::optional<TileResult> TileStore::load(int tile) const try {
  const io::InputFile stored(path_of(tile));
  std::uint64_t checksum = 0;
  const std::int64_t size = std::max<std::int64_t>(stored.size() - std::int64_t{sizeof checksum}, 0);
  stored.read(size, std::as_writable_bytes(std::span(&checksum, 1)));
  const io::InputFile file(stored.path(), stored.text(0, size));
  if (checksum != checksum_of(file.unpacked())) return {};
  std::array<int, 2> counts{};
  file.read(0, std::as_writable_bytes(std::span(counts)));
  TileResult result;
  const std::int64_t arrays = std::int64_t{counts[0]} + counts[1], heading_bytes = sizeof(Heading),
                     start = sizeof counts;
  std::int64_t at = start + arrays * heading_bytes;
  for (std::int64_t i = 0; i < arrays; ++i) {
    Heading heading{};
    file.read(start + i * heading_bytes, std::as_writable_bytes(std::span(heading)));
    const ArraySpec spec{static_cast<DType>(heading[0]), {&heading[2], &heading[2] + std::clamp(heading[1], 0, 3)}};
    if (at + spec.bytes() > file.size()) return {};
    file.read(at, (i < counts[0] ? result.pieces : result.notes).emplace_back(spec).bytes());
    if (i < counts[0]) result.corners.push_back({heading[5], heading[6]});
    at += spec.bytes();
  }
  return at == file.size() && counts[0] > 0 ? std::optional(result) : std::nullopt;
} catch (const Error&) {
  return {};
}

void TileStore::clear() const {
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(folder_, ignored)) {
    const bool is_unfinished = entry.path().filename().string().starts_with(".opticl-");
    if (is_unfinished || entry.path().extension() == ".tile") remove_all(entry.path(), ignored);
  }
  remove(folder_, ignored);
}

}  // namespace opticl::job
