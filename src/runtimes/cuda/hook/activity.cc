#include "runtimes/cuda/hook/activity.h"

#include <opline/opline.h>

#include <atomic>
#include <cstdlib>
#include <cstring>
#include <map>
#include <span>
#include <unordered_map>
#include <utility>

#include "base/gpu_attributes.h"
#include "base/strings.h"
#include "base/units.h"
#include "kit/hook/classes.h"
#include "kit/hook/lock.h"
#include "runtimes/cuda/hook/calls.h"
#include "runtimes/cuda/hook/cupti.h"
#include "runtimes/cuda/hook/graphs.h"

namespace opline::cuda {
namespace {

// About a thousand kernels. CUPTI hands a buffer back only once all of them have ended.
constexpr std::size_t kBufferBytes = 256 << 10;

std::atomic<std::int64_t> g_clock_offset_ns = 0;

const char* NameOfTransfer(const TransferRecord& record) {
  if (record.kind == kSetKind) return "(set)";
  if (record.direction == kHostToDevice || record.direction == kHostToArray)
    return "(copy to device)";
  if (record.direction == kDeviceToHost || record.direction == kArrayToHost)
    return "(copy to host)";
  return "(copy)";
}

std::string NameOfDevice(std::uint32_t id) { return "GPU " + std::to_string(id); }

class Reader {
 public:
  // A record that it cannot read whole makes the buffer a cut-off one.
  void Add(std::span<const std::uint8_t> rest) {
    std::uint32_t kind = 0;
    std::memcpy(&kind, rest.data(), std::min(sizeof(kind), rest.size()));
    if (kind == kKernelKind) return Read<KernelRecord>(rest);
    if (kind == kCopyKind || kind == kSetKind) return Read<TransferRecord>(rest);
    if (kind == kPeerCopyKind) return Read<PeerCopyRecord>(rest);
    if (kind == kDeviceKind) return Read<DeviceRecord>(rest);
    ++unknown_;
  }

  // A replay has many records, and nothing tells whose were lost. So those that may have been on
  // their way then are given up.
  void EndBuffer(bool is_cut_off, std::size_t dropped) {
    is_cut_off = std::exchange(has_partial_record_, false) || is_cut_off;
    cut_off_ += is_cut_off ? 1 : 0;
    dropped_ += dropped;
    if (is_cut_off || dropped > 0) last_loss_ns_ = MonotonicNow().count();
    for (const Replays* some : {&earlier_replays_, &replays_}) {
      for (const auto& [token, launched_ns] : *some) {
        if (launched_ns <= last_loss_ns_) Lose(token);
      }
    }
    std::erase_if(replays_, [&](const auto& replay) { return replay.second <= last_loss_ns_; });
    earlier_replays_ = std::exchange(replays_, {});
  }

  void ReportLosses() {
    const auto warn = [](std::size_t& count, std::string_view noun, std::string_view text) {
      if (count > 0)
        opline_warn(0, ("CUPTI: " + Count(count, noun) + " " + std::string(text)).c_str());
      count = 0;
    };
    warn(dropped_, "record", "dropped for lack of memory");
    warn(cut_off_, "buffer", "cut off");
    warn(unknown_, "record", "of an unknown kind skipped");
    warn(untimed_, "record",
         "without times, as the GPU had no memory for them or had not finished");
    warn(late_, "record", "too late to be tied to a layer");
  }

 private:
  template <typename Record>
  void Read(std::span<const std::uint8_t> rest) {
    has_partial_record_ = has_partial_record_ || rest.size() < sizeof(Record);
    if (rest.size() < sizeof(Record)) return;
    Record record{};
    std::memcpy(&record, rest.data(), sizeof(record));
    Take(record);
  }

  void Take(const KernelRecord& record) {
    opline_launch launch{.name = KernelName(record.name != nullptr ? record.name : "(kernel)")};
    for (std::size_t axis = 0; axis < record.grid.size(); ++axis) {
      launch.local_size[axis] = record.block[axis];
      launch.global_size[axis] = std::uint64_t{record.grid[axis]} * record.block[axis];
    }
    Report(record, launch);
  }
  void Take(const TransferRecord& record) {
    Report(record, {.name = KernelName(NameOfTransfer(record)), .bytes = record.bytes});
  }
  void Take(const PeerCopyRecord& record) {
    Report(record, {.name = KernelName("(copy between devices)"), .bytes = record.bytes});
  }
  static void Take(const DeviceRecord& record) {
    const GpuAttributes gpu{record.name != nullptr ? record.name : "",
                            10 * record.major + record.minor, record.processors,
                            record.kilohertz * std::uint64_t{1000},
                            record.kilobytes_per_second * 1000};
    opline_set_property(0, GpuAttributes::KeyFor(NameOfDevice(record.id)).c_str(),
                        gpu.ToText().c_str());
  }

