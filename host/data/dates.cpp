#include "data/dates.hpp"

#include <fmt/format.h>

#include <opticl/text.hpp>
#include <regex>

namespace opticl {

namespace chrono = std::chrono;

std::optional<Date> date_of(const std::string& text) {
  static const std::regex form(R"( *(\d{4})-(\d\d)-(\d\d)[T ](\d\d):(\d\d):(\d\d(?:\.\d{1,20})?)Z? *)");
  std::smatch parts;
  if (!std::regex_match(text, parts, form)) return {};
  const auto part = [&](int index) { return std::stoi(parts[index]); };
  const chrono::year_month_day day = chrono::year(part(1)) / part(2) / part(3);
  if (!day.ok()) return {};
  return after(chrono::sys_days(day), 3600 * part(4) + 60 * part(5) + parsed<double>(parts[6].str()));
}

std::string to_string(Date date) {
  const auto midnight = chrono::floor<chrono::days>(date);
  const chrono::year_month_day day(midnight);
  const chrono::hh_mm_ss time(date - midnight);
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:06}", static_cast<int>(day.year()),
                     static_cast<unsigned>(day.month()), static_cast<unsigned>(day.day()), time.hours().count(),
                     time.minutes().count(), time.seconds().count(), time.subseconds().count());
}

Date after(Date date, double seconds) {
  return date + chrono::round<Date::duration>(chrono::duration<double>(seconds));
}

std::optional<Date> start_of(const Header& header) {
  const std::string observed = header_text(header, "DATE-OBS");
  for (const std::string& text :
       {header_text(header, "DATE-BEG"), observed, observed + "T" + header_text(header, "TIME-OBS")}) {
    if (const auto date = date_of(text)) return date;
  }
  return {};
}

std::optional<double> seconds_between(const Header& first, const Header& other) {
  const auto early = start_of(first), late = start_of(other);
  if (!early || !late) return {};
  return chrono::duration<double>(*late - *early).count();
}

}  // namespace opticl
