#include <algorithm>
#include <map>
#include <protozero/pbf_writer.hpp>
#include <unordered_map>

#include "base/text.h"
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

class PerfettoWriter {
 public:
  explicit PerfettoWriter(const Trace& trace) : trace_(trace), timeline_(trace.timeline()) {
    for (const Flow& flow : timeline_.flows) {
      const std::uint64_t id = 1 + flows_.size() / 2;
      flows_.emplace(std::pair(flow.from.track, flow.from.slice), id);
      flows_.emplace(std::pair(flow.to.track, flow.to.slice), id);
    }
  }

  std::string Write() && {
    Packet(kStateCleared, [&](Message& packet) {
      Message root(packet, packet::kTrack);
      root.add_uint64(track::kUuid, kRootTrack);
      root.add_string(track::kName, trace_.title());
      root.add_enum(track::kChildOrdering, kExplicitOrder);
    });
    for (std::size_t i = 0; i < timeline_.tracks.size(); ++i) WriteTrack(i);
    for (const Series& series : trace_.series()) WriteSeries(series);
    return std::move(out_);
  }

 private:
  void Packet(std::uint32_t flags, const auto& fill) {
    Message trace(out_);
    Message packet(trace, kPacket);
    packet.add_uint32(packet::kSequence, 1);
    packet.add_uint32(packet::kFlags, flags);
    fill(packet);
  }

  void BeginTrack(const std::string& name, const Series* series) {
    Packet(kNeedsState, [&](Message& packet) {
      Message track(packet, packet::kTrack);
      track.add_uint64(track::kUuid, ++track_);
      track.add_string(track::kName, ValidUtf8(name));
      track.add_uint64(track::kParent, kRootTrack);
      track.add_int32(track::kRank, static_cast<std::int32_t>(track_));
      if (series == nullptr) return;
      Message counter(track, track::kCounter);
      if (series->unit == "ns" || series->unit == "bytes") {
        counter.add_enum(counter::kUnit, series->unit == "ns" ? kNanoseconds : kBytes);
      } else {
        counter.add_string(counter::kUnitName, series->unit);
      }
    });
  }

  void Event(EventType type, Nanos time, const auto& fill) {
    Packet(kNeedsState, [&](Message& packet) {
      packet.add_uint64(packet::kTimestamp, static_cast<std::uint64_t>(trace_.Time(time)));
      {
        Message event(packet, packet::kEvent);
        event.add_enum(event::kType, type);
        event.add_uint64(event::kTrack, track_);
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

  void Describe(const Slice& slice, SliceAt at, Message& event) {
    const Trace::Label label = trace_.LabelOf(slice);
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
    for (auto [flow, end] = flows_.equal_range({at.track, at.slice}); flow != end; ++flow)
      event.add_fixed64(is_kernel ? event::kFlowEnd : event::kFlow, flow->second);
  }

  void WriteTrack(std::size_t index) {
    const Track& track = timeline_.tracks[index];
    BeginTrack(track.name, nullptr);
    std::vector<Nanos> ends;
    const auto close_to = [&](std::size_t depth) {
      for (; ends.size() > depth; ends.pop_back()) Event(kEnd, ends.back(), [](Message&) {});
    };
    for (std::size_t i = 0; i < track.slices.size(); ++i) {
      const Slice& slice = track.slices[i];
      close_to(slice.depth);
      Event(kBegin, slice.begin, [&](Message& event) { Describe(slice, {index, i}, event); });
      ends.push_back(slice.end());
    }
    close_to(0);
  }

  void WriteSeries(const Series& series) {
    BeginTrack(series.name, &series);
    for (const Point& point : series.points) {
      Event(kCounter, point.time,
            [&](Message& event) { event.add_double(event::kCounterValue, point.value); });
    }
  }

  const Trace& trace_;
  const Timeline& timeline_;
  std::multimap<std::pair<std::size_t, std::size_t>, std::uint64_t> flows_;  // By track and slice.
  std::map<std::uint32_t, std::unordered_map<std::string, std::uint64_t>> ids_;
  std::string new_texts_;
  std::uint64_t track_ = kRootTrack;
  std::string out_;
};

}  // namespace

std::string WritePerfetto(std::span<const Report> reports, const Screen& /*screen*/) {
  return PerfettoWriter(Trace(reports)).Write();
}

}  // namespace opline
