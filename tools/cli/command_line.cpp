#include <fmt/format.h>

#include <opticl/fail.hpp>
#include <opticl/kinds.hpp>

#include <CLI/CLI.hpp>

#include "cli/commands.hpp"

namespace opticl::cli {
namespace {

constexpr std::size_t flag_column = 30;

/// Breaks a help text to stand beside the flags on a terminal of 100 columns.
std::string wrapped(const std::string& text) {
  constexpr std::size_t width = 100 - flag_column;
  std::string result;
  std::size_t line = 0;
  for (const std::string_view word : split(text, " ")) {
    if (line > 0) result += line + word.size() >= width ? '\n' : ' ';
    line = (result.ends_with('\n') ? 0 : line) + word.size() + 1;
    result += word;
  }
  return result;
}

/// The command line, which the registries' declarations shape.
class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", fmt::format("opticl {}", version()));
    app_.get_formatter()->column_width(flag_column);
    app_.footer("opticl COMMAND --help describes a command.");
    app_.require_subcommand(0, 1);
    app_.allow_windows_style_options(false);
    for (const auto& entry : algorithms().entries()) add_algorithm(app_, "opticl", entry)->group("Algorithms");
    app_.group("Other commands");
    add_run();

    add_json(
        add_command(app_, "devices", "List the OpenCL devices and their limits", [&] { list_devices(flags_.json); }));
    add_json(add_command(app_, "list", "List the algorithms", [&] { list_algorithms(flags_.json); }));
    CLI::App* simulate = app_.add_subcommand("simulate", "Make test data with known answers")->require_subcommand(1);
    for (const auto& entry : simulators().entries()) add_algorithm(*simulate, "opticl simulate", entry)->group("Kinds");
    add_vendor_commands();
    add_device_flag(&app_)->group("");
    app_.add_option("--plugin", "load more algorithms from a shared library; may be repeated")->type_name("FILE");
  }

  int run(const std::vector<std::string>& words) {
    try {
      reject_unknown_command(words);
      app_.parse(std::vector(words.rbegin(), words.rend()));
    } catch (const CLI::Success& help) {
      return app_.exit(help);
    } catch (const CLI::ParseError& error) {
      refuse("{}", explain(error));
    }
    if (!action_) fmt::print(stderr, "{}", app_.help());
    if (!action_) return bad_input;
    action_();
    return 0;
  }

 private:
  CLI::App* add_command(CLI::App& parent, const std::string& name, const std::string& summary,
                        const std::function<void()>& action) {
    return parent.add_subcommand(name, summary)->footer("")->callback([this, action] { action_ = action; });
  }

  void add_json(CLI::App* command) {
    command->add_flag("--json", flags_.json, "print one JSON object and nothing else")->group("General");
  }

  CLI::Option* add_device_flag(CLI::App* command) {
    return command->add_option("--device", flags_.device, "an index, gpu, cpu or part of a name (default: the fastest)")
        ->type_name("NAME");
  }

  void add_common_flags(CLI::App* command) {
    command->option_defaults()->group("General");
    add_device_flag(command);
    command->add_option("--memory", flags_.memory, "use at most this much device memory, such as 2GiB")
        ->type_name("SIZE");
    add_json(command);
    command->add_flag("--profile", flags_.profile, "show where the time went");
    command->add_option("--trace", flags_.trace, "save a timeline in Chrome's trace format")->type_name("FILE");
    command->add_flag("-q,--quiet", flags_.quiet, "print only errors and warnings");
  }

  void add_parameter(CLI::App* command, const ParameterInfo& parameter) {
    const std::string help = wrapped(describe(parameter));
    const auto store = [this, name = parameter.name](const std::string& text) { request_.parameters[name] = text; };
    if (parameter.type == ParameterType::flag) {
      command->add_flag_callback(
          "--" + parameter.name, [store] { store("true"); }, help);
    } else if (parameter.may_stand_alone) {
      command
          ->add_option_function<std::string>(
              "--" + parameter.name, [store](const std::string& text) { store(text.empty() ? "true" : text); }, help)
          ->type_name("[" + placeholder(parameter) + "]")
          ->expected(0, 1);
    } else {
      command->add_option_function<std::string>("--" + parameter.name, store, help)->type_name(placeholder(parameter));
    }
  }

  /// Unless a plugin has a parameter of that name.
  template <class Value>
  static void offer(CLI::App* command, const char* group, const std::string& name, Value& value,
                    const char* placeholder, const std::string& help) {
    if (command->get_option_no_throw(name.substr(name.find("--")))) return;
    if constexpr (std::is_same_v<Value, bool>) {
      command->add_flag(name, value, wrapped(help))->group(group);
    } else {
      CLI::Option* option = command->add_option(name, value, wrapped(help))
                                ->type_name(placeholder)
                                ->allow_extra_args(false)
                                ->group(group);
      if (std::is_integral_v<Value>) option->check(CLI::Range(1, 1 << 30).description(""));
    }
  }

