#include <numbers>
#include <opticl/io.hpp>
#include <opticl/wavefront.hpp>
#include <random>

#include "support/support.hpp"

using namespace opticl;
using namespace opticl::test;

namespace {

using Point = std::complex<double>;
using Shifts = std::function<Point(Point place)>;
constexpr int sensor_width = 250, sensor_height = 230;
const Shifts none = [](Point) { return Point(); };

/// A sensor drawn on the host, sharing nothing with the kernels.
struct Rig {
  double pitch = 17.3;
  double degrees = 0;
  bool hexagonal = false;
  double sigma = 1.3;
  Point centre{131.4, 109.7};
  double radius = 95;

  Point axis() const { return std::polar(1.0, degrees * std::numbers::pi / 180); }
  std::vector<Point> lenslets() const {
    std::vector<Point> places;
    for (int i = -30; i <= 30; ++i) {
      for (int j = -30; j <= 30; ++j) {
        const Point away =
            pitch * axis() * (1.0 * i + std::polar(1.0, std::numbers::pi / (hexagonal ? 3 : 2)) * (1.0 * j));
        if (std::abs(away) < radius) places.push_back(away);
      }
    }
    return places;
  }

  /// `light` gets the offset from a lenslet's centre, and that lenslet's shift.
  HostArray draw(const Shifts& shifts, const std::function<double(Point, Point)>& light) const {
    HostArray frame(DType::float32, {sensor_height, sensor_width});
    const auto pixels = frame.values<float>();
    for (const Point lenslet : lenslets()) {
      for (int y = 0; y < sensor_height; ++y) {
        for (int x = 0; x < sensor_width; ++x) {
          const Point away = Point(x, y) - centre - lenslet;
          if (std::norm(away) < pitch * pitch * 6)
            pixels[y * sensor_width + x] += static_cast<float>(light(away, shifts(lenslet)));
        }
      }
    }
    static std::mt19937 random(1);
    for (float& pixel : pixels) pixel += std::normal_distribution<float>(0, std::sqrt(pixel + 25))(random);
    return frame;
  }

  HostArray spots(const Shifts& shifts) const {
    const auto share = [&](double d) {
      return (std::erf((d + 0.5) / sigma / std::sqrt(2)) - std::erf((d - 0.5) / sigma / std::sqrt(2))) / 2;
    };
    return draw(shifts, [&](Point away, Point shift) {
      return 2e5 * share((away - shift).real()) * share((away - shift).imag());
    });
  }

  /// Granulation behind a square field stop.
  HostArray scene(const Shifts& shifts, double epoch = 0) const {
    return draw(shifts, [&](Point away, Point shift) {
      double light = 1;
      for (int k = 1; k <= 12; ++k)
        light += 0.04 * std::sin((std::polar(0.35 + 0.06 * k, 2.4 * k) * (away - shift)).real() + k * k * (1 + epoch));
      return std::max(std::abs(away.real()), std::abs(away.imag())) < pitch / 2 - 1 ? 4e4 * light : 0;
    });
  }

  /// The rms error per axis. The grid is symmetric about the pupil's centre.
  double error(const HostArray& slopes, const Shifts& shifts) const {
    const int rows = slopes.shape()[1], columns = slopes.shape()[2];
    const auto values = doubles(slopes);
    double sum = 0;
    int count = 0;
    for (int i = 0; i < rows * columns; ++i) {
      if (std::isnan(values[i])) continue;
      const auto [row, column] = std::div(i, columns);
      const Point place = pitch * axis() * Point(column - (columns - 1) / 2.0, row - (rows - 1) / 2.0);
      sum += std::norm(Point(values[i], values[rows * columns + i]) * axis() - shifts(place));
      ++count;
    }
    return std::sqrt(sum / count / 2);
  }
};

Point wavy(Point place) {
  return Point(1.1, -0.6) + 2.0 * Point(std::sin(place.imag() / 23), std::cos(place.real() / 31));
}
Point astigmatic(Point place) { return Point(0.4, 0.9) + 0.02 * std::conj(place); }

}  // namespace

