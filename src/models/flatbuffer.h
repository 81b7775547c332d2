#pragma once

#include <flatbuffers/flatbuffers.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

// Reads FlatBuffers by the numbers of their fields.
namespace opline::flat {

using Table = const flatbuffers::Table*;

// Thrown by File.
struct Damaged {};

// Checks each part of the file as it is read. Parts can be shared, so a small file could describe
// a huge model: it also limits how much is read.
class File {
 public:
  // The weights of a model over 2 GiB lie behind its tables.
  explicit File(std::string_view bytes)
      : begin_(reinterpret_cast<const std::uint8_t*>(bytes.data())),
        verifier_(begin_, std::min<std::size_t>(bytes.size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1), 64,
                  UINT32_MAX),
        allowance_(8 * bytes.size()) {}

  Table Root() { return TableAt(0); }

  template <typename T>
  T Scalar(Table table, int field, T usual = 0) {
    if (table == nullptr) return usual;
    Require(table->VerifyField<T>(verifier_, Slot(field), sizeof(T)));
    return table->GetField<T>(Slot(field), usual);
  }

  Table Child(Table table, int field) {
    const std::uint8_t* at = table != nullptr ? table->GetAddressOf(Slot(field)) : nullptr;
    return at != nullptr ? TableAt(at - begin_) : nullptr;
  }

  // It reads none of the elements.
  template <typename T>
  const flatbuffers::Vector<T>* List(Table table, int field) {
    if (table == nullptr) return nullptr;
    Require(table->VerifyOffset(verifier_, Slot(field)));
    const auto* list = table->GetPointer<const flatbuffers::Vector<T>*>(Slot(field));
    Require(verifier_.VerifyVector(list));
    return list != nullptr && list->size() > 0 ? list : nullptr;
  }

  template <typename T, typename Out = std::vector<T>>
  Out Values(Table table, int field) {
    const auto* list = List<T>(table, field);
    if (list == nullptr) return {};
    Spend(list->size() * sizeof(T));
    // Writers do not always align eight-byte elements.
    Out values(list->size(), 0);
    for (std::size_t i = 0; i < values.size(); ++i) {
      T value;
      std::memcpy(&value, list->Data() + i * sizeof(T), sizeof(T));
      values[i] = value;
    }
    return values;
  }

  std::string Text(Table table, int field) { return Values<char, std::string>(table, field); }

  std::vector<Table> Children(Table table, int field) {
    const auto* list = List<flatbuffers::uoffset_t>(table, field);
    std::vector<Table> tables;
    for (std::size_t i = 0; list != nullptr && i < list->size(); ++i)
      tables.push_back(TableAt(list->Data() - begin_ + i * sizeof(flatbuffers::uoffset_t)));
    return tables;
  }

  std::vector<std::string> Texts(Table table, int field) {
    const auto* list = List<flatbuffers::uoffset_t>(table, field);
    std::vector<std::string> texts;
    for (std::size_t i = 0; list != nullptr && i < list->size(); ++i) {
      const std::size_t reference = list->Data() - begin_ + i * sizeof(flatbuffers::uoffset_t);
      const flatbuffers::uoffset_t offset = verifier_.VerifyOffset(reference);
      const auto* text = reinterpret_cast<const flatbuffers::String*>(begin_ + reference + offset);
      Require(offset != 0 && verifier_.VerifyString(text));
      Spend(text->size() + sizeof(offset));
      texts.push_back(text->str());
    }
    return texts;
  }

  // Where a scalar lies. Null if it is left out for having its usual value.
  static const void* AddressOf(Table table, int field) { return table->GetAddressOf(Slot(field)); }

  void Spend(std::size_t bytes) {
    Require(bytes <= allowance_);
    allowance_ -= bytes;
  }

  static void Require(bool holds) {
    if (!holds) throw Damaged();
  }

 private:
  static flatbuffers::voffset_t Slot(int field) {
    return flatbuffers::FieldIndexToOffset(static_cast<flatbuffers::voffset_t>(field));
  }

  Table TableAt(std::size_t reference) {
    constexpr std::size_t kSmallestTable = 32;
    Spend(kSmallestTable);
    const flatbuffers::uoffset_t offset = verifier_.VerifyOffset(reference);
    const auto* table = reinterpret_cast<Table>(begin_ + reference + offset);
    Require(offset != 0 && table->VerifyTableStart(verifier_) && verifier_.EndTable());
    return table;
  }

  const std::uint8_t* begin_;
  flatbuffers::Verifier verifier_;
  std::size_t allowance_;
};

}  // namespace opline::flat
