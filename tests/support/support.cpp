#include "support/support.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <random>
#include <sstream>

#include "platform/system.hpp"

namespace opticl::test {
namespace fs = std::filesystem;
namespace {

bool skipped = false;

template <class Exception>
Text message_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Exception& error) {
    return {error.what()};
  }
  return {"(accepted)"};
}

}  // namespace

// Never destroyed, since some drivers are gone by the time that statics are.
static const Device* shared_device = nullptr;

const Device& device() {
  static const Device& shared = *(shared_device = new Device(Device::open()));
  return shared;
}

void finish_device() {
  if (shared_device) shared_device->finish();
}

Device device_with(const DeviceOptions& options) { return Device(device().info(), options); }

HostArray random_array(DType dtype, const Shape& shape, unsigned seed) {
  std::mt19937 random(seed);
  const auto uniform = [&] { return static_cast<float>(random() >> 8) * 0x1p-23F - 1; };
  HostArray array(dtype, shape);
  visit(dtype, [&]<class T>(T) {
    for (T& value : array.values<T>()) {
      if constexpr (std::is_integral_v<T>) {
        value = static_cast<T>(random());
      } else if constexpr (std::is_floating_point_v<T>) {
        value = uniform();
      } else {
        value = {uniform(), uniform()};
      }
    }
  });
  return array;
}

std::vector<double> doubles(const HostArray& array) {
  const HostArray wide = array.converted(DType::float64);
  return {wide.values<double>().begin(), wide.values<double>().end()};
}

double largest_difference(const std::vector<double>& a, const std::vector<double>& b) {
  if (a.size() != b.size()) return INFINITY;
  double largest = 0;
  for (std::size_t i = 0; i < a.size(); ++i) {
    if (std::isnan(a[i]) != std::isnan(b[i])) return INFINITY;
    largest = std::fmax(largest, std::abs(a[i] - b[i]));
  }
  return largest;
}

double relative_rms(const std::vector<double>& values, const std::vector<double>& truth) {
  if (std::isinf(largest_difference(values, truth))) return INFINITY;
  double error = 0, power = 0;
  for (std::size_t i = 0; i < truth.size(); ++i) {
    if (std::isnan(truth[i])) continue;
    error += (values[i] - truth[i]) * (values[i] - truth[i]);
    power += truth[i] * truth[i];
  }
  return std::sqrt(error / power);
}

bool identical(const HostArray& a, const HostArray& b) {
  return a.spec() == b.spec() && std::equal(a.bytes().begin(), a.bytes().end(), b.bytes().begin());
}

Path project_file(const Path& relative) {
  const Path source = OPTICL_SOURCE_DIR;
  return fs::absolute(fs::exists(source / relative) ? source / relative : relative);
}

void skip(const std::string& reason) {
  MESSAGE("skipped: ", reason);
  skipped = true;
}

bool skipped_any() { return skipped; }

Path sample(const Path& relative) {
  const std::string root = environment("OPTICL_TEST_DATA");
  if (!root.empty() && fs::exists(root / relative)) return fs::absolute(root / relative);
  skip("OPTICL_TEST_DATA does not name a folder that holds " + relative.string());
  return {};
}

std::string contents(const Path& path) {
  std::ostringstream text;
  text << std::ifstream(path, std::ios::binary).rdbuf();
  return text.str();
}

void put(const Path& path, std::string_view bytes) {
  fs::create_directories(path.parent_path());
  std::ofstream(path, std::ios::binary) << bytes;
}

Scratch::Scratch() : path_(fs::temp_directory_path() / fmt::format("opticl test {:08x}", std::random_device()())) {
  fs::create_directory(path_);
}

Scratch::~Scratch() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

std::vector<std::string> Scratch::names() const {
  std::vector<std::string> found;
  for (const auto& entry : fs::directory_iterator(path_)) found.push_back(entry.path().filename());
  std::sort(found.begin(), found.end());
  return found;
}

Variable::Variable(const char* name, const std::string& value) : name_(name) {
  if (const char* old = std::getenv(name)) old_ = old;
  setenv(name, value.c_str(), 1);
}

Variable::~Variable() { old_ ? setenv(name_, old_->c_str(), 1) : unsetenv(name_); }

bool Text::has(std::string_view part) const {
  const bool found = find(part) != npos;
  if (!found) MESSAGE("the text was: ", std::string(*this));
  return found;
}

Text refusal(const std::function<void()>& action) { return message_of<InputError>(action); }
Text failure(const std::function<void()>& action) { return message_of<Error>(action); }

Path build_folder() { return fs::read_symlink("/proc/self/exe").parent_path(); }

Path faulty_driver() {
  Path library = build_folder() / "libopticl-faulty-driver.so";
  if (std::filesystem::exists(library)) return library;
  skip("the faulty driver is not beside the tests");
  return {};
}

std::string with_driver(const Path& library) {
  return "mkdir v; cp \"${OCL_ICD_VENDORS:-/etc/OpenCL/vendors}\"/* v; echo '" + library.string() +
         "' > v/added.icd; export OCL_ICD_VENDORS=$PWD/v; ";
}

Outcome shell(const Scratch& folder, const std::string& line) {
  const Scratch streams;
  const int status =
      std::system(fmt::format("cd '{0}' && PATH='{1}':$PATH && ({2}) >'{3}/out' 2>'{3}/err'", folder.path().string(),
                              build_folder().string(), line, streams.path().string())
                      .c_str());
  return {WEXITSTATUS(status), {contents(streams / "out")}, {contents(streams / "err")}};
}

}  // namespace opticl::test