TEST_CASE("bright spots are measured within 0.02 pixel, on any square lattice") {
  for (const Rig& rig : {Rig{}, {11.62, 4, false, 0.9}, {24.9, -31, false, 2.5}, {16, 0, false, 1.1, {124.5, 114.5}}}) {
    const HostArray frame = rig.spots(wavy);
    Centroids centroids(device(), frame.spec(), {.reference = rig.spots(none), .fft = pease});
    const double error = rig.error(centroids.run({frame})[0], wavy);
    MESSAGE("pitch ", rig.pitch, ": ", error);
    CHECK(error < 0.02);
    CHECK(std::abs(figure<double>(centroids, "pitch_px") - rig.pitch) < 0.002);
    CHECK(std::abs(figure<double>(centroids, "rotation_deg") - rig.degrees) < 0.01);
    CHECK(figure<std::int64_t>(centroids, "spots") == std::ssize(rig.lenslets()));
  }
}

TEST_CASE("a hexagonal lattice is resampled to a square grid") {
  for (const double degrees : {-7.0, 29.0}) {
    const Rig rig{19.4, degrees, true};
    const HostArray frame = rig.spots(astigmatic);
    Centroids centroids(device(), frame.spec(), {.reference = rig.spots(none), .fft = pease});
    CHECK(rig.error(centroids.run({frame})[0], astigmatic) < 0.025);
    CHECK(figure<std::string>(centroids, "lattice") == "hexagonal");
    CHECK(figure<std::int64_t>(centroids, "spots") == std::ssize(rig.lenslets()));
  }
}

TEST_CASE("spots are followed beyond their own cells, and from an ideal lattice") {
  const Rig rig{.radius = 80};
  const Shifts defocused = [](Point place) { return Point(5, -4) + 0.12 * place; };
  const HostArray frame = rig.spots(defocused);
  Centroids centroids(device(), frame.spec(), {.reference = rig.spots(none), .ideal = true, .fft = pease});
  CHECK(rig.error(centroids.run({frame})[0], defocused) < 0.02);
  CHECK(figure<std::int64_t>(centroids, "spots") == std::ssize(rig.lenslets()));
}

TEST_CASE("hot pixels, cosmic rays, NaN and a sloping negative background do little harm") {
  const Rig rig;
  const auto spoiled = [](const HostArray& frame, int seed) {
    const auto pixels = frame.values<float>();
    for (int i = 0; i < sensor_width * sensor_height; ++i) pixels[i] += -9000 + 20.0F * (i % sensor_width) - 0.1F * i;
    std::mt19937 random(seed);
    for (int hit = 0; hit < 60; ++hit) {
      const std::array<std::vector<int>, 4> shapes{
          {{0}, {0, 1, 2, 3}, {0, sensor_width + 1, 2 * sensor_width + 2}, {0, 1, sensor_width, sensor_width + 1}}};
      const auto start = random() % (static_cast<std::size_t>(sensor_width) * (sensor_height - 4));
      for (const int offset : shapes[hit % 4]) pixels[start + offset] += hit % 12 == 0 ? NAN : 2e5F;
    }
    return frame;
  };
  const HostArray frame = spoiled(rig.spots(wavy), 1);
  Centroids centroids(device(), frame.spec(), {.reference = spoiled(rig.spots(none), 2), .fft = pease});
  CHECK(rig.error(centroids.run({frame})[0], wavy) < 0.05);
  CHECK(figure<std::int64_t>(centroids, "spots") == std::ssize(rig.lenslets()));
}

TEST_CASE("correlation follows an extended scene, and a changing one with a live template") {
  const Rig rig{28.4};
  const HostArray reference = rig.scene(none);
  CentroidsOptions options{.reference = reference, .method = CentroidMethod::correlation, .fft = pease};
  CHECK(rig.error(Centroids(device(), reference.spec(), options).run({rig.scene(wavy)})[0], wavy) < 0.03);
  options.live = true;
  const Shifts about_centre = [](Point place) { return wavy(place) - wavy(0); };
  CHECK(rig.error(Centroids(device(), reference.spec(), options).run({rig.scene(wavy, 0.37)})[0], about_centre) < 0.03);
}

