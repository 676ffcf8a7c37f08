// Metadata as FITS keywords. A user's own card may have the name of one of these, so it counts as ours only if its
// value and its comment are as opticl writes them. Keywords that came after 0.2 start with OCL.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <opticl/fail.hpp>

#include "io/formats.hpp"

namespace opticl::io {
namespace {

constexpr const char* white_comment = "the value of white";
constexpr const char* datum_comment = "what the heights are measured from";
constexpr const char* overviews_comment = "a GeoTIFF of it gets overviews";
constexpr int most_bands = 1 << 16;

/// Takes cards out of a header.
class CardTaker {
 public:
  explicit CardTaker(Header& cards) : cards_(cards) {}

  /// A Python dictionary has no comments, so a card without one counts too.
  template <class T>
  std::optional<T> take(const std::string& key, std::string_view comment = "") {
    const Card* card = find_card(cards_, key);
    if (!card || !std::holds_alternative<T>(card->value) || !(card->comment.empty() || card->comment == comment))
      return {};
    const T value = std::get<T>(card->value);
    drop(key);
    return value;
  }

  std::optional<double> take_number(const std::string& key) {
    const std::optional<double> value = header_number(cards_, {key});
    if (value) drop(key);
    return value;
  }

  /// A list, or A:B:N for even steps.
  Numbers take_numbers(const std::string& key) try {
    const std::string text = take<std::string>(key).value_or("");
    if (text.find(':') == text.npos) return text.empty() ? Numbers() : parsed<Numbers>(text);
    const auto sweep = parsed<Sweep>(text);
    return sweep.count <= 1 << 24 ? sweep.values() : Numbers();
  } catch (const InputError&) {
    return {};
  }

  /// What follows `stem` in keys such as NODATA2.
  std::set<int> numbers_after(std::string_view stem) const {
    std::set<int> numbers;
    for (const Card& card : cards_) {
      const std::string digits = card.key.starts_with(stem) ? card.key.substr(stem.size()) : "";
      if (!digits.empty() && digits.size() < 6 && digits.find_first_not_of("0123456789") == digits.npos)
        numbers.insert(parsed<int>(digits));
    }
    return numbers;
  }

  void drop(const std::string& key) {
    std::erase_if(cards_, [&](const Card& card) { return card.key == key; });
  }

