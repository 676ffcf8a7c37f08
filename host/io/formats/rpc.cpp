// Rational polynomial coefficients in a text file: OSSIM's .geom, _RPC.TXT, .RPB, and Maxar's and Airbus's XML. All
// name their numbers, and differ only in their punctuation and in the spelling of the names.
#include <fmt/format.h>

#include <opticl/fail.hpp>

#include "io/formats.hpp"
#include "io/rows.hpp"

namespace opticl::io {
namespace {

/// The numbers after each name, which is in lower case and without underscores. Of two the later counts, since Airbus
/// gives the model from the ground to the picture last.
std::map<std::string, Numbers> named_numbers(const std::string& text) {
  std::map<std::string, Numbers> found;
  std::string name;
  bool is_new = false;
  for (const std::string_view word : split(text, " \t\r\n:=;,()<>\"")) {
    if (word.empty()) continue;
    const std::optional<double> number = Row{.fields = {std::string(word)}}.number(0);
    if (!number) name = replaced(replaced(lower_case(replaced(word, "_", "")), "offset", "off"), "coeff", "coef");
    if (number && is_new) found[name].clear();
    if (number) found[name].push_back(*number);
    is_new = !number;
  }
  return found;
}

/// As one list, or numbered from 00 or from 1.
std::array<double, 20> polynomial(const std::map<std::string, Numbers>& numbers, const std::string& name) {
  std::array<double, 20> terms{};
  if (const auto list = numbers.find(name); list != numbers.end() && list->second.size() == terms.size()) {
    std::ranges::copy(list->second, terms.begin());
    return terms;
  }
  const bool from_zero = numbers.contains(name + "00");
  for (std::size_t i = 0; i < terms.size(); ++i) {
    const auto term = numbers.find(from_zero ? fmt::format("{}{:02}", name, i) : fmt::format("{}{}", name, i + 1));
    if (term == numbers.end()) refuse("its RPCs lack term {} of the 20 of {}", i + 1, name);
    terms[i] = term->second[0];
  }
  return terms;
}

}  // namespace

std::optional<Rpc> parse_rpc(const std::string& text) {
  const auto numbers = named_numbers(text);
  if (!numbers.contains("lineoff") || !numbers.contains("latscale")) return {};
  const auto number = [&](const std::string& name) {
    if (!numbers.contains(name)) refuse("its RPCs lack {}", name);
    return numbers.at(name)[0];
  };
  for (const std::string_view line : lines_of(text)) {
    if (line.starts_with("polynomial_format") && line.ends_with('A'))
      refuse("its RPCs are in the old order A; only B is read");
  }
  Rpc rpc;
  int i = 0;
  for (const std::string axis : {"samp", "line", "long", "lat", "height"}) {
    rpc.offsets[i] = number(axis + "off");
    rpc.scales[i] = number(axis + "scale");
    if (rpc.scales[i++] == 0) refuse("the {} scale of its RPCs is 0", axis);
  }
  i = 0;
  for (const char* name : {"sampnumcoef", "sampdencoef", "linenumcoef", "linedencoef"})
    rpc.terms[i++] = polynomial(numbers, name);
  // Airbus counts pixels from 1 for some satellites, and says so.
  if (numbers.contains("firstcol")) rpc.offsets[0] -= number("firstcol");
  if (numbers.contains("firstrow")) rpc.offsets[1] -= number("firstrow");
  return rpc;
}

}  // namespace opticl::io
