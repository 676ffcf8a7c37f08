#include <fmt/format.h>

#include <cmath>
#include <cstring>
#include <opticl/fail.hpp>

#include "modules/video/ffmpeg.hpp"

namespace opticl::io::ffmpeg {
namespace {

/// As TIFF numbers it.
int orientation_of(const AVStream& stream) {
#if LIBAVFORMAT_VERSION_INT >= AV_VERSION_INT(60, 16, 0)
  const AVPacketSideData* side = av_packet_side_data_get(
      stream.codecpar->coded_side_data, stream.codecpar->nb_coded_side_data, AV_PKT_DATA_DISPLAYMATRIX);
  const auto* matrix = reinterpret_cast<const std::int32_t*>(side ? side->data : nullptr);
#else
  const auto* matrix =
      reinterpret_cast<const std::int32_t*>(av_stream_get_side_data(&stream, AV_PKT_DATA_DISPLAYMATRIX, nullptr));
#endif
  if (!matrix) return 1;
  // A stored pixel (p, q) is shown at (m0 p + m3 q, m1 p + m4 q).
  const bool turned = std::abs(matrix[1]) > std::abs(matrix[0]), right = matrix[turned ? 3 : 0] > 0,
             down = matrix[turned ? 1 : 4] > 0;
  return (turned ? 4 : 0) + (down ? (right ? 1 : 2) : (right ? 4 : 3));
}

/// By its content. Null for pictures and text, and for lists of other files, which might be anywhere.
const AVInputFormat* container_of(const InputFile& file) {
  constexpr std::int64_t probed_bytes = 1 << 20;
  std::string start = file.text(0, probed_bytes);
  const auto size = static_cast<int>(start.size());
  start.resize(start.size() + AVPROBE_PADDING_SIZE);
  AVProbeData probe{"", reinterpret_cast<unsigned char*>(start.data()), size};
  int score = has_video_extension(file.path()) ? 0 : AVPROBE_SCORE_RETRY;
  const AVInputFormat* format = av_probe_input_format2(&probe, 1, &score);
  const std::string name = format ? format->name : "";
  const bool is_list = name == "hls" || name == "dash" || name == "concat" || name == "sdp" || name == "imf";
  return is_list || name == "tty" || (name.ends_with("_pipe") && name != "jpeg_pipe") ? nullptr : format;
}

bool recognises(const InputFile& file) { return container_of(file) != nullptr; }

/// Grey cameras' recordings often use all 256 levels without saying so, and reading them as 16 to 235 would clip the
/// sky.
bool has_full_range(const AVFrame& frame) {
  const bool bytes_of_luma =
      frame.format == AV_PIX_FMT_YUV420P || frame.format == AV_PIX_FMT_YUV422P || frame.format == AV_PIX_FMT_YUV444P;
  if (frame.color_range != AVCOL_RANGE_UNSPECIFIED || !bytes_of_luma) return frame.color_range == AVCOL_RANGE_JPEG;
  constexpr int far_below_black = 8;
  std::int64_t dark = 0;
  for (std::ptrdiff_t y = 0; y < frame.height; ++y)
    dark += std::ranges::count_if(std::span(frame.data[0] + y * frame.linesize[0], frame.width),
                                  [](int luma) { return luma < far_below_black; });
  return 20 * dark > std::int64_t{frame.width} * frame.height;
}

class Decoder {
 public:
  explicit Decoder(const Path& path) : path_(path) {
    av_log_set_level(AV_LOG_QUIET);
    const AVInputFormat* format = container_of(InputFile(path));
    if (!format) require(AVERROR_INVALIDDATA);
    AVFormatContext* opened = nullptr;
    require(avformat_open_input(&opened, url_of(path).c_str(), const_cast<AVInputFormat*>(format), nullptr));
    file_.reset(opened, [](AVFormatContext* file) { avformat_close_input(&file); });
    require(avformat_find_stream_info(opened, nullptr));
    stream_ = opened->streams[require(av_find_best_stream(opened, AVMEDIA_TYPE_VIDEO, -1, -1, nullptr, 0))];
    codec_.reset(avcodec_alloc_context3(avcodec_find_decoder(stream_->codecpar->codec_id)));
    require(avcodec_parameters_to_context(codec_.get(), stream_->codecpar));
    codec_->thread_count = 0;
    require(avcodec_open2(codec_.get(), nullptr, nullptr));
  }

