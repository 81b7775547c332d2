#include "runtimes/armnn/client/counter_sender.h"

#include <algorithm>
#include <cmath>

#include "runtimes/armnn/client/texts.h"

namespace opline::armnn {

bool CounterSender::Add(const std::vector<format::CounterInfo>& counters) {
  const std::size_t before = by_uid_.size();
  for (const format::CounterInfo& info : counters) {
    if (info.around || uids_.contains(info.id) || by_uid_.size() > UINT16_MAX) continue;
    const auto uid = static_cast<std::uint16_t>(by_uid_.size());
    uids_[info.id] = uid;
    by_uid_.push_back({info.id, info.absolute});
    if (info.core.value_or(0) > 0 && !directory_.empty()) {
      directory_.back().last_uid = uid;
      continue;
    }
    CounterRecord record{
        .uid = uid,
        .last_uid = uid,
        .category = NameText(info.category.empty() ? info.backend : info.category),
        .name = GeneralText(info.name, 255),
        .description = GeneralText(info.description.empty() ? info.name : info.description, 255),
        .unit = NameText(info.unit),
        .device = GeneralText(info.device, 255),
        .set = NameText(info.set),
        .absolute = info.absolute};
    // The directory knows no backends, and a name must be unique within its category.
    const auto clashes = [&](const CounterRecord& other) {
      return other.category == record.category && other.name == record.name;
    };
    while (record.category.empty() || std::any_of(directory_.begin(), directory_.end(), clashes))
      record.category = NameText(info.backend) + "_" + record.category;
    directory_.push_back(std::move(record));
  }
  return by_uid_.size() > before;
}

std::set<std::uint32_t> CounterSender::IdsOf(const std::vector<std::uint16_t>& uids) const {
  std::set<std::uint32_t> ids;
  for (const std::uint16_t uid : uids) {
    if (uid < by_uid_.size()) ids.insert(by_uid_[uid].id);
  }
  return ids;
}

std::vector<std::uint16_t> CounterSender::UidsOf(const std::set<std::uint32_t>& ids) const {
  std::vector<std::uint16_t> uids;
  for (const std::uint32_t id : ids) uids.push_back(uids_.at(id));
  std::sort(uids.begin(), uids.end());
  return uids;
}

void CounterSender::AddSample(std::uint32_t id, std::int64_t time_ns, double value,
                              std::string& out) {
  const auto uid = uids_.find(id);
  if (uid == uids_.end() || !std::isfinite(value)) return;
  Counter& counter = by_uid_[uid->second];
  if (counter.absolute && sampled_.contains(uid->second)) Flush(out);
  counter.unsent = counter.absolute ? std::round(value) : counter.unsent + value;
  sampled_.insert(uid->second);
  latest_ns_ = std::max(latest_ns_, time_ns);
}

void CounterSender::Flush(std::string& out) {
  constexpr std::size_t kMostValues = 600;  // In a packet of the usual size.
  constexpr int kMostPackets = 4096;
  for (int packets = 0; !sampled_.empty() && packets < kMostPackets; ++packets) {
    Capture capture{.time_ns = static_cast<std::uint64_t>(latest_ns_)};
    for (auto uid = sampled_.begin();
         uid != sampled_.end() && capture.values.size() < kMostValues;) {
      Counter& counter = by_uid_[*uid];
      const auto value =
          static_cast<std::uint32_t>(std::clamp<double>(counter.unsent, 0, UINT32_MAX));
      capture.values.emplace_back(*uid, value);
      counter.unsent -= value;
      uid = counter.absolute || counter.unsent < 1 ? sampled_.erase(uid) : std::next(uid);
    }
    out += Encode(capture, std::endian::native);
  }
}

}  // namespace opline::armnn
