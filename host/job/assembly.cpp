#include "job/assembly.hpp"

#include <future>

#include "io/formats.hpp"
#include "io/modules.hpp"
#include "platform/host_memory.hpp"

namespace opticl::job {

Assembly::Assembly(const Job& job, const Algorithm& algorithm, bool keeps_values, io::Writer& writer)
    : job_(job), specs_(algorithm.outputs()), arrays_(specs_.size()), lists_(specs_.size()) {
  std::set<int> whole;
  for (const std::string& name : job.request().outputs) whole.insert(job.info().output_index(name));
  for (const Target& target : job.request().targets) {
    if (goes_in_pieces(target)) {
      const int output = job.info().output_index(job.state().parts_of(target)[0]);
      files_.emplace_back(
          output, writer.add_in_pieces(target.destination.path(), specs_[output], algorithm.metadata(output, {})));
      continue;
    }
    others_.push_back(target);
    for (const std::string& part : job.state().parts_of(target)) whole.insert(job.info().output_index(part));
  }
  const std::int64_t room = host_memory_limit() / 16;
  for (int i = 0; i < std::ssize(specs_); ++i) {
    if (!is_list(i) && (whole.contains(i) || (keeps_values && specs_[i].bytes() <= room)))
      arrays_[i] = HostArray(specs_[i]);
  }
}

bool Assembly::goes_in_pieces(const Target& target) const {
  const Kind kind = job_.state().kind_of(target);
  const io::Format* format = io::format_to_write(target.destination.path());
  return io::has_geo() && job_.state().parts_of(target).size() == 1 && !target.destination.is_numbered() &&
         (kind == Kind::map || kind == Kind::image) && format && format->name == "TIFF";
}

void Assembly::add(const TileResult& tile) {
  std::vector<std::future<void>> writing;
  for (const auto& [output, file] : files_) {
    if (tile.pieces[output].empty()) continue;
    writing.push_back(
        std::async(std::launch::async, file, tile.pieces[output], tile.corners[output], std::vector<std::string>()));
  }
  for (int i = 0; i < std::ssize(arrays_); ++i) {
    if (tile.pieces[i].empty()) continue;
    if (is_list(i)) std::ranges::copy(tile.pieces[i].values<float>(), std::back_inserter(lists_[i]));
    if (!arrays_[i].empty()) paste(tile.pieces[i], tile.corners[i], arrays_[i]);
  }
  for (std::future<void>& each : writing) each.get();
}

const HostArrays& Assembly::arrays() {
  for (int i = 0; i < std::ssize(arrays_); ++i) {
    if (!is_list(i) || specs_[i].empty()) continue;
    arrays_[i] = HostArray::of(lists_[i], {static_cast<int>(lists_[i].size() / 3), 3});
    lists_[i] = std::vector<float>();
  }
  return arrays_;
}

void Assembly::finish(const Result& result, io::Writer& writer) {
  std::vector<std::future<void>> closing;
  for (const auto& [output, file] : files_)
    closing.push_back(std::async(std::launch::async, file, HostArray(), std::array<int, 2>(), result.warnings));
  save(job_, others_, result, writer);
  for (std::future<void>& each : closing) each.get();
}

}  // namespace opticl::job