  double rate() const {
    const double stated = av_q2d(av_guess_frame_rate(file_.get(), stream_, nullptr));
    return stated > 0 && stated < 1e6 ? stated : 25;
  }

  /// 0 if unknown.
  std::int64_t count() const {
    return stream_->nb_frames > 0
               ? stream_->nb_frames
               : std::llround(rate() * static_cast<double>(std::max<std::int64_t>(file_->duration, 0)) / AV_TIME_BASE);
  }

  Frame next() {
    for (int status = 0; (status = avcodec_receive_frame(codec_.get(), frame_.get())) < 0;) {
      ended_ = status == AVERROR_EOF;
      if (ended_) return {};
      damaged_ += status != AVERROR(EAGAIN);
      feed();
    }
    damaged_ += frame_->decode_error_flags != 0;
    const std::int64_t stamp = frame_->best_effort_timestamp;
    const double seconds = stamp == AV_NOPTS_VALUE ? static_cast<double>(done_) / rate()
                                                   : static_cast<double>(stamp) * av_q2d(stream_->time_base);
    if (done_++ == 0) start_ = seconds;
    last_ = seconds - start_;
    const HostArray picture = picture_of(*frame_);
    const bool colour = picture.spec().rank() == 3;
    return {{upright(picture, orientation_of(*stream_), colour),
             colour,
             {.pixel_aspect = pixel_aspect(), .times = {last_}}},
            last_};
  }

  std::vector<std::string> warnings() const {
    std::vector<std::string> all;
    // A count that comes from the duration holds only at an even rate, and includes any longer sound.
    const bool counted = stream_->nb_frames > 0;
    // An AVI also counts the empty frames that fill the gaps between uneven times.
    const bool by_time = !counted || file_->iformat->name == std::string_view("avi");
    const double reached = by_time ? last_ * rate() + 1 : static_cast<double>(done_);
    if (ended_ && (counted || file_->nb_streams == 1) && reached + 2 < static_cast<double>(count()))
      all.push_back(fmt::format("{} ends after {} of its {} frames", path_.string(), done_, count()));
    if (const std::int64_t harmed = damaged_ + (all.empty() ? lost() : 0); harmed > 0)
      all.push_back(fmt::format("{}: {} frame(s) are damaged", path_.string(), harmed));
    return all;
  }

 private:
  static int require(int status) {
    if (status < 0) refuse("it is damaged, or not a video that can be decoded: {}", explain(status));
    return status;
  }

  void feed() {
    const bool more = av_read_frame(file_.get(), packet_.get()) >= 0;
    if (!more) avcodec_send_packet(codec_.get(), nullptr);
    if (more && packet_->stream_index == stream_->index) {
      ++packets_;
      damaged_ += avcodec_send_packet(codec_.get(), packet_.get()) < 0 || (packet_->flags & AV_PKT_FLAG_CORRUPT);
    }
    av_packet_unref(packet_.get());
  }

  /// An AVI's reader passes over a frame whose header is destroyed, and only the index tells of it.
  std::int64_t lost() const {
#if LIBAVFORMAT_VERSION_INT >= AV_VERSION_INT(58, 78, 100)
    const std::int64_t indexed = avformat_index_get_entries_count(stream_);
#else
    const std::int64_t indexed = stream_->nb_index_entries;
#endif
    const bool is_avi = file_->iformat->name == std::string_view("avi");
    return ended_ && is_avi ? std::max<std::int64_t>(indexed - packets_, 0) : 0;
  }

