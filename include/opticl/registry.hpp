#pragma once

#include <opticl/algorithm.hpp>

namespace opticl {

/// Plans an algorithm, whose options are already chosen, for a device, its inputs and the first one's metadata.
using Planner =
    std::function<std::unique_ptr<Algorithm>(const Device&, const std::vector<ArraySpec>&, const Metadata&)>;

/// Algorithms by name, for callers that have text rather than types.
class Registry {
 public:
  struct Entry {
    AlgorithmInfo info;
    /// Checks the settings and the names of the wanted outputs, which needs no device.
    std::function<Planner(const Settings&, const std::vector<std::string>& wanted_outputs)> configure;
  };

  template <std::derived_from<Algorithm> T>
  void add() {
    insert({T::declaration().info(), [](const Settings& settings, const std::vector<std::string>& wanted) -> Planner {
              T::declaration().parse(settings, wanted);
              return [=](const Device& device, const std::vector<ArraySpec>& inputs, const Metadata& metadata) {
                return plan<T>(device, inputs, T::declaration().parse(settings, wanted, metadata));
              };
            }});
  }

  const std::vector<Entry>& entries() const { return entries_; }
  /// An unknown name is an InputError that suggests the nearest.
  const Entry& find(const std::string& name) const;

 private:
  template <class T, class Options>
  static std::unique_ptr<Algorithm> plan(const Device& device, const std::vector<ArraySpec>& inputs,
                                         const Options& options) {
    check_input_count(T::declaration().info(), inputs.size());
    if constexpr (std::constructible_from<T, Device, Options>) {
      return std::make_unique<T>(device, options);
    } else if constexpr (std::constructible_from<T, Device, ArraySpec, Options>) {
      return std::make_unique<T>(device, inputs[0], options);
    } else {
      return std::make_unique<T>(device, inputs, options);
    }
  }
  static void check_input_count(const AlgorithmInfo& info, std::size_t count);
  void insert(Entry entry);

  std::vector<Entry> entries_;
};

Registry& algorithms();
/// Generators of test data with known answers; they take the same form as algorithms.
Registry& simulators();

/// " Did you mean 'x'?" for a near miss, or else a sentence that lists the names.
std::string suggestion(std::string_view unknown, const std::vector<std::string>& names);

}  // namespace opticl