  void add_output_flags(CLI::App* command) {
    const char* group = "Saving";
    offer(command, group, "-o,--output", request_.output, "FILE",
          "save the main output; the extension picks the format, and - is standard output");
    offer(command, group, "--save", request_.saves, "NAME=FILE",
          "save any output, or A+B side by side; may be repeated");
    offer(command, group, "--range", request_.ranges, "[NAME=]A:B", "the values at the ends of a picture's scale");
    offer(command, group, "--colour-map", request_.colour_maps, "[NAME=]MAP", joined(io::colour_maps()));
    offer(command, group, "--strict", request_.strict, "", "take a warning for an error, and save nothing");
    offer(command, group, "--show", request_.show, "",
          "watch in a window; n and p step through the outputs, and q closes it");
  }

  void add_input_flags(CLI::App* command, const io::KindRules& kind) {
    const char* group = "Reading";
    offer(command, group, "--each", request_.each, "",
          "run once for each file, each entry of a folder, or each line of a .txt list; outputs then take {name} or "
          "{index}");
    offer(command, group, "--resume", request_.resume, "",
          "keep the outputs, or the tiles, that the same inputs and flags have already made");
    offer(command, group, "--nodata", request_.nodata, "V", "a stored value of the input that stands for none");
    offer(command, group, "--stored-values", request_.stored_values, "", "leave a file's scale and offset unapplied");
    offer(command, group, "--allow-network", request_.allow_network, "", "let names and files refer to servers");
    if (kind.has_views)
      offer(command, group, "--views", request_.views, "RxC", "the grid of views, where the files do not show it");
    if (!kind.streams) return;
    offer(command, group, "--shape", request_.shape, "[Tx]HxW[xC]",
          "read raw binary frames of this size, from a file or from -");
    offer(command, group, "--dtype", request_.dtype, "TYPE",
          "of raw values, such as uint8 or float32 (default uint16)");
    offer(command, group, "--offset", request_.offset, "BYTES", "to skip at the start of raw frames");
    offer(command, group, "--byte-order", request_.byte_order, "little|big",
          "of raw and SER files (default: little, unless the values rule that out)");
    offer(command, group, "--stream", request_.stream, "", "take a cube, a SER file or a folder frame by frame");
    offer(command, group, "--frames", request_.streaming.frames, "N", "end a stream after so many");
    offer(command, group, "--drop-frames", request_.streaming.drop_frames, "",
          "pass over frames rather than fall behind, as is done for a camera");
    offer(command, group, "--reports", request_.reports, "FILE",
          "save each frame's report as a line of JSON; - is standard output");
  }

  void add_run() {
    CLI::App* command = add_command(app_, "run", "Run a pipeline of algorithms", [&] {
      Session session(flags_);
      run_job(std::bind_front(job::Job::pipeline, pipeline_), request_, session);
    });
    command->add_option("PIPELINE", pipeline_, "steps parted by !, or a JSON file")->required()->type_name("");
    command->add_option("INPUT", request_.inputs, "those of the first step, or of the file")->type_name("");
    add_output_flags(command);
    add_input_flags(command, {.has_views = true, .streams = true});
    command->add_option("--set", request_.overrides, "change a step's parameter; may be repeated")
        ->type_name("STEP.NAME=VALUE")
        ->allow_extra_args(false);
    add_common_flags(command);
    command->footer(
        "--save takes the last step's outputs, and STEP.OUTPUT of any.\n\nExample:\n  opticl run 'lenslet white=w.png "
        "! depth method=sweep' raw.png -o disparity.pfm");
  }

  CLI::App* add_algorithm(CLI::App& parent, const std::string& prefix, const Registry::Entry& entry) {
    const AlgorithmInfo& info = entry.info;
    CLI::App* command = add_command(parent, info.name, info.summary, [this, &entry] {
      Session session(flags_);
      run_job([&](job::Request request) { return job::Job(entry, std::move(request)); }, request_, session,
              entry.info.works_in_tiles);
    });
    std::vector<std::string> inputs;
    for (const Port& port : info.inputs) inputs.push_back(port.name + ": " + port.help);
    const ParameterInfo* subject = job::subject_of(info);
    if (subject) inputs.push_back(subject->help);
    if (!inputs.empty())
      command->add_option("INPUT", request_.inputs, wrapped(joined(inputs, "; ")))->required()->type_name("");
    for (const ParameterInfo& parameter : info.parameters) {
      if (&parameter != subject) add_parameter(command, parameter);
    }
    add_output_flags(command);
    if (!inputs.empty())
      add_input_flags(command, info.inputs.empty() ? io::KindRules() : io::rules_of(info.inputs[0].kind));
    add_common_flags(command);

    std::string footer = "Outputs (the first is the main one):\n";
    for (const Port& port : info.outputs) footer += fmt::format("  {:<{}}{}\n", port.name, flag_column - 2, port.help);
    return command->footer(fmt::format("{}\nExample:\n  {} {} {}", footer, prefix, info.name, info.example));
  }