 private:
  Header& cards_;
};

std::string numbered(std::string_view stem, std::size_t number) { return fmt::format("{}{}", stem, number); }

/// Without a number, NODATA is for all bands, as the other keys of a lone band are.
std::vector<Band> take_bands(CardTaker& taker) {
  int count =
      static_cast<int>(std::clamp<std::int64_t>(taker.take<std::int64_t>("OCLBANDS").value_or(0), 0, most_bands));
  for (const int number : taker.numbers_after("NODATA")) count = std::max(count, std::min(number, most_bands));
  const std::optional<double> common = taker.take_number("NODATA");
  std::vector<Band> bands;
  for (int number = 1; number <= std::max(count, int{common.has_value()}); ++number) {
    const std::optional<double> own = taker.take_number(numbered("NODATA", number));
    bands.push_back({taker.take<std::string>(numbered("OCLBN", number)).value_or(""),
                     taker.take<std::string>(numbered("OCLBU", number)).value_or(""), own ? own : common,
                     taker.take_number(numbered("OCLBS", number)).value_or(1),
                     taker.take_number(numbered("OCLBO", number)).value_or(0)});
  }
  return bands;
}

void add_bands(const Metadata& metadata, Header& cards) {
  const std::vector<Band>& bands = metadata.bands;
  const auto is_described = [](const Band& band) { return !(band.name + band.unit).empty() || band.is_scaled(); };
  if (bands.size() > 1 || std::ranges::any_of(bands, is_described))
    cards.push_back({"OCLBANDS", std::int64_t{std::ssize(bands)}});
  for (std::size_t number = 1; number <= bands.size(); ++number) {
    const Band& band = bands[number - 1];
    if (band.nodata) cards.push_back({numbered("NODATA", number), *band.nodata});
    if (!band.name.empty()) cards.push_back({numbered("OCLBN", number), band.name});
    if (!band.unit.empty()) cards.push_back({numbered("OCLBU", number), band.unit});
    if (!band.is_scaled() || metadata.as_stored) continue;
    cards.push_back({numbered("OCLBS", number), band.scale});
    cards.push_back({numbered("OCLBO", number), band.offset});
  }
}

std::optional<Georeference> take_place(CardTaker& taker, const Header& cards) {
  Georeference place{.crs = header_text(cards, "CRS")};
  for (std::size_t i = 0; i < place.transform.size(); ++i) {
    const std::optional<double> term = header_number(cards, {numbered("GEOTRAN", i)});
    if (!term) return {};
    place.transform[i] = *term;
  }
  for (std::size_t i = 0; i < place.transform.size(); ++i) taker.drop(numbered("GEOTRAN", i));
  if (!place.crs.empty()) taker.drop("CRS");
  return place;
}

std::optional<Legend> take_legend(CardTaker& taker) {
  const std::optional<std::int64_t> highest = taker.take<std::int64_t>("CLASSES");
  if (!highest) return {};
  Legend legend{static_cast<int>(std::clamp<std::int64_t>(*highest, 0, INT32_MAX))};
  for (const int label : taker.numbers_after("CLASS")) {
    if (const auto name = taker.take<std::string>(numbered("CLASS", label))) legend.names[label] = *name;
  }
  return legend;
}

/// FITS counts the axes from the last.
int x_axis_of(const Metadata& metadata) { return metadata.last_axis == LastAxis::channels ? 2 : 1; }

/// The cards stay, since they may be part of world coordinates.
std::optional<Voxel> voxel_in(const Header& cards, int x_axis) {
  const auto number = [&](const char* stem, int axis) { return header_number(cards, {numbered(stem, x_axis + axis)}); };
  Voxel voxel;
  for (const int axis : {0, 1, 2}) {
    if (header_text(cards, numbered("CUNIT", x_axis + axis)) == "um")
      voxel.size[axis] = number("CDELT", axis).value_or(0);
  }
  voxel.first_depth = number("CRVAL", 2).value_or(0) + (1 - number("CRPIX", 2).value_or(1)) * voxel.size[2];
  return voxel.size[0] > 0 && voxel.size[1] > 0 ? std::optional(voxel) : std::nullopt;
}

void add_voxel(const Voxel& voxel, int x_axis, Header& cards) {
  if (find_card(cards, numbered("CDELT", x_axis))) return;
  for (int axis = 0; axis < 3 && voxel.size[axis] != 0; ++axis) {
    cards.push_back({numbered("CUNIT", x_axis + axis), std::string("um")});
    cards.push_back({numbered("CDELT", x_axis + axis), voxel.size[axis]});
  }
  if (voxel.size[2] == 0) return;
  cards.push_back({numbered("CRPIX", x_axis + 2), 1.0});
  cards.push_back({numbered("CRVAL", x_axis + 2), voxel.first_depth, "depth of the first plane"});
}

using RpcTerms = std::array<double, sizeof(Rpc) / sizeof(double)>;

std::string times_text(const Numbers& times) {
  if (times.size() > 2 && even_step(times)) return fmt::format("{}:{}:{}", times.front(), times.back(), times.size());
  return fmt::format("{}", fmt::join(times, ","));
}

void add_location(const Metadata& metadata, Header& cards) {
  if (const auto& place = metadata.place) {
    for (std::size_t i = 0; i < place->transform.size(); ++i)
      cards.push_back({numbered("GEOTRAN", i), place->transform[i]});
    if (!place->crs.empty()) cards.push_back({"CRS", place->crs});
  }
  if (metadata.rpc)
    cards.push_back({"OCLRPC", fmt::format("{}", fmt::join(std::bit_cast<RpcTerms>(*metadata.rpc), ","))});
  if (!metadata.vertical_datum.empty()) cards.push_back({"VERTICAL", metadata.vertical_datum, datum_comment});
  if (metadata.overviews) cards.push_back({"OVERVIEW", true, overviews_comment});
  if (metadata.voxel) add_voxel(*metadata.voxel, x_axis_of(metadata), cards);
  if (metadata.pixel_aspect != 1) cards.push_back({"OCLASPCT", metadata.pixel_aspect});
  if (!metadata.times.empty()) cards.push_back({"OCLTIMES", times_text(metadata.times)});
}

}  // namespace

std::optional<double> even_step(const Numbers& values) {
  constexpr double rounding = 1e-9;
  if (values.size() < 2) return {};
  const double step = (values.back() - values.front()) / static_cast<double>(values.size() - 1);
  for (std::size_t i = 0; i < values.size(); ++i) {
    const double expected = values.front() + static_cast<double>(i) * step;
    if (!(std::abs(values[i] - expected) <= rounding * (std::abs(expected) + std::abs(step)))) return {};
  }
  return step;
}

Header fits_cards(const Metadata& metadata) {
  Header cards = metadata.cards;
  if (metadata.last_axis)
    cards.push_back({"LASTAXIS", std::string(metadata.last_axis == LastAxis::channels ? "channels" : "columns"),
                     "what the fastest axis is"});
  add_bands(metadata, cards);
  if (metadata.white) cards.push_back({"WHITE", *metadata.white, white_comment});
  if (metadata.legend) {
    cards.push_back({"CLASSES", std::int64_t{metadata.legend->highest_class}});
    for (const auto& [label, name] : metadata.legend->names) cards.push_back({numbered("CLASS", label), name});
  }
  add_location(metadata, cards);
  return cards;
}

Metadata from_fits_cards(Header cards) {
  Metadata metadata;
  CardTaker taker(cards);
  if (const std::string axis = header_text(cards, "LASTAXIS"); axis == "channels" || axis == "columns") {
    metadata.last_axis = axis == "channels" ? LastAxis::channels : LastAxis::columns;
    taker.drop("LASTAXIS");
  }
  metadata.bands = take_bands(taker);
  const double white = header_number(cards, {"WHITE"}).value_or(0);
  if (white >= 1 && white == std::floor(white)) metadata.white = taker.take<double>("WHITE", white_comment);
  metadata.legend = take_legend(taker);
  metadata.place = take_place(taker, cards);
  if (metadata.place) {
    metadata.vertical_datum = taker.take<std::string>("VERTICAL", datum_comment).value_or("");
    metadata.overviews = taker.take<bool>("OVERVIEW", overviews_comment).value_or(false);
  }
  RpcTerms terms{};
  if (const Numbers stated = taker.take_numbers("OCLRPC"); stated.size() == terms.size()) {
    std::ranges::copy(stated, terms.begin());
    metadata.rpc = std::bit_cast<Rpc>(terms);
  }
  metadata.voxel = voxel_in(cards, x_axis_of(metadata));
  metadata.pixel_aspect = taker.take_number("OCLASPCT").value_or(1);
  metadata.times = taker.take_numbers("OCLTIMES");
  metadata.cards = std::move(cards);
  return metadata;
}

}  // namespace opticl::io
