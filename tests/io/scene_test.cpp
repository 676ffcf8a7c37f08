#include <doctest/doctest.h>

#include <numbers>
#include <opticl/io.hpp>
#include <regex>

#include "support/support.hpp"

using namespace opticl;
using namespace opticl::test;

namespace {

Scene survey_from(const std::string& text) {
  const Scratch folder;
  put(folder / "cameras.txt", text);
  return io::read_scene({folder / "cameras.txt"});
}

std::string project_with(const std::string& sensor, const std::string& interior) {
  return "<efotoPhotogrammetricProject version='1.0.42'><projectHeader><name>A & "
         "B</name></projectHeader><sensors><sensor key='1'>"
         "<focalDistance><value>1.5e+002</value></focalDistance>" +
         sensor +
         "</sensor></sensors><images><image key='4' sensor_key='1'>"
         "<fileName>a.bmp</fileName><filePath>C:\\work</filePath></image></images><interiorOrientation><imageIO "
         "image_key='4'>" +
         interior + "</imageIO></interiorOrientation></efotoPhotogrammetricProject>";
}

std::string marks(const std::vector<std::string>& positions) {
  std::string text = "<fiductialMarks>";
  for (std::size_t i = 0; i < positions.size(); ++i)
    text +=
        "<fiductialMark key='" + std::to_string(i + 1) + "'><gml:pos>" + positions[i] + "</gml:pos></fiductialMark>";
  return text + "</fiductialMarks>";
}

}  // namespace

SAMPLE_CASE("e-foto's example gives the values that e-foto does") {
  const Path folder = sample("stereo/uerj");
  if (folder.empty()) return;
  const Scene survey = io::read_scene({folder / "uerj_rebuilt.epp"});
  CHECK(survey.crs == "EPSG:32723");
  const auto near = [](const auto& values, const std::vector<double>& truth) {
    return largest_difference({values.begin(), values.end()}, truth) < 1e-3;
  };
  const Xyz p09{680626.292, 7464876.497, 12.075};
  CHECK(near(survey.photographs[0].camera.project(p09), {1511.110, 1654.068}));
  CHECK(near(survey.photographs[1].camera.project(p09), {517.073, 1641.133}));
  CHECK(near(survey.photographs[0].camera.ray({1512, 1654}), {7.5411, -19.7208, -154.1627}));
  CHECK(std::ranges::count_if(survey.points, [](const auto& point) {
          return point.pixels.contains(1) && point.pixels.contains(2);
        }) == 5);
  CHECK(survey.photographs[0].problem.starts_with("is missing"));
  CHECK(io::read_table(folder / "seeds.txt").array.shape() == Shape{14, 12});
}

TEST_CASE("without stored parameters, the interior orientation comes from marks or from the sensor's size") {
  const auto affine = [](const std::string& text) {
    const auto values = survey_from(text).photographs.at(0).camera.affine;
    return std::vector<double>(values.begin(), values.end());
  };
  const std::string film = project_with(marks({"-100 100", "100 100", "100 -100", "-100 -100"}),
                                        marks({"0 0", "2000 0", "2000 2000", "0 2000"}));
  CHECK(largest_difference(affine(film), {-100, 0.1, 0, 100, 0, -0.1}) < 1e-9);
  const std::string digital = project_with(
      "<type><calculationMode>With Sensor "
      "Dimensions</calculationMode></type><sensorDimensions><pixelSize>10</pixelSize>"
      "<sensorSize><rows>300</rows><columns>400</columns></sensorSize></sensorDimensions>",
      "");
  CHECK(largest_difference(affine(digital), {-2, 0.01, 0, 1.5, 0, -0.01}) < 1e-9);
  CHECK(survey_from(film).photographs[0].problem.starts_with("is not oriented"));
  CHECK(refusal([&] { survey_from(film.substr(0, 200)); }).has("damaged at line 1"));
}

TEST_CASE("camera tables read alike however they were saved") {
  using namespace std::string_literals;
  std::string wide = "\xff\xfe";
  for (const char letter : "my 01.tif\t10.5\t-20\t3000\t0\t1\t180\r\n"s) wide += {letter, 0};
  for (const std::string& text :
       {"my 01.tif,10.5,-20,3000,0,1,180"s, "my 01.tif, 10.5, -20, 3000, 0, 1, 180,\n\n"s, wide,
        "\xef\xbb\xbfStrip 5\r\n\r\nFile;X;Y;Z;Omega;Phi;Kappa\r\n\"my 01.tif\";10,5;-20;3000;0;1;180\r\n"s,
        "# cameras\n  my 01.tif   10.5 -20 3e3 0 +1 180\n"s,
        "# file X Y Z phi omega kappa\nmy 01.tif 10.5 -20 3000 1 0 180\n"s,
        "file XL YL ZL Phi Omega Kappa rms\nmy 01.tif 10.5 -20 3000 1 0 180 0.2\n"s,
        "file X [m] Y [m] Z [km] Phi [deg] Omega [deg] Kappa [deg]\nmy 01.tif 10.5 -20 3 1 0 180\n"s,
        "kappa (deg),phi (deg),omega (deg),Northing,Easting,Z,image\n180,1,0,-20,10.5,3000,my 01.tif\n"s}) {
    CAPTURE(text);
    const Photograph photograph = survey_from(text).photographs.at(0);
    CHECK(photograph.name == "my 01");
    CHECK(photograph.camera.position == Xyz{10.5, -20, 3000});
    CHECK(photograph.camera.angles == Xyz{0, std::numbers::pi / 180, std::numbers::pi});
  }
  CHECK(refusal([] { survey_from("a.tif,1,2,3,4,5,6\nb.tif,1,2,x,4,5,6"); }).has("line 2: 'x'"));
  CHECK(refusal([] { survey_from("file,X,Y,Z,tip,phi,kappa\na.tif,1,2,3,4,5,6"); }).has("'tip' is not understood"));
  // A row that starts with # is a comment only if no photograph has that name.
  const Scratch folder;
  put(folder / "#2.tif", ""), put(folder / "cameras.txt", "a.tif,1,2,3,4,5,6\n#2.tif,1,2,3,4,5,6\n#3.tif,1,2,3,4,5,6");
  CHECK(io::read_scene({folder / "cameras.txt"}).photographs.size() == 2);
  CHECK(refusal([] { survey_from("a.tif,1,2,3,4,5"); }).has("line 1 has 6 fields"));
}
