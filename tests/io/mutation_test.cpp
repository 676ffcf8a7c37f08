#include <doctest/doctest.h>

#include <opticl/io.hpp>
#include <opticl/pipeline.hpp>
#include <random>

#include "algorithms/hull/expression.hpp"
#include "support/support.hpp"

using namespace opticl;
using namespace opticl::test;

namespace {

/// Any damage must end in a result or an InputError. Both must occur, or the damage tests nothing.
void mutate(const std::string& original, const std::function<void(const std::string&)>& parse) {
  std::mt19937 random(7);
  const std::vector<std::string> pieces{
      "-1", "0",  "99999999999999999999", "2147483648",        "1e999", "nan", "(", "\"",
      ",",  "\n", "\xff\xff\xff\x7f",     std::string(1, '\0')};
  int refused = 0;
  parse(original);
  for (int trial = 0; trial < 1500; ++trial) {
    std::string text = original;
    for (int edit = 0; edit <= trial % 3 && !text.empty(); ++edit) {
      const std::size_t at = random() % std::min<std::size_t>(text.size(), trial % 2 ? 200 : 9999);
      const std::string& piece = pieces[random() % pieces.size()];
      switch (random() % 5) {
        case 0: text[at] = static_cast<char>(random()); break;
        case 1: text.insert(at, piece); break;
        case 2: text.replace(at, piece.size(), piece); break;
        case 3: text.erase(at, 1 + random() % 8); break;
        default: text.resize(at);
      }
    }
    CAPTURE(text);
    CHECK_NOTHROW(refused += refusal([&] { parse(text); }) != "(accepted)");
  }
  CHECK((refused > 0 && refused < 1500));
}

void mutate_file(const std::string& original, const std::function<void(const Path&)>& read) {
  const Scratch folder;
  mutate(original, [&](const std::string& bytes) {
    put(folder / "file", bytes);
    read(folder / "file");
  });
}

}  // namespace

TEST_CASE("damaged arrays and videos are read or refused") {
  std::string ser = "LUCAM-RECORDER" + std::string(164 + 2 * 3 * 4 * 2, 0);
  ser[26] = 4, ser[30] = 3, ser[34] = 16, ser[38] = 2;
  for (const std::string& bytes :
       {contents(project_file("data/formats/big_fortran_f4.npy")), "Pf\n3 2\n-1.0\n" + std::string(24, 'a'), ser}) {
    mutate_file(bytes, [](const Path& path) { io::read(path); });
  }
}

TEST_CASE("damaged tables are read or refused") {
  const auto read_scene = [](const Path& path) { io::read_scene({path}); };
  mutate_file("file;X;Y;Z;omega;phi;kappa\na.tif;1,5;2;3;4;5;6\n\"b c.tif\";1;2;3;4;5;6\n", read_scene);
  mutate_file("a.tif 1 2 3 4 5 6\nb 7.tif 1 2 3 4 5 6\n", read_scene);
  mutate_file("x,y\n1,2\n3,4.5\n", io::read_table);
  mutate_file("[10, 200, 30]\n#0ac81e\n", io::read_colours);
}

TEST_CASE("damaged conditions and pipelines are parsed or refused") {
  mutate("!(abs(b1 - 2.5e1) / b2 >= -3 * b3) || 1 < b4 < 9 and b1", [](const std::string& text) {
    const std::string code = hull::compile_condition(text, 4, DType::uint16).code;
    CHECK(code.find_first_of("\"\n;#{}\\") == std::string::npos);
  });
  mutate("crop x=1 'y=2' ! blur sigma=1.5 ! depth method=contrast disparities=0:1",
         [](const std::string& text) { Pipeline::from_chain(text).entry().configure({}, {}); });
  mutate(contents(project_file("examples/pipelines/all-in-focus.json")),
         [](const std::string& text) { Pipeline::from_json(text).entry(); });
}
