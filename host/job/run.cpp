#include <opticl/fail.hpp>

#include "io/file.hpp"
#include "job/state.hpp"

namespace opticl::job {
namespace {

bool asks_for_stream(const Execution& how) {
  return how.stream || how.streaming.drop_frames || !how.streaming.reports.empty();
}

/// Whoever watches or counts the frames of a series means a stream.
bool implies_stream(const Job& job, const Inputs& inputs, const Execution& how) {
  if (inputs.empty() || !(job.request().for_viewing || how.streaming.frames > 0)) return false;
  const io::Path first = inputs[0].name();
  return inputs.size() > job.arity() || io::is_folder(first) || io::holds_frames(first, job.request().layout);
}

std::vector<std::string> names_of(const Inputs& inputs) {
  std::vector<std::string> names;
  for (const Input& input : inputs) {
    const auto* paths = std::get_if<Input::Paths>(&input.value);
    if (!paths) refuse("a batch takes files, folders and lists, and no arrays");
    std::ranges::move(io::names_of(*paths), std::back_inserter(names));
  }
  return names;
}

Result run_once(Runner& runner, const Inputs& inputs, io::Writer& writer) {
  runner.job().check_targets();
  Result result = runner.run(inputs);
  const Timeline::Scope scope(runner.processor().options().timeline.get(), "write", "files");
  runner.job().save(result, writer);
  return result;
}

Result run_frames(Runner& runner, const Inputs& inputs, const Execution& how, io::Writer& writer) {
  Stream stream(runner, inputs, how.streaming, writer);
  if (how.on_stream) how.on_stream(stream.is_endless());
  try {
    while (const std::optional<Result> frame = stream.next()) {
      if (how.on_frame && !how.on_frame(*frame)) break;
    }
  } catch (const Error&) {
    // A file can be read again, and a camera cannot.
    if (stream.is_endless()) stream.salvage();
    throw;
  } catch (...) {
    stream.salvage();
    throw;
  }
  return stream.finish();
}

}  // namespace

Mode mode_for(const Job& job, const Inputs& inputs, const Execution& how) {
  const Request& request = job.request();
  const bool many = how.each || request.names_items();
  if (job.info().works_in_tiles && !many && !request.for_viewing && !request.targets.empty()) return Mode::tiles;
  if (many || how.sharing.resume) {
    if (request.for_viewing || how.stream || !how.streaming.reports.empty())
      refuse("`show`, `stream` and `reports` are for one input, and cannot go with a batch");
    return Mode::batch;
  }
  if (is_stream(job, inputs, asks_for_stream(how) || implies_stream(job, inputs, how))) return Mode::stream;
  if (asks_for_stream(how))
    refuse("{} needs its whole input at once, so it cannot take it frame by frame", job.info().name);
  return Mode::single;
}

Outcome execute(const Job& job, const Inputs& inputs, const Execution& how) {
  const Mode mode = mode_for(job, inputs, how);
  if (mode == Mode::batch) return {.mode = mode, .batch = run_batch(job, names_of(inputs), how.sharing)};
  if (mode == Mode::tiles) return {mode, run_tiles(job, inputs, how)};
  Runner runner(job, how.processor ? *how.processor : Processor(how.sharing.devices, how.sharing.device_options));
  io::Writer writer;
  const Result result =
      mode == Mode::stream ? run_frames(runner, inputs, how, writer) : run_once(runner, inputs, writer);
  runner.processor().device().finish();
  const Timeline::Scope scope(runner.processor().options().timeline.get(), "rename", "files");
  writer.commit();
  return {mode, result};
}

Result run(const Job& job, const Inputs& inputs, const Processor& processor) {
  if (job.request().names_items()) refuse("a target has {{name}} in it, which only a batch fills in");
  return execute(job, inputs, {.processor = processor}).result.value_or(Result{job.info().name});
}

}  // namespace opticl::job
