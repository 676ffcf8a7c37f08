#pragma once

#include <doctest/doctest.h>

#include <filesystem>
#include <opticl/error.hpp>
#include <opticl/fft.hpp>
#include <ostream>

/// A case that reads third-party data. CTest lists those of each file as a test of their own.
#define SAMPLE_CASE(name) \
  TEST_CASE((name)*doctest::test_suite("samples") * doctest::skip(!std::getenv("OPTICL_TEST_DATA")))

/// A case that takes minutes on a CPU, and so runs only on request.
#define SLOW_CASE(name) TEST_CASE((name)*doctest::skip(!std::getenv("OPTICL_SLOW_TESTS")))

namespace opticl::test {

using Path = std::filesystem::path;

/// The back end that needs no compiling for each size.
constexpr FftBackend pease = FftBackend::pease;

/// The default device, or OPTICL_DEVICE, shared by all cases.
const Device& device();
/// A driver that still compiles or runs a kernel when the process exits may abort.
void finish_device();
/// Another context on the same device.
Device device_with(const DeviceOptions& options);

/// Seeded values: integers over their type's whole range, floats from -1 to 1.
HostArray random_array(DType dtype, const Shape& shape, unsigned seed = 1);
std::vector<double> doubles(const HostArray& array);
/// NaN matches NaN alone; a mismatch of sizes or NaNs gives infinity.
double largest_difference(const std::vector<double>& a, const std::vector<double>& b);
/// The rms difference over the rms of `truth`, with NaN as above.
double relative_rms(const std::vector<double>& values, const std::vector<double>& truth);
bool identical(const HostArray& a, const HostArray& b);

template <class T>
T figure(const Algorithm& algorithm, std::string_view key) {
  for (const auto& [name, value] : algorithm.report()) {
    if (name == key) return std::get<T>(value);
  }
  throw Error("the report has no " + std::string(key));
}

/// A file of the project, such as data/formats/rgb.png.
Path project_file(const Path& relative);
/// A path below OPTICL_TEST_DATA, or else an empty one and a message that the case was skipped.
Path sample(const Path& relative);
/// Says why the rest of a case does not run.
void skip(const std::string& reason);
bool skipped_any();

std::string contents(const Path& path);
void put(const Path& path, std::string_view bytes);

/// A temporary folder whose name has a space in it.
class Scratch {
 public:
  Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  const Path& path() const { return path_; }
  Path operator/(const Path& name) const { return path_ / name; }
  /// Sorted, hidden ones included.
  std::vector<std::string> names() const;

 private:
  Path path_;
};

/// Sets an environment variable for its own lifetime.
class Variable {
 public:
  Variable(const char* name, const std::string& value);
  Variable(const Variable&) = delete;
  Variable& operator=(const Variable&) = delete;
  ~Variable();

 private:
  const char* name_;
  std::optional<std::string> old_;
};

/// Text that doctest prints in full when `has` fails.
struct Text : std::string {
  bool has(std::string_view part) const;
};

/// The message of the InputError that `action` throws, or "(accepted)".
Text refusal(const std::function<void()>& action);
/// The same for any Error.
Text failure(const std::function<void()>& action);

struct Outcome {
  int status = 0;
  Text out;
  Text err;
};

/// The folder of the built programs.
Path build_folder();
/// Empty, with a message that the case was skipped, where the tests were moved away from their build.
Path faulty_driver();
/// The start of a shell line that adds a driver to those installed, through a folder `v`.
std::string with_driver(const Path& library);
/// Runs a shell line in a folder, with the built `opticl` on the path.
Outcome shell(const Scratch& folder, const std::string& line);

}  // namespace opticl::test
