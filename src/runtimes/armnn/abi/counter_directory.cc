#include "runtimes/armnn/abi/counter_directory.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

// Three bases apply. A table's offset counts from the body, an entry from its table, and an offset
// within a record from that record.
namespace opline::armnn {
namespace {

constexpr std::size_t kLongestText = 255;
constexpr std::size_t kCounterWords = 8;

std::uint32_t Halves(std::size_t high, std::size_t low = 0) {
  return static_cast<std::uint32_t>(high << 16 | low);
}

std::string TableAndRecords(const std::vector<std::string>& records, const std::string& between,
                            ByteOrder order) {
  Writer table(order);
  std::string all = between;
  for (const std::string& record : records) {
    table.U32(4 * records.size() + all.size());
    all += record;
  }
  return table.bytes + all;
}

// Devices and sets share one sequence of uids, from 1.
struct Group {
  std::size_t uid;
  std::size_t size;  // A device's cores, or how many of a set's counters can run at once.
};
using Groups = std::map<std::string, Group>;

std::string EncodeCounter(const CounterRecord& counter, const Groups& devices, const Groups& sets,
                          ByteOrder order) {
  const auto uid = [](const Groups& groups, const std::string& name) {
    return name.empty() ? 0 : groups.at(name).uid;
  };
  Writer record(order), texts(order);
  const std::size_t step_wise = counter.absolute ? 1 : 0;
  record.U32(Halves(counter.last_uid, counter.uid))
      .U32(Halves(uid(devices, counter.device), uid(sets, counter.set)));
  record.U32(Halves(step_wise, step_wise)).U64(std::bit_cast<std::uint64_t>(counter.multiplier));
  for (const std::string* text : {&counter.name, &counter.description, &counter.unit}) {
    const bool is_absent = text == &counter.unit && text->empty();
    record.U32(is_absent ? 0 : 4 * kCounterWords + texts.bytes.size());
    if (!is_absent) texts.String(*text);
  }
  return record.bytes + texts.bytes;
}

class DirectoryReader {
 public:
  explicit DirectoryReader(const Packet& packet)
      : reader_(packet.reader()), room_(packet.body.size() / (4 * kCounterWords)) {}

  Result<CounterDirectory> Read() && {
    for (const std::size_t header : {0, 8}) {
      ForEachRecord(Word(header) >> 16, Word(header + 4), [&](std::size_t record) {
        (header == 0 ? devices_ : sets_)[Word(record) >> 16] = Text(record, 1);
      });
    }
    ForEachRecord(Word(16) >> 16, Word(20), [&](std::size_t category) {
      const std::string name = Text(category, 2);
      ForEachRecord(Word(category) >> 16, category + Word(category + 4),
                    [&](std::size_t record) { AddCounter(name, record); });
    });
    std::sort(counters_.begin(), counters_.end(),
              [](const auto& a, const auto& b) { return a.uid < b.uid; });
    const auto overlap = [](const CounterRecord& a, const CounterRecord& b) {
      return a.last_uid >= b.uid;
    };
    if (std::adjacent_find(counters_.begin(), counters_.end(), overlap) != counters_.end())
      reader_.Fail("two counters share a uid");
    OPLINE_TRY(reader_.status());
    return std::move(counters_);
  }

 private:
  std::uint32_t Word(std::size_t position) {
    reader_.Seek(position);
    return reader_.U32();
  }

  std::string Text(std::size_t record, std::size_t word) {
    const std::uint32_t offset = Word(record + 4 * word);
    if (offset == 0) return "";
    reader_.Seek(record + offset);
    return std::string(reader_.String(kLongestText));
  }

  void ForEachRecord(std::size_t count, std::size_t table, const auto& visit) {
    for (std::size_t i = 0; i < count && reader_.status(); ++i) visit(table + Word(table + 4 * i));
  }

  void AddCounter(const std::string& category, std::size_t record) {
    if (counters_.size() == room_)
      return reader_.Fail("it lists more counters than it has room for");
    const std::uint32_t uids = Word(record);
    const std::uint32_t groups = reader_.U32();
    const std::uint32_t kinds = reader_.U32();
    const auto multiplier = std::bit_cast<double>(reader_.U64());
    if (uids >> 16 < (uids & 0xFFFF)) reader_.Fail("a counter's last uid comes before its first");
    if (!std::isfinite(multiplier) || multiplier == 0)
      reader_.Fail("a counter's multiplier is not a usable number");
    counters_.push_back({.uid = static_cast<std::uint16_t>(uids),
                         .last_uid = static_cast<std::uint16_t>(uids >> 16),
                         .category = category,
                         .name = Text(record, 5),
                         .description = Text(record, 6),
                         .unit = Text(record, 7),
                         .device = devices_[groups >> 16],
                         .set = sets_[groups & 0xFFFF],
                         .absolute = kinds >> 16 != 0,
                         .multiplier = multiplier});
  }

  Reader reader_;
  std::size_t room_;
  std::map<std::uint32_t, std::string> devices_;
  std::map<std::uint32_t, std::string> sets_;
  CounterDirectory counters_;
};

}  // namespace

std::string Encode(const CounterDirectory& directory, ByteOrder order) {
  Groups devices, sets;
  for (const CounterRecord& counter : directory) {
    const auto find = [&](Groups& groups, const std::string& name) -> std::size_t& {
      return groups.try_emplace(name, Group{devices.size() + sets.size() + 1, 0})
          .first->second.size;
    };
    if (!counter.device.empty()) {
      std::size_t& cores = find(devices, counter.device);
      cores = std::max<std::size_t>(cores, counter.last_uid - counter.uid + 1);
    }
    if (!counter.set.empty()) ++find(sets, counter.set);
  }
  std::map<std::string, std::vector<std::string>> by_category;
  for (const CounterRecord& counter : directory)
    by_category[counter.category].push_back(EncodeCounter(counter, devices, sets, order));

  std::array<std::vector<std::string>, 3> tables;
  for (const Groups* groups : {&devices, &sets}) {
    for (const auto& [name, group] : *groups)
      tables[groups == &devices ? 0 : 1].push_back(
          Writer(order).U32(Halves(group.uid, group.size)).U32(8).String(name).bytes);
  }
  for (const auto& [name, counters] : by_category) {
    // Its name lies between the table of its counters and their records.
    const std::string text = Writer(order).String(name).bytes;
    Writer record(order);
    record.U32(Halves(counters.size())).U32(12).U32(12 + 4 * counters.size());
    tables[2].push_back(record.bytes + TableAndRecords(counters, text, order));
  }

  // All three tables come first.
  constexpr std::size_t kHeaderWords = 6;
  std::size_t next_record =
      4 * (kHeaderWords + tables[0].size() + tables[1].size() + tables[2].size());
  Writer header(order), entries(order);
  std::string records;
  for (const std::vector<std::string>& table : tables) {
    const std::size_t start = 4 * kHeaderWords + entries.bytes.size();
    header.U32(Halves(table.size())).U32(start);
    for (const std::string& record : table) {
      entries.U32(std::exchange(next_record, next_record + record.size()) - start);
      records += record;
    }
  }
  return Frame(Kind::kCounterDirectory, order, header.bytes + entries.bytes + records);
}

Result<CounterDirectory> DecodeCounterDirectory(const Packet& packet) {
  return DirectoryReader(packet).Read();
}

}  // namespace opline::armnn
