#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "bench/comparison.hpp"

namespace opticl::bench {
namespace {

/// Numeric references are plain text to both HTML and Markdown.
constexpr std::string_view style = R"(
:root { color-scheme: light dark }
body { font: 15px/1.45 system-ui, sans-serif; max-width: 62rem; margin: 2rem auto; padding: 0 1rem }
h2 { font-size: 1rem; margin: 1.3rem 0 .3rem }
small { font-weight: normal; opacity: .7 }
ul { list-style: none; padding: 0 }
i { display: inline-block; width: .8em; height: .8em; margin-right: .5em }
.row { display: grid; grid-template-columns: minmax(5rem, 14rem) 1fr minmax(8rem, 15rem); gap: .8rem; align-items: center }
.row span:first-child { overflow: hidden; text-overflow: ellipsis; white-space: nowrap }
.row b { display: block; height: .9rem; min-width: 2px }
.failed { color: #d32f2f; font-weight: bold }
)";

const char* colour_of(std::size_t column) {
  return std::array{"#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"}[column % 6];
}

}  // namespace

std::string Comparison::text() const {
  std::string page = title + "\n", head = fmt::format("{:<18}", "case");
  for (std::size_t i = 0; i < columns.size(); ++i)
    page += fmt::format("  [{}] {} ({})\n", i + 1, columns[i].device, columns[i].details),
        head += fmt::format("{:<30}", fmt::format("[{}]", i + 1));
  page += head;
  for (const Row& row : rows) {
    page.erase(page.find_last_not_of(' ') + 1) += fmt::format("\n{:<18}", row.name);
    for (const Cell& cell : row.cells) page += fmt::format("{:<30}", cell.text());
  }
  return page.erase(page.find_last_not_of(' ') + 1) + "\n";
}

std::string Comparison::markdown() const {
  std::string page = "# " + title + "\n\n", head = "\n| Case |", rule = "\n| --- |";
  for (const Column& column : columns)
    page += fmt::format("- {} ({})\n", escaped(column.device), escaped(column.details)),
        head += fmt::format(" {} |", escaped(column.device)), rule += " --- |";
  page += head + rule;
  for (const Row& row : rows) {
    page += fmt::format("\n| {} |", escaped(row.name));
    for (const Cell& cell : row.cells) page += fmt::format(" {} |", cell.text());
  }
  return page + "\n";
}

std::string Comparison::html() const {
  std::string page = fmt::format(
      "<!doctype html>\n<html lang=en>\n<meta charset=utf-8>\n<meta name=viewport "
      "content='width=device-width'>\n<title>opticl comparison</title>\n<style>{}</style>\n<h1>{}</h1>\n<ul>\n",
      style, title);
  for (std::size_t i = 0; i < columns.size(); ++i)
    page += fmt::format("<li><i style='background:{}'></i>{} <small>{}</small>\n", colour_of(i),
                        escaped(columns[i].device), escaped(columns[i].details));
  page += "</ul>\n<p>Shorter is faster. Each case has its own scale, and ratios are against the first device.\n";
  for (const Row& row : rows) {
    page += fmt::format("<h2>{} <small>{}</small></h2>\n", escaped(row.name), escaped(row.work));
    const double longest = std::ranges::max(row.cells, {}, &Cell::milliseconds).milliseconds;
    for (std::size_t i = 0; i < columns.size(); ++i) {
      const Cell& cell = row.cells[i];
      const std::string bar = cell.is_timed() ? fmt::format("<b style='width:{:.2f}%;background:{}'></b>",
                                                            100 * cell.milliseconds / longest, colour_of(i))
                                              : "";
      page += fmt::format("<div class=row><span>{}</span><span>{}</span><span{}>{}</span></div>\n",
                          escaped(columns[i].device), bar, cell.verdict == Verdict::failed ? " class=failed" : "",
                          cell.text());
    }
  }
  return page + "</html>\n";
}

}  // namespace opticl::bench
