#include <opticl/fail.hpp>
#include <opticl/run.hpp>

#include "native.hpp"

namespace opticl::python {
namespace {

using Targets = std::vector<std::pair<std::string, io::Path>>;

job::Job job_of(const std::string& family, const std::string& name, const std::map<std::string, job::Input>& parameters,
                const std::vector<std::string>& outputs, const Targets& targets, const io::ReadOptions& layout,
                bool strict) {
  job::Request request{
      .parameters = parameters, .outputs = outputs, .layout = layout, .strict = strict, .spelling = as_keyword};
  for (const auto& [output, path] : targets) request.targets.push_back({output, path});
  if (family == "pipeline") return job::Job::pipeline(name, request);
  return {(family == "simulator" ? simulators() : algorithms()).find(name), request};
}

struct BoundRunner {
  BoundRunner(const job::Job& job, std::shared_ptr<Session> on, std::size_t plans_kept)
      : session(std::move(on)), runner(job, session->processor(), plans_kept) {}

  job::Result run(const job::Inputs& inputs, const nb::dict& into, bool on_device, bool follows, bool report,
                  const nb::object& progress) {
    job::RunOptions options{.on_device = on_device, .follows = follows, .report = report};
    for (const auto [name, array] : into)
      options.into[nb::cast<std::string>(name)] = from_numpy(nb::cast<Readable>(array, false));
    job::Result result;
    session->use(progress, [&] { result = runner.run(inputs, options); });
    return result;
  }

  std::shared_ptr<Session> session;
  job::Runner runner;
};

class BoundStream {
 public:
  BoundStream(std::shared_ptr<BoundRunner> on, const job::Inputs& inputs, std::int64_t frames, bool drop_frames)
      : bound_(std::move(on)) {
    released([&] { stream_.emplace(bound_->runner, inputs, job::StreamOptions{frames, drop_frames}, writer_); });
  }
  BoundStream(const BoundStream&) = delete;
  ~BoundStream() { close(); }  // NOLINT(bugprone-exception-escape)

  /// Ends the reader, which may be waiting for the GIL. Nothing else may be called afterwards.
  void close() {
    if (stream_) released([&] { stream_.reset(); });
  }

  std::optional<job::Result> next(const nb::object& progress) {
    std::optional<job::Result> result;
    bound_->session->use(progress, [&] { result = stream_->next(); });
    return result;
  }

  job::Result finish(const nb::object& progress) {
    job::Result result;
    bound_->session->use(progress, [&] {
      result = stream_->finish();
      writer_.commit();
    });
    return result;
  }

  bool is_endless() const { return stream_->is_endless(); }
  void salvage() { stream_->salvage(); }

 private:
  std::shared_ptr<BoundRunner> bound_;
  io::Writer writer_;
  std::optional<job::Stream> stream_;
};

/// Runs a job and saves its targets. Without a session, tiles are shared among the devices that are named.
std::optional<job::Result> execute(const job::Job& job, const job::Inputs& inputs, Session* session,
                                   const std::string& devices, std::optional<std::int64_t> memory_limit, bool resume,
                                   const nb::object& progress) {
  Listener listener;
  job::Execution how{.sharing = {devices, listener.options(memory_limit), resume}};
  if (job::mode_for(job, inputs, how) == job::Mode::batch)
    refuse("{}", resume ? "`resume` is for opticl.batch, and for opticl.dem with an `output`"
                        : "only opticl.batch fills in {name}");
  std::optional<job::Result> result;
  const auto run = [&] { result = job::execute(job, inputs, how).result; };
  if (session) {
    how.processor = session->processor();
    session->use(progress, run);
  } else {
    listener.hear(progress, run);
  }
  return result;
}

/// Calls `settled` with each item's inputs, and its result or its error, until that returns false.
void run_batch(const job::Job& job, const std::vector<io::Path>& inputs, const std::string& devices,
               std::optional<std::int64_t> memory_limit, bool resume, const nb::callable& settled,
               const nb::object& progress) {
  Listener listener;
  listener.listen(progress);
  std::mutex mutex;
  std::multimap<std::vector<std::string>, job::Result> results;
  job::BatchOptions options{devices, listener.options(memory_limit), resume};
  options.on_result = [&](const std::vector<std::string>& names, const job::Result& result) {
    const std::lock_guard lock(mutex);
    results.emplace(names, result);
  };
  options.on_item = [&](const job::ItemOutcome& item) {
    std::unique_lock lock(mutex);
    const auto found = results.extract(item.inputs);
    lock.unlock();
    const nb::gil_scoped_acquire acquire;
    const std::vector<io::Path> paths(item.inputs.begin(), item.inputs.end());
    if (!nb::cast<bool>(settled(paths, found ? std::optional(found.mapped()) : std::nullopt, to_str(item.error))))
      listener.cancel();
  };
  try {
    released([&] { job::run_batch(job, io::names_of(inputs), options); });
  } catch (const Cancelled&) {
    return listener.finish();
  }
  listener.finish();
}

}  // namespace

void bind_jobs(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<job::Job>(module, "Job")
      .def_static("of", job_of, nb::call_guard<nb::gil_scoped_release>())
      .def_prop_ro("declaration", &job::Job::info)
      .def("is_current", &job::Job::is_current, nb::call_guard<nb::gil_scoped_release>());
  nb::class_<BoundRunner>(module, "Runner")
      .def(nb::init<const job::Job&, std::shared_ptr<Session>, std::size_t>())
      .def("run", &BoundRunner::run, "inputs"_a, "into"_a, "on_device"_a, "follows"_a, "report"_a, "progress"_a.none())
      .def("plan", [](BoundRunner& bound, const job::Inputs& inputs) {
        bound.session->use(nb::none(), [&] { bound.runner.plan(inputs); });
      });
  nb::class_<BoundStream>(module, "Stream")
      .def(nb::init<std::shared_ptr<BoundRunner>, const job::Inputs&, std::int64_t, bool>())
      .def("next", &BoundStream::next, "progress"_a.none())
      .def("finish", &BoundStream::finish, "progress"_a.none())
      .def_prop_ro("is_endless", &BoundStream::is_endless)
      .def("close", &BoundStream::close)
      .def("salvage", &BoundStream::salvage, nb::call_guard<nb::gil_scoped_release>());
  module.def("execute", execute, "job"_a, "inputs"_a, "session"_a.none(), "devices"_a, "memory"_a.none(), "resume"_a,
             "progress"_a.none());
  module.def("run_batch", run_batch, "job"_a, "inputs"_a, "devices"_a, "memory"_a.none(), "resume"_a, "settled"_a,
             "progress"_a.none());
}

}  // namespace opticl::python
