#pragma once

#include <cstring>
#include <opticl/device.hpp>

/// Tables of plain structs on the device, one row each. Their fields must be 32 bits wide, so that a kernel's struct
/// has the same layout.
namespace opticl {

template <class Record>
ArraySpec records_spec(std::int64_t count) {
  static_assert(std::is_trivially_copyable_v<Record> && alignof(Record) == 4);
  return {DType::int32, {static_cast<int>(count), sizeof(Record) / 4}};
}

template <class Record>
std::span<Record> records_of(const HostArray& table) {
  return {reinterpret_cast<Record*>(table.bytes().data()), table.bytes().size() / sizeof(Record)};
}

template <class Record>
DeviceArray allocate_records(const Device& device, std::int64_t count) {
  return device.allocate(records_spec<Record>(count));
}

template <class Record>
DeviceArray put_records(const Device& device, const std::vector<Record>& records) {
  const HostArray table(records_spec<Record>(records.size()));
  std::copy(records.begin(), records.end(), records_of<Record>(table).begin());
  return device.put(table);
}

/// Waits for the queue's work.
template <class Record>
std::vector<Record> fetch_records(Queue& queue, const DeviceArray& array) {
  const HostArray table = queue.fetch(array);
  return {records_of<Record>(table).begin(), records_of<Record>(table).end()};
}

}  // namespace opticl
