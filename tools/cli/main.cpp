#include <opticl/batch.hpp>
#include <opticl/fail.hpp>
#include <opticl/plugin.hpp>
#include <opticl/signals.hpp>

#include "cli/commands.hpp"
#include "cli/console.hpp"

namespace opticl::cli {
namespace {

/// Plugins shape the command line, so their flags are taken out of it first.
std::vector<std::string> load_plugins(const std::vector<std::string>& words) {
  load_plugin_path();
  std::vector<std::string> rest;
  for (auto word = words.begin(); word != words.end(); ++word) {
    if (word->starts_with("--plugin=")) {
      load_plugin(word->substr(word->find('=') + 1));
    } else if (*word == "--plugin" && word + 1 != words.end()) {
      load_plugin(*++word);
    } else {
      rest.push_back(*word);
    }
  }
  return rest;
}

/// Closing a driver in good order takes a tenth of a short job, and frees nothing that the system would not. Plugins,
/// MPI and a profile do have work left at the end.
bool may_leave_at_once() { return loaded_plugins().empty() && !job::is_mpi_rank() && !Session::is_profiled(); }

void print_error(const char* message) try {
  fmt::print(stderr, "opticl: error: {}\n", message);
} catch (const std::system_error&) {
  // There is nowhere left to say it, and the exit status still tells.
}

}  // namespace
}  // namespace opticl::cli

int main(int argc, char** argv) {
  opticl::signals::watch(opticl::io::abandon_writers);
  try {
    opticl::prefer_quick_start();
    opticl::compile_in_copies(argc, argv);
    const auto words = opticl::cli::load_plugins(opticl::cli::open_console(argc, argv));
    const int status = opticl::cli::run_command(words);
    if (std::fflush(stdout) != 0) opticl::fail("standard output could not be written");
    opticl::signals::end_if_unheard();
    if (opticl::cli::may_leave_at_once()) std::_Exit(status);
    return status;
  } catch (const std::bad_alloc&) {
    std::fputs("opticl: error: this machine's memory is full\n", stderr);
    return 1;
  } catch (const std::exception& error) {
    opticl::signals::end_if_unheard();
    opticl::cli::print_error(error.what());
    return dynamic_cast<const opticl::InputError*>(&error) ? opticl::cli::bad_input : 1;
  }
}
