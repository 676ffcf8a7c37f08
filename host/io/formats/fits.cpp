#include <opticl/fail.hpp>
#include <opticl/integers.hpp>

#include "io/formats.hpp"

#if OPTICL_WITH_FITS
#include <fitsio.h>
#include <fmt/format.h>

#include <array>
#include <charconv>
#include <cmath>
#include <cstring>
#include <utility>

#include "platform/parallel.hpp"

namespace opticl::io {
namespace {

constexpr std::int64_t block_bytes = 2880;

struct FitsType {
  int bitpix;
  int code;
};

/// In the order of DType, less the complex ones.
constexpr std::array<FitsType, 10> fits_types{{{BYTE_IMG, TBYTE},
                                               {SBYTE_IMG, TSBYTE},
                                               {USHORT_IMG, TUSHORT},
                                               {SHORT_IMG, TSHORT},
                                               {ULONG_IMG, TUINT},
                                               {LONG_IMG, TINT},
                                               {ULONGLONG_IMG, TULONGLONG},
                                               {LONGLONG_IMG, TLONGLONG},
                                               {FLOAT_IMG, TFLOAT},
                                               {DOUBLE_IMG, TDOUBLE}}};

FitsType fits_type(DType dtype) { return fits_types.at(static_cast<int>(dtype)); }

DType dtype_of_bitpix(int bitpix) {
  for (std::size_t i = 0; i < fits_types.size(); ++i) {
    if (fits_types[i].bitpix == bitpix) return static_cast<DType>(i);
  }
  refuse("BITPIX {} is not valid", bitpix);
}

std::string explain(int status) {
  std::array<char, FLEN_STATUS> text{};
  fits_get_errstatus(status, text.data());
  fits_clear_errmsg();
  return text.data();
}

/// CFITSIO calls do nothing once `status` is set, so it is checked only where a result is about to be used.
struct Fits {
  fitsfile* file = nullptr;
  int status = 0;
  /// For a file that is read from memory.
  OpenFile source;
  std::string padded;
  void* memory = nullptr;
  std::size_t memory_size = 0;

  Fits() = default;
  Fits(const Fits&) = delete;
  Fits& operator=(const Fits&) = delete;
  ~Fits() {
    int ignored = 0;
    if (file) fits_close_file(file, &ignored);
  }

  void check() const {
    if (status != 0) refuse("the FITS file is truncated or damaged: {}", explain(status));
  }
};

bool at_image(Fits& fits) {
  int type = 0;
  int rank = 0;
  fits_get_hdu_type(fits.file, &type, &fits.status);
  if (type == IMAGE_HDU) fits_get_img_dim(fits.file, &rank, &fits.status);
  fits.check();
  return rank > 0;
}

void move_to_image(Fits& fits, std::string extension) {
  if (extension.empty()) {
    while (!at_image(fits)) {
      if (fits_movrel_hdu(fits.file, 1, nullptr, &fits.status) == END_OF_FILE) refuse("it holds no image");
    }
    return;
  }
  if (extension.find_first_not_of("0123456789") == extension.npos) {
    fits_movabs_hdu(fits.file, std::min(parsed<int>(extension), 1 << 30) + 1, nullptr, &fits.status);
  } else {
    fits_movnam_hdu(fits.file, ANY_HDU, extension.data(), 0, &fits.status);
  }
  if (fits.status != 0 || !at_image(fits)) refuse("it has no image in an extension {}", extension);
}

/// Keywords that describe how the values are stored, and would be wrong beside any others.
bool describes_storage(char* record, const std::string& key) {
  const int group = fits_get_keyclass(record);
  return group <= TYP_RANG_KEY || group == TYP_HDUID_KEY || group == TYP_CKSUM_KEY || key == "LONGSTRN" ||
         key == "CONTINUE" || key.empty();
}

/// CFITSIO aborts at an integer that is too long, so numbers are parsed here. Such a one stays as its digits.
decltype(Card::value) number_in_card(std::string text, bool whole) {
  std::ranges::replace(text, 'D', 'E');
  const char *first = text.data() + text.starts_with('+'), *last = text.data() + text.size();
  if (std::int64_t value = 0; whole && std::from_chars(first, last, value).ec == std::errc()) return value;
  double value = 0;
  const auto [end, error] = std::from_chars(first, last, value);
  if (!whole && error == std::errc() && end == last) return value;
  return text;
}

/// CFITSIO reads the keywords of a unit's layout by itself, so they are looked at first.
class LayoutCheck {
 public:
  explicit LayoutCheck(const InputFile& file) {
    for (std::int64_t at = 0; at < file.size();) {
      const std::string block = file.text(at, block_bytes);
      at += block_bytes;
      if (numbers_.empty() && !block.starts_with("SIMPLE") && !block.starts_with("XTENSION")) return;
      if (ends_header(block)) at += round_up(static_cast<std::int64_t>(std::min(take_data_bytes(), 1e18)), block_bytes);
    }
  }

