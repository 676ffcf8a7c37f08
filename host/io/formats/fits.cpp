#include <opticl/fail.hpp>
#include <opticl/integers.hpp>

#include "io/formats.hpp"

#if OPTICL_WITH_FITS
#include <fitsio.h>
#include <fmt/format.h>

#include <array>
#include <cmath>
#include <cstring>
#include <opticl/parameter.hpp>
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
    const auto value = [&](int code, auto number) {
      fits_read_key(file, code, key.data(), &number, nullptr, &status);
      return number;
    };
    if (type == 'L') card.value = text[0] == 'T';
    if (type == 'I') card.value = value(TLONGLONG, std::int64_t{});
    if (type == 'F') card.value = value(TDOUBLE, 0.0);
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
  Header header = data.header;
  int number = 1;
  for (const std::string& warning : data.warnings) {
    while (find_card(header, fmt::format("WARN{}", number))) ++number;
    header.push_back({fmt::format("WARN{}", number), warning});
  }
  if (const auto nodata = header_number(header, {"NODATA1"});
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

}  // namespace

Stored open_fits(const OpenFile& opened, const std::string& extension) {
  const InputFile& file = *opened;
  const bool gzipped = file.text(0, 1) == "\x1f";
  const auto owner = std::make_shared<Fits>();
  Fits& fits = *owner;
  if (gzipped || file.size() % block_bytes == 0) {
    fits_open_diskfile(&fits.file, std::filesystem::absolute(file.path()).c_str(), READONLY, &fits.status);
  } else {  // some cameras leave out the last block's padding, which CFITSIO insists on
    fits.padded = file.text(0, file.size());
    fits.padded.resize(fits.memory_size = round_up(file.size(), block_bytes));
    fits.memory = fits.padded.data();
    fits_open_memfile(&fits.file, "padded", READONLY, &fits.memory, &fits.memory_size, 0, nullptr, &fits.status);
  }
  fits.check();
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
  if ((!tiled && !gzipped) || stored.bytes() / best_compression > file.size()) file.expect(start, stored);
  if (tiled && !gzipped && static_cast<double>(file.size() - start) < table_bytes(fits)) {
    refuse("the file is truncated: its compressed data end early");
  }
  const ArraySpec spec{dtype_of_bitpix(bitpix), stored.shape};
  int status = 0;
  LONGLONG blank = 0;
  const bool may_have_blanks = fits_read_key_lnglng(fits.file, "BLANK", &blank, nullptr, &status) == 0;
  const auto plain =
      tiled || gzipped || may_have_blanks ? std::nullopt : open_unscaled(opened, start, spec, stored_bitpix, fits.file);
  Stored result = plain ? *plain : open_values(owner, spec, may_have_blanks);
  result.colour = rank > 2 && last_axis_of(header) == LastAxis::channels;
  result.header = header;
  return result;
}

void write_fits(const Path& path, const Outgoing& data) {
  const ArraySpec& spec = data.spec;
  if (is_complex(spec.dtype)) refuse("FITS images cannot be complex; use .npy");
  std::vector<LONGLONG> lengths(spec.shape.rbegin(), spec.shape.rend());
  const FitsType type = fits_type(spec.dtype);
  Fits fits;
  fits_create_diskfile(&fits.file, std::filesystem::absolute(path).c_str(), &fits.status);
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

Stored open_fits(const OpenFile&, const std::string&) { missing(); }
void write_fits(const Path&, const Outgoing&) { missing(); }

}  // namespace opticl::io

#endif
