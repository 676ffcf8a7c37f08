#include <cmath>
#include <cstring>
#include <opticl/fail.hpp>

#include "modules/video/ffmpeg.hpp"

namespace opticl::io::ffmpeg {
namespace {

/// MPEG-4 counts up to so many ticks in a second.
constexpr int finest_clock = 65535;

class Encoder {
 public:
  Encoder(const Path& path, const ArraySpec& picture, double frames_per_second, double pixel_aspect)
      : picture_(picture) {
    av_log_set_level(AV_LOG_QUIET);
    const std::string extension = extension_of(path);
    AVFormatContext* made = nullptr;
    avformat_alloc_output_context2(&made, nullptr, nullptr, url_of(path).c_str());
    file_.reset(made, [](AVFormatContext* file) {
      if (file) avio_closep(&file->pb);
      avformat_free_context(file);
    });
    const AVCodecID id = extension == ".avi"    ? AV_CODEC_ID_MJPEG
                         : extension == ".webm" ? AV_CODEC_ID_VP8
                                                : AV_CODEC_ID_MPEG4;
    const AVCodec* encoder = made && extension != ".gif" && extension != ".ogv" ? avcodec_find_encoder(id) : nullptr;
    if (!encoder) refuse("no encoder is at hand for {}; use .mp4 or .avi", extension);
    codec_.reset(avcodec_alloc_context3(encoder));
    codec_->height = frame_->height = picture.shape[0];
    codec_->width = frame_->width = picture.shape[1];
    codec_->sample_aspect_ratio = av_d2q(pixel_aspect, 255);
    frame_->format = codec_->pix_fmt = id == AV_CODEC_ID_MJPEG ? AV_PIX_FMT_YUVJ420P : AV_PIX_FMT_YUV420P;
    codec_->framerate = av_d2q(frames_per_second, finest_clock);
    // Frames may come at any time. The other containers would need an empty frame for each tick between them.
    const bool keeps_times = std::ranges::count(std::array{".mp4", ".m4v", ".mov", ".mkv", ".webm"}, extension) > 0;
    ticks_per_frame_ = keeps_times ? finest_clock / std::max(codec_->framerate.num, 1) : 1;
    codec_->time_base = {codec_->framerate.den, codec_->framerate.num * ticks_per_frame_};
    // An even, high quality; VP8 goes by the rate instead, here a bit to a pixel.
    codec_->flags |= AV_CODEC_FLAG_QSCALE;
    codec_->global_quality = frame_->quality = 2 * FF_QP2LAMBDA;
    codec_->bit_rate = std::llround(frames_per_second * codec_->width * codec_->height);
    codec_->bit_rate_tolerance = std::numeric_limits<int>::max();
    if (made->oformat->flags & AVFMT_GLOBALHEADER) codec_->flags |= AV_CODEC_FLAG_GLOBAL_HEADER;
    if (avcodec_open2(codec_.get(), encoder, nullptr) < 0)
      refuse("{} cannot hold pictures of {} x {}", extension, codec_->width, codec_->height);
    stream_ = avformat_new_stream(made, nullptr);
    stream_->time_base = codec_->time_base;
    stream_->avg_frame_rate = codec_->framerate;
    stream_->sample_aspect_ratio = codec_->sample_aspect_ratio;
    require(avcodec_parameters_from_context(stream_->codecpar, codec_.get()));
    require(avio_open(&made->pb, url_of(path).c_str(), AVIO_FLAG_WRITE));
    require(avformat_write_header(made, nullptr));
    require(av_frame_get_buffer(frame_.get(), 0));
    scaler_.reset(sws_getContext(codec_->width, codec_->height,
                                 picture.rank() == 3 ? AV_PIX_FMT_RGB24 : AV_PIX_FMT_GRAY8, codec_->width,
                                 codec_->height, codec_->pix_fmt, SWS_BICUBIC, nullptr, nullptr, nullptr));
    frame_->pts = -1;
  }

  void add(const HostArray& picture, double seconds) {
    if (picture.empty()) return close();
    if (picture.spec() != picture_)
      refuse("a video's frames must all be {}, and one is {}", to_string(picture_), to_string(picture.spec()));
    // The scaler reads a little beyond each row.
    padded_.resize(picture.bytes().size() + AV_INPUT_BUFFER_PADDING_SIZE);
    std::memcpy(padded_.data(), picture.bytes().data(), picture.bytes().size());
    const std::array<const std::uint8_t*, 4> planes{padded_.data()};
    const std::array<int, 4> strides{static_cast<int>(picture_.bytes() / codec_->height)};
    require(av_frame_make_writable(frame_.get()));
    sws_scale(scaler_.get(), planes.data(), strides.data(), 0, codec_->height, frame_->data, frame_->linesize);
    frame_->pts = std::max<std::int64_t>(frame_->pts + 1, std::llround(seconds / av_q2d(codec_->time_base)));
    send(frame_.get());
  }

 private:
  static void require(int status) {
    if (status < 0) fail("{}", explain(status));
  }

  void send(const AVFrame* frame) {
    require(avcodec_send_frame(codec_.get(), frame));
    while (avcodec_receive_packet(codec_.get(), packet_.get()) == 0) {
      packet_->duration = ticks_per_frame_;
      av_packet_rescale_ts(packet_.get(), codec_->time_base, stream_->time_base);
      require(av_interleaved_write_frame(file_.get(), packet_.get()));
    }
  }

  void close() {
    send(nullptr);
    require(av_write_trailer(file_.get()));
    avio_flush(file_->pb);
    require(file_->pb->error);
    require(avio_closep(&file_->pb));
  }

  ArraySpec picture_;
  int ticks_per_frame_ = 1;
  std::shared_ptr<AVFormatContext> file_;
  AVStream* stream_ = nullptr;
  Owned<AVCodecContext> codec_;
  Owned<AVPacket> packet_{av_packet_alloc()};
  Owned<AVFrame> frame_{av_frame_alloc()};
  Owned<SwsContext> scaler_;
  std::vector<std::uint8_t> padded_;
};

}  // namespace

VideoSink create(const Path& path, const ArraySpec& picture, double frames_per_second, double pixel_aspect) {
  return std::bind_front(&Encoder::add, std::make_shared<Encoder>(path, picture, frames_per_second, pixel_aspect));
}

}  // namespace opticl::io::ffmpeg
