#include <gtest/gtest.h>

#include "live/metrics.h"
#include "replay/live_recording.h"
#include "served_runs.h"

namespace opline {
namespace {

using HistoryChange = format::History::Change;

class FedRecording {
 public:
  FedRecording() {
    Give(format::ChunkKind::kDescriptions, proto::Encode(ServedRuns().Describe()), 0);
  }

  // What each stream has from before the time, with the arguments that follow that.
  void Flush(ServedRuns& served, std::int64_t now_us) {
    for (auto& [stream, events] : served.streams) {
      const auto later = std::ranges::find_if(events, [&](const format::Event& event) {
        return event.kind() != format::EventKind::kArgument && event.time_ns > 1000 * now_us;
      });
      if (later == events.begin()) continue;
      const format::EventBlock block{stream, sequences_[stream]++,    stream,
                                     0,      {events.begin(), later}, true};
      Give(format::ChunkKind::kEvents, EncodeEvents(block), now_us);
      events.erase(events.begin(), later);
    }
  }

  replay::LiveRecording live;

 private:
  void Give(format::ChunkKind kind, const std::string& payload, std::int64_t now_us) {
    live.Apply({kind == format::ChunkKind::kEvents ? HistoryChange::Kind::kEvents
                                                   : HistoryChange::Kind::kDescriptions,
                std::chrono::microseconds(now_us), 1, 0,
                std::make_shared<format::PackedChunk>(packer_.Pack(kind, 1, payload))});
  }

  format::Writer packer_{-1};
  std::map<std::uint32_t, std::uint32_t> sequences_;
};

TEST(LiveRecording, CountsEachRunOnceWhereverItIsCutAndLinksSeldom) {
  for (unsigned seed = 0; seed < 20; ++seed) {
    std::mt19937 random(seed);
    const auto below = [&](std::int64_t limit) {
      return static_cast<std::int64_t>(random()) % limit;
    };
    ServedRuns served;
    std::array<std::int64_t, 4> expected_us{};
    std::int64_t end = 0;
    for (std::uint32_t thread = 1; thread <= 3; ++thread) {
      for (std::int64_t run = 0, now = 1; run < 40; ++run) {
        ServedRuns::Request request{.begin = now + below(below(8) == 0 ? 3'000'000 : 1000),
                                    .thread = thread};
        for (std::size_t step = 0; step < 4; ++step)
          expected_us[step] += request.steps[step] = 1 + below(below(40) == 0 ? 2'000'000 : 30'000);
        end = std::max(end, now = served.Add(request));
      }
    }
    FedRecording fed;
    live::Metrics metrics;
    std::size_t runs = 0, new_profiles = 0;
    for (std::int64_t now = 0; now < end + 2'000'000; now += 1 + below(400'000)) {
      fed.Flush(served, now);
      const Nanos until = std::chrono::microseconds(now - 1'000'000);
      if (const auto due = fed.live.TakeRunsEndedBy(until); !due.empty()) {
        const auto excerpt = fed.live.Read(due);
        ASSERT_TRUE(excerpt);
        excerpt->profile->marks_warmup = true;
        ASSERT_TRUE(metrics.Add(*excerpt->profile));
        runs += due.size(), new_profiles += excerpt->is_described_anew ? 1 : 0;
      }
      fed.live.KeepFrom(until, std::chrono::milliseconds(100));
    }
    EXPECT_EQ(std::pair(runs, new_profiles), std::pair(120UL, 1UL));
    std::size_t step = 0;
    for (const auto& [key, layer] : metrics.phases().begin()->second.layers)
      EXPECT_EQ(std::pair(layer.time.count(), layer.calls),
                std::pair(1000 * expected_us.at(step++), 120UL))
          << seed;
    EXPECT_EQ(std::pair(step, fed.live.history().event_bytes()), std::pair(4UL, 0UL));
  }
}

TEST(LiveRecording, LetsGoOfARunThatNeverEnds) {
  ServedRuns served;
  served.Add({1, {3'600'000'000}});
  FedRecording fed;
  fed.Flush(served, 1000);
  fed.live.KeepFrom(std::chrono::minutes(5), Nanos(0));
  EXPECT_GT(fed.live.history().event_bytes(), 0U);
  fed.live.KeepFrom(std::chrono::minutes(11), Nanos(0));
  EXPECT_EQ(std::pair(fed.live.history().event_bytes(), fed.live.scanner().lost_runs()),
            std::pair(0UL, 1UL));
}

TEST(History, ForgetsAllButTheLastProcessesThatEnded) {
  format::History history;
  for (format::SourceId source = 1; source <= 1000; ++source) {
    for (const std::uint32_t model : {0, 7})
      history.Apply({HistoryChange::Kind::kDescriptions,
                     {},
                     source,
                     model,
                     std::make_shared<format::PackedChunk>()});
    history.Apply({HistoryChange::Kind::kRemoval, Nanos(source), source});
    history.DropBefore(Nanos(source));
  }
  std::size_t held = 0;
  history.ForEachDescription([&](const HistoryChange& /*change*/) { ++held; });
  EXPECT_EQ(held, 64U + 2);
}

}  // namespace
}  // namespace opline
