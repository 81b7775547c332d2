#include "runtimes/armnn/import/stream_reader.h"

#include "base/strings.h"
#include "runtimes/armnn/import/networks.h"

namespace opline::armnn {

Status StreamReader::Add(const Packet& packet) {
  was_acknowledged_ = was_acknowledged_ || packet.kind != Kind::kMetadata;
  switch (packet.kind) {
    case Kind::kMetadata: {
      OPLINE_LET(metadata, DecodeMetadata(packet));
      client_ = metadata;
      client_.process.resize(std::min<std::size_t>(client_.process.size(), 255));
      for (std::string* text : {&client_.product, &client_.software_version})
        *text = text->substr(0, 255);
      return {};
    }
    case Kind::kCounterDirectory:
      return AddDirectory(packet);
    case Kind::kPeriodicSelection: {
      OPLINE_LET(echo, DecodeSelection(packet));
      for (const std::uint16_t uid : echo.uids) {
        if (Known* counter = FindCounter(uid)) Use(*counter, uid);
      }
      return {};
    }
    case Kind::kPeriodicCapture:
      return AddCapture(packet);
    case Kind::kTimelineDirectory: {
      OPLINE_LET(directory, DecodeTimelineDirectory(packet));
      directory_ = std::move(directory);
      graph_.SettleWorkloads();
      return {};
    }
    case Kind::kTimelineMessages:
      return DecodeMessages(packet, directory_,
                            [&](const Message& message) { graph_.Add(message); });
    case Kind::kActivateTimeline:
    case Kind::kDeactivateTimeline:
      graph_.is_within_period = packet.kind == Kind::kActivateTimeline;
      return {};
    default:
      ++unknown_packets_;
      return {};
  }
}

Status StreamReader::AddPackets(std::string_view packets) {
  const Status added = AddAll(packets);
  if (added) return {};
  return Error{"the rest of an Arm NN program's stream is left out: " + added.error().what};
}

Status StreamReader::AddAll(std::string_view packets) {
  if (!order_) order_ = OrderOfStream(packets);
  if (!order_) return Error{"its beginning is missing"};
  while (!packets.empty()) {
    OPLINE_LET(packet, FirstPacket(packets, *order_));
    if (!packet) return Error{"a packet is cut off"};
    OPLINE_TRY(Add(*packet));
    packets.remove_prefix(packet->size());
  }
  return {};
}

StreamReader::Known* StreamReader::FindCounter(std::uint16_t uid) {
  auto found = counters_.upper_bound(uid);
  if (found == counters_.begin()) return nullptr;
  --found;
  return found->second.record.last_uid < uid ? nullptr : &found->second;
}

CounterId StreamReader::Use(Known& counter, std::uint16_t uid, bool selected) {
  const auto [entry, is_new] = counter.ids.try_emplace(uid);
  if (!is_new) return entry->second;
  const CounterRecord& record = counter.record;
  const bool per_core = record.last_uid > record.uid;
  return entry->second = profile_.counters.Add(
             {.category = record.category,
              .name = record.name,
              .description = record.description,
              .unit = record.unit,
              .device = record.device,
              .set = record.set,
              .core = per_core ? std::optional<std::uint32_t>(uid - record.uid) : std::nullopt,
              .absolute = record.absolute,
              .selected = selected});
}

Status StreamReader::AddDirectory(const Packet& packet) {
  OPLINE_LET(directory, DecodeCounterDirectory(packet));
  for (const CounterRecord& record : directory) counters_.try_emplace(record.uid, Known{record});
  return {};
}

Status StreamReader::AddCapture(const Packet& packet) {
  OPLINE_LET(capture, DecodeCapture(packet));
  if (!graph_.is_within_period) return {};
  for (const auto& [uid, value] : capture.values) {
    if (Known* counter = FindCounter(uid)) {
      profile_.held.counter_values.push_back({.counter = Use(*counter, uid),
                                              .value = value * counter->record.multiplier,
                                              .time = capture.time_ns < kMaxTimeNs
                                                          ? std::optional(Nanos(capture.time_ns))
                                                          : std::nullopt});
    } else {
      ++unknown_values_;
    }
  }
  return {};
}

void StreamReader::FinishPackets(TimelineBuilder::Lane& lane, bool was_cut,
                                 bool is_one_of_several) {
  // So that a report can say what there is to choose from.
  for (auto& [uid, counter] : counters_) Use(counter, uid, false);
  graph_.SettleWorkloads();
  AddNetworks(graph_, client_, was_cut || !graph_.is_within_period, profile_, lane);
  if (unknown_values_ > 0)
    profile_.NoteLoss(Count(unknown_values_, "value") +
                      " left out, of counters that were never described");
  if (unknown_packets_ > 0)
    profile_.warnings.push_back(Count(unknown_packets_, "packet") +
                                " skipped, of kinds that opline does not use");
  if (graph_.activities.empty())
    profile_.warnings.push_back("the timeline of '" + client_.process + "' holds no inference");
  if (!is_one_of_several) return;
  // All clients have the same counters.
  for (const auto& [first_uid, counter] : counters_) {
    for (const auto& [uid, id] : counter.ids)
      profile_.counters[id].backend = client_.process + " " + std::to_string(client_.pid);
  }
}

std::unique_ptr<PacketReader> MakeStreamReader(Profile& profile) {
  return std::make_unique<StreamReader>(profile);
}

}  // namespace opline::armnn
