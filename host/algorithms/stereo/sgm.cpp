#include "algorithms/stereo/sgm_stage.hpp"

namespace opticl::stereo {
namespace {

/// Tidies and polishes what the finest stage finds.
class Sgm : public Matcher {
 public:
  Sgm(const Device& device, const MatchJob& job, const MatcherOptions& options)
      : shape_(job.left),
        range_{static_cast<float>(job.lowest), static_cast<float>(job.highest)},
        rough_(job.rough),
        stage_(device, job, options) {
    stage_.plan_volumes(device, job.shared_volumes);
    const Program clean = device.program("stereo/clean.cl", {{"GROUP", device.group_size("stereo.group")}});
    near_ = clean.kernel("follow_near_colours", {32, 8});
    settle_ = clean.kernel("settle_filling", {32, 8});
    far_ = clean.kernel("follow_far_colours", {32, 8});
    const Program polish = device.program("stereo/polish.cl");
    wish_ = polish.kernel("wish_steps", {64, 4});
    pool_rows_ = polish.kernel("pool_rows", {64, 4});
    pool_columns_ = polish.kernel("pool_columns", {32, 8});
  }

  void enqueue(Queue& queue, const DeviceArray& left, const DeviceArray& right, const Matches& matches) override {
    const int width = shape_.width, height = shape_.height;
    stage_.enqueue(queue, left, right, matches.confidence);
    if (!matches.parallax.empty()) queue.fill(matches.parallax);
    if (rough_) return queue.copy(stage_.disparity(), matches.disparity);
    const auto [colours, tidied, wishes, row_wishes] = stage_.spare();
    stage_.left().make_colours(queue, left, colours);
    queue.launch(near_, costing(15'000, {width, height}), stage_.disparity(), colours, width, height, tidied);
    queue.launch(wish_, costing(200, {width, height}), stage_.left().bytes(), stage_.right().bytes(),
                 stage_.left().size().pitch, tidied, width, height, wishes);
    queue.launch(pool_rows_, costing(250, {width, height}), tidied, wishes, width, height, row_wishes);
    queue.launch(pool_columns_, costing(250, {width, height}), tidied, row_wishes, width, height, range_,
                 matches.disparity);
  }

  void tidy_filling(Queue& queue, const DeviceArray& disparity) override {
    const int width = shape_.width, height = shape_.height;
    const DeviceArray colours = stage_.spare()[0], tidied = stage_.spare()[1];
    queue.launch(far_, costing(60'000, {width, height}), disparity, colours, stage_.disparity(), width, height, tidied);
    queue.launch(settle_, costing(15'000, {width, height}), tidied, colours, stage_.disparity(), width, height,
                 disparity);
  }

 private:
  PictureShape shape_;
  std::array<float, 2> range_;
  bool rough_;
  SgmStage stage_;
  Kernel near_, far_, settle_, wish_, pool_rows_, pool_columns_;
};

}  // namespace

std::unique_ptr<Matcher> plan_sgm(const Device& device, const MatchJob& job, const MatcherOptions& options) {
  const PictureShape left(job.left), right(job.right);
  if (left.width != right.width || left.height != right.height) {
    refuse("sgm needs a rectified pair of one size, and these are {} x {} and {} x {}; `method` grow does not",
           left.width, left.height, right.width, right.height);
  }
  if (options.paths != 4 && options.paths != 8) refuse("`paths` is 4 or 8, not {}", options.paths);
  if (options.p1 > options.p2) refuse("`p1` cannot exceed `p2`");
  if (job.highest - job.lowest >= most_levels)
    refuse("sgm searches up to {} disparities, not {}", most_levels, job.highest - job.lowest + 1);
  return std::make_unique<Sgm>(device, job, options);
}

}  // namespace opticl::stereo