  CLI::App* add_case_command(const std::string& name, const std::string& summary,
                             void (*action)(const BenchRequest&, Session&), const std::string& example) {
    CLI::App* command = add_command(app_, name, summary, [this, action] {
      Session session(flags_);
      action(bench_, session);
    });
    command->add_option("CASE", bench_.cases, "the cases to run (default: all)")->type_name("");
    add_common_flags(command);
    command->option_defaults()->group("Options");
    return command->footer("Example:\n  opticl " + name + " " + example);
  }

  void add_vendor_commands() {
    add_case_command("verify", "Check every algorithm on problems with known answers", run_verify, "--device all");
    CLI::App* bench =
        add_case_command("bench", "Time the benchmark cases, and check their results", run_bench, "-o results.json");
    CLI::App* tune =
        add_case_command("tune", "Find and keep the fastest work-group sizes for a device", run_tune, "--seconds 120");
    CLI::App* report = add_case_command("report", "Save verify's and bench's results in one file to share", run_report,
                                        "-o card.json");
    for (CLI::App* command : {bench, tune, report}) {
      command
          ->add_option("--size", bench_.size,
                       "small suits a CPU, large is ten times full, and odd has sides an eighth longer")
          ->check(CLI::IsMember(BenchRequest::sizes))
          ->type_name("");
      command
          ->add_option("-o,--output", bench_.outputs,
                       command == bench    ? "save the results as .json or .csv; may be repeated"
                       : command == report ? "the file to write (default opticl-report.json)"
                                           : "the table to update, in place of the one that runs read")
          ->type_name("FILE")
          ->allow_extra_args(false);
    }
    bench->add_option("--repeats", bench_.repeats, "timed runs (default: about a second's worth)")
        ->check(CLI::Range(1, 1'000'000).description(""))
        ->type_name("N");
    tune->add_option("--seconds", bench_.seconds, "start no variant after this long on a device (default 240)")
        ->check(CLI::Range(1, 1'000'000).description(""))
        ->type_name("N");

    CLI::App* compare =
        add_command(app_, "compare", "Put benchmark results side by side", [&] { run_compare(compare_, flags_.json); });
    compare->add_option("RESULTS", compare_.files, "from opticl bench; the first is the baseline")
        ->required()
        ->expected(2, 64)
        ->type_name("");
    compare->add_option("-o,--output", compare_.outputs, "save as .md or .html; may be repeated")
        ->type_name("FILE")
        ->allow_extra_args(false);
    compare->add_option("--metric", compare_.metric, "the time to compare (default device)")
        ->check(CLI::IsMember({"device", "host"}))
        ->type_name("");
    compare->add_option("--threshold", compare_.threshold, "fail if a case is this much slower, wrong or not run")
        ->check(CLI::Range(0.0, 1e9).description(""))
        ->type_name("PERCENT");
    add_json(compare);
    compare->footer("Example:\n  opticl compare nvidia.json amd.json -o comparison.html");
  }

  void reject_unknown_command(const std::vector<std::string>& words) const {
    const CLI::App* parent = &app_;
    for (const std::string& word : words) {
      std::vector<std::string> names;
      for (const CLI::App* command : parent->get_subcommands({})) names.push_back(command->get_name());
      if (names.empty() || word.starts_with('-')) return;
      if (std::find(names.begin(), names.end(), word) == names.end()) {
        refuse("there is no command '{}'.{}", word, suggestion(word, names));
      }
      parent = parent->get_subcommand(word);
    }
  }

  std::string explain(const CLI::ParseError& error) const {
    const CLI::App* command = &app_;
    std::string path = "opticl";
    while (!command->get_subcommands().empty()) {
      command = command->get_subcommands().front();
      path += " " + command->get_name();
    }
    std::vector<std::string> flags;
    for (const CLI::Option* option : command->get_options()) {
      if (option->nonpositional()) flags.push_back(option->get_name());
    }
    for (const std::string& word : command->remaining()) {
      const std::string flag = word.substr(0, word.find('='));
      if (flag.starts_with("--")) return fmt::format("there is no flag {}.{}", flag, suggestion(flag, flags));
    }
    return fmt::format("{}; see {} --help", error.what(), path);
  }

  CLI::App app_{"Optical imaging on any OpenCL device", "opticl"};
  CommonFlags flags_;
  JobFlags request_;
  std::string pipeline_;
  BenchRequest bench_;
  CompareRequest compare_;
  std::function<void()> action_;
};

}  // namespace

int run_command(const std::vector<std::string>& words) { return CommandLine().run(words); }

}  // namespace opticl::cli