  void Report(const auto& record, opline_launch launch) {
    const Launch call = FindLaunch(record.correlation);
    late_ += call.state == Launch::State::kForgotten ? 1 : 0;
    if (call.token == 0 && call.state != Launch::State::kUnseen) return;
    if (record.start == 0 || record.end < record.start) {
      ++untimed_;
      return Lose(call.token);
    }
    auto& [device, queue] = queues_[{record.device, record.stream}];
    if (device == 0) {
      device = opline_name(NameOfDevice(record.device).c_str());
      queue = opline_name(("stream " + std::to_string(record.stream)).c_str());
    }
    const std::int64_t offset = g_clock_offset_ns.load(std::memory_order_relaxed);
    launch.size = sizeof(launch);
    launch.flags = OPLINE_LAUNCH_HOST_CLOCK;
    launch.token = call.token, launch.device = device, launch.queue = queue;
    launch.begin_ns = static_cast<std::int64_t>(record.start) + offset;
    launch.end_ns = static_cast<std::int64_t>(record.end) + offset;
    // The GPU's times are interpolated, and may lie a little early.
    launch.queued_ns = std::min(call.time_ns, launch.begin_ns);
    if (record.graph_node != 0) {
      launch.captured = CaptureOf(record.graph_node).token;
      replays_[call.token] = call.time_ns;
    }
    opline_report_launch(&launch);
  }

  static void Lose(opline_token token) {
    const opline_launch lost{.size = sizeof(lost), .token = token, .flags = OPLINE_LAUNCH_LOST};
    if (token != 0) opline_report_launch(&lost);
  }

  opline_id KernelName(const char* symbol) {
    opline_id& name = names_[symbol];
    if (name != 0) return name;
    const std::string demangled =
        std::string_view(symbol).starts_with("_Z") ? hook::Demangle(symbol) : symbol;
    std::string_view text = demangled;
    RemovePrefix(text, "void ");
    return name = opline_name(std::string(text).c_str());
  }

  std::unordered_map<std::string, opline_id> names_;
  std::map<std::pair<std::uint32_t, std::uint32_t>, std::pair<opline_id, opline_id>> queues_;
  using Replays = std::map<opline_token, std::int64_t>;  // With the times of their launches.
  Replays replays_, earlier_replays_;                    // Of this buffer, and of the one before.
  bool has_partial_record_ = false;
  std::int64_t last_loss_ns_ = 0;
  std::size_t dropped_ = 0, cut_off_ = 0, unknown_ = 0, untimed_ = 0, late_ = 0;
};

}  // namespace

void CompareClocks() {
  constexpr int kTries = 5;
  Nanos quickest = Nanos::max();
  std::int64_t offset = 0;
  for (int i = 0; i < kTries; ++i) {
    std::uint64_t theirs = 0;
    const Nanos before = MonotonicNow();
    if (g_cupti.cuptiGetTimestamp(&theirs) != kSuccess) return;
    if (const Nanos took = MonotonicNow() - before; took < quickest) {
      quickest = took;
      offset = (before + took / 2).count() - static_cast<std::int64_t>(theirs);
    }
  }
  // Otherwise kernels that follow each other in two buffers could seem to overlap.
  constexpr std::int64_t kJitterNs = 2000;
  if (std::abs(offset - g_clock_offset_ns) > quickest.count() + kJitterNs)
    g_clock_offset_ns = offset;
}

// From malloc, in case a later tool is handed one and frees it.
void LendBuffer(std::uint8_t** buffer, std::size_t* size, std::size_t* most_records) {
  *buffer = static_cast<std::uint8_t*>(std::calloc(1, kBufferBytes));
  *size = *buffer != nullptr ? kBufferBytes : 0;
  *most_records = 0;
}

void ReadBuffer(void* context, std::uint32_t stream, std::uint8_t* buffer, std::size_t /*size*/,
                std::size_t valid) {
  // CUPTI is not called under our lock.
  std::vector<std::span<const std::uint8_t>> records;
  int result = kNoMoreRecords;
  for (std::uint8_t* next = nullptr; valid > 0 && (result = g_cupti.cuptiActivityGetNextRecord(
                                                       buffer, valid, &next)) == kSuccess;)
    records.emplace_back(next, std::max(next, buffer + valid));
  std::size_t dropped = 0;
  g_cupti.cuptiActivityGetNumDroppedRecords(context, stream, &dropped);
  {
    const hook::Shared<Reader> reader;
    for (const std::span<const std::uint8_t> record : records) reader->Add(record);
    reader->EndBuffer(result != kNoMoreRecords, dropped);
  }
  std::free(buffer);
}

void ReportLosses() { hook::Shared<Reader>()->ReportLosses(); }

}  // namespace opline::cuda