TEST_CASE("a lit pupil without spots is refused, as a frame and as a reference") {
  const Rig rig;
  HostArray plain = Rig{.radius = 0}.spots(none);
  for (int i = 0; i < sensor_width * sensor_height; ++i) {
    const auto [y, x] = std::div(i, sensor_width);
    if (std::abs(std::abs(Point(x, y) - rig.centre) - 60) < 35) plain.values<float>()[i] += 3000;
  }
  for (const auto method : {CentroidMethod::gravity, CentroidMethod::correlation}) {
    Centroids centroids(device(), plain.spec(), {.reference = rig.spots(none), .method = method, .fft = pease});
    CHECK(refusal([&] { centroids.run({plain}); }).has("no spots"));
  }
  const auto with_reference = [&](const HostArray& reference) {
    return refusal([&] { Centroids(device(), plain.spec(), {.reference = reference, .fft = pease}); });
  };
  CHECK(with_reference(plain).has("--reference: it"));
  CHECK(with_reference(HostArray(plain.spec())).has("no square or hexagonal lattice"));
  CHECK(with_reference(HostArray(DType::uint8, {40, 50})).has("50 x 40 pixels"));
  CHECK(with_reference({}).has("--reference is needed"));
}

TEST_CASE("a simulated cube goes from spots back to its slopes") {
  WavefrontScene simulator(
      device(), {.size = 16, .frames = 3, .d_over_r0 = 10, .rotation = 3, .photons = 2e5, .spots = true, .fft = pease});
  const HostArrays scene = simulator.run({});
  auto expected = doubles(scene[0]);
  for (double& slope : expected) slope *= figure<double>(simulator, "pixels_per_radian");
  CHECK(largest_difference(
            doubles(Centroids(device(), scene[2].spec(), {.reference = scene[3], .fft = pease}).run({scene[2]})[0]),
            expected) < 0.04);
}

TEST_CASE("a pitch of four pixels and sharp spots are measured without harm") {
  const Shifts tilted = [](Point) { return Point(0.4, -0.15); };
  for (const Rig& rig :
       {Rig{4, 0, false, 0.6, {124.5, 114.5}, 50}, {8, 0, false, 0.55, {124.5, 114.5}}, {5.3, 2, false, 0.7}}) {
    const HostArray frame = rig.spots(tilted);
    Centroids centroids(device(), frame.spec(), {.reference = rig.spots(none), .fft = pease});
    CHECK_MESSAGE(rig.error(centroids.run({frame})[0], tilted) < 0.02, rig.pitch);
    CHECK(figure<std::int64_t>(centroids, "spots") == std::ssize(rig.lenslets()));
    CHECK(centroids.warnings().empty());
  }
}

TEST_CASE("quad cells on a nominal grid give the balance of their halves") {
  const HostArray frame = random_array(DType::uint8, {8, 10});
  for (std::uint8_t& value : frame.values<std::uint8_t>()) value = value / 4 + 50;
  const auto light = doubles(frame), slopes = doubles(Centroids(device(), frame.spec(), {.pitch = 2}).run({frame})[0]);
  for (int cell = 0; cell < 20; ++cell) {
    const double* quad = &light[cell / 5 * 20 + cell % 5 * 2];
    const double sum = quad[0] + quad[1] + quad[10] + quad[11];
    CHECK(std::abs(slopes.at(cell) - ((quad[1] + quad[11]) / sum - 0.5)) < 1e-6);
    CHECK(std::abs(slopes.at(20 + cell) - ((quad[10] + quad[11]) / sum - 0.5)) < 1e-6);
  }
}

TEST_CASE("a tilt of more than half a pitch is found from the pupil's outline") {
  const Rig rig{.radius = 70};
  const Shifts tilted = [](Point) { return Point(11, -27); };
  const HostArray frame = rig.spots(tilted);
  CHECK(rig.error(Centroids(device(), frame.spec(), {.reference = rig.spots(none), .fft = pease}).run({frame})[0],
                  tilted) < 0.02);
}

TEST_CASE("on the camera's axes, astigmatism is the same however the lattice is turned") {
  for (const Rig& rig : {Rig{19.4, 29.8, true}, {19.4, 30.2, true}, {17.3, -20}}) {
    const HostArray frame = rig.spots(astigmatic);
    for (const Axes axes : {Axes::lattice, Axes::camera}) {
      Centroids centroids(device(), frame.spec(), {.reference = rig.spots(none), .fft = pease, .axes = axes});
      const HostArray slopes = centroids.run({frame})[0];
      Wavefront wavefront(device(), slopes.spec(),
                          {.zernike = 6,
                           .pupil_radius = 5,
                           .axes = Axes::camera,
                           .lattice_rotation = header_number(centroids.metadata(0, {}).cards, {"LATROT"})});
      wavefront.run({slopes});
      const auto terms = figure<std::vector<double>>(wavefront, "zernike");
      CHECK(largest_difference({terms.begin() + 3, terms.end()}, {0, 0, 0.01 * rig.pitch * 25 / std::sqrt(6)}) < 0.02);
    }
  }
}