  double pixel_aspect() const {
    const double stated = av_q2d(av_guess_sample_aspect_ratio(file_.get(), stream_, frame_.get()));
    return !(stated > 0) ? 1 : orientation_of(*stream_) > 4 ? 1 / stated : stated;
  }

  /// Grey stays grey, and more than 8 bits become 16.
  HostArray picture_of(const AVFrame& frame) {
    const auto format = static_cast<AVPixelFormat>(frame.format);
    const AVPixFmtDescriptor& layout = *av_pix_fmt_desc_get(format);
    const bool grey = layout.nb_components <= 2 && !(layout.flags & AV_PIX_FMT_FLAG_PAL),
               deep = layout.comp[0].depth > 8;
    ArraySpec spec{deep ? DType::uint16 : DType::uint8, {frame.height, frame.width}};
    if (!grey) spec.shape.push_back(3);
    // Grey counts keep their values, which the scaler would stretch to 16 bits.
    const bool as_is = grey && layout.nb_components == 1 && layout.comp[0].depth >= 8 && layout.comp[0].depth <= 16 &&
                       !(layout.flags & AV_PIX_FMT_FLAG_BE);
    if (!as_is)
      convert(frame, grey ? (deep ? AV_PIX_FMT_GRAY16 : AV_PIX_FMT_GRAY8) : deep ? AV_PIX_FMT_RGB48 : AV_PIX_FMT_RGB24);
    const AVFrame& source = as_is ? frame : *converted_;
    HostArray picture(spec);
    const std::size_t row = spec.bytes() / frame.height;
    for (std::int64_t y = 0; y < frame.height; ++y)
      std::memcpy(&picture.bytes()[y * row], source.data[0] + y * source.linesize[0], row);
    return picture;
  }

  void convert(const AVFrame& frame, AVPixelFormat format) {
    if (converted_->width != frame.width || converted_->height != frame.height || converted_->format != format) {
      av_frame_unref(converted_.get());
      converted_->width = frame.width;
      converted_->height = frame.height;
      converted_->format = format;
      require(av_frame_get_buffer(converted_.get(), 0));
    }
    scaler_.reset(sws_getCachedContext(scaler_.release(), frame.width, frame.height,
                                       static_cast<AVPixelFormat>(frame.format), frame.width, frame.height, format,
                                       SWS_BICUBIC, nullptr, nullptr, nullptr));
    if (!scaler_) refuse("its pixel format cannot be converted");
    if (!full_range_) full_range_ = has_full_range(frame);
    const int* matrix = sws_getCoefficients(frame.colorspace);
    constexpr int unchanged = 1 << 16;
    sws_setColorspaceDetails(scaler_.get(), matrix, *full_range_, matrix, 1, 0, unchanged, unchanged);
    sws_scale(scaler_.get(), frame.data, frame.linesize, 0, frame.height, converted_->data, converted_->linesize);
  }

  Path path_;
  std::optional<bool> full_range_;
  std::shared_ptr<AVFormatContext> file_;
  AVStream* stream_ = nullptr;
  Owned<AVCodecContext> codec_;
  Owned<AVPacket> packet_{av_packet_alloc()};
  Owned<AVFrame> frame_{av_frame_alloc()}, converted_{av_frame_alloc()};
  Owned<SwsContext> scaler_;
  std::int64_t done_ = 0, packets_ = 0, damaged_ = 0;
  double start_ = 0, last_ = 0;
  bool ended_ = false;
};

}  // namespace

Video open(const Path& path) {
  const auto decoder = std::make_shared<Decoder>(path);
  return {.frames = decoder->count(),
          .frames_per_second = decoder->rate(),
          .files = {path},
          .next_frame = std::bind_front(&Decoder::next, decoder),
          .warnings = std::bind_front(&Decoder::warnings, decoder),
          .plays_in_time = true};
}

extern "C" const VideoModule opticl_video{recognises, open, create};

}  // namespace opticl::io::ffmpeg
