#pragma once

#include <limits>
#include <opticl/array.hpp>
#include <opticl/error.hpp>
#include <opticl/value.hpp>
#include <optional>
#include <variant>

namespace opticl {

/// A parameter's value as a command line or a pipeline gives it: text, or what a named file held.
using Setting = Value;

/// The values that a number, or each count of a Sweep or a GridSize, may take; both ends included.
struct Range {
  double min = -std::numeric_limits<double>::infinity();
  double max = std::numeric_limits<double>::infinity();
};

enum class ParameterType { flag, integer, number, sweep, grid, choice, array, interval, numbers, text, attachment };

using HeaderLookup = std::function<std::optional<std::string>(const Metadata&)>;

inline HeaderLookup from_cards(std::optional<std::string> (*lookup)(const Header&)) {
  return [lookup](const Metadata& metadata) { return lookup(metadata.cards); };
}

inline HeaderLookup as_text(std::function<std::optional<double>(const Header&)> lookup) {
  return [lookup = std::move(lookup)](const Metadata& metadata) {
    const std::optional<double> value = lookup(metadata.cards);
    return value ? std::optional(to_string(*value)) : std::nullopt;
  };
}

/// What a parameter means to whoever reads the files.
enum class Role {
  none,
  subject,  ///< it stands in the place of an input
  crs,      ///< its text names a coordinate system, in any way that io::resolve_crs knows
  colours,  ///< when it is given, a raster with a palette is read as colours
  labels,   ///< when it is given, and no colours are, such a raster is read as indices
  grey,     ///< when it is given, a port that keeps colour gets grey
  /// The share of the frames to use. From a long recording they are picked as it is read, by the port's ranking.
  kept_share,
  frame_numbers,   ///< it gets the numbers of the frames that were picked so
  picture_folder,  ///< its text names where a survey's pictures are
  masks,           ///< its text names their masks
  rpc_files,       ///< its text names their RPCs
  /// Planning needs an example of the data, and so it gets the first input, unless it or a stand-in is given.
  sample,
  stands_in_for_sample,
  needs_sample,  ///< when it is given, a stand-in will not do
  one_view,      ///< when it is given, a light field may be one picture
};

struct ParameterInfo {
  std::string name;
  std::string help;
  std::string unit;
  Range range;
  /// Finds the value in the first input's header, for when the user gives none.
  HeaderLookup from_header;
  /// The rest is filled in from the member that the parameter is bound to.
  ParameterType type = ParameterType::number;
  std::string default_value;
  std::vector<std::string> choices;
  /// How the file of an array or an attachment is read.
  Kind kind = Kind::frames;
  Role role = Role::none;
  /// For a table whose file has a header: which of its columns to take, in order. It may refuse a heading.
  std::function<std::vector<int>(const std::vector<std::string>& headings)> columns_by_heading;
  /// On a command line it may stand without a value, which is then "true".
  bool may_stand_alone = false;
  /// For an array: a folder of a camera's raw pictures comes as a PictureLibrary.
  bool takes_library = false;
};

/// Whether it stands in the place of an input, as a scene does without saying so.
inline bool is_subject(const ParameterInfo& parameter) {
  return parameter.role == Role::subject || parameter.kind == Kind::scene;
}

/// Binds a name to a member of an algorithm's options.
template <class Options>
struct Parameter {
  ParameterInfo info;
  std::function<void(Options&, const Setting&)> assign;
  std::function<void(const Options&)> check;
};

namespace detail {

template <class T>
struct Unwrapped {
  using Type = T;
};
template <class T>
struct Unwrapped<std::optional<T>> {
  using Type = T;
};

const std::string& text_of(const Setting& setting);
const HostArray& array_of(const Setting& setting);
std::size_t find_choice(const std::vector<std::string>& choices, std::string_view text);
void check_range(const Range& range, double value);
void check_range(const Range& range, const Sweep& value);
void check_range(const Range& range, const GridSize& value);
void check_range(const Range& range, const Interval& value);
void check_range(const Range& range, const Numbers& values);
inline void check_range(const Range& /*range*/, const std::string& /*text*/) {}

template <class T>
constexpr ParameterType type_of() {
  if (std::is_same_v<T, bool>) return ParameterType::flag;
  if (std::is_same_v<T, int>) return ParameterType::integer;
  if (std::is_same_v<T, Sweep>) return ParameterType::sweep;
  if (std::is_same_v<T, Interval>) return ParameterType::interval;
  if (std::is_same_v<T, Numbers>) return ParameterType::numbers;
  if (std::is_same_v<T, std::string>) return ParameterType::text;
  return std::is_same_v<T, GridSize> ? ParameterType::grid : ParameterType::number;
}

}  // namespace detail

/// Any type that text.hpp parses, or an optional one. The default is the member's initial value.
template <class Options, class Member>
Parameter<Options> parameter(Member Options::*member, ParameterInfo info) {
  using T = typename detail::Unwrapped<Member>::Type;
  info.type = detail::type_of<T>();
  if (const std::optional<T> initial = Options{}.*member; initial && info.type != ParameterType::flag) {
    info.default_value = to_string(*initial);
  }
  return {info, [member](Options& options, const Setting& text) { options.*member = parsed<T>(detail::text_of(text)); },
          [member, range = info.range](const Options& options) {
            if (const std::optional<T> value = options.*member) detail::check_range(range, *value);
          }};
}

template <class Options>
Parameter<Options> with_role(Role role, Parameter<Options> bound) {
  bound.info.role = role;
  return bound;
}

/// For a number that may also be switched on or off: "true" stands for `usual`, and "false" for 0.
template <class Options>
Parameter<Options> switchable(const std::string& usual, Parameter<Options> bound) {
  bound.info.may_stand_alone = true;
  bound.info.help += "; " + usual + " if no value follows";
  bound.assign = [usual, assign = bound.assign](Options& options, const Setting& setting) {
    const std::string& text = detail::text_of(setting);
    assign(options, text == "true" ? usual : text == "false" ? "0" : text);
  };
  return bound;
}

/// An enumeration, or an optional one, with the names of its values in their order.
template <class Options, class Member>
Parameter<Options> choice(Member Options::*member, std::vector<std::string> names, ParameterInfo info) {
  using T = typename detail::Unwrapped<Member>::Type;
  info.type = ParameterType::choice;
  info.choices = names;
  if (const std::optional<T> initial = Options{}.*member) info.default_value = names.at(static_cast<int>(*initial));
  return {std::move(info),
          [member, names = std::move(names)](Options& options, const Setting& text) {
            options.*member = static_cast<T>(detail::find_choice(names, detail::text_of(text)));
          },
          [](const Options&) {}};
}

/// An array that planning needs, such as a dark frame. On a command line it is a file.
template <class Options>
Parameter<Options> calibration(HostArray Options::*member, ParameterInfo info, Kind kind = Kind::frames) {
  info.type = ParameterType::array;
  info.kind = kind;
  return {std::move(info),
          [member](Options& options, const Setting& array) { options.*member = detail::array_of(array); },
          [](const Options&) {}};
}

template <class Options>
Parameter<Options> last_axis_parameter(std::optional<LastAxis> Options::*member, std::string help) {
  const auto stated = [](const Metadata& metadata) -> std::optional<std::string> {
    if (!metadata.last_axis) return {};
    return metadata.last_axis == LastAxis::channels ? "channels" : "columns";
  };
  return choice(member, {"channels", "columns"}, {"last-axis", std::move(help), "", {}, stated});
}

/// Something from a file that is not an array, such as a Scene.
template <class Options, class Member>
Parameter<Options> attached(Member Options::*member, ParameterInfo info, Kind kind) {
  info.type = ParameterType::attachment;
  info.kind = kind;
  return {std::move(info),
          [member](Options& options, const Setting& held) {
            const auto* value = std::get_if<typename detail::Unwrapped<Member>::Type>(&held);
            if (!value) throw InputError("it needs the contents of a file");
            options.*member = *value;
          },
          [](const Options&) {}};
}

}  // namespace opticl
