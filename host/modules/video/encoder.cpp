#include <cmath>
#include <cstring>
#include <opticl/fail.hpp>

#include "modules/video/ffmpeg.hpp"

namespace opticl::io::ffmpeg {
namespace {

class Encoder {
 public:
  Encoder(const Path& path, const ArraySpec& picture, double frames_per_second) : picture_(picture) {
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
    codec_->height = frame_->height = picture.shape[0], codec_->width = frame_->width = picture.shape[1];
    frame_->format = codec_->pix_fmt = id == AV_CODEC_ID_MJPEG ? AV_PIX_FMT_YUVJ420P : AV_PIX_FMT_YUV420P;
    codec_->framerate = av_d2q(frames_per_second, 65535), codec_->time_base = av_inv_q(codec_->framerate);
    // An even, high quality; VP8 goes by the rate instead, here a bit to a pixel.
    codec_->flags |= AV_CODEC_FLAG_QSCALE, codec_->global_quality = frame_->quality = 2 * FF_QP2LAMBDA;
    codec_->bit_rate = std::llround(frames_per_second * codec_->width * codec_->height);
    codec_->bit_rate_tolerance = std::numeric_limits<int>::max();
    if (made->oformat->flags & AVFMT_GLOBALHEADER) codec_->flags |= AV_CODEC_FLAG_GLOBAL_HEADER;
    if (avcodec_open2(codec_.get(), encoder, nullptr) < 0)
      refuse("{} cannot hold pictures of {} x {}", extension, codec_->width, codec_->height);
    stream_ = avformat_new_stream(made, nullptr);
    stream_->time_base = codec_->time_base, stream_->avg_frame_rate = codec_->framerate;
    require(avcodec_parameters_from_context(stream_->codecpar, codec_.get()));
    require(avio_open(&made->pb, url_of(path).c_str(), AVIO_FLAG_WRITE));
    require(avformat_write_header(made, nullptr));
    require(av_frame_get_buffer(frame_.get(), 0));
    scaler_.reset(sws_getContext(codec_->width, codec_->height,
                                 picture.rank() == 3 ? AV_PIX_FMT_RGB24 : AV_PIX_FMT_GRAY8, codec_->width,
                                 codec_->height, codec_->pix_fmt, SWS_BICUBIC, nullptr, nullptr, nullptr));
    frame_->pts = -1;
  }

  void add(const HostArray& picture) {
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
    ++frame_->pts;
    send(frame_.get());
  }

 private:
  static void require(int status) {
    if (status < 0) fail("{}", explain(status));
  }

  void send(const AVFrame* frame) {
    require(avcodec_send_frame(codec_.get(), frame));
    while (avcodec_receive_packet(codec_.get(), packet_.get()) == 0) {
      packet_->duration = 1;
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
  std::shared_ptr<AVFormatContext> file_;
  AVStream* stream_ = nullptr;
  Owned<AVCodecContext> codec_;
  Owned<AVPacket> packet_{av_packet_alloc()};
  Owned<AVFrame> frame_{av_frame_alloc()};
  Owned<SwsContext> scaler_;
  std::vector<std::uint8_t> padded_;
};

}  // namespace

std::function<void(const HostArray&)> create(const Path& path, const ArraySpec& picture, double frames_per_second) {
  return std::bind_front(&Encoder::add, std::make_shared<Encoder>(path, picture, frames_per_second));
}

}  // namespace opticl::io::ffmpeg