 private:
  bool ends_header(std::string_view block) {
    constexpr std::size_t card_bytes = 80;
    constexpr std::size_t most_digits = 20;
    numbers_.emplace("", 0);
    for (; block.size() >= card_bytes; block.remove_prefix(card_bytes)) {
      const std::string key(trimmed(block.substr(0, 8)));
      if (key == "END") return true;
      std::string record(block.substr(0, card_bytes));
      const std::string_view value = split(block.substr(9, card_bytes - 9), "/")[0];
      const bool whole = !value.empty() && value.find_first_not_of("+-0123456789") == value.npos;
      if (!whole || !lays_out(record, key)) continue;
      if (value.size() > most_digits) refuse("its header is damaged: {} is {}", key, value);
      numbers_[key] = std::strtod(std::string(value).c_str(), nullptr);
    }
    return false;
  }

  static bool lays_out(std::string& record, const std::string& key) {
    const int group = fits_get_keyclass(record.data());
    return group <= TYP_DIM_KEY || group == TYP_HDUID_KEY || key.starts_with("ZVAL") || key.starts_with("ZDITHER");
  }

  double take_data_bytes() {
    auto numbers = std::exchange(numbers_, {});
    double count = numbers["NAXIS"] > 0 ? 1 : 0;
    for (int axis = 1; axis <= std::min(numbers["NAXIS"], 999.0); ++axis)
      count *= numbers[fmt::format("NAXIS{}", axis)];
    return std::max(std::abs(numbers["BITPIX"]) / 8 * (count + numbers["PCOUNT"]), 0.0);
  }

