#pragma once

#include <cstring>
#include <opticl/device.hpp>

namespace opticl {

/// Copies a table of plain structs to the device, one row each. Their fields must be 32 bits wide, so that a kernel's
/// struct has the same layout.
template <class Record>
DeviceArray put_records(const Device& device, const std::vector<Record>& records) {
  static_assert(std::is_trivially_copyable_v<Record> && alignof(Record) == 4);
  const HostArray table(DType::int32, {static_cast<int>(records.size()), sizeof(Record) / 4});
  std::memcpy(table.bytes().data(), records.data(), table.bytes().size());
  return device.put(table);
}

}  // namespace opticl
