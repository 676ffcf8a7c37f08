#include <fmt/format.h>

#include <numeric>
#include <opticl/io.hpp>

#include "support/support.hpp"

using namespace opticl;
using namespace opticl::test;
namespace fs = std::filesystem;

namespace {

/// Views of one pixel that holds the view's number. The pattern gets that number, the row and the column.
struct Views : Scratch {
  Views(const char* pattern, GridSize grid, int base = 0) {
    for (int i = 0; i < grid.rows * grid.columns; ++i) {
      const std::string name =
          fmt::format(fmt::runtime(pattern), i + base, i / grid.columns + base, i % grid.columns + base, 90 - i);
      io::write(*this / name, {HostArray::of<std::uint8_t>({static_cast<std::uint8_t>(i)}, {1, 1})});
    }
  }

  void check(GridSize grid, std::optional<GridSize> stated = {}) const {
    const HostArray array = io::read_light_field({path()}, {.views = stated}).array;
    CHECK(to_string(array.shape()) == to_string(Shape{grid.rows, grid.columns, 1, 1}));
    std::vector<double> order(array.spec().count());
    std::iota(order.begin(), order.end(), 0);
    CHECK(doubles(array) == order);
  }

  Text error(std::optional<GridSize> stated = {}) const {
    return refusal([&] { io::read_light_field({path()}, {.views = stated}); });
  }
};

}  // namespace

TEST_CASE("views are put in natural order, whatever their names") {
  Views("input_Cam{0:03}.png", {4, 4}).check({4, 4});
  Views("My View {0}.PNG", {4, 4}, 1).check({4, 4});
  Views("scene2_{0}.tif", {3, 3}).check({3, 3});
  Views("{1}_{2}.bmp", {3, 11}, 1).check({3, 11});
  Views("lf7-r{1:02}-c{2:02}.png", {2, 8}, 4).check({2, 8});
  Views("col{2}_row{1}.png", {2, 5}).check({2, 5});
  Views("x{2}_y{1}.png", {3, 3}).check({3, 3});
  Views("view_{1}_{2}.png", {3, 3}, -1).check({3, 3});
  Views("view_{1}_{2}.png", {1, 9}).check({1, 9});
  Views("view_{1}_{2}.png", {4, 1}).check({4, 1});
  Views("out_{1:02}_{2:02}_-{3}.5_.png", {2, 3}).check({2, 3});
  Views("{0}.png", {2, 3}).check({2, 3}, GridSize{2, 3});
}

TEST_CASE("other files beside the views are passed over") {
  const Views views("input_Cam{0:03}.png", {2, 3});
  for (int i = 0; i < 6; ++i) put(views / fmt::format("gt_disp_Cam{:03}.pfm", i), "x");
  for (const char* name : {"._input_Cam000.png", "valid_mask.png", "Thumbs.db"}) put(views / name, "x");
  put(views / "parameters.cfg", "\xef\xbb\xbf[extrinsics]\r\n\r\nNUM_CAMS_X = \"3\"\rnum_cams_y=2 ; rows\r\n");
  views.check({2, 3});
  fs::remove(views / "input_Cam005.png");
  CHECK(views.error().has("Is input_Cam005.png missing?"));
}

TEST_CASE("a gap, a double or an odd view is named") {
  const Views numbered("input_Cam{0:03}.png", {4, 4});
  io::write(numbered / "input_Cam011.png", {HostArray(DType::uint8, {2, 1})});
  CHECK(numbered.error().has("input_Cam011.png is (2, 1) uint8, but input_Cam000.png is (1, 1) uint8"));
  put(numbered / "input_Cam007.png", "");
  CHECK(numbered.error().has("input_Cam007.png: the file is empty"));
  fs::rename(numbered / "input_Cam007.png", numbered / "input_Cam6.png");
  CHECK(numbered.error().has("have the same number"));
  fs::remove(numbered / "input_Cam6.png");
  CHECK(numbered.error().has("input_Cam007.png is missing"));

  for (const char* name : {"view_0_0.png", "view_1_0.png", "view_2_2.png"}) {
    const Views grid("view_{1}_{2}.png", {3, 3});
    fs::remove(grid / name);
    CHECK(grid.error().has(name + std::string(" is missing")));
  }
}

TEST_CASE("a grid that is not evident is asked for") {
  CHECK(Views("{0}.png", {2, 3}).error().has("--views RxC"));
  CHECK(Views("{0}.png", {2, 3}).error(GridSize{2, 2}).has("there are 6 views"));
  CHECK(Views("{1}_{2}.png", {2, 3}).error(GridSize{3, 2}).has("the names show a grid of 2x3"));
  CHECK(Views("{0}.png", {1, 1}).error().has("several views"));
  CHECK(Views("{0}.png", {0, 0}).error().has("holds no pictures"));
  const Views two("left{0}.png", {2, 2});
  for (int i = 0; i < 4; ++i) put(two / fmt::format("right{}.png", i), "x");
  CHECK(two.error().has("list the ones to use"));
  const auto listed =
      io::read_light_field({two / "left3.png", two / "left1.png", two / "left0.png", two / "left2.png"});
  CHECK(doubles(listed.array) == std::vector<double>{0, 1, 2, 3});
}

TEST_CASE("one file holds a light field, or a stack of views with a stated grid") {
  const Scratch folder;
  const auto shape_read = [&](const Shape& shape, std::optional<GridSize> grid) {
    io::write(folder / "a.npy", {HostArray(DType::uint8, shape)});
    return io::read_light_field({folder / "a.npy"}, {.views = grid}).array.shape();
  };
  CHECK(shape_read({2, 3, 5, 3}, {}) == Shape{2, 3, 5, 3});
  CHECK(shape_read({6, 30, 5, 3}, GridSize{2, 3}) == Shape{2, 3, 30, 5, 3});
  CHECK(refusal([&] { shape_read({9, 30, 30, 3}, {}); }).has("--views RxC"));
  CHECK(refusal([&] { shape_read({16, 16, 3}, {}); }).has("(V, U, H, W[, C])"));
  CHECK(refusal([&] { shape_read({2, 3, 5, 5}, GridSize{3, 2}); }).has("does not fit --views 3x2"));
}

TEST_CASE("a light field survives a trip through a folder") {
  const Scratch folder;
  const HostArray views = random_array(DType::uint16, {2, 11, 3, 4, 3});
  io::write(folder / "views", {views, Kind::light_field});
  CHECK(identical(io::read_light_field({folder / "views"}).array, views));
  const io::Output smaller{random_array(DType::uint8, {2, 2, 3, 4}), Kind::light_field};
  CHECK(refusal([&] { io::write(folder / "views", smaller); }).has("another grid"));
}