  /// Of the header that is being read.
  std::map<std::string, double> numbers_;
};

/// Adds the current unit's keywords. One that cannot be parsed is left out, as it does no harm to the image.
void read_cards(fitsfile* file, Header& header) {
  int count = 0;
  int status = 0;
  fits_get_hdrspace(file, &count, nullptr, &status);
  for (int i = 1; i <= count; ++i) {
    std::array<char, FLEN_CARD> record{}, key{}, text{}, comment{};
    status = 0;
    fits_read_record(file, i, record.data(), &status);
    fits_read_keyn(file, i, key.data(), text.data(), comment.data(), &status);
    Card card{key.data(), {}, comment.data()};
    if (status != 0 || describes_storage(record.data(), card.key)) continue;
    char type = 0;
    if (text[0] != 0) {
      fits_get_keytype(text.data(), &type, &status);
      std::erase_if(header, [&](const Card& other) { return other.key == card.key; });
    }
    if (type == 'L') card.value = text[0] == 'T';
    if (type == 'I' || type == 'F') card.value = number_in_card(text.data(), type == 'I');
    if (char* whole = nullptr; type == 'C' && fits_read_key_longstr(file, key.data(), &whole, nullptr, &status) == 0) {
      card.value = std::string(whole);
      fits_free_memory(whole, &status);
    }
    if (status == 0) header.push_back(std::move(card));
  }
}

void write_card(Fits& fits, const Card& card) {
  const char* key = card.key.c_str();
  const char* comment = card.comment.c_str();
  int status = 0;  // a keyword that FITS forbids is dropped, rather than the result
  if (card.key == "COMMENT") {
    fits_write_comment(fits.file, comment, &status);
  } else if (card.key == "HISTORY") {
    fits_write_history(fits.file, comment, &status);
  } else if (const auto* flag = std::get_if<bool>(&card.value)) {
    fits_update_key_log(fits.file, key, *flag, comment, &status);
  } else if (const auto* whole = std::get_if<std::int64_t>(&card.value)) {
    fits_update_key_lng(fits.file, key, *whole, comment, &status);
  } else if (const auto* real = std::get_if<double>(&card.value)) {
    fits_update_key_dbl(fits.file, key, *real,
                        parsed<double>(fmt::format("{:.15g}", std::isfinite(*real) ? *real : 0)) == *real ? -15 : -17,
                        comment, &status);
  } else if (const auto* text = std::get_if<std::string>(&card.value)) {
    fits_update_key_longstr(fits.file, key, text->c_str(), comment, &status);
  } else {
    fits_update_key_null(fits.file, key, comment, &status);
  }
}

/// The header with the warnings after those that it has already, and with BLANK for integers that have a nodata value.
Header cards_of(const Outgoing& data) {
  Metadata metadata = data.metadata;
  // Where channels come first, the axes of a voxel's size count from the second.
  if (metadata.voxel && data.colour) metadata.last_axis = LastAxis::channels;
  Header header = fits_cards(metadata);
  int number = 1;
  for (const std::string& warning : data.warnings) {
    while (find_card(header, fmt::format("WARN{}", number))) ++number;
    header.push_back({fmt::format("WARN{}", number), warning});
  }
  if (const auto nodata = metadata.band(0).nodata;
      nodata && std::abs(*nodata) < 0x1p53 && is_integer(data.spec.dtype) && size_of(data.spec.dtype) < 8) {
    // BLANK is the stored value, before BZERO is added.
    constexpr std::array<std::int64_t, 6> zeros{0, -128, 32768, 0, 2147483648, 0};
    header.push_back({"BLANK", static_cast<std::int64_t>(*nodata) - zeros.at(static_cast<int>(data.spec.dtype))});
  }
  return header;
}

/// The size of the table that holds a compressed image, without padding.
double table_bytes(Fits& fits) {
  const auto number = [&](const char* key) {
    double value = 0;
    fits_read_key_dbl(fits.file, key, &value, nullptr, &fits.status);
    return value;
  };
  return number("NAXIS1") * number("NAXIS2") + number("PCOUNT");
}

/// Plain integers and floats, and unsigned integers by their usual offset, are read on all cores.
std::optional<Stored> open_unscaled(const OpenFile& file, std::int64_t start, const ArraySpec& spec, int stored_bitpix,
                                    fitsfile* unit) {
  const auto number = [&](const char* key, double otherwise) {
    int status = 0;
    fits_read_key_dbl(unit, key, &otherwise, nullptr, &status);
    return otherwise;
  };
  const double zero = number("BZERO", 0);
  if (number("BSCALE", 1) != 1 || size_of(spec.dtype) * 8 != std::abs(stored_bitpix)) return {};
  if (zero == 0) return open_plain(file, start, spec, true);
  if (spec.dtype != DType::uint16 || zero != 32768) return {};
  Stored stored = open_plain(file, start, spec, false);
  stored.read = [as_stored = stored.read](int first, const HostArray& slices) {
    as_stored(first, slices);
    const auto values = slices.values<std::uint16_t>();
    parallel_ranges(values.size(), [&](std::size_t from, std::size_t end) {
      for (std::uint16_t& value : values.subspan(from, end - from)) value = __builtin_bswap16(value) ^ 0x8000;
    });
  };
  return stored;
}

Stored open_values(const std::shared_ptr<Fits>& fits, ArraySpec spec, bool may_have_blanks) {
  if (may_have_blanks && is_integer(spec.dtype)) spec.dtype = size_of(spec.dtype) > 2 ? DType::float64 : DType::float32;
  // Plain floats need no such search, which would also turn their infinities into NaN.
  const bool search =
      !is_integer(spec.dtype) && (may_have_blanks || fits_is_compressed_image(fits->file, &fits->status));
  return {spec,
          [=](int first, const HostArray& slices) {
            float single = NAN;
            double wide = NAN;
            void* blank = spec.dtype == DType::float32 ? static_cast<void*>(&single) : &wide;
            int found = 0;
            fits_read_img(fits->file, fits_type(spec.dtype).code, 1 + first * (spec.count() / spec.shape[0]),
                          slices.spec().count(), search ? blank : nullptr, slices.bytes().data(), &found,
                          &fits->status);
            fits->check();
          },
          true};
}

std::shared_ptr<Fits> open_in_cfitsio(const OpenFile& file) {
  const LayoutCheck checked(*file);
  auto owner = std::make_shared<Fits>();
  Fits& fits = *owner;
  // Some cameras leave out the last block's padding, which CFITSIO insists on.
  const bool is_padded = file->size() % block_bytes == 0;
  if (is_padded && file->unpacked().empty()) {
    fits_open_diskfile(&fits.file, std::filesystem::absolute(file->path()).string().c_str(), READONLY, &fits.status);
  } else {
    fits.source = file;
    fits.memory_size = round_up(file->size(), block_bytes);
    if (!is_padded) fits.padded = file->text(0, file->size()).append(fits.memory_size - file->size(), '\0');
    fits.memory = is_padded ? const_cast<char*>(file->unpacked().data()) : fits.padded.data();
    fits_open_memfile(&fits.file, "memory", READONLY, &fits.memory, &fits.memory_size, 0, nullptr, &fits.status);
  }
  fits.check();
  return owner;
}

/// Has CFITSIO give the values as they are stored, and returns their scale. The usual offset of unsigned integers is
/// part of their type, and stays.
Band unscale(Fits& fits, int stored_bitpix) {
  Band band;
  int status = 0;
  fits_read_key_dbl(fits.file, "BSCALE", &band.scale, nullptr, &status);
  fits_read_key_dbl(fits.file, "BZERO", &band.offset, nullptr, &(status = 0));
  const double sign_offset = stored_bitpix == BYTE_IMG ? -128 : std::ldexp(1, stored_bitpix - 1);
  if (!band.is_scaled() || (band.scale == 1 && band.offset == sign_offset)) return {};
  fits_set_bscale(fits.file, 1, 0, &fits.status);
  return band;
}

}  // namespace

Stored open_fits(const OpenFile& opened, const std::string& extension, Scaling scaling) {
  const InputFile& file = *opened;
  const auto owner = open_in_cfitsio(opened);
  Fits& fits = *owner;
  Header header;
  read_cards(fits.file, header);
  move_to_image(fits, extension);
  if (int unit = 0; fits_get_hdu_num(fits.file, &unit) > 1) read_cards(fits.file, header);

  constexpr int most_axes = 16;
  std::array<LONGLONG, most_axes> lengths{};
  int stored_bitpix = 0, bitpix = 0, rank = 0;
  LONGLONG start = 0;
  fits_get_img_paramll(fits.file, most_axes, &stored_bitpix, &rank, lengths.data(), &fits.status);
  fits_get_img_equivtype(fits.file, &bitpix, &fits.status);
  fits_get_hduaddrll(fits.file, nullptr, &start, nullptr, &fits.status);
  fits.check();
  if (rank > most_axes) refuse("it has more than {} axes", most_axes);
  const ArraySpec stored{dtype_of_bitpix(stored_bitpix), checked_shape({lengths.rend() - rank, lengths.rend()})};
  const bool tiled = fits_is_compressed_image(fits.file, &fits.status);
  if (!tiled || stored.bytes() / best_compression > file.size()) file.expect(start, stored);
  if (tiled && static_cast<double>(file.size() - start) < table_bytes(fits)) {
    refuse("the file is truncated: its compressed data end early");
  }
  const Band scale = scaling == Scaling::ignored ? unscale(fits, stored_bitpix) : Band();
  const ArraySpec spec = scale.is_scaled() ? stored : ArraySpec{dtype_of_bitpix(bitpix), stored.shape};
  int status = 0;
  LONGLONG blank = 0;
  const bool may_have_blanks = fits_read_key_lnglng(fits.file, "BLANK", &blank, nullptr, &status) == 0;
  const auto plain =
      tiled || may_have_blanks ? std::nullopt : open_unscaled(opened, start, spec, stored_bitpix, fits.file);
  Stored result = plain ? *plain : open_values(owner, spec, may_have_blanks);
  result.metadata = from_fits_cards(header);
  result.colour = rank > 2 && result.metadata.last_axis == LastAxis::channels;
  if (scale.is_scaled()) result.metadata.bands = {scale};
  return result;
}

void write_fits(const Path& path, const Outgoing& data) {
  const ArraySpec& spec = data.spec;
  if (is_complex(spec.dtype)) refuse("FITS images cannot be complex; use .npy");
  std::vector<LONGLONG> lengths(spec.shape.rbegin(), spec.shape.rend());
  const FitsType type = fits_type(spec.dtype);
  Fits fits;
  fits_create_diskfile(&fits.file, std::filesystem::absolute(path).string().c_str(), &fits.status);
  fits_create_imgll(fits.file, type.bitpix, spec.rank(), lengths.data(), &fits.status);
  for (const Card& card : cards_of(data)) {
    if (fits.status == 0) write_card(fits, card);
  }
  LONGLONG written = 0;
  data.each_piece([&](const HostArray& piece) {
    fits_write_img(fits.file, type.code, 1 + written, piece.spec().count(), piece.bytes().data(), &fits.status);
    written += piece.spec().count();
  });
  if (fits.file) fits_close_file(std::exchange(fits.file, nullptr), &fits.status);
  // CFITSIO does not notice every failure of its last write.
  std::error_code ignored;
  const auto size = static_cast<std::int64_t>(std::filesystem::file_size(path, ignored));
  if (fits.status == 0 && (size % block_bytes != 0 || size <= spec.bytes())) fits.status = WRITE_ERROR;
  if (fits.status != 0) fail("{}: {}", explain(fits.status), std::strerror(errno));
}

}  // namespace opticl::io

#else

namespace opticl::io {
namespace {

[[noreturn]] void missing() { refuse("this build has no FITS support; install libcfitsio-dev and build again"); }

}  // namespace

Stored open_fits(const OpenFile&, const std::string&, Scaling) { missing(); }
void write_fits(const Path&, const Outgoing&) { missing(); }

}  // namespace opticl::io

#endif
