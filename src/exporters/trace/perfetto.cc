#include <map>
#include <protozero/pbf_writer.hpp>
#include <unordered_map>

#include "exporters/trace/formats.h"
#include "exporters/trace/trace.h"

namespace opline {
namespace {

// The numbers of the fields that we use of perfetto_trace.proto.
// clang-format off
constexpr std::uint32_t kPacket = 1;
namespace packet { enum : std::uint32_t {
  kTimestamp = 8, kSequence = 10, kEvent = 11, kInterned = 12, kFlags = 13, kTrack = 60 }; }
namespace track { enum : std::uint32_t {
  kUuid = 1, kName = 2, kParent = 5, kCounter = 8, kChildOrdering = 11, kRank = 12 }; }
namespace counter { enum : std::uint32_t { kUnit = 3, kUnitName = 6 }; }
namespace event { enum : std::uint32_t {
  kAnnotation = 4, kType = 9, kTrack = 11, kCategory = 22, kName = 23, kCounterValue = 44,
  kFlow = 47, kFlowEnd = 48 }; }
namespace annotation { enum : std::uint32_t { kNameId = 1, kInt = 4, kStringId = 17 }; }
namespace interned { enum : std::uint32_t { kId = 1, kText = 2, kNames = 3, kStrings = 29 }; }
// clang-format on
enum EventType : std::int32_t { kBegin = 1, kEnd = 2, kCounter = 4 };
constexpr std::uint32_t kStateCleared = 1, kNeedsState = 2;
constexpr std::int32_t kExplicitOrder = 3, kNanoseconds = 1, kBytes = 3;
constexpr std::uint64_t kRootTrack = 1;

using Message = protozero::pbf_writer;

class PerfettoFormat final : public TraceFormat {
 public:
  explicit PerfettoFormat(Sink& sink) : sink_(sink) {}

  void WriteTitle(const std::string& title) override {
    Packet(kStateCleared, [&](Message& packet) {
      Message root(packet, packet::kTrack);
      root.add_uint64(track::kUuid, kRootTrack);
      root.add_string(track::kName, title);
      root.add_enum(track::kChildOrdering, kExplicitOrder);
    });
  }

  void WriteTrack(std::size_t number, std::int32_t rank, const std::string& name,
                  const Series* series) override {
    Packet(kNeedsState, [&](Message& packet) {
      Message track(packet, packet::kTrack);
      track.add_uint64(track::kUuid, UuidOf(number));
      track.add_string(track::kName, name);
      track.add_uint64(track::kParent, kRootTrack);
      track.add_int32(track::kRank, rank);
      if (series == nullptr) return;
      Message counter(track, track::kCounter);
      if (series->unit == "ns" || series->unit == "bytes") {
        counter.add_enum(counter::kUnit, series->unit == "ns" ? kNanoseconds : kBytes);
      } else {
        counter.add_string(counter::kUnitName, series->unit);
      }
    });
  }

  // The viewer sorts events by their time, so a slice may end before what lies in it is written.
  void WriteSlices(std::size_t track, std::span<const Slice> slices, Nanos origin,
                   TraceLabels& labels) override {
    std::vector<Nanos> ends;
    const auto close_until = [&](Nanos time) {
      for (; !ends.empty() && ends.back() <= time; ends.pop_back())
        Event(kEnd, track, ends.back() - origin, [](Message&) {});
    };
    for (const Slice& slice : slices) {
      close_until(slice.begin);
      Event(kBegin, track, slice.begin - origin,
            [&](Message& event) { Describe(slice, labels.Of(slice), event); });
      ends.push_back(slice.end());
    }
    close_until(Nanos::max());
  }

  void WritePoint(std::size_t track, const Series& /*series*/, const Point& point) override {
    Event(kCounter, track, point.time,
          [&](Message& event) { event.add_double(event::kCounterValue, point.value); });
  }

  void Flush() {
    sink_.Write(out_);
    out_.clear();
  }

 private:
  static std::uint64_t UuidOf(std::size_t track) { return kRootTrack + 1 + track; }

  void Packet(std::uint32_t flags, const auto& fill) {
    if (out_.size() >= Sink::kPieceBytes) Flush();
    Message trace(out_);
    Message packet(trace, kPacket);
    packet.add_uint32(packet::kSequence, 1);
    packet.add_uint32(packet::kFlags, flags);
    fill(packet);
  }

  void Event(EventType type, std::size_t track, Nanos time, const auto& fill) {
    Packet(kNeedsState, [&](Message& packet) {
      packet.add_uint64(packet::kTimestamp, static_cast<std::uint64_t>(time.count()));
      {
        Message event(packet, packet::kEvent);
        event.add_enum(event::kType, type);
        event.add_uint64(event::kTrack, UuidOf(track));
        fill(event);
      }
      if (!new_texts_.empty()) packet.add_message(packet::kInterned, std::exchange(new_texts_, {}));
    });
  }

  // The arguments of a layer are the same in every run, so each text is written once.
  std::uint64_t Intern(std::uint32_t table, const std::string& text) {
    auto& ids = ids_[table];
    const auto [entry, is_new] = ids.try_emplace(text, ids.size() + 1);
    if (is_new) {
      Message all(new_texts_);
      Message one(all, table);
      one.add_uint64(interned::kId, entry->second);
      one.add_string(interned::kText, text);
    }
    return entry->second;
  }

  void Describe(const Slice& slice, const TraceLabels::Label& label, Message& event) {
    event.add_string(event::kName, label.name);
    event.add_string(event::kCategory, label.category);
    for (const auto& [key, value] : label.arguments) {
      Message argument(event, event::kAnnotation);
      argument.add_uint64(annotation::kNameId, Intern(interned::kNames, key));
      if (const auto* text = std::get_if<std::string>(&value)) {
        argument.add_uint64(annotation::kStringId, Intern(interned::kStrings, *text));
      } else {
        argument.add_int64(annotation::kInt, std::get<std::int64_t>(value));
      }
    }
    const bool is_kernel = slice.kind == Slice::Kind::kKernel;
    for (std::uint32_t i = 0; i < slice.flows; ++i)
      event.add_fixed64(is_kernel ? event::kFlowEnd : event::kFlow, slice.first_flow + i);
  }

  Sink& sink_;
  std::map<std::uint32_t, std::unordered_map<std::string, std::uint64_t>> ids_;
  std::string new_texts_;
  std::string out_;
};

}  // namespace

Status WritePerfetto(std::span<const Report> reports, const Screen& /*screen*/, Sink& sink) {
  PerfettoFormat format(sink);
  OPLINE_TRY(WriteTrace(reports, format, sink));
  format.Flush();
  return {};
}

}  // namespace opline
