#pragma once

extern "C" {
#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>
#include <libavutil/display.h>
#include <libavutil/pixdesc.h>
#include <libswscale/swscale.h>
}

#include "io/modules.hpp"

namespace opticl::io::ffmpeg {

struct Free {
  void operator()(AVCodecContext* codec) const { avcodec_free_context(&codec); }
  void operator()(AVFrame* frame) const { av_frame_free(&frame); }
  void operator()(AVPacket* packet) const { av_packet_free(&packet); }
  void operator()(SwsContext* scaler) const { sws_freeContext(scaler); }
};

template <class T>
using Owned = std::unique_ptr<T, Free>;

inline std::string explain(int status) {
  std::array<char, AV_ERROR_MAX_STRING_SIZE> text{};
  av_strerror(status, text.data(), text.size());
  return text.data();
}

/// So that no name is taken for a network address.
inline std::string url_of(const Path& path) { return "file:" + std::filesystem::absolute(path).string(); }

Video open(const Path& path);
VideoSink create(const Path& path, const ArraySpec& picture, double frames_per_second, double pixel_aspect);

}  // namespace opticl::io::ffmpeg
