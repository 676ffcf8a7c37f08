#include "algorithms/hull/expression.hpp"

#include <fmt/format.h>

#include <bit>
#include <cctype>
#include <charconv>
#include <cmath>
#include <map>
#include <opticl/fail.hpp>
#include <opticl/text.hpp>
#include <set>

#include "algorithms/hull/bands.hpp"

namespace opticl::hull {
namespace {

constexpr std::size_t most_characters = 4096;
constexpr int most_depth = 32;
/// Whole numbers below this are exact as floats, so that 2 and 2.1 make the same code.
constexpr double exact_as_float = 0x1p24;
constexpr double inexact = std::numeric_limits<double>::infinity();

/// A number, or a condition as the code for "surely true" and for "surely false".
struct Node {
  std::string code, opposite;
  /// The largest size that a whole number can have.
  double bound = inexact;
  std::set<int> bands;
  int depth = 0;

  bool is_condition() const { return !opposite.empty(); }
};

class Parser {
 public:
  Parser(std::string_view text, int bands, DType dtype)
      : text_(text),
        bands_(bands),
        doubles_(dtype == DType::float64),
        band_bound_(is_integer(dtype) ? std::ldexp(1, 8 * static_cast<int>(size_of(dtype))) : inexact) {}

  Condition parse() {
    const Node root = either();
    if (skip(), at_ < text_.size()) complain("an operator or the end was expected");
    return {as_condition(root).code, numbers_};
  }

 private:
  [[noreturn]] void complain(std::string_view problem) const {
    const std::size_t first = at_ > 40 ? at_ - 40 : 0;
    refuse("column {}: {}\n  {}\n  {:>{}}", at_ + 1, problem, text_.substr(first, 80), "^", at_ - first + 1);
  }

  static bool is_whole(double bound) { return bound >= exact_as_float && bound < 0x1p62; }

  std::string typed(const Node& node, double bound) const {
    const char* type = doubles_ ? "Double" : !is_whole(bound) ? "float" : bound < 0x1p31 ? "int" : "long";
    return fmt::format("({}){}", type, node.code);
  }

  void skip() {
    while (at_ < text_.size() && std::isspace(static_cast<unsigned char>(text_[at_]))) ++at_;
  }

  /// The first of the spellings that comes next, or nothing.
  std::string_view take(std::initializer_list<std::string_view> spellings) {
    skip();
    for (const std::string_view spelling : spellings) {
      const std::size_t end = at_ + spelling.size();
      const bool cut_word =
          std::isalpha(spelling.back()) && end < text_.size() && std::isalpha(static_cast<unsigned char>(text_[end]));
      if (lower_case(text_.substr(at_, spelling.size())) == spelling && !cut_word) return at_ = end, spelling;
    }
    return {};
  }

  const Node& number(const Node& node) const {
    if (node.is_condition()) complain("a condition was used as a number; join comparisons with && or ||");
    return node;
  }

  /// Code nests as deeply as its tree, and compilers have limits.
  Node joined(const Node& a, const Node& b, Node node) const {
    node.bands = a.bands;
    node.bands.insert(b.bands.begin(), b.bands.end());
    node.depth = std::max(a.depth, b.depth) + 1;
    if (node.depth > 3 * most_depth) complain("more than 96 operations depend on each other");
    return node;
  }

  Node compared(const Node& a, std::string_view sign, const Node& b) const {
    const double bound = std::max(number(a).bound, number(b).bound);
    Node node = joined(a, b, {});
    std::string known;
    for (const int band : node.bands) known += fmt::format("KNOWN({}) & ", band);
    // Each of these is false of NaN.
    static const std::map<std::string_view, std::pair<std::string_view, std::string_view>> signs{
        {"<", {"LESS", "AT_LEAST"}}, {">=", {"AT_LEAST", "LESS"}}, {">", {"MORE", "AT_MOST"}},
        {"<=", {"AT_MOST", "MORE"}}, {"==", {"SAME", "OTHER"}},    {"=", {"SAME", "OTHER"}},
        {"!=", {"OTHER", "SAME"}},   {"<>", {"OTHER", "SAME"}}};
    const auto test = [&](std::string_view name) {
      return fmt::format("({}{}({}, {}))", known, name, typed(a, bound), typed(b, bound));
    };
    node.code = test(signs.at(sign).first), node.opposite = test(signs.at(sign).second);
    return node;
  }

  Node as_condition(const Node& node) const { return node.is_condition() ? node : compared(node, "!=", {"0", "", 0}); }

  Node logic(const Node& first, const Node& second, bool both) const {
    const Node a = as_condition(first), b = as_condition(second);
    return joined(a, b,
                  {fmt::format("({} {} {})", a.code, both ? '&' : '|', b.code),
                   fmt::format("({} {} {})", a.opposite, both ? '|' : '&', b.opposite)});
  }

