#pragma once

#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

// Protocol Buffers for our own messages. A message is a struct that numbers its members:
//
//   static void Fields(auto& self, auto field) { field(1, self.name), field(2, self.shape); }
//
// Signed integers are sint64, and vectors of integers are packed. Unknown fields are skipped.
namespace opline::proto {

inline std::string_view View(protozero::pbf_reader& reader) {
  if (reader.wire_type() != protozero::pbf_wire_type::length_delimited) {
    throw protozero::unknown_pbf_wire_type_exception();
  }
  const protozero::data_view view = reader.get_view();
  return {view.data(), view.size()};
}

inline std::uint64_t Varint(protozero::pbf_reader& reader) {
  if (reader.wire_type() != protozero::pbf_wire_type::varint) {
    throw protozero::unknown_pbf_wire_type_exception();
  }
  return reader.get_uint64();
}

inline protozero::pbf_reader Reader(std::string_view bytes) { return {bytes.data(), bytes.size()}; }

template <typename T>
std::string Encode(const T& message);

namespace internal {

template <typename T>
concept Integer = std::is_integral_v<T> || std::is_enum_v<T>;
// A decoded view points into the message.
template <typename T>
concept Bytes = std::is_same_v<T, std::string> || std::is_same_v<T, std::string_view>;
template <typename T>
concept Vector = std::is_same_v<T, std::vector<typename T::value_type>>;
template <typename T>
concept Optional = std::is_same_v<T, std::optional<typename T::value_type>>;

template <Integer T>
std::uint64_t ToWire(T value) {
  if constexpr (std::is_signed_v<T>) return protozero::encode_zigzag64(value);
  return static_cast<std::uint64_t>(value);
}

template <Integer T>
T FromWire(std::uint64_t value) {
  if constexpr (std::is_signed_v<T>) return static_cast<T>(protozero::decode_zigzag64(value));
  return static_cast<T>(value);
}

template <typename T>
void Put(protozero::pbf_writer& writer, std::uint32_t tag, const T& value) {
  if constexpr (Integer<T>) {
    writer.add_uint64(tag, ToWire(value));
  } else if constexpr (Bytes<T>) {
    writer.add_bytes(tag, value.data(), value.size());
  } else if constexpr (Optional<T>) {
    if (value) Put(writer, tag, *value);
  } else if constexpr (!Vector<T>) {
    writer.add_message(tag, Encode(value));
  } else if constexpr (Integer<typename T::value_type>) {
    std::string packed;  // Written even when empty: a scalar's shape is not an unknown shape.
    for (const auto element : value) protozero::add_varint_to_buffer(&packed, ToWire(element));
    writer.add_bytes(tag, packed);
  } else {
    for (const auto& element : value) Put(writer, tag, element);
  }
}

template <typename T>
void GetFields(std::string_view bytes, T& message);

template <typename T>
void Get(protozero::pbf_reader& reader, T& value) {
  if constexpr (Integer<T>) {
    value = FromWire<T>(Varint(reader));
  } else if constexpr (Bytes<T>) {
    value = View(reader);
  } else if constexpr (Optional<T>) {
    value = typename T::value_type{};
    Get(reader, *value);
  } else if constexpr (!Vector<T>) {
    GetFields(View(reader), value);
  } else if constexpr (Integer<typename T::value_type>) {
    const std::string_view packed = View(reader);
    const char* end = packed.data() + packed.size();
    for (const char* next = packed.data(); next != end;) {
      value.push_back(FromWire<typename T::value_type>(protozero::decode_varint(&next, end)));
    }
  } else {
    Get(reader, value.emplace_back());
  }
}

template <typename T>
void GetFields(std::string_view bytes, T& message) {
  for (protozero::pbf_reader reader = Reader(bytes); reader.next();) {
    const std::uint32_t found = reader.tag();
    bool known = false;
    T::Fields(message, [&](std::uint32_t tag, auto& member) {
      if (tag != found) return;
      Get(reader, member);
      known = true;
    });
    if (!known) reader.skip();
  }
}

}  // namespace internal

template <typename T>
std::string Encode(const T& message) {
  std::string bytes;
  protozero::pbf_writer writer(bytes);
  T::Fields(message,
            [&](std::uint32_t tag, const auto& member) { internal::Put(writer, tag, member); });
  return bytes;
}

// Empty if the bytes are not such a message.
template <typename T>
std::optional<T> Decode(std::string_view bytes) {
  try {
    T message;
    internal::GetFields(bytes, message);
    return message;
  } catch (const protozero::exception&) {
    return std::nullopt;
  }
}

}  // namespace opline::proto
