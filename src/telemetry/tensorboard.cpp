#include "nlptrain/telemetry/tensorboard.h"

#include <fmt/format.h>

#include <bit>
#include <boost/crc.hpp>
#include <chrono>

#include "nlptrain/core/system.h"

namespace nlptrain::telemetry {
namespace {

// The few Protocol Buffers encodings that an event needs; the library would bring a code generator.
template <class Value>
std::string bytes_of(Value value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

std::string varint(std::uint64_t value) {
  std::string bytes;
  for (; value >= 0x80U; value >>= 7U) bytes += static_cast<char>(value | 0x80U);
  return bytes + static_cast<char>(value);
}

std::string integer_field(unsigned number, std::uint64_t value) {
  return varint(number << 3U) + varint(value);
}
std::string double_field(unsigned number, double value) {
  return varint(number << 3U | 1U) + bytes_of(value);
}
std::string float_field(unsigned number, float value) {
  return varint(number << 3U | 5U) + bytes_of(value);
}
std::string bytes_field(unsigned number, const std::string& value) {
  return varint(number << 3U | 2U) + varint(value.size()) + value;
}

// Field numbers of TensorBoard's Event, Summary, Summary.Value and SessionLog messages.
constexpr unsigned kEventWallTime = 1;
constexpr unsigned kEventStep = 2;
constexpr unsigned kEventFileVersion = 3;
constexpr unsigned kEventSummary = 5;
constexpr unsigned kEventSessionLog = 7;
constexpr unsigned kSummaryValue = 1;
constexpr unsigned kValueTag = 1;
constexpr unsigned kValueNumber = 2;
constexpr unsigned kSessionStatus = 1;
constexpr unsigned kStatusStart = 1;

std::string with_checksum(const std::string& bytes) {
  boost::crc_optimal<32, 0x1edc6f41, 0xffffffff, 0xffffffff, true, true> castagnoli;
  castagnoli.process_bytes(bytes.data(), bytes.size());
  return bytes +
         bytes_of(std::rotr(static_cast<std::uint32_t>(castagnoli.checksum()), 15) + 0xa282ead8U);
}

double now() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

// Readers take the files in the order of their names.
fs::path new_file_in(const fs::path& folder) {
  fs::create_directories(folder);
  return folder / fmt::format("events.out.tfevents.{:.6f}.{}", now(), host_name());
}

}  // namespace

TensorBoardWriter::TensorBoardWriter(const fs::path& folder, std::int64_t first_step)
    : file_(new_file_in(folder)) {
  write_event(0, bytes_field(kEventFileVersion, "brain.Event:2"));
  write_event(first_step,
              bytes_field(kEventSessionLog, integer_field(kSessionStatus, kStatusStart)));
}

void TensorBoardWriter::add_scalar(const std::string& tag, std::int64_t step, double value) {
  const std::string entry =
      bytes_field(kValueTag, tag) + float_field(kValueNumber, static_cast<float>(value));
  write_event(step, bytes_field(kEventSummary, bytes_field(kSummaryValue, entry)));
}

void TensorBoardWriter::write_event(std::int64_t step, const std::string& payload) {
  const std::string event =
      double_field(kEventWallTime, now()) + integer_field(kEventStep, step) + payload;
  file_.write(with_checksum(bytes_of<std::uint64_t>(event.size())) + with_checksum(event));
}

}  // namespace nlptrain::telemetry