TEST_CASE("fluxes and widths are those drawn, and saturated or lost spots are warned of") {
  const Rig rig;
  const HostArray frame = rig.spots(wavy);
  Centroids centroids(device(), frame.spec(),
                      {.reference = rig.spots(none), .fft = pease, .flux = true, .width = true});
  const HostArrays made = centroids.run({frame});
  CHECK(centroids.warnings().empty());
  for (const double flux : doubles(made[2])) CHECK(!(std::abs(flux / 2e5 - 1) > 0.02));
  for (const double width : doubles(made[3])) CHECK(!(std::abs(width / (2.355 * rig.sigma) - 1) > 0.03));
  CHECK(std::abs(figure<double>(centroids, "spot_width_px") / (2.355 * rig.sigma) - 1) < 0.02);

  for (float& pixel : frame.values<float>()) pixel = std::min(pixel, 6000.0F);
  centroids.run({frame});
  CHECK(Text{joined(centroids.warnings())}.has("saturated"));
  centroids.run(
      {rig.spots([](Point place) { return std::sin(place.real() * 7 + place.imag() * 13) > 0.5 ? 1000.0 : 0.0; })});
  CHECK(Text{joined(centroids.warnings())}.has("lost"));
}

SAMPLE_CASE("a stray cell hardly moves a real frame's terms, and a frosted frame is warned of") {
  const Path folder = sample("wavefront");
  if (folder.empty()) return;
  const auto measured = [&](const std::string& sensor, double min_signal, bool is_good) {
    const HostArray star = io::read(folder / sensor / "star.fits").array;
    Centroids centroids(
        device(), star.spec(),
        {.reference = io::read(folder / sensor / "reference.fits").array, .min_signal = min_signal, .fft = pease});
    const HostArray slopes = centroids.run({star})[0];
    Wavefront wavefront(
        device(), slopes.spec(),
        {.zernike = 21, .focal_length = 40, .pixel_size = 26, .pitch_px = figure<double>(centroids, "pitch_px")});
    wavefront.run({slopes});
    CHECK(Text{joined(centroids.warnings())}.has("no usable wavefront") == !is_good);
    if (is_good) CHECK(centroids.warnings().size() + wavefront.warnings().size() == 0);
    const auto terms = figure<std::vector<double>>(wavefront, "zernike");
    return std::vector(terms.begin() + 3, terms.begin() + 11);
  };
  CHECK(largest_difference(measured("mmt_mmirs", 0.1, true), measured("mmt_mmirs", 0.2, true)) < 50);
  measured("mmt_f5", 0.1, true);
  measured("mmt_f9_frosted", 0.1, false);
}

SAMPLE_CASE("real sensors need no geometry") {
  const Path folder = sample("wavefront");
  if (folder.empty()) return;
  const auto read = [&](const char* name) { return io::read(folder / name).array; };
  const HostArray star = read("mmt_f5/star.fits"), aberrated = read("lab_hex/aberrated.png");
  Centroids mmt(device(), star.spec(), {.reference = read("mmt_f5/reference.fits"), .fft = pease});
  mmt.run({star});
  CHECK(std::abs(figure<double>(mmt, "pitch_px") - 29.656) < 0.02);
  CHECK(std::abs(figure<std::int64_t>(mmt, "spots") - 154) <= 15);
  // The published figures took a fifth off each peak.
  Centroids lab(
      device(), aberrated.spec(),
      {.reference = read("lab_hex/reference.png"), .dark = read("lab_hex/dark.png"), .threshold = 0.2, .fft = pease});
  lab.run({aberrated});
  CHECK(std::abs(figure<double>(lab, "pitch_px") - 40.66) < 0.03);
  CHECK(figure<std::int64_t>(lab, "spots") == 127);
  CHECK(largest_difference(figure<std::vector<double>>(lab, "mean_shift_px"), {0.12, 0.21}) < 0.03);
  CHECK(std::abs(figure<double>(lab, "rms_shift_px") - 0.96) < 0.03);
}
