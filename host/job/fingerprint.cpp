#include "job/fingerprint.hpp"

#include <opticl/kinds.hpp>
#include <opticl/plugin.hpp>
#include <opticl/verification.hpp>
#include <random>

#include "data/digest.hpp"
#include "io/file.hpp"
#include "platform/files.hpp"

namespace opticl::job {
namespace {

/// Without their folders, so that data and results can be moved together.
template <class Paths>
void add_stamps(Digest& digest, const Paths& files) {
  for (const io::Path& file : files) digest.add_field(file.filename().string()).add_field(platform::stamp_of(file));
}

void add_input(Digest& digest, const Input& input) {
  if (const auto* paths = std::get_if<Input::Paths>(&input.value)) {
    for (const io::Path& path : *paths) digest.add_field(path.lexically_normal().string());
  } else if (const auto* data = std::get_if<io::Dataset>(&input.value)) {
    digest.add_field(to_string(data->array.spec()))
        .add_field(io::as_text(data->array))
        .add_field(io::as_text(data->valid));
    digest.add_field(text_of(data->metadata));
  } else {
    // It comes through functions, which may give anything.
    digest.add_field(fmt::format("{} {}", std::random_device()(), std::random_device()()));
  }
}

std::string layout_text(const io::ReadOptions& layout) {
  const auto number = [](const auto& choice) { return choice ? static_cast<int>(*choice) : -1; };
  const io::RawLayout raw = layout.raw.value_or(io::RawLayout());
  return fmt::format("{} {} {} {} {} {} {} {} {}", to_string(layout.views.value_or(GridSize())), to_string(raw.shape),
                     name_of(raw.dtype), raw.offset, number(layout.byte_order), layout.nodata.value_or(NAN),
                     static_cast<int>(layout.scaling), number(layout.last_axis), layout.stored_orientation);
}

void add_request(Digest& digest, const Request& request) {
  for (const auto& [name, value] : request.parameters) add_input(digest.add_field(name), value);
  for (const std::string& output : request.outputs) digest.add_field(output);
  for (const Target& target : request.targets) digest.add_field("target " + target.output);
  for (const auto& [output, look] : request.looks)
    digest.add_field(output).add_field(look.range ? to_string(*look.range) : "").add_field(look.colour_map);
  digest.add_field(layout_text(request.layout)).add_field(request.strict ? "strict" : "");
}

}  // namespace

std::string text_of(const Metadata& metadata) {
  std::string text = metadata.alpha ? "alpha" : "";
  for (const Card& card : io::fits_cards(metadata))
    text +=
        fmt::format("|{}={}{}", card.key, header_number({card}, {card.key}).value_or(0), header_text({card}, card.key));
  return text;
}

std::vector<io::Path> files_behind(const Job& job, const Inputs& inputs) {
  const ParameterInfo* subject = subject_of(job.info());
  std::vector<io::Path> files;
  for (std::size_t port = 0; const Input& input : grouped(job, inputs)) {
    const Kind kind = subject ? subject->kind : job.info().inputs.at(port++).kind;
    if (const auto* paths = std::get_if<Input::Paths>(&input.value))
      std::ranges::copy(io::files_behind(kind, *paths, input_layout(job)), std::back_inserter(files));
  }
  return files;
}

std::string parameter_stamps(const Job::State& state) {
  const AlgorithmInfo& info = state.entry.info;
  Digest digest;
  add_stamps(digest, state.pipeline_files);
  for (const auto& [name, value] : state.request.parameters) {
    const ParameterInfo& parameter = info.parameters[info.parameter_index(name)];
    const auto* paths = std::get_if<Input::Paths>(&value.value);
    if (!paths) continue;
    if (parameter.type == ParameterType::array || parameter.type == ParameterType::attachment)
      add_stamps(digest, io::files_behind(parameter.kind, *paths, parameter_layout(state.request.layout)));
    if (names_file(parameter, value)) add_stamps(digest, io::files_behind(value.name(), state.request.layout));
  }
  return digest.text();
}

std::string fingerprint(const Job& job, const Inputs& inputs, const std::vector<io::Path>& files) {
  Digest digest;
  digest.add_field(version())
      .add_field(job.info().name)
      .add_field(job.state().pipeline_text)
      .add_field(job.state().stamps);
  add_stamps(digest, loaded_plugins());
  add_request(digest, job.request());
  for (Input input : inputs) {
    if (auto* paths = std::get_if<Input::Paths>(&input.value)) {
      for (io::Path& path : *paths) path = path.filename();
    }
    add_input(digest, input);
  }
  add_stamps(digest, files);
  return digest.text();
}

}  // namespace opticl::job