  Node arithmetic(const Node& a, char sign, const Node& b) const {
    static const std::map<char, std::string_view> results{
        {'+', "sum"}, {'-', "difference"}, {'*', "product"}, {'/', "quotient"}};
    if (doubles_)
      return joined(a, b, {fmt::format("double_{}({}, {})", results.at(sign), number(a).code, number(b).code)});
    const double product = number(a).bound * number(b).bound;
    const double bound = sign == '/' || std::isnan(product)
                             ? inexact
                             : std::max({sign == '*' ? product : a.bound + b.bound, a.bound, b.bound});
    return joined(a, b, {fmt::format("({} {} {})", typed(a, bound), sign, typed(b, bound)), "", bound});
  }

  Node either() {
    Node node = all();
    while (!take({"||", "|", "or"}).empty()) node = logic(node, all(), false);
    return node;
  }

  Node all() {
    Node node = negation();
    while (!take({"&&", "&", "and"}).empty()) node = logic(node, negation(), true);
    return node;
  }

  Node negation() {
    if (take({"!", "~", "not"}).empty()) return comparison();
    Node node = as_condition(nested(&Parser::negation));
    std::swap(node.code, node.opposite);
    return node;
  }

  /// `1 < b1 < 9` means both comparisons.
  Node comparison() {
    Node left = sum(), result = left;
    for (bool first = true;; first = false) {
      const std::string_view sign = take({"<=", ">=", "==", "!=", "<>", "<", ">", "="});
      if (sign.empty()) return result;
      const Node right = sum(), link = compared(left, sign, right);
      result = first ? link : logic(result, link, true);
      left = right;
    }
  }

  Node sum() {
    Node node = product();
    for (std::string_view sign; !(sign = take({"+", "-"})).empty();) node = arithmetic(node, sign[0], product());
    return node;
  }

  Node product() {
    Node node = factor();
    for (std::string_view sign; !(sign = take({"*", "/"})).empty();) node = arithmetic(node, sign[0], factor());
    return node;
  }

  Node nested(Node (Parser::*part)()) {
    if (++depth_ > most_depth) complain("it nests more than 32 deep");
    Node node = (this->*part)();
    --depth_;
    return node;
  }

  Node enclosed() {
    Node node = nested(&Parser::either);
    if (take({")"}).empty()) complain("a closing bracket was expected");
    return node;
  }

  Node factor() {
    if (const auto sign = take({"-", "+"}); !sign.empty())
      return arithmetic({"0", "", 0}, sign[0], nested(&Parser::factor));
    if (!take({"("}).empty()) return enclosed();
    if (!take({"abs("}).empty()) {
      const Node node = enclosed();
      return joined(number(node), node,
                    {fmt::format("{}({})",
                                 doubles_               ? "double_size"
                                 : is_whole(node.bound) ? "abs"
                                                        : "fabs",
                                 typed(node, node.bound)),
                     "", node.bound});
    }
    const std::size_t start = at_;
    const bool band = !take({"band", "b"}).empty();
    const char *first = text_.data() + at_, *last = text_.data() + text_.size();
    double value = 0;
    const bool numeral = first < last && (std::isdigit(static_cast<unsigned char>(*first)) || *first == '.');
    const auto [end, error] =
        std::from_chars(first, last, value, band ? std::chars_format::fixed : std::chars_format::general);
    at_ = start;
    if (!numeral) complain("a band such as b1, a number or a bracket was expected");
    if (error != std::errc() || (value > 3e38 && !doubles_)) complain("this number is out of range");
    if (band && (value < 1 || value > bands_ || value != std::floor(value)))
      complain(fmt::format("the bands are b1 to b{}", bands_));
    at_ = end - text_.data();
    if (band) return {fmt::format("BAND({})", value - 1), "", band_bound_, {static_cast<int>(value) - 1}};
    return constant(value);
  }

  Node constant(double value) {
    const std::string word = fmt::format("NUMBER({})", numbers_.size());
    const double bound = value == std::floor(value) && value < 0x1p53 ? value : inexact;
    if (doubles_ || is_whole(bound)) {
      numbers_.push_back(doubles_ ? std::bit_cast<std::uint64_t>(value) : static_cast<std::uint64_t>(value));
      return {word, "", doubles_ ? inexact : bound};
    }
    numbers_.push_back(std::bit_cast<std::uint32_t>(static_cast<float>(value)));
    return {fmt::format("as_float((uint){})", word), "", bound};
  }

  std::string_view text_;
  int bands_;
  bool doubles_;
  double band_bound_;
  std::vector<std::uint64_t> numbers_;
  std::size_t at_ = 0;
  int depth_ = 0;
};

}  // namespace

Condition compile_condition(std::string_view text, int bands, DType dtype) {
  if (text.size() > most_characters)
    refuse("the limit is {} characters, and this has {}", most_characters, text.size());
  return Parser(text, bands, dtype).parse();
}

}  // namespace opticl::hull
